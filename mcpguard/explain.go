package mcpguard

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/mcpguard/internal/catalog"
	"github.com/appweft/appweft/mcpguard/internal/redact"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/upstream"
)

// ExplainErrors replaces the errors of breakers, limits, tokens, access checks,
// deadlines, the network and an [upstream.StatusError] of 401, 403, 408, 429 or
// 5xx with advice on what to do next, which names no address or other internal.
// Any other error stays as its handler wrote it.
func ExplainErrors() mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		tools := catalog.New(next)
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			res, err := next(ctx, method, req)
			cause := failureOf(res, err)
			if cause == nil || refusalOf(res, err) != nil {
				return res, err
			}
			_, c := describe(ctx, req, tools)
			if r := explain(c, cause); r != nil {
				return r.answer(req)
			}
			return res, err
		}
	}
}

// explain returns the advice for err, or nil if it is of no known kind.
func explain(c *call, err error) *refusal {
	r, status := &refusal{}, 0
	if e, ok := errors.AsType[*upstream.StatusError](err); ok {
		status = e.StatusCode
	}
	switch {
	case errors.Is(err, ErrNotSignedIn):
		r = notSignedIn()
	case errors.Is(err, ErrNotAllowed):
		r = notAllowed(reason(err))
	case status == http.StatusForbidden:
		r = notAllowed("")
	case errors.Is(err, oauth.ErrReauthorize), status == http.StatusUnauthorized:
		r.outcome, r.advice = outcomeNotSignedIn, "The user's account is not connected, or its authorization has ended. Ask the user to sign in again; retrying will not help until then."
	case errors.Is(err, ratelimit.ErrLimited), status == http.StatusTooManyRequests:
		r.outcome, r.advice = outcomeRateLimited, "Too many requests: a rate limit was reached."
	case errors.Is(err, context.DeadlineExceeded), status == http.StatusRequestTimeout:
		r.outcome, r.advice = outcomeTimeout, "The request timed out."+c.aftermath(err)
	case errors.Is(err, context.Canceled):
		r.outcome, r.advice = outcomeCancelled, "The request was cancelled before it finished."+c.aftermath(err)
	case errors.Is(err, breaker.ErrOpen), errors.Is(err, oauth.ErrNoToken), isNetwork(err), status >= http.StatusInternalServerError:
		r.outcome, r.advice = outcomeUnavailable, "A service that this depends on is unavailable. Tell the user; do not make up its data."+c.aftermath(err)
	default:
		return nil
	}
	return r.because(err)
}

// reason returns the words that a handler wrote after ErrNotAllowed.
func reason(err error) string {
	_, words, _ := strings.Cut(err.Error(), ErrNotAllowed.Error()+": ")
	if words == "" || isNetwork(err) {
		return ""
	}
	return "Reason: " + strings.TrimSuffix(redact.Text(words), ".") + ". "
}

// isNetwork does not ask for a net.Error, which any system error is.
func isNetwork(err error) bool {
	return errors.As(err, new(*net.OpError)) || errors.As(err, new(*net.DNSError)) || isHTTP(err)
}

func isHTTP(err error) bool {
	urlErr, ok := errors.AsType[*url.Error](err)
	return ok && urlErr.Op != "parse"
}

// because notes the cause of r, and when that says to try again.
func (r *refusal) because(err error) *refusal {
	r.cause = err
	var timed interface{ RetryAfter() time.Duration }
	if errors.As(err, &timed) {
		r.wait = timed.RetryAfter()
	}
	return r
}

// aftermath is the advice for a call that broke off with err.
func (c *call) aftermath(err error) string {
	if c.tool == nil || c.readOnly() || isSafeToRepeat(err) {
		return " It is safe to try again later."
	}
	return " It may have taken effect: check before you repeat it."
}
