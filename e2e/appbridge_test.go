package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/internal/need"
	"github.com/appweft/appweft/internal/wire"
)

const appHostPage = `<!doctype html>
<html lang="en"><title>Test host</title><link rel="icon" href="data:,">
<body style="margin:0">
<iframe title="View" sandbox="allow-scripts" style="display:block;width:100%;border:0"></iframe>
<script type="module" src="/apphost.js"></script>`

// appPolicy is what MCP Apps allows a view that declares no origins.
const appPolicy = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; media-src data:"

// appHostOptions vary the host. Nil means a light, 760 px wide host in the
// en-US locale and UTC that relays tools, links, messages and model context.
type appHostOptions struct {
	Width        int64
	Context      map[string]any // laid over the default hostContext
	Capabilities map[string]any // replaces the default hostCapabilities
}

// A hostedApp is a view in a sandbox without allow-forms or allow-same-origin,
// hosted by the official AppBridge. Its frame methods act on the view. When the
// test ends, every message that the view sent must fit the MCP Apps schema.
type hostedApp struct {
	frame
	host *tab
}

// connectInMemory returns a session with server, from a client that shows views.
func connectInMemory(t testing.TB, server *mcp.Server) *mcp.ClientSession {
	t.Helper()
	near, far := mcp.NewInMemoryTransports()
	_, err := server.Connect(t.Context(), far, nil)
	require.NoError(t, err)
	capabilities := &mcp.ClientCapabilities{}
	capabilities.AddExtension(wire.ExtensionID, map[string]any{"mimeTypes": []string{wire.MIMEType}})
	client := mcp.NewClient(&mcp.Implementation{Name: "test host", Version: "1"}, &mcp.ClientOptions{Capabilities: capabilities})
	session, err := client.Connect(t.Context(), near, nil)
	require.NoError(t, err)
	t.Cleanup(func() { session.Close() })
	return session
}

// launchApp calls a launch tool and shows its view with the result, as a chat host would.
func (b *browser) launchApp(t testing.TB, session *mcp.ClientSession, tool string, args map[string]any, opts *appHostOptions) *hostedApp {
	t.Helper()
	var uri string
	for listed, err := range session.Tools(t.Context(), nil) {
		require.NoError(t, err)
		if ui, ok := listed.Meta["ui"].(map[string]any); ok && listed.Name == tool {
			uri, _ = ui["resourceUri"].(string)
		}
	}
	require.NotEmpty(t, uri, "%s is not a launch tool", tool)
	read, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
	require.NoError(t, err)
	require.Len(t, read.Contents, 1)
	require.Equal(t, wire.MIMEType, read.Contents[0].MIMEType)

	if args == nil {
		args = map[string]any{}
	}
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	require.NoError(t, err)
	app := b.hostPage(t, cmp.Or(read.Contents[0].Text, string(read.Contents[0].Blob)), session, opts)
	app.host.run(jsf("bridge.sendToolInput({arguments: %s})", args))
	app.push(result)
	return app
}

// hostPage loads a view and completes the handshake. Tool calls go to session,
// which may be nil if the view makes none.
func (b *browser) hostPage(t testing.TB, html string, session *mcp.ClientSession, opts *appHostOptions) *hostedApp {
	t.Helper()
	opts = cmp.Or(opts, &appHostOptions{})
	hostContext := map[string]any{"theme": "light", "locale": "en-US", "timeZone": "UTC"}
	maps.Copy(hostContext, opts.Context)
	capabilities := opts.Capabilities
	if capabilities == nil {
		on := struct{}{}
		capabilities = map[string]any{"serverTools": on, "openLinks": on, "message": on, "updateModelContext": on}
	}

	server := httptest.NewServer(appHostHandler(t, html, session))
	t.Cleanup(server.Close)
	host := b.open(t, server.URL, cmp.Or(opts.Width, 760), 1400)
	host.run(jsf("start(%s, %s)", capabilities, hostContext))
	app := &hostedApp{host.findFrame(`location.pathname === "/view"`), host}
	t.Cleanup(app.checkMessages)
	return app
}

