// Package host runs conversations whose threads drive live apps. Use it to
// build a chat product on MCP servers; package web puts it in a browser.
//
// A [Host] joins channels, a model, MCP servers and stored threads. Everything
// that takes time is a [Turn]: an iterator of events that needs no HTTP. Every
// method takes the principal that it acts for, and reaches only that
// principal's threads, sessions and questions.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/appweft/appweft/appdata"
	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/internal/keyed"
)

// Errors that callers branch on. Those of packages thread, gateway, intake and
// llm pass through as well.
var (
	// ErrNotFound means that there is no such channel, app or open question
	// for the principal. A missing thread is thread.ErrNotFound.
	ErrNotFound = errors.New("host: not found")
	// ErrInvalid means that a message, answer or parameter is malformed or too long.
	ErrInvalid = errors.New("host: invalid input")
	// ErrNoModel means that a turn needs a model, and the host has none.
	ErrNoModel = errors.New("host: no model is configured")
	// ErrModel means that the model did not finish a reply. It wraps the cause.
	ErrModel = errors.New("host: the model failed")
	// ErrNoRefresh means that no read-only call yields the app's data.
	ErrNoRefresh = errors.New("host: the app has no read-only call to repeat")
	// ErrClosed means that the host was closed.
	ErrClosed = errors.New("host: closed")
)

// Options configure a [Host].
type Options struct {
	// Servers are the MCP servers that channels may name.
	Servers []gateway.Server
	// Gateway sets the limits and the hook of tool calls.
	Gateway *gateway.Options
	// Store keeps the threads. The default is in memory, and is lost on exit.
	Store thread.Store
	// Threads sets retention and quota.
	Threads *thread.Options

	// MaxRounds is how many times in one turn the model may call tools; it must
	// then answer without them. The default is 8.
	MaxRounds int
	// MaxMessageBytes bounds a user's message, a view's context and an app's
	// parameters. The default is 128 KiB.
	MaxMessageBytes int
	// MaxReplyBytes bounds one reply of the model, with its reasoning and calls.
	// The default is 16 MiB.
	MaxReplyBytes int
	// MaxHistoryMessages and MaxHistoryBytes bound what the model is shown of
	// earlier turns, in which a tool's result gets at most an eighth of the
	// bytes. The defaults are 60 and 64 KiB.
	MaxHistoryMessages, MaxHistoryBytes int
	// MaxToolTextBytes bounds what the model is shown of one tool result, and
	// of the app's data. It is told when some is missing. The default is 64 KiB.
	MaxToolTextBytes int
	// ModelTimeout is the longest that the model may stay silent. The default
	// is 5 minutes.
	ModelTimeout time.Duration
	// AnswerTimeout is how long a question waits for the user. The default is
	// 10 minutes.
	AnswerTimeout time.Duration

	// OnTurnStart is called before a turn first asks the model, with the channel
	// and the app. The context that it returns, which must derive from its own,
	// serves the rest of the turn.
	OnTurnStart func(context.Context, TurnReport) context.Context
	// OnTurn is called at the end of each turn that asked the model.
	OnTurn func(context.Context, TurnReport)
	// OnParse is called when a turn's reply, or its correction, has been read
	// for the app's data.
	OnParse func(context.Context, ParseReport)
	// Logger also serves Gateway and Threads, unless they have their own.
	Logger *slog.Logger
}

// TurnReport describes a finished turn.
type TurnReport struct {
	Channel, App string
	// Duration runs from the first request to the model, and includes tool
	// calls and waits for the user.
	Duration time.Duration
	// Requests counts the requests to the model.
	Requests int
	Usage    llm.Usage
	Err      error
}

// ParseReport describes the reading of one reply.
type ParseReport struct {
	Channel, App string
	Outcome      appdata.Outcome
	Repairs      []appdata.Repair
	// Correction marks the answer to a corrective request.
	Correction bool
	// Err matches appdata.ErrNoData if the reply had no block, which is no
	// failure. Its text may quote the reply.
	Err error
}

func (o *Options) complete() error {
	return errors.Join(
		orDefault("MaxRounds", &o.MaxRounds, 8),
		orDefault("MaxMessageBytes", &o.MaxMessageBytes, 128<<10),
		orDefault("MaxReplyBytes", &o.MaxReplyBytes, 16<<20),
		orDefault("MaxHistoryMessages", &o.MaxHistoryMessages, 60),
		orDefault("MaxHistoryBytes", &o.MaxHistoryBytes, 64<<10),
		orDefault("MaxToolTextBytes", &o.MaxToolTextBytes, 64<<10),
		orDefault("ModelTimeout", &o.ModelTimeout, 5*time.Minute),
		orDefault("AnswerTimeout", &o.AnswerTimeout, 10*time.Minute),
	)
}

