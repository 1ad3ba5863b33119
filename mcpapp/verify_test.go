package mcpapp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/internal/wire"
	"github.com/appweft/appweft/mcpapp"
)

// foreignApp describes a server that is built on the SDK alone.
type foreignApp struct {
	toolMeta, listMeta, readMeta, mimeType, page string
	result                                       mcp.CallToolResult
}

func soundApp() foreignApp {
	return foreignApp{
		toolMeta: `{"ui":{"resourceUri":"ui://shop/view"}}`, listMeta: "{}", readMeta: "{}",
		mimeType: "text/html; profile=mcp-app", page: "<!DOCTYPE html><p>Hello",
		result: mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "1"}}, StructuredContent: map[string]any{"n": 1}},
	}
}

func (a foreignApp) verify(t *testing.T, opts *mcpapp.VerifyOptions) mcpapp.Findings {
	t.Helper()
	meta := func(text string) (m mcp.Meta) {
		require.NoError(t, json.Unmarshal([]byte(text), &m))
		return m
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "foreign"}, nil)
	server.AddTool(&mcp.Tool{
		Name: "show", Meta: meta(a.toolMeta),
		InputSchema: meta(`{"type":"object"}`), OutputSchema: meta(`{"type":"object","required":["n"]}`),
	}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return &a.result, nil })
	item := &mcp.ResourceContents{Blob: []byte(a.page), Meta: meta(a.readMeta)}
	server.AddResource(&mcp.Resource{URI: "ui://shop/view", Name: "view", MIMEType: a.mimeType, Meta: meta(a.listMeta)},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{item}}, nil
		})
	findings, err := mcpapp.VerifyServer(t.Context(), server, opts)
	require.NoError(t, err)
	return findings
}

func rulesOf(findings mcpapp.Findings) string {
	var rules []string
	for _, f := range findings {
		rules = append(rules, f.Rule)
	}
	return strings.Join(rules, " ")
}

func TestVerifyServerFaults(t *testing.T) {
	offering := func(v wire.View) func(*foreignApp) {
		return func(a *foreignApp) { a.result.Meta = mcp.Meta{wire.ViewKey: v} }
	}
	for i, c := range []struct {
		want  string
		spoil func(*foreignApp)
	}{
		{"", func(*foreignApp) {}},
		{"", func(a *foreignApp) { a.toolMeta = `{"ui/resourceUri":"ui://shop/view"}` }},
		{"no-apps view-unused", func(a *foreignApp) { a.toolMeta = `{}` }},
		{"view-link view-unused", func(a *foreignApp) { a.toolMeta = `{"ui":{"resourceUri":"ui://shop/gone"}}` }},
		{"view-link no-apps view-unused", func(a *foreignApp) { a.toolMeta = `{"ui":{"resourceUri":"https://example.com"}}` }},
		{"view-link", func(a *foreignApp) { a.toolMeta = `{"ui":{"resourceUri":"ui://shop/view"},"ui/resourceUri":[]}` }},
		{"tool-meta tool-meta", func(a *foreignApp) {
			a.toolMeta = `{"ui":{"resourceUri":"ui://shop/view","csp":{},"visibility":["user"]}}`
		}},
		{"mime-type", func(a *foreignApp) { a.mimeType = "text/html" }},
		{"view-meta", func(a *foreignApp) { a.listMeta = `{"ui":{"permissions":{"camera":{}}}}`; a.readMeta = `{"ui":{}}` }},
		{"view-meta", func(a *foreignApp) { a.readMeta = `{"ui":{"csp":"none"}}` }},
		{"csp-origin view-meta", func(a *foreignApp) { a.readMeta = `{"ui":{"csp":{"frameDomains":["*"]}}}` }},
		{"view-size", func(a *foreignApp) { a.page += strings.Repeat(" ", 2000) }},
		{"view-html", func(a *foreignApp) { a.page = `{"not":"html"}` }},
		{"view-html", func(a *foreignApp) { a.page = "<p>No doctype" }},
		{"result-text", func(a *foreignApp) { a.result.Content = nil }},
		{"result-schema", func(a *foreignApp) { a.result.StructuredContent = nil }},
		{"call", func(a *foreignApp) { a.result.IsError = true }},
		{"view-tool", offering(wire.View{Tools: []string{"misspelt"}})},
		{"view-tool", offering(wire.View{Tools: []string{"show"}, Refresh: "show"})},
	} {
		app := soundApp()
		c.spoil(&app)
		findings := app.verify(t, &mcpapp.VerifyOptions{MaxViewBytes: 2000, Calls: map[string]any{"show": nil}})
		assert.Equal(t, c.want, rulesOf(findings), "case %d: %v", i, findings)
	}
}

