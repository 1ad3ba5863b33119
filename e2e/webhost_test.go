package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/llmtest"
	"github.com/appweft/appweft/host/web"
	"github.com/appweft/appweft/internal/wire"
)

// A callLog lists what a server was asked for.
type callLog struct {
	mu    sync.Mutex
	calls []string
}

func (l *callLog) add(call string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls = append(l.calls, call)
}

func (l *callLog) list() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.calls)
}

// A webHost serves package web under /chat/, and an integrator's page at /own.
// Its channel "lab" shows testdata/probe.html in both dialects.
type webHost struct {
	*httptest.Server
	host  *host.Host
	tools callLog
}

type webHostOptions struct {
	Model llm.Model
	CSP   wire.CSP
	// Web returns the handler's options, given the server's port.
	Web func(port string) *web.Options
}

const integratorPage = `<!doctype html><html lang="en"><title>Own page</title><link rel="icon" href="data:,">
<script type="module" src="/chat/assets/bridge.js"></script>
<main><h1>Own page</h1><appweft-app channel="lab" app="probe"></appweft-app><appweft-app channel="lab" app="grid"></appweft-app></main>`

const surveySchema = `{"type":"object","required":["name","seats"],"properties":{
	"name":{"type":"string","title":"Company"},"seats":{"type":"integer","minimum":1},"annual":{"type":"boolean"},
	"plan":{"type":"string","enum":["team","solo"],"default":"solo"},"note":{"type":"string"},
	"extras":{"type":"array","items":{"type":"string","enum":["sso","audit"]}}}}`

func startWebHost(t *testing.T, opts webHostOptions) *webHost {
	t.Helper()
	probe, err := os.ReadFile("testdata/probe.html")
	require.NoError(t, err)
	w := &webHost{}
	own := mcp.NewServer(&mcp.Implementation{Name: "own", Version: "1"}, nil)
	other := mcp.NewServer(&mcp.Implementation{Name: "other", Version: "1"}, nil)
	w.addTool(own, "launch", true, wire.ToolUI{ResourceURI: "ui://probe"})
	w.addTool(own, "list", true, wire.ToolUI{})
	w.addTool(own, "save", true, wire.ToolUI{Visibility: []string{wire.App}})
	w.addTool(own, "model_only", true, wire.ToolUI{Visibility: []string{wire.Model}})
	w.addTool(own, "wipe", false, wire.ToolUI{})
	w.addTool(other, "foreign", true, wire.ToolUI{})
	own.AddTool(&mcp.Tool{Name: "survey", InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, survey)
	for server, uri := range map[*mcp.Server]string{own: "ui://probe", other: "ui://foreign"} {
		server.AddResource(&mcp.Resource{URI: uri, Name: uri, MIMEType: wire.MIMEType}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			ui := wire.ResourceUI{CSP: opts.CSP, Permissions: wire.Permissions{Camera: true, ClipboardWrite: true}}
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: wire.MIMEType, Text: string(probe), Meta: mcp.Meta{wire.UIKey: ui}}}}, nil
		})
	}

	list := &channel.ToolCall{Name: "own/list"}
	channels, err := channel.New([]channel.Channel{{
		ID: "lab", Name: "Lab", Icon: "🧪", Category: "Tests", Description: "Views under test", SystemPrompt: "You help.",
		Servers: []string{"own", "other"}, DefaultApp: "probe", FS: fstest.MapFS{"probe.html": {Data: probe}},
		Apps: []channel.App{
			{ID: "probe", Name: "Probe", Icon: "🔬", Tool: &channel.ToolCall{Name: "own/launch"}},
			{ID: "typed", Name: "Typed", Icon: "🔬", Type: "data-grid", Tool: &channel.ToolCall{Name: "own/launch"}},
			{ID: "plain", Name: "Plain", Icon: "📨", Type: "data-grid", File: "probe", PostMessage: true, DataTool: list, ViewTools: []string{"own/list", "own/wipe"}},
			{ID: "grid", Name: "Grid", Icon: "📋", Type: "data-grid", DataTool: list},
		},
	}}, nil)
	require.NoError(t, err)
	if opts.Model == nil {
		opts.Model = llmtest.Func(func(*llm.Request) llmtest.Reply { return llmtest.Say("Noted.") })
	}
	w.host, err = host.New(channels, opts.Model, &host.Options{Servers: []gateway.Server{gateway.InProcess("own", own), gateway.InProcess("other", other)}})
	require.NoError(t, err)
	t.Cleanup(func() { w.host.Close() })

	mux := http.NewServeMux()
	w.Server = httptest.NewServer(mux)
	t.Cleanup(w.Close)
	webOpts := &web.Options{MessageLog: true}
	if opts.Web != nil {
		webOpts = opts.Web(w.URL[len("http://127.0.0.1:"):])
	}
	handler, err := web.New(w.host, webOpts)
	require.NoError(t, err)
	t.Cleanup(func() { handler.Close() })
	mux.Handle("/chat/", handler)
	mux.HandleFunc("/own", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, integratorPage) })
	return w
}

func (w *webHost) addTool(server *mcp.Server, name string, readOnly bool, ui wire.ToolUI) {
	tool := &mcp.Tool{Name: name, Meta: ui.Meta(), InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly}}
	server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		w.tools.add(name)
		return &mcp.CallToolResult{
			Content:           []mcp.Content{&mcp.TextContent{Text: "ran " + name}},
			StructuredContent: json.RawMessage(`{"data":[{"id":9007199254740993,"name":"Acme"}],"meta":{}}`),
		}, nil
	})
}

// survey asks the user to fill in a form, and returns what they wrote.
func survey(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	answer, ok := req.Params.InputResponses["form"].(*mcp.ElicitResult)
	if !ok {
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{
			"form": &mcp.ElicitParams{Message: "Tell us about the account.", RequestedSchema: json.RawMessage(surveySchema)},
		}}, nil
	}
	text, err := json.Marshal(answer.Content)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}}, err
}

// openProbe opens a page, and returns it with the probe in it, which has not yet said anything.
func (w *webHost) openProbe(t *testing.T, b *browser, path string) (*tab, frame) {
	t.Helper()
	page := b.open(t, w.URL+cmp.Or(path, "/chat/"), 1100, 800)
	return page, page.findFrame("window.heard")
}

// findView waits for a view that shows text.
func findView(page *tab, text string) frame {
	page.t.Helper()
	return page.findFrame(jsf(`location.href.startsWith("about:srcdoc") && document.body.innerText.includes(%s)`, text))
}

// waitIdle returns once the ready-made page has no turn running.
func waitIdle(page *tab) {
	page.t.Helper()
	page.wait(`document.querySelector("#app").thread?.info && !document.querySelector("#app").thread.busy && !document.querySelector("#send").hidden`)
}

// chatSay sends a message from the ready-made page.
func chatSay(page *tab, text string) {
	page.t.Helper()
	waitIdle(page)
	page.fill("#input", text)
	page.click("#send")
	page.wait(jsf(`[...document.querySelectorAll(".user")].at(-1)?.textContent === %s`, text))
}
