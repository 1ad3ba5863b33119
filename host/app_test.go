package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/llmtest"
	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/internal/wire"
)

func (w *world) act(id, action, payload string) host.Turn {
	return w.Act(w.ctx, "p", id, host.Action{Action: action, Payload: json.RawMessage(payload)})
}

func TestLaunchNeedsNoModel(t *testing.T) {
	w := newWorld(t, nil, host.Options{})
	board, err := w.Create(w.ctx, "p", host.Target{Channel: "crm", App: "board", Params: json.RawMessage(`{"id":9007199254740993,"extra":1}`)})
	require.NoError(t, err)
	data := last[host.DataEvent](t, w.run(w.Start(w.ctx, "p", board.ID)))
	assert.Equal(t, `{"private":1}`, string(data.Value))
	assert.Equal(t, `{"id":9007199254740993}`, string(data.Input))
	assert.Contains(t, string(data.Result), "ran board")
	assert.Empty(t, w.run(w.Start(w.ctx, "p", board.ID)))
	assert.EqualValues(t, 2, last[host.DataEvent](t, w.run(w.act(board.ID, "refresh", ""))).Revision)
	w.fail(w.Send(w.ctx, "p", board.ID, "hello"), host.ErrNoModel)

	assert.Equal(t, toolGrid, string(last[host.DataEvent](t, w.run(w.Skip(w.ctx, "p", w.create("fed")))).Value))

	failing, err := w.Create(w.ctx, "p", host.Target{Channel: "crm", App: "board", Params: json.RawMessage(`{"id":"fail"}`)})
	require.NoError(t, err)
	data = last[host.DataEvent](t, w.run(w.Start(w.ctx, "p", failing.ID)))
	assert.Contains(t, data.Problem, "board failed")
	assert.Contains(t, string(data.Result), `"isError":true`)
}

func TestOnlyTheUserRepeatsALaunchThatMayHaveWritten(t *testing.T) {
	w := newWorld(t, nil, host.Options{})
	failing, err := w.Create(w.ctx, "p", host.Target{Channel: "crm", App: "imported", Params: json.RawMessage(`{"id":"fail"}`)})
	require.NoError(t, err)
	start := func(answer gateway.Answer) string {
		events, _ := w.drain(w.Start(w.ctx, "p", failing.ID), answer)
		return last[host.QuestionEvent](t, events).Message
	}
	no := gateway.Answer{Decision: gateway.Decline}
	start(no)
	assert.NotContains(t, start(gateway.Answer{Decision: gateway.Accept, Remember: true}), "again")
	assert.Contains(t, start(no), "again")
	assert.Len(t, w.crm.log(), 1)
	start(yes)
	assert.Len(t, w.crm.log(), 2)
}

// slowList is a store whose lists are out of date when they arrive.
type slowList struct{ thread.Store }

func (s slowList) List(ctx context.Context, principal string) ([]thread.Record, error) {
	defer time.Sleep(time.Second)
	return s.Store.List(ctx, principal)
}

func TestOpeningTwiceAtOnceMakesOneThread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, nil, host.Options{Store: slowList{thread.NewMemoryStore()}})
		var wg sync.WaitGroup
		for range 3 {
			wg.Go(func() {
				_, err := w.Open(w.ctx, "p", host.Target{Channel: "crm"})
				assert.NoError(t, err)
			})
		}
		wg.Wait()
		threads, err := w.Threads().List(w.ctx, "p", thread.Filter{})
		require.NoError(t, err)
		assert.Len(t, threads, 1)
	})
}

func TestRefreshNeverRepeatsAWrite(t *testing.T) {
	w := newWorld(t, llmtest.Script(call("import", ""), say("ok"), call("import", ""), say("ok")), host.Options{})
	grid, fed := w.create("grid"), w.create("fed")
	w.fail(w.Refresh(w.ctx, "p", grid), host.ErrNoRefresh)
	w.send(grid, "Import", gateway.Answer{Decision: gateway.Accept, Remember: true})
	w.fail(w.Refresh(w.ctx, "p", grid), host.ErrNoRefresh)
	w.send(fed, "Import", yes)
	w.run(w.Refresh(w.ctx, "p", fed))
	assert.Equal(t, []string{"import{}", "import{}", "list{}"}, w.crm.log())
}

func TestViews(t *testing.T) {
	w := newWorld(t, nil, host.Options{})
	views := map[string]*host.View{}
	for _, app := range []string{"grid", "board", "plain"} {
		view, err := w.View(w.ctx, "p", w.create(app))
		require.NoError(t, err)
		assert.Equal(t, app == "plain", view.PostMessage)
		views[app] = view
	}
	assert.Contains(t, views["grid"].HTML, "ui/initialize")
	assert.Contains(t, views["plain"].HTML, "<p>plain")
	assert.Equal(t, "<p>board", views["board"].HTML)
	assert.Equal(t, []string{"https://example.com"}, views["board"].CSP.ConnectDomains)

	res, err := w.ReadResource(w.ctx, "p", w.create("board"), "ui://board")
	require.NoError(t, err)
	assert.Len(t, res.Contents, 1)
	_, err = w.ReadResource(w.ctx, "p", w.create("plain"), "ui://board")
	require.ErrorIs(t, err, host.ErrNotFound)
}

