package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata"
	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/llmtest"
	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/intake"
	"github.com/appweft/appweft/internal/wire"
)

var (
	say, call = llmtest.Say, llmtest.Call
	yes       = gateway.Answer{Decision: gateway.Accept}
)

func TestSkipStreamAndRefine(t *testing.T) {
	model := llmtest.Script(say("Here. "+block(modelGrid)), say("You are welcome."))
	var reports []host.TurnReport
	w := newWorld(t, model, host.Options{OnTurn: func(_ context.Context, r host.TurnReport) { reports = append(reports, r) }})
	id := w.create("")
	assert.Empty(t, w.run(w.Start(w.ctx, "p", id)), "it waits for its intake")
	state, err := w.State(w.ctx, "p", id)
	require.NoError(t, err)
	assert.Equal(t, "All", state.Intake.SkipLabel)

	events := w.run(w.Skip(w.ctx, "p", id))
	assert.Equal(t, "All", events[0].(host.MessageEvent).Text)
	assert.Equal(t, "Here.", streamed(events))
	encoded, err := json.Marshal(last[host.DataEvent](t, events))
	require.NoError(t, err)
	assert.JSONEq(t, `{"value":`+modelGrid+`,"origin":"model","revision":1,"input":{},
		"result":{"content":[],"_meta":{"appweft/view":{"open":"card","origin":"model"}}}}`, string(encoded))
	w.fail(w.Skip(w.ctx, "p", id), intake.ErrSkipNotAllowed)

	assert.Empty(t, only[host.DataEvent](w.send(id, "Thanks")), "with no block the view stays")
	assert.Equal(t, "Here.\n"+block(modelGrid), model.Requests()[1].Last(llm.RoleAssistant).Text)
	state, err = w.State(w.ctx, "p", id)
	require.NoError(t, err)
	assert.Equal(t, modelGrid, string(state.Data.Value))
	assert.Equal(t, "All", state.Thread.Title)
	assert.Nil(t, state.Intake)
	assert.False(t, state.Thread.Busy)
	assert.Equal(t, appdata.Counts{Exact: 1, NoBlock: 1}, w.Outcomes()["crm"])
	assert.Len(t, reports, 2)
}

func TestToolDataWins(t *testing.T) {
	model := llmtest.Script(call("crm__search", ""), call("list", `{"id":9007199254740993}`), say("Done. "+block(modelGrid)))
	w := newWorld(t, model, host.Options{})
	id := w.create("grid")
	data := only[host.DataEvent](w.send(id, "List"))
	require.Len(t, data, 1)
	assert.Equal(t, toolGrid, string(data[0].Value))
	assert.Equal(t, thread.OriginTool, data[0].Origin)

	req := model.Requests()[2]
	requireWellFormed(t, req)
	assert.Contains(t, req.Messages[2].Text, `{"hits":2}`)
	var names []string
	for _, tool := range req.Tools {
		name, _, _ := strings.Cut(tool.Name, "_only_")
		names = append(names, name)
	}
	assert.ElementsMatch(t, []string{"board", "delete", "import", "list", "model", "crm__search", "other__search", "theirs"}, names)

	assert.EqualValues(t, 2, last[host.DataEvent](t, w.run(w.Refresh(w.ctx, "p", id))).Revision)
	assert.Equal(t, []string{"search{}", `list{"id":9007199254740993}`, `list{"id":9007199254740993}`}, w.crm.log())
	assert.Empty(t, w.other.log())
}