func TestVerifyPageContent(t *testing.T) {
	const random = "q7Zp2Lx9Vb4Nc8Mr1Tk6Hd3Fs5Gw0Jy7Ue2A"
	for want, bodies := range map[string][]string{
		"": {
			`<script src="https://a.b.cdn.example.com/x.js"></script><img src="//img.example.com:443/logos/a.png">`,
			`<script>fetch("https://api.example.com/v1"); new WebSocket("wss://live.example.com:9000")</script>`,
			`<a href="https://elsewhere.example.com">x</a><link rel="icon" href="/favicon.ico"><svg xmlns="http://www.w3.org/2000/svg"><use href="#a"/></svg>`,
			`<img src="data:image/png;base64,AA==" srcset="data:image/png;base64,AA== 2x"><!-- <script src="old.js"></script> -->`,
			`<style>/* url(old.png) */ p{fill:url(#g);background:url("data:image/svg+xml,<svg fill='url(x)'/>")}</style>`,
			`<base href="https://x.cdn.example.com/app/"><script src="main.js"></script>`,
			`<p class="task-list-item-with-a-long-name-2">Basic understanding of tokens</p><input type="password" name="api_key">`,
			"<script>h = {Authorization: `Bearer ${token}`, token: 'YOUR_TOKEN_HERE', apiKey: 'sk-xxxxxxxxxxxxxxxxxxxxxxxx'}</script>",
		},
		"view-origin": {
			`<SCRIPT SRC="https://cdn.example.com/x.js"></SCRIPT>`,
			`<img src="https://img.example.com/other/a.png">`,
			`<img src="https://img.example.com.example.org/logos/a.png">`,
			`<img srcset="data:,x 1x, https://api.example.com/a.png 2x">`,
			`<link href="http://x.cdn.example.com/a.css" rel="stylesheet">`,
			`<style>@import 'https://fonts.example.com/css';</style>`,
			`<p style="background: URL( https://fonts.example.com/a.png )">`,
			`<iframe src="https://x.cdn.example.com"></iframe>`,
			`<iframe srcdoc="<img src='https://other.example.com/a.png'>"></iframe>`,
			`<script>fetch('https://api.example.com:8443/v1')</script>`,
			"<script>fetch(`https://other.example.com/${id}`)</script>",
			`<script type="module">import { x } from "https://esm.example.com/x"</script>`,
			`<script type="importmap">{"imports": {"x": "https://esm.example.com/x"}}</script>`,
			`<button onclick="xhr.open('GET', 'https://other.example.com')">`,
		},
		"view-relative": {
			`<script type="module" src="/assets/index-4f2a.js"></script>`,
			`<style>@font-face{src:url(fonts/a.woff2)}</style>`,
			`<script type="module">import { x } from "./x.js"</script>`,
			`<script>fetch("/api/orders")</script>`,
		},
		"view-blocked": {`<object data="https://x.cdn.example.com/a.pdf"></object>`},
		"view-credential": {
			`<script>const key = "sk-` + random + `"</script>`,
			`<script>const auth = "Bearer ` + random + `"</script>`,
			`<script>config = {"clientSecret": "` + random + `"}</script>`,
			`<div data-api-key="` + random + `">`,
			`<p><!-- ghp_` + random + ` -->`,
			`<a href="https://example.com/?access_token=` + random + `">`,
			`<p>postgres://app:` + random + `@db.example.com/shop`,
		},
		"view-forbidden": {`<td>O'Hare & Co`, `<td>O&#39;Hare &amp; Co`, `<script>x = "O'Hare \u0026 Co"</script>`, `<script>x = 'O\'Hare & Co'</script>`},
	} {
		for _, body := range bodies {
			app := soundApp()
			app.page = "<!doctype html>\n" + body
			app.readMeta = `{"ui":{"csp":{"connectDomains":["https://api.example.com","wss://live.example.com:*"],
				"resourceDomains":["https://*.cdn.example.com","img.example.com/logos/"],"baseUriDomains":["https://x.cdn.example.com"]}}}`
			app.listMeta = app.readMeta
			findings := app.verify(t, &mcpapp.VerifyOptions{Forbidden: []string{"O'Hare & Co"}})
			assert.Equal(t, want, rulesOf(findings), "%s: %v", body, findings)
			assert.Equal(t, want != "", findings.HasErrors())
			assert.NotRegexp(t, random+"|Hare", fmt.Sprint(findings), "findings keep secrets")
		}
	}
}

func TestVerifyGivesThePlace(t *testing.T) {
	app := soundApp()
	app.page = "<!doctype html>\n<script>\n\n  fetch('https://api.example.com/?key=1')</script>"
	assert.Equal(t, "[ui://shop/view:4:10: error: the view reaches https://api.example.com without declaring it [view-origin]; fix: add it to csp.connectDomains]",
		fmt.Sprint(app.verify(t, nil)))
}

func TestVerifyBoundsItsReport(t *testing.T) {
	app := soundApp()
	page := []byte(app.page)
	for i := range 5000 {
		page = fmt.Appendf(page, `<img src="%d.png" data-token="q7Zp2Lx9Vb4N%[1]d">`, i)
	}
	app.page = string(page)
	assert.Len(t, app.verify(t, nil), 40)
}

func TestVerifyThatCannotRunIsAnError(t *testing.T) {
	server, _ := ordersServer(t, nil)
	session := connect(t, server)
	require.NoError(t, session.Close())
	_, err := mcpapp.Verify(t.Context(), session, nil)
	assert.ErrorIs(t, err, mcp.ErrConnectionClosed)
}

func TestVerifySurvivesNullsInListings(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "foreign"}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}, Resources: &mcp.ResourceCapabilities{}},
	})
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			switch method {
			case "tools/list":
				return &mcp.ListToolsResult{Tools: []*mcp.Tool{nil}}, nil
			case "resources/list":
				return &mcp.ListResourcesResult{Resources: []*mcp.Resource{nil, {URI: "ui://shop/view"}}}, nil
			case "resources/read":
				return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{nil}}, nil
			}
			return next(ctx, method, req)
		}
	})
	findings, err := mcpapp.VerifyServer(t.Context(), server, nil)
	require.NoError(t, err)
	assert.Equal(t, "no-apps view-link", rulesOf(findings))
}
