package thread

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
)

// Store is the storage beneath a [Manager]: records that are replaced by
// compare-and-swap, each with a list of messages that only grows. It holds no
// policy and never looks inside the bytes. threadtest.TestStore checks an
// implementation.
//
// A record's key is its principal and its ID. Both may be any string, and the
// principal may be empty. Methods are safe for concurrent use, also from
// several processes. They neither keep nor modify the slices that they are
// given, and the caller owns those that they return.
type Store interface {
	// Load returns a record with its Data, both of one revision, or
	// [ErrNotFound].
	Load(ctx context.Context, principal, id string) (Record, error)

	// Write replaces a record and appends to its messages, atomically and
	// durably, if the stored revision is rec.Revision-1; a record that does
	// not exist has revision 0. Otherwise it changes nothing and returns
	// [ErrConflict]. Empty rec.Data leaves the stored Data as it is. Its cost
	// must not depend on the number of messages already there, and it must
	// not resend a write whose outcome is unknown.
	Write(ctx context.Context, rec Record, messages [][]byte) error

	// Messages returns those of a record's messages whose index, counted from
	// 0, is at least from and less than to. The caller ensures 0 <= from < to.
	// A record that does not exist has none.
	Messages(ctx context.Context, principal, id string, from, to int) ([][]byte, error)

	// Delete removes a record and its messages if the stored revision is the
	// given one. Otherwise, also when there is none, it returns [ErrConflict].
	Delete(ctx context.Context, principal, id string, revision int64) error

	// List returns a principal's records without their Data, in any order.
	List(ctx context.Context, principal string) ([]Record, error)

	// Usage returns the sum of Bytes over a principal's records.
	Usage(ctx context.Context, principal string) (int64, error)

	// Principals returns, once each and in any order, every principal that has
	// a record. It may include some that no longer have one.
	Principals(ctx context.Context) ([]string, error)
}

// Record is a thread as a [Store] sees it.
type Record struct {
	Principal, ID string
	// Revision is 1 for a new record and grows by one with each write.
	Revision int64
	// Bytes is what the thread counts against its principal's quota.
	Bytes int64
	// Head is small and replaced by every write.
	Head []byte
	// Data may be large, and is replaced only by a write that has some.
	Data []byte
}

// MemoryStore is a [Store] that lasts as long as the process.
type MemoryStore struct {
	mu       sync.RWMutex
	accounts map[string]*account
}

// account is what one principal has stored.
type account struct {
	entries map[string]*entry
	bytes   int64
}

type entry struct {
	Record
	messages [][]byte
}

// NewMemoryStore returns an empty store.
func NewMemoryStore() *MemoryStore { return &MemoryStore{accounts: map[string]*account{}} }

func (s *MemoryStore) find(principal, id string) *entry {
	if a := s.accounts[principal]; a != nil {
		return a.entries[id]
	}
	return nil
}

// Load implements [Store].
func (s *MemoryStore) Load(_ context.Context, principal, id string) (Record, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	e := s.find(principal, id)
	if e == nil {
		return Record{}, ErrNotFound
	}
	rec := e.Record
	rec.Head, rec.Data = bytes.Clone(rec.Head), bytes.Clone(rec.Data)
	return rec, nil
}

// Write implements [Store].
func (s *MemoryStore) Write(_ context.Context, rec Record, messages [][]byte) error {
	rec.Head, rec.Data = bytes.Clone(rec.Head), bytes.Clone(rec.Data)
	messages = cloneAll(messages)

	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.find(rec.Principal, rec.ID)
	if e == nil {
		e = &entry{}
	}
	if e.Revision != rec.Revision-1 {
		return ErrConflict
	}
	a := s.accounts[rec.Principal]
	if a == nil {
		a = &account{entries: map[string]*entry{}}
		s.accounts[rec.Principal] = a
	}
	if len(rec.Data) == 0 {
		rec.Data = e.Data
	}
	a.bytes += rec.Bytes - e.Bytes
	e.Record, e.messages = rec, append(e.messages, messages...)
	a.entries[rec.ID] = e
	return nil
}

// Messages implements [Store].
func (s *MemoryStore) Messages(_ context.Context, principal, id string, from, to int) ([][]byte, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	e := s.find(principal, id)
	if e == nil || from >= len(e.messages) {
		return nil, nil
	}
	return cloneAll(e.messages[from:min(to, len(e.messages))]), nil
}

// Delete implements [Store].
func (s *MemoryStore) Delete(_ context.Context, principal, id string, revision int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.find(principal, id)
	if e == nil || e.Revision != revision {
		return ErrConflict
	}
	a := s.accounts[principal]
	a.bytes -= e.Bytes
	if delete(a.entries, id); len(a.entries) == 0 {
		delete(s.accounts, principal)
	}
	return nil
}

// List implements [Store].
func (s *MemoryStore) List(_ context.Context, principal string) ([]Record, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var records []Record
	if a := s.accounts[principal]; a != nil {
		for _, e := range a.entries {
			rec := e.Record
			rec.Head, rec.Data = bytes.Clone(rec.Head), nil
			records = append(records, rec)
		}
	}
	return records, nil
}

// Usage implements [Store].
func (s *MemoryStore) Usage(_ context.Context, principal string) (int64, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if a := s.accounts[principal]; a != nil {
		return a.bytes, nil
	}
	return 0, nil
}

// Principals implements [Store].
func (s *MemoryStore) Principals(context.Context) ([]string, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.accounts)), nil
}

func cloneAll(list [][]byte) [][]byte {
	clones := make([][]byte, len(list))
	for i, b := range list {
		clones[i] = bytes.Clone(b)
	}
	return clones
}