func TestOnlyMatchingResultsFillTheApp(t *testing.T) {
	for tool, fills := range map[string]bool{"record": true, "titled_grid": false, "events": false} {
		w := newWorld(t, llmtest.Script(call(tool, ""), say("ok")), host.Options{})
		w.crm.add("record", true, wire.ToolUI{}, `{"name":"Acme","data":"none"}`)
		w.crm.add("titled_grid", true, wire.ToolUI{}, `{"title":"All","data":[],"meta":{}}`)
		w.crm.add("events", true, wire.ToolUI{}, `{"title":"Week","events":[]}`)
		assert.Equal(t, fills, len(only[host.DataEvent](w.send(w.create("card"), "Acme"))) > 0, tool)
	}

	// The schemas of a calendar and a timeline accept each other's data.
	w := newWorld(t, llmtest.Script(call("events", ""), say("ok"), call("events", ""), say("ok")), host.Options{})
	w.crm.add("events", true, wire.ToolUI{}, `{"events":[]}`)
	require.NoError(t, w.registry.Add(channel.Channel{
		ID: "time", Name: "Time", Icon: "📋", Category: "SALES", Description: "Time", SystemPrompt: "You keep time.", Servers: []string{"crm"}, DefaultApp: "calendar",
		Apps: []channel.App{
			{ID: "calendar", Name: "Calendar", Icon: "📋", Type: "calendar", DataTool: &channel.ToolCall{Name: "events"}},
			{ID: "timeline", Name: "Timeline", Icon: "📋", Type: "timeline"},
		},
	}))
	for app, fills := range map[string]bool{"calendar": true, "timeline": false} {
		created, err := w.Create(w.ctx, "p", host.Target{Channel: "time", App: app})
		require.NoError(t, err)
		assert.Equal(t, fills, len(only[host.DataEvent](w.send(created.ID, "This week"))) > 0, app)
	}
}

func TestModelIsToldWhenTheAppMayBeStale(t *testing.T) {
	model := llmtest.Script(call("list", ""), call("crm__search", ""), call("delete", ""), say("ok"))
	w := newWorld(t, model, host.Options{})
	w.send(w.create("grid"), "Delete it", yes)
	assert.NotContains(t, model.Requests()[2].Last(llm.RoleTool).Text, "fetch it again")
	assert.Contains(t, model.Requests()[3].Last(llm.RoleTool).Text, "fetch it again")
}

func TestBadBlockGetsOneCorrection(t *testing.T) {
	const mended = `{"data":[],"meta":{}}`
	bad := say("Sure. " + block(`{"contacts":[{"a":1},{"a":2}]}`))
	model := llmtest.Script(say(block(modelGrid)), bad, bad, bad, say("Sorry. "+block(mended)))
	var parses []host.ParseReport
	w := newWorld(t, model, host.Options{OnParse: func(_ context.Context, r host.ParseReport) { parses = append(parses, r) }})
	id := w.create("grid")
	w.send(id, "one")

	shown := last[host.DataEvent](t, w.send(id, "two"))
	assert.Len(t, model.Requests(), 3)
	assert.Contains(t, model.Requests()[2].Last(llm.RoleUser).Text, "data")
	assert.Equal(t, modelGrid, string(shown.Value))
	assert.False(t, shown.Partial)
	stored, messages := w.stored(id)
	assert.Equal(t, modelGrid, string(stored.Data.Value))
	assert.NotEmpty(t, shown.Problem)
	assert.Equal(t, shown.Problem, messages[3].Problem)

	events := w.send(id, "three")
	assert.Equal(t, "Sure.", streamed(events))
	assert.Equal(t, mended, string(last[host.DataEvent](t, events).Value))
	require.Len(t, parses, 5)
	assert.True(t, parses[4].Correction && parses[4].Err == nil && parses[3].Err != nil)
}

func TestBareObjectReplacesDataOnlyIfMeant(t *testing.T) {
	const first, example = `{"name":"Acme"}`, `{"name":"Example"}`
	prose := say("A record looks like " + example + " in the API.")
	for name, c := range map[string]struct {
		replies []llmtest.Reply
		want    string
	}{
		"not meant":     {[]llmtest.Reply{prose, say("no")}, first},
		"bare again":    {[]llmtest.Reply{prose, prose}, first},
		"no answer":     {[]llmtest.Reply{prose, {Err: llm.ErrInterrupted}}, first},
		"meant":         {[]llmtest.Reply{prose, say(block(example))}, example},
		"after a block": {[]llmtest.Reply{{Text: block(`{"name":"New"}`), Calls: call("theirs", "").Calls}, prose}, `{"name":"New"}`},
	} {
		model := llmtest.Script(append([]llmtest.Reply{say("Here: " + first)}, c.replies...)...)
		w := newWorld(t, model, host.Options{})
		id := w.create("card")
		w.send(id, "An empty app has nothing to lose")
		assert.Equal(t, prose.Text, streamed(w.send(id, "What does a record look like?")), name)
		stored, messages := w.stored(id)
		assert.Equal(t, c.want, string(stored.Data.Value), name)
		assert.Empty(t, messages[len(messages)-1].Problem, name)
		assert.Len(t, model.Requests(), 3, name)
	}
}

