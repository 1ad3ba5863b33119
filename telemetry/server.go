package telemetry

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/appweft/appweft/mcpguard"
)

const (
	methodCallTool = "tools/call"
	toolError      = "tool_error"
)

// Guard returns opts with hooks that report each request and HTTP session. A
// handler's context holds the request's span, whose parent is the client's.
func (t *Telemetry) Guard(opts *mcpguard.Options) *mcpguard.Options {
	return wire(t, opts, func(o *mcpguard.Options) {
		theirs := o.OnRequestStart
		o.OnRequestStart = func(ctx context.Context, e mcpguard.RequestEvent, req mcp.Request) context.Context {
			if ctx = t.startRequest(ctx, e, req); theirs != nil {
				return theirs(ctx, e, req)
			}
			return ctx
		}
		add(&o.OnRequest, t.endRequest)
		addPlain(&o.OnSession, t.serverSession)
	})
}

func (t *Telemetry) startRequest(ctx context.Context, e mcpguard.RequestEvent, req mcp.Request) context.Context {
	if req.GetSession().ID() != "" {
		// The SDK gives every request of a session the context of its first.
		ctx = trace.ContextWithSpanContext(ctx, trace.SpanContext{})
	}
	if extra := req.GetExtra(); extra != nil && !trace.SpanContextFromContext(ctx).IsValid() {
		ctx = t.propagator.Extract(ctx, propagation.HeaderCarrier(extra.Header))
	}
	transport := trace.SpanContextFromContext(ctx)
	if mcp.HasParams(req) {
		ctx = t.propagator.Extract(ctx, metaCarrier(req.GetParams().GetMeta()))
	}
	var links []trace.Link
	if transport.IsValid() && !transport.Equal(trace.SpanContextFromContext(ctx)) {
		links = []trace.Link{{SpanContext: transport}}
	}
	name, attrs := t.operation(e.Method, e.Tool)
	attrs = append(attrs, keyRequestID.String(e.RequestID))
	if r, ok := req.(interface{ ProtocolVersion() string }); ok {
		attrs = append(attrs, t.labels.bounded(keyVersion, r.ProtocolVersion()))
	}
	return t.start(ctx, trace.SpanKindServer, name,
		trace.WithTimestamp(e.Start), trace.WithLinks(links...), trace.WithAttributes(present(attrs)...))
}

func (t *Telemetry) endRequest(ctx context.Context, e mcpguard.RequestEvent) {
	_, attrs := t.operation(e.Method, e.Tool)
	code := t.labels.code(e.Code)
	attrs = append(attrs, code, keyOutcome.String(e.Outcome), keyError.String(serverError(e, code.Value.AsString())))
	t.serverRequests.record(ctx, e.Duration, attrs...)
	if e.Status == 0 { // one that was rejected over HTTP never started
		end(t.started(ctx, trace.SpanKindServer), attrs...)
	}
}

// serverError returns the error type of a request, or "" if the server did well.
func serverError(e mcpguard.RequestEvent, code string) string {
	const codeResourceNotFound = -32002
	switch e.Code {
	case 0:
	case jsonrpc.CodeParseError, jsonrpc.CodeInvalidRequest, jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidParams, codeResourceNotFound:
		return "" // by the conventions, the client's mistakes are not the server's errors
	default:
		return code
	}
	switch {
	case e.Status != 0:
		return strconv.Itoa(e.Status)
	case e.Outcome == "ok", e.Outcome == "replayed", e.Outcome == "input_required":
		return ""
	}
	return toolError
}

func (t *Telemetry) serverSession(ctx context.Context, e mcpguard.SessionEvent) {
	switch e.Change {
	case "opened":
		t.liveSessions.add(ctx, 1)
	case "closed":
		t.liveSessions.add(ctx, -1)
		t.serverSessions.record(ctx, e.Age, keyReason.String(e.Reason))
	case "refused":
		t.refusedSessions.add(ctx, 1)
	}
}

// operation returns the span name and the labels of an MCP request. The SDK
// reads only the methods that it knows, so those need no bound.
func (t *Telemetry) operation(method, tool string) (name string, attrs []attribute.KeyValue) {
	if method == "unknown" {
		method = other
	}
	attrs = []attribute.KeyValue{keyMethod.String(method)}
	if method != methodCallTool {
		return method, attrs
	}
	named := t.labels.bounded(keyTool, tool)
	return strings.TrimSpace(method + " " + named.Value.AsString()), append(attrs, named, keyOperation.String("execute_tool"))
}

// metaCarrier holds a trace context in a request's _meta, under keys without a prefix.
type metaCarrier mcp.Meta

func (m metaCarrier) Get(key string) string {
	text, _ := m[key].(string)
	return text
}

func (m metaCarrier) Set(key, value string) { m[key] = value }

func (m metaCarrier) Keys() []string { return slices.Collect(maps.Keys(m)) }
