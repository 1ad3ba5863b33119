// Package vaulttest checks the key rotation of a backend's token store.
package vaulttest

import (
	"context"
	"crypto/sha256"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/oauth"
)

// Key returns the same encryption key for the same number.
func Key(n byte) []byte {
	sum := sha256.Sum256([]byte{n})
	return sum[:]
}

// Store is a token store with a key that can be rotated.
type Store interface {
	oauth.Store
	Rotate(context.Context) (int, error)
}

// TestRotation changes the key of a store that is in use. Each call of open
// must return a view of the same records, of which there are none at first.
func TestRotation[S Store](t *testing.T, open func(key []byte, others ...[]byte) (S, error)) {
	ctx := t.Context()
	with := func(key []byte, others ...[]byte) S {
		s, err := open(key, others...)
		require.NoError(t, err)
		return s
	}
	old, both, current := with(Key(1)), with(Key(2), Key(1)), with(Key(2))
	record := func(name, revision string) oauth.Record {
		return oauth.Record{Revision: revision, Data: []byte(name + revision)}
	}
	names := []string{"", "\x00", "\xff"}
	for i := range 250 {
		names = append(names, strconv.Itoa(i))
	}
	inParallel := func(f func(name string) error) {
		var wg sync.WaitGroup
		for _, name := range names {
			wg.Go(func() { assert.NoError(t, f(name), "%q", name) })
		}
		wg.Wait()
	}
	expect := func(s S, revision string) {
		inParallel(func(name string) error {
			got, err := s.Load(ctx, name)
			assert.Equal(t, record(name, revision), got)
			return err
		})
	}
	inParallel(func(name string) error { return old.Swap(ctx, name, "", record(name, "r1")) })
	_, err := current.Load(ctx, "0")
	require.ErrorContains(t, err, "a key that was not given")

	for _, want := range []int{len(names), 0} {
		n, err := both.Rotate(ctx)
		require.NoError(t, err)
		assert.Equal(t, want, n)
	}
	expect(current, "r1")

	// Refreshes go on during a rotation, and one record's key is lost.
	require.NoError(t, with(Key(9)).Swap(ctx, "lost", "", record("lost", "r1")))
	next := with(Key(3), Key(2))
	var wg sync.WaitGroup
	wg.Go(func() {
		_, err := next.Rotate(ctx)
		assert.ErrorContains(t, err, "left out 1 of the records")
	})
	inParallel(func(name string) error { return next.Swap(ctx, name, "r1", record(name, "r2")) })
	wg.Wait()
	expect(with(Key(3)), "r2")

	lost, err := next.Load(ctx, "lost")
	require.Error(t, err)
	assert.Equal(t, oauth.Record{Revision: "r1"}, lost)
}
