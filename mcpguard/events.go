package mcpguard

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/mcpguard/internal/redact"
)

// RequestEvent describes a request that has been answered. Method, Tool,
// Outcome, Code and Status each have a bounded set of values.
type RequestEvent struct {
	RequestID string
	// Method is "unknown" for a request that was rejected before it was read.
	Method string
	// Tool is "" unless a tool that exists was called.
	Tool      string
	Principal string
	Start     time.Time
	Duration  time.Duration
	// Outcome is ok, tool_error, protocol_error, input_required, replayed,
	// rejected, not_signed_in, not_allowed, rate_limited, unavailable, timeout,
	// cancelled, internal_error, declined, unconfirmed, key_conflict or
	// outcome_unknown.
	Outcome string
	// Code is the JSON-RPC error code, or 0 if there was none. An error that
	// its handler gave no code counts as -32603.
	Code int64
	// Status is the HTTP status of a rejected request, and otherwise 0.
	Status int
}

// SessionEvent describes a change in the HTTP sessions. It leaves out the
// session's id, which is a credential.
type SessionEvent struct {
	// Change is "opened", "closed" or "refused".
	Change string
	// Reason is the name of a session.Reason, for a session that closed.
	Reason    string
	Principal string
	// Age is how long a closed session lived.
	Age time.Duration
	// Sessions is how many are live afterwards.
	Sessions int
}

// Stats counts the requests since a [Guard] was made, as [RequestEvent] describes them.
type Stats struct {
	Methods  map[string]int64 `json:"methods"`
	Outcomes map[string]int64 `json:"outcomes"`
	Codes    map[int64]int64  `json:"codes"`
	// Sessions is the number of live HTTP sessions.
	Sessions int `json:"sessions"`
}

// Stats returns a copy of the counts.
func (g *Guard) Stats() Stats {
	g.statsMu.Lock()
	stats := Stats{Methods: maps.Clone(g.stats.Methods), Outcomes: maps.Clone(g.stats.Outcomes), Codes: maps.Clone(g.stats.Codes)}
	g.statsMu.Unlock()
	if g.sessions != nil {
		stats.Sessions = g.sessions.store.Len()
	}
	return stats
}

// event describes c before it is answered.
func (c *call) event(method string, start time.Time) RequestEvent {
	e := RequestEvent{RequestID: c.id, Method: method, Principal: c.caller.Principal, Start: start}
	if c.tool != nil {
		e.Tool = c.tool.Name
	}
	return e
}

// observe reports the answer to a request.
func (g *Guard) observe(ctx context.Context, e RequestEvent, res mcp.Result, err error) {
	e.Duration, e.Outcome = time.Since(e.Start), outcomeOf(res, err)
	if err != nil {
		wire, _ := errors.AsType[*jsonrpc.Error](err)
		e.Code = cmp.Or(cmp.Or(wire, &jsonrpc.Error{}).Code, jsonrpc.CodeInternalError)
	}
	var cause error
	if r := refusalOf(res, err); r != nil {
		cause = r.cause
	}
	g.report(ctx, e, cause)
}

// report counts and logs e. The cause is what the client was not told.
func (g *Guard) report(ctx context.Context, e RequestEvent, cause error) {
	g.statsMu.Lock()
	g.stats.Methods[e.Method]++
	g.stats.Outcomes[e.Outcome]++
	if e.Code != 0 {
		g.stats.Codes[e.Code]++
	}
	g.statsMu.Unlock()
	if level := e.level(); g.opts.Logger.Enabled(ctx, level) {
		g.opts.Logger.LogAttrs(ctx, level, "mcp request", e.attrs(cause)...)
	}
	if g.opts.OnRequest != nil {
		g.opts.OnRequest(ctx, e)
	}
}

func (e RequestEvent) level() slog.Level {
	switch e.Outcome {
	case outcomeOK, outcomeReplayed, outcomeInputRequired, outcomeDeclined, outcomeCancelled:
		if isUpkeep(e.Method) {
			return slog.LevelDebug
		}
		return slog.LevelInfo
	case outcomeInternal:
		return slog.LevelError
	}
	return slog.LevelWarn
}

func (e RequestEvent) attrs(cause error) []slog.Attr {
	attrs := []slog.Attr{
		slog.String("request_id", e.RequestID), slog.String("method", e.Method),
		slog.String("outcome", e.Outcome), slog.Duration("duration", e.Duration),
	}
	if e.Tool != "" {
		attrs = append(attrs, slog.String("tool", e.Tool))
	}
	if e.Principal != "" {
		attrs = append(attrs, slog.String("principal", e.Principal))
	}
	if e.Code != 0 {
		attrs = append(attrs, slog.Int64("code", e.Code))
	}
	if e.Status != 0 {
		attrs = append(attrs, slog.Int("status", e.Status))
	}
	if cause != nil {
		attrs = append(attrs, slog.String("error", redact.Text(cause.Error())))
	}
	return attrs
}
