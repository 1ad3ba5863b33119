package session

import "errors"

// Pin is [Store.Get] for a session about to be put to work. Until release is
// called the session neither expires nor makes way for another; only Delete,
// Close or a new value under its id can remove the value. Pins add up, and the
// idle time starts when the last is released. Release is never nil and may be
// called more than once.
func (s *Store[V]) Pin(id string) (v V, release func(), ok bool) { return s.pin(id, nil) }

// PinFor is [Store.Pin] for a session of principal. Another's is not found.
func (s *Store[V]) PinFor(principal, id string) (v V, release func(), ok bool) {
	return s.pin(id, &principal)
}

func (s *Store[V]) pin(id string, principal *string) (V, func(), bool) {
	v, e := s.use(id, principal, true)
	if e == nil {
		return v, func() {}, false
	}
	r := &Reservation[V]{store: s, entry: e, committed: true}
	return v, r.Release, true
}

// Reservation is a place in a store, held for a value that does not exist
// yet. It is safe for concurrent use.
type Reservation[V any] struct {
	store *Store[V]

	// Guarded by the store's mutex.
	entry     *entry[V] // nil once released
	committed bool
}

// Reserve makes room for a session of principal, which may be empty, so that a
// client can be refused before any work is done for it. It evicts and fails as
// [Store.PutFor] does. The caller must call [Reservation.Release].
func (s *Store[V]) Reserve(principal string) (*Reservation[V], error) {
	var gone Eviction[V]
	s.lock()
	e, err := s.admit(principal, &gone)
	if err != nil {
		s.mu.Unlock()
		return nil, err
	}
	r := &Reservation[V]{store: s, entry: e}
	reported := false
	defer func() {
		if !reported { // a hook that panics must not cost the store a place
			r.Release()
		}
	}()
	s.unlock(&gone)
	reported = true
	return r, nil
}

// Commit stores v under id in the reserved place, where it stays pinned until
// [Reservation.Release]. It cannot fail for lack of room, but does with
// [ErrTaken] or [ErrClosed], and when the reservation is already used.
func (r *Reservation[V]) Commit(id string, v V) error {
	var gone Eviction[V]
	r.store.lock()
	err := r.commit(id, v, &gone)
	r.store.unlock(&gone)
	return err
}

func (r *Reservation[V]) commit(id string, v V, gone *Eviction[V]) error {
	s := r.store
	if r.entry == nil || r.committed {
		return errors.New("session: reservation was already committed or released")
	}
	if s.closed {
		return ErrClosed
	}
	k := s.entries.key(id)
	if e := s.find(k, gone); e == nil {
		s.insert(r.entry, k, v)
	} else {
		if err := s.replace(e, r.entry.share.principal, v, gone); err != nil {
			return err
		}
		s.order.drop(r.entry)
		s.order.pin(e)
		r.entry = e
	}
	r.committed = true
	return nil
}

// Release unpins the committed session, or gives the place back if there is
// none. Further calls do nothing.
func (r *Reservation[V]) Release() {
	s := r.store
	s.lock()
	defer s.mu.Unlock()
	switch e := r.entry; {
	case e == nil || e.share == nil:
	case r.committed:
		s.order.unpin(e, s.now)
	default:
		s.order.drop(e)
	}
	r.entry = nil
}
