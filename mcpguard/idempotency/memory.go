package idempotency

import (
	"bytes"
	"cmp"
	"container/heap"
	"context"
	"errors"
	"sync"
	"time"
)

// entryOverhead is roughly what an entry costs beyond its key and value.
const entryOverhead = 200

// MemoryOptions configures a [MemoryStore].
type MemoryOptions struct {
	// MaxBytes is the size at which new keys are refused. Results of keys
	// already claimed are still kept. Default 256 MiB.
	MaxBytes int
	// MaxPrincipalBytes is the same for the keys of one principal, so that
	// one cannot fill the store for all. Default: a quarter of MaxBytes.
	MaxPrincipalBytes int
}

// MemoryStore is a [Store] for one process; a restart empties it. It is safe
// for concurrent use, and starts no goroutine.
type MemoryStore struct {
	opts MemoryOptions

	mu       sync.Mutex
	entries  map[Key]*entry
	byExpiry queue
	size     int
	sizes    map[string]int // by principal
}

type entry struct {
	key     Key
	value   []byte
	expires time.Time
	index   int // in byExpiry
}

func (e *entry) size() int {
	return entryOverhead + len(e.key.Principal) + len(e.key.Name) + len(e.value)
}

// NewMemoryStore returns an empty store.
func NewMemoryStore(opts *MemoryOptions) (*MemoryStore, error) {
	o := *cmp.Or(opts, &MemoryOptions{})
	switch {
	case o.MaxBytes < 0:
		return nil, errors.New("idempotency: MaxBytes is negative")
	case o.MaxPrincipalBytes < 0:
		return nil, errors.New("idempotency: MaxPrincipalBytes is negative")
	}
	o.MaxBytes = cmp.Or(o.MaxBytes, 256<<20)
	o.MaxPrincipalBytes = cmp.Or(o.MaxPrincipalBytes, o.MaxBytes/4)
	return &MemoryStore{opts: o, entries: map[Key]*entry{}, sizes: map[string]int{}}, nil
}

// Claim implements [Store]. It returns [ErrFull] when there is no room.
func (s *MemoryStore) Claim(ctx context.Context, key Key, claim []byte, ttl time.Duration) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.find(key); e != nil {
		return bytes.Clone(e.value), nil
	}
	e := &entry{key: key, value: bytes.Clone(claim), expires: time.Now().Add(ttl)}
	if s.size+e.size() > s.opts.MaxBytes || s.sizes[key.Principal]+e.size() > s.opts.MaxPrincipalBytes {
		return nil, ErrFull
	}
	s.entries[key] = e
	heap.Push(&s.byExpiry, e)
	s.charge(key, e.size())
	return nil, nil
}

// Get implements [Store].
func (s *MemoryStore) Get(_ context.Context, key Key) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.find(key); e != nil {
		return bytes.Clone(e.value), nil
	}
	return nil, nil
}

// Complete implements [Store].
func (s *MemoryStore) Complete(_ context.Context, key Key, claim, result []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.find(key); e != nil && bytes.Equal(e.value, claim) {
		s.charge(key, len(result)-len(e.value))
		e.value = bytes.Clone(result)
	}
	return nil
}

// Release implements [Store].
func (s *MemoryStore) Release(_ context.Context, key Key, claim []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.find(key); e != nil && bytes.Equal(e.value, claim) {
		s.remove(e)
	}
	return nil
}

// find drops whatever has expired, then looks key up.
func (s *MemoryStore) find(key Key) *entry {
	for now := time.Now(); len(s.byExpiry) > 0 && !s.byExpiry[0].expires.After(now); {
		s.remove(s.byExpiry[0])
	}
	return s.entries[key]
}

func (s *MemoryStore) remove(e *entry) {
	delete(s.entries, e.key)
	heap.Remove(&s.byExpiry, e.index)
	s.charge(e.key, -e.size())
}

func (s *MemoryStore) charge(key Key, size int) {
	s.size += size
	if s.sizes[key.Principal] += size; s.sizes[key.Principal] == 0 {
		delete(s.sizes, key.Principal)
	}
}

// queue is a heap with the soonest expiry first.
type queue []*entry

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].expires.Before(q[j].expires) }

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *queue) Push(x any) {
	e := x.(*entry)
	e.index = len(*q)
	*q = append(*q, e)
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	(*q)[last] = nil
	*q = (*q)[:last]
	return e
}
