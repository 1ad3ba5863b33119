// Package idempotency is the storage behind mcpguard's promise that a write
// happens once: it remembers idempotency keys and spent confirmations.
//
// Use it to size the in-memory store, or to write a [Store] that several
// processes share. Package idempotencytest checks an implementation.
package idempotency

import (
	"context"
	"errors"
	"time"
)

// ErrFull is returned by a store that has no room for another key. It must
// refuse and not evict, because a forgotten key lets its write happen again.
var ErrFull = errors.New("idempotency: the store is full")

// Key names a record. Both parts may be empty or hold any bytes.
type Key struct {
	Principal string
	Name      string
}

// Store holds small values that expire. Values are opaque and never empty;
// mcpguard gives them a format version and makes each claim unique.
//
// Every method is atomic across all processes that share the store, and what
// it has acknowledged lasts until it expires. There are no leases: the claim
// of a holder that died stays, so that nobody repeats a write that may have
// happened. The caller owns all slices, before and after a call.
type Store interface {
	// Claim stores claim under key for ttl and returns nil, unless key has a
	// value. Then it changes nothing, and returns that value.
	Claim(ctx context.Context, key Key, claim []byte, ttl time.Duration) (existing []byte, err error)

	// Get returns the value of key, or nil if it has none.
	Get(ctx context.Context, key Key) ([]byte, error)

	// Complete replaces the value of key with result if that value is claim,
	// and otherwise does nothing. The time of expiry stays as it was.
	Complete(ctx context.Context, key Key, claim, result []byte) error

	// Release removes key if its value is claim, and otherwise does nothing.
	Release(ctx context.Context, key Key, claim []byte) error
}
