package mcpguard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/mcpguard/internal/catalog"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/ratelimit"
)

// The outcomes, as events, logs, audit records and clients see them.
const (
	outcomeOK            = "ok"
	outcomeToolError     = "tool_error"
	outcomeProtocolError = "protocol_error"
	outcomeInputRequired = "input_required"
	outcomeReplayed      = "replayed"
	outcomeRejected      = "rejected"
	outcomeNotSignedIn   = "not_signed_in"
	outcomeNotAllowed    = "not_allowed"
	outcomeRateLimited   = "rate_limited"
	outcomeUnavailable   = "unavailable"
	outcomeTimeout       = "timeout"
	outcomeCancelled     = "cancelled"
	outcomeInternal      = "internal_error"
	outcomeDeclined      = "declined"
	outcomeUnconfirmed   = "unconfirmed"
	outcomeKeyConflict   = "key_conflict"
	outcomeUnknown       = "outcome_unknown"
)

// Names in a tool result's _meta.
const (
	metaOutcome    = "appweft/outcome"
	metaRetryAfter = "appweft/retryAfterMs"
	metaReplayed   = "appweft/replayed"
)

// refusal is an answer in the guard's own words, fit for a model to read.
type refusal struct {
	outcome string
	advice  string
	wait    time.Duration // until trying again may work; zero if unknown
	cause   error         // for logs only
}

func (r *refusal) Error() string {
	if r.wait > 0 {
		return fmt.Sprintf("%s Wait %d s before trying again.", r.advice, (r.wait-1)/time.Second+1)
	}
	return r.advice
}

// Unwrap gives the SDK the code to send.
func (r *refusal) Unwrap() []error {
	errs := []error{&jsonrpc.Error{Code: r.code()}}
	if r.cause != nil {
		errs = append(errs, r.cause)
	}
	return errs
}

// code borrows from HTTP: the SDK gives meanings to JSON-RPC's reserved range.
func (r *refusal) code() int64 {
	switch r.outcome {
	case outcomeNotSignedIn:
		return http.StatusUnauthorized
	case outcomeNotAllowed:
		return http.StatusForbidden
	case outcomeRateLimited:
		return http.StatusTooManyRequests
	case outcomeUnavailable, outcomeCancelled:
		return http.StatusServiceUnavailable
	case outcomeTimeout:
		return http.StatusGatewayTimeout
	}
	return jsonrpc.CodeInternalError
}

// answer makes r a tool error, which the model gets to see, or for any other
// request a protocol error.
func (r *refusal) answer(req mcp.Request) (mcp.Result, error) {
	call, ok := req.(*mcp.CallToolRequest)
	if !ok {
		return nil, r
	}
	res := newResult(call, "complete")
	res.SetError(r)
	res.Meta = mcp.Meta{metaOutcome: r.outcome}
	if r.wait > 0 {
		res.Meta[metaRetryAfter] = r.wait.Milliseconds() + 1
	}
	return res, nil
}

// newResult returns an empty result of a type, where req's protocol has types.
// The SDK sets the type only on what a tool returns, and on what it decodes.
func newResult(req *mcp.CallToolRequest, resultType string) *mcp.CallToolResult {
	res := new(mcp.CallToolResult)
	if stateless(req) {
		_ = json.Unmarshal([]byte(`{"resultType":"`+resultType+`"}`), res) // cannot fail
	}
	return res
}

// failureOf returns the error behind an answer, if it is known.
func failureOf(res mcp.Result, err error) error {
	if result, _ := res.(*mcp.CallToolResult); err == nil && result != nil && result.IsError {
		return result.GetError()
	}
	return err
}

func refusalOf(res mcp.Result, err error) *refusal {
	r, _ := errors.AsType[*refusal](failureOf(res, err))
	return r
}

func outcomeOf(res mcp.Result, err error) string {
	result, _ := res.(*mcp.CallToolResult)
	switch r := refusalOf(res, err); {
	case r != nil:
		return r.outcome
	case err != nil:
		return outcomeProtocolError
	case result == nil:
		return outcomeOK
	case result.Meta[metaReplayed] == true:
		return outcomeReplayed
	case result.InputRequests != nil:
		return outcomeInputRequired
	case result.IsError:
		return outcomeToolError
	}
	return outcomeOK
}

// ExplainErrors replaces the errors of breakers, limits, tokens, access checks,
// deadlines and the network with advice on what to do next, which names no
// address or other internal. Any other error stays as its handler wrote it.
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
	r := &refusal{}
	switch {
	case errors.Is(err, ErrNotSignedIn):
		r = notSignedIn()
	case errors.Is(err, ErrNotAllowed):
		r = notAllowed("")
	case errors.Is(err, oauth.ErrReauthorize):
		r.outcome, r.advice = outcomeNotSignedIn, "The user's account is not connected, or its authorization has ended. Ask the user to sign in again; retrying will not help until then."
	case errors.Is(err, ratelimit.ErrLimited):
		r.outcome, r.advice = outcomeRateLimited, "Too many requests: a rate limit was reached."
	case errors.Is(err, context.DeadlineExceeded):
		r.outcome, r.advice = outcomeTimeout, "The request timed out."+c.aftermath(err)
	case errors.Is(err, context.Canceled):
		r.outcome, r.advice = outcomeCancelled, "The request was cancelled before it finished."+c.aftermath(err)
	case errors.Is(err, breaker.ErrOpen), errors.Is(err, oauth.ErrNoToken), isNetwork(err):
		r.outcome, r.advice = outcomeUnavailable, "A service that this depends on is unavailable. Tell the user; do not make up its data."+c.aftermath(err)
	default:
		return nil
	}
	return r.because(err)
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
