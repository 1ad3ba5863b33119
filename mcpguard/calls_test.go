package mcpguard_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/mcpguard/idempotency"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/upstream"
)

// deaf ignores its context for an hour.
func deaf(context.Context, *mcp.CallToolRequest) (string, error) {
	time.Sleep(time.Hour)
	return "", nil
}

func hourly(t testing.TB, count int) *ratelimit.Limiter {
	limiter, err := ratelimit.New(ratelimit.Limit{Count: count, Per: time.Hour}, nil)
	require.NoError(t, err)
	return limiter
}

func memoryStore(t testing.TB) idempotency.Store {
	store, err := idempotency.NewMemoryStore(nil)
	require.NoError(t, err)
	return store
}

func TestACrashEndsOneCall(t *testing.T) {
	everywhere(t, func(r *rig) {
		r.tool("panic", read, func(context.Context, *mcp.CallToolRequest) (string, error) { panic("db.internal") })
		r.tool("exit", write, func(context.Context, *mcp.CallToolRequest) (string, error) { runtime.Goexit(); return "", nil })
		r.tool("nil", read, nil)
		r.server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
				if call, ok := req.(*mcp.CallToolRequest); ok && call.Params.Name == "nil" {
					return nil, nil
				}
				return next(ctx, method, req)
			}
		})
		r.server.AddPrompt(&mcp.Prompt{Name: "p"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) { panic("db.internal") })
		r.start(nil)
		c := r.connect("", nil)
		for _, tool := range []string{"panic", "exit", "nil"} {
			a := c.call(tool, nil)
			assert.Equal(r, "internal_error", a.outcome, tool)
			assert.NotContains(r, a.text, "db.internal")
		}
		_, err := c.GetPrompt(r.Context(), &mcp.GetPromptParams{Name: "p"})
		assert.ErrorContains(r, err, "internal error")
		assert.False(r, c.call("health_check", nil).failed)
	})
}

func TestTimeout(t *testing.T) {
	everywhere(t, func(r *rig) {
		run, _ := held()
		r.tool("get", read, run)
		r.tool("put", write, run)
		r.start(&mcpguard.Options{ToolTimeouts: map[string]time.Duration{"get": tick, "put": tick}})
		c := r.connect("", nil)
		assert.Equal(r, answer{"The request timed out. It is safe to try again later.", "timeout", true}, c.call("get", nil))
		assert.Contains(r, c.call("put", nil).text, "may have taken effect")
	})
}

func TestTheDefaultTimeoutHoldsForAToolThatIgnoresIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, legacy, false)
		runs := r.tool("deaf", read, deaf)
		r.start(nil)
		c, start := r.connect("", nil), time.Now()
		assert.Equal(t, "timeout", c.call("deaf", nil).outcome)
		assert.Equal(t, 2*time.Minute, time.Since(start))
		c.call("deaf", nil)
		assert.EqualValues(t, 2, runs.Load(), "a new call does not merge with the one that hangs")
		time.Sleep(time.Hour)
	})
}

func TestCancellationReachesTheTool(t *testing.T) {
	everywhere(t, func(r *rig) {
		ctx, cancel := context.WithCancel(r.Context())
		stopped := make(chan struct{})
		r.tool("slow", write, func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
			cancel()
			<-ctx.Done()
			close(stopped)
			return "", ctx.Err()
		})
		r.start(&mcpguard.Options{CallTimeout: -1})
		<-r.connect("", nil).begin(ctx, "slow", nil)
		<-stopped
	})
}

func TestRateLimits(t *testing.T) {
	everywhere(t, func(r *rig) {
		r.tool("cheap", read, nil)
		dear := r.tool("dear", write, nil)
		r.start(&mcpguard.Options{Verifier: verify, LocalCaller: mcpguard.Caller{Principal: "ann"},
			Limiter: hourly(r, 10), ToolLimiters: map[string]*ratelimit.Limiter{"dear": hourly(r, 1)}})
		ann := r.connect("ann", nil)
		assert.Equal(r, ok("run 1"), ann.call("dear", nil))
		res, err := ann.CallTool(r.Context(), &mcp.CallToolParams{Name: "dear"})
		assert.Regexp(r, `Wait 3\d{3} s`, brief(res, err).text)
		assert.InDelta(r, 3_600_000, res.Meta["appweft/retryAfterMs"], 100_000)
		assert.EqualValues(r, 1, dear.Load())

		assert.False(r, ann.call("cheap", nil).failed)
		for range 10 {
			ann.call("cheap", nil)
		}
		assert.Equal(r, "rate_limited", ann.call("cheap", nil).outcome)
		if r.http {
			assert.Equal(r, ok("run 2"), r.connect("bob", nil).call("dear", nil))
		}
	})
}

