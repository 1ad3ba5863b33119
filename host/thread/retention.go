package thread

import (
	"context"
	"errors"
	"time"
)

func (m *Manager) sweepUntil(ctx context.Context) {
	// The first sweep comes early, or a program that never runs for a whole
	// interval would never have one.
	for wait := min(m.opts.SweepInterval, time.Minute); ; wait = m.opts.SweepInterval {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if err := m.Sweep(ctx); err != nil && ctx.Err() == nil {
			m.opts.Logger.ErrorContext(ctx, "sweeping threads", "error", err)
		}
	}
}

// Sweep archives and deletes what the Options say is due. It leaves alone a
// thread that is in a turn, or that changes while the sweep looks at it.
func (m *Manager) Sweep(ctx context.Context) error {
	principals, err := m.store.Principals(ctx)
	for _, principal := range principals {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if failed := m.sweep(ctx, principal, ""); err == nil {
			err = failed // one principal's trouble does not stop the others' sweep
		}
	}
	return err
}

// makeRoom applies MaxActive as soon as h has become active. The thread is
// already stored, so a failure is left for the next sweep to mend.
func (m *Manager) makeRoom(ctx context.Context, h *head) {
	if m.opts.MaxActive < 0 {
		return
	}
	if err := m.sweep(ctx, h.Thread.Principal, h.Thread.ID); err != nil {
		m.opts.Logger.ErrorContext(ctx, "archiving threads", "error", err)
	}
}

// sweep applies retention to one principal's threads, sparing the one named.
// Each change is conditional on the revision that was judged.
func (m *Manager) sweep(ctx context.Context, principal, spare string) error {
	heads, err := m.heads(ctx, principal)
	if err != nil {
		return err
	}
	active := map[string]int{}
	for _, h := range heads {
		if h.Thread.ID == spare {
			active[h.Thread.Channel]++
		}
	}
	for _, h := range heads {
		t := &h.Thread
		if t.ID == spare {
			continue
		}
		if !h.archived() {
			active[t.Channel]++
		}
		var done string
		switch {
		case h.busy():
			continue
		case h.archived() && older(t.Archived, m.opts.DeleteAfter):
			done, err = "deleted a thread", m.store.Delete(ctx, principal, t.ID, h.revision)
		case h.archived():
			continue
		case older(t.Updated, m.opts.ArchiveAfter), m.opts.MaxActive > 0 && active[t.Channel] > m.opts.MaxActive:
			done, err = "archived a thread", m.archive(ctx, h)
		default:
			continue
		}
		if err == nil {
			m.opts.Logger.InfoContext(ctx, done, "thread", t.ID, "channel", t.Channel)
		} else if !errors.Is(err, ErrConflict) {
			return err
		}
	}
	return nil
}

func older(t time.Time, limit time.Duration) bool { return limit > 0 && time.Since(t) >= limit }