func TestLongResultLeavesRoomForHistory(t *testing.T) {
	model := llmtest.Script(call("long", ""), say("Done."), say("Again."))
	w := newWorld(t, model, host.Options{})
	w.crm.add("long", true, wire.ToolUI{}, `{"text":"`+strings.Repeat("a", 100<<10)+`"}`)
	id := w.create("grid")
	w.send(id, "Always answer in French")
	w.send(id, "Go on")
	assert.Greater(t, len(model.Requests()[1].Last(llm.RoleTool).Text), 60<<10)
	later := model.Requests()[2]
	requireWellFormed(t, later)
	assert.Equal(t, "Always answer in French", later.Messages[0].Text)
	assert.Contains(t, later.Last(llm.RoleTool).Text, "Cut off here")
}

func TestPartialDataCostsLinearly(t *testing.T) {
	data := `{"meta":{},"data":[` + strings.Repeat(`{"name":"Acme","n":1},`, 10_000) + `{}]}`
	w := newWorld(t, llmtest.Script(say(block(data))), host.Options{})
	events, total := only[host.DataEvent](w.send(w.create("grid"), "All")), 0
	require.Greater(t, len(events), 10)
	for i, e := range events {
		assert.Equal(t, i < len(events)-1, e.Partial)
		total += len(e.Value)
	}
	assert.Less(t, total, 7*len(data))
}

func TestCutOffReplyChangesNoData(t *testing.T) {
	cut := call("delete", "{}")
	cut.Text, cut.Err = `Start <!--APP_DATA:{"meta":{},"data":[{"a":1},{"a"`, llm.ErrTokenLimit
	w := newWorld(t, llmtest.Script(cut), host.Options{})
	id := w.create("grid")
	events, err := w.drain(w.Send(w.ctx, "p", id, "All"))
	require.ErrorIs(t, err, llm.ErrTokenLimit)
	assert.True(t, only[host.DataEvent](events)[0].Partial)
	assert.Empty(t, last[host.DataEvent](t, events).Value, "the partial data is withdrawn")
	stored, messages := w.stored(id)
	assert.Nil(t, stored.Data)
	assert.True(t, messages[1].Incomplete)
	assert.Empty(t, w.crm.log())
}

func TestConfirmAndAllow(t *testing.T) {
	model := llmtest.Func(func(req *llm.Request) llmtest.Reply {
		if req.Messages[len(req.Messages)-1].Role == llm.RoleTool {
			return say("ok")
		}
		return llmtest.Reply{Calls: []llm.Call{{ID: "same", Name: "delete"}, {ID: "same", Name: "delete"}}}
	})
	w := newWorld(t, model, host.Options{})
	id, no := w.create("grid"), gateway.Answer{Decision: gateway.Decline, Remember: true}
	w.send(id, "Delete", no, no)
	assert.Empty(t, w.crm.log())
	w.send(id, "Delete", yes, yes)
	w.send(id, "Delete", gateway.Answer{Decision: gateway.Accept, Remember: true})
	w.send(id, "Delete")
	assert.Len(t, w.crm.log(), 6)
	w.send(w.create("grid"), "Another thread asks again", no, no)
}

