package monitor_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/internal/faulty"
	"github.com/appweft/appweft/mcpguard/monitor"
	"github.com/appweft/appweft/mcpguard/target"
)

func TestMain(m *testing.M) { faulty.Main(m) }

func newMonitor(t *testing.T, opts *monitor.Options, servers ...target.Server) *monitor.Monitor {
	m, err := monitor.New(servers, opts)
	require.NoError(t, err)
	return m
}

func TestStatusesOverEveryTransport(t *testing.T) {
	want := map[string]monitor.Status{"off": monitor.Disabled, "crashes": monitor.Unreachable, "bad entry": monitor.Unreachable}
	program, crashes := faulty.Command("crashes")
	servers := []target.Server{{Name: "off", Disabled: true}, {Name: "crashes", Command: program, Args: crashes}, {Name: "bad entry"}}
	for kind, status := range map[string]monitor.Status{
		"healthy": monitor.Healthy, "degraded": monitor.Degraded, "unhealthy": monitor.Unhealthy, "cannot-list": monitor.Unhealthy,
	} {
		_, args := faulty.Command(kind)
		for _, s := range []target.Server{
			{Name: kind + " stdio", Command: program, Args: args},
			{Name: kind + " modern", URL: faulty.URL(t, faulty.Handler(faulty.Server(kind), true))},
			{Name: kind + " legacy", URL: faulty.URL(t, faulty.Handler(faulty.Server(kind), false))},
		} {
			servers, want[s.Name] = append(servers, s), status
		}
	}
	report, err := newMonitor(t, &monitor.Options{Slow: time.Minute}, servers...).Poll(t.Context())
	require.NoError(t, err)
	assert.False(t, report.OK)
	assert.Equal(t, "2 unreachable, 6 unhealthy, 3 degraded, 3 healthy, 1 disabled", report.Summary())
	for i, r := range report.Servers {
		assert.Equal(t, want[servers[i].Name], r.Status, "%s: %s", r.Name, r.Detail)
		assert.Equal(t, r.Status == monitor.Disabled, r.LastCheck.IsZero())
		if r.Status == monitor.Degraded {
			assert.Equal(t, "health_check says degraded: database", r.Detail)
		}
	}
}

// network is a RoundTripper of handlers by host, which works under synctest.
type network map[string]http.Handler

func (n network) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if req.Body == nil {
		req.Body = http.NoBody
	}
	if n[req.URL.Host] == nil {
		return nil, errors.New("no route")
	}
	n[req.URL.Host].ServeHTTP(w, req)
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func named(names ...string) (servers []target.Server) {
	for _, name := range names {
		servers = append(servers, target.Server{Name: name, URL: "http://" + name})
	}
	return servers
}

func TestHungAndSlowServersCostOneTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		net := network{"slow": faulty.Handler(faulty.Server("slow"), true), "stuck": faulty.Handler(faulty.Server("hangs-in-call"), true)}
		names := []string{"slow", "stuck"}
		for i := range 30 {
			names, net[fmt.Sprint("hung", i)] = append(names, fmt.Sprint("hung", i)), faulty.Hang
		}
		start := time.Now()
		report, err := newMonitor(t, &monitor.Options{Transport: net, Slow: faulty.Delay / 2}, named(names...)...).Poll(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 10*time.Second, time.Since(start))
		assert.Equal(t, "30 unreachable, 1 unhealthy, 1 degraded", report.Summary())
		assert.InDelta(t, 100, report.Servers[0].LatencyMS, 0)
		assert.Equal(t, "health_check failed: no answer within 10s", report.Servers[1].Detail)
	})
}

// receiver is a webhook's other end.
type receiver struct {
	status atomic.Int32
	mu     sync.Mutex
	texts  []string
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if status := r.status.Load(); status != 0 {
		w.Header().Set("Location", "/")
		w.WriteHeader(int(status))
		return
	}
	var body struct{ Text string }
	_ = json.NewDecoder(req.Body).Decode(&body)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.texts = append(r.texts, body.Text)
}

func (r *receiver) take() (texts []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	texts, r.texts = r.texts, nil
	return texts
}

func TestRunSendsEachChangeOnceAndInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var down atomic.Bool
		var hook receiver
		well := faulty.Handler(faulty.Server("healthy"), true)
		net := network{"hook": &hook, "hung": faulty.Hang, "shop": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if down.Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			well.ServeHTTP(w, r)
		})}
		m := newMonitor(t, &monitor.Options{Transport: net, Webhook: "http://hook", Timeout: time.Hour}, named("shop", "hung")...)
		ctx, stop := context.WithCancel(t.Context())
		var wg sync.WaitGroup
		wg.Go(func() { m.Run(ctx) })
		start := time.Now()
		time.Sleep(150 * time.Second)
		assert.Empty(t, hook.take())
		assert.Equal(t, 2*time.Minute, m.Report().Servers[0].LastCheck.Sub(start))
		assert.Equal(t, start, m.Report().Servers[0].Since)

		fell := "shop is unhealthy (was healthy): HTTP 503 Service Unavailable"
		rose := "shop is healthy (was unhealthy)"
		down.Store(true)
		time.Sleep(3 * time.Minute)
		assert.Equal(t, []string{fell}, hook.take())

		hook.status.Store(http.StatusBadGateway)
		for _, isDown := range []bool{false, true, false} {
			down.Store(isDown)
			time.Sleep(time.Minute)
		}
		hook.status.Store(0)
		time.Sleep(time.Minute)
		assert.Equal(t, []string{rose, fell, rose}, hook.take())

		stop()
		wg.Wait()
		assert.Empty(t, hook.take(), "stopping is no change")
		assert.Equal(t, monitor.Pending, m.Report().Servers[1].Status)
	})
}

func TestWebhookFailuresAreReportedWithoutItsURL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hook receiver
		hook.status.Store(http.StatusFound)
		for address, want := range map[string]string{"http://hook/s3cret": "1 were dropped: HTTP 302", "http://gone/s3cret": "1 changes wait"} {
			report, err := newMonitor(t, &monitor.Options{Transport: network{"hook": &hook}, Webhook: address}, named("a")...).Poll(t.Context())
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "s3cret")
			assert.Equal(t, monitor.Unreachable, report.Servers[0].Status)
		}
	})
}

func TestPageAndWebhookKeepTextInert(t *testing.T) {
	var hook receiver
	m := newMonitor(t, &monitor.Options{Webhook: faulty.URL(t, &hook)},
		target.Server{Name: "<!channel><script>", URL: faulty.URL(t, faulty.Drop) + "/s3cret?key=s3cret"})
	_, err := m.Poll(t.Context())
	require.NoError(t, err)
	site, shown := faulty.URL(t, m), hook.take()
	for _, path := range []string{"/", "/status.json"} {
		resp, err := http.Get(site + path)
		require.NoError(t, err)
		body, _ := io.ReadAll(resp.Body)
		resp.Body.Close()
		assert.Equal(t, path != "/", json.Valid(body))
		shown = append(shown, string(body))
	}
	require.Len(t, shown, 3)
	for _, text := range shown {
		assert.Contains(t, text, "unreachable")
		assert.False(t, strings.Contains(text, "s3cret") || strings.Contains(text, "<script") || strings.Contains(text, "<!channel"), text)
	}
}

func TestPageIsLocalUnlessOpened(t *testing.T) {
	for open, want := range map[bool]int{false: http.StatusForbidden, true: http.StatusOK} {
		w := httptest.NewRecorder()
		newMonitor(t, &monitor.Options{AllowRemote: open}, named("a")...).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		assert.Equal(t, want, w.Code)
	}
}

func TestNewRefusesBadValues(t *testing.T) {
	_, err := monitor.New([]target.Server{{Disabled: true}}, nil)
	assert.ErrorContains(t, err, "no server is enabled")
	_, err = monitor.New(named("a"), &monitor.Options{Interval: -1})
	assert.ErrorContains(t, err, "negative")
	_, err = monitor.New(named("a"), &monitor.Options{Webhook: "hooks.example/s3cret"})
	assert.EqualError(t, err, "monitor: Webhook: the URL is malformed, or does not start with http:// or https://")
}