func TestStrangersAreLimitedByAddress(t *testing.T) {
	h := newRig(t, "", true).handler(&mcpguard.Options{AllowAnonymousRemote: true, Limiter: hourly(t, 1)})
	for i, from := range []string{"192.0.2.1:1", "192.0.2.1:2", "[2001:db8::1]:1", "[2001:db8::2]:1", "192.0.2.2:1"} {
		req := modernCall("health_check", "{}")
		req.RemoteAddr = from
		assert.Contains(t, serve(h, req).Body.String(), []string{"healthy", "rate_limited"}[i%2], from)
	}
}

func TestErrorsBecomeAdvice(t *testing.T) {
	wrapped := func(err error) error { return &url.Error{Op: "Get", URL: "https://db.internal/?key=1", Err: err} }
	status := func(code int) error { return fmt.Errorf("db.internal: %w", &upstream.StatusError{StatusCode: code}) }
	cases := []struct {
		err           error
		outcome, says string
	}{
		{wrapped(breaker.ErrOpen), "unavailable", "do not make up"},
		{wrapped(&ratelimit.LimitError{Name: "db.internal", Wait: 1500 * time.Millisecond}), "rate_limited", "Wait 2 s"},
		{wrapped(oauth.ErrReauthorize), "not_signed_in", "sign in again"},
		{wrapped(context.DeadlineExceeded), "timeout", "timed out"},
		{wrapped(errors.New("EOF")), "unavailable", "unavailable"},
		{&net.DNSError{Name: "db.internal"}, "unavailable", "unavailable"},
		{mcpguard.ErrNotSignedIn, "not_signed_in", "sign in"},
		{fmt.Errorf("db.internal: %w: only owners may", mcpguard.ErrNotAllowed), "not_allowed", "Reason: only owners may."},
		{status(401), "not_signed_in", "sign in again"},
		{status(403), "not_allowed", "Do not retry"},
		{status(429), "rate_limited", "Too many"},
		{status(503), "unavailable", "unavailable"},
		{&upstream.StatusError{StatusCode: 404}, "", "404"},
		{fmt.Errorf("no such note: %w", fs.ErrNotExist), "", "no such note"},
	}
	everywhere(t, func(r *rig) {
		r.start(nil)
		user := r.connect("", nil)
		for _, c := range cases {
			r.tool("get", read, failing(c.err))
			a := user.call("get", nil)
			assert.True(r, a.failed)
			assert.Equal(r, c.outcome, a.outcome, c.err)
			assert.Contains(r, a.text, c.says)
			assert.NotContains(r, a.text, "db.internal")
		}
		r.server.AddTool(&mcp.Tool{Name: "raw", InputSchema: args{"type": "object"}},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return nil, cases[0].err })
		assert.Equal(r, "unavailable", user.call("raw", nil).outcome)
	})
}

func TestEachPieceWorksAlone(t *testing.T) {
	confirm, err := mcpguard.Confirm(memoryStore(t), nil)
	require.NoError(t, err)
	slow, _ := held()
	for _, version := range []string{modern, legacy} {
		for want, c := range map[string]struct {
			piece mcp.Middleware
			run   toolFunc
		}{
			"internal_error": {mcpguard.Recover(nil), func(context.Context, *mcp.CallToolRequest) (string, error) { panic("boom") }},
			"timeout":        {mcpguard.Timeout(tick, nil), slow},
			"rate_limited":   {mcpguard.RateLimit(nil, map[string]*ratelimit.Limiter{"t": hourly(t, 1)}), nil},
			"not_signed_in":  {mcpguard.Authorize(nil, mcpguard.Rule{}), nil},
			"declined":       {confirm, nil},
			"key_conflict":   {mcpguard.Idempotent(nil, 0), nil},
			"unavailable":    {mcpguard.ExplainErrors(), failing(breaker.ErrOpen)},
			"":               {mcpguard.Merge(), nil},
		} {
			r := newRig(t, version, false)
			r.tool("t", destroy, c.run)
			r.server.AddReceivingMiddleware(c.piece)
			user := r.connect("", saying("decline", nil))
			user.call("t", args{"idempotency_key": "k"})
			assert.Equal(t, want, user.call("t", args{"idempotency_key": "k", "n": 2}).outcome)
		}
	}
}

func TestAPanickingHookEndsOneCall(t *testing.T) {
	everywhere(t, func(r *rig) {
		r.tool("fine", read, nil)
		r.tool("cursed", read, nil)
		r.start(&mcpguard.Options{OnRequest: func(_ context.Context, e mcpguard.RequestEvent) {
			if e.Tool == "cursed" {
				panic("in a hook")
			}
		}})
		c := r.connect("", nil)
		assert.Equal(r, "internal_error", c.call("cursed", nil).outcome)
		assert.Equal(r, ok("run 1"), c.call("fine", nil))
	})
}