func TestQuestionIsAnsweredFromElsewhere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, llmtest.Script(call("delete", ""), call("delete", ""), say("ok")), host.Options{})
		id := w.create("grid")
		var wg sync.WaitGroup
		wg.Go(func() {
			for _, err := range w.Send(w.ctx, "p", id, "Delete") {
				assert.NoError(t, err)
			}
		})
		time.Sleep(time.Minute)
		state, err := w.State(w.ctx, "p", id)
		require.NoError(t, err)
		require.Len(t, state.Questions, 1)
		q := state.Questions[0].ID
		require.ErrorIs(t, w.Answer("someone else", q, yes), host.ErrNotFound)
		require.ErrorIs(t, w.Answer("p", q, gateway.Answer{}), host.ErrInvalid)
		require.NoError(t, w.SetViewContext(w.ctx, "p", id, "does not disturb the turn"))
		require.NoError(t, w.Answer("p", q, yes))
		require.ErrorIs(t, w.Answer("p", q, yes), host.ErrNotFound)
		wg.Wait()
		assert.Len(t, w.crm.log(), 1, "the second question timed out")
	})
}

func TestRoundsAreBoundedAndBadCallsAnswered(t *testing.T) {
	model := llmtest.Script(call("poll", ""), call("no such\ntool", ""), call("list", `{"id":`), call("unlisted", ""), call("list", ""))
	w := newWorld(t, model, host.Options{MaxRounds: 4})
	events := w.send(w.create("grid"), "Go")
	assert.Contains(t, last[host.WarningEvent](t, events).Message, "4 rounds")
	assert.True(t, model.Requests()[4].DisableCalls)
	requireWellFormed(t, model.Requests()[4])
	assert.Empty(t, slices.Concat(w.crm.log(), w.other.log()))
}

func busyModel(t *testing.T) llm.Model {
	return llmtest.Func(func(req *llm.Request) llmtest.Reply {
		requireWellFormed(t, req)
		if req.Messages[len(req.Messages)-1].Role == llm.RoleTool {
			return say(req.Last(llm.RoleUser).Text + " " + block(modelGrid))
		}
		return llmtest.Reply{Text: "Looking.", Calls: []llm.Call{{Name: "crm__search"}, {Name: "theirs"}}}
	})
}

func TestStoppingAnywhereLeavesTheThreadConsistent(t *testing.T) {
	w := newWorld(t, busyModel(t), host.Options{MaxHistoryMessages: 7})
	id := w.create("grid")
	for stopAt := range len(w.send(id, "whole")) {
		for _, leave := range []bool{true, false} {
			ctx, cancel := context.WithCancel(w.ctx)
			seen := 0
			for _, err := range w.Send(ctx, "p", id, "stopped") {
				if err != nil {
					require.ErrorIs(t, err, context.Canceled)
				}
				if seen++; seen > stopAt {
					if leave {
						break
					}
					cancel()
				}
			}
			cancel()
			stored, messages := w.stored(id)
			require.False(t, stored.Busy)
			open := 0
			for _, msg := range messages {
				if open += len(msg.Calls); msg.Role == thread.RoleTool {
					open--
				}
			}
			require.Zero(t, open)
		}
	}
}

// metered is a Store that counts what is read, and dies after some writes.
type metered struct {
	thread.Store
	read, writesLeft atomic.Int64
}

func (s *metered) Write(ctx context.Context, rec thread.Record, messages [][]byte) error {
	if s.writesLeft.Add(-1) < 0 {
		return errors.New("killed")
	}
	return s.Store.Write(ctx, rec, messages)
}

func (s *metered) Messages(ctx context.Context, principal, id string, from, to int) ([][]byte, error) {
	s.read.Add(int64(to - from))
	return s.Store.Messages(ctx, principal, id, from, to)
}

func TestDyingAnywhereLosesNothingAcknowledged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := thread.NewMemoryStore()
		dying := &metered{Store: shared}
		first, second := newWorld(t, busyModel(t), host.Options{Store: dying}), newWorld(t, busyModel(t), host.Options{Store: shared})
		id := second.create("grid")
		for writes := range int64(7) {
			dying.writesLeft.Store(writes)
			events, _ := first.drain(first.Send(first.ctx, "p", id, "doomed"))
			second.send(id, "carry on")
			_, messages := second.stored(id)
			for _, e := range only[host.MessageEvent](events) {
				assert.Equal(t, e.Text, messages[e.Index].Text)
			}
		}
		_, messages := second.stored(id)
		assert.True(t, slices.ContainsFunc(messages, func(m thread.Message) bool { return strings.Contains(m.Text, "may or may not") }))
	})
}

