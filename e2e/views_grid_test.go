package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/internal/wire"
)

const messyGrid = `{"meta": {"total": 40}, "data": [
	{"id": 1001, "name": "Item 10", "amount": 100, "seen": "2026-03-01T23:00:00-08:00", "ok": false},
	{"id": 1002, "name": "item 9", "amount": null, "seen": "2026-03-02T01:00:00Z", "owner": {"team": "Zürich", "tags": ["a", "b"]}},
	{"id": 1003, "name": "Émail", "amount": 9, "seen": "2025-12-31"},
	{"id": 1004, "name": "Other", "amount": "$1,200"},
	{"id": 1005, "name": "Item 2", "amount": 0, "constructor": "x"},
	{"id": 1006, "name": "Debt", "amount": -2.5}
]}`

// gridColumn returns the cells in the page of the nth data column, counted from 1.
func gridColumn(app *hostedApp, n int) []string {
	return app.texts(fmt.Sprintf("tr.row td:nth-child(%d)", n+1))
}

func longGrid(rows int, suffix string) string {
	items := make([]string, rows)
	for i := range items {
		items[i] = fmt.Sprintf(`{"id": %d, "name": "Account %d%s", "amount": %d, "seen": "2026-03-%02dT10:00:00Z"}`, i, i, suffix, i*7919%rows, 1+i%28)
	}
	return `{"meta": {}, "data": [` + strings.Join(items, ",") + "]}"
}

func TestGridSortsSearchesAndExpands(t *testing.T) {
	app := startBrowser(t).showBuiltin(t, "data-grid", messyGrid, nil)
	written := []string{"1001", "1002", "1003", "1004", "1005", "1006"}
	assert.Equal(t, written, gridColumn(app, 1))
	assert.Equal(t, "No", gridColumn(app, 5)[0])
	assert.Equal(t, "Team: Zürich, Tags: a, b", gridColumn(app, 6)[1])
	assert.Equal(t, []string{"—", "—", "—", "—", "x", "—"}, gridColumn(app, 7))
	assert.Contains(t, app.text(), "6 rows (40 in all)")
	assert.Empty(t, evalIn[[]string](app.frame, `[...document.querySelectorAll("th, td:not(.controls)")]
		.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.textContent)`), "no short value is cut off")

	app.clickButton("Amount")
	assert.Equal(t, []string{"-2.5", "0", "9", "100", "$1,200", "—"}, gridColumn(app, 3))
	app.press(kb.Enter)
	assert.Equal(t, []string{"$1,200", "100", "9", "0", "-2.5", "—"}, gridColumn(app, 3))
	assert.Equal(t, []string{"Amount"}, app.texts("[aria-sort=descending]"))

	app.fill("[type=search]", "ITEM")
	assert.Equal(t, []string{"100", "0", "—"}, gridColumn(app, 3))
	app.fill("[type=search]", "zurich item")
	assert.Equal(t, []string{"1002"}, gridColumn(app, 1))
	app.fill("[type=search]", "nothing")
	app.waitText("No rows match")
	app.fill("[type=search]", "")
	app.clickButton("Amount")
	assert.Equal(t, written, gridColumn(app, 1))

	app.clickButton("Name")
	assert.Equal(t, []string{"Debt", "Émail", "Item 2", "item 9", "Item 10", "Other"}, gridColumn(app, 2))
	app.clickButton("Seen")
	assert.Equal(t, []string{"1003", "1002", "1001"}, gridColumn(app, 1)[:3])

	app.clickButton("Details of item 9")
	assert.Contains(t, app.texts("tr.details dd"), "Zürich")
	app.click("[aria-label='Select item 9']")
	assert.Empty(t, app.axeViolations())
	app.clickButton("Details of item 9")
	assert.Empty(t, app.texts("tr.details"))
}

