package mcpguard_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/ratelimit"
)

func TestADestructiveToolNeedsAYes(t *testing.T) {
	everywhere(t, func(r *rig) {
		runs := r.tool("wipe", destroy, nil)
		r.start(nil)
		unticked := &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: args{"confirm": false}}, nil
		}}
		for _, no := range []*mcp.ClientOptions{saying("decline", nil), saying("cancel", nil), unticked} {
			assert.Equal(r, "declined", r.connect("", no).call("wipe", nil).outcome)
		}
		assert.Equal(r, "unconfirmed", r.connect("", nil).call("wipe", args{"confirm": true}).outcome)
		assert.Zero(r, runs.Load())

		var asked []string
		assert.Equal(r, ok("run 1"), r.connect("", saying("accept", &asked)).
			call("wipe", json.RawMessage(`{"id":9007199254740993,"name":"a\u202eb","password":"hunter2"}`)))
		require.Len(r, asked, 1)
		assert.Contains(r, asked[0], `{"id":9007199254740993,"name":"a\u202eb","password":"[redacted]"}`)
	})
}

func TestAConfirmedCallIsAskedAndChargedOnce(t *testing.T) {
	everywhere(t, func(r *rig) {
		r.tool("wipe", destroy, nil)
		r.start(&mcpguard.Options{
			ToolLimiters: map[string]*ratelimit.Limiter{"wipe": hourly(r, 1)},
			Confirm:      &mcpguard.ConfirmOptions{Question: func(context.Context, *mcp.CallToolRequest) string { return "Sure?" }},
		})
		assert.Equal(r, "declined", r.connect("", saying("decline", nil)).call("wipe", keyed).outcome)
		var asked []string
		c := r.connect("", saying("accept", &asked))
		assert.Equal(r, []answer{ok("run 1"), ok("run 1")}, []answer{c.call("wipe", keyed), c.call("wipe", keyed)})
		assert.Equal(r, "rate_limited", c.call("wipe", nil).outcome)
		assert.Equal(r, []string{"Sure?"}, asked)
	})
}

func TestAConfirmedToolMayAskForMore(t *testing.T) {
	everywhere(t, func(r *rig) {
		mcp.AddTool(r.server, &mcp.Tool{Name: "wipe", Annotations: destroy}, func(_ context.Context, req *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, any, error) {
			if req.Params.InputResponses == nil {
				question := &mcp.ElicitParams{Message: "Backups too?", RequestedSchema: args{"type": "object", "properties": args{}}}
				return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"q": question}, RequestState: "mine"}, nil, nil
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: req.Params.RequestState}}}, nil, nil
		})
		r.start(nil)
		var asked []string
		assert.Equal(r, ok("mine"), r.connect("", saying("accept", &asked)).call("wipe", keyed))
		assert.Len(r, asked, 2)
	})
}

func TestAToolMayGoOnWithStateAlone(t *testing.T) {
	everywhere(t, func(r *rig) {
		for name, annotations := range map[string]*mcp.ToolAnnotations{"put": write, "wipe": destroy} {
			mcp.AddTool(r.server, &mcp.Tool{Name: name, Annotations: annotations}, func(_ context.Context, req *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, any, error) {
				assert.True(r, req.ID.IsValid(), "the request keeps its id")
				if req.Params.RequestState == "" {
					return &mcp.CallToolResult{RequestState: "half done"}, nil, nil
				}
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: req.Params.RequestState}}}, nil, nil
			})
		}
		r.start(nil)
		var asked []string
		c := r.connect("", saying("accept", &asked))
		for _, name := range []string{"put", "wipe"} {
			assert.Equal(r, ok("half done"), c.call(name, args{"idempotency_key": name}), name)
		}
		assert.Len(r, asked, 1)
	})
}

// byHand connects a client that leaves the second round to the test.
func (r *rig) byHand(token string) client {
	opts := saying("decline", nil)
	opts.MultiRoundTrip = &mcp.MultiRoundTripOptions{Disabled: true}
	return r.connect(token, opts)
}

func (c client) ask(tool string, arguments any) (state string) {
	res, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	require.NoError(c.t, err)
	require.True(c.t, res.NeedsInput())
	return res.RequestState
}

func (c client) agree(tool string, arguments any, state string) answer {
	return brief(c.CallTool(c.t.Context(), &mcp.CallToolParams{
		Name: tool, Arguments: arguments, RequestState: state,
		InputResponses: mcp.InputResponseMap{"appweft_confirm": &mcp.ElicitResult{Action: "accept"}},
	}))
}

func TestAConfirmationHoldsForOneUserCallAndUse(t *testing.T) {
	opts := &mcpguard.Options{Verifier: verify, Store: memoryStore(t), Confirm: &mcpguard.ConfirmOptions{Key: []byte("shared by two instances")}}
	r, twin := newRig(t, modern, true), newRig(t, modern, true)
	runs, twinRuns := r.tool("wipe", destroy, nil), twin.tool("wipe", destroy, nil)
	r.tool("other", destroy, nil)
	r.start(opts)
	twin.start(opts)
	one, next := json.RawMessage(`{"id":9007199254740992}`), json.RawMessage(`{"id":9007199254740993}`)
	ann := r.byHand("ann")
	state := ann.ask("wipe", one)

	for name, a := range map[string]answer{
		"other user":      r.byHand("bob").agree("wipe", one, state),
		"other arguments": ann.agree("wipe", next, state),
		"other tool":      ann.agree("other", one, state),
		"edited":          ann.agree("wipe", one, strings.Replace(state, "ey", "ez", 1)),
		"made up":         ann.agree("wipe", one, "yes"),
	} {
		assert.Equal(t, "unconfirmed", a.outcome, name)
	}
	ann.agree("wipe", one, "")
	assert.Equal(t, ok("run 1"), twin.byHand("ann").agree("wipe", one, state))
	assert.Contains(t, ann.agree("wipe", one, state).text, "already used")
	assert.Equal(t, []int64{0, 1}, []int64{runs.Load(), twinRuns.Load()})
}

func TestAnAnswerThatWasNotAskedForCountsForNothing(t *testing.T) {
	r := newRig(t, legacy, true)
	r.tool("wipe", destroy, nil)
	r.start(nil)
	assert.Equal(t, "declined", r.byHand("").agree("wipe", nil, "yes").outcome)
}

func TestTheUserHasFiveMinutes(t *testing.T) {
	for _, version := range []string{modern, legacy} {
		for thinking, want := range map[time.Duration]string{4 * time.Minute: "", 6 * time.Minute: "unconfirmed"} {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, version, false)
				r.tool("wipe", destroy, nil)
				r.start(nil)
				c := r.connect("", &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					time.Sleep(thinking)
					return &mcp.ElicitResult{Action: "accept"}, nil
				}})
				assert.Equal(t, want, c.call("wipe", nil).outcome, version)
				time.Sleep(time.Hour)
			})
		}
	}
}
