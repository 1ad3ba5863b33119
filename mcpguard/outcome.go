package mcpguard

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/internal/rounds"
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

// notRun refuses a request because a part of the guard is not working.
func notRun(cause error) *refusal {
	return &refusal{
		outcome: outcomeUnavailable,
		advice:  "The server cannot take this request at the moment, so nothing was done. Try again later.",
		cause:   SafeToRepeat(cause),
	}
}

// answer makes r a tool error, which the model gets to see, or for any other
// request a protocol error.
func (r *refusal) answer(req mcp.Request) (mcp.Result, error) {
	if _, ok := req.(*mcp.CallToolRequest); !ok {
		return nil, r
	}
	res := &mcp.CallToolResult{Meta: mcp.Meta{metaOutcome: r.outcome}}
	res.SetError(r)
	if r.wait > 0 {
		res.Meta[metaRetryAfter] = r.wait.Milliseconds() + 1
	}
	return res, nil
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
	case rounds.Unfinished(result):
		return outcomeInputRequired
	case result.IsError:
		return outcomeToolError
	}
	return outcomeOK
}
