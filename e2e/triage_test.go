package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/examples/triage"
)

func triageSession(t *testing.T, dir string) *mcp.ClientSession {
	t.Helper()
	server, err := triage.NewServer(dir, nil)
	require.NoError(t, err)
	return connectInMemory(t, server)
}

// swapTriageFile replaces a file of a running server with one of the samples.
func swapTriageFile(t *testing.T, dir, name, sample string) {
	t.Helper()
	data, err := os.ReadFile("../examples/triage/" + sample)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
}

func decideSignal(app *hostedApp, id, choice, wantProgress string) {
	app.t.Helper()
	app.click(`[data-id="` + id + `"] button.` + choice)
	app.waitText(wantProgress)
	app.wait(`document.querySelector(".aw-status").textContent === ""`)
}

func TestTriageFromClickToBriefing(t *testing.T) {
	dir := t.TempDir()
	app := startBrowser(t).launchApp(t, triageSession(t, dir), "get_signals", nil, nil)
	assert.Len(t, app.texts(".signal"), 14)

	decideSignal(app, "releases-1", "keep", "1 kept · 0 dropped")
	decideSignal(app, "news-1", "keep", "2 kept · 0 dropped")
	decideSignal(app, "news-2", "drop", "1 dropped")
	decideSignal(app, "community-1", "keep", "3 kept · 1 dropped")
	app.press(kb.Enter) // Undo has taken the place, and the focus, of Keep
	app.waitText("2 kept · 1 dropped · 11 to review")
	assert.Equal(t, []string{
		"Faster checkout 1 kept · 3 matched", "Stock accuracy 0 kept · 3 matched", "Customer privacy 1 kept · 3 matched",
		"Loyalty programme 0 kept · 0 matched", "No direct match 0 kept · 5 matched",
	}, app.texts(".chip"))
	app.reviewLooks("triage")

	app.click(".chip:last-child")
	assert.Len(t, app.texts(".signal"), 5)
	app.click("#tab-news")
	assert.Equal(t, []string{
		"Text reminders cut missed appointments by a third", "Office leasing picks up in smaller cities",
	}, app.texts(".signal h2"))

	app.press(kb.End)
	app.waitText("2 of 4 focus areas have a gap.")
	assert.Equal(t, []string{"Stock accuracy", "Loyalty programme"}, app.texts(".group.gap h2"))
	assert.Len(t, app.texts(".group h3"), 2)

	app.clickButton("Draft briefing in chat")
	assert.Less(t, len(app.waitSent("ui/message")), 200)
	var methods []string
	for _, m := range app.messages() {
		methods = append(methods, m.Method)
	}
	assert.Less(t, slices.Index(methods, "ui/update-model-context"), slices.Index(methods, "ui/message"))

	// A restarted server tells the model exactly what the view did.
	result, err := triageSession(t, dir).CallTool(t.Context(), &mcp.CallToolParams{Name: "get_briefing"})
	require.NoError(t, err)
	briefing := result.Content[0].(*mcp.TextContent).Text
	assert.Contains(t, briefing, "Wallet payments")
	assert.JSONEq(t, jsf(`{"content":[{"type":"text","text":%s}]}`, briefing), app.waitSent("ui/update-model-context"))
}

func TestTriageIsAccessibleInEachDesign(t *testing.T) {
	b := startBrowser(t)
	for _, look := range []struct {
		design, theme, background string
		width                     int64
		pictured                  string // the tab that the docs show
	}{
		{"harbor", "light", "rgb(251, 253, 253)", 860, "news"},
		{"harbor", "dark", "rgb(17, 24, 25)", 375, ""},
		{"ember", "light", "rgb(251, 246, 238)", 375, ""},
		{"ember", "dark", "rgb(29, 21, 17)", 860, "briefing"},
	} {
		name := "triage-" + look.design + "-" + look.theme
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			session := triageSession(t, dir)
			swapTriageFile(t, dir, "DESIGN.md", "designs/"+look.design+".md")
			app := b.launchApp(t, session, "get_signals", nil, &appHostOptions{Width: look.width, Context: map[string]any{"theme": look.theme}})
			assert.Equal(t, look.background, evalIn[string](app.frame, "getComputedStyle(document.body).backgroundColor"))
			decideSignal(app, "news-1", "keep", "1 kept · 0 dropped")
			decideSignal(app, "releases-1", "keep", "2 kept · 0 dropped")
			decideSignal(app, "news-2", "drop", "1 dropped")
			for _, tab := range []string{"news", "briefing"} {
				app.click("#tab-" + tab)
				assert.Empty(t, app.axeViolations(), tab)
				assert.True(t, evalIn[bool](app.frame, "document.documentElement.scrollWidth <= innerWidth"), "%s fits the width", tab)
				if tab == look.pictured {
					app.savePicture(name + "-" + tab)
				}
			}
		})
	}
}

func TestTriageFollowsItsCaseAndItsHost(t *testing.T) {
	dir := t.TempDir()
	app := startBrowser(t).launchApp(t, triageSession(t, dir), "get_signals", nil, &appHostOptions{Context: map[string]any{
		"styles": map[string]any{"variables": map[string]string{"--color-background-primary": "#fafafa"}},
	}})
	assert.Equal(t, "rgb(250, 250, 250)", evalIn[string](app.frame, "getComputedStyle(document.body).backgroundColor"),
		"the host beats the design")

	swapTriageFile(t, dir, "CUSTOMER_CASE.md", "cases/clinic.md")
	app.click(".signal button.keep")
	app.waitText("refresh the board")
	app.clickButton("Refresh")
	app.waitText("Patient access")

	const markup = `<img src=x onerror=alert(1)>`
	file := strings.ReplaceAll("---\ntitle: X\nfocus_areas: [{id: a, title: X, keywords: audit}]\n---\n", "X", markup)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "CUSTOMER_CASE.md"), []byte(file), 0o600))
	app.clickButton("Refresh")
	app.waitText(markup + "\n0 kept · 2 matched")
	assert.Empty(t, app.texts("img"))
}
