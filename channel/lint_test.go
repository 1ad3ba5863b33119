package channel

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/internal/wire"
)

const smallest = `{"id":"crm","name":"CRM","icon":"👥","category":"BUSINESS OPS","description":"Contacts and deals","systemPrompt":"...","defaultApp":"crm-grid","apps":[{"id":"crm-grid","name":"Contacts","icon":"📋","file":"grid","intake":{"category":"data-grid","question":"Filter contacts by name, status, or tag.","skipLabel":"All contacts"}}]}`

// clean has no findings, given grid.html.
const clean = `id: crm
name: CRM
icon: 👥
category: Business
description: Contacts
servers: [crm]
prompt:
  identity: You are the CRM specialist.
  expertise: [Contacts]
  routing:
    - {tool: list_contacts, when: [Show my leads]}
defaultApp: grid
apps:
  - id: grid
    name: Contacts
    icon: 📋
    file: grid
    intake:
      category: data-grid
      question: Filter contacts by name, status, or tag.
      skipLabel: All contacts
`

// files builds a file system from names and contents.
func files(pairs ...string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		fsys[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return fsys
}

// edit returns clean with old replaced, or with text appended if old is empty.
func edit(t *testing.T, old, text string) string {
	t.Helper()
	if old == "" {
		return clean + text
	}
	require.Contains(t, clean, old)
	return strings.Replace(clean, old, text, 1)
}

func brief(findings Findings) []string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s:%d:%d %s", f.Severity, f.Rule, f.File, f.Line, f.Column, f.Subject)))
	}
	return lines
}

var crmTools = map[string][]*mcp.Tool{"crm": {
	{Name: "list_contacts", InputSchema: json.RawMessage(`{"properties":{"search_text":{}}}`)},
	{Name: "get_contact", Meta: wire.ToolUI{ResourceURI: "ui://crm/card"}.Meta()},
	{Name: "poll", Meta: wire.ToolUI{Visibility: []string{wire.App}}.Meta()},
}}

func TestSmallestManifestHasNoErrors(t *testing.T) {
	r, err := Load(files("crm.json", smallest, "grid.html", "<p>grid"), nil)
	require.NoError(t, err)
	app, ok := r.Resolve("crm", "")
	require.True(t, ok)
	assert.Equal(t, View{File: "grid.html", HTML: "<p>grid"}, app.View)
	assert.Equal(t, "data-grid", app.Schema.Name())
	assert.Equal(t, []string{"warning missing-section crm.json:1:98 systemPrompt"}, brief(r.Warnings()))
}

