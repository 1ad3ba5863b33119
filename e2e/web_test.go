package e2e

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/llmtest"
	"github.com/appweft/appweft/host/web"
)

// fitsDefinition checks a value against a definition in the MCP Apps schema.
func fitsDefinition(t *testing.T, name string, value any) {
	t.Helper()
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(npmFile(t, "@modelcontextprotocol/ext-apps/dist/src/generated/schema.json")))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("definition.json", doc.(map[string]any)["$defs"].(map[string]any)[name]))
	schema, err := compiler.Compile("definition.json")
	require.NoError(t, err)
	assert.NoError(t, schema.Validate(value), name)
}

func TestBridgeFollowsTheHostRules(t *testing.T) {
	model := llmtest.Script(llmtest.Say("One."), llmtest.Say("Two."))
	w := startWebHost(t, webHostOptions{Model: model})
	page, view := w.openProbe(t, startBrowser(t), "")
	page.wait(`document.querySelector("#app").thread.data`)
	waitIdle(page)

	handshake := evalIn[map[string]any](view, `start({availableDisplayModes: ["inline"]})`)
	// The published schema for this field admits no size at all.
	delete(handshake["hostContext"].(map[string]any), "containerDimensions")
	fitsDefinition(t, "McpUiInitializeResult", handshake)
	view.wait(`heard.some((m) => m.method === "ui/notifications/tool-result")`)
	assert.Empty(t, evalIn[[]any](view, "early"), "nothing is sent before initialized")
	assert.Equal(t, []string{"ui/notifications/tool-input", "ui/notifications/tool-result"},
		evalIn[[]string](view, `heard.map((m) => m.method).filter((name) => name?.includes("/tool-"))`))
	assert.Equal(t, "9007199254740993", evalIn[string](view, `heard.find((m) => m.params?.structuredContent).params.structuredContent.data[0].id`))
	assert.Equal(t, -32601, evalIn[int](view, `ask("sampling/createMessage", {}).then((m) => m.error.code)`))
	assert.Equal(t, -32602, evalIn[int](view, `ask("tools/call", {name: 1}).then((m) => m.error.code)`))
	assert.Equal(t, "inline", evalIn[string](view, `ask("ui/request-display-mode", {mode: "fullscreen"}).then((m) => m.result.mode)`))

	// A view speaks for the user only after a click, or with consent.
	view.run(`ask("ui/update-model-context", {content: [{type: "text", text: "Row 7 is selected"}]})`)
	view.run(`ask("ui/message", {role: "user", content: [{type: "text", text: "Unprompted"}]}); 0`)
	page.waitText("The app wants to send this message")
	assert.Empty(t, model.Requests())
	page.click(".appweft-card .appweft-primary")
	page.waitText("One.")
	assert.Contains(t, fmt.Sprint(model.Requests()[0]), "Row 7 is selected")
	waitIdle(page)
	view.clickButton("Say")
	page.waitText("Two.")
	assert.Equal(t, []string{"Unprompted", "From a click"}, page.texts(".user"))

	page.click("#theme")
	view.wait(`heard.some((m) => m.params?.theme === "dark" && !("locale" in m.params))`)
	page.click("#log-toggle")
	page.waitText("ui/initialize")
	assert.Empty(t, page.axeViolations())

	view.run("start()")
	assert.Equal(t, "fullscreen", evalIn[string](view, `ask("ui/request-display-mode", {mode: "fullscreen"}).then((m) => m.result.mode)`))
	view.wait("innerWidth === 1100")
	page.clickButton("Exit full screen")
	view.wait(`heard.findLast((m) => m.params?.displayMode).params.displayMode === "inline"`)

	page.click(`#apps [data-key="grid"]`)
	page.waitText("Filter by name")
	page.wait(`!document.querySelector("iframe")`)
	assert.Contains(t, w.tools.list(), "save", "the view had time for its teardown")
}

func TestElicitationForm(t *testing.T) {
	page, view := startWebHost(t, webHostOptions{}).openProbe(t, startBrowser(t), "")
	view.run(`start().then(() => { window.filled = call("survey") })`)
	page.waitText("Tell us about the account.")
	assert.Empty(t, page.axeViolations())
	page.clickButton("Submit")
	assert.Len(t, page.texts(".appweft-card input:invalid"), 2)
	page.fill(`.appweft-card [type="text"][required]`, "Acme")
	page.fill(`.appweft-card [type="number"]`, "12")
	page.click(".appweft-card fieldset input")
	page.clickButton("Submit")
	assert.JSONEq(t, `{"name":"Acme","seats":12,"annual":false,"plan":"solo","extras":["sso"]}`, evalIn[string](view, "filled"))
	page.wait(`!document.querySelector(".appweft-card")`)
}

