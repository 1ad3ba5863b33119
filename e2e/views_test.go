package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/examples/gallery"
	"github.com/appweft/appweft/internal/view"
	"github.com/appweft/appweft/internal/wire"
)

var (
	picturesDir = flag.String("pictures", "", "write the manual's pictures of the views to this `directory`")
	reviewDir   = flag.String("review", "", "write the examples' views in light, dark and phone width to this `directory`")
)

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

func builtinPage(t testing.TB, appType string) string {
	t.Helper()
	html, ok := view.HTML(appType, "")
	require.True(t, ok)
	return html
}

// showBuiltin hosts a built-in view that can call no tools, with data.
func (b *browser) showBuiltin(t testing.TB, appType, data string, opts *appHostOptions) *hostedApp {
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

// reviewLooks pictures a view of the default host in each look, if the -review
// flag asks for that, and leaves it as it was.
func (a *hostedApp) reviewLooks(name string) {
	a.t.Helper()
	if *reviewDir == "" {
		return
	}
	for _, look := range []struct {
		name, theme string
		width       int
	}{{"dark", "dark", 760}, {"phone", "light", 360}, {"light", "light", 760}} {
		a.setContext(map[string]any{"theme": look.theme})
		a.host.run(jsf(`document.querySelector("iframe").style.width = %s + "px"`, look.width))
		a.wait(jsf("innerWidth === %s", look.width))
		a.settle()
		require.NoError(a.t, os.WriteFile(filepath.Join(*reviewDir, name+"-"+look.name+".png"), a.picture(), 0o644))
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
		if appType == "calendar" {
			app.clickButton("Week")
			assert.Empty(t, app.axeViolations(), "week")
			app.savePicture("view-calendar-week")
		}

		app.host.run(`document.querySelector("iframe").style.width = "360px"`)
		app.wait("innerWidth === 360")
		assert.Equal(t, 360, evalIn[int](app.frame, "document.documentElement.scrollWidth"), "the page fits a phone")
	})
}

func TestViewsOfTheGallery(t *testing.T) {
	server, err := gallery.NewServer(nil)
	require.NoError(t, err)
	b, session := startBrowser(t), connectInMemory(t, server)
	for appType := range builtinViews {
		t.Run(appType, func(t *testing.T) {
			app := b.launchApp(t, session, "show_"+strings.ReplaceAll(appType, "-", "_"), nil, nil)
			app.reviewLooks(appType)
			switch appType {
			case "data-grid":
				app.click("[aria-label='Select all']")
				app.click(".aw-primary")
				app.wait(`document.querySelector("p.aw-success")`)
			case "form":
				app.fill("input", "Alder")
				app.fill("[type=email]", "billing@example.com"+kb.Enter)
				app.wait(`document.querySelector("p.aw-success")`)
			}
			assert.Empty(t, app.texts("[role=alert], .aw-empty, .aw-skeleton"))
			assert.Empty(t, app.axeViolations())
		})
	}
}

func TestViewsShowEachState(t *testing.T) {
	eachView(t, func(t *testing.T, appType string, app *hostedApp) {
		state := func() string { return evalIn[string](app.frame, `document.querySelector("main").dataset.state`) }
		assert.Equal(t, "loading", state())
		assert.Empty(t, app.axeViolations(), "loading")

		app.push(viewResult(`{"title": "So far"}`, wire.View{Partial: true}))
		assert.Equal(t, "updating", state())
		assert.Equal(t, []string{"So far"}, app.texts("h1"))
		assert.Empty(t, app.texts("[role=alert]"), "a snapshot may lack required fields")

		app.push(viewResult("", wire.View{}))
		assert.NotContains(t, app.text(), "So far", "an unfinished snapshot is dropped")

		app.push(viewResult(`{}`, wire.View{}))
		assert.Equal(t, "ready", state())
		assert.Regexp(t, "^No", app.texts(".aw-empty")[0])

		app.push(viewResult(viewSample(t, appType), wire.View{Origin: wire.OriginModel}))
		good := app.texts(".aw-content")
		assert.Contains(t, app.text(), "Written by the model")

		app.push(viewResult(`{"title": "Next"}`, wire.View{Partial: true}))
		assert.Contains(t, app.text(), "Updating…")
		assert.Equal(t, good, app.texts(".aw-content"))

		app.push(viewResult(`{"title": "Next"}`, wire.View{Problem: "The reply was cut off."}))
		assert.Equal(t, []string{"The reply was cut off."}, app.texts("[role=alert]"))
		assert.Equal(t, good, app.texts(".aw-content"))
		assert.Empty(t, app.axeViolations(), "problem")

		app.push(&mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: "Upstream is down."}}})
		assert.Equal(t, []string{"Upstream is down."}, app.texts("[role=alert]"))
		assert.Equal(t, good, app.texts(".aw-content"))

		app.push(viewResult(viewSample(t, appType), wire.View{}))
		assert.Empty(t, app.texts("[role=alert]"))
		app.host.run("bridge.teardownResource({})")
	})
}

