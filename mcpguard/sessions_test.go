package mcpguard_test

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/mcpguard"
)

// A visitor opens sessions and never closes them.
type visitor struct {
	h     http.Handler
	token string
}

func (v visitor) open() string {
	return serve(v.h, request(initialize, "Authorization", "Bearer "+v.token)).Header().Get("Mcp-Session-Id")
}

func (v visitor) send(session, method, params string) int {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
	return serve(v.h, request(body, "Authorization", "Bearer "+v.token, "Mcp-Session-Id", session)).Code
}

func (v visitor) ping(session string) int { return v.send(session, "ping", "{}") }

func (r *rig) liveInSDK() int { return len(slices.Collect(r.server.Sessions())) }

func TestAbandonedSessionsLeaveNoTrace(t *testing.T) {
	const limit = 100
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // the SDK's garbage would take most of the time
	r := newRig(t, "", true)
	h := r.handler(&mcpguard.Options{MaxSessions: limit, Verifier: verify})
	abandon := func(from, to int) (heap int64, goroutines int) {
		for i := from; i < to; i++ {
			require.NotEmpty(t, visitor{h, fmt.Sprint("user", i)}.open())
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // pools empty on the second
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc), runtime.NumGoroutine()
	}
	heap, goroutines := abandon(0, 1000)
	laterHeap, laterGoroutines := abandon(1000, 10_000)
	t.Logf("heap %d -> %d bytes, goroutines %d -> %d", heap, laterHeap, goroutines, laterGoroutines)

	assert.Equal(t, limit, h.Stats().Sessions)
	assert.Eventually(t, func() bool { return r.liveInSDK() == limit }, patience, tick)
	assert.Less(t, laterHeap-heap, int64(9000*40), "under 40 bytes a session")
	assert.Less(t, laterGoroutines-goroutines, 10)
	require.NoError(t, h.Close())
	assert.Eventually(t, func() bool { return r.liveInSDK() == 0 }, patience, tick)
}

func TestSessionsExpireOnlyWhenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "", true)
		run, release := held()
		r.tool("slow", read, run)
		var events []string
		v := visitor{h: r.handler(&mcpguard.Options{CallTimeout: -1, OnSession: func(e mcpguard.SessionEvent) {
			if e.Reason != "closed" {
				events = append(events, fmt.Sprint(e.Change, " ", e.Reason, " ", e.Sessions))
			}
		}})}
		idle, used, busy := v.open(), v.open(), v.open()
		go v.send(busy, "tools/call", `{"name":"slow"}`)
		time.Sleep(20 * time.Minute)
		v.ping(used)
		time.Sleep(20 * time.Minute)
		assert.Equal(t, 2, r.liveInSDK())
		release()
		synctest.Wait()
		assert.Equal(t, []int{404, 200, 200}, []int{v.ping(idle), v.ping(used), v.ping(busy)})
		assert.Equal(t, []string{"opened  1", "opened  2", "opened  3", "closed expired 2"}, events)
	})
}

func TestAFullServerEvictsTheIdleOrAnswers503(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "", true)
		run, release := held()
		r.tool("slow", write, run)
		v := visitor{h: r.handler(&mcpguard.Options{MaxSessions: 2})}
		oldest, idle := v.open(), v.open()
		go v.send(oldest, "tools/call", `{"name":"slow"}`)
		synctest.Wait()
		v.ping(idle)
		newest := v.open()
		assert.Equal(t, 404, v.ping(idle))
		go v.send(newest, "tools/call", `{"name":"slow"}`)
		synctest.Wait()

		rec := serve(v.h, request(initialize))
		assert.Equal(t, 503, rec.Code)
		assert.NotEmpty(t, rec.Header().Get("Retry-After"))
		assert.Empty(t, rec.Header().Get("Mcp-Session-Id"))
		assert.Equal(t, 2, r.liveInSDK())
		assert.Equal(t, 200, serve(v.h, modernCall("health_check", "{}")).Code, "it needs no session")

		release()
		synctest.Wait()
		assert.Equal(t, 200, v.ping(oldest))
		assert.NotEmpty(t, v.open())
	})
}

func TestOneUserCannotPushOutTheOthers(t *testing.T) {
	h := newRig(t, "", true).handler(&mcpguard.Options{
		MaxSessions: 8, Verifier: verify, Access: map[string]mcpguard.Rule{"health_check": {Public: true}},
	})
	sessions := map[visitor]string{}
	for i := range 6 {
		v := visitor{h, fmt.Sprint("user", i)}
		sessions[v] = v.open()
	}
	for i := range 50 {
		visitor{h, "greedy"}.open()
		stranger := request(initialize)
		stranger.RemoteAddr = fmt.Sprintf("192.0.2.%d:5000", i)
		serve(h, stranger)
	}
	for v, session := range sessions {
		assert.Equal(t, 200, v.ping(session))
		assert.Equal(t, 403, visitor{h, "greedy"}.ping(session))
	}
}

func TestOnlyRealSessionsAreCounted(t *testing.T) {
	r := newRig(t, legacy, true)
	r.start(nil)
	c := r.connect("", nil)
	assert.Equal(t, 1, r.guard.Stats().Sessions)
	require.NoError(t, c.Close())
	assert.Eventually(t, func() bool { return r.guard.Stats().Sessions == 0 }, patience, tick)

	h := newRig(t, "", true).handler(nil)
	serve(h, request(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":null}`))
	serve(h, request(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	assert.Zero(t, h.Stats().Sessions)
}

func TestAnOpenStreamDoesNotHoldASession(t *testing.T) {
	r := newRig(t, legacy, true)
	r.start(&mcpguard.Options{MaxSessions: 1})
	first := r.connect("", nil)
	assert.False(t, r.connect("", nil).call("health_check", nil).failed)
	assert.Error(t, first.Ping(t.Context(), nil))
}

func TestASubscriptionDoesNotHoldASession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "", true)
		h := r.handler(nil)
		listen := request(`{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true}}}`,
			"Mcp-Session-Id", visitor{h: h}.open())
		ctx, leave := context.WithTimeout(t.Context(), time.Second)
		defer leave()
		assert.Contains(t, serve(h, listen.WithContext(ctx)).Body.String(), "-32601")
		time.Sleep(time.Hour)
		assert.Zero(t, r.liveInSDK())
	})
}

func TestOnlyItsOwnersDeleteEndsASession(t *testing.T) {
	const origin = "https://app.example.com"
	ann := visitor{newRig(t, "", true).handler(&mcpguard.Options{Verifier: verify, TrustedOrigins: []string{origin}}), "ann"}
	session := ann.open()
	for _, c := range []struct {
		method, token string
		then          int
	}{{http.MethodOptions, "", 200}, {http.MethodDelete, "bob", 200}, {http.MethodDelete, "ann", 404}} {
		req := request("", "Origin", origin, "Mcp-Session-Id", session, "Authorization", "Bearer "+c.token)
		req.Method = c.method
		serve(ann.h, req)
		assert.Equal(t, c.then, ann.ping(session), c)
	}
}
