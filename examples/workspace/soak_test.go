package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/retry"
	"github.com/appweft/appweft/upstream"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

var soakTime = flag.Duration("soak", 3*time.Second, "how long TestSoak keeps up its load")

// A user works in one app, in a thread that is now and then replaced.
type user struct {
	channel, app string
	phrases      []string // the first must bring data or an answer when all is well
	id           string
}

// soak is a workspace under load and faults, with all of its parts on loopback.
type soak struct {
	client
	upstream *upstreamtest.Server
	remote   *restartable
	users    []*user

	lastKilled                                 int64
	child                                      atomic.Int64 // the stdio server's process, or 0
	turns, failedCalls, drops, kills, replaced atomic.Int64
}

// TestSoak checks that faults reach users only as failed tool calls, that all
// recovers, and that memory and goroutines end where they were after a warm-up.
//
//	go test -race -timeout 15m -run Soak -v ./examples/workspace -soak 10m
func TestSoak(t *testing.T) {
	s := &soak{remote: newRestartable(t), users: []*user{
		{channel: "crm", app: "contacts", phrases: []string{"All contacts", "Top 3", "Mark c-2 as a customer", "Delete c-1"}},
		{channel: "automations", app: "builder", phrases: []string{"Open w-1", "Every day, count and report", "Add a step to wait"}},
		{channel: "agenda", app: "posts", phrases: []string{"Show the drafts", "Check the connections"}},
		{channel: "triage", app: "board", phrases: []string{"Show the signals", "Draft a briefing"}},
		{channel: "gallery", app: "data-grid", phrases: []string{"List 200 accounts"}},
		{channel: "local", phrases: []string{"call process"}},
		{channel: "remote", phrases: []string{"call process"}},
	}}
	conf := scripted(t, "local="+outsideCommand(t), "remote="+s.remote.URL)
	conf.pause = 200 * time.Microsecond
	// With the default minute, the breaker would keep most faults from being met.
	conf.upstream = &upstream.Options{Breaker: &breaker.Options{Cooldown: 300 * time.Millisecond}, Retry: &retry.Options{BaseDelay: 10 * time.Millisecond}}
	c, w, _ := serve(t, conf)
	s.client, s.upstream = c, w.agenda.API
	for _, u := range s.users {
		u.id = c.create(u.channel, u.app)
	}

	s.load(*soakTime / 3)
	heap, goroutines := s.rest(0)
	s.load(*soakTime * 2 / 3)
	endHeap, endGoroutines := s.rest(goroutines + goroutineSlack)

	t.Logf("%d turns, %d failed calls, %d upstream faults, %d servers killed, %d clients dropped, %d threads replaced",
		s.turns.Load(), s.failedCalls.Load(), s.upstream.Stats().Faults, s.kills.Load(), s.drops.Load(), s.replaced.Load())
	t.Logf("heap %d KiB, then %d KiB; goroutines %d, then %d", heap>>10, endHeap>>10, goroutines, endGoroutines)
	assert.Less(t, endHeap, heap+2<<20, "bytes of heap")
	if !assert.LessOrEqual(t, endGoroutines, goroutines+goroutineSlack, "goroutines") {
		_ = pprof.Lookup("goroutine").WriteTo(t.Output(), 1)
	}
}

// goroutineSlack allows for a different number of idle connections to the upstream API.
const goroutineSlack = 9

// load runs the users and the faults for d, and until each kind of fault has struck.
func (s *soak) load(d time.Duration) {
	end := time.Now().Add(d)
	over := func() bool {
		struck := min(int64(s.upstream.Stats().Faults), s.kills.Load(), s.drops.Load()) > 0
		return s.t.Failed() || struck && time.Now().After(end)
	}
	var wg sync.WaitGroup
	repeat := func(seed int, step func(*rand.Rand) error) {
		wg.Go(func() {
			rng := rand.New(rand.NewPCG(uint64(seed), uint64(d)))
			for more := true; more; {
				more = assert.NoError(s.t, step(rng)) && !over()
			}
		})
	}
	for i, u := range s.users {
		repeat(i, func(rng *rand.Rand) error { return s.work(rng, u) })
	}
	repeat(-1, s.sabotage)
	if wg.Wait(); s.t.Failed() {
		s.t.FailNow()
	}
}

func (s *soak) work(rng *rand.Rand, u *user) error {
	text := u.phrases[rng.IntN(len(u.phrases))]
	switch n := rng.IntN(20); {
	case n < 5:
		return s.drop(rng, u, text)
	case n == 5:
		return s.replace(u, text)
	}
	_, err := s.converse(u, text)
	return err
}

