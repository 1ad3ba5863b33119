package web

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/thread"
)

// renderInterval is the shortest time between two renderings of a reply that is
// still being written.
const renderInterval = 80 * time.Millisecond

// reply is the answer to a request for a turn: an event under its kind.
type reply map[string]any

func (h *Handler) send(r *request, body struct{ Text string }) (any, error) {
	return h.detach(r, func(ctx context.Context) host.Turn { return h.host.Send(ctx, r.who, r.id, body.Text) })
}

func (h *Handler) turnOf(method func(ctx context.Context, principal, id string) host.Turn) endpoint {
	return func(r *request) (any, error) {
		return h.detach(r, func(ctx context.Context) host.Turn { return method(ctx, r.who, r.id) })
	}
}

func (h *Handler) act(r *request, action host.Action) (any, error) {
	begin := func(ctx context.Context) host.Turn { return h.host.Act(ctx, r.who, r.id, action) }
	if action.Action == "message" || action.Action == "refresh" {
		return h.detach(r, begin)
	}
	return h.attend(r, begin)
}

func (h *Handler) stop(r *request) (any, error) {
	if f := h.hub.find(r.key()); f != nil {
		f.stop()
	}
	_, err := h.host.Threads().Get(r.ctx, r.who, r.id)
	return done{}, err
}

// attend runs a view's request. Results and navigation are for its caller alone;
// the rest goes to the thread's streams. If the caller leaves, its questions are
// dismissed, but a call that is under way finishes: it may be a write.
func (h *Handler) attend(r *request, begin func(context.Context) host.Turn) (any, error) {
	f, leave, err := h.hub.join(r.key(), turns, h.opts.MaxTurns)
	if err != nil {
		return nil, err
	}
	defer leave()
	ctx, cancel := h.hub.bind(context.WithoutCancel(r.ctx))
	defer cancel()
	answer := reply{}
	for event, err := range begin(ctx) {
		switch e := event.(type) {
		case nil:
			return nil, h.explain(ctx, err)
		case host.ResultEvent, host.NavigateEvent:
			answer[e.Kind()] = e
			continue
		case host.QuestionEvent:
			keep := context.AfterFunc(r.ctx, func() {
				_ = h.host.Answer(r.who, e.ID, gateway.Answer{Decision: gateway.Cancel}) // it may have been answered
			})
			defer keep()
		}
		f.publish(newFrame(event.Kind(), event), nil)
	}
	return answer, nil
}

// detach runs a turn that outlives its request. It answers with the turn's
// first event, which for a message is the proof that it is stored.
func (h *Handler) detach(r *request, begin func(context.Context) host.Turn) (any, error) {
	f, leave, err := h.hub.join(r.key(), turns, h.opts.MaxTurns)
	if err != nil {
		return nil, err
	}
	ctx, cancel := h.hub.bind(context.WithoutCancel(r.ctx))
	t := &turn{feed: f, cancel: cancel, caller: make(chan outcome), callerGone: r.ctx.Done()}
	first := t.caller
	f.begin(t)
	go func() {
		defer leave()
		defer cancel()
		var failure *problem
		switch err := t.run(begin(ctx)); {
		case err == nil:
			t.tell(outcome{reply: reply{}})
		case t.caller != nil:
			if refusal := h.explain(ctx, err); !t.tell(outcome{err: refusal}) {
				failure = refusal
			}
		case ctx.Err() == nil && !errors.Is(err, gateway.ErrDeclined):
			failure = h.conceal(ctx, err)
		}
		f.end(t, failure)
	}()
	select {
	case o := <-first:
		return o.reply, o.err
	case <-r.ctx.Done():
		return nil, r.ctx.Err()
	}
}

type outcome struct {
	reply reply
	err   error
}

// turn relays the events of a detached turn to its thread's streams.
type turn struct {
	feed       *feed
	cancel     func()
	caller     chan outcome // nil once told
	callerGone <-chan struct{}

	next       int // the index of the message that is being written
	draft      strings.Builder
	rendered   int // how much of the draft
	renderedAt time.Time
}

func (t *turn) run(events host.Turn) (err error) {
	// Off the request's goroutine, a model's panic would end the process.
	defer func() {
		if p := recover(); p != nil {
			err = errors.Join(err, fmt.Errorf("web: a turn panicked: %v\n%s", p, debug.Stack()))
		}
	}()
	for event, err := range events {
		if err != nil {
			return err
		}
		// The results of calls that a dead process left open precede the message.
		msg, _ := event.(host.MessageEvent)
		if t.relay(event); t.caller != nil && msg.Role != thread.RoleTool {
			t.tell(outcome{reply: reply{event.Kind(): event}})
		}
	}
	return nil
}

// tell answers the request that began the turn, and reports whether it could.
func (t *turn) tell(o outcome) bool {
	caller := t.caller
	if t.caller = nil; caller == nil {
		return false
	}
	select {
	case caller <- o:
		return true
	case <-t.callerGone:
		return false
	}
}

func (t *turn) relay(event host.Event) {
	switch e := event.(type) {
	case host.MessageEvent:
		t.next, t.rendered = e.Index+1, 0
		t.draft.Reset()
		t.publishPart(newFrame(e.Kind(), present(e.Message)), e.Index)
	case host.TextEvent:
		t.draft.WriteString(e.Text)
		t.publishPart(newFrame(e.Kind(), text{e.Text, t.render()}), t.next)
	case host.DataEvent:
		t.feed.publish(newFrame(e.Kind(), e), func(p *progress) {
			if p.writer, p.partial = t, nil; e.Partial {
				p.partial = &e
			}
		})
	default:
		t.feed.publish(newFrame(e.Kind(), e), nil)
	}
}

// publishPart sends all or part of the message with the given index.
func (t *turn) publishPart(fr frame, index int) {
	fr.message, fr.whole = index, index < t.next
	t.feed.publish(fr, func(p *progress) { p.writer, p.next, p.draft = t, t.next, t.draft.String() })
}

// render returns the draft as HTML, if it has grown by a sixteenth. All the
// renderings of a reply are then a fixed multiple of its size.
func (t *turn) render() string {
	size := t.draft.Len()
	if size-t.rendered <= t.rendered/16 || time.Since(t.renderedAt) < renderInterval {
		return ""
	}
	t.rendered, t.renderedAt = size, time.Now()
	return renderMarkdown(t.draft.String())
}
