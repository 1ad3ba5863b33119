// Package idempotencytest checks an implementation of [idempotency.Store].
// Use it in the tests of a store that you write.
package idempotencytest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/appweft/appweft/mcpguard/idempotency"
)

// TestStore runs the conformance suite. Each subtest calls newStore for an
// empty store. The suite waits on the real clock for about a second.
func TestStore(t *testing.T, newStore func(*testing.T) idempotency.Store) {
	for name, test := range map[string]func(checker){
		"FirstClaimWins":       firstClaimWins,
		"OnlyTheHolderChanges": onlyTheHolderChanges,
		"KeysAreDistinct":      keysAreDistinct,
		"ValuesAreExact":       valuesAreExact,
		"ConcurrentClaims":     concurrentClaims,
		"Expiry":               expiry,
		"CancelledClaim":       cancelledClaim,
	} {
		t.Run(name, func(t *testing.T) { test(checker{t, newStore(t)}) })
	}
}

var key = idempotency.Key{Principal: "editor", Name: "k"}

// checker calls a store, and fails the test on an error or a wrong value.
// It writes "" for a key that has no value.
type checker struct {
	*testing.T
	store idempotency.Store
}

func (c checker) ok(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c checker) same(call string, got []byte, want string) {
	c.Helper()
	if string(got) != want || want == "" && got != nil {
		c.Fatalf("%s returned %.40q (nil: %t), want %.40q", call, got, got == nil, want)
	}
}

func (c checker) claim(key idempotency.Key, claim, want string) {
	c.Helper()
	got, err := c.store.Claim(c.Context(), key, []byte(claim), time.Hour)
	c.ok(err)
	c.same("Claim", got, want)
}

func (c checker) get(key idempotency.Key, want string) {
	c.Helper()
	got, err := c.store.Get(c.Context(), key)
	c.ok(err)
	c.same("Get", got, want)
}

func (c checker) complete(key idempotency.Key, claim, result string) {
	c.Helper()
	c.ok(c.store.Complete(c.Context(), key, []byte(claim), []byte(result)))
}

func (c checker) release(key idempotency.Key, claim string) {
	c.Helper()
	c.ok(c.store.Release(c.Context(), key, []byte(claim)))
}

func firstClaimWins(c checker) {
	c.get(key, "")
	c.claim(key, "first", "")
	c.claim(key, "second", "first")
	c.complete(key, "first", "result")
	c.claim(key, "third", "result")
	c.get(key, "result")
}

func onlyTheHolderChanges(c checker) {
	c.complete(key, "nobody", "result")
	c.release(key, "nobody")
	c.claim(key, "first", "")
	c.complete(key, "other", "result")
	c.release(key, "other")
	c.get(key, "first")

	c.release(key, "first")
	c.claim(key, "second", "")
	c.complete(key, "second", "result")
	c.complete(key, "second", "again")
	c.release(key, "second")
	c.get(key, "result")
}

func keysAreDistinct(c checker) {
	var keys []idempotency.Key
	parts := []string{"", "a", "A", "a ", "a:", ":a", ":", "a/", "/a", "a\x00", "\x00a", "{a}", "%", "\xff", "\xfe"}
	for _, principal := range parts {
		for _, name := range parts {
			keys = append(keys, idempotency.Key{Principal: principal, Name: name})
		}
	}
	for i, key := range keys {
		c.claim(key, fmt.Sprint(i), "")
	}
	for i, key := range keys {
		c.get(key, fmt.Sprint(i))
	}
}

func valuesAreExact(c checker) {
	claim := []byte("\x00\xffclaim")
	_, err := c.store.Claim(c.Context(), key, claim, time.Hour)
	c.ok(err)
	clear(claim)
	large := string(bytes.Repeat([]byte{0, 0xff, '"', '\n'}, 1<<18+100))
	c.complete(key, "\x00\xffclaim", large)
	got, err := c.store.Get(c.Context(), key)
	c.ok(err)
	clear(got)
	c.get(key, large)
}

func concurrentClaims(c checker) {
	seen := make([][]byte, 32)
	var wg sync.WaitGroup
	for i := range seen {
		wg.Go(func() {
			var err error
			if seen[i], err = c.store.Claim(c.Context(), key, fmt.Append(nil, i), time.Hour); err != nil {
				c.Error(err)
			}
		})
	}
	wg.Wait()
	winner, err := c.store.Get(c.Context(), key)
	c.ok(err)
	for i, got := range seen {
		if fmt.Sprint(i) == string(winner) {
			c.same("the winning Claim", got, "")
		} else {
			c.same("a losing Claim", got, string(winner))
		}
	}
}

func expiry(c checker) {
	const ttl = 300 * time.Millisecond
	done, lasting := idempotency.Key{Name: "done"}, idempotency.Key{Name: "lasting"}
	c.claim(lasting, "first", "")
	_, err := c.store.Claim(c.Context(), lasting, []byte("second"), ttl)
	c.ok(err)
	for _, key := range []idempotency.Key{key, done} {
		_, err := c.store.Claim(c.Context(), key, []byte("first"), ttl)
		c.ok(err)
	}
	c.complete(done, "first", "result")
	time.Sleep(3 * ttl)

	c.get(lasting, "first")
	c.get(done, "")
	c.complete(key, "first", "late")
	c.claim(key, "second", "")
	c.complete(key, "first", "late")
	c.release(key, "first")
	c.get(key, "second")
}

func cancelledClaim(c checker) {
	ctx, cancel := context.WithCancel(c.Context())
	cancel()
	if _, err := c.store.Claim(ctx, key, []byte("first"), time.Hour); err == nil {
		c.Error("Claim succeeded with a cancelled context")
	}
}

// TestQuota checks a store that bounds the size of each principal's records.
// newStore returns an empty one whose bound is maxBytes.
func TestQuota(t *testing.T, newStore func(t *testing.T, maxBytes int) idempotency.Store) {
	const maxBytes = 100_000
	c := checker{t, newStore(t, maxBytes)}
	large := strings.Repeat("x", maxBytes*6/10)
	named := func(name string) idempotency.Key { return idempotency.Key{Principal: key.Principal, Name: name} }
	refused := func(claim string) {
		c.Helper()
		if _, err := c.store.Claim(c.Context(), named("refused"), []byte(claim), time.Hour); !errors.Is(err, idempotency.ErrFull) {
			c.Fatalf("Claim returned %v, want ErrFull", err)
		}
		c.get(named("refused"), "")
	}

	c.claim(named("released"), large, "")
	refused(large)
	c.claim(idempotency.Key{Principal: "another"}, large, "")
	c.release(named("released"), large)

	c.claim(key, "first", "")
	_, err := c.store.Claim(c.Context(), named("expired"), []byte(large), time.Millisecond)
	c.ok(err)
	time.Sleep(20 * time.Millisecond)
	c.claim(named("kept"), large, "")

	// A result is kept even beyond the bound, and its key still answers.
	c.complete(key, "first", large)
	refused("small")
	c.claim(key, "second", large)
}
