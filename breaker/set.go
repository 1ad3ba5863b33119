package breaker

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// SetOptions configures a [Set]. Nil and zero fields mean the defaults.
type SetOptions struct {
	// MaxKeys bounds the breakers that are kept. The default is 1,024.
	MaxKeys int
	// Breaker configures each of them. A breaker's name is its key, after
	// Breaker.Name and a slash if that is set, so a key must not be a secret.
	Breaker *Options
}

// Set keeps a bounded number of breakers by key, such as one for each host.
// It is safe for concurrent use.
//
// A full set forgets a closed breaker, by preference one that is little used
// and has no failures. It keeps an open one until nobody has come to probe it
// for ten cooldowns, and then reports it as closed. If all are open, a new key's
// calls go through unguarded, and the Logger is warned.
type Set struct {
	opts    *Options
	maxKeys int

	mu    sync.RWMutex
	byKey map[string]*member
	ring  []*member
	hand  int // where in ring the search for a place goes on
}

type member struct {
	breaker *Breaker
	used    atomic.Bool // since the hand last passed
}

const (
	// abandonedAfter is the number of cooldowns after which a tripped breaker
	// that nobody calls may be forgotten.
	abandonedAfter = 10
	// searchLength is how far a search goes on for a better place than it has.
	searchLength = 64
)

// NewSet returns an empty set.
func NewSet(opts *SetOptions) (*Set, error) {
	opts = cmp.Or(opts, &SetOptions{})
	if opts.MaxKeys < 0 {
		return nil, fmt.Errorf("breaker: MaxKeys must be positive, not %d", opts.MaxKeys)
	}
	o, err := opts.Breaker.resolve()
	if err != nil {
		return nil, err
	}
	return &Set{opts: o, maxKeys: cmp.Or(opts.MaxKeys, 1024), byKey: map[string]*member{}}, nil
}

// Get returns the breaker for key, making one if need be. Ask again for each
// call, since the set may replace a breaker that is closed.
func (s *Set) Get(key string) *Breaker {
	s.mu.RLock()
	if m := s.byKey[key]; m != nil {
		b := m.breaker
		s.mu.RUnlock()
		if !m.used.Load() {
			m.used.Store(true)
		}
		return b
	}
	s.mu.RUnlock()

	name := key
	if s.opts.Name != "" {
		name = s.opts.Name + "/" + key
	}
	b := newBreaker(name, s.opts)
	b.set, b.key = s, key
	return s.keep(b)
}

// keep adds b unless its key has a breaker with a better claim, and returns
// the one that stands. A breaker calls it on opening, because it may have been
// forgotten while the calls that opened it were under way.
func (s *Set) keep(b *Breaker) *Breaker {
	b, forgotten, kept := s.add(b)
	if forgotten != nil {
		// Whoever heard that it opened would otherwise count it as open for ever.
		if p := forgotten.phase.Load(); p.state != Closed {
			forgotten.move(p, Closed)
		}
	}
	if !kept && s.opts.Logger != nil {
		s.opts.Logger.Warn("breaker: the set is full of open breakers; a key goes unguarded", "name", b.name, "max_keys", s.maxKeys)
	}
	return b
}

func (s *Set) add(b *Breaker) (_, forgotten *Breaker, kept bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.byKey[b.key]; m != nil {
		if b.phase.Load().state != Closed && m.breaker.phase.Load().state == Closed {
			m.breaker = b
		}
		return m.breaker, nil, true
	}
	m := &member{breaker: b}
	if len(s.ring) < s.maxKeys {
		s.ring = append(s.ring, m)
	} else if i := s.place(); i >= 0 {
		forgotten = s.ring[i].breaker
		delete(s.byKey, forgotten.key)
		s.ring[i] = m
	} else {
		return b, nil, false
	}
	s.byKey[b.key] = m
	return b, forgotten, true
}

// The cost of forgetting a breaker.
const (
	costNone = iota
	costRecent
	costFailing
	costAbandoned
	costForbidden
)

// place returns the index of the member to forget, or -1.
func (s *Set) place() int {
	best, least := -1, costForbidden
	for n := 0; n < len(s.ring) && least > costNone && (best < 0 || n < searchLength); n++ {
		if cost := s.ring[s.hand].cost(); cost < least {
			best, least = s.hand, cost
		}
		s.hand = (s.hand + 1) % len(s.ring)
	}
	return best
}

func (m *member) cost() int {
	used := m.used.Swap(false)
	switch p := m.breaker.phase.Load(); {
	case p.state != Closed:
		last := p.since
		if pr := p.probe.Load(); pr != nil {
			last = pr.started
		}
		if o := m.breaker.opts; p.held || p.awaits(p.probe.Load()) || time.Since(last)/abandonedAfter <= o.Cooldown {
			return costForbidden
		}
		return costAbandoned
	case p.failures.Load() > 0:
		return costFailing
	case used:
		return costRecent
	}
	return costNone
}

// Snapshots describes every breaker in the set, in order of name.
func (s *Set) Snapshots() []Snapshot {
	s.mu.RLock()
	all := make([]Snapshot, len(s.ring))
	for i, m := range s.ring {
		all[i] = m.breaker.Snapshot()
	}
	s.mu.RUnlock()
	slices.SortFunc(all, func(a, b Snapshot) int { return cmp.Compare(a.Name, b.Name) })
	return all
}