func TestPlainPostMessage(t *testing.T) {
	w := startWebHost(t, webHostOptions{})
	plain, err := w.host.Create(t.Context(), web.LocalPrincipal, host.Target{Channel: "lab", App: "plain"})
	require.NoError(t, err)
	page := startBrowser(t).open(t, w.URL+"/chat/#/lab/"+plain.ID, 1100, 800)
	page.clickButton("Show all")
	view := page.findFrame(`heard.some((m) => m.type === "mcp_app_data" && m.data.data[0].name === "Acme" && m.origin === "tool")`)
	act := func(id int, action string, payload any) string {
		t.Helper()
		view.run(jsf(`parent.postMessage({type: "mcp_app_action", id: %s, action: %s, payload: %s}, "*")`, id, action, payload))
		answer := jsf(`heard.find((m) => m.type === "mcp_app_result" && m.id === %s)`, id)
		view.wait(answer)
		return evalIn[string](view, "JSON.stringify("+answer+")")
	}

	act(1, "refresh", nil)
	view.wait(`heard.some((m) => m.type === "mcp_app_data" && m.revision === 2)`)
	assert.Contains(t, act(2, "tool_call", map[string]any{"tool": "list"}), "ran list")
	for i, tool := range []string{"model_only", "save", "foreign"} {
		assert.Contains(t, act(10+i, "tool_call", map[string]any{"tool": tool}), "No such tool")
	}
	act(3, "dance", nil)
	page.waitText(`unknown action "dance"`)
	view.run(`call("list"); 0`) // the other dialect gets no hearing

	chatSay(page, "Hello")
	view.wait(`heard.some((m) => m.type === "user_message_sent" && m.message === "Hello")`)
	view.run(`parent.postMessage({type: "mcp_app_action", action: "tool_call", payload: {tool: "wipe"}}, "*")`)
	page.clickButton("Allow")
	view.wait(`heard.at(-1).result?.content[0].text === "ran wipe"`)
	assert.Equal(t, []string{"list", "list", "list", "wipe"}, w.tools.list())

	view.run(`parent.postMessage({type: "mcp_app_action", action: "navigate", payload: {app: "grid", params: {name: "Acme"}}}, "*")`)
	findView(page, "9007199254740993")
	page.waitText("Grid: Acme")
}

func TestElementInAnIntegratorsPage(t *testing.T) {
	w := startWebHost(t, webHostOptions{})
	page, probe := w.openProbe(t, startBrowser(t), "/own")
	probe.run(`start().then(() => tell("ui/notifications/size-changed", {height: 123}))`)
	probe.wait("innerHeight === 123")
	page.clickButton("Show all")
	grid := findView(page, "Acme")
	grid.wait("innerHeight === Math.ceil(document.documentElement.getBoundingClientRect().height)")
	assert.Equal(t, 123, evalIn[int](probe, "innerHeight"), "one view's messages do not reach another's frame")
	assert.Empty(t, page.axeViolations())

	page.run(`document.querySelector("[app=grid]").hostContext = {styles: {variables: {"--color-background-primary": "#fafafa"}}}`)
	grid.wait(`getComputedStyle(document.body).backgroundColor === "rgb(250, 250, 250)"`)
	page.run(`document.querySelector("[app=probe]").setAttribute("app", "plain")`)
	page.waitText("Filter by name")
	page.run(`document.querySelector("[app=plain]").thread.send("From my own chat")`)
	page.wait(`document.querySelector("[app=plain]").thread.messages.at(-1).text === "Noted."`)
	page.run(`document.querySelector("[app=grid]").setAttribute("channel", "missing")`)
	page.waitText(`Not found: channel "missing"`)
}

// A heldModel writes what it is handed, and ends its reply at an empty string.
type heldModel chan string

func (m heldModel) Stream(ctx context.Context, _ *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		for {
			select {
			case <-ctx.Done():
				yield(llm.Chunk{}, ctx.Err())
				return
			case text := <-m:
				if text == "" || !yield(llm.Chunk{Text: text}, nil) {
					return
				}
			}
		}
	}
}