func TestLintRules(t *testing.T) {
	const addon = "      systemPromptAddon: "
	const secondApp = "  - {id: %s, name: Card, icon: 👤, %s}\n"
	tests := []struct {
		old, text string
		more      []string // other files
		want      string   // the one finding
		says      string
	}{
		{"name: CRM", "name: [CRM", nil, "error syntax c.yaml:3:5", "flow sequence"},
		{"", "defaultapp: grid\n", nil, "error unknown-key c.yaml:22:1 defaultapp", `did you mean "defaultApp"?`},
		{"skipLabel: All contacts", "skipLabel: All\n      systemPromtAddon: x", nil, "error unknown-key c.yaml:22:7 apps[0].intake.systemPromtAddon", `"systemPromptAddon"`},
		{"", "zzz: 1\n", nil, "error unknown-key c.yaml:22:1 zzz", "use one of apps, category"},
		{"", "name: Again\n", nil, "error duplicate-key c.yaml:22:1 name", "line 2"},
		{"name: CRM", "name: [CRM]", nil, "error wrong-type c.yaml:2:7 name", "expected text, found a list"},
		{"", "rollout: {enabled: no}\n", nil, "error wrong-type c.yaml:22:20 rollout.enabled", "true or false"},
		{"", "rollout:\n  percent:\n", nil, "error wrong-type c.yaml:23:11 rollout.percent", "no value"},
		{"the CRM specialist", "the #1 specialist", nil, "error wrong-type c.yaml:8:13 prompt.identity", "read as a comment"},
		{"", "tools: ['*', '!delete_*']\n", nil, "error bad-value c.yaml:22:14 tools[1]", "cannot exclude"},
		{"", "tools: ['*', '*/get_*']\n", nil, "error bad-value c.yaml:22:14 tools[1]", "pattern for its server"},
		{"servers: [crm]", "servers: [crm, 'erp ']", nil, "error bad-value c.yaml:6:16 servers[1]", "name of a server"},
		{"name: CRM\n", "", nil, "error missing-field c.yaml:1:1 name", "required"},
		{"    name: Contacts\n", "", nil, "error missing-field c.yaml:14:5 apps[0].name", "required"},
		{"question: Filter contacts by name, status, or tag.", "question:", nil, "error missing-field c.yaml:20:7 apps[0].intake.question", "required"},
		{"      category: data-grid\n", "", nil, "error missing-field c.yaml:18:5 apps[0].intake.category", "no type"},
		{"id: crm", "id: a/b", nil, "error bad-value c.yaml:1:1 id", "letters"},
		{"", "rollout: {percent: 150}\n", nil, "error bad-value c.yaml:22:11 rollout.percent", "0 to 100"},
		{"", "rollout:\n  flag:\n", nil, "error bad-value c.yaml:23:3 rollout.flag", "no name"},
		{"", "rollout: {allow: [a, '']}\n", nil, "error bad-value c.yaml:22:22 rollout.allow[1]", "blank"},
		{"", "order: 1.5\n", nil, "error wrong-type c.yaml:22:8 order", "whole number"},
		{"", fmt.Sprintf(secondApp, "card", "tool: list_contacts"), nil, "error view-not-found c.yaml:22:37 apps[1].tool", "no ui:// resource"},
		{"tool: list_contacts", "tool: poll", nil, "error tool-not-allowed c.yaml:11:8 prompt.routing[0].tool", "hides"},
		{"", addon + `'Write <!-- APP_DATA: {"contacts":[]} :END_APP_DATA -->'`, nil, "error bad-example c.yaml:22:7 apps[0].intake.systemPromptAddon", "contacts"},
		{"", "    markers: workflows\n", nil, "error bad-value c.yaml:22:5 apps[0].markers", `"workflow"?`},
		{"{tool:", "{intent: lists, tool:", nil, "error bad-value c.yaml:11:8 prompt.routing[0].intent", `"list"?`},
		{"", "systemPrompt: Hi\n", nil, "error conflict c.yaml:22:1 systemPrompt", "both"},
		{"", "    tool: get_contact\n", nil, "error conflict c.yaml:22:5 apps[0].tool", "both"},
		{"", fmt.Sprintf(secondApp, "card", "type: form, postMessage: true"), nil, "error conflict c.yaml:22:49 apps[1].postMessage", "file"},
		{"", fmt.Sprintf(secondApp, "grid", "type: form"), nil, "error duplicate-id c.yaml:22:6 apps[1].id", `"grid"`},
		{"", "", []string{"d.yaml", clean}, "error duplicate-id d.yaml:1:1 id", "c.yaml"},
		{"defaultApp: grid", "defaultApp: gird", nil, "error unknown-default-app c.yaml:12:1 defaultApp", `"grid"?`},
		{"", "    opens: card\n", nil, "error unknown-app c.yaml:22:5 apps[0].opens", `"card"`},
		{"data-grid", "datagrid", nil, "error unknown-type c.yaml:19:7 apps[0].intake.category", `"data-grid"?`},
		{"", fmt.Sprintf(secondApp, "card", "type: form, file: card"), nil, "error view-not-found c.yaml:22:49 apps[1].file", "card.html, card/index.html"},
		{"", "dirs: [., nowhere]\n", nil, "error bad-directory c.yaml:22:11 dirs[1]", "does not exist"},
		{"", "    schema: {type: 7}\n", nil, "error bad-schema c.yaml:22:5 apps[0].schema", "type"},
		{"", "    schema: deal.json\n", nil, "error bad-schema c.yaml:22:5 apps[0].schema", "does not exist"},
		{"", addon + `'<!--APP_DATA:{"contacts":[],"meta":{}}:END_APP_DATA-->'`, nil, "error bad-example c.yaml:22:7 apps[0].intake.systemPromptAddon", "data"},
		{"", addon + `'<!--WORKFLOW_JSON:{"data":[],"meta":{}}:END_WORKFLOW-->'`, nil, "error bad-example c.yaml:22:7 apps[0].intake.systemPromptAddon", "markers"},
		{"", addon + `'<!--APP_DATA:{"data":[],"meta":{},}:END_APP_DATA-->'`, nil, "warning sloppy-example c.yaml:22:7 apps[0].intake.systemPromptAddon", "repair"},
		{"tool: list_contacts", "tool: list_contact", nil, "error unknown-tool c.yaml:11:8 prompt.routing[0].tool", `"list_contacts"?`},
		{"", addon + "Pass search_text and page_size=5 to list_contacts, then use find_deals.", nil, "error unknown-tool c.yaml:22:7 apps[0].intake.systemPromptAddon", "find_deals"},
		{"", "    dataTool: mail/list_contacts\n", nil, "error unknown-server c.yaml:22:5 apps[0].dataTool", `"mail"`},
		{"", "tools: [get_*]\n", nil, "error tool-not-allowed c.yaml:11:8 prompt.routing[0].tool", "list_contacts"},
		{"Filter contacts", "Filter " + strings.Repeat("very ", 13) + "contacts", nil, "error question-too-long c.yaml:20:7 apps[0].intake.question", "20 words"},
		{"      skipLabel: All contacts\n", "", nil, "warning no-skip-label c.yaml:18:5 apps[0].intake.skipLabel", "label"},
		{"servers: [crm]", "", nil, "warning no-servers c.yaml:10:3 prompt.routing", "servers"},
		{"", "", []string{"old/list.html", ""}, "warning orphaned-view old/list.html:0:0", "no app"},
		{"", "", []string{"grid/index.html", ""}, "warning shadowed-view c.yaml:17:5 apps[0].file", "grid/index.html is hidden by grid.html"},
		{"", "", []string{"rows.json", `{"rows":[]}`}, "warning not-a-manifest rows.json:0:0", "skipped"},
		{"", "", []string{"big.json", strings.Repeat(" ", 1<<20+1)}, "error unreadable-file big.json:0:0", "limit"},
		{"  expertise: [Contacts]\n", "", nil, "warning missing-section c.yaml:7:1 prompt.expertise", "expertise"},
		{"specialist.", strings.Repeat("word ", 450), nil, "warning over-budget c.yaml:7:1 prompt", "budget of 500"},
		{"", addon + strings.Repeat("word ", 300), nil, "warning over-budget c.yaml:22:7 apps[0].intake.systemPromptAddon", "budget of 300"},
		{"name: Contacts", "name: " + strings.Repeat("word ", 800), nil, "warning over-budget c.yaml:14:5 apps[0]", "budget of 1000"},
		{"icon: 👥", "icon: 👥👥", nil, "warning icon c.yaml:3:1 icon", "one emoji"},
	}
	opts := &Options{Tools: crmTools}
	require.Empty(t, Lint(files("c.yaml", clean, "grid.html", ""), opts))
	for _, tt := range tests {
		t.Run(tt.want, func(t *testing.T) {
			fsys := files(append([]string{"c.yaml", edit(t, tt.old, tt.text), "grid.html", ""}, tt.more...)...)
			findings := Lint(fsys, opts)
			require.Equal(t, []string{tt.want}, brief(findings), "%v", findings)
			assert.Contains(t, findings[0].String(), tt.says)
			assert.NotEmpty(t, findings[0].Fix)
			_, err := Load(fsys, opts)
			assert.Equal(t, findings.HasErrors(), err != nil)
		})
	}
}

