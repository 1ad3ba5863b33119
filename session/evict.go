package session

import (
	"slices"
	"time"
)

// sweepBatch bounds how long a sweep holds the lock at a time.
const sweepBatch = 256

func (s *Store[V]) expired(e *entry[V]) bool {
	return e.pins == 0 && s.now-e.used >= s.opts.IdleTimeout
}

// admit makes room for one more entry of principal and returns it, pinned once
// and not yet under any id.
func (s *Store[V]) admit(principal string, gone *Eviction[V]) (*entry[V], error) {
	if s.closed {
		return nil, ErrClosed
	}
	victim, reason, err := s.victim(principal)
	if err != nil {
		return nil, err
	}
	if victim != nil {
		if s.expired(victim) {
			reason = Expired
		}
		s.remove(victim, reason, gone)
	}
	e := s.spare
	if s.spare = nil; e == nil {
		e = new(entry[V])
	}
	s.order.add(e, principal)
	return e, nil
}

// victim returns the entry that must make way for one of principal, if any.
func (s *Store[V]) victim(principal string) (*entry[V], Reason, error) {
	own := s.order.shareOf(principal)
	if own != nil && principal != "" && own.held >= s.opts.MaxPerPrincipal {
		return s.ownVictim(own, PrincipalCap)
	}
	if s.order.held < s.opts.MaxSessions {
		return nil, 0, nil
	}
	oldest := s.order.oldest()
	if oldest == nil {
		return nil, 0, &FullError{}
	}
	if !s.opts.FairShare || s.expired(oldest) {
		return oldest, Capacity, nil
	}
	largest := s.order.largest()
	if own != nil && own.held >= largest.held {
		return s.ownVictim(own, Capacity)
	}
	return s.order.oldestOf(largest), Capacity, nil
}

func (s *Store[V]) ownVictim(own *share[V], reason Reason) (*entry[V], Reason, error) {
	if e := s.order.oldestOf(own); e != nil {
		return e, reason, nil
	}
	return nil, 0, &FullError{PerPrincipal: true}
}

// remove takes a stored entry out and describes it in gone.
func (s *Store[V]) remove(e *entry[V], reason Reason, gone *Eviction[V]) {
	s.describe(e, reason, gone)
	s.entries.remove(e)
	s.order.drop(e)
	if e.pins == 0 { // nobody else refers to it
		s.spare = e
	}
	*e = entry[V]{}
}

func (s *Store[V]) describe(e *entry[V], reason Reason, gone *Eviction[V]) {
	gone.Name, gone.ID, gone.Principal = s.opts.Name, e.id, e.share.principal
	gone.Value, gone.Reason, gone.Age = e.value, reason, s.now-e.stored
}

// unlock releases the mutex, then reports gone.
func (s *Store[V]) unlock(gone *Eviction[V]) {
	s.mu.Unlock()
	s.report(gone)
}

// report announces gone, if it was filled in.
func (s *Store[V]) report(gone *Eviction[V]) {
	if gone.Reason == 0 {
		return
	}
	if s.opts.Logger != nil {
		s.opts.Logger.Debug("session: evicted", "name", gone.Name, "reason", gone.Reason.String(), "age", gone.Age)
	}
	if s.opts.OnEvict != nil {
		s.opts.OnEvict(*gone)
	}
}

// scheduleSweep keeps a timer running only while the store holds something,
// so that an idle store costs no goroutine and no wake-ups.
func (s *Store[V]) scheduleSweep() {
	if s.sweeper == nil && s.opts.SweepInterval > 0 && s.entries.len > 0 {
		s.sweeping.Add(1)
		s.sweeper = time.AfterFunc(s.opts.SweepInterval, s.sweep)
	}
}

func (s *Store[V]) sweep() {
	defer s.sweeping.Done()
	batch := make([]Eviction[V], sweepBatch)
	for n := sweepBatch; n == sweepBatch; {
		s.lock()
		for n = 0; n < sweepBatch; n++ {
			e := s.order.oldest()
			if e == nil || !s.expired(e) {
				break
			}
			s.remove(e, Expired, &batch[n])
		}
		s.mu.Unlock()
		for i := range n {
			s.report(&batch[i])
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sweeper = nil
	s.scheduleSweep()
}

// Close evicts every session, pinned or not, and waits for a sweep that is
// under way. Afterwards the store is empty and refuses new sessions. It always
// returns nil.
func (s *Store[V]) Close() error {
	s.closing.Do(func() {
		gone := s.shut()
		for i := range gone {
			s.report(&gone[i])
		}
		s.sweeping.Wait()
	})
	return nil
}

func (s *Store[V]) shut() []Eviction[V] {
	s.lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.sweeper != nil && s.sweeper.Stop() {
		s.sweeping.Done()
	}
	gone := make([]Eviction[V], s.entries.len)
	for i, e := range slices.Collect(s.entries.all()) {
		reason := Closed
		if s.expired(e) {
			reason = Expired
		}
		s.remove(e, reason, &gone[i])
	}
	return gone
}
