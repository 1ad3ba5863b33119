package thread

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"
)

// Lease is the sole right to add to a thread, in every process that shares the
// Store. It renews itself until it is released.
//
// Clocks decide only when another holder may take over. Every write is also
// conditional on the thread's revision, so a holder that stalled and was
// replaced can write nothing more.
type Lease struct {
	m      *Manager
	ctx    context.Context
	cancel context.CancelCauseFunc
	leave  func()

	// turn orders appends, renewals and the release. It is held across calls
	// of the Store, so it is a channel: synctest can see a wait for it.
	turn     chan struct{}
	renewal  *time.Timer
	begun    bool // has appended, and is past the quota
	released bool

	mu   sync.Mutex // for readers; a writer has the turn as well
	head head
	data *Data
}

// Lock waits until the thread is free and returns its lease, which the caller
// must release. After Options.BusyTimeout it returns [ErrBusy].
func (m *Manager) Lock(ctx context.Context, principal, id string) (*Lease, error) {
	return m.lock(ctx, principal, id, m.opts.BusyTimeout)
}

// TryLock is Lock without the wait.
func (m *Manager) TryLock(ctx context.Context, principal, id string) (*Lease, error) {
	return m.lock(ctx, principal, id, 0)
}

func (m *Manager) lock(ctx context.Context, principal, id string, patience time.Duration) (*Lease, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	waiting, stop := context.WithTimeoutCause(ctx, patience, ErrBusy)
	defer stop()
	leave, err := m.queues.Lock(waiting, [2]string{principal, id})
	if err != nil {
		return nil, err
	}
	l := &Lease{m: m, leave: leave, turn: make(chan struct{}, 1)}
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		if err = l.acquire(ctx, principal, id); !errors.Is(err, ErrConflict) {
			break
		}
		select {
		case <-time.After(pause):
		case <-waiting.Done():
			leave()
			return nil, context.Cause(waiting)
		}
	}
	if err != nil {
		leave()
		return nil, err
	}
	l.ctx, l.cancel = context.WithCancelCause(ctx)
	defer l.takeTurn()()
	l.renewal = time.AfterFunc(m.opts.LeaseTimeout/3, l.renew)
	return l, nil
}

func (l *Lease) acquire(ctx context.Context, principal, id string) error {
	h, data, err := l.m.load(ctx, principal, id)
	if err != nil {
		return err
	}
	if h.busy() {
		return ErrConflict
	}
	if l.data, err = readData(data); err != nil {
		return err
	}
	h.Holder, h.HeldUntil = rand.Text(), now().Add(l.m.opts.LeaseTimeout)
	ctx, cancel := l.m.uninterrupted(ctx)
	defer cancel()
	err = l.m.write(ctx, h, payload{}, false)
	l.head = *h
	return err
}

// uninterrupted returns the context for a write under a lease. Cancelling one
// half-way would leave its outcome unknown.
func (m *Manager) uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), m.opts.BusyTimeout)
}

func (l *Lease) takeTurn() (end func()) {
	l.turn <- struct{}{}
	return func() { <-l.turn }
}

// Context returns a context that ends with the one given to Lock, on Release,
// and when the lease turns out to be lost; its cause is then [ErrLeaseLost].
func (l *Lease) Context() context.Context { return l.ctx }

// Thread returns the thread as the lease last saw it. Its Data must not be
// modified.
func (l *Lease) Thread() *Thread {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.head.thread(l.data)
}

// Append adds messages and, unless it is nil, replaces the data: both or
// neither, and durably. It returns the messages as stored. It works after the
// lease's context was cancelled, so that a cancelled turn can tidy up.
//
// Only a lease's first Append is subject to the quota.
func (l *Lease) Append(data *Data, messages ...Message) ([]Message, error) {
	defer l.takeTurn()()
	messages = slices.Clone(messages)
	if data != nil {
		data = new(*data)
	}
	if err := l.commit(!l.begun, func(h *head) (payload, error) { return h.add(messages, data) }); err != nil {
		return nil, err
	}
	l.begun = true
	if data != nil {
		l.mu.Lock()
		l.data = data
		l.mu.Unlock()
	}
	return messages, nil
}

// Release frees the thread. It is idempotent. After an error, the thread
// frees itself within Options.LeaseTimeout.
func (l *Lease) Release() error {
	defer l.takeTurn()()
	if l.released {
		return nil
	}
	l.renewal.Stop()
	err := l.commit(false, func(h *head) (payload, error) {
		h.Holder, h.HeldUntil = "", time.Time{}
		return payload{}, nil
	})
	l.released = true
	l.cancel(nil)
	l.leave()
	return err
}

func (l *Lease) renew() {
	defer l.takeTurn()()
	err := l.commit(false, func(*head) (payload, error) { return payload{}, nil })
	if errors.Is(err, ErrLeaseLost) {
		return
	}
	if err != nil {
		l.m.opts.Logger.WarnContext(l.ctx, "renewing a thread's lease", "thread", l.head.Thread.ID, "error", err)
	}
	l.renewal.Reset(l.m.opts.LeaseTimeout / 3)
}

// commit writes an edited head and extends the lease. A conflict is harmless
// if the other writer only changed settings, which leaves the holder in place.
func (l *Lease) commit(withinQuota bool, edit func(*head) (payload, error)) error {
	if l.released {
		return ErrLeaseLost
	}
	ctx, cancel := l.m.uninterrupted(l.ctx)
	defer cancel()
	apply := func(h *head) error {
		if h.Holder != l.head.Holder {
			return ErrLeaseLost
		}
		h.HeldUntil = now().Add(l.m.opts.LeaseTimeout)
		p, err := edit(h)
		if err == nil {
			err = l.m.write(ctx, h, p, withinQuota)
		}
		if err == nil {
			l.mu.Lock()
			l.head = *h
			l.mu.Unlock()
		}
		return err
	}
	err := apply(new(l.head))
	if errors.Is(err, ErrConflict) {
		err = l.m.update(ctx, l.head.Thread.Principal, l.head.Thread.ID, apply)
	}
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrLeaseLost) {
		l.cancel(ErrLeaseLost)
		return ErrLeaseLost
	}
	return err
}