func appHostHandler(t testing.TB, html string, session *mcp.ClientSession) http.Handler {
	t.Helper()
	npmFile(t, "esbuild/package.json")
	need.Program(t, "node")
	script, err := bundleAppHost()
	require.NoError(t, err)

	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, appHostPage) })
	mux.HandleFunc("GET /apphost.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		_, _ = w.Write(script)
	})
	mux.HandleFunc("GET /view", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", appPolicy)
		_, _ = io.WriteString(w, html)
	})
	mux.HandleFunc("POST /call", func(w http.ResponseWriter, r *http.Request) {
		var params mcp.CallToolParams
		if !assert.NoError(t, json.NewDecoder(r.Body).Decode(&params)) || !assert.NotNil(t, session, "the view called %s", params.Name) {
			return
		}
		result, err := session.CallTool(r.Context(), &params)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		_ = json.NewEncoder(w).Encode(result)
	})
	return mux
}

var bundleAppHost = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("node_modules/.bin/esbuild", "testdata/apphost.js", "--bundle", "--format=esm", "--minify", "--drop:console").Output()
})

// push sends the view a tool result, and returns when the view has handled it.
func (a *hostedApp) push(result *mcp.CallToolResult) {
	a.t.Helper()
	a.host.run(jsf("bridge.sendToolResult(%s)", result))
	a.sync()
}

// setContext changes fields of the host context, such as the theme.
func (a *hostedApp) setContext(change map[string]any) {
	a.t.Helper()
	a.host.run(jsf("bridge.sendHostContextChange(%s)", change))
	a.sync()
}

// sync relies on order: a ping is answered after all earlier messages.
func (a *hostedApp) sync() {
	a.t.Helper()
	a.host.run(`bridge.request({method: "ping"})`)
	a.settle()
}

// A viewMessage is a request or notification from a view.
type viewMessage struct {
	Method string `json:"method"`
	Params any    `json:"params,omitempty"`
}

// messages returns all that the view has sent, oldest first.
func (a *hostedApp) messages() []viewMessage {
	a.t.Helper()
	return evalIn[[]viewMessage](a.host.frame, "sent.filter((m) => m.method)")
}

// waitSent waits for the view to send method, and returns the params of the
// latest such message as JSON.
func (a *hostedApp) waitSent(method string) string {
	a.t.Helper()
	latest := jsf("sent.findLast((m) => m.method === %s)", method)
	a.host.wait(latest)
	return evalIn[string](a.host.frame, "JSON.stringify("+latest+".params)")
}

// picture returns a PNG of the view, once the host has sized it to its content.
func (a *hostedApp) picture() []byte {
	a.t.Helper()
	a.wait("innerHeight === Math.ceil(document.documentElement.getBoundingClientRect().height)")
	return a.host.screenshot("iframe")
}

func (a *hostedApp) checkMessages() {
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(npmFile(a.t, "@modelcontextprotocol/ext-apps/dist/src/generated/schema.json")))
	require.NoError(a.t, err)
	definitions := map[string]any{}
	for _, definition := range doc.(map[string]any)["$defs"].(map[string]any) {
		properties, _ := definition.(map[string]any)["properties"].(map[string]any)
		if method, ok := properties["method"].(map[string]any); ok {
			definitions[method["const"].(string)] = definition
		}
	}
	for _, m := range a.messages() {
		// The schema covers ui/ only; AppBridge itself checks core MCP methods.
		if !strings.HasPrefix(m.Method, "ui/") || !assert.NotNil(a.t, definitions[m.Method], "unknown method %s", m.Method) {
			continue
		}
		compiler := jsonschema.NewCompiler()
		require.NoError(a.t, compiler.AddResource("message.json", definitions[m.Method]))
		schema, err := compiler.Compile("message.json")
		require.NoError(a.t, err)
		message := map[string]any{"method": m.Method}
		if m.Params != nil {
			message["params"] = m.Params
		}
		assert.NoError(a.t, schema.Validate(message), m.Method)
	}
}
