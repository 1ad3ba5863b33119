// Package health tells whether a server is healthy, degraded or unhealthy.
//
// Use it to name what a server depends on. mcpguard offers the result as the
// health_check tool and as an HTTP handler; both also work without it.
package health

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/mcpguard/internal/redact"
)

// ToolName is the name of the tool whose structured content is a [Report].
const ToolName = "health_check"

// Status is the condition of a server or of one check.
type Status string

// The statuses, from best to worst.
const (
	Healthy   Status = "healthy"
	Degraded  Status = "degraded"  // a check failed, but the server is still of use
	Unhealthy Status = "unhealthy" // a critical check failed
)

// Check tests one thing that a server depends on.
type Check struct {
	// Name is shown to everyone who can ask for a report. Required and unique.
	Name string
	// Critical makes a failure unhealthy and not just degraded.
	Critical bool
	// Run returns nil if all is well. Its error is logged and never shown. Required.
	Run func(context.Context) error
}

// Breaker returns a check that fails while b is not closed.
func Breaker(name string, b *breaker.Breaker) Check {
	return Breakers(name, func() []breaker.Snapshot { return []breaker.Snapshot{b.Snapshot()} })
}

// Breakers returns a check that fails while any of several breakers is not
// closed. Pass it the Snapshots method of a [breaker.Set].
func Breakers(name string, snapshots func() []breaker.Snapshot) Check {
	return Check{Name: name, Run: func(context.Context) error {
		for _, s := range snapshots() {
			if s.State != breaker.Closed {
				return fmt.Errorf("health: breaker %q is %s", s.Name, s.State)
			}
		}
		return nil
	}}
}

// Report is the status of a server, which is the worst of its checks'.
type Report struct {
	Status Status            `json:"status"`
	Checks map[string]Status `json:"checks"`
}

// Options configures a [Checker]. Nil and zero fields mean the defaults.
type Options struct {
	// Checks run side by side for each report. With none, a server is healthy.
	Checks []Check
	// CheckTimeout is when a silent check counts as failed. The default is 3 seconds.
	CheckTimeout time.Duration
	// Logger records why checks failed. Nil is silent.
	Logger *slog.Logger
}

// Checker runs checks. It is safe for concurrent use, and runs each check at
// most once at a time, however many ask and even if it hangs.
type Checker struct {
	probes  []*probe
	timeout time.Duration
	logger  *slog.Logger
}

type probe struct {
	Check
	mu      sync.Mutex
	running context.Context // its cause is the verdict
}

var errPassed = errors.New("passed")

// New returns a checker.
func New(opts *Options) (*Checker, error) {
	o := cmp.Or(opts, &Options{})
	if o.CheckTimeout < 0 {
		return nil, errors.New("health: CheckTimeout is negative")
	}
	c := &Checker{timeout: cmp.Or(o.CheckTimeout, 3*time.Second), logger: cmp.Or(o.Logger, slog.New(slog.DiscardHandler))}
	named := map[string]bool{}
	for i, check := range o.Checks {
		switch {
		case check.Name == "" || check.Run == nil:
			return nil, fmt.Errorf("health: Checks[%d] needs a Name and a Run", i)
		case named[check.Name]:
			return nil, fmt.Errorf("health: Checks has two named %q", check.Name)
		}
		named[check.Name] = true
		c.probes = append(c.probes, &probe{Check: check})
	}
	return c, nil
}

// Report runs the checks. One that has not answered when ctx ends has failed.
func (c *Checker) Report(ctx context.Context) Report {
	runs := make([]context.Context, len(c.probes))
	for i, p := range c.probes {
		runs[i] = c.start(p)
	}
	report := Report{Status: Healthy, Checks: make(map[string]Status, len(c.probes))}
	for i, p := range c.probes {
		select {
		case <-runs[i].Done():
		case <-ctx.Done():
		}
		verdict, status := cmp.Or(context.Cause(runs[i]), ctx.Err()), Healthy
		if !errors.Is(verdict, errPassed) {
			c.logger.WarnContext(ctx, "health: check failed", "check", p.Name, "error", redact.Text(verdict.Error()))
			if status = Degraded; p.Critical {
				status = Unhealthy
			}
		}
		if report.Checks[p.Name] = status; status != Healthy && report.Status != Unhealthy {
			report.Status = status
		}
	}
	return report
}

// start returns the run of p that is under way, beginning one if need be.
func (c *Checker) start(p *probe) context.Context {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running != nil {
		return p.running
	}
	bounded, cancel := context.WithTimeout(context.Background(), c.timeout)
	run, finish := context.WithCancelCause(bounded)
	p.running = run
	go func() {
		var err error
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("health: the check panicked: %v", cause)
			}
			p.mu.Lock()
			p.running = nil
			p.mu.Unlock()
			finish(err)
			cancel()
		}()
		if err = p.Run(run); err == nil {
			err = errPassed
		}
	}()
	return run
}

// ServeHTTP answers anyone with the report as JSON. The status is 503 for an
// unhealthy server and otherwise 200, so that a degraded one keeps its traffic.
func (c *Checker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	report := c.Report(r.Context())
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	if report.Status == Unhealthy {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(report) // a client that has gone needs no answer
}

// AddTool gives server the health_check tool.
func (c *Checker) AddTool(server *mcp.Server) {
	mcp.AddTool(server, &mcp.Tool{
		Name:        ToolName,
		Description: "Reports whether this server is healthy, degraded or unhealthy, and which checks fail.",
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
	}, func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, Report, error) {
		return nil, c.Report(ctx), nil
	})
}
