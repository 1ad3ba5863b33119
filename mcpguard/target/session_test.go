package target_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/internal/faulty"
	"github.com/appweft/appweft/mcpguard/health"
	"github.com/appweft/appweft/mcpguard/target"
)

func TestMain(m *testing.M) { faulty.Main(m) }

const modern, legacy = "2026-07-28", "2025-11-25"

func command(kind string, more ...string) target.Server {
	program, args := faulty.Command(kind)
	return target.Server{Command: program, Args: append(args, more...)}
}

func connect(t *testing.T, server target.Server, opts *target.Options) *target.Session {
	session, err := target.Connect(t.Context(), server, opts)
	require.NoError(t, err)
	t.Cleanup(func() { session.Close() })
	return session
}

func ask(t *testing.T, session *target.Session, vouched string) target.Health {
	tools, err := session.AllTools(t.Context())
	require.NoError(t, err)
	return session.Health(t.Context(), tools, vouched)
}

func TestEveryTransportAndEra(t *testing.T) {
	server := faulty.Server("healthy")
	sse := faulty.URL(t, mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return server }, nil))
	for name, c := range map[string]struct {
		server    target.Server
		pin, want string
	}{
		"stateless":     {target.Server{URL: faulty.URL(t, faulty.Handler(server, true))}, "", modern},
		"sessions":      {target.Server{URL: faulty.URL(t, faulty.Handler(server, false))}, "", legacy},
		"sse":           {target.Server{URL: sse, SSE: true}, legacy, legacy},
		"untyped sse":   {target.Server{URL: sse}, legacy, legacy},
		"stdio":         {command("fragile"), "", legacy},
		"stdio, pinned": {command("healthy"), modern, modern},
		"stdio, modern": {command("modern-only"), "", modern},
		"noisy":         {command("noisy"), "", legacy},
	} {
		t.Run(name, func(t *testing.T) {
			session := connect(t, c.server, &target.Options{Protocol: c.pin})
			assert.Equal(t, c.want, session.InitializeResult().ProtocolVersion)
			assert.Equal(t, health.Healthy, ask(t, session, "").Status)
			assert.Equal(t, name == "noisy", session.Noisy())
		})
	}
	_, err := target.Connect(t.Context(), target.Server{URL: faulty.URL(t, faulty.Handler(server, false))}, &target.Options{Protocol: modern})
	assert.ErrorContains(t, err, "not 2026-07-28")
}

func TestFailuresAreToldApart(t *testing.T) {
	answering := func(status int) target.Server {
		return target.Server{URL: faulty.URL(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", status) }))}
	}
	for _, c := range []struct {
		server      target.Server
		want        string
		unreachable bool
	}{
		{target.Server{URL: faulty.URL(t, faulty.Drop)}, "no answer", true},
		{answering(502), "HTTP 502", true},
		{answering(503), "HTTP 503", false},
		{answering(404), "HTTP 404", false},
		{answering(401), "credentials", false},
		{answering(200), "content type", false},
		{target.Server{Command: filepath.Join(t.TempDir(), "absent")}, "cannot start: absent: no such file", true},
		{command("crashes", "dist/index.js"), `exit status 3; it said: Error: cannot sign in with ["dist/index.js"]`, true},
	} {
		_, err := target.Connect(t.Context(), c.server, nil)
		require.ErrorContains(t, err, c.want)
		assert.Equal(t, c.unreachable, errors.Is(err, target.ErrUnreachable), c.want)
	}
	said := ask(t, connect(t, command("crashes-in-call"), nil), "")
	assert.Equal(t, health.Unhealthy, said.Status)
	assert.Contains(t, said.Detail, "panic: out of cheese")
}

func TestHungServersEndWithTheContext(t *testing.T) {
	halfway := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.(http.Flusher).Flush()
		faulty.Hang(w, r)
	})
	for _, server := range []target.Server{command("hangs"), {URL: faulty.URL(t, faulty.Hang)}, {URL: faulty.URL(t, halfway)}, {URL: faulty.URL(t, faulty.Hang), SSE: true}} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		start := time.Now()
		_, err := target.Connect(ctx, server, nil)
		cancel()
		assert.ErrorIs(t, err, target.ErrUnreachable)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Less(t, time.Since(start), 4500*time.Millisecond, "the SDK alone takes five seconds or more")
	}
}

func TestASessionThatRanOutOfTimeIsEnded(t *testing.T) {
	server := faulty.Server("healthy")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	session, err := target.Connect(ctx, target.Server{URL: faulty.URL(t, faulty.Handler(server, false))}, nil)
	require.NoError(t, err)
	cancel()
	session.Close()
	assert.Eventually(t, func() bool { return len(slices.Collect(server.Sessions())) == 0 }, 10*time.Second, 10*time.Millisecond)
}

