package mcpguard_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/ratelimit"
)

func TestOneURLServesEveryRevision(t *testing.T) {
	r := newRig(t, "", true)
	r.tool("get", read, nil)
	r.start(nil)
	for i, version := range []string{modern, legacy, "2025-06-18", "2025-03-26", "2024-11-05"} {
		r.version = version
		c := r.connect("", nil)
		assert.False(t, c.call("get", nil).failed, version)
		assert.Equal(t, version == modern, c.ID() == "")
		assert.Equal(t, i, r.guard.Stats().Sessions)
	}
}

func TestWhoGetsIn(t *testing.T) {
	const remote, app = "192.0.2.7:5000", "https://app.example.com"
	verified, open := &mcpguard.Options{Verifier: verify}, &mcpguard.Options{AllowAnonymousRemote: true}
	for name, c := range map[string]struct {
		opts       *mcpguard.Options
		from, host string
		headers    []string
		want       int
	}{
		"local":                 {want: 200},
		"remote":                {from: remote, want: 403},
		"remote with any token": {from: remote, headers: []string{"Authorization", "Bearer ann"}, want: 403},
		"claims to be local":    {from: remote, headers: []string{"X-Forwarded-For", "127.0.0.1"}, want: 403},
		"foreign host":          {host: "mcp.example.com", want: 403},
		"foreign origin":        {headers: []string{"Origin", app}, want: 403},
		"null origin":           {headers: []string{"Origin", "null"}, want: 403},
		"cross-site":            {headers: []string{"Sec-Fetch-Site", "cross-site"}, want: 403},
		"same origin":           {headers: []string{"Origin", "http://localhost"}, want: 200},
		"trusted origin":        {opts: &mcpguard.Options{TrustedOrigins: []string{app}}, headers: []string{"Origin", app}, want: 200},
		"opened":                {opts: open, from: remote, want: 200},
		"opened, foreign":       {opts: open, headers: []string{"Origin", app}, want: 403},
		"opened, rebound":       {opts: open, host: "app.example.com", headers: []string{"Origin", app}, want: 403},
		"no token":              {opts: verified, want: 401},
		"bad token":             {opts: verified, headers: []string{"Authorization", "Bearer bad"}, want: 401},
		"token":                 {opts: verified, from: remote, host: "mcp.example.com", headers: []string{"Authorization", "Bearer ann"}, want: 200},
		"token, foreign":        {opts: verified, headers: []string{"Authorization", "Bearer ann", "Origin", app}, want: 403},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "", true)
			r.tool("get", read, nil)
			h := r.handler(c.opts)
			for _, req := range []*http.Request{request(initialize, c.headers...), modernCall("get", "{}", c.headers...)} {
				if c.from != "" {
					req.RemoteAddr = c.from
				}
				if c.host != "" {
					req.Host = c.host
				}
				listener := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}
				rec := serve(h, req.WithContext(context.WithValue(t.Context(), http.LocalAddrContextKey, listener)))
				assert.Equal(t, c.want, rec.Code, rec.Body.String())
				assert.Equal(t, c.want == 401, rec.Header().Get("WWW-Authenticate") != "")
				assert.NotContains(t, rec.Body.String(), "db.internal")
			}
		})
	}
}

func TestALocalProxyIsNotALocalCaller(t *testing.T) {
	for name, h := range map[string]http.Handler{
		"handler": newRig(t, "", true).handler(nil),
		"alone":   mcpguard.LoopbackOnly(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})),
	} {
		backend := httptest.NewServer(h)
		defer backend.Close()
		target, _ := url.Parse(backend.URL)
		proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(target))
		defer proxy.Close()
		for address, want := range map[string]int{backend.URL: 200, proxy.URL: 403} {
			req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, address, strings.NewReader(initialize))
			req.Header = request("").Header
			resp, err := http.DefaultClient.Do(req)
			require.NoError(t, err)
			resp.Body.Close()
			assert.Equal(t, want, resp.StatusCode, name)
		}
	}
}

func TestAForeignPageCannotOpenAStream(t *testing.T) {
	req := request("", "Origin", "https://app.example.com")
	req.Method = http.MethodGet
	assert.Equal(t, 403, serve(newRig(t, "", true).handler(nil), req).Code)
}

