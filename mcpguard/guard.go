package mcpguard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/mcpguard/health"
	"github.com/appweft/appweft/mcpguard/internal/catalog"
	"github.com/appweft/appweft/ratelimit"
)

// cancelGrace is how long Close waits for work that it has cancelled.
const cancelGrace = 5 * time.Second

var errClosing = errors.New("mcpguard: the server is closing")

// Guard is the middleware on one server. It is safe for concurrent use.
type Guard struct {
	server   *mcp.Server
	opts     Options
	health   *health.Checker
	sessions *sessions // nil without a Handler

	calls     gate
	halted    context.Context // ends when Close stops waiting
	halt      context.CancelFunc
	closeOnce sync.Once
	closeErr  error

	statsMu sync.Mutex
	stats   Stats
}

// New guards server on every transport, for good; use [NewHandler] for HTTP,
// which alone applies the options about origins, tokens and sessions. Tools may
// be added and changed later, but middleware that is added later runs outside
// the guard.
func New(server *mcp.Server, opts *Options) (*Guard, error) {
	g, err := newGuard(server, opts)
	if err != nil {
		return nil, err
	}
	if err := g.install(); err != nil {
		return nil, err
	}
	return g, nil
}

func newGuard(server *mcp.Server, opts *Options) (*Guard, error) {
	if server == nil {
		return nil, errors.New("mcpguard: the server is nil")
	}
	o, err := resolve(opts)
	if err != nil {
		return nil, err
	}
	g := &Guard{server: server, opts: o}
	g.stats = Stats{Methods: map[string]int64{}, Outcomes: map[string]int64{}, Codes: map[int64]int64{}}
	g.halted, g.halt = context.WithCancel(context.Background())
	if g.health, err = health.New(g.healthOptions()); err != nil {
		return nil, fmt.Errorf("mcpguard: Health: %w", err)
	}
	return g, nil
}

// install changes the server only once nothing can fail.
func (g *Guard) install() error {
	pieces, err := g.pieces()
	if err != nil {
		return err
	}
	present, err := catalog.All(context.Background(), g.server)
	if err != nil {
		return fmt.Errorf("mcpguard: listing tools: %w", err)
	}
	if err := g.opts.checkNames(present); err != nil && !g.opts.DynamicTools {
		return err
	}
	if !g.opts.DisableHealthTool && !hasTool(present, health.ToolName) {
		g.health.AddTool(g.server)
	}
	// This Recover is for the hooks.
	g.server.AddReceivingMiddleware(Recover(g.opts.Logger), func(inner mcp.MethodHandler) mcp.MethodHandler {
		guarded := inner
		for _, piece := range slices.Backward(pieces) {
			guarded = piece(guarded)
		}
		tools := catalog.New(Recover(g.opts.Logger)(inner))
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if p := peerOf(ctx, req); p != nil && p.guard != g && g.sessions != nil {
				return inner(ctx, method, req) // another Handler serves this server too
			}
			start := time.Now()
			ctx, c := newCall(ctx, req, tools, g)
			event := c.event(method, start)
			if g.opts.OnRequestStart != nil {
				ctx = g.opts.OnRequestStart(ctx, event, req)
			}
			res, err := g.serve(ctx, c, method, req, guarded)
			g.observe(ctx, event, res, err)
			return res, err
		}
	})
	return nil
}

// pieces returns the middleware that the options ask for, outermost first.
func (g *Guard) pieces() (pieces []mcp.Middleware, err error) {
	o := &g.opts
	limit, perTool := limits{all: o.Limiter, spareLocal: o.Limiter == nil}, toolLimits(maps.Clone(o.ToolLimiters))
	if limit.all == nil {
		if limit.all, err = ratelimit.New(ratelimit.Limit{Count: 1000, Burst: 5000}, &ratelimit.Options{Name: "mcpguard"}); err != nil {
			return nil, err
		}
	}
	confirm, err := Confirm(o.Store, o.Confirm)
	if err != nil {
		return nil, err
	}
	once := newOnce(o.Store, o.IdempotencyTTL)
	add := func(wanted bool, m ...mcp.Middleware) {
		if wanted {
			pieces = append(pieces, m...)
		}
	}
	// The first Recover is for predicates and stores; the last is for handlers,
	// so that their panics are audited and remembered like any other answer.
	add(true, Recover(o.Logger), limit.middleware)
	add(o.Audit != nil, toolStep(auditor{o.Audit}.turnedAway).middleware)
	add(true, Authorize(o.Access, *o.DefaultAccess))
	// A confirmed call is two requests for some clients, and must cost one permit.
	add(!o.DisableConfirmation, toolStep(once.replay).middleware, toolStep(perTool.peek).middleware, confirm)
	add(len(perTool) > 0, toolStep(perTool.take).middleware)
	add(true, Timeout(o.CallTimeout, o.ToolTimeouts), toolStep(once.run).middleware)
	add(o.Audit != nil, Audit(o.Audit))
	add(!o.DisableMerging, Merge())
	add(true, ExplainErrors(), Recover(o.Logger))
	return pieces, nil
}

