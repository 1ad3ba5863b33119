// Package ratelimittest checks an implementation of [ratelimit.Store]. Use it
// in the tests of a backend of your own.
package ratelimittest

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/appweft/appweft/ratelimit"
)

// TestStore runs the conformance suite, calling newStore for an empty store in
// each subtest. It runs in real time, takes about a second, and tolerates a
// slow machine.
func TestStore(t *testing.T, newStore func(t *testing.T) ratelimit.Store) {
	for _, c := range []struct {
		name string
		run  func(checker)
	}{
		{"Burst", burst},
		{"RefusalAndPeekTakeNothing", takesNothing},
		{"BucketsAreSeparate", separate},
		{"Refill", refill},
		{"IdleTimeSavesOnlyBurst", savesOnlyBurst},
		{"ExtremeRates", extremeRates},
		{"Atomic", concurrent},
		{"ConcurrentBuckets", concurrentBuckets},
		{"EndedContext", endedContext},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(checker{t, newStore(t)}) })
	}
}

type checker struct {
	*testing.T
	store ratelimit.Store
}

// hourly returns a bucket that regains nothing while a test runs.
func hourly(burst int) ratelimit.Bucket {
	return ratelimit.Bucket{Name: "test", Key: "key", Interval: time.Hour, Burst: burst}
}

func (c checker) must(wait time.Duration, err error) time.Duration {
	c.Helper()
	if err != nil || wait < 0 {
		c.Fatalf("got wait %v and error %v", wait, err)
	}
	return wait
}

func (c checker) take(b ratelimit.Bucket) time.Duration {
	c.Helper()
	return c.must(c.store.Take(c.Context(), b))
}

func (c checker) peek(b ratelimit.Bucket) time.Duration {
	c.Helper()
	return c.must(c.store.Peek(c.Context(), b))
}

func (c checker) allowed(b ratelimit.Bucket) {
	c.Helper()
	if wait := c.take(b); wait != 0 {
		c.Fatalf("Take(%.40q, %.40q) = %v, want a permit", b.Name, b.Key, wait)
	}
}

func (c checker) nearlyAnHour(wait time.Duration) {
	c.Helper()
	if wait < 50*time.Minute || wait > time.Hour {
		c.Fatalf("wait is %v, want just under an hour", wait)
	}
}

func burst(c checker) {
	for range 5 {
		c.allowed(hourly(5))
	}
	c.nearlyAnHour(c.take(hourly(5)))
}

func takesNothing(c checker) {
	b := hourly(2)
	for range b.Burst {
		if wait := c.peek(b); wait != 0 {
			c.Fatalf("Peek = %v with a permit left", wait)
		}
		c.allowed(b)
	}
	for range 3 {
		c.nearlyAnHour(c.take(b))
		c.nearlyAnHour(c.peek(b))
	}
}

func separate(c checker) {
	long := strings.Repeat("k", 10_000)
	ids := [][2]string{
		{"", ""}, {"a", ""}, {"", "a"}, {"", "A"}, {"a", "a"}, {"a", "b"}, {"b", "a"}, {"ab", ""}, {"", "ab"},
		{"a:b", "c"}, {"a", "b:c"}, {"a\x00", "b"}, {"a", "\x00b"}, {"a", "\xff"}, {"a", "\xfe"},
		{"a", "{b} \r\n*"}, {"a", long + "1"}, {"a", long + "2"},
	}
	b := hourly(1)
	for _, id := range ids {
		b.Name, b.Key = id[0], id[1]
		c.allowed(b)
	}
	for _, id := range ids {
		b.Name, b.Key = id[0], id[1]
		c.nearlyAnHour(c.take(b))
	}
}

// drain takes permits until it is refused, and fails if it gets more than the
// bucket can have held plus what it can have regained meanwhile.
func (c checker) drain(b ratelimit.Bucket) (taken int, wait time.Duration) {
	c.Helper()
	start := time.Now()
	for ; ; taken++ {
		if wait = c.take(b); wait > 0 {
			return taken, wait
		}
		if most := b.Burst + int((time.Since(start)+clockSlack)/b.Interval); taken >= most {
			c.Fatalf("got %d permits in %v from %+v", taken+1, time.Since(start), b)
		}
	}
}

// clockSlack allows for a backend whose clock ticks in milliseconds.
const clockSlack = 2 * time.Millisecond

func refill(c checker) {
	b := ratelimit.Bucket{Key: "key", Interval: 100 * time.Millisecond, Burst: 2}
	for range 2 {
		_, wait := c.drain(b)
		if wait > b.Interval+clockSlack {
			c.Fatalf("wait is %v, above the interval of %v", wait, b.Interval)
		}
		time.Sleep(wait + clockSlack)
		c.allowed(b)
	}
}

func savesOnlyBurst(c checker) {
	b := ratelimit.Bucket{Key: "key", Interval: 80 * time.Millisecond, Burst: 2}
	c.allowed(b)
	time.Sleep(6 * b.Interval)
	if taken, _ := c.drain(b); taken < b.Burst {
		c.Fatalf("got %d permits after a rest, want %d", taken, b.Burst)
	}
}

func extremeRates(c checker) {
	for range 50 {
		c.allowed(ratelimit.Bucket{Key: "fast", Interval: time.Nanosecond, Burst: 1_000_000_000})
	}
	const year = 365 * 24 * time.Hour
	slow := ratelimit.Bucket{Key: "slow", Interval: year, Burst: 10}
	for range slow.Burst {
		c.allowed(slow)
	}
	c.nearlyAnHour(c.take(slow) - year + time.Hour)
}

func concurrent(c checker) {
	b := hourly(50)
	var granted atomic.Int64
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() {
			for range 10 {
				if wait, err := c.store.Take(c.Context(), b); err != nil {
					c.Error(err)
				} else if wait == 0 {
					granted.Add(1)
				}
			}
		})
	}
	wg.Wait()
	if got := granted.Load(); got != int64(b.Burst) {
		c.Fatalf("concurrent callers got %d permits, want %d", got, b.Burst)
	}
}

// concurrentBuckets catches a store that gives one caller another's answer.
func concurrentBuckets(c checker) {
	var wg sync.WaitGroup
	for i := 1; i <= 20; i++ {
		wg.Go(func() {
			b := ratelimit.Bucket{Key: strconv.Itoa(i), Interval: time.Duration(i) * time.Hour, Burst: i}
			for taken := range 25 {
				for _, ask := range []func(context.Context, ratelimit.Bucket) (time.Duration, error){c.store.Peek, c.store.Take} {
					want := time.Duration(0)
					if taken >= b.Burst {
						want = b.Interval
					}
					if wait, err := ask(c.Context(), b); err != nil || wait > want || wait < want*9/10 {
						c.Errorf("after %d tries of %+v: got wait %v and error %v, want %v", taken, b, wait, err, want)
						return
					}
				}
			}
		})
	}
	wg.Wait()
}

func endedContext(c checker) {
	ctx, cancel := context.WithCancel(c.Context())
	cancel()
	if _, err := c.store.Take(ctx, hourly(1)); !errors.Is(err, context.Canceled) {
		c.Errorf("Take returned %v, want context.Canceled", err)
	}
	if _, err := c.store.Peek(ctx, hourly(1)); !errors.Is(err, context.Canceled) {
		c.Errorf("Peek returned %v, want context.Canceled", err)
	}
	c.allowed(hourly(1))
}
