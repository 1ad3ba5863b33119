// Package monitor tells which of many MCP servers are well.
//
// Use it to poll the servers of an mcpServers file once or for ever, with a
// status page and a webhook. Each check connects afresh, as a new client would,
// lists the tools and calls health_check. It calls no tool that writes.
package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/appweft/appweft/mcpguard/target"
)

// Status is the condition of one server.
type Status string

// The statuses.
const (
	Healthy     Status = "healthy"
	Degraded    Status = "degraded"    // it says so, or is slow
	Unhealthy   Status = "unhealthy"   // it says so, or answers with an error
	Unreachable Status = "unreachable" // nothing answers, or its entry cannot be used
	Disabled    Status = "disabled"    // its entry is turned off
	Pending     Status = "pending"     // its first check has not ended
)

// Result is the latest check of one server. It holds no secret.
type Result struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Status  Status `json:"status"`
	Detail  string `json:"detail,omitempty"`
	// LatencyMS is how long the check took, less a command's start-up. It is
	// zero for a server that was not reached.
	LatencyMS float64   `json:"latencyMs,omitzero"`
	LastCheck time.Time `json:"lastCheck,omitzero"`
	// Since is when the present status was first seen.
	Since time.Time `json:"since,omitzero"`
}

// Report is the latest result of every server, in the order given.
type Report struct {
	// OK is whether every server that is not disabled is healthy.
	OK      bool           `json:"ok"`
	Counts  map[Status]int `json:"counts"`
	Servers []Result       `json:"servers"`
}

// Change is a server's move from one status to another.
type Change struct {
	Result
	Previous Status `json:"previous"`
}

// Options configures a [Monitor]. Nil and zero fields mean the defaults.
type Options struct {
	// Interval is the time between a server's checks in Run. The default is 60 seconds.
	Interval time.Duration
	// Timeout bounds one check. The default is 10 seconds for a URL, and 30 for
	// a command, which has to start.
	Timeout time.Duration
	// Slow is the latency above which a server is degraded. The default is 2 seconds.
	Slow time.Duration
	// MaxConcurrent is how many servers are checked at once. The default is 64.
	MaxConcurrent int
	// HealthTool names a tool to call in place of health_check where a server
	// has it, even if it is not marked read-only.
	HealthTool string
	// Transport carries HTTP requests, as in [target.Options].
	Transport http.RoundTripper

	// Webhook is a URL that is sent each Change as JSON, in order, with a "text"
	// field for chat services. A first result that is healthy is not sent.
	Webhook string
	// AllowRemote shows the status page to callers on other machines, without
	// authentication. By default they get 403.
	AllowRemote bool

	// OnChange is called for each change, first results included. Calls for
	// different servers may overlap.
	OnChange func(Change)
	// Logger records the webhook's failures in Run. Nil is silent.
	Logger *slog.Logger
}

// Monitor checks a fixed set of servers, and is the [http.Handler] of their
// status page. It is safe for concurrent use.
type Monitor struct {
	opts     Options
	servers  []target.Server
	turns    []chan struct{} // keeps each server's checks and changes in order
	slots    chan struct{}
	starting chan struct{} // slots for commands that have not answered yet
	webhook  *webhook

	mu      sync.Mutex
	results []Result
}

// New returns a monitor that has checked nothing yet.
func New(servers []target.Server, opts *Options) (*Monitor, error) {
	o := *cmp.Or(opts, &Options{})
	if o.Interval < 0 || o.Timeout < 0 || o.Slow < 0 || o.MaxConcurrent < 0 {
		return nil, errors.New("monitor: Interval, Timeout, Slow and MaxConcurrent cannot be negative")
	}
	if !slices.ContainsFunc(servers, func(s target.Server) bool { return !s.Disabled }) {
		return nil, errors.New("monitor: no server is enabled")
	}
	o.Interval, o.Slow = cmp.Or(o.Interval, time.Minute), cmp.Or(o.Slow, 2*time.Second)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	m := &Monitor{
		opts: o, servers: slices.Clone(servers),
		slots: make(chan struct{}, cmp.Or(o.MaxConcurrent, 64)), starting: make(chan struct{}, 2*runtime.GOMAXPROCS(0)),
	}
	for _, s := range servers {
		result := Result{Name: cmp.Or(s.Name, s.String()), Address: s.String(), Status: Pending}
		if s.Disabled {
			result.Status = Disabled
		}
		m.results, m.turns = append(m.results, result), append(m.turns, make(chan struct{}, 1))
	}
	var err error
	if m.webhook, err = newWebhook(o.Webhook, o.Transport); err != nil {
		return nil, err
	}
	return m, nil
}