// serve runs a request as work that Close waits for, and then cancels.
func (g *Guard) serve(ctx context.Context, c *call, method string, req mcp.Request, next mcp.MethodHandler) (mcp.Result, error) {
	if c.peer != nil && c.peer.guard == g {
		c.peer.dispatched.Store(true)
		if method == methodListen && c.session.ID() != "" {
			// The SDK would serve it, and in a session never learn that the client has left.
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: method + " needs protocol " + statelessVersion}
		}
		release, err := g.sessions.use(c, method)
		if err != nil {
			return notRun(err).answer(req)
		}
		defer release()
	}
	// A subscription never ends by itself, so it is only cancelled.
	if !isNotification(method) && method != methodListen {
		if !g.calls.enter() {
			return notRun(errClosing).answer(req)
		}
		defer g.leave(ctx, c)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(g.halted, cancel)()
	return next(ctx, method, req)
}

// leave keeps Close waiting until the answer is sent, which is when the SDK
// ends the request's context. A session that closed sooner would drop it. A
// Handler waits for its HTTP requests instead.
func (g *Guard) leave(ctx context.Context, c *call) {
	if c.peer == nil && ctx.Done() != nil {
		context.AfterFunc(ctx, g.calls.leave)
	} else {
		g.calls.leave()
	}
}

// Run serves one client, usually over [mcp.StdioTransport], until it leaves or
// ctx ends, and then closes g. Unlike [mcp.Server.Run], it lets running calls
// deliver their results, and does not count the end of ctx as an error.
func (g *Guard) Run(ctx context.Context, transport mcp.Transport) error {
	session, err := g.server.Connect(context.WithoutCancel(ctx), transport, nil)
	if err != nil {
		return fmt.Errorf("mcpguard: %w", err)
	}
	stop := context.AfterFunc(ctx, func() {
		_ = g.Close() // its error is returned below
		_ = session.Close()
	})
	defer stop()
	if err = session.Wait(); ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, g.Close())
}

// Close refuses new requests, lets running ones finish for DrainTimeout, and
// then cancels them. It reports an error if any still runs 5 seconds later.
// It is idempotent.
func (g *Guard) Close() error {
	g.closeOnce.Do(func() {
		drained := g.calls.shut(g.opts.DrainTimeout)
		g.halt()
		if !drained && !g.calls.shut(cancelGrace) {
			g.closeErr = errors.New("mcpguard: a handler is still running although its context was cancelled")
		}
		if g.sessions != nil {
			g.sessions.close()
		}
	})
	return g.closeErr
}

// Health returns the server's checks, to be served at a path such as /healthz.
// Besides those in Options.Health, "accepting" fails once Close has begun, and
// "audit" while the audit log cannot be written.
func (g *Guard) Health() *health.Checker { return g.health }

func (g *Guard) healthOptions() *health.Options {
	o := *cmp.Or(g.opts.Health, &health.Options{})
	o.Logger = cmp.Or(o.Logger, g.opts.Logger)
	o.Checks = append(slices.Clip(o.Checks), health.Check{Name: "accepting", Critical: true, Run: func(context.Context) error {
		if g.calls.isShut() {
			return errClosing
		}
		return nil
	}})
	if log := g.opts.Audit; log != nil {
		o.Checks = append(o.Checks, health.Check{Name: "audit", Run: func(context.Context) error { return log.Err() }})
	}
	return &o
}
