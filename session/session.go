// Package session is a bounded in-memory store for live, per-client state.
//
// Use it where clients come and go without saying goodbye, and what they leave
// behind must be released: MCP sessions, tokens, open connections. Unlike a
// cache, it always admits the newest entry, never evicts one that is pinned,
// and reports every value that leaves to one hook, exactly once.
//
// Methods whose names end in For act on behalf of a principal: they count
// towards its share, and cannot see or replace another principal's sessions.
package session

import (
	"iter"
	"sync"
	"time"
)

// Store holds values by id. It is safe for concurrent use.
type Store[V any] struct {
	opts  Options[V]
	epoch time.Time // times are offsets from it, which need only the monotonic clock

	mu      sync.Mutex
	now     time.Duration // the latest time seen, so that use times are ordered
	closed  bool
	entries index[V]
	order   order[V]
	spare   *entry[V] // the last entry evicted, for the next one to reuse
	flights map[flightKey]*flight[V]

	sweeper  *time.Timer // nil while no sweep is due
	sweeping sync.WaitGroup
	closing  sync.Once
}

// New returns an empty store. Call [Store.Close] when done with it.
func New[V any](opts *Options[V]) (*Store[V], error) {
	o, err := opts.resolve()
	if err != nil {
		return nil, err
	}
	return &Store[V]{
		opts:    o,
		epoch:   time.Now(),
		entries: newIndex[V](),
		order:   order[V]{fair: o.FairShare, shares: map[string]*share[V]{}},
		flights: map[flightKey]*flight[V]{},
	}, nil
}

// lock takes the mutex and brings s.now and s.order up to date.
func (s *Store[V]) lock() {
	s.lockToRead()
	s.order.settle()
}

// lockToRead is lock for a caller that will only touch an entry.
func (s *Store[V]) lockToRead() {
	now := time.Since(s.epoch)
	s.mu.Lock()
	s.now = max(s.now, now)
}

// Get returns the value under id, whoever's it is, and extends its life.
func (s *Store[V]) Get(id string) (V, bool) {
	v, e := s.use(id, nil, false)
	return v, e != nil
}

// GetFor is [Store.Get] for a session of principal. Another's is not found.
func (s *Store[V]) GetFor(principal, id string) (V, bool) {
	v, e := s.use(id, &principal, false)
	return v, e != nil
}

// use finds a live entry, of the given principal if there is one, and either
// pins it or marks it as used.
func (s *Store[V]) use(id string, principal *string, pin bool) (v V, _ *entry[V]) {
	k := s.entries.key(id)
	s.lockToRead()
	e := s.entries.get(k)
	switch {
	case e == nil || principal != nil && e.share.principal != *principal:
		e = nil
	case s.expired(e):
		var gone Eviction[V]
		s.order.settle()
		s.remove(e, Expired, &gone)
		s.unlock(&gone)
		return v, nil
	case pin:
		v = e.value
		s.order.settle()
		s.order.pin(e)
	default:
		v = e.value
		s.order.touch(e, s.now)
	}
	s.mu.Unlock()
	return v, e
}

// Put is [Store.PutFor] with the empty principal.
func (s *Store[V]) Put(id string, v V) error { return s.PutFor("", id, v) }

// PutFor stores v under id as a session of principal. It replaces the value
// already there, keeping its pins, or else makes room by evicting an idle
// session. It fails with [ErrFull], [ErrTaken] or [ErrClosed]; v is then not
// stored and OnEvict is not called for it.
func (s *Store[V]) PutFor(principal, id string, v V) error {
	var stale, gone Eviction[V]
	k := s.entries.key(id)
	s.lock()
	err := s.put(s.find(k, &stale), principal, k, v, &gone)
	s.unlock(&stale)
	s.report(&gone)
	return err
}

// put stores v in e, the live entry under k, or in a new one if e is nil.
func (s *Store[V]) put(e *entry[V], principal string, k key, v V, gone *Eviction[V]) error {
	if e != nil {
		if err := s.replace(e, principal, v, gone); err != nil {
			return err
		}
		s.order.touch(e, s.now)
		return nil
	}
	e, err := s.admit(principal, gone)
	if err != nil {
		return err
	}
	s.insert(e, k, v)
	s.order.unpin(e, s.now)
	return nil
}

// find returns the live entry under k, and removes an expired one.
func (s *Store[V]) find(k key, gone *Eviction[V]) *entry[V] {
	e := s.entries.get(k)
	if e != nil && s.expired(e) {
		s.remove(e, Expired, gone)
		return nil
	}
	return e
}

func (s *Store[V]) replace(e *entry[V], principal string, v V, gone *Eviction[V]) error {
	if e.share.principal != principal {
		return ErrTaken
	}
	s.describe(e, Replaced, gone)
	e.value, e.stored = v, s.now
	return nil
}

// insert gives an admitted entry its id and value.
func (s *Store[V]) insert(e *entry[V], k key, v V) {
	e.key, e.value, e.stored = k, v, s.now
	s.entries.add(e)
	s.scheduleSweep()
}

// Delete removes the session under id, pinned or not, and reports whether
// there was one.
func (s *Store[V]) Delete(id string) bool { return s.delete(id, nil) }

// DeleteFor is [Store.Delete] for a session of principal. Another's is not found.
func (s *Store[V]) DeleteFor(principal, id string) bool { return s.delete(id, &principal) }

func (s *Store[V]) delete(id string, principal *string) bool {
	var gone Eviction[V]
	s.lock()
	e := s.find(s.entries.key(id), &gone)
	found := e != nil && (principal == nil || e.share.principal == *principal)
	if found {
		s.remove(e, Deleted, &gone)
	}
	s.unlock(&gone)
	return found
}

// Len returns the number of live sessions, without reservations.
func (s *Store[V]) Len() int {
	s.lock()
	defer s.mu.Unlock()
	n := s.entries.len
	for e := s.order.oldest(); e != nil && s.expired(e); e = e.links[inStore].newer {
		n--
	}
	return n
}

// All yields, in no order, the sessions that are live when the loop starts.
// It does not extend their life, and the loop may call the store.
func (s *Store[V]) All() iter.Seq2[string, V] {
	type pair struct {
		id    string
		value V
	}
	return func(yield func(string, V) bool) {
		s.lock()
		live := make([]pair, 0, s.entries.len)
		for e := range s.entries.all() {
			if !s.expired(e) {
				live = append(live, pair{e.id, e.value})
			}
		}
		s.mu.Unlock()
		for _, p := range live {
			if !yield(p.id, p.value) {
				return
			}
		}
	}
}
