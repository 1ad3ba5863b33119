package eval_test

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/channel/routing"
	"github.com/appweft/appweft/host/eval"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/llmtest"
)

func shop(t *testing.T, tools ...string) *channel.Resolved {
	registry, err := channel.New([]channel.Channel{{
		ID: "shop", Name: "Shop", Icon: "🛒", Category: "Work", Description: "Orders", Servers: []string{"a", "b"}, Tools: tools,
		SystemPrompt: "You manage orders. For one, call get_order. For many, call list_orders.",
		DefaultApp:   "orders", Apps: []channel.App{{ID: "orders", Name: "Orders", Icon: "📋", Type: "data-grid"}},
	}}, nil)
	require.NoError(t, err)
	app, _ := registry.Resolve("shop", "")
	return app
}

// fixture takes the fields of a file's fixture, without the message.
func fixture(t *testing.T, fields string) []routing.Fixture {
	suite, err := routing.Parse("fixtures.json", []byte(`{"service": "shop", "fixtures": [{"message": "Hi", `+fields+`}]}`))
	require.NoError(t, err)
	return suite.Fixtures
}

func run(t *testing.T, fixtures []routing.Fixture, model llm.Model, opts *eval.Options) eval.Report {
	e, err := eval.New(shop(t), fixtures, opts)
	require.NoError(t, err)
	report, err := e.Run(t.Context(), model)
	require.NoError(t, err)
	return report
}

const (
	none = `"expectedTool": null`
	one  = `"expectedTool": "get_order"`
	two  = `"expectedTool": ["get_order", "list_orders"]`
)

func TestToolsAreJudged(t *testing.T) {
	get, list, words := llmtest.Call("get_order", ""), llmtest.Call("list_orders", "{}"), llmtest.Say("Hello.")
	both := llmtest.Reply{Calls: slices.Concat(get.Calls, list.Calls)}
	for i, c := range []struct {
		fixture string
		replies []llmtest.Reply
		want    eval.Outcome
	}{
		{none, []llmtest.Reply{words}, eval.Passed},
		{none, []llmtest.Reply{get}, eval.WrongTool},
		{one, []llmtest.Reply{get}, eval.Passed},
		{one, []llmtest.Reply{words}, eval.WrongTool},
		{one, []llmtest.Reply{both}, eval.WrongTool},
		{two, []llmtest.Reply{both}, eval.Passed},
		{two, []llmtest.Reply{get, list}, eval.Passed},
		{two, []llmtest.Reply{list}, eval.WrongTool},
		{two, []llmtest.Reply{get, words}, eval.WrongTool},
		{two, []llmtest.Reply{get, {Err: llm.ErrInterrupted}}, eval.Errored},
	} {
		model := llmtest.Script(c.replies...)
		assert.Equal(t, c.want, run(t, fixture(t, c.fixture), model, nil).Results[0].Outcome, i)
		require.Len(t, model.Requests(), len(c.replies), i)
		if len(c.replies) > 1 {
			sent := model.Requests()[1].Messages
			assert.NotEmpty(t, sent[2].CallID)
			assert.Equal(t, llm.Call{ID: sent[2].CallID, Name: "get_order", Arguments: []byte("{}")}, sent[1].Calls[0])
		}
	}
}

func TestArgumentsAreJudged(t *testing.T) {
	for _, c := range [][3]string{
		{`{"id": "a"}`, `{"id": "a", "more": 1}`, ""},
		{`{"n": 10, "f": {"on": true}, "x": null}`, `{"n": 1.0e1, "f": {"on": true, "y": 2}}`, ""},
		{`{"id": "a"}`, `{"id": "A"}`, `id is "A", expected "a"`},
		{`{"id": "a"}`, `{"id": {"a": 1}}`, `id is {"a":1}, expected "a"`},
		{`{"id": "a"}`, ``, `id is absent, expected "a"`},
		{`{"id": 42}`, `{"id": "42"}`, `id is "42", expected 42`},
		{`{"id": 9007199254740993}`, `{"id": 9007199254740992}`, "id is 9007199254740992, expected 9007199254740993"},
		{`{"id": 1}`, `{"id": 1e999999999}`, "id is 1e999999999, expected 1"},
		{`{"x": null}`, `{"x": [1]}`, "x is [1], expected absent"},
		{`{"t": [{"k": 1}]}`, `{"t": [{"k": 2}]}`, "t[0].k is 2, expected 1"},
		{`{"t": [1]}`, `{"t": [1, 2]}`, "t is [1,2], expected [1]"},
		{`{}`, `{"id": "a"} x`, "the arguments are not a JSON object"},
		{`{}`, `null`, "the arguments are not a JSON object"},
	} {
		r := run(t, fixture(t, one+`, "expectedArgs": `+c[0]), llmtest.Script(llmtest.Call("get_order", c[1])), nil).Results[0]
		if c[2] == "" {
			assert.Equal(t, eval.Passed, r.Outcome, r.Problem)
		} else {
			assert.Equal(t, eval.WrongArgs, r.Outcome, c)
			assert.Equal(t, "get_order: "+c[2], r.Problem)
		}
	}
	inGo := []routing.Fixture{{Message: "Hi", Calls: []routing.Call{{Tool: "get_order", Args: map[string]any{"ids": []int{7}}}}}}
	assert.Equal(t, 1, run(t, inGo, llmtest.Script(llmtest.Call("get_order", `{"ids": [7]}`)), nil).ArgsMatched)
}

