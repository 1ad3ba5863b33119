package gateway

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/internal/principal"
)

// exchange is one request to a server, with the questions that it leads to.
type exchange struct {
	recording
	// ask is called on the goroutine of run. Nil declines every question.
	ask       func(context.Context, elicitation) (*mcp.ElicitResult, error)
	questions chan elicitation
	done      chan struct{}
	elapsed   time.Duration // on the server
}

type elicitation struct {
	ctx    context.Context
	params *mcp.ElicitParams
	// certain is false when the question may belong to another running call.
	certain bool
	reply   chan *mcp.ElicitResult
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange {
	x, _ := ctx.Value(exchangeKey{}).(*exchange)
	return x
}

func (g *Gateway) newExchange(ask func(context.Context, elicitation) (*mcp.ElicitResult, error)) *exchange {
	x := &exchange{ask: ask, questions: make(chan elicitation), done: make(chan struct{})}
	x.limit = g.opts.MaxResultBytes
	return x
}

// run makes the request on another goroutine, so that this one is free to put
// the server's questions to the user. The timeout stands still meanwhile.
func (g *Gateway) run(ctx context.Context, c *conn, x *exchange, request func(context.Context) error) error {
	ctx = context.WithValue(principal.With(ctx, principal.From(c.ctx)), exchangeKey{}, x)
	ctx, cancel := context.WithCancel(ctx)
	defer context.AfterFunc(c.ctx, cancel)()
	defer c.track(x)()

	var err error
	go func() {
		defer close(x.done)
		defer cancel()
		err = request(ctx)
	}()
	abort := func() {
		cancel()
		<-x.done
	}
	defer abort()
	for {
		start := time.Now()
		select {
		case <-x.done:
			x.elapsed += time.Since(start)
			return err
		case <-time.After(g.opts.CallTimeout - x.elapsed):
			x.elapsed += time.Since(start)
			if abort(); err == nil {
				return nil
			}
			return fmt.Errorf("no answer within %v: %w", g.opts.CallTimeout, context.DeadlineExceeded)
		case e := <-x.questions:
			x.elapsed += time.Since(start)
			e.reply <- x.put(ctx, e)
		}
	}
}

// put asks the user, for as long as both the call and the question stand.
func (x *exchange) put(ctx context.Context, e elicitation) *mcp.ElicitResult {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.ctx, cancel)()
	result, err := x.ask(ctx, e)
	if err != nil {
		return &mcp.ElicitResult{Action: string(Cancel)}
	}
	return result
}

func (c *conn) track(x *exchange) (untrack func()) {
	if x.ask == nil {
		return func() {}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = append(c.running, x)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.running = slices.DeleteFunc(c.running, func(other *exchange) bool { return other == x })
	}
}

// elicit hands a server's question to the call that it is about. Before
// protocol 2026-07-28 a question does not name its call, and goes to the
// latest; that is the same principal's, because the session is.
func (c *conn) elicit(ctx context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	e := elicitation{ctx, req.Params, true, make(chan *mcp.ElicitResult, 1)}
	x := exchangeOf(ctx)
	if x == nil {
		c.mu.Lock()
		if n := len(c.running); n > 0 {
			x, e.certain = c.running[n-1], n == 1
		}
		c.mu.Unlock()
	}
	if x != nil && x.ask != nil {
		select {
		case x.questions <- e:
			select {
			case result := <-e.reply:
				return result, nil
			case <-ctx.Done():
			case <-x.done:
			}
		case <-ctx.Done():
		case <-x.done:
		}
	}
	return &mcp.ElicitResult{Action: string(Cancel)}, nil
}