func TestHeadersStayWithTheirOrigin(t *testing.T) {
	var reached atomic.Bool
	other := faulty.URL(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	mux := http.NewServeMux()
	mux.Handle("/away", http.RedirectHandler(other, http.StatusTemporaryRedirect))
	mux.Handle("/moved", http.RedirectHandler("/mcp", http.StatusTemporaryRedirect))
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "open-sesame", r.Header.Get("X-Key"))
		faulty.Handler(faulty.Server("healthy"), true).ServeHTTP(w, r)
	})
	url, header := faulty.URL(t, mux), http.Header{"X-Key": {"open-sesame"}, "Accept": {"application/json"}}
	connect(t, target.Server{URL: url + "/moved", Header: header}, nil)
	_, err := target.Connect(t.Context(), target.Server{URL: url + "/away", Header: header}, nil)
	assert.ErrorContains(t, err, "another origin")
	assert.False(t, reached.Load())
}

func TestSecretsThatAServerRepeatsAreMasked(t *testing.T) {
	echo := faulty.URL(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		message := fmt.Sprint("refused ", []any{r.RequestURI, r.URL.Query(), r.Header["Authorization"], r.Header["X-Custom"], user, password})
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(map[string]any{"jsonrpc": "2.0", "id": 1, "error": map[string]any{"code": -32000, "message": message}})
	}))
	inURL := func(base string) string {
		return strings.Replace(base, "://", "://zzuser:zz%40word@", 1) + "/zzpath/mcp?q=zz%20query"
	}
	t.Setenv("SHOP_API_KEY", "zzinherited")
	crashes := command("crashes", "zzbare", "--pin", "zz12", "--k=zzflag", "-pzzjoined", "postgres://u:zzdb@h/d", `zz"quoted`)
	crashes.Env = map[string]string{"TOKEN": "zzenv"}
	for _, server := range []target.Server{
		{URL: inURL(echo), Header: http.Header{"X-Custom": {"Token zzheader"}}},
		{URL: inURL(faulty.URL(t, faulty.Drop))},
		{URL: inURL(faulty.URL(t, faulty.Drop)), SSE: true},
		{URL: echo, Header: http.Header{"X-Custom": {"zzbad\nvalue"}}},
		{Command: "TOKEN=zzline node"},
		crashes,
	} {
		_, err := target.Connect(t.Context(), server, nil)
		require.Error(t, err)
		for _, leak := range []string{"zz", "enp1c2Vy", "\x1b", "\n"} {
			assert.NotContains(t, err.Error()+server.String(), leak)
		}
	}

	session := connect(t, command("healthy", "shop", "--key", "sesame"), nil)
	assert.Equal(t, "shop [redacted] [redacted]", session.Redact("shop\nsesame zzinherited"))
	assert.NotContains(t, session.Redact(strings.Repeat("a ", 197)+"zzinherited and more"), "zz")
}

func TestHealthAsOthersReportIt(t *testing.T) {
	for _, c := range []struct {
		text    string
		isError bool
		status  health.Status
		detail  string
	}{
		{"OK", false, health.Healthy, ""},
		{`{"status": "UP"}`, false, health.Healthy, ""},
		{`{"healthy": false}`, false, health.Unhealthy, "says unhealthy"},
		{`{"status": "warn", "checks": {"a": {"status": "fail"}, "b": true}}`, true, health.Degraded, "says degraded: a"},
		{`{"status": "draining"}`, false, health.Degraded, "unknown status draining"},
		{"no database", true, health.Unhealthy, "failed: no database"},
		{"Hello", false, "", "gave no status"},
	} {
		server := mcp.NewServer(&mcp.Implementation{Name: "other"}, nil)
		mcp.AddTool(server, &mcp.Tool{Name: health.ToolName, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
			func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
				return &mcp.CallToolResult{IsError: c.isError, Content: []mcp.Content{&mcp.TextContent{Text: c.text}}}, nil, nil
			})
		said := ask(t, connect(t, target.Server{URL: faulty.URL(t, faulty.Handler(server, true))}, nil), "")
		assert.Equal(t, c.status, said.Status, c.text)
		assert.Contains(t, said.Detail, c.detail)
	}
}

func TestAHealthToolThatMayWriteIsNotCalled(t *testing.T) {
	var calls atomic.Int32
	server := faulty.Server("healthy")
	mcp.AddTool(server, &mcp.Tool{Name: health.ToolName}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		calls.Add(1)
		return nil, map[string]bool{"ok": true}, nil
	})
	session := connect(t, target.Server{URL: faulty.URL(t, faulty.Handler(server, true))}, nil)
	assert.Contains(t, ask(t, session, "").Detail, "not marked read-only")
	assert.Contains(t, ask(t, session, "delete_order").Detail, "was not called")
	assert.Zero(t, calls.Load())
	assert.Equal(t, health.Healthy, ask(t, session, health.ToolName).Status)
}