// Poll checks every server once. The error is for an ended context or a webhook
// that could not be delivered; the report is usable with either.
func (m *Monitor) Poll(ctx context.Context) (Report, error) {
	m.each(func(i int) { m.update(ctx, i) })
	if err := ctx.Err(); err != nil {
		return m.Report(), fmt.Errorf("monitor: %w", err)
	}
	return m.Report(), m.webhook.flush(ctx)
}

// Run checks each server now and at every interval, so that one which hangs
// delays no other. It returns when ctx has ended and every check has stopped.
func (m *Monitor) Run(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		m.repeat(ctx, m.webhook.wake, func() {
			if err := m.webhook.flush(ctx); err != nil && ctx.Err() == nil {
				m.opts.Logger.WarnContext(ctx, err.Error())
			}
		})
	})
	m.each(func(i int) { m.repeat(ctx, nil, func() { m.update(ctx, i) }) })
}

func (m *Monitor) repeat(ctx context.Context, early <-chan struct{}, do func()) {
	ticker := time.NewTicker(m.opts.Interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		do()
		select {
		case <-ticker.C:
		case <-early:
		case <-ctx.Done():
		}
	}
}

func (m *Monitor) each(do func(i int)) {
	var wg sync.WaitGroup
	for i, s := range m.servers {
		if !s.Disabled {
			wg.Go(func() { do(i) })
		}
	}
	wg.Wait()
}

// Report returns the latest results without checking anything.
func (m *Monitor) Report() Report {
	m.mu.Lock()
	defer m.mu.Unlock()
	report := Report{Counts: map[Status]int{}, Servers: slices.Clone(m.results)}
	for _, result := range m.results {
		report.Counts[result.Status]++
	}
	report.OK = report.Counts[Healthy]+report.Counts[Disabled] == len(m.results)
	return report
}

func acquire(ctx context.Context, slots chan<- struct{}) bool {
	select {
	case slots <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (m *Monitor) update(ctx context.Context, i int) {
	if !acquire(ctx, m.turns[i]) {
		return
	}
	defer func() { <-m.turns[i] }()
	if !acquire(ctx, m.slots) {
		return
	}
	status, detail, latency := m.check(ctx, m.servers[i])
	<-m.slots
	if ctx.Err() != nil {
		return // our own shutdown says nothing about the server
	}

	m.mu.Lock()
	result := &m.results[i]
	previous := result.Status
	result.Status, result.Detail, result.LastCheck = status, detail, time.Now()
	result.LatencyMS = float64(latency.Microseconds()) / 1000
	if status != previous {
		result.Since = result.LastCheck
	}
	change := Change{*result, previous}
	m.mu.Unlock()

	if status == previous {
		return
	}
	if previous != Pending || status != Healthy {
		m.webhook.add(change)
	}
	if m.opts.OnChange != nil {
		m.opts.OnChange(change)
	}
}

func (m *Monitor) check(ctx context.Context, server target.Server) (status Status, detail string, latency time.Duration) {
	timeout, started := cmp.Or(m.opts.Timeout, 10*time.Second), func() {}
	if server.Command != "" {
		timeout = cmp.Or(m.opts.Timeout, 30*time.Second)
		// Thirty interpreters starting at once would all run out of time. They
		// take turns, of which one that hangs gets only a short one.
		if !acquire(ctx, m.starting) {
			return Pending, "", 0
		}
		started = sync.OnceFunc(func() { <-m.starting })
		defer time.AfterFunc(timeout/10, started).Stop()
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
	defer cancel()

	start := time.Now()
	session, err := target.Connect(ctx, server, &target.Options{Transport: m.opts.Transport})
	started()
	if errors.Is(err, target.ErrUnreachable) {
		return Unreachable, err.Error(), 0
	} else if err != nil {
		return Unhealthy, err.Error(), time.Since(start)
	}
	defer session.Close()
	if server.Command != "" {
		start = time.Now()
	}
	tools, err := session.AllTools(ctx)
	if err != nil {
		return Unhealthy, err.Error(), time.Since(start)
	}
	said := session.Health(ctx, tools, m.opts.HealthTool)
	status, latency = cmp.Or(Status(said.Status), Healthy), time.Since(start)
	if status == Healthy && latency > m.opts.Slow {
		return Degraded, fmt.Sprintf("slower than %v", m.opts.Slow), latency
	}
	return status, said.Detail, latency
}
