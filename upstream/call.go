package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/internal/httpx"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/retry"
)

// call is one request on its way through the parts. To the oauth.Transport in
// their middle, it is both the tokens and the base.
type call struct {
	t      *Transport
	req    *http.Request
	writes bool
	merged bool
	begun  bool // the request's own body has been handed on
	sent   int
	given  time.Duration // from the request's start until its deadline

	// The token that merging looked at, kept for the first attempt.
	token    *oauth2.Token
	tokenErr error

	// The outcome of the last attempt that was sent. A response stays open until
	// another attempt is sent, because it may turn out to be the answer.
	resp    *http.Response
	err     error
	verdict Verdict

	flight flight
}

// run makes the attempts and returns what the caller should see.
func (c *call) run() (*http.Response, error) {
	ctx := c.req.Context()
	err := c.t.retrier.Do(ctx, c.try)
	if !c.begun {
		httpx.CloseBody(c.req)
	}
	if err == nil {
		return c.resp, nil
	}
	if c.resp != nil {
		if ctx.Err() == nil && errors.Is(err, ErrStatus) {
			return c.resp, nil
		}
		c.resp.Body.Close()
	}
	return nil, err
}

// try makes one attempt, and tells the retrier how it went.
func (c *call) try(context.Context) error {
	req := c.req
	if c.begun {
		var err error
		if req, err = httpx.Rewind(req); err != nil {
			return c.refused(fmt.Errorf("upstream: rewinding the request body: %w", err))
		}
	}
	c.begun = true
	var err error
	if c.t.opts.Tokens == nil {
		_, err = c.RoundTrip(req) //nolint:bodyclose // kept in c.resp
	} else {
		signer := oauth.Transport{Tokens: c, Base: c}
		_, err = signer.RoundTrip(req) //nolint:bodyclose // kept in c.resp
	}
	switch {
	case err != nil && !errors.Is(err, errInFlight):
		return c.refused(err)
	case err == nil && !c.verdict.Retry && c.verdict.Health != breaker.Failure:
		return nil
	case c.verdict.Retry && httpx.Replayable(c.req) && c.t.opts.Repeatable(c.req):
		return c.failure()
	}
	return retry.Permanent(c.failure())
}

// errInFlight stands in for call.err on its way through the oauth.Transport.
var errInFlight = errors.New("upstream: the attempt failed")

// failure returns the last attempt that was sent as an error, or nil if none was.
func (c *call) failure() error {
	if c.resp != nil {
		return newStatusError(c.resp)
	}
	return c.err
}

// refused handles an attempt that was stopped before it could be sent.
func (c *call) refused(err error) error {
	if c.resp != nil && !c.verdict.Retry {
		c.resp = nil // a 401 that the oauth.Transport has closed
	}
	if tokenErr, ok := errors.AsType[*oauth.TokenError](err); ok {
		if tokenErr.Temporary() && httpx.Replayable(c.req) {
			return err // even a write may try again, since none was made
		}
		return retry.Permanent(err)
	}
	// What the server last said is more use than the refusal that it caused.
	if last := c.failure(); last != nil {
		return retry.Permanent(last)
	}
	return retry.Permanent(err)
}

// RoundTrip sends one attempt through the breaker and the limit.
func (c *call) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, opts := req.Context(), &c.t.opts
	var permit breaker.Permit
	defer permit.Done(breaker.Ignored)
	if err := c.admit(ctx, &permit); err != nil {
		httpx.CloseBody(req)
		return nil, err
	}
	if c.resp != nil && c.verdict.Retry {
		httpx.Discard(c.resp)
	}
	var began time.Time
	if opts.OnAttempt != nil {
		began = time.Now()
	}
	c.sent++
	a := &attempt{t: c.t, writes: c.writes}
	// One that has spent most of its time on waits tells little by running out of it.
	hurried := timeLeft(ctx) < c.given/2
	c.resp, c.err = a.send(req)
	if end := ctx.Err(); c.err != nil && (errors.Is(end, context.Canceled) || end != nil && hurried || a.uploadFailed()) {
		c.verdict = Verdict{Health: breaker.Ignored}
	} else {
		c.verdict = opts.Classify(c.resp, c.err)
	}
	permit.Done(c.verdict.Health)
	if opts.OnAttempt != nil {
		opts.OnAttempt(ctx, c.event(began, c.resp, c.err))
	}
	if c.err != nil {
		return nil, errInFlight
	}
	return c.resp, nil
}

// timeLeft returns zero if ctx has no deadline.
func timeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return 0
}

func (c *call) admit(ctx context.Context, permit *breaker.Permit) (err error) {
	if !c.t.opts.DisableBreaker {
		if *permit, err = c.t.opts.Breakers.Get(hostKey(c.req)).Allow(ctx); err != nil {
			return err
		}
	}
	if c.t.limiter != nil {
		if deadline, ok := ctx.Deadline(); ok {
			ctx = halfway{ctx, deadline.Add(-time.Until(deadline) / 2)}
		}
		return c.t.limiter.Wait(ctx, c.t.limitKey(c.req))
	}
	return nil
}

// halfway shows the limiter an earlier deadline. In a full queue each permit
// would otherwise come too late to use, and a healthy host would get the blame.
type halfway struct {
	context.Context
	deadline time.Time
}

func (h halfway) Deadline() (time.Time, bool) { return h.deadline, true }

// Covers implements oauth.Tokens.
func (c *call) Covers(u *url.URL) bool { return c.t.opts.Tokens.Covers(u) }

// Token implements oauth.Tokens.
func (c *call) Token(ctx context.Context) (*oauth2.Token, error) {
	token, err := c.token, c.tokenErr
	if token == nil && err == nil {
		return c.t.opts.Tokens.Token(ctx)
	}
	c.token, c.tokenErr = nil, nil
	return token, err
}

// Invalidate implements oauth.Tokens.
func (c *call) Invalidate(ctx context.Context, token *oauth2.Token) {
	c.verdict.Retry = false // a 401 gets its one replay, whatever Classify said
	c.t.opts.Tokens.Invalidate(ctx, token)
}