func TestViewsKeepMarkupAsText(t *testing.T) {
	const markup = `<img src=x onerror=window.ran=1><script>window.ran=1</script>`
	stringValue := regexp.MustCompile(`(: "[^"]*)"`)
	eachView(t, func(t *testing.T, appType string, app *hostedApp) {
		data := stringValue.ReplaceAllString(viewSample(t, appType), "${1}"+markup+`"`)
		app.push(viewResult(data, wire.View{}))
		app.push(viewResult("", wire.View{Problem: markup}))
		assert.Contains(t, app.texts(".aw-content")[0], markup)
		assert.Equal(t, []string{markup}, app.texts("[role=alert]"))
		assert.Empty(t, app.texts("main img, main script"))
		assert.False(t, app.holds("window.ran"))
	})
}

// Any field may hold any kind of value, and no view may give up over it.
func TestViewsSurviveWrongTypes(t *testing.T) {
	eachView(t, func(t *testing.T, appType string, app *hostedApp) {
		failures := evalIn[[]string](app.frame, jsf(`{
			const sample = %s, failures = [];
			const odd = [null, "", "text", 0, -1.5, 1e308, false, [], [null, 1, ["a"]], {}, {name: "b", props: {}, children: []}];
			const visit = (node, path) => Object.entries(node).forEach(([key, good]) => {
				for (node[key] of odd) {
					const params = {structuredContent: structuredClone(sample)};
					dispatchEvent(new MessageEvent("message", {source: parent, data: {jsonrpc: "2.0", method: "ui/notifications/tool-result", params}}));
					const fault = document.querySelector("[role=alert]")?.textContent ?? /.{0,30}(NaN|undefined|\[object).{0,30}/.exec(document.querySelector("main").innerHTML);
					if (fault || !document.querySelector("[data-state=ready]")) failures.push(path + key + " = " + JSON.stringify(node[key]) + ": " + fault);
				}
				node[key] = good;
				if (good && typeof good === "object" && !(key > 0)) visit(good, path + key + "/");
			});
			visit(sample, "/");
			failures;
		}`, json.RawMessage(viewSample(t, appType))))
		assert.Empty(t, failures)
	})
}

func TestViewsListenOnlyToTheirParent(t *testing.T) {
	app := startBrowser(t).showBuiltin(t, "dashboard", viewSample(t, "dashboard"), nil)
	const message = `{jsonrpc: "2.0", method: "ui/notifications/tool-result", params: {structuredContent: {title: "Other", metrics: {}}}}`
	app.run(`window.heard = 0; addEventListener("message", ({data}) => data.params?.structuredContent && heard++)`)
	app.host.run(jsf(`document.body.append(Object.assign(document.createElement("iframe"), {srcdoc: %s}))`,
		`<script>parent.frames[0].postMessage(`+message+`, "*")</script>`))
	app.run(`postMessage(` + message + `, "*")`)
	app.wait("heard === 2")
	assert.Equal(t, []string{"Sales overview"}, app.texts("h1"))

	app.host.run(`frames[0].postMessage(` + message + `, "*")`)
	app.waitText("Other")
}

func TestViewsRespectReducedMotion(t *testing.T) {
	app := startBrowser(t).hostPage(t, builtinPage(t, "dashboard"), nil, nil)
	for _, c := range []struct{ preference, animations string }{{"no-preference", "> 0"}, {"reduce", "=== 0"}} {
		_, err := chromedp.Call(app.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-reduced-motion", Value: c.preference}},
		})
		require.NoError(t, err)
		app.wait("document.getAnimations().length " + c.animations)
	}
}

