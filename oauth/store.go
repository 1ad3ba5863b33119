package oauth

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
)

// ErrConflict is returned by [Store.Swap] when the record has changed.
var ErrConflict = errors.New("oauth: the stored record has changed")

// Store keeps one record for each key, for all the processes that share it.
//
// Swap is its lock. A [Source] claims a refresh token by swapping in a marked
// record before it calls the provider, and swaps the result in over that mark.
// The revision is the fence, so a backend needs no clock and no lease, and a
// process that stalls can still save the token that only it knows.
//
// A backend must make a write durable before it reports success, must never
// expire a record, and must encrypt Data at rest. Keys are arbitrary strings.
// Methods are called concurrently. Package oauthtest checks an implementation.
type Store interface {
	// Load returns the latest record, or the zero Record if there is none. For
	// one that it cannot decrypt, it returns an error and the Revision alone,
	// so that a new sign-in can replace it.
	Load(ctx context.Context, key string) (Record, error)
	// Swap atomically replaces the record if its revision is old, where "" means
	// that there is no record. Otherwise it changes nothing and returns
	// ErrConflict. After any other error the write may or may not have happened.
	Swap(ctx context.Context, key, old string, next Record) error
	// Delete removes the record, if there is one.
	Delete(ctx context.Context, key string) error
}

// Record is what a [Store] holds for one key. A Store keeps no reference to
// Data that it is given, and the caller owns Data that it returns.
type Record struct {
	// Revision is chosen by the writer: short, not empty, not secret, and never
	// used twice. Encrypting a record under a new key must not change it.
	Revision string
	// Data is opaque and secret, and carries its own format version.
	Data []byte
}

// MemoryStore is a [Store] for one process. Its records end with the process.
type MemoryStore struct {
	limit   int
	mu      sync.Mutex
	records map[string]Record
}

// NewMemoryStore returns a store for 100,000 records. Beyond that it refuses a
// new key, because dropping an old one would sign somebody out.
func NewMemoryStore() *MemoryStore { return newMemoryStore(100_000) }

func newMemoryStore(limit int) *MemoryStore {
	return &MemoryStore{limit: limit, records: map[string]Record{}}
}

// Load implements [Store].
func (m *MemoryStore) Load(ctx context.Context, key string) (Record, error) {
	if err := ctx.Err(); err != nil {
		return Record{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.records[key]
	return Record{r.Revision, bytes.Clone(r.Data)}, nil
}

// Swap implements [Store].
func (m *MemoryStore) Swap(ctx context.Context, key, old string, next Record) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.records[key].Revision != old {
		return ErrConflict
	}
	if old == "" && len(m.records) >= m.limit {
		return fmt.Errorf("oauth: the memory store is full at %d records", m.limit)
	}
	m.records[key] = Record{next.Revision, bytes.Clone(next.Data)}
	return nil
}

// Delete implements [Store].
func (m *MemoryStore) Delete(ctx context.Context, key string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.records, key)
	return nil
}
