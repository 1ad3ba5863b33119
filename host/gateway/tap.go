package gateway

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The SDK decodes results into maps, which forgets the order of keys and, in
// schemas and _meta, rounds integers above 2^53. So we listen in on the
// transport, and keep each answer as the server wrote it. That also tells us
// whether a failed request can have reached the server.

// recording is what the transport saw of one exchange.
type recording struct {
	limit int

	mu       sync.Mutex
	sent     int            // requests that may have reached the server
	result   []byte         // of the latest answer, from a connection
	body     []byte         // of the latest answer, from HTTP
	events   bool           // body is an event stream
	reading  *http.Response // whose body that is
	exceeded bool
	streamed bool // the transport is one stream, which fails as a whole
	failed   bool // the transport failed under the request
}

func (r *recording) with(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *recording) delivered() (yes bool) { r.with(func() { yes = r.sent > 0 }); return yes }
func (r *recording) tooLarge() (yes bool)  { r.with(func() { yes = r.exceeded }); return yes }
func (r *recording) dropped() (yes bool)   { r.with(func() { yes = r.failed }); return yes }

// broken reports that the exchange ended with its stream and not by a timeout.
func (r *recording) broken() (yes bool) { r.with(func() { yes = r.streamed && r.failed }); return yes }

// answer returns the result member of the latest answer, or nil.
func (r *recording) answer() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.result != nil {
		return r.result
	}
	if !r.events {
		return resultOf(r.body)
	}
	var result, data []byte
	for line := range bytes.Lines(r.body) {
		line = bytes.TrimRight(line, "\r\n")
		if more, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(append(data, more...), '\n')
		} else if len(line) == 0 {
			if found := resultOf(data); found != nil {
				result = found
			}
			data = nil
		}
	}
	if found := resultOf(data); found != nil {
		return found
	}
	return result
}

func resultOf(message []byte) []byte {
	decoded, _ := jsonrpc.DecodeMessage(message) // what is not a message is not the answer
	if resp, ok := decoded.(*jsonrpc.Response); ok {
		return resp.Result
	}
	return nil
}

// tap returns a transport that fills the recording in a request's context.
// Streamable HTTP is tapped from below, because the SDK's connection loses its
// notifications and its version header when it is wrapped.
func tap(t mcp.Transport) mcp.Transport {
	streamable, ok := t.(*mcp.StreamableClientTransport)
	if !ok {
		return streamTap{t}
	}
	tapped, client := *streamable, *cmp.Or(streamable.HTTPClient, http.DefaultClient)
	if client.Transport == nil {
		client.Transport = http.DefaultTransport
	}
	client.Transport = httpTap{client.Transport}
	tapped.HTTPClient = &client
	return &tapped
}

// makeRoom lifts a new transport's default cap on a message, which would
// otherwise refuse an answer that limit allows.
func makeRoom(t mcp.Transport, limit int) {
	const envelope = 4 << 10
	room := max(limit, limit+envelope, mcp.DefaultMaxLineLength) // the sum may overflow
	switch t := t.(type) {
	case *mcp.StreamableClientTransport:
		t.MaxEventSize = cmp.Or(t.MaxEventSize, room)
	case *mcp.SSEClientTransport:
		t.MaxEventSize = cmp.Or(t.MaxEventSize, room)
	case *mcp.CommandTransport:
		t.MaxLineLength = cmp.Or(t.MaxLineLength, room)
	case *mcp.IOTransport:
		t.MaxLineLength = cmp.Or(t.MaxLineLength, room)
	}
}

type httpTap struct{ next http.RoundTripper }

func (t httpTap) RoundTrip(req *http.Request) (*http.Response, error) {
	x := exchangeOf(req.Context())
	if x == nil {
		return t.next.RoundTrip(req)
	}
	x.with(func() { x.sent++ })
	resp, err := t.next.RoundTrip(req)
	x.with(func() {
		x.failed = err != nil
		if req.Method == http.MethodPost && turnedAway(resp, err) {
			x.sent--
		}
		if err == nil {
			x.body, x.events = nil, strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "text/event-stream")
			resp.Body = &bodyTap{resp.Body, &x.recording, resp}
			x.reading = resp
		}
	})
	return resp, err
}

// turnedAway reports that no tool can have seen a request: nobody listened,
// the session is unknown, or the caller was not admitted.
func turnedAway(resp *http.Response, err error) bool {
	if err != nil {
		op, ok := errors.AsType[*net.OpError](err)
		return ok && op.Op == "dial"
	}
	switch resp.StatusCode {
	case http.StatusNotFound, http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests:
		return true
	}
	return false
}

type bodyTap struct {
	io.ReadCloser
	into *recording
	of   *http.Response
}

func (b *bodyTap) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	r := b.into
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reading != b.of {
		return n, err // the tail of an earlier round
	}
	if len(r.body)+n > r.limit {
		r.exceeded = true
		return 0, ErrInvalidResult
	}
	r.body = append(r.body, p[:n]...)
	r.failed = r.failed || err != nil && !errors.Is(err, io.EOF)
	return n, err
}

type streamTap struct{ mcp.Transport }

func (t streamTap) Connect(ctx context.Context) (mcp.Connection, error) {
	c, err := t.Transport.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &connTap{Connection: c}, nil
}

type connTap struct {
	mcp.Connection
	waiting sync.Map // jsonrpc.ID to *recording
}

func (c *connTap) Write(ctx context.Context, msg jsonrpc.Message) error {
	x := exchangeOf(ctx)
	req, ok := msg.(*jsonrpc.Request)
	if x == nil || !ok || !req.IsCall() {
		return c.Connection.Write(ctx, msg)
	}
	c.waiting.Store(req.ID, &x.recording)
	context.AfterFunc(ctx, func() { c.waiting.Delete(req.ID) })
	x.with(func() { x.sent++; x.streamed = true })
	err := c.Connection.Write(ctx, msg)
	if err != nil && ctx.Err() == nil {
		x.with(func() { x.failed = true })
	}
	return err
}

func (c *connTap) Read(ctx context.Context) (jsonrpc.Message, error) {
	msg, err := c.Connection.Read(ctx)
	if err != nil {
		for _, waiter := range c.waiting.Range {
			r := waiter.(*recording)
			r.with(func() { r.failed = true })
		}
	} else if resp, ok := msg.(*jsonrpc.Response); ok {
		if waiter, ok := c.waiting.LoadAndDelete(resp.ID); ok {
			r := waiter.(*recording)
			r.with(func() { r.result, r.exceeded = resp.Result, len(resp.Result) > r.limit })
		}
	}
	return msg, err
}