func TestViewsDoNotActOnRoundedIDs(t *testing.T) {
	app := startBrowser(t).hostPage(t, builtinPage(t, "data-grid"), nil, nil)
	app.push(viewResult(`{"data": [{"id": 9007199254740993}, {"id": 9007199254740991}]}`,
		wire.View{Open: "detail", Actions: []wire.Action{{Label: "Delete", Tool: "delete"}}}))
	assert.Equal(t, []string{"≈9007199254740992", "9007199254740991"}, app.texts("tbody td:nth-child(2)"))
	app.click("tbody input")
	assert.Contains(t, app.waitSent("ui/update-model-context"), "≈")
	for _, button := range []string{"Delete", "Open"} {
		app.clickButton(button)
		app.waitText(`Nothing was sent: "id" has too many digits`)
	}
	app.sync()
	assert.False(t, app.host.holds(`sent.some((m) => ["tools/call", "ui/message"].includes(m.method))`))

	app.click("tbody tr:last-child .open")
	assert.Contains(t, app.waitSent("ui/message"), "9007199254740991")
}

func TestViewLinksAreHTTPOnly(t *testing.T) {
	app := startBrowser(t).showBuiltin(t, "detail-card",
		`{"name": "Links", "a": "javascript:alert(1)", "b": "data:text/html,x", "c": "//example.com", "d": ["https://example.com/a"]}`, nil)
	assert.Equal(t, []string{"https://example.com/a"}, app.texts("a"))
	app.click("a")
	assert.JSONEq(t, `{"url": "https://example.com/a"}`, app.waitSent("ui/open-link"))
}

func TestHostBeatsDesignBeatsDefault(t *testing.T) {
	html, _ := view.HTML("dashboard", ":root{--color-background-primary:rgb(1, 2, 3);--color-text-primary:rgb(250, 250, 250)}")
	variables := func(v map[string]string) map[string]any {
		return map[string]any{"styles": map[string]any{"variables": v}}
	}
	app := startBrowser(t).hostPage(t, html, nil, &appHostOptions{Context: variables(map[string]string{"--color-text-primary": "rgb(200, 201, 202)"})})
	colors := func() []string {
		return evalIn[[]string](app.frame, "[getComputedStyle(document.body).backgroundColor, getComputedStyle(document.body).color]")
	}
	assert.Equal(t, []string{"rgb(1, 2, 3)", "rgb(200, 201, 202)"}, colors())
	app.setContext(map[string]any{"theme": "dark"})
	assert.Equal(t, []string{"rgb(1, 2, 3)", "rgb(200, 201, 202)"}, colors())
	app.setContext(variables(map[string]string{}))
	assert.Equal(t, []string{"rgb(1, 2, 3)", "rgb(250, 250, 250)"}, colors())
}

// counterServer has one tool, add, which returns a running total.
func counterServer() *mcp.Server {
	type count struct {
		Count int `json:"count"`
	}
	var total count
	server := mcp.NewServer(&mcp.Implementation{Name: "counter"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "add"}, func(_ context.Context, _ *mcp.CallToolRequest, in count) (*mcp.CallToolResult, count, error) {
		total.Count += in.Count
		return nil, total, nil
	})
	return server
}

func TestRuntimeInOwnPage(t *testing.T) {
	page, err := os.ReadFile("testdata/counter.html")
	require.NoError(t, err)
	manual, err := os.ReadFile("../docs/views.md")
	require.NoError(t, err)
	assert.Contains(t, string(manual), string(page), "the manual shows the tested page")

	app := startBrowser(t).hostPage(t, view.Inline(string(page), ""), connectInMemory(t, counterServer()), nil)
	app.push(viewResult(`{"count": 0}`, wire.View{}))
	app.clickButton("Add one")
	app.waitText("This view may not call add.")
	assert.False(t, app.host.holds(`sent.some((m) => m.method === "tools/call")`))

	app.push(viewResult(`{"count": 0}`, wire.View{Tools: []string{"add"}}))
	app.clickButton("Add one")
	app.waitText("Count: 1")
	assert.Empty(t, app.axeViolations())

	// The error boundary holds, and the next good result clears it.
	app.push(viewResult(`{}`, wire.View{}))
	app.waitText("This data could not be shown")
	app.push(viewResult(`{"count": 7}`, wire.View{}))
	assert.Equal(t, "Count: 7", app.texts(".aw-content p")[0])
	assert.Empty(t, app.texts("[role=alert]"))

	app.host.run(`bridge.sendToolCancelled({reason: "Stopped."})`)
	app.waitText("The request was cancelled. Stopped.")
	assert.Equal(t, "<a>x</a>", evalIn[string](app.frame, `{
		const box = document.createElement("div");
		appweft.patch(box, appweft.h("a", {href: "javascript:void 0"}, "x"));
		box.innerHTML;
	}`))
}
