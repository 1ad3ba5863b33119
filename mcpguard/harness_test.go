package mcpguard_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/mcpguard"
)

const (
	modern = "2026-07-28"
	legacy = "2025-11-25"

	patience = 20 * time.Second
	tick     = time.Millisecond
)

var (
	read    = &mcp.ToolAnnotations{ReadOnlyHint: true}
	write   = &mcp.ToolAnnotations{DestructiveHint: new(false)}
	destroy = &mcp.ToolAnnotations{DestructiveHint: new(true)}
)

type args = map[string]any

// A rig is a server, and one way of reaching it.
type rig struct {
	*testing.T
	version string
	http    bool
	server  *mcp.Server
	guard   *mcpguard.Guard
	url     string
}

func newRig(t *testing.T, version string, http bool) *rig {
	return &rig{T: t, version: version, http: http, server: mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)}
}

func overHTTP(t *testing.T, test func(*rig)) {
	for _, version := range []string{modern, legacy} {
		t.Run("http "+version, func(t *testing.T) { test(newRig(t, version, true)) })
	}
}

func everywhere(t *testing.T, test func(*rig)) {
	overHTTP(t, test)
	for _, version := range []string{modern, legacy} {
		t.Run("stdio "+version, func(t *testing.T) { test(newRig(t, version, false)) })
	}
}

type toolFunc func(context.Context, *mcp.CallToolRequest) (string, error)

// tool adds a tool that answers with run's text or else "run N", and returns N.
func (r *rig) tool(name string, annotations *mcp.ToolAnnotations, run toolFunc) *atomic.Int64 {
	runs := new(atomic.Int64)
	mcp.AddTool(r.server, &mcp.Tool{Name: name, Annotations: annotations},
		func(ctx context.Context, req *mcp.CallToolRequest, _ any) (_ *mcp.CallToolResult, _ any, err error) {
			n, text := runs.Add(1), ""
			if run != nil {
				text, err = run(ctx, req)
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: cmp.Or(text, fmt.Sprint("run ", n))}}}, nil, err
		})
	return runs
}

// held returns a tool that waits until it is released or cancelled.
func held() (_ toolFunc, release func()) {
	released := make(chan struct{})
	return func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		select {
		case <-released:
			return "", nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}, sync.OnceFunc(func() { close(released) })
}

func failing(err error) toolFunc {
	return func(context.Context, *mcp.CallToolRequest) (string, error) { return "", err }
}

func (r *rig) start(opts *mcpguard.Options) {
	r.Helper()
	if r.http {
		handler, err := mcpguard.NewHandler(r.server, opts)
		require.NoError(r, err)
		web := httptest.NewServer(handler)
		r.Cleanup(web.Close)
		r.guard, r.url = handler.Guard, web.URL
	} else {
		var err error
		r.guard, err = mcpguard.New(r.server, opts)
		require.NoError(r, err)
	}
	r.Cleanup(func() { require.NoError(r, r.guard.Close()) })
}

// verify accepts tokens such as "ann" and "ann:scope:role".
func verify(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
	if token == "bad" {
		return nil, fmt.Errorf("no row in tokens at db.internal: %w", auth.ErrInvalidToken)
	}
	parts := strings.Split(token+"::", ":")
	return &auth.TokenInfo{
		UserID: parts[0], Scopes: strings.Split(parts[1], ","), Extra: map[string]any{"roles": parts[2]},
		Expiration: time.Now().Add(time.Hour),
	}, nil
}

type bearer string

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	if b != "" {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+string(b))
	}
	return http.DefaultTransport.RoundTrip(req)
}

type client struct {
	*mcp.ClientSession
	t *testing.T
}

// connect uses token only over HTTP.
func (r *rig) connect(token string, opts *mcp.ClientOptions) client {
	r.Helper()
	if r.http {
		return r.connectTo(&mcp.StreamableClientTransport{Endpoint: r.url, HTTPClient: &http.Client{Transport: bearer(token)}}, opts)
	}
	return r.connectTo(r.pipes(func(stdio mcp.Transport) {
		served, err := r.server.Connect(context.Background(), stdio, nil)
		require.NoError(r, err)
		r.Cleanup(func() { served.Close() })
	}), opts)
}

