// Package gateway carries a host's tool calls to MCP servers, and enforces
// the rules that a prompt can only ask for: who may call which tool, that the
// user confirms what is destructive, and that a write is sent once.
//
// Package host makes its own Gateway from the servers that you name with
// [HTTP], [Command] and [InProcess]. Make one yourself to call tools under the
// same rules without threads or a model.
//
// Each principal has a session of their own with each server, opened on first
// use and again when it is lost.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/session"
)

// Errors that callers branch on. A tool that runs and fails is not an error
// but a [Result] with IsError set.
var (
	// ErrNotAllowed means that the caller's [Scope] holds no such tool.
	ErrNotAllowed = errors.New("gateway: no such tool is available")
	// ErrDeclined means that a destructive call was not confirmed, and not sent.
	ErrDeclined = errors.New("gateway: the user did not confirm the call")
	// ErrNotReadOnly is the refusal of a [Call] with ReadOnly set.
	ErrNotReadOnly = errors.New("gateway: the tool is not marked read-only")
	// ErrUnavailable means that a server could not be reached, or did not
	// answer. Nothing was changed.
	ErrUnavailable = errors.New("gateway: the server is unavailable")
	// ErrOutcomeUnknown means that a call which may write was sent and never
	// answered. It is not repeated.
	ErrOutcomeUnknown = errors.New("gateway: the call got no answer, and may or may not have taken effect")
	// ErrInvalidResult means that the tool ran, but its result is too large or
	// breaks its own output schema.
	ErrInvalidResult = errors.New("gateway: the tool ran, but its result is unusable")
	// ErrRejected means that the arguments are not a JSON object, or that the
	// server answered with a JSON-RPC error, which errors.As finds.
	ErrRejected = errors.New("gateway: the request was rejected")
)

// Options configure a [Gateway].
type Options struct {
	// ConnectTimeout bounds the opening of a session. The default is 30 s.
	ConnectTimeout time.Duration
	// CallTimeout bounds one request, without the time that the user takes
	// to answer its questions. The default is 60 s.
	CallTimeout time.Duration
	// IdleTimeout closes a session that is not used. The default is 30 minutes.
	IdleTimeout time.Duration
	// MaxSessions bounds the sessions over all principals and servers; the
	// longest idle makes way. The default is 1,024.
	MaxSessions int
	// MaxResultBytes bounds one answer of a server. The default is 16 MiB.
	MaxResultBytes int

	// OnCallStart is called before every tool call. What it puts in meta is sent
	// as the request's _meta. The context that it returns, which must derive
	// from its own, serves the call and OnCall.
	OnCallStart func(ctx context.Context, meta mcp.Meta) context.Context
	// OnCall is told of every tool call when it ends, refused ones included.
	OnCall func(context.Context, CallEvent)
	// Logger reports sessions that open and fail.
	Logger *slog.Logger
}

// CallEvent describes a finished tool call.
type CallEvent struct {
	// Server and Tool are each empty unless found in the scope, so that names
	// which a model or a view made up never become metric labels.
	Server, Tool string
	Caller       Caller
	// Duration is the time spent on the server, without waits for the user.
	Duration time.Duration
	// IsError reports that the tool ran and failed.
	IsError bool
	Err     error
}

func (o *Options) complete() error {
	for name, v := range map[string]int64{
		"ConnectTimeout": int64(o.ConnectTimeout), "CallTimeout": int64(o.CallTimeout), "IdleTimeout": int64(o.IdleTimeout),
		"MaxSessions": int64(o.MaxSessions), "MaxResultBytes": int64(o.MaxResultBytes),
	} {
		if v < 0 {
			return fmt.Errorf("gateway: Options.%s is negative", name)
		}
	}
	o.ConnectTimeout = cmp.Or(o.ConnectTimeout, 30*time.Second)
	o.CallTimeout = cmp.Or(o.CallTimeout, time.Minute)
	o.IdleTimeout = cmp.Or(o.IdleTimeout, 30*time.Minute)
	o.MaxSessions = cmp.Or(o.MaxSessions, 1024)
	o.MaxResultBytes = cmp.Or(o.MaxResultBytes, 16<<20)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	return nil
}

// Gateway reaches a fixed set of servers. It is safe for concurrent use.
type Gateway struct {
	opts    Options
	servers map[string]Server
	links   *session.Store[*link]

	ctx  context.Context // ends on Close
	stop context.CancelFunc
	mu   sync.Mutex // orders additions to wg before Close waits for it
	wg   sync.WaitGroup
}

// New returns a Gateway. It connects to nothing yet.
func New(servers []Server, opts *Options) (*Gateway, error) {
	g := &Gateway{servers: map[string]Server{}}
	if opts != nil {
		g.opts = *opts
	}
	err := g.opts.complete()
	if err != nil {
		return nil, err
	}
	for i, s := range servers {
		if s.Name == "" || s.Transport == nil {
			return nil, fmt.Errorf("gateway: server %d needs a Name and a Transport", i)
		}
		if _, ok := g.servers[s.Name]; ok {
			return nil, fmt.Errorf("gateway: two servers are named %q", s.Name)
		}
		g.servers[s.Name] = s
	}
	if g.links, err = newLinks(&g.opts); err != nil {
		return nil, fmt.Errorf("gateway: %w", err)
	}
	g.ctx, g.stop = context.WithCancel(context.Background())
	return g, nil
}

// Close cancels running calls, closes every session and waits for the
// processes that it started.
func (g *Gateway) Close() error {
	g.mu.Lock()
	g.stop()
	g.mu.Unlock()
	err := g.links.Close()
	g.wg.Wait()
	return err
}

// hold makes Close wait for g.wg.Done. It reports false once Close has begun.
func (g *Gateway) hold() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() != nil {
		return false
	}
	g.wg.Add(1)
	return true
}
