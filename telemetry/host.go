package telemetry

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/appweft/appweft/appdata"
	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/llm"
)

// Host returns opts with hooks that report turns, tokens and how well replies
// were read, and with those of [Telemetry.Gateway].
func (t *Telemetry) Host(opts *host.Options) *host.Options {
	return wire(t, opts, func(o *host.Options) {
		o.Gateway = t.Gateway(o.Gateway)
		theirs := o.OnTurnStart
		o.OnTurnStart = func(ctx context.Context, r host.TurnReport) context.Context {
			if ctx = t.start(ctx, trace.SpanKindInternal, "turn "+t.channel(r.Channel).Value.AsString()); theirs != nil {
				return theirs(ctx, r)
			}
			return ctx
		}
		add(&o.OnTurn, t.endTurn)
		add(&o.OnParse, t.parsed)
	})
}

func (t *Telemetry) endTurn(ctx context.Context, r host.TurnReport) {
	channel := t.channel(r.Channel)
	failure := kindOf(r.Err, kind{llm.ErrTokenLimit, "token_limit"}, kind{llm.ErrInterrupted, "interrupted"}, kind{host.ErrClosed, "cancelled"})
	attrs := []attribute.KeyValue{channel, t.labels.bounded(keyApp, r.App), keyError.String(failure)}
	t.turns.record(ctx, r.Duration, attrs...)
	t.tokens.add(ctx, max(0, r.Usage.InputTokens), channel, keyTokenType.String("input"))
	t.tokens.add(ctx, max(0, r.Usage.OutputTokens), channel, keyTokenType.String("output"))
	end(t.started(ctx, trace.SpanKindInternal), append(attrs,
		attribute.Int("gen_ai.usage.input_tokens", r.Usage.InputTokens), attribute.Int("gen_ai.usage.output_tokens", r.Usage.OutputTokens))...)
}

// RecordParse reports what appdata.Parse or a schema's Read returned, for a
// program that reads replies without package host.
func (t *Telemetry) RecordParse(ctx context.Context, channel string, res appdata.Result, err error) {
	t.parsed(ctx, host.ParseReport{Channel: channel, Outcome: res.Outcome, Repairs: res.Repairs, Err: err})
}

func (t *Telemetry) parsed(ctx context.Context, r host.ParseReport) {
	channel := t.channel(r.Channel)
	attrs := []attribute.KeyValue{channel, keyOutcome.String(parseOutcome(r)), keyCorrection.Bool(r.Correction)}
	t.replies.add(ctx, 1, attrs...)
	note(ctx, "appweft.parse", attrs...)
	counts := map[appdata.RepairKind]int{}
	for _, repair := range r.Repairs {
		counts[repair.Kind]++
	}
	for repair, n := range counts {
		t.repairs.add(ctx, n, channel, t.labels.bounded(keyRepair, string(repair)))
	}
}

// parseOutcome splits "none", which may or may not be a failure, and tells data
// that breaks its schema from data that could be used.
func parseOutcome(r host.ParseReport) string {
	switch {
	case r.Err == nil:
		return r.Outcome.String()
	case errors.Is(r.Err, appdata.ErrNoData):
		return "no_block"
	case errors.Is(r.Err, appdata.ErrIncomplete):
		return "incomplete"
	case errors.Is(r.Err, schema.ErrInvalid):
		return "invalid"
	}
	return "malformed"
}

func (t *Telemetry) channel(id string) attribute.KeyValue { return t.labels.bounded(keyChannel, id) }

// Gateway returns opts with hooks that report each tool call, and send its
// trace context to the server.
func (t *Telemetry) Gateway(opts *gateway.Options) *gateway.Options {
	return wire(t, opts, func(o *gateway.Options) {
		theirs := o.OnCallStart
		o.OnCallStart = func(ctx context.Context, meta mcp.Meta) context.Context {
			ctx = t.start(ctx, trace.SpanKindClient, methodCallTool)
			if t.propagator.Inject(ctx, metaCarrier(meta)); theirs != nil {
				return theirs(ctx, meta)
			}
			return ctx
		}
		add(&o.OnCall, t.endCall)
	})
}

var (
	// refusals are the gateway's own: the server saw no call.
	refusals = []kind{{gateway.ErrNotAllowed, "not_allowed"}, {gateway.ErrDeclined, "declined"}, {gateway.ErrNotReadOnly, "not_read_only"}}
	failures = []kind{
		{gateway.ErrOutcomeUnknown, "outcome_unknown"}, {gateway.ErrUnavailable, "unavailable"},
		{gateway.ErrInvalidResult, "invalid_result"}, {gateway.ErrRejected, "rejected"},
	}
)

func (t *Telemetry) endCall(ctx context.Context, e gateway.CallEvent) {
	failure, refused := kindOf(e.Err, failures...), false
	if i := slices.IndexFunc(refusals, func(k kind) bool { return errors.Is(e.Err, k.err) }); i >= 0 {
		failure, refused = refusals[i].label, true
	} else if e.IsError {
		failure = toolError
	}
	server, caller := t.labels.bounded(keyServer, e.Server), t.labels.bounded(keyCaller, string(e.Caller))
	outcome := keyOutcome.String(cmp.Or(failure, "ok"))
	t.gatewayCalls.add(ctx, 1, server, caller, outcome)

	name, attrs := t.operation(methodCallTool, e.Tool)
	if said, ok := errors.AsType[*jsonrpc.Error](e.Err); ok && errors.Is(e.Err, gateway.ErrRejected) {
		code := t.labels.code(said.Code)
		attrs, failure = append(attrs, code), cmp.Or(code.Value.AsString(), failure)
	}
	attrs = append(attrs, server, keyError.String(failure))
	if e.Tool != "" && !refused {
		t.clientRequests.record(ctx, e.Duration, attrs...)
	}
	span := t.started(ctx, trace.SpanKindClient)
	span.SetName(name) // only now is the tool known to exist
	end(span, append(attrs, caller, outcome)...)
}
