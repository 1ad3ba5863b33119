// Package check is a smoke test for an MCP server, whoever built it.
//
// Use it after a deployment. It connects, lists what the server offers, calls
// its health tool, and runs [toollint] and [mcpapp.Verify]. It calls no other
// tool, and that one only if it is marked read-only.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/appweft/appweft/internal/finding"
	"github.com/appweft/appweft/mcpapp"
	"github.com/appweft/appweft/mcpguard/health"
	"github.com/appweft/appweft/mcpguard/target"
	"github.com/appweft/appweft/mcpguard/toollint"
)

// Findings is a list of problems, each with a Severity, Rule, Subject, Message and Fix.
type Findings = finding.List

// Outcome is how a step went.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "passed"
	Warned  Outcome = "warned"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped" // it does not apply, or an earlier step left it no way to run
)

// Step is one part of the test. It holds none of the server's configured secrets.
type Step struct {
	// Name is connect, list, health, lint or apps.
	Name      string   `json:"name"`
	Outcome   Outcome  `json:"outcome"`
	Detail    string   `json:"detail,omitempty"`
	LatencyMS float64  `json:"latencyMs,omitzero"`
	Findings  Findings `json:"findings,omitempty"`
}

// Report is the result of every step, in order.
type Report struct {
	// OK is whether no step failed.
	OK       bool   `json:"ok"`
	Address  string `json:"address"`
	Protocol string `json:"protocol,omitempty"`
	Steps    []Step `json:"steps"`
}

// Options configures [Run]. Nil and zero fields mean the defaults.
type Options struct {
	// Timeout bounds the whole test. The default is 30 seconds.
	Timeout time.Duration
	// Strict fails a step that has warnings, as a degraded server has.
	Strict bool
	// HealthTool names a tool that the server must have, to call in place of
	// health_check even if it is not marked read-only.
	HealthTool string
	// Connect, Lint and Apps configure those steps. Apps.Calls must be empty.
	Connect *target.Options
	Lint    *toollint.Options
	Apps    *mcpapp.VerifyOptions
	// OnStep is called as each step ends.
	OnStep func(Step)
}

// Run tests a server. Its faults, being unreachable among them, are in the
// report. The error is for bad arguments or an ended context.
func Run(ctx context.Context, server target.Server, opts *Options) (Report, error) {
	r := &run{Options: *cmp.Or(opts, &Options{}), server: server, report: Report{OK: true, Address: server.String()}}
	if err := r.validate(); err != nil {
		return Report{}, fmt.Errorf("check: %w", err)
	}
	timeout := cmp.Or(r.Timeout, 30*time.Second)
	bounded, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
	defer cancel()
	defer func() {
		if r.session != nil {
			r.session.Close()
		}
	}()

	blocked := false
	for _, part := range r.parts() {
		step := Step{Name: part.name, Outcome: Skipped}
		if !blocked {
			start := time.Now()
			step.Outcome = Passed
			err := part.do(bounded, &step)
			if ctx.Err() != nil {
				return Report{}, fmt.Errorf("check: %w", ctx.Err())
			}
			if err != nil {
				step.Outcome, step.Detail, blocked = Failed, err.Error(), part.needed || bounded.Err() != nil
			}
			step.LatencyMS = float64(time.Since(start).Microseconds()) / 1000
		}
		r.record(step)
	}
	return r.report, nil
}

type run struct {
	Options
	server  target.Server
	session *target.Session
	listing target.Listing
	report  Report
}

type part struct {
	name   string
	do     func(context.Context, *Step) error
	needed bool // by the steps that follow
}

func (r *run) parts() []part {
	return []part{{"connect", r.connect, true}, {"list", r.list, true}, {"health", r.health, false}, {"lint", r.lint, false}, {"apps", r.apps, false}}
}

func (r *run) validate() error {
	switch {
	case r.Timeout < 0:
		return errors.New("the timeout is negative")
	case r.Apps != nil && len(r.Apps.Calls) > 0:
		return errors.New("the option Apps.Calls would call tools; use mcpapp.Verify for that")
	}
	return r.server.Validate()
}

func (r *run) record(step Step) {
	for i := range step.Findings {
		f := &step.Findings[i]
		for _, text := range []*string{&f.Subject, &f.File, &f.Message, &f.Fix} {
			*text = r.session.Redact(*text)
		}
	}
	if len(step.Findings) > 0 {
		step.Outcome = Warned
	}
	if step.Findings.HasErrors() || step.Outcome == Warned && r.Strict {
		step.Outcome = Failed
	}
	r.report.Steps, r.report.OK = append(r.report.Steps, step), r.report.OK && step.Outcome != Failed
	if r.OnStep != nil {
		r.OnStep(step)
	}
}

func (r *run) connect(ctx context.Context, step *Step) (err error) {
	if r.session, err = target.Connect(ctx, r.server, r.Connect); err != nil {
		return err
	}
	hello := r.session.InitializeResult()
	r.report.Protocol, step.Detail = hello.ProtocolVersion, "protocol "+hello.ProtocolVersion
	if info := hello.ServerInfo; info != nil {
		step.Detail = r.session.Redact(info.Name+" "+info.Version) + ", " + step.Detail
	}
	return nil
}

func (r *run) list(ctx context.Context, step *Step) (err error) {
	if r.listing, err = r.session.List(ctx); err != nil {
		return err
	}
	tools, resources, prompts := len(r.listing.Tools), len(r.listing.Resources), len(r.listing.Prompts)
	step.Detail = strings.Join([]string{count(tools, "tool"), count(resources, "resource"), count(prompts, "prompt")}, ", ")
	if tools+resources+prompts == 0 {
		step.Outcome = Warned
	}
	if r.session.Noisy() {
		step.Findings = Findings{{
			Severity: finding.Warning, Rule: "stdout-noise",
			Message: "the program writes other text among its messages, which breaks some clients", Fix: "log to standard error",
		}}
	}
	return nil
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func (r *run) health(ctx context.Context, step *Step) error {
	said := r.session.Health(ctx, r.listing.Tools, r.HealthTool)
	step.Detail = cmp.Or(said.Detail, string(said.Status))
	switch {
	case r.HealthTool != "" && said.Tool != r.HealthTool:
		return errors.New("the server has no tool " + r.HealthTool)
	case said.Tool == "":
		step.Outcome, step.Detail = Skipped, "the server has no tool "+health.ToolName
	case said.Status == health.Unhealthy:
		return errors.New(said.Detail)
	case said.Status != health.Healthy:
		step.Outcome = Warned
	}
	return nil
}

func (r *run) lint(_ context.Context, step *Step) (err error) {
	step.Findings, err = toollint.Check(r.listing.Tools, r.Lint)
	return r.session.Explain(err)
}

func (r *run) apps(ctx context.Context, step *Step) error {
	findings, err := mcpapp.Verify(ctx, r.session.ClientSession, r.Apps)
	// Having no apps is no fault of an ordinary server.
	step.Findings = slices.DeleteFunc(findings, func(f finding.Finding) bool { return f.Rule == "no-apps" })
	if len(step.Findings) < len(findings) {
		step.Outcome, step.Detail = Skipped, "no tool has a view"
	}
	return r.session.Explain(err)
}
