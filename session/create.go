package session

import (
	"context"
	"time"
)

type flightKey struct{ principal, id string }

// flight is one call of a create function, which others may wait for.
type flight[V any] struct {
	done   chan struct{}
	shared bool // false when the outcome is the leader's own affair
	value  V
	err    error
}

// GetOrCreate is [Store.GetOrCreateFor] with the empty principal.
func (s *Store[V]) GetOrCreate(ctx context.Context, id string, create func(context.Context) (V, error)) (V, error) {
	return s.GetOrCreateFor(ctx, "", id, create)
}

// GetOrCreateFor returns principal's session under id, or reserves a place and
// fills it by calling create with ctx, outside locks. Concurrent callers share
// one call and its error, and each waits only as long as its own ctx allows.
// If that call panics, or fails after its caller's ctx has ended, one of those
// waiting calls its own create instead.
//
// Every value that create returns without error reaches OnEvict in the end,
// even if a concurrent Put or Close keeps it from being stored.
func (s *Store[V]) GetOrCreateFor(ctx context.Context, principal, id string, create func(context.Context) (V, error)) (V, error) {
	var zero V
	who := flightKey{principal, id}
	for {
		if v, ok := s.GetFor(principal, id); ok {
			return v, nil
		}
		if err := ctx.Err(); err != nil {
			return zero, err
		}
		f, leader, err := s.join(who)
		switch {
		case err != nil:
			return zero, err
		case leader:
			return s.lead(ctx, who, f, create)
		case f == nil:
			continue
		}
		select {
		case <-ctx.Done():
			return zero, ctx.Err()
		case <-f.done:
			if f.shared {
				return f.value, f.err
			}
		}
	}
}

// join returns the flight for who, starting one if need be. It returns nil if
// the session has appeared in the meantime.
func (s *Store[V]) join(who flightKey) (f *flight[V], leader bool, err error) {
	s.lock()
	defer s.mu.Unlock()
	if e := s.entries.get(s.entries.key(who.id)); e != nil && !s.expired(e) {
		if e.share.principal != who.principal {
			return nil, false, ErrTaken
		}
		return nil, false, nil
	}
	if f = s.flights[who]; f != nil {
		return f, false, nil
	}
	f = &flight[V]{done: make(chan struct{})}
	s.flights[who] = f
	return f, true, nil
}

func (s *Store[V]) lead(ctx context.Context, who flightKey, f *flight[V], create func(context.Context) (V, error)) (V, error) {
	defer func() {
		s.mu.Lock()
		delete(s.flights, who)
		s.mu.Unlock()
		close(f.done)
	}()
	f.value, f.err = s.create(ctx, who, create)
	f.shared = f.err == nil || !ended(ctx)
	return f.value, f.err
}

// ended also looks at the clock, because a socket can notice a deadline before
// the context's own timer has fired.
func ended(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && time.Until(deadline) <= 0
}

func (s *Store[V]) create(ctx context.Context, who flightKey, create func(context.Context) (V, error)) (V, error) {
	var zero V
	r, err := s.Reserve(who.principal)
	if err != nil {
		return zero, err
	}
	defer r.Release()
	v, err := create(ctx)
	if err != nil {
		return zero, err
	}

	var gone Eviction[V]
	s.lock()
	defer s.unlock(&gone)
	unstored := Eviction[V]{Name: s.opts.Name, ID: who.id, Principal: who.principal, Value: v, Reason: Replaced}
	if e := s.find(s.entries.key(who.id), &gone); e != nil { // a Put came first, and stands
		gone = unstored
		if e.share.principal != who.principal {
			return zero, ErrTaken
		}
		return e.value, nil
	}
	if err := r.commit(who.id, v, &gone); err != nil {
		gone = unstored
		gone.Reason = Closed
		return zero, err
	}
	return v, nil
}