func orDefault[T int | time.Duration](name string, field *T, value T) error {
	if *field = cmp.Or(*field, value); *field < 0 {
		return fmt.Errorf("host: Options.%s is negative", name)
	}
	return nil
}

// Host runs turns. It is safe for concurrent use.
type Host struct {
	channels  *channel.Registry
	model     llm.Model
	opts      Options
	threads   *thread.Manager
	gateway   *gateway.Gateway
	tally     *appdata.Tally
	questions questions
	opening   keyed.Mutex // by principal and channel

	closed context.Context
	close  context.CancelFunc
	mu     sync.Mutex // orders additions to turns before Close waits for them
	turns  sync.WaitGroup
}

// New returns a Host, which must be closed. The model may be nil: apps with a
// tool of their own still open and refresh.
func New(channels *channel.Registry, model llm.Model, opts *Options) (*Host, error) {
	if channels == nil {
		return nil, errors.New("host: the channel registry is nil")
	}
	h := &Host{channels: channels, model: model, opts: *cmp.Or(opts, &Options{})}
	err := h.opts.complete()
	if err != nil {
		return nil, err
	}
	h.opts.Logger = cmp.Or(h.opts.Logger, slog.New(slog.DiscardHandler))
	gatewayOpts, threadOpts := *cmp.Or(h.opts.Gateway, &gateway.Options{}), *cmp.Or(h.opts.Threads, &thread.Options{})
	gatewayOpts.Logger, threadOpts.Logger = cmp.Or(gatewayOpts.Logger, h.opts.Logger), cmp.Or(threadOpts.Logger, h.opts.Logger)
	if h.opts.Store == nil {
		h.opts.Store = thread.NewMemoryStore()
	}
	if h.tally, err = appdata.NewTally(nil); err != nil {
		return nil, err
	}
	if h.threads, err = thread.New(h.opts.Store, &threadOpts); err != nil {
		return nil, err
	}
	if h.gateway, err = gateway.New(h.opts.Servers, &gatewayOpts); err != nil {
		return nil, errors.Join(err, h.threads.Close())
	}
	h.closed, h.close = context.WithCancel(context.Background())
	return h, nil
}

// Close cancels running turns, waits until they have stored what they had, and
// closes the MCP sessions. It leaves the Store open. Do not call it from the
// body of a loop over a turn.
func (h *Host) Close() error {
	h.mu.Lock()
	h.close()
	h.mu.Unlock()
	h.turns.Wait()
	return errors.Join(h.gateway.Close(), h.threads.Close())
}

// Channels returns the channels that are available to a principal.
func (h *Host) Channels(principal string) []channel.Group { return h.channels.Groups(principal) }

// Threads returns the stored threads: to list them, read their messages,
// rename, archive, restore, delete, export and import them.
func (h *Host) Threads() *thread.Manager { return h.threads }

// Outcomes returns, by channel, how well this process could read the model's replies.
func (h *Host) Outcomes() map[string]appdata.Counts { return h.tally.Counts() }

// App returns an app, if its channel is available to the principal. An empty
// appID means the channel's default app.
func (h *Host) App(principal, channelID, appID string) (*channel.Resolved, error) {
	if !h.channels.Available(channelID, principal) {
		return nil, fmt.Errorf("%w: channel %.80q", ErrNotFound, channelID)
	}
	app, ok := h.channels.Resolve(channelID, appID)
	if !ok {
		return nil, fmt.Errorf("%w: app %.80q of channel %q", ErrNotFound, appID, channelID)
	}
	return app, nil
}

// open returns a thread and its app.
func (h *Host) open(ctx context.Context, principal, id string) (*thread.Thread, *channel.Resolved, error) {
	t, err := h.threads.Get(ctx, principal, id)
	if err != nil {
		return nil, nil, err
	}
	app, err := h.App(principal, t.Channel, t.App)
	return t, app, err
}

func (h *Host) checkSize(what string, size int) error {
	if size > h.opts.MaxMessageBytes {
		return fmt.Errorf("%w: %s has %d bytes, and the limit is %d", ErrInvalid, what, size, h.opts.MaxMessageBytes)
	}
	return nil
}
