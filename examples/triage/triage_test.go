package triage

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/mcpapp"
	"github.com/appweft/appweft/mcpguard"
)

// client is one user's session with a new server on a folder.
type client struct {
	t       *testing.T
	session *mcp.ClientSession
}

func start(t *testing.T, dir, user string) client {
	t.Helper()
	server, err := NewServer(dir, nil)
	require.NoError(t, err)
	guard, err := mcpguard.New(server, &mcpguard.Options{LocalCaller: mcpguard.Caller{Principal: user}})
	require.NoError(t, err)
	t.Cleanup(func() { guard.Close() })
	near, far := mcp.NewInMemoryTransports()
	_, err = server.Connect(t.Context(), far, nil)
	require.NoError(t, err)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), near, nil)
	require.NoError(t, err)
	t.Cleanup(func() { session.Close() })
	return client{t, session}
}

func (c client) call(tool string, args any) string {
	result, err := c.session.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	if !assert.NoError(c.t, err) {
		return ""
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func (c client) decide(id, decision string) string {
	return c.call("record_decision", decisionArgs{SignalID: id, Decision: decision})
}

func install(t *testing.T, dir, name, sample string) {
	t.Helper()
	data, err := samples.ReadFile(sample)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
}

func TestSamplesVerify(t *testing.T) {
	dir := t.TempDir()
	c := start(t, dir, "")
	for _, design := range []string{"designs/harbor.md", "designs/ember.md"} {
		install(t, dir, designFile, design)
		findings, err := mcpapp.Verify(t.Context(), c.session, &mcpapp.VerifyOptions{
			MaxViewBytes: 40_000, Forbidden: []string{"Northlight", "checkout"},
			Calls: map[string]any{"get_signals": nil, "get_briefing": nil},
		})
		require.NoError(t, err)
		assert.Empty(t, findings)

		data, _ := samples.ReadFile(design)
		theme, err := mcpapp.CompileTheme(data)
		require.NoError(t, err)
		assert.Empty(t, theme.Findings())
	}
}

func TestDecisionsBelongToAUserAndACase(t *testing.T) {
	dir := t.TempDir()
	c := start(t, dir, "first")
	assert.Contains(t, c.call("get_signals", nil), "14 signals for Northlight Outfitters.\nFaster checkout: 3 matched, 0 kept")
	c.decide("releases-1", "keep")
	c.decide("news-4", "drop")
	c.decide("news-2", "keep")
	c.decide("news-2", "undo")
	briefing := c.call("get_briefing", nil)
	assert.Contains(t, briefing, "## Faster checkout\n- Wallet payments")
	assert.Contains(t, briefing, "## Stock accuracy\nGap: Nothing kept, of 3 matched.")
	assert.Contains(t, briefing, "## Loyalty programme\nGap: No signal matches")
	assert.NotContains(t, briefing, "Card networks")

	assert.Equal(t, briefing, start(t, dir, "first").call("get_briefing", nil), "after a restart")
	assert.NotContains(t, start(t, dir, "second").call("get_briefing", nil), "Wallet")

	install(t, dir, caseFile, "cases/clinic.md")
	assert.Contains(t, c.call("get_signals", nil), "Patient access: 2 matched, 0 kept")
	assert.Contains(t, c.call("record_decision", decisionArgs{"news-1", "keep", "Northlight Outfitters"}), "refresh the board")
	install(t, dir, caseFile, "cases/retailer.md")
	assert.Equal(t, briefing, c.call("get_briefing", nil))
}

func TestConcurrentDecisionsAllLast(t *testing.T) {
	c := start(t, t.TempDir(), "")
	var wg sync.WaitGroup
	for i := range 5 {
		wg.Go(func() { c.decide(fmt.Sprint("news-", i+1), "keep") })
	}
	wg.Wait()
	assert.Equal(t, 5, strings.Count(c.call("get_briefing", nil), "https://news."))
}

func TestBadInputIsNamedAndLosesNothing(t *testing.T) {
	dir := t.TempDir()
	c := start(t, dir, "")
	assert.Contains(t, c.decide("nope", "keep"), `no signal "nope"`)
	assert.Contains(t, c.decide("news-1", "maybe"), "/decision")

	path := filepath.Join(dir, decisionsFile)
	require.NoError(t, os.WriteFile(path, []byte(`{"version":2}`), 0o600))
	assert.Contains(t, c.decide("news-1", "keep"), "unknown version 2")
	kept, _ := os.ReadFile(path)
	assert.JSONEq(t, `{"version":2}`, string(kept))

	for want, file := range map[string]string{
		"does not open with YAML": "# Case",
		"needs a title":           "---\ntype: Customer Case\n---",
		"needs focus_areas":       "---\ntitle: A\n---",
		"has no id":               "---\ntitle: A\nfocus_areas: [{keywords: a}]\n---",
		"has no keywords":         "---\ntitle: A\nfocus_areas: [{id: a, keywords: ' , '}]\n---",
		"two focus areas":         "---\ntitle: A\nfocus_areas: [{id: a, keywords: a}, {id: a}]\n---",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, caseFile), []byte(file), 0o600))
		assert.Contains(t, c.call("get_signals", nil), want)
	}
}

func TestKeywordsMatchWholeWords(t *testing.T) {
	for _, c := range []struct {
		keyword, text string
		want          bool
	}{
		{"AI", "New ai-driven search", true},
		{"AI", "We maintain it", false},
		{"API", "Three APIs", true},
		{"policy", "Retention policies", true},
		{"taxes", "A new tax.", true},
		{"analysis", "Two analyses", true},
		{"store", "The store's doors", true},
		{"supply chain", "Supply-chains under strain", true},
		{"supply chain", "A chain of supply", false},
		{"new", "In the news", false},
		{"US", "It uses less", false},
		{"plan", "Two planes", false},
		{"C", "Written in C++", false},
		{"café", "Two CAFE\u0301S", true},
	} {
		got := focusArea{Keywords: keywords{c.keyword}}.match(words(c.text))
		assert.Equal(t, c.want, len(got) == 1, "%q in %q", c.keyword, c.text)
	}
}