func TestATrustedOriginPassesPreflight(t *testing.T) {
	const app = "https://app.example.com"
	h := newRig(t, "", true).handler(&mcpguard.Options{Verifier: verify, TrustedOrigins: []string{app}})
	for origin, allowed := range map[string]string{app: app, "https://other.example.com": ""} {
		req := request("", "Origin", origin, "Access-Control-Request-Headers", "authorization")
		req.Method = http.MethodOptions
		rec := serve(h, req)
		assert.Equal(t, allowed, rec.Header().Get("Access-Control-Allow-Origin"))
		assert.Equal(t, allowed != "", rec.Code == 204 && rec.Header().Get("Access-Control-Allow-Headers") == "authorization")
	}
	rec := serve(h, request(initialize, "Origin", app, "Authorization", "Bearer ann"))
	assert.Contains(t, rec.Header().Get("Access-Control-Expose-Headers"), "Mcp-Session-Id")
}

func TestOuterAuthenticationCounts(t *testing.T) {
	r := newRig(t, "", true)
	r.tool("who", read, whoami)
	req := modernCall("who", "{}", "Authorization", "Bearer ann")
	req.RemoteAddr = "192.0.2.7:5000"
	assert.Contains(t, serve(auth.RequireBearerToken(verify, nil)(r.handler(nil)), req).Body.String(), "I am ann")
}

func TestAVerifiersFailureStaysInside(t *testing.T) {
	h := newRig(t, "", true).handler(&mcpguard.Options{Verifier: func(context.Context, string, *http.Request) (*auth.TokenInfo, error) {
		return nil, errors.New("db.internal is down")
	}})
	rec := serve(h, request(initialize, "Authorization", "Bearer ann"))
	assert.Equal(t, 500, rec.Code)
	assert.NotContains(t, rec.Body.String(), "db.internal")
}

func TestBadRequestsAreRefusedAndCounted(t *testing.T) {
	r := newRig(t, "", true)
	h := r.handler(&mcpguard.Options{MaxRequestBytes: 1000})
	session := serve(h, request(initialize)).Header().Get("Mcp-Session-Id")
	for body, want := range map[string]int{
		"{":                       400,
		strings.Repeat(" ", 2000): 413,
		`{"jsonrpc":"2.0","id":1,"method":"no/such"}`:    400,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call"}`: 400,
	} {
		assert.Equal(t, want, serve(h, request(body, "Mcp-Session-Id", session)).Code, body)
	}
	for _, params := range []string{"null", "{}", "[]", `{"name":7}`} {
		body := serve(h, request(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":`+params+`}`, "Mcp-Session-Id", session)).Body.String()
		assert.Contains(t, body, `"error"`, params)
	}
	assert.Equal(t, map[int64]int64{-32700: 1, -32601: 1, -32600: 1, -32602: 1}, h.Stats().Codes)
	assert.EqualValues(t, 4, h.Stats().Outcomes["rejected"])
}

func TestBadOptions(t *testing.T) {
	public := mcpguard.Rule{Public: true, Roles: []string{"admin"}}
	for want, opts := range map[string]mcpguard.Options{
		"MaxSessions":           {MaxSessions: -1},
		"Bearer":                {Bearer: &auth.RequireBearerTokenOptions{}},
		"AllowAnonymousRemote":  {AllowAnonymousRemote: true, Verifier: verify},
		"TrustedOrigins":        {TrustedOrigins: []string{"example.com"}},
		"DefaultAccess":         {DefaultAccess: &public},
		`Access["get"]`:         {Access: map[string]mcpguard.Rule{"get": public}},
		`Access names the tool`: {Access: map[string]mcpguard.Rule{"gte": {}}},
		`ToolLimiters names`:    {ToolLimiters: map[string]*ratelimit.Limiter{"gte": nil}},
		"Confirm.Key":           {Confirm: &mcpguard.ConfirmOptions{Key: []byte("short")}},
	} {
		r := newRig(t, modern, false)
		r.tool("get", read, nil)
		_, err := mcpguard.NewHandler(r.server, &opts)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, []string{"get"}, r.connect("", nil).toolNames(), "the server is left as it was")
	}
	_, err := mcpguard.New(nil, nil)
	assert.ErrorContains(t, err, "nil")
}

func TestCallersOfTheSSETransportAreNotLocal(t *testing.T) {
	r := newRig(t, legacy, false)
	r.tool("who", read, whoami)
	r.start(&mcpguard.Options{LocalCaller: mcpguard.Caller{Principal: "owner"}})
	web := httptest.NewServer(mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return r.server }, nil))
	defer web.Close()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "c"}, nil).Connect(t.Context(), &mcp.SSEClientTransport{Endpoint: web.URL}, nil)
	require.NoError(t, err)
	defer session.Close()
	assert.Equal(t, ok("I am "), client{session, t}.call("who", nil))
}
