package e2e

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"

	"github.com/appweft/appweft/internal/wire"
)

const everyFieldForm = `{"title": "Order", "fields": [
	{"name": "company", "required": true},
	{"name": "email", "type": "email"},
	{"name": "zip", "value": "02134"},
	{"name": "price", "type": "number"},
	{"name": "discount", "type": "number", "value": 0},
	{"name": "due", "type": "date", "value": "2026-03-01T00:00:00Z"},
	{"name": "vague", "type": "date", "value": "next week"},
	{"name": "call", "type": "datetime", "value": "2026-07-01T16:00:00Z"},
	{"name": "tier", "type": "select", "options": [{"value": 1, "label": "Low"}, {"value": 2, "label": "Top"}], "value": "2"},
	{"name": "size", "type": "radio", "options": ["S", "L"], "required": true},
	{"name": "tags", "type": "multiselect", "options": ["a", "b"], "value": ["b"]},
	{"name": "gift", "type": "boolean"},
	{"name": "notes", "type": "textarea"},
	{"name": "source", "type": "hidden", "value": 7}
]}`

func TestFormSubmitsTypedValuesOnce(t *testing.T) {
	var saved atomic.Int32
	server := mcp.NewServer(&mcp.Implementation{Name: "orders"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "save"}, func(_ context.Context, _ *mcp.CallToolRequest, in map[string]any) (*mcp.CallToolResult, any, error) {
		if in["company"] == "Taken" {
			return nil, nil, errors.New("that name is in use")
		}
		saved.Add(1)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Order saved."}}}, nil, nil
	})
	app := startBrowser(t).hostPage(t, builtinPage(t, "form"), connectInMemory(t, server),
		&appHostOptions{Context: map[string]any{"timeZone": "America/Los_Angeles"}})
	app.push(viewResult(everyFieldForm, wire.View{Submit: "save"}))

	app.fill("[name=email]", "not an address")
	app.clickButton("Submit")
	assert.Len(t, app.texts(".error"), 3)
	assert.Equal(t, "company", evalIn[string](app.frame, "document.activeElement.name"))
	assert.Empty(t, app.axeViolations())

	app.fill("[name=email]", "")
	app.click("[name=size]")
	app.click("[name=tags]")
	app.fill("[name=price]", "-1.50")
	app.fill("[name=company]", "Tak")
	// An update that moves the field must not interrupt typing.
	app.push(viewResult(strings.Replace(everyFieldForm, `[`, `[{"name": "added"},`, 1), wire.View{}))
	app.press("en" + kb.Enter)
	app.waitText("that name is in use")

	app.fill("[name=company]", "Alder"+kb.Enter+kb.Enter)
	app.waitText("Order saved.")
	app.clickButton("Submit")
	assert.JSONEq(t, `{"name": "save", "arguments": {
		"company": "Alder", "zip": "02134", "price": -1.5, "discount": 0, "due": "2026-03-01", "vague": "next week",
		"call": "2026-07-01T09:00:00-07:00", "tier": 2, "size": "S", "tags": ["b", "a"], "gift": false, "source": 7
	}}`, app.waitSent("tools/call"))
	assert.Equal(t, 2, evalIn[int](app.host.frame, `sent.filter((m) => m.method === "tools/call").length`))
	assert.EqualValues(t, 1, saved.Load())
}

func TestTheNextFormStartsAfresh(t *testing.T) {
	form := func(id string) string {
		return `{"title": "Edit", "fields": [{"name": "id", "type": "hidden", "default": "` + id + `"}, {"name": "n", "type": "number"}]}`
	}
	const long = "123456789012345678901234"
	app := startBrowser(t).showBuiltin(t, "form", form("a"), nil)
	app.fill("[name=n]", long+kb.Enter)
	app.waitText("Sent to the chat.")
	assert.Contains(t, app.waitSent("ui/message"), `- id: \"a\"\n- n: \"`+long)

	app.push(viewResult(form("a"), wire.View{}))
	assert.Contains(t, app.text(), "Sent to the chat.")
	app.push(viewResult(form("b"), wire.View{}))
	assert.NotContains(t, app.text(), "Sent to the chat.")
	assert.Empty(t, evalIn[string](app.frame, `document.querySelector("[name=n]").value`))
}

func TestFormWithoutAToolUsesTheChat(t *testing.T) {
	app := startBrowser(t).showBuiltin(t, "form", `{"title": "Sign in", "fields": [{"name": "team", "value": "North"}, {"name": "key", "type": "password"}]}`, nil)
	app.fill("[name=key]", "secret"+kb.Enter)
	app.waitText("no place for a password")
	app.fill("[name=key]", kb.Enter)
	app.waitText("Sent to the chat.")
	assert.JSONEq(t, `{"role": "user", "content": [{"type": "text", "text": "Sign in:\n- team: \"North\""}]}`, app.waitSent("ui/message"))
	assert.False(t, app.host.holds(`JSON.stringify(sent).includes("secret")`))
}