func TestReloadRejoinsAReply(t *testing.T) {
	origin, requests := startOrigin(t)
	model := make(heldModel, 8)
	w := startWebHost(t, webHostOptions{Model: model})
	page := startBrowser(t).open(t, w.URL+"/chat/", 1100, 800)
	page.click(`#apps [data-key="grid"]`)
	page.fill(".appweft-intake input", "<b>Everyone</b>"+kb.Enter)
	model <- "The **first** half,"
	page.waitText("The first half,")

	page.do(chromedp.Reload())
	page.waitText("The first half,")
	model <- " and the second. <!--APP_DATA:{\"meta\":{},\"data\":[{\"name\":\"Birch\"},{\"name\":\"Ce"
	page.waitText("The first half, and the second.")
	grid := findView(page, "Birch")
	grid.waitText("Updating…")
	model <- "dar\"}]}:END_APP_DATA-->\n\n<img src=" + origin + " onerror=alert(1)>\n\n![chart](" + origin + ") [run](javascript:alert(1))\n\n# Totals\n\n| a | b |\n|-|-:|\n| 1 | 2 |"
	model <- ""
	grid.waitText("Cedar")
	waitIdle(page)
	assert.Equal(t, 1, strings.Count(page.text(), "The first half"))
	assert.Equal(t, []string{"<b>Everyone</b>"}, page.texts(".user"))
	assert.Equal(t, []string{"chart"}, page.texts("#messages :is(a, img)"))
	assert.Contains(t, page.text(), "onerror=alert(1)>")
	assert.Empty(t, requests.list())
	assert.Empty(t, page.axeViolations())

	chatSay(page, "More")
	model <- "Never finished"
	page.waitText("Never finished")
	page.click("#stop")
	page.waitText("This reply was cut short.")
	assert.Contains(t, grid.text(), "Cedar")
}

func TestComingBackShowsWhatHappened(t *testing.T) {
	w := startWebHost(t, webHostOptions{Model: llmtest.Script(llmtest.Say(`Here.<!--APP_DATA:{"data":[{"name":"Drafted"}],"meta":{}}:END_APP_DATA-->`))})
	typed, err := w.host.Create(t.Context(), web.LocalPrincipal, host.Target{Channel: "lab", App: "typed"})
	require.NoError(t, err)
	for _, text := range []string{"Draft a list", "The script has run out"} {
		for _, last := range w.host.Send(t.Context(), web.LocalPrincipal, typed.ID, text) {
			err = last
		}
	}
	require.ErrorIs(t, err, host.ErrModel)

	page, view := w.openProbe(t, startBrowser(t), "/chat/#/lab/"+typed.ID)
	page.waitText("The assistant did not answer")
	view.run("start()")
	view.wait(`heard.some((m) => m.params?.structuredContent?.data[0].name === "Drafted")`)
	waitIdle(page)
	assert.Empty(t, w.tools.list(), "the model's data is not refreshed away")
}

func TestPageManagesThreads(t *testing.T) {
	w := startWebHost(t, webHostOptions{})
	long, err := w.host.Create(t.Context(), web.LocalPrincipal, host.Target{Channel: "lab", App: "grid"})
	require.NoError(t, err)
	for i := range 60 {
		for _, err := range w.host.Send(t.Context(), web.LocalPrincipal, long.ID, fmt.Sprint("Message ", i)) {
			require.NoError(t, err)
		}
	}
	page := startBrowser(t).open(t, w.URL+"/chat/#/lab/"+long.ID, 1100, 800)
	findView(page, "No data to show.")
	page.wait(`document.querySelectorAll(".user").length === 50`)
	page.click("#earlier")
	page.wait(`document.querySelectorAll(".user").length === 60`)
	assert.Equal(t, "Message 10", page.texts(".user")[10])

	page.click("#more")
	page.click("#rename")
	assert.Empty(t, page.axeViolations())
	page.fill("dialog input", "<i>Renamed</i>"+kb.Enter)
	page.waitText("<i>Renamed</i>")
	page.click("#more")
	page.click("#archive")
	page.waitText("None yet")
	page.click("#archived")
	page.waitText("<i>Renamed</i>")
	page.click("#more")
	page.clickButton("Restore")
	page.waitText("None yet")
	page.click("#archived")

	page.run(`fetch("api/export").then((r) => r.blob()).then((blob) => {
		const chosen = new DataTransfer(), input = document.querySelector("#file");
		chosen.items.add(new File([blob], "threads.jsonl"));
		input.files = chosen.files;
		input.dispatchEvent(new Event("change"));
	})`)
	page.waitText("Imported 1 thread.")
	page.wait(`document.querySelectorAll("#threads a").length === 2`)
	assert.Equal(t, slices.Repeat([]string{"<i>Renamed</i>"}, 2), page.texts("#threads .name"))

	page.click("#new")
	page.waitText("Filter by name")
	page.run("history.back()")
	page.waitText("Message 59")
	page.run(`location.hash = "#/lab/missing"`)
	page.waitText("This thread no longer exists.")
}
