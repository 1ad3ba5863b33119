package telemetry_test

import (
	"context"
	"errors"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"

	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/llmtest"
	"github.com/appweft/appweft/telemetry"
	"github.com/appweft/appweft/upstream"
)

func block(data string) string { return "<!--APP_DATA:" + data + ":END_APP_DATA-->" }

func TestOneTraceFromTurnToUpstream(t *testing.T) { documented(t, turns) }

func turns(t *testing.T, r *rig) {
	api, server := newAPI(t), newServer()
	client := must(upstream.NewClient(r.Upstream(&upstream.Options{OAuth: api.Config()})))
	addTool(server, "list", func(ctx context.Context) error { return get(ctx, client, api.URL+"/items") })
	channels := must(channel.New([]channel.Channel{{
		ID: "crm", Name: "CRM", Icon: "👥", Category: "SALES", Description: "Contacts and deals",
		SystemPrompt: "You look after the contact list.", Servers: []string{"crm"}, DefaultApp: "contacts",
		Apps: []channel.App{{ID: "contacts", Name: "Contacts", Icon: "📋", Type: "data-grid"}},
	}}, nil))
	model := llmtest.Script(
		llmtest.Call("list", "{}"),
		llmtest.Reply{Text: block(`{"data":[{"name":"secret-name",},],"meta":{}}`), Usage: llm.Usage{InputTokens: 30, OutputTokens: 4}},
		llmtest.Reply{Text: "secret-reply", Err: llm.ErrInterrupted},
	)
	var own []string
	h := must(host.New(channels, model, r.Host(&host.Options{
		Servers:     []gateway.Server{gateway.HTTP("crm", r.serve(server, nil), nil)},
		OnTurnStart: func(ctx context.Context, _ host.TurnReport) context.Context { own = append(own, "start"); return ctx },
		OnTurn:      func(context.Context, host.TurnReport) { own = append(own, "end") },
	})))
	defer h.Close()
	thread := must(h.Open(t.Context(), "secret-user", host.Target{Channel: "crm"}))
	send := func() (err error) {
		for _, failure := range h.Send(t.Context(), "secret-user", thread.ID, "secret-message") {
			err = failure
		}
		return err
	}

	require.NoError(t, send())
	assert.Equal(t, []string{"start", "end"}, own)
	called, served := r.span(trace.SpanKindClient, "tools/call list"), r.span(trace.SpanKindServer, "tools/call list")
	r.expectChild(r.span(trace.SpanKindInternal, "turn crm"), called)
	r.expectChild(called, served)
	r.expectChild(served, r.span(trace.SpanKindClient, "GET"))
	r.expect(1, "mcp.client.operation.duration", "gen_ai.tool.name=list", "appweft.server=crm", "error.type=")
	r.expect(1, "appweft.parse.replies", "appweft.channel=crm", "appweft.outcome=repaired", "appweft.correction=false")
	r.expect(2, "appweft.parse.repairs", "appweft.repair=extra-comma")
	r.expect(30, "appweft.model.tokens", "gen_ai.token.type=input")
	r.expect(4, "appweft.model.tokens", "gen_ai.token.type=output")

	require.Error(t, send())
	r.expect(1, "appweft.turn.duration", "appweft.app=contacts", "error.type=")
	r.expect(1, "appweft.turn.duration", "error.type=interrupted")
}

func TestGateway(t *testing.T) { documented(t, calls) }

func calls(t *testing.T, r *rig) {
	server := newServer()
	mcp.AddTool(server, &mcp.Tool{Name: "deletes"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return nil, nil, nil
	})
	down := gateway.Server{Name: "down", Transport: func(context.Context, string) (mcp.Transport, error) { return nil, errors.New("secret-address") }}
	g := must(gateway.New([]gateway.Server{gateway.InProcess("local", server), down}, r.Gateway(nil)))
	defer g.Close()
	scope := gateway.Scope{Principal: "secret-user", Caller: gateway.View, Servers: []string{"local", "down"}}
	for outcome, call := range map[string]gateway.Call{
		"ok": {Server: "local", Tool: "works"}, "tool_error": {Server: "local", Tool: "fails"}, "rejected": {Server: "local", Tool: "breaks"},
		"declined": {Server: "local", Tool: "deletes"}, "not_allowed": {Server: "local", Tool: "secret-invention"},
		"unavailable": {Server: "down", Tool: "works"},
	} {
		_, _ = g.Call(t.Context(), scope, call)
		r.expect(1, "appweft.gateway.calls", "appweft.outcome="+outcome, "appweft.server="+call.Server, "appweft.caller=view")
	}
	r.expect(3, "mcp.client.operation.duration", "appweft.server=local")
	r.expect(1, "mcp.client.operation.duration", "error.type=7", "rpc.response.status_code=7")
}

func TestParseOutcomes(t *testing.T) {
	r, grid := newRig(t, telemetry.Options{}), must(schema.Builtin("data-grid"))
	const good = `{"data":[],"meta":{}}`
	for outcome, reply := range map[string]string{
		"exact": block(good), "repaired": block(`{'data':[],'meta':{}}`), "unmarked": good, "no_block": "Hello.",
		"incomplete": `<!--APP_DATA:{"data":[{"a":1},{"a`, "malformed": block(`{"data": ]:[ }{`), "invalid": block(`{"data":7}`),
	} {
		res, err := grid.Read(reply)
		r.RecordParse(t.Context(), "crm", res, err)
		r.expect(1, "appweft.parse.replies", "appweft.outcome="+outcome)
	}
}
