package gateway

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/internal/principal"
	"github.com/appweft/appweft/internal/wire"
	"github.com/appweft/appweft/session"
)

var errClosed = errors.New("the gateway is closed")

// link is one principal's way to one server. It outlives its connections.
type link struct {
	dialing chan struct{} // admits one caller, who may replace conn
	conn    atomic.Pointer[conn]
	refused atomic.Pointer[error] // how the latest attempt that failed did so
}

// conn is one MCP session.
type conn struct {
	server  string
	session *mcp.ClientSession
	ctx     context.Context // carries the principal, and ends with the session
	close   context.CancelFunc

	catalog atomic.Pointer[catalog]
	changes atomic.Int64 // of the server's tool list

	mu      sync.Mutex
	running []*exchange // oldest first
}

func newLinks(opts *Options) (*session.Store[*link], error) {
	return session.New(&session.Options[*link]{
		MaxSessions: opts.MaxSessions,
		IdleTimeout: opts.IdleTimeout,
		OnEvict: func(e session.Eviction[*link]) {
			if c := e.Value.conn.Load(); c != nil {
				c.close()
			}
		},
	})
}

// errResend marks a failure after which the request is safe to send again.
var errResend = errors.New("the session was lost")

// with runs use on the principal's session with a server, and once more on a
// new session if it fails with errResend.
func (g *Gateway) with(ctx context.Context, who, server string, use func(*conn) error) error {
	s, ok := g.servers[server]
	if !ok {
		return unavailable(server, errors.New("no server has that name"))
	}
	l, unpin, err := g.pin(ctx, strconv.Quote(server)+who)
	if err != nil {
		return unavailable(server, err)
	}
	defer unpin()
	for attempt := 1; ; attempt++ {
		c, err := g.connect(ctx, l, s, who)
		if err != nil {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			g.opts.Logger.WarnContext(ctx, "connecting to an MCP server", "server", server, "error", forLog(err))
			return unavailable(server, err)
		}
		if err = use(c); attempt == 2 || !errors.Is(err, errResend) {
			return err
		}
	}
}

// pin returns a link that is not evicted until it is unpinned.
func (g *Gateway) pin(ctx context.Context, key string) (l *link, unpin func(), err error) {
	for err == nil {
		if l, unpin, ok := g.links.Pin(key); ok {
			return l, unpin, nil
		}
		_, err = g.links.GetOrCreate(ctx, key, func(context.Context) (*link, error) {
			return &link{dialing: make(chan struct{}, 1)}, nil
		})
	}
	return nil, nil, err
}

func (g *Gateway) connect(ctx context.Context, l *link, s Server, who string) (*conn, error) {
	earlier := l.refused.Load()
	select {
	case l.dialing <- struct{}{}:
		defer func() { <-l.dialing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if c := l.conn.Load(); c != nil && c.ctx.Err() == nil {
		return c, nil
	}
	// Those who waited for an attempt share its failure, or a server that hangs
	// would cost the last of them everyone's timeouts.
	if latest := l.refused.Load(); latest != earlier {
		return nil, *latest
	}
	if !g.hold() {
		return nil, errClosed
	}
	// The session keeps its context, so it takes nothing from the caller's.
	c := &conn{server: s.Name}
	c.ctx, c.close = context.WithCancel(principal.With(g.ctx, who))
	opened := make(chan error, 1)
	go func() {
		defer g.wg.Done()
		g.serve(c, s, who, opened)
	}()
	var err error
	select {
	case err = <-opened:
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(g.opts.ConnectTimeout):
		err = fmt.Errorf("no session within %v", g.opts.ConnectTimeout)
	}
	if err != nil {
		if c.close(); ctx.Err() == nil {
			l.refused.Store(&err)
		}
		return nil, err
	}
	g.opts.Logger.DebugContext(ctx, "opened an MCP session", "server", s.Name)
	l.conn.Store(c)
	return c, nil
}

// serve opens c's session and stays until either side has closed it.
func (g *Gateway) serve(c *conn, s Server, who string, opened chan<- error) {
	defer c.close()
	transport, err := s.Transport(c.ctx, who)
	if err == nil {
		makeRoom(transport, g.opts.MaxResultBytes)
		c.session, err = c.client().Connect(c.ctx, tap(transport), nil)
	}
	if opened <- err; err != nil {
		return
	}
	closed := make(chan struct{})
	context.AfterFunc(c.ctx, func() {
		defer close(closed)
		c.session.Close()
	})
	_ = c.session.Wait() // the calls that it interrupts report the reason
	c.close()
	<-closed
}

func (c *conn) client() *mcp.Client {
	capabilities := &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{
		Form: &mcp.FormElicitationCapabilities{},
		URL:  &mcp.URLElicitationCapabilities{},
	}}
	capabilities.AddExtension(wire.ExtensionID, map[string]any{"mimeTypes": []string{wire.MIMEType}})
	return mcp.NewClient(&mcp.Implementation{Name: "appweft", Version: "1"}, &mcp.ClientOptions{
		Capabilities:           capabilities,
		ElicitationHandler:     c.elicit,
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { c.changes.Add(1) },
	})
}

// read makes a request that changes nothing, and so may be sent again.
func (g *Gateway) read(ctx context.Context, c *conn, request func(context.Context) error) (raw []byte, err error) {
	x := g.newExchange(nil)
	err = g.run(ctx, c, x, request)
	return x.answer(), g.explain(ctx, c, x, err, true)
}
