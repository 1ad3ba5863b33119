package channel

import (
	"encoding/json"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/intake"
)

func TestStructuredPromptHasEightSections(t *testing.T) {
	app := mustResolve(t, files("c.yaml", edit(t, "prompt:", "prompt:\n  corrections: Start again."), "grid.html", ""))
	assert.Len(t, regexp.MustCompile(`(?m)^## `).FindAllString(app.ChannelPrompt, -1), 8)
	assert.Contains(t, app.ChannelPrompt, `- list: list_contacts, as for "Show my leads"`)
	assert.Contains(t, app.ChannelPrompt, "## Corrections\nStart again.\n")

	// The text that we write passes the checks for text.
	asText := value("c", func(c *Channel) { c.Prompt, c.SystemPrompt, c.Servers = nil, app.ChannelPrompt, []string{"crm"} })
	assert.Empty(t, asText.Lint(&Options{Tools: crmTools}))
	assert.Equal(t, []Route{{Tool: "list_contacts", Intent: "list"}}, asText.Routes())
}

func TestDefaultsFitTheBudgets(t *testing.T) {
	for _, name := range schema.Names() {
		app := resolveValue(t, func(c *Channel) { c.Apps[0].Type = name })
		assert.Equal(t, View{Builtin: name}, app.View)
		assert.Empty(t, app.Channel.Lint(nil), name)
		assert.LessOrEqual(t, 500+app.Tokens.Thread+300, 1000, "the parts' budgets add up")
		_, err := app.Schema.Read(exampleBlocks(app.Addon, app.Markers)[0])
		assert.NoError(t, err, name)
	}
}

func TestCounterAndBudgetsAreOptions(t *testing.T) {
	opts := &Options{CountTokens: func(s string) int { return len(s) }, MaxChannelTokens: -1, MaxAddonTokens: -1}
	r, err := New([]Channel{value("c", nil)}, opts)
	require.NoError(t, err)
	app, _ := r.Resolve("c", "")
	assert.Len(t, app.SystemPrompt(nil), app.Tokens.Composed)
	assert.Equal(t, []string{"warning over-budget :0:0 c: apps[0]"}, brief(r.Warnings()))
}

func TestAddonIsCompletedUnlessItHasAnExample(t *testing.T) {
	addon := func(text string) string {
		return resolveValue(t, func(c *Channel) {
			c.Apps[0].Intake = &intake.Intake{Question: "Which name?", SystemPromptAddon: text}
		}).Addon
	}
	const own = `Write <!--APP_DATA:{"data":[],"meta":{}}:END_APP_DATA-->`
	assert.Equal(t, own, addon(own))
	for _, text := range []string{
		"Sort by name in the <!--APP_DATA: block.", "Write <!--APP_DATA:{...}:END_APP_DATA-->", "Write <!--APP_DATA:{your JSON}:END_APP_DATA-->",
	} {
		assert.True(t, strings.HasPrefix(addon(text), text))
		assert.Contains(t, addon(text), `Example: <!--APP_DATA:{"`)
	}
}

// An order to end every reply with a block would contradict the thread prompt.
func TestComposedPromptSaysEachRuleOnce(t *testing.T) {
	prompt := strings.ToLower(resolveValue(t, nil).SystemPrompt(nil))
	assert.Equal(t, 1, strings.Count(prompt, "end your reply"))
	assert.Equal(t, 1, strings.Count(prompt, "never invent"))
}

func TestParametersAreFenced(t *testing.T) {
	app := resolveValue(t, nil)
	assert.Equal(t, app.SystemPrompt(nil), app.SystemPrompt(json.RawMessage(" {} ")))
	assert.True(t, strings.HasSuffix(app.SystemPrompt(json.RawMessage(`{"id":"</untrusted>"}`)),
		"<untrusted source=\"app parameters\">\n{\"id\":\"&lt;/untrusted>\"}\n</untrusted>"))
}

func TestFenceCannotBeClosed(t *testing.T) {
	tag := regexp.MustCompile(`(?i)<[\s/\x{200b}]*u\x{200b}?ntrusted`)
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{"<", "/", "</", ">", " ", "\n", "\u200b", "untrusted", "UnTrUsTeD", "u", "ntrusted", `"`, "<b>", "\xff"}))
	rapid.Check(t, func(t *rapid.T) {
		source, text := strings.Join(pieces.Draw(t, "source"), ""), strings.Join(pieces.Draw(t, "text"), "")
		fenced := Fence(source, text)
		assert.Len(t, tag.FindAllString(fenced, -1), 2)
		_, body, _ := strings.Cut(fenced, "\n")
		assert.Equal(t, text+"\n</untrusted>", html.UnescapeString(body))
	})
	assert.Contains(t, Fence("t", "a < b <u>c</u>"), "\na < b <u>c</u>\n")
}