func TestTurnsNeverInterleaveAndReadOnlyTheTail(t *testing.T) {
	store := &metered{Store: thread.NewMemoryStore()}
	store.writesLeft.Store(1 << 30)
	hosts := []*world{newWorld(t, busyModel(t), host.Options{Store: store}), newWorld(t, busyModel(t), host.Options{Store: store})}
	id := hosts[0].create("grid")
	var wg sync.WaitGroup
	for i := range 40 {
		wg.Go(func() { hosts[i%2].send(id, fmt.Sprint("turn ", i)) })
	}
	wg.Wait()
	_, messages := hosts[0].stored(id)
	require.Len(t, messages, 200)
	for turn := range slices.Chunk(messages, 5) {
		assert.Equal(t, turn[0].Text, turn[4].Text)
	}
	store.read.Store(0)
	hosts[0].send(id, "one more")
	assert.LessOrEqual(t, store.read.Load(), int64(64))
}

func TestRefusals(t *testing.T) {
	w := newWorld(t, llmtest.Script(say("ok")), host.Options{MaxMessageBytes: 10})
	id := w.create("grid")
	w.fail(w.Send(w.ctx, "p", id, " \n"), host.ErrInvalid)
	w.fail(w.Send(w.ctx, "p", id, "more than ten bytes"), host.ErrInvalid)
	w.fail(w.Send(w.ctx, "q", id, "mine?"), thread.ErrNotFound)
	_, err := w.Create(w.ctx, "p", host.Target{Channel: "crm", App: "missing"})
	require.ErrorIs(t, err, host.ErrNotFound)

	turn := w.Send(w.ctx, "p", id, "once")
	w.run(turn)
	_, err = w.drain(turn)
	require.ErrorContains(t, err, "only once")
	_, messages := w.stored(id)
	assert.Len(t, messages, 2)

	_, err = host.New(w.registry, nil, &host.Options{MaxRounds: -1})
	require.ErrorContains(t, err, "MaxRounds")
}

func TestSilenceAndClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, llmtest.Script(
			llmtest.Reply{Text: "late", Delay: time.Hour},
			llmtest.Reply{Text: "abcdef", ChunkBytes: 1, Delay: time.Minute},
		), host.Options{})
		id := w.create("grid")
		w.fail(w.Send(w.ctx, "p", id, "one"), context.DeadlineExceeded)

		go w.fail(w.Send(w.ctx, "p", id, "two"), host.ErrClosed)
		time.Sleep(150 * time.Second)
		require.NoError(t, w.Close())
		_, messages := w.stored(id)
		assert.Equal(t, "ab", messages[2].Text)
		w.fail(w.Send(w.ctx, "p", id, "three"), host.ErrClosed)
	})
}

// thinker holds back 100 bytes a minute, and then answers.
type thinker struct{ minutes int }

func (m thinker) Stream(context.Context, *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		for range m.minutes {
			if time.Sleep(time.Minute); !yield(llm.Chunk{HeldBytes: 100}, nil) {
				return
			}
		}
		yield(llm.Chunk{Text: "Done."}, nil)
	}
}

func TestReasoningIsNotSilenceButIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, thinker{9}, host.Options{MaxReplyBytes: 1000})
		assert.Equal(t, "Done.", streamed(w.send(w.create("grid"), "Think")))
		w = newWorld(t, thinker{11}, host.Options{MaxReplyBytes: 1000})
		w.fail(w.Send(w.ctx, "p", w.create("grid"), "Think"), host.ErrModel)
	})
}

func TestAnEmptyReplyIsAWarning(t *testing.T) {
	w := newWorld(t, llmtest.Script(say(" "), say(block(modelGrid))), host.Options{})
	id := w.create("grid")
	assert.Contains(t, last[host.WarningEvent](t, w.send(id, "Hello")).Message, "empty")
	assert.Empty(t, only[host.WarningEvent](w.send(id, "Only data")))
}