func TestLintWithNothingToCheck(t *testing.T) {
	assert.Equal(t, []string{"warning no-channels :0:0"}, brief(Lint(files(), nil)))
	assert.Equal(t, []string{"error bad-options :0:0"}, brief(Lint(files(), &Options{MaxViewBytes: -1})))
}

func TestLintReportsEverythingAtOnce(t *testing.T) {
	broken := strings.NewReplacer("name: CRM", "nane: CRM", "data-grid", "table", "defaultApp: grid", "defaultApp: x").Replace(clean)
	assert.Equal(t, []string{
		"error missing-field a.yaml:1:1 name",
		"error unknown-key a.yaml:2:1 nane",
		"error unknown-default-app a.yaml:12:1 defaultApp",
		"error view-not-found a.yaml:17:5 apps[0].file",
		"error unknown-type a.yaml:19:7 apps[0].intake.category",
		"error syntax b.json:2:8",
	}, brief(Lint(files("a.yaml", broken, "b.json", "{\n \"id\": }"), nil)))
}

func TestTextPromptIsCheckedAgainstTheToolList(t *testing.T) {
	lint := func(prompt string) Findings {
		manifest := strings.Replace(smallest, "...", prompt, 1)
		return Lint(files("crm.json", manifest, "grid.html", ""), &Options{Tools: crmTools})
	}
	assert.False(t, lint("Call `list_contacts` with search_text. Sort by created_at.").HasErrors())
	assert.True(t, lint("Totals → crm_totals").HasErrors())
	assert.True(t, lint("To remove one, use delete_contact.").HasErrors())
	assert.Contains(t, brief(lint("Call list_contacts.")), "warning no-servers crm.json:1:98 systemPrompt")
}

