package e2e

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/internal/view"
	"github.com/appweft/appweft/internal/wire"
)

var picturesDir = flag.String("pictures", "", "write pictures of the views to this `directory`")

// builtinViews gives, for each app type, some of what its sample must show.
var builtinViews = map[string][]string{
	"analytics":   {"Sign-ups", "14,820", "$4.15", "Feb"},
	"calendar":    {"Team calendar", "March 2026", "Retrospective"},
	"dashboard":   {"Sales overview", "1,284", "Overdue invoices\n\n0", "Mar 12, 2026"},
	"data-grid":   {"Accounts", "10231", "128,400", "6 rows"},
	"detail-card": {"Alder Freight", "Auto renew\nNo", "Open tickets\n0", "Finance lead"},
	"form":        {"New account", "Billing email", "Submit"},
	"pipeline":    {"Open deals", "$57,500", "Dune Energy"},
	"timeline":    {"Alder Freight history", "Nov 3, 2025"},
	"workflow":    {"Invoice approval", "Manager review", "rejected"},
}

func viewSample(t *testing.T, appType string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/views/" + appType + ".json")
	require.NoError(t, err)
	return string(data)
}

// viewResult is a tool result with the given JSON, which may be empty.
func viewResult(data string, meta wire.View) *mcp.CallToolResult {
	result := &mcp.CallToolResult{Meta: mcp.Meta{wire.ViewKey: meta}, Content: []mcp.Content{}}
	if data != "" {
		result.StructuredContent = json.RawMessage(data)
	}
	return result
}

func builtinPage(t *testing.T, appType string) string {
	t.Helper()
	html, ok := view.HTML(appType, "")
	require.True(t, ok)
	return html
}

// showBuiltin hosts a built-in view that can call no tools, with data.
func (b *browser) showBuiltin(t *testing.T, appType, data string, opts *appHostOptions) *hostedApp {
	t.Helper()
	app := b.hostPage(t, builtinPage(t, appType), nil, opts)
	app.push(viewResult(data, wire.View{}))
	return app
}

// eachView runs a subtest for each built-in view, freshly loaded.
func eachView(t *testing.T, test func(t *testing.T, appType string, app *hostedApp)) {
	b := startBrowser(t)
	for appType := range builtinViews {
		t.Run(appType, func(t *testing.T) { test(t, appType, b.hostPage(t, builtinPage(t, appType), nil, nil)) })
	}
}

// savePicture writes a picture of the view if the -pictures flag asks for them.
func (a *hostedApp) savePicture(name string) {
	a.t.Helper()
	if *picturesDir != "" {
		require.NoError(a.t, os.WriteFile(filepath.Join(*picturesDir, name+".png"), a.picture(), 0o644))
	}
}

func TestViewsRender(t *testing.T) {
	eachView(t, func(t *testing.T, appType string, app *hostedApp) {
		app.push(viewResult(viewSample(t, appType), wire.View{Submit: "save"}))
		for _, want := range builtinViews[appType] {
			assert.Contains(t, app.text(), want)
		}
		app.waitSent("ui/notifications/size-changed")
		sent := app.messages()
		assert.Equal(t, "ui/initialize", sent[0].Method)
		assert.Equal(t, "ui/notifications/initialized", sent[1].Method)
		assert.Empty(t, app.axeViolations(), "light")
		app.savePicture("view-" + appType)

		app.setContext(map[string]any{"theme": "dark"})
		assert.Equal(t, "rgb(23, 24, 28)", evalIn[string](app.frame, "getComputedStyle(document.body).backgroundColor"))
		assert.Empty(t, app.axeViolations(), "dark")
		app.savePicture("dark-" + appType)

		app.setContext(map[string]any{"theme": "light"})
		app.host.run(`document.querySelector("iframe").style.width = "360px"`)
		app.wait("innerWidth === 360")
		assert.Equal(t, 360, evalIn[int](app.frame, "document.documentElement.scrollWidth"), "the page fits a phone")
		app.savePicture("phone-" + appType)
	})
}