func TestGridKeepsItsPlaceInTenThousandRows(t *testing.T) {
	app := startBrowser(t).showBuiltin(t, "data-grid", longGrid(10_000, ""), nil)
	app.clickButton("Amount")
	app.clickButton("Amount")
	assert.Equal(t, "9,999", gridColumn(app, 3)[0])

	const scroller = `document.querySelector(".scroller")`
	app.run(scroller + ".scrollTop = 1e9")
	app.wait(`document.querySelector("[aria-rowindex='10001']")`)
	app.run(scroller + ".scrollTop = 5000 * 40")
	app.click("[aria-rowindex='5004'] .expand")
	app.click("[aria-rowindex='5004'] input")
	app.fill("[type=search]", "acc")
	before := gridColumn(app, 3)
	assert.Contains(t, before, "4,999")
	assert.Less(t, len(before), 50, "only rows near the window are in the page")

	app.push(viewResult(longGrid(3, ""), wire.View{Partial: true}))
	app.push(viewResult(longGrid(10_000, " Ltd"), wire.View{}))
	assert.Contains(t, gridColumn(app, 2)[0], "Ltd")
	assert.Equal(t, before, gridColumn(app, 3))
	assert.Equal(t, 5000*40, evalIn[int](app.frame, scroller+".scrollTop"))
	assert.Len(t, app.texts("[aria-rowindex='5004'].selected + .details"), 1)
	app.press("ount")
	assert.Equal(t, "account", evalIn[string](app.frame, "document.activeElement.value"))

	app.fill("[type=search]", "9876")
	assert.Contains(t, gridColumn(app, 2), "Account 9876 Ltd")
	app.fill("[type=search]", "")
	app.click("[aria-label='Select all']")
	app.waitText("10,000 selected")
	assert.Less(t, len(app.waitSent("ui/update-model-context")), 4000)
}

func TestGridSelectionStaysWithItsRecord(t *testing.T) {
	app := startBrowser(t).showBuiltin(t, "data-grid", `{"data": [{"name": "A"}, {"name": "B"}]}`, nil)
	app.click("[aria-label='Select A']")
	app.push(viewResult(`{"data": [{"name": "C"}, {"name": "B"}, {"name": "A"}]}`, wire.View{}))
	assert.Equal(t, []string{"A"}, app.texts(".selected"))
	app.push(viewResult(`{"data": [{"name": "C"}]}`, wire.View{}))
	assert.NotContains(t, app.text(), "selected")
}

func TestGridCallsTheToolsThatItsResultNames(t *testing.T) {
	type row struct {
		Name string `json:"name"`
	}
	type selection struct {
		Rows []row `json:"rows"`
	}
	type filter struct {
		Region string `json:"region"`
	}
	rows := []row{{"Alder"}, {"Birch"}, {"Cedar"}}
	server := mcp.NewServer(&mcp.Implementation{Name: "accounts"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "list"}, func(_ context.Context, _ *mcp.CallToolRequest, in filter) (*mcp.CallToolResult, any, error) {
		return nil, map[string]any{"title": in.Region, "data": rows}, nil
	})
	mcp.AddTool(server, &mcp.Tool{Name: "archive"}, func(_ context.Context, _ *mcp.CallToolRequest, in selection) (*mcp.CallToolResult, any, error) {
		if slices.Contains(in.Rows, row{"Cedar"}) {
			return nil, nil, errors.New("one account has open invoices")
		}
		rows = slices.DeleteFunc(rows, func(r row) bool { return slices.Contains(in.Rows, r) })
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Archived."}}}, nil, nil
	})
	b := startBrowser(t)
	meta := wire.View{Refresh: "list", Actions: []wire.Action{{Label: "Archive", Tool: "archive"}}, Open: "account"}
	app := b.hostPage(t, builtinPage(t, "data-grid"), connectInMemory(t, server), nil)
	app.host.run(`bridge.sendToolInput({arguments: {region: "North"}})`)
	app.push(viewResult(`{"data": []}`, meta))
	app.clickButton("Refresh")
	app.waitText("North")

	app.click("[aria-label='Select all']")
	app.clickButton("Archive")
	app.waitText("one account has open invoices")
	assert.Contains(t, app.text(), "3 selected")
	app.click("[aria-label='Select Cedar']")
	app.clickButton("Archive")
	app.waitText("1 row")
	assert.Equal(t, []string{"Cedar"}, gridColumn(app, 1))
	assert.Contains(t, app.text(), "Archived.")
	assert.Empty(t, app.texts("[role=alert]"))

	app.clickButton("Open Cedar")
	assert.Contains(t, app.waitSent("ui/message"), `Open account for {\"name\":\"Cedar\"}`)
	assert.Empty(t, app.axeViolations())

	// This host navigates, but relays no tool calls.
	capabilities := map[string]any{"experimental": map[string]any{"appweft/navigate": struct{}{}}}
	app = b.hostPage(t, builtinPage(t, "data-grid"), nil, &appHostOptions{Capabilities: capabilities})
	app.push(viewResult(messyGrid, meta))
	app.click("[aria-label='Select all']")
	app.clickButton("Open Debt")
	require.JSONEq(t, `{"app": "account", "params": {"id": 1006}}`, app.waitSent("appweft/navigate"))
	assert.NotContains(t, app.texts("button"), "Archive")
	assert.NotContains(t, app.texts("button"), "Refresh")
}
