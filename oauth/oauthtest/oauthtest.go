// Package oauthtest checks an implementation of [oauth.Store]. Call [TestStore]
// from the tests of a backend.
package oauthtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/appweft/appweft/oauth"
)

// TestStore runs the conformance suite: the contract of each method, and then
// several sources sharing a rotating refresh token while one of them stalls,
// dies or loses a reply. Each call of newStore must return an empty store.
//
// It cannot see whether a backend is durable or encrypts; test those yourself.
func TestStore(t *testing.T, newStore func(t *testing.T) oauth.Store) {
	for _, test := range []struct {
		name string
		run  func(*testing.T, oauth.Store)
	}{
		{"swap needs the stored revision", testSwap},
		{"delete fences earlier revisions", testDelete},
		{"keys and data are kept exactly", testExact},
		{"data is not shared", testAliasing},
		{"concurrent swaps lose no update", testConcurrent},
		{"an ended context is an error", testContext},
		{"sources spend each refresh token once", testSpentOnce},
		{"a stalled holder is not overtaken and still saves", testStalledHolder},
		{"a sign-in outranks a stalled holder", testSignInWins},
		{"lost replies lose no token", testLostReplies},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, newStore(t)) })
	}
}

func record(revision string) oauth.Record {
	return oauth.Record{Revision: revision, Data: []byte("data of " + revision)}
}

// expect ends the test unless err matches want, which may be nil.
func expect(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("%s: the error is %v, want %v", what, err, want)
	}
}

func expectStored(t *testing.T, store oauth.Store, key string, want oauth.Record) {
	t.Helper()
	got, err := store.Load(t.Context(), key)
	expect(t, "Load", err, nil)
	if got.Revision != want.Revision || !bytes.Equal(got.Data, want.Data) {
		t.Fatalf("Load(%.40q) = %.60q, want %.60q", key, got, want)
	}
}

func testSwap(t *testing.T, store oauth.Store) {
	ctx := t.Context()
	expect(t, "Swap over a revision of an absent record", store.Swap(ctx, "k", "r0", record("r1")), oauth.ErrConflict)
	expectStored(t, store, "k", oauth.Record{})
	expect(t, "Swap that creates", store.Swap(ctx, "k", "", record("r1")), nil)
	expect(t, "Swap that creates again", store.Swap(ctx, "k", "", record("r2")), oauth.ErrConflict)
	expect(t, "Swap over another letter case", store.Swap(ctx, "k", "R1", record("r2")), oauth.ErrConflict)
	expectStored(t, store, "k", record("r1"))
	expect(t, "Swap over the stored revision", store.Swap(ctx, "k", "r1", record("r2")), nil)
	expect(t, "Swap over a stale revision", store.Swap(ctx, "k", "r1", record("r3")), oauth.ErrConflict)
	expectStored(t, store, "k", record("r2"))
}

func testDelete(t *testing.T, store oauth.Store) {
	ctx := t.Context()
	expect(t, "Delete of an absent record", store.Delete(ctx, "k"), nil)
	expect(t, "Swap", store.Swap(ctx, "k", "", record("r1")), nil)
	expect(t, "Swap", store.Swap(ctx, "k2", "", record("other")), nil)
	expect(t, "Delete", store.Delete(ctx, "k"), nil)
	expect(t, "Swap over a deleted revision", store.Swap(ctx, "k", "r1", record("r2")), oauth.ErrConflict)
	expectStored(t, store, "k", oauth.Record{})
	expectStored(t, store, "k2", record("other"))
	expect(t, "Swap that creates anew", store.Swap(ctx, "k", "", record("r3")), nil)
}

func testExact(t *testing.T, store oauth.Store) {
	keys := []string{"a", "A", "a ", "a:b", "{a}", "a}", "a*", "%", "1", "01", "a\x00b", "a\x00c", "\xff", "é'\"\n", strings.Repeat("k", 2000)}
	exact := func(i int) oauth.Record {
		return oauth.Record{Revision: "0" + strconv.Itoa(i), Data: bytes.Repeat([]byte{0, 0xff, '\n', byte(i)}, 1<<i)}
	}
	for i, key := range keys {
		expect(t, fmt.Sprintf("Swap(%.40q)", key), store.Swap(t.Context(), key, "", exact(i)), nil)
	}
	for i, key := range keys {
		expectStored(t, store, key, exact(i))
	}
}

func testAliasing(t *testing.T, store oauth.Store) {
	given := record("r1")
	expect(t, "Swap", store.Swap(t.Context(), "k", "", given), nil)
	clear(given.Data)
	got, err := store.Load(t.Context(), "k")
	expect(t, "Load", err, nil)
	clear(got.Data)
	expectStored(t, store, "k", record("r1"))
}

func testConcurrent(t *testing.T, store oauth.Store) {
	const writers, each = 8, 10
	var revisions atomic.Int64
	var wg sync.WaitGroup
	for range writers {
		wg.Go(func() {
			for done := 0; done < each; {
				old, err := store.Load(t.Context(), "k")
				if err == nil {
					next := oauth.Record{Revision: fmt.Sprint("r", revisions.Add(1)), Data: append(old.Data, '+')}
					err = store.Swap(t.Context(), "k", old.Revision, next)
				}
				if err == nil {
					done++
				} else if !errors.Is(err, oauth.ErrConflict) {
					t.Errorf("under contention: %v", err)
					return
				}
			}
		})
	}
	wg.Wait()
	got, err := store.Load(t.Context(), "k")
	expect(t, "Load", err, nil)
	if len(got.Data) != writers*each {
		t.Fatalf("%d swaps succeeded, but the record shows %d", writers*each, len(got.Data))
	}
}

func testContext(t *testing.T, store oauth.Store) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := store.Load(ctx, "k")
	expect(t, "Load", err, context.Canceled)
	expect(t, "Swap", store.Swap(ctx, "k", "", record("r1")), context.Canceled)
	expect(t, "Delete", store.Delete(ctx, "k"), context.Canceled)
}