func TestAFailureIsNeverACorrectNoTool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for want, reply := range map[string]llmtest.Reply{
			"connection refused":         {Err: &url.Error{Op: "Post", URL: "http://model/?key=s3cret", Err: errors.New("connection refused")}},
			llm.ErrInterrupted.Error():   {Text: "Hello", Err: llm.ErrInterrupted},
			llm.ErrTokenLimit.Error():    {Text: "Hello", Err: llm.ErrTokenLimit},
			"the reply was empty":        {Text: "\n"},
			"no whole reply within 2m0s": {Text: "Hello", Delay: time.Hour},
		} {
			report := run(t, fixture(t, none), llmtest.Script(reply), nil)
			assert.Equal(t, eval.Score{Fixtures: 1, Errors: 1}, report.Score)
			assert.Equal(t, want, report.Results[0].Problem)
		}
	})
}

func TestScoreAndConcurrency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var replies []llmtest.Reply
		for i := range 20 {
			reply := llmtest.Call("get_order", `{"id": 1}`)
			switch i {
			case 0:
				reply = llmtest.Call("get_order", `{"id": 2}`)
			case 1:
				reply = llmtest.Call("list_orders", `{}`)
			}
			reply.Delay = time.Duration(i+1) * time.Second
			replies = append(replies, reply)
		}
		start := time.Now()
		fixtures := slices.Repeat(fixture(t, one+`, "expectedArgs": {"id": 1}`), 24) // the last four find the script at its end
		report := run(t, fixtures, llmtest.Script(replies...), &eval.Options{MaxConcurrent: 20})
		assert.Equal(t, eval.Score{
			Fixtures: 24, Passed: 18, Errors: 4, Accuracy: 0.75, RightTools: 19, ArgsChecked: 19, ArgsMatched: 18, MedianMS: 10_000, P95MS: 19_000,
		}, report.Score)
		assert.Equal(t, 20*time.Second, time.Since(start))
	})
}

func TestADeadModelIsNotAskedEverything(t *testing.T) {
	model := llmtest.Script()
	report := run(t, slices.Repeat(fixture(t, none), 100), model, &eval.Options{MaxConcurrent: 1})
	assert.Len(t, model.Requests(), 5)
	assert.Equal(t, 100, report.Errors)
}

func TestAStoppedRunKeepsWhatItFinished(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	e, err := eval.New(shop(t), slices.Repeat(fixture(t, none), 3), &eval.Options{MaxConcurrent: 1, OnResult: func(eval.Result) { cancel() }})
	require.NoError(t, err)
	report, err := e.Run(ctx, llmtest.Script(llmtest.Say("Hello.")))
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, []int{1, 2}, []int{report.Passed, report.Errors})
}

func TestTheModelSeesWhatAHostWouldOffer(t *testing.T) {
	app := shop(t, "get_order", "list*", "poll")
	opts := &eval.Options{Tools: map[string][]*mcp.Tool{
		"a": {{Name: "get_order"}, {Name: "delete_order"}, {Name: "poll", Meta: mcp.Meta{"ui": map[string]any{"visibility": []string{"app"}}}}},
		"b": {{Name: "get_order"}, {Name: "list.orders"}},
	}}
	e, err := eval.New(app, fixture(t, `"expectedTool": ["b/get_order", "list.orders"]`), opts)
	require.NoError(t, err)
	report, err := e.Run(t.Context(), llmtest.Func(func(req *llm.Request) llmtest.Reply {
		assert.Equal(t, app.SystemPrompt(nil), req.System)
		assert.Len(t, req.Tools, 3)
		assert.Regexp(t, `^list_orders_\w+$`, req.Tools[2].Name)
		return llmtest.Reply{Calls: []llm.Call{{Name: "b__get_order"}, {Name: req.Tools[2].Name}}}
	}))
	require.NoError(t, err)
	assert.Equal(t, 1, report.Passed)
	assert.False(t, report.StandInTools)

	for _, hidden := range []string{"delete_order", "poll", "typo"} {
		_, err = eval.New(app, fixture(t, `"expectedTool": "`+hidden+`"`), opts)
		assert.ErrorContains(t, err, "expects "+hidden)
	}
}

func TestStandInsGiveAwayNoValue(t *testing.T) {
	model := llmtest.Script(llmtest.Say("Hello."))
	report := run(t, fixture(t, one+`, "expectedArgs": {"id": "o-7", "lines": [2]}`), model, nil)
	assert.True(t, report.StandInTools)
	tools := model.Requests()[0].Tools
	require.Len(t, tools, 2)
	assert.JSONEq(t, `{"type": "object", "properties": {"id": {"type": "string"}, "lines": {"type": "array", "items": {"type": "number"}}}}`, string(tools[0].InputSchema))
}