// converse requires a whole reply, and reports whether its calls succeeded.
func (s *soak) converse(u *user, text string) (ok bool, err error) {
	sent, err := ask[struct{ Message thread.Message }](s.client, "POST", "threads/"+u.id+"/messages", messageBody(text))
	if err != nil {
		return false, fmt.Errorf("%s: %q: %w", u.channel, text, err)
	}
	v, _, err := s.settle(u.id, gateway.Decline)
	if err != nil {
		return false, err
	}
	s.turns.Add(1)
	ok = true
	for _, msg := range v.Messages {
		var pid int64
		if msg.Index > sent.Message.Index && msg.IsError && !strings.Contains(msg.Text, "did not confirm") {
			ok = false
		} else if _, err := fmt.Sscanf(msg.Text, "pid=%d", &pid); err == nil && u.channel == "local" && msg.Index > sent.Message.Index {
			s.child.Store(pid)
		}
	}
	if last := v.Messages[len(v.Messages)-1]; last.Role != thread.RoleAssistant || last.Incomplete || last.Problem != "" || last.Text == "" {
		return false, fmt.Errorf("%s: %q ended with %+v", u.channel, text, last)
	}
	if !ok {
		if s.failedCalls.Add(1); u.channel != "agenda" && u.channel != "local" && u.channel != "remote" {
			return false, fmt.Errorf("%s: %q failed, though nothing is wrong with its server: %s", u.channel, text, v.reply())
		}
	}
	return ok && !strings.Contains(v.reply(), "scripted model"), nil
}

// drop has a client go away within moments of asking, and then stops a turn.
func (s *soak) drop(rng *rand.Rand, u *user, text string) error {
	leaving := s.client
	ctx, cancel := context.WithTimeout(s.ctx, time.Duration(rng.IntN(8000))*time.Microsecond)
	defer cancel()
	leaving.ctx = ctx
	if done, err := leaving.events(u.id, func(string, []byte) bool { return true }); err == nil {
		// Not a message, which could arrive after the next and upset its check.
		_, _ = ask[any](leaving, "POST", "threads/"+u.id+"/refresh", nil)
		<-done
	}
	s.drops.Add(1)
	if _, err := ask[any](s.client, "POST", "threads/"+u.id+"/messages", messageBody(text)); err != nil {
		return err
	}
	_, err := ask[any](s.client, "POST", "threads/"+u.id+"/stop", nil)
	if err == nil {
		_, _, err = s.settle(u.id, "") // stopping dismisses the questions
	}
	return err
}

// replace deletes a thread in the middle of a turn, if the limit allows a new one.
func (s *soak) replace(u *user, text string) error {
	fresh, err := ask[thread.Thread](s.client, "POST", "threads", host.Target{Channel: u.channel, App: u.app})
	if refused, ok := errors.AsType[*statusError](err); ok && refused.status == http.StatusTooManyRequests {
		return nil
	}
	if err == nil {
		_, err = ask[any](s.client, "POST", "threads/"+u.id+"/messages", messageBody(text))
	}
	if err == nil {
		_, err = ask[any](s.client, "DELETE", "threads/"+u.id, nil)
	}
	u.id = fresh.ID
	s.replaced.Add(1)
	return err
}

func (s *soak) sabotage(rng *rand.Rand) error {
	faults := []upstreamtest.Fault{
		{Status: http.StatusServiceUnavailable, Times: 3}, {Status: http.StatusTooManyRequests},
		{Drop: true, Times: 2}, {Drop: true, AfterHandling: true}, {Delay: 30 * time.Millisecond},
	}
	s.upstream.Heal()
	s.upstream.Script(faults[rng.IntN(len(faults))])
	switch rng.IntN(4) {
	case 0:
		s.upstream.RevokeAccessTokens()
	case 1:
		s.remote.restart()
		s.kills.Add(1)
	case 2:
		s.killChild()
	}
	time.Sleep(150 * time.Millisecond)
	return nil
}

// killChild kills the stdio server that the workspace started, once.
func (s *soak) killChild() {
	// An answer that was already on its way can name a process that is gone.
	if pid := s.child.Swap(0); pid != 0 && pid != s.lastKilled {
		if p, err := os.FindProcess(int(pid)); err == nil && p.Kill() == nil {
			s.kills.Add(1)
			_ = p.Release()
		}
		s.lastKilled = pid
	}
}

// rest ends the faults, sees every channel work again, and measures the process
// once it has no more than the given goroutines or has stopped losing any.
func (s *soak) rest(enough int) (heap uint64, goroutines int) {
	s.upstream.Heal()
	for _, u := range s.users {
		// An open circuit breaker takes its time.
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
			ok, err := s.converse(u, u.phrases[0])
			require.NoError(s.t, err)
			if ok {
				break
			}
			require.True(s.t, time.Now().Before(deadline), "%s did not recover", u.channel)
		}
	}
	patience := 100
	if enough == 0 {
		patience = 3
	}
	for range patience {
		http.DefaultClient.CloseIdleConnections()
		time.Sleep(100 * time.Millisecond)
		if goroutines = runtime.NumGoroutine(); goroutines <= enough {
			break
		}
	}
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc, goroutines
}

// restartable is an HTTP server that can lose its connections and sessions.
type restartable struct {
	*httptest.Server
	current atomic.Pointer[instance]
}

type instance struct {
	server  *mcp.Server
	handler http.Handler
}

func newRestartable(t *testing.T) *restartable {
	r := &restartable{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { r.current.Load().handler.ServeHTTP(w, req) }))
	t.Cleanup(r.Close)
	r.restart()
	return r
}

func (r *restartable) restart() {
	server := outsideServer()
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	if old := r.current.Swap(&instance{server, handler}); old != nil {
		r.CloseClientConnections()
		for session := range old.server.Sessions() {
			session.Close()
		}
	}
}