// pipes speaks stdio's framing. It returns the client's end, and serves the other.
func (r *rig) pipes(serve func(mcp.Transport)) mcp.Transport {
	stdin, toServer := io.Pipe()
	fromServer, stdout := io.Pipe()
	serve(&mcp.IOTransport{Reader: stdin, Writer: stdout})
	return &mcp.IOTransport{Reader: fromServer, Writer: toServer}
}

func (r *rig) connectTo(transport mcp.Transport, opts *mcp.ClientOptions) client {
	r.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "client"}, opts).
		Connect(context.Background(), transport, &mcp.ClientSessionOptions{ProtocolVersion: r.version})
	require.NoError(r, err)
	require.Equal(r, r.version, session.InitializeResult().ProtocolVersion)
	r.Cleanup(func() { session.Close() })
	return client{session, r.T}
}

// answer is a tool's result in brief. Its outcome is "" unless the guard gave one.
type answer struct {
	text, outcome string
	failed        bool
}

func ok(text string) answer { return answer{text: text} }

func brief(res *mcp.CallToolResult, err error) (a answer) {
	if err != nil {
		return answer{text: err.Error(), outcome: "protocol error", failed: true}
	}
	for _, content := range res.Content {
		a.text += content.(*mcp.TextContent).Text
	}
	a.outcome, _ = res.Meta["appweft/outcome"].(string)
	a.failed = res.IsError
	return a
}

func (c client) call(tool string, arguments any) answer {
	return brief(c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments}))
}

func (c client) begin(ctx context.Context, tool string, arguments any) <-chan answer {
	done := make(chan answer, 1)
	go func() { done <- brief(c.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})) }()
	return done
}

func (c client) toolNames() (names []string) {
	for tool, err := range c.Tools(c.t.Context(), nil) {
		require.NoError(c.t, err)
		names = append(names, tool.Name)
	}
	return names
}

func reaches(t testing.TB, count *atomic.Int64, want int64) {
	t.Helper()
	require.Eventually(t, func() bool { return count.Load() >= want }, patience, tick)
}

// saying returns the options of a client whose user always answers with action.
func saying(action string, asked *[]string) *mcp.ClientOptions {
	return &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		if asked != nil {
			*asked = append(*asked, req.Params.Message)
		}
		return &mcp.ElicitResult{Action: action}, nil
	}}
}

const initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"` + legacy + `","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}}`

// request returns a POST from this machine, with headers as names and values.
func request(body string, headers ...string) *http.Request {
	req := httptest.NewRequest(http.MethodPost, "http://localhost/mcp", strings.NewReader(body))
	req.RemoteAddr = "127.0.0.1:5000"
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	return req
}

// modernCall returns a call whose answer a test can read before any client rounds it.
func modernCall(tool, arguments string, headers ...string) *http.Request {
	meta, _ := json.Marshal(args{mcp.MetaKeyProtocolVersion: modern, mcp.MetaKeyClientCapabilities: args{}})
	return request(fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"_meta":%s,"name":%q,"arguments":%s}}`, meta, tool, arguments),
		append(headers, "Mcp-Protocol-Version", modern, "Mcp-Method", "tools/call", "Mcp-Name", tool)...)
}

func serve(h http.Handler, req *http.Request) *httptest.ResponseRecorder {
	rec := httptest.NewRecorder()
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel() // as a server does, which ends the SDK's keep-alive
	h.ServeHTTP(rec, req.WithContext(ctx))
	return rec
}

// handler guards r's server for tests that need no socket.
func (r *rig) handler(opts *mcpguard.Options) *mcpguard.Handler {
	r.Helper()
	h, err := mcpguard.NewHandler(r.server, opts)
	require.NoError(r, err)
	r.Cleanup(func() { require.NoError(r, h.Close()) })
	return h
}
