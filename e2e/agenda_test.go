package e2e

import (
	"encoding/json"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/examples/agenda"
	"github.com/appweft/appweft/mcpapp"
	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

// serveAgenda returns the URL of the guarded server, and the API behind it.
func serveAgenda(t *testing.T) (string, *upstreamtest.Server) {
	t.Helper()
	service, err := agenda.New(nil)
	require.NoError(t, err)
	opts := service.GuardOptions()
	opts.LocalCaller.Principal = "demo"
	handler, err := mcpguard.NewHandler(service.Server, opts)
	require.NoError(t, err)
	web := httptest.NewServer(handler)
	t.Cleanup(func() {
		assert.NoError(t, handler.Close())
		web.Close()
		assert.NoError(t, service.Close())
	})
	return web.URL + "/mcp", service.API
}

func TestInspectorListsAndCallsAgenda(t *testing.T) {
	url, _ := serveAgenda(t)
	for _, era := range []string{"legacy", "modern"} {
		t.Run(era, func(t *testing.T) {
			var listed mcp.ListToolsResult
			inspect(t, &listed, url, era, "--method", "tools/list", "--strict")
			assert.Len(t, listed.Tools, 14)

			var result mcp.CallToolResult
			inspect(t, &result, url, era, "--method", "tools/call", "--tool-name", "calendar_get_snapshot",
				"--tool-arg", "workspace=Trailhead Outfitters")
			assert.False(t, result.IsError)
			assert.Contains(t, jsf("%s", result.StructuredContent), "Boot fitting week begins")
		})
	}
}

func TestAgendaViews(t *testing.T) {
	url, api := serveAgenda(t)
	client := mcp.NewClient(&mcp.Implementation{Name: "test host"}, &mcp.ClientOptions{Capabilities: mcpapp.ClientCapabilities()})
	session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: url}, nil)
	require.NoError(t, err)
	defer session.Close()
	b := startBrowser(t)
	launch := func(t *testing.T, tool string, args map[string]any, want string) *hostedApp {
		t.Helper()
		app := b.launchApp(t, session, tool, args, nil)
		app.waitText(want)
		assert.Empty(t, app.texts("[role=alert], .aw-skeleton"))
		assert.Empty(t, app.axeViolations())
		return app
	}

	t.Run("calendar", func(t *testing.T) {
		launch(t, "calendar_get_snapshot", nil, "First look at the house blend").reviewLooks("agenda-calendar")
	})

	t.Run("grid to detail", func(t *testing.T) {
		grid := launch(t, "post_list", nil, "11 rows")
		grid.reviewLooks("agenda-grid")
		grid.clickButton("Open")
		var message struct{ Content []struct{ Text string } }
		require.NoError(t, json.Unmarshal([]byte(grid.waitSent("ui/message")), &message))
		var params map[string]any
		require.NoError(t, json.Unmarshal([]byte(strings.TrimPrefix(message.Content[0].Text, "Open post-detail for ")), &params))
		launch(t, "post_get", params, "The new roaster has arrived").reviewLooks("agenda-detail")
	})

	t.Run("form", func(t *testing.T) {
		form := launch(t, "post_compose", nil, "Schedule a post")
		form.reviewLooks("agenda-form")
		when := time.Now().UTC().AddDate(0, 0, 3).Format(time.DateOnly)
		form.run(jsf(`for (const [name, value] of [["network", "2"], ["scheduled_at", %s]]) {
			const control = Object.assign(document.forms[0][name], {value});
			for (const type of ["input", "change"]) control.dispatchEvent(new Event(type));
		}`, when+"T09:30"))
		form.fill("textarea", "Written in the form")
		form.clickButton("Submit")
		form.waitText(`Scheduled "Written in the form" on mastodon, ` + when + " 09:30 UTC")
	})

	t.Run("dashboard in an outage", func(t *testing.T) {
		dashboard := launch(t, "workspace_get_overview", nil, "We are hiring two baristas")
		dashboard.reviewLooks("agenda-dashboard")
		api.Script(upstreamtest.Fault{Status: 503, Times: upstreamtest.Forever})
		dashboard.clickButton("Refresh")
		dashboard.waitText("unavailable")
		assert.Contains(t, dashboard.text(), "We are hiring two baristas", "the last good data stays")
	})
}