func TestViewsReachOnlyTheirTools(t *testing.T) {
	w := newWorld(t, llmtest.Script(say(block(modelGrid))), host.Options{})
	board, plain := w.create("board"), w.create("plain")
	for id, names := range map[string][]string{
		board:            {"model.only", "theirs", "other/search"},
		plain:            {"poll", "list", "search"},
		w.create("grid"): {"list"},
	} {
		for _, name := range names {
			w.fail(w.CallTool(w.ctx, "p", id, name, nil), gateway.ErrNotAllowed)
		}
	}
	assert.Contains(t, string(last[host.ResultEvent](t, w.run(w.CallTool(w.ctx, "p", board, "poll", nil))).Result), "ran poll")
	w.run(w.act(plain, "tool_call", `{"tool":"delete","args":{"id":1}}`), yes)
	w.run(w.act(plain, "tool_call", `{"name":"other/search"}`))
	w.run(w.CallTool(w.ctx, "p", board, "board", json.RawMessage(`{"id":2}`)))
	assert.Equal(t, []string{"poll{}", `delete{"id":1}`, `board{"id":2}`}, w.crm.log())
	assert.Equal(t, []string{"search{}"}, w.other.log())
	stored, _ := w.stored(board)
	assert.Equal(t, `{"id":2}`, string(stored.Data.Call.Arguments))
	assert.False(t, stored.Busy)

	assert.Contains(t, string(last[host.DataEvent](t, w.send(plain, "All")).Result), `"tools":["delete","crm/search","other/search"]`)
}

func TestActions(t *testing.T) {
	model := llmtest.Script(say(block(`{"name":"Acme"}`)), say("Drafted."))
	w := newWorld(t, model, host.Options{})
	grid := w.create("grid")
	navigate := func(payload string) *thread.Thread {
		return last[host.NavigateEvent](t, w.run(w.act(grid, "navigate", payload))).Thread
	}
	card := navigate(`{"app":"card","params":{"id":7,"kind":"firm"}}`)
	assert.Equal(t, card.ID, navigate(`{"appId":"card","params":{"kind": "firm", "id": 7}}`).ID)
	assert.NotEqual(t, card.ID, navigate(`{"app":"card","params":{"id":8}}`).ID)
	w.run(w.Start(w.ctx, "p", card.ID))
	assert.Contains(t, model.Requests()[0].System, `"id":7`)

	board := w.create("board")
	w.run(w.Start(w.ctx, "p", board))
	w.run(w.act(board, "model_context", `{"text":"stale"}`))
	w.run(w.act(board, "model_context", `{"text":"two kept"}`))
	assert.Equal(t, "Drafted.", streamed(w.run(w.act(board, "message", `{"text":"Draft it"}`))))
	told := fmt.Sprint(model.Requests()[1].Messages)
	assert.Contains(t, told, "two kept")
	assert.Contains(t, told, "ran board")
	assert.NotRegexp(t, "stale|private", told)
	assert.Equal(t, "Draft it", model.Requests()[1].Last(llm.RoleUser).Text)

	assert.Contains(t, last[host.WarningEvent](t, w.run(w.act(grid, "dance", "[]"))).Message, "dance")
	w.fail(w.act(grid, "navigate", `{"app":"card","params":[1]}`), host.ErrInvalid)
	w.fail(w.act(grid, "navigate", `{"app":"missing"}`), host.ErrNotFound)
}

func TestDiscover(t *testing.T) {
	w := newWorld(t, nil, host.Options{})
	w.crm.AddTool(&mcp.Tool{Name: "a.card", Meta: wire.ToolUI{ResourceURI: "ui://board"}.Meta(),
		InputSchema: json.RawMessage(`{"type":"object","required":["id"]}`)}, nil)
	w.crm.AddTool(&mcp.Tool{Name: "_card", Title: " ", Meta: wire.ToolUI{ResourceURI: "ui://board"}.Meta(),
		InputSchema: json.RawMessage(`{"type":"object","required":["first","second"]}`)}, nil)
	for server, apps := range map[string]int{"crm": 3, "other": 1} {
		c, err := w.Discover(w.ctx, "p", server)
		require.NoError(t, err)
		assert.Len(t, c.Apps, apps)
		assert.Equal(t, "test", c.Name)
		c.ID = "found-" + server
		require.NoError(t, w.registry.Add(c))
	}
	found, err := w.Open(w.ctx, "p", host.Target{Channel: "found-crm"})
	require.NoError(t, err)
	assert.Equal(t, `{"private":1}`, string(last[host.DataEvent](t, w.run(w.Start(w.ctx, "p", found.ID))).Value))
	assert.Len(t, w.Channels("p"), 2)
}