func TestTextMayForbidAToolThatIsLeftOut(t *testing.T) {
	manifest := clean + "      systemPromptAddon: Never call get_contact.\ntools: [list_*]\n"
	assert.Empty(t, Lint(files("c.yaml", manifest, "grid.html", ""), &Options{Tools: crmTools}))
}

func TestRoutedTools(t *testing.T) {
	for text, want := range map[string]string{
		"Use list_a, then **get_b**; list_a again. Sort by created_at.":   "list_a get_b",
		"Totals → crm_totals, more -> `crmMore`, CALL \"send_mail\"":      "crm_totals crmMore send_mail",
		"Use listDeals or `get-deal`, or call delete-deal.":               "listDeals get-deal delete-deal",
		"It is read-only. Call follow-up leads on the iPhone; recall a_b": "",
		`Write {"update_time":1,"node_type":"create_contact"}`:            "",
		"Pass list_id=4 and mode=list_all to my_get_x and Xget_y":         "",
	} {
		assert.Equal(t, want, strings.Join(routedTools(text), " "), text)
	}
}

func TestToolsOfAnUnlistedServerAreNotJudged(t *testing.T) {
	manifest := strings.NewReplacer("[crm]", "[crm, mail]", "list_contacts", "list_mail").Replace(clean)
	assert.Empty(t, Lint(files("c.yaml", manifest, "grid.html", ""), &Options{Tools: crmTools}))
}

func TestIsEmoji(t *testing.T) {
	for _, icon := range []string{"📋", "⚙️", "⚙", "🗂", "👩🏽‍💻", "🇯🇵", "1️⃣", "🏴󠁧󠁢󠁳󠁣󠁴󠁿", "❤️‍🔥"} {
		assert.True(t, isEmoji(icon), icon)
	}
	for _, icon := range []string{"A", "1", "中", "📋 ", "📋📋", ":smile:", "🇯", "→", "é", "\xff"} {
		assert.False(t, isEmoji(icon), icon)
	}
}
