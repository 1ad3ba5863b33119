// Package upstream is an HTTP client for an API that fails, throttles and
// revokes tokens. Use [NewClient] in place of &http.Client{} wherever a server
// wraps somebody else's API, and [Items] to read that API's paged lists.
//
// A request passes through these parts, outermost first:
//
//  1. merging: identical concurrent GETs of one principal share a request
//  2. retry: only for a request that is safe to repeat
//  3. token: a 401 gets one renewal and one replay
//  4. breaker: one for each host, judging every attempt
//  5. limit: one for each API key, counting every attempt
//  6. timeout: for the response headers of each attempt
//
// When the last attempt has failed, the caller gets its real response or error.
// A request that was refused before it was sent has an error that matches
// [breaker.ErrOpen], [ratelimit.ErrLimited] or [oauth.ErrNoToken].
package upstream

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/internal/httpx"
	"github.com/appweft/appweft/internal/principal"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/retry"
)

// NewClient returns a client whose transport is a [Transport]. It has no overall
// Timeout, which would cut a stream: give a request a deadline through its context.
func NewClient(opts *Options) (*http.Client, error) {
	t, err := New(opts)
	if err != nil {
		return nil, err
	}
	return &http.Client{Transport: t}, nil
}

// Breakers returns the breakers of a client from [NewClient], by host, for a
// health check or an operator. For any other client it returns nil.
func Breakers(client *http.Client) *breaker.Set {
	if t, ok := client.Transport.(*Transport); ok {
		return t.Breakers()
	}
	return nil
}

// OAuthSource returns the token source of a client from [NewClient], through
// which principals sign in and out. It returns nil if the client has none.
func OAuthSource(client *http.Client) *oauth.Source {
	if t, ok := client.Transport.(*Transport); ok {
		return t.OAuthSource()
	}
	return nil
}

// Transport is the [http.RoundTripper] that the package describes. It is safe
// for concurrent use; make one and share it. It needs no closing, but close its
// [Transport.OAuthSource] before the program exits if refresh tokens rotate.
type Transport struct {
	opts    Options
	retrier *retry.Retrier
	limiter *ratelimit.Limiter // nil without a Limit
	source  *oauth.Source      // nil unless it is opts.Tokens
	merger  merger
}

// New returns a transport, for a client that you put together yourself.
func New(opts *Options) (*Transport, error) {
	o, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	t := &Transport{opts: o}
	if err := t.assemble(); err != nil {
		return nil, err
	}
	t.merger.init()
	return t, nil
}

// Breakers returns the breakers, whose keys are hosts as in [url.URL.Host], in
// lower case. A host has one from its first request on.
func (t *Transport) Breakers() *breaker.Set { return t.opts.Breakers }

// OAuthSource returns the token source, or nil if there is none.
func (t *Transport) OAuthSource() *oauth.Source { return t.source }

// CloseIdleConnections passes [http.Client.CloseIdleConnections] on to Base.
func (t *Transport) CloseIdleConnections() {
	if base, ok := t.opts.Base.(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(req *http.Request) (resp *http.Response, err error) {
	if req.URL == nil {
		httpx.CloseBody(req)
		return nil, errors.New("upstream: the request has no URL")
	}
	observed := t.opts.OnRequest != nil || t.opts.Logger != nil
	var began time.Time
	if observed {
		began = time.Now()
	}
	c := &call{t: t, req: withoutStrayCredentials(req), writes: !reads(req), given: timeLeft(req.Context())}
	switch {
	case c.writes:
		resp, err = c.write()
	case !t.opts.DisableMerging && mergeable(req):
		resp, err = c.merge()
	default:
		resp, err = c.run()
	}
	if err == nil {
		resp.Request = req
	} else if _, tells := err.(interface{ Timeout() bool }); !tells && errors.Is(err, context.DeadlineExceeded) {
		err = timeoutError{err}
	}
	if observed {
		t.report(req.Context(), c.event(began, resp, err))
	}
	return resp, err
}

func (t *Transport) report(ctx context.Context, e Event) {
	if t.opts.Logger != nil {
		t.opts.Logger.LogAttrs(ctx, slog.LevelDebug, "upstream: request",
			slog.String("method", e.Method), slog.String("host", e.Host), slog.Int("status", e.StatusCode),
			slog.Int("attempts", e.Attempts), slog.Bool("merged", e.Merged), slog.Duration("duration", e.Duration))
	}
	if t.opts.OnRequest != nil {
		t.opts.OnRequest(ctx, e)
	}
}

func (c *call) event(began time.Time, resp *http.Response, err error) Event {
	e := Event{
		Method: cmp.Or(c.req.Method, http.MethodGet), Host: c.req.URL.Host,
		Attempts: c.sent, Merged: c.merged, Err: err, Duration: time.Since(began),
	}
	if resp != nil {
		e.StatusCode = resp.StatusCode
	}
	return e
}

// limitKey takes the caller's request, which has no OAuth token: a renewal
// must not hand out a fresh allowance.
func (t *Transport) limitKey(req *http.Request) string {
	if t.opts.LimitKey != nil {
		return t.opts.LimitKey(req)
	}
	key := hostKey(req)
	for _, name := range [...]string{"Authorization", "X-Api-Key", "Api-Key"} {
		if values := req.Header[name]; len(values) > 0 {
			key = strings.Join(append([]string{key}, values...), "\n")
		}
	}
	if t.opts.Tokens != nil && (t.source == nil || t.source.Grant() == oauth.PerPrincipal) {
		key += "\n\n" + principal.From(req.Context())
	}
	return key
}
