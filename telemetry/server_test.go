package telemetry_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/telemetry"
)

const legacy, modern = "2025-11-25", "2026-07-28"

func addTool(server *mcp.Server, name string, run func(context.Context) error) {
	tool := &mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	server.AddTool(tool, func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		err := run(ctx)
		if _, ok := errors.AsType[*jsonrpc.Error](err); ok {
			return nil, err
		}
		res := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "secret-result"}}}
		if err != nil {
			res.SetError(err)
		}
		return res, nil
	})
}

func newServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "crm"}, nil)
	addTool(server, "works", func(context.Context) error { return nil })
	addTool(server, "fails", func(context.Context) error { return errors.New("secret-reason") })
	addTool(server, "breaks", func(context.Context) error { return &jsonrpc.Error{Code: 7, Message: "secret-reason"} })
	return server
}

// serve returns the URL of a guarded server, with a span around each HTTP request.
func (r *rig) serve(server *mcp.Server, opts *mcpguard.Options) string {
	handler := must(mcpguard.NewHandler(server, r.Guard(opts)))
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		ctx, span := r.tracer.Start(req.Context(), "http")
		defer span.End()
		handler.ServeHTTP(w, req.WithContext(ctx))
	}))
	r.t.Cleanup(func() { handler.Close(); web.Close() })
	return web.URL
}

func connect(t *testing.T, url, version string) (*mcp.ClientSession, error) {
	transport := &mcp.StreamableClientTransport{Endpoint: url, DisableStandaloneSSE: true}
	s, err := mcp.NewClient(&mcp.Implementation{Name: "client"}, nil).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err == nil {
		t.Cleanup(func() { s.Close() })
	}
	return s, err
}

// post takes headers as pairs of name and value.
func post(t *testing.T, url, body string, headers ...string) {
	req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body)))
	headers = append(headers, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	must(io.ReadAll(resp.Body))
}

func TestServer(t *testing.T) { documented(t, serving) }

func serving(t *testing.T, r *rig) {
	const requests = "mcp.server.operation.duration"
	url := r.serve(newServer(), nil)
	var old *mcp.ClientSession
	for _, version := range []string{modern, legacy} {
		old = must(connect(t, url, version))
		for _, tool := range []string{"works", "fails", "breaks", "secret-invention"} {
			_, _ = old.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: map[string]any{"q": "secret-argument"}})
		}
	}
	r.expect(2, requests, "gen_ai.tool.name=works", "gen_ai.operation.name=execute_tool", "error.type=")
	r.expect(2, requests, "gen_ai.tool.name=fails", "error.type=tool_error", "rpc.response.status_code=")
	r.expect(2, requests, "gen_ai.tool.name=breaks", "error.type=7", "rpc.response.status_code=7")
	r.expect(2, requests, "gen_ai.tool.name=", "error.type=", "rpc.response.status_code=-32602")
	assert.Equal(t, codes.Error, r.span(trace.SpanKindServer, "tools/call fails").Status().Code)
	assert.Equal(t, codes.Unset, r.span(trace.SpanKindServer, "tools/call").Status().Code)

	post(t, url, `{"jsonrpc":"2.0","id":1,"method":"secret/method"}`, "Mcp-Session-Id", old.ID())
	post(t, url, `{"jsonrpc":"2.0","id":1,"method":"secret/method","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"`+modern+
		`","io.modelcontextprotocol/clientCapabilities":{}}}}`, "Mcp-Protocol-Version", modern, "Mcp-Method", "secret/method")
	r.await(2, requests, "rpc.response.status_code=-32601", "mcp.method.name=_OTHER", "error.type=")
	post(t, url, `{"jsonrpc":"2.0","id":1,"method":"ping"}`, "Mcp-Session-Id", "secret-session")
	r.await(1, requests, "appweft.outcome=rejected", "error.type=404")

	post(t, url, `{"jsonrpc":"2.0","id":1,"method":"ping"}`, "Mcp-Session-Id", old.ID())
	r.expect(1, requests, "mcp.method.name=ping", "appweft.outcome=ok")
	r.expect(1, "appweft.mcp.sessions.active")
	require.NoError(t, old.Close())
	r.await(1, "mcp.server.session.duration", "appweft.reason=deleted")
	r.expect(0, "appweft.mcp.sessions.active")
	assert.NotContains(t, r.dump(), old.ID())
}

