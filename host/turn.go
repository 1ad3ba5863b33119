package host

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/intake"
	"github.com/appweft/appweft/internal/principal"
)

// Send stores the user's message and has the model answer it. A thread's first
// message is the answer to its app's intake. Any event means that the message
// is stored; if an error comes first, it was refused.
//
// Turns on one thread wait for each other, in every process that shares the Store.
func (h *Host) Send(ctx context.Context, principal, id, text string) Turn {
	return h.newTurn(ctx, principal, id, func(t *turn) error { return t.send(text) })
}

// Skip answers a new thread's intake with its skip label. An app with a tool
// of its own then calls it, and the model is not asked.
func (h *Host) Skip(ctx context.Context, principal, id string) Turn {
	return h.newTurn(ctx, principal, id, func(t *turn) error {
		if err := t.lock(); err != nil {
			return err
		}
		if t.app.Intake == nil || started(t.thread) {
			return fmt.Errorf("%w: the thread is not waiting for an answer", intake.ErrSkipNotAllowed)
		}
		text, err := t.app.Intake.Skip()
		if err != nil {
			return err
		}
		if ownTool(t.app) != nil {
			return t.launch(false)
		}
		return t.converse(text)
	})
}

// Start fills a new thread's app: by calling its tool, or else by asking the
// model about its parameters. It does nothing if the thread has begun or waits
// for its intake, so call it whenever you show a thread.
func (h *Host) Start(ctx context.Context, principal, id string) Turn {
	return h.newTurn(ctx, principal, id, func(t *turn) error {
		// Look first, so that showing a busy thread does not wait for its turn.
		if err := t.look(); err != nil || !t.startable() {
			return err
		}
		if err := t.lock(); err != nil || !t.startable() {
			return err
		}
		if ownTool(t.app) != nil {
			return t.launch(false)
		}
		return t.converse("Open " + t.app.App.Name + " for the selected item.")
	})
}

func started(t *thread.Thread) bool { return t.Length > 0 || t.Data != nil }

// awaitsIntake reports whether the user should be asked the app's question.
// Parameters stand in for the answer.
func awaitsIntake(t *thread.Thread, app *channel.Resolved) bool {
	return app.Intake != nil && !started(t) && t.Params == nil
}

func (t *turn) startable() bool {
	return !started(t.thread) && !awaitsIntake(t.thread, t.app) && (ownTool(t.app) != nil || t.thread.Params != nil)
}

// turn is the state of one running Turn. It belongs to the goroutine that
// ranges over it.
type turn struct {
	h             *Host
	principal, id string
	ctx           context.Context
	cancel        context.CancelCauseFunc
	yield         func(Event, error) bool // nil once the loop was left

	thread *thread.Thread
	app    *channel.Resolved
	lease  *thread.Lease
	// viewTools are those that a view of our own may call; nil until needed.
	viewTools []string
}

func (h *Host) newTurn(ctx context.Context, who, id string, work func(*turn) error) Turn {
	var used atomic.Bool
	return func(yield func(Event, error) bool) {
		t := &turn{h: h, principal: who, id: id, yield: yield}
		var err error
		if used.Swap(true) {
			err = errors.New("host: a turn runs only once")
		} else {
			err = t.run(principal.With(ctx, who), work)
		}
		if err != nil && t.yield != nil {
			t.yield(nil, err)
		}
	}
}

func (t *turn) run(ctx context.Context, work func(*turn) error) error {
	h := t.h
	h.mu.Lock()
	if h.closed.Err() != nil {
		h.mu.Unlock()
		return ErrClosed
	}
	h.turns.Add(1)
	h.mu.Unlock()
	defer h.turns.Done()

	t.ctx, t.cancel = context.WithCancelCause(ctx)
	defer t.cancel(nil)
	defer context.AfterFunc(h.closed, func() { t.cancel(ErrClosed) })()
	defer t.unlock()
	return t.why(work(t))
}

// why adds to an error the reason that the turn was cancelled, if it was.
func (t *turn) why(err error) error {
	cause := context.Cause(t.ctx)
	if err == nil || cause == nil || errors.Is(err, cause) {
		return err
	}
	return fmt.Errorf("%w: %w", cause, err)
}

func (t *turn) emit(e Event) {
	if t.yield != nil && !t.yield(e, nil) {
		t.yield = nil
		t.cancel(nil)
	}
}

// look reads the thread without taking a turn on it.
func (t *turn) look() (err error) {
	t.thread, t.app, err = t.h.open(t.ctx, t.principal, t.id)
	return err
}

// lock waits for the thread, and holds it until the turn ends.
func (t *turn) lock() (err error) {
	if t.lease, err = t.h.threads.Lock(t.ctx, t.principal, t.id); err != nil {
		return err
	}
	t.ctx, t.thread = t.lease.Context(), t.lease.Thread()
	t.app, err = t.h.App(t.principal, t.thread.Channel, t.thread.App)
	return err
}

func (t *turn) unlock() {
	if t.lease == nil {
		return
	}
	// What was stored stands, and a lease that stays behind expires.
	if err := t.lease.Release(); err != nil && !errors.Is(err, thread.ErrLeaseLost) {
		t.h.opts.Logger.WarnContext(t.ctx, "releasing a thread", "thread", t.id, "error", err)
	}
}

// store writes messages and data together, and then announces them.
func (t *turn) store(data *thread.Data, messages ...thread.Message) error {
	stored, err := t.lease.Append(data, messages...)
	if err != nil {
		return err
	}
	t.thread = t.lease.Thread()
	for _, msg := range stored {
		t.emit(MessageEvent{msg})
	}
	if data != nil {
		t.show("")
	}
	return nil
}

// show announces the stored data.
func (t *turn) show(problem string) {
	t.emit(t.dataEvent(t.thread.Data, false, problem))
}

func (t *turn) send(text string) (err error) {
	if err := t.h.checkSize("the message", len(text)); err != nil {
		return err
	}
	if text = strings.TrimSpace(strings.ToValidUTF8(text, "\uFFFD")); text == "" {
		return fmt.Errorf("%w: the message is empty", ErrInvalid)
	}
	if err := t.lock(); err != nil {
		return err
	}
	if awaitsIntake(t.thread, t.app) {
		if text, err = t.app.Intake.Answer(text); err != nil {
			return err
		}
	}
	return t.converse(text)
}

// updateSettings changes the stored settings, which a lease sees at its next write.
func (t *turn) updateSettings(edit func(*thread.Settings)) {
	if err := t.h.threads.Update(t.ctx, t.principal, t.id, edit); err != nil {
		t.h.opts.Logger.WarnContext(t.ctx, "updating a thread's settings", "thread", t.id, "error", err)
	}
}
