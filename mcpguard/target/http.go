package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/internal/httpx"
)

const (
	maxMessageBytes = 32 << 20
	// goodbye is how long a server has to end a session, or a process to exit.
	goodbye = time.Second
)

// httpLink adds the configured headers, and remembers how the last request went.
type httpLink struct {
	server Server
	origin *url.URL
	base   http.RoundTripper
	own    *http.Transport // base, unless the caller gave one
	life   context.Context
	end    context.CancelFunc

	mu     sync.Mutex
	latest exchange
}

type exchange struct {
	status    int
	mediaType string
	err       error
}

func newHTTPLink(ctx context.Context, server Server, base http.RoundTripper) *httpLink {
	l := &httpLink{server: server, base: base}
	l.origin, _ = server.endpoint() // it has been validated
	l.life, l.end = context.WithCancel(ctx)
	if base == nil {
		l.own = &http.Transport{Proxy: http.ProxyFromEnvironment}
		l.base = l.own
	}
	return l
}

func (l *httpLink) transport() mcp.Transport {
	client := &http.Client{Transport: l}
	if l.server.SSE {
		return &mcp.SSEClientTransport{Endpoint: l.server.URL, HTTPClient: client, MaxEventSize: maxMessageBytes}
	}
	return &mcp.StreamableClientTransport{Endpoint: l.server.URL, HTTPClient: client, MaxEventSize: maxMessageBytes, DisableStandaloneSSE: true}
}

func (l *httpLink) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodDelete {
		// Even a session that ran out of time is ended, or each poll would leave one.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(req.Context()), goodbye)
		defer cancel() // the SDK does not read the body
		return l.send(req.Clone(ctx))
	}
	// The SDK detaches some requests from our context, and waits for them.
	ctx, cancel := context.WithCancel(req.Context())
	context.AfterFunc(l.life, cancel)
	resp, err := l.send(req.Clone(ctx))
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.latest = (exchange{err: err}); err == nil {
		l.latest.status, resp.Body = resp.StatusCode, http.MaxBytesReader(nil, resp.Body, maxMessageBytes)
		l.latest.mediaType, _, _ = mime.ParseMediaType(resp.Header.Get("Content-Type"))
	}
	return resp, err
}

func (l *httpLink) send(req *http.Request) (*http.Response, error) {
	if !httpx.SameOrigin(req.URL, l.origin) {
		httpx.CloseBody(req)
		return nil, fmt.Errorf("it points to another origin, %s://%s, which is not followed", req.URL.Scheme, req.URL.Host)
	}
	for name, values := range l.server.Header {
		if name = http.CanonicalHeaderKey(name); name != "Accept" && name != "Content-Type" { // the protocol sets these
			req.Header[name] = values
		}
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	return l.base.RoundTrip(req)
}

func (l *httpLink) last() exchange {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest
}

// refusedPost is the sign by which the specification tells an HTTP+SSE server.
func (l *httpLink) refusedPost() bool {
	status := l.last().status
	return status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed
}

func (l *httpLink) explain(sdkErr error, known secrets) *failure {
	last := l.last()
	status, err := last.status, last.err
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		return &failure{dial.Error(), ErrUnreachable}
	}
	answer := fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))
	switch {
	case err != nil:
		return &failure{"no answer: " + known.quote(err.Error()), ErrUnreachable}
	case status == http.StatusBadGateway || status == http.StatusGatewayTimeout:
		return &failure{answer, ErrUnreachable}
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return &failure{text: answer + ": credentials are missing or were refused"}
	case status == http.StatusBadRequest:
		return &failure{text: answer + ": " + known.quote(sdkErr.Error())}
	case status > http.StatusBadRequest:
		return &failure{text: answer}
	case status >= http.StatusMultipleChoices:
		return &failure{text: answer + ": a redirect to another origin, or one that turns a POST into a GET, is not followed"}
	case status == http.StatusOK && !l.server.SSE && last.mediaType != "application/json" && last.mediaType != "text/event-stream":
		return &failure{text: fmt.Sprintf("no MCP endpoint: the answer has the content type %q", known.quote(last.mediaType))}
	}
	return nil
}

func (l *httpLink) close() {
	if l.end(); l.own != nil {
		l.own.CloseIdleConnections()
	}
}