func TestFullServer(t *testing.T) { documented(t, fullServer) }

func fullServer(t *testing.T, r *rig) {
	server := newServer()
	var url string
	addTool(server, "busy", func(context.Context) error {
		_, err := connect(t, url, legacy)
		assert.Error(t, err)
		return nil
	})
	url = r.serve(server, &mcpguard.Options{MaxSessions: 1})
	must(must(connect(t, url, legacy)).CallTool(t.Context(), &mcp.CallToolParams{Name: "busy"}))
	r.expect(1, "appweft.mcp.sessions.refused")
}

func TestParentOfAServerSpan(t *testing.T) {
	const traceID, spanID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	const parent = "00-" + traceID + "-" + spanID + "-01"
	for _, version := range []string{modern, legacy} {
		r := newRig(t, telemetry.Options{})
		url := r.serve(newServer(), nil)
		s := must(connect(t, url, version))
		must(s.CallTool(t.Context(), &mcp.CallToolParams{Name: "works", Meta: mcp.Meta{"traceparent": parent}}))
		must(s.CallTool(t.Context(), &mcp.CallToolParams{Name: "fails", Meta: mcp.Meta{"traceparent": 7}}))

		told, untold := r.span(trace.SpanKindServer, "tools/call works"), r.span(trace.SpanKindServer, "tools/call fails")
		assert.Equal(t, spanID, told.Parent().SpanID().String())
		if version == modern {
			assert.Len(t, told.Links(), 1, "to the HTTP request")
			assert.True(t, untold.Parent().IsValid(), "under the HTTP request")
			continue
		}
		assert.False(t, untold.Parent().IsValid(), "a whole session joined the trace of its first request")
		post(t, url, `{"jsonrpc":"2.0","id":9,"method":"ping"}`, "Mcp-Session-Id", s.ID(), "Traceparent", parent)
		assert.Equal(t, traceID, r.span(trace.SpanKindServer, "ping").SpanContext().TraceID().String())
	}
}

func TestOwnSpanInAStartHook(t *testing.T) {
	r := newRig(t, telemetry.Options{})
	url := r.serve(newServer(), &mcpguard.Options{
		OnRequestStart: func(ctx context.Context, e mcpguard.RequestEvent, _ mcp.Request) context.Context {
			ctx, _ = r.tracer.Start(ctx, "own "+e.Tool)
			return ctx
		},
		OnRequest: func(ctx context.Context, _ mcpguard.RequestEvent) { trace.SpanFromContext(ctx).End() },
	})
	must(must(connect(t, url, modern)).CallTool(t.Context(), &mcp.CallToolParams{Name: "works"}))
	r.expectChild(r.span(trace.SpanKindServer, "tools/call works"), r.span(trace.SpanKindInternal, "own works"))
}

func TestMethodNotFoundIsNeverCrowdedOut(t *testing.T) {
	r := newRig(t, telemetry.Options{MaxLabelValues: 1})
	report := r.Guard(nil).OnRequest
	for _, code := range []int64{1, 2, jsonrpc.CodeMethodNotFound} {
		report(t.Context(), mcpguard.RequestEvent{Method: "tools/call", Code: code})
	}
	r.expect(1, "mcp.server.operation.duration", "rpc.response.status_code=_OTHER", "error.type=_OTHER")
	r.expect(1, "mcp.server.operation.duration", "rpc.response.status_code=-32601")
}
