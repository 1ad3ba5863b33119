// Package eval measures how well a model routes a channel's requests to tools.
//
// Use it after changing a prompt, a tool description or the model. It sends
// each routing fixture with the system prompt and tools that a host would, and
// compares the calls with those expected. It has no way to run a tool.
package eval

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/channel/routing"
	"github.com/appweft/appweft/host/llm"
)

// Options configures an [Eval]. Nil and zero fields mean the defaults.
type Options struct {
	// Tools holds the tools of each server, by its name. The key "" stands for
	// every server that has no entry. With none for the channel, stand-ins are
	// made from its routing rules and the argument names in the fixtures.
	Tools map[string][]*mcp.Tool
	// MaxConcurrent is how many fixtures run at once. The default is 4.
	MaxConcurrent int
	// Timeout bounds one request to the model. The default is 2 minutes.
	Timeout time.Duration
	// OnResult is called as each fixture ends. Calls may overlap.
	OnResult func(Result)
}

// Eval is a channel's fixtures, ready to run against any number of models.
type Eval struct {
	opts     Options
	app      *channel.Resolved
	system   string
	fixtures []routing.Fixture
	tools    toolbox
}

// New prepares fixtures for the thread of an app. It refuses a fixture that
// expects a tool which the model would not be offered, as no model could pass it.
func New(app *channel.Resolved, fixtures []routing.Fixture, opts *Options) (*Eval, error) {
	o := *cmp.Or(opts, &Options{})
	switch {
	case app == nil || len(fixtures) == 0:
		return nil, errors.New("eval: an app and at least one fixture are required")
	case o.MaxConcurrent < 0 || o.Timeout < 0:
		return nil, errors.New("eval: MaxConcurrent and Timeout cannot be negative")
	}
	o.MaxConcurrent, o.Timeout = cmp.Or(o.MaxConcurrent, 4), cmp.Or(o.Timeout, 2*time.Minute)
	e := &Eval{opts: o, app: app, system: app.SystemPrompt(nil)}
	var err error
	if e.fixtures, err = asDecoded(fixtures); err == nil {
		e.tools, err = newToolbox(app.Channel, e.fixtures, o.Tools)
	}
	if err != nil {
		return nil, fmt.Errorf("eval: %s: %w", app.Channel.ID, err)
	}
	return e, nil
}

// giveUpAfter is how many fixtures may fail before the model has answered any.
// A wrong key or address should not cost a timeout for every fixture.
const giveUpAfter = 5

// Run sends every fixture to model. The model's failures are in the report. The
// error is for an ended context, and the report then has what was finished.
func (e *Eval) Run(ctx context.Context, model llm.Model) (Report, error) {
	if model == nil {
		return Report{}, errors.New("eval: the model is nil")
	}
	results := make([]Result, len(e.fixtures))
	var next, answered, failed atomic.Int64
	var wg sync.WaitGroup
	for range min(e.opts.MaxConcurrent, len(results)) {
		wg.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(results)); i = next.Add(1) - 1 {
				r := newResult(e.fixtures[i])
				switch {
				case ctx.Err() != nil:
					r.Problem = "not sent: the run was stopped"
				case answered.Load() == 0 && failed.Load() >= giveUpAfter:
					r.Problem = "not sent: every request so far has failed"
				default:
					if e.try(ctx, model, &r); r.Outcome == Errored {
						failed.Add(1)
					} else {
						answered.Add(1)
					}
				}
				if results[i] = r; e.opts.OnResult != nil {
					e.opts.OnResult(r)
				}
			}
		})
	}
	wg.Wait()
	return Report{Channel: e.app.Channel.ID, App: e.app.App.ID, StandInTools: e.tools.standIns, Score: Total(results), Results: results}, ctx.Err()
}

// try judges the model's first reply. Only for a fixture of several calls does
// it go on, since models often make those one after another.
func (e *Eval) try(ctx context.Context, model llm.Model, r *Result) {
	messages := []llm.Message{{Role: llm.RoleUser, Text: r.Message}}
	for {
		start := time.Now()
		reply, usage, err := e.ask(ctx, model, messages)
		r.LatencyMS = cmp.Or(r.LatencyMS, float64(time.Since(start).Microseconds())/1000)
		r.Usage.Add(usage)
		if err == nil && len(messages) == 1 && len(reply.Calls) == 0 && strings.TrimSpace(reply.Text) == "" {
			err = errors.New("the reply was empty")
		}
		if err != nil {
			r.Problem = describe(err)
			return
		}
		r.Reply = reply.Text
		for _, call := range reply.Calls {
			r.Calls = append(r.Calls, readCall(call))
		}
		if len(reply.Calls) == 0 || len(r.Calls) >= len(r.Expected) || !e.tools.agree(r.Calls, r.Expected[:len(r.Calls)]) {
			e.judge(r)
			return
		}
		messages = append(messages, answer(reply, len(messages))...)
	}
}

func (e *Eval) ask(ctx context.Context, model llm.Model, messages []llm.Message) (llm.Message, llm.Usage, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, e.opts.Timeout, fmt.Errorf("no whole reply within %v", e.opts.Timeout))
	defer cancel()
	reply, usage, err := llm.Collect(model.Stream(ctx, &llm.Request{
		System: e.system, Messages: slices.Clip(messages), Tools: e.tools.offered, Channel: e.app.Channel.ID, App: e.app.App.ID,
	}))
	return reply, usage, cmp.Or(context.Cause(ctx), err)
}

// answer returns reply followed by a result for each of its calls.
func answer(reply llm.Message, position int) []llm.Message {
	var results []llm.Message
	for i := range reply.Calls {
		call := &reply.Calls[i]
		call.ID = cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", position, i))
		if _, ok := decodeObject(call.Arguments); !ok || len(bytes.TrimSpace(call.Arguments)) == 0 {
			call.Arguments = json.RawMessage("{}")
		}
		results = append(results, llm.Message{Role: llm.RoleTool, CallID: call.ID, Text: channel.Fence("tool", "The call succeeded.")})
	}
	return append([]llm.Message{reply}, results...)
}

// describe leaves out the endpoint's URL, which may hold a key.
func describe(err error) string {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return strings.Replace(err.Error(), request.Error(), request.Err.Error(), 1)
	}
	return err.Error()
}
