package mcpguard_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/mcpguard/health"
)

func TestCloseDrains(t *testing.T) {
	everywhere(t, func(r *rig) {
		run, release := held()
		runs := r.tool("slow", write, run)
		r.start(&mcpguard.Options{DrainTimeout: time.Hour})
		// This client also keeps a stream open, which must not hold Close up.
		c := r.connect("", &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {}})
		call := c.begin(r.Context(), "slow", nil)
		reaches(r, runs, 1)
		closed := make(chan error, 1)
		go func() { closed <- r.guard.Close() }()
		require.Eventually(r, func() bool { return r.guard.Health().Report(r.Context()).Status == health.Unhealthy }, patience, tick)

		assert.True(r, c.call("slow", nil).failed)
		assert.Empty(r, closed)
		release()
		assert.Equal(r, ok("run 1"), <-call)
		assert.NoError(r, <-closed)
		assert.EqualValues(r, 1, runs.Load())
	})
}

func TestCloseThenCancels(t *testing.T) {
	everywhere(t, func(r *rig) {
		run, _ := held()
		runs := r.tool("slow", write, run)
		r.start(&mcpguard.Options{DrainTimeout: tick})
		c := r.connect("", nil)
		plain, keyed := c.begin(r.Context(), "slow", nil), c.begin(r.Context(), "slow", args{"idempotency_key": "k"})
		reaches(r, runs, 2)
		require.NoError(r, r.guard.Close())
		assert.Equal(r, "cancelled", (<-plain).outcome)
		assert.Equal(r, "cancelled", (<-keyed).outcome)
	})
}

func TestEveryWriteThatRanIsAnsweredDespiteClose(t *testing.T) {
	everywhere(t, func(r *rig) {
		runs := r.tool("put", write, nil)
		r.start(nil)
		ctx, stop := context.WithCancel(r.Context())
		var (
			wg       sync.WaitGroup
			answered atomic.Int64
		)
		for range 8 {
			var c client
			if r.http {
				c = r.connect("", nil)
			} else {
				c = r.connectTo(r.pipes(func(stdio mcp.Transport) { wg.Go(func() { assert.NoError(r, r.guard.Run(ctx, stdio)) }) }), nil)
			}
			wg.Go(func() {
				for !c.call("put", nil).failed {
					answered.Add(1)
				}
			})
		}
		reaches(r, runs, runs.Load()+20)
		stop()
		require.NoError(r, r.guard.Close())
		wg.Wait()
		assert.Equal(r, runs.Load(), answered.Load())
	})
}

func TestCloseReportsAHandlerThatWillNotStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "", true)
		r.tool("deaf", write, deaf)
		h, err := mcpguard.NewHandler(r.server, nil)
		require.NoError(t, err)
		go serve(h, modernCall("deaf", "{}"))
		synctest.Wait()
		start := time.Now()
		assert.ErrorContains(t, h.Close(), "still running")
		assert.Equal(t, 15*time.Second, time.Since(start))
		rec := serve(h, request(initialize))
		assert.Equal(t, 503, rec.Code)
		assert.NotEmpty(t, rec.Header().Get("Retry-After"))
		time.Sleep(time.Hour)
	})
}

func TestServe(t *testing.T) {
	overHTTP(t, func(r *rig) {
		ctx, stop := context.WithCancel(r.Context())
		r.tool("last", write, func(context.Context, *mcp.CallToolRequest) (string, error) {
			stop()
			time.Sleep(20 * time.Millisecond)
			return "", nil
		})
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(r, err)
		served, h := make(chan error), r.handler(nil)
		go func() { served <- h.Serve(ctx, listener) }()
		base := "http://" + listener.Addr().String()
		resp, err := http.Get(base + "/healthz")
		require.NoError(r, err)
		resp.Body.Close()
		assert.Equal(r, 200, resp.StatusCode)
		assert.Error(r, newRig(t, "", true).handler(nil).ListenAndServe(ctx, listener.Addr().String()), "the port is taken")

		r.url = base + "/mcp"
		assert.Equal(r, ok("run 1"), r.connect("", nil).call("last", nil))
		assert.NoError(r, <-served)
	})
}

// TestMain lets the test binary stand in for a server on real standard streams.
func TestMain(m *testing.M) {
	if os.Getenv("MCPGUARD_TEST_SERVER") == "" {
		m.Run()
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	r := newRig(nil, "", false)
	r.tool("crash", write, func(context.Context, *mcp.CallToolRequest) (string, error) { panic("boom") })
	r.tool("interrupt", destroy, func(context.Context, *mcp.CallToolRequest) (string, error) {
		self, _ := os.FindProcess(os.Getpid())
		if err := self.Signal(os.Interrupt); err != nil {
			return "", err
		}
		<-ctx.Done()
		return "", nil
	})
	guard, err := mcpguard.New(r.server, nil)
	if err == nil {
		err = guard.Run(ctx, &mcp.StdioTransport{})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}

func TestAProcessOnStdio(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot interrupt itself")
	}
	for _, version := range []string{modern, legacy} {
		stderr, err := os.Create(t.TempDir() + "/stderr")
		require.NoError(t, err)
		defer stderr.Close()
		cmd := exec.Command(os.Args[0])
		cmd.Env, cmd.Stderr = append(os.Environ(), "MCPGUARD_TEST_SERVER=1", "GORACE=atexit_sleep_ms=0", "GOCOVERDIR="+t.TempDir()), stderr
		session, err := mcp.NewClient(&mcp.Implementation{Name: "c"}, saying("accept", nil)).
			Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, &mcp.ClientSessionOptions{ProtocolVersion: version})
		require.NoError(t, err)
		c := client{session, t}
		assert.Equal(t, "internal_error", c.call("crash", nil).outcome)
		assert.Equal(t, ok("run 1"), c.call("interrupt", nil))
		_ = session.Wait() // the process ends by itself
		assert.NoError(t, session.Close())
		complaints, _ := os.ReadFile(stderr.Name())
		assert.Empty(t, string(complaints))
	}
}

func TestAClosedGuardSurvivesAPieceInsideIt(t *testing.T) {
	r := newRig(t, modern, false)
	r.server.AddReceivingMiddleware(mcpguard.Timeout(0, nil))
	r.start(nil)
	c := r.connect("", nil)
	require.NoError(t, r.guard.Close())
	assert.Equal(t, "unavailable", c.call("missing", nil).outcome)
}
