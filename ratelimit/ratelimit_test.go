package ratelimit_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/ratelimit/ratelimittest"
)

func bubble(t *testing.T, name string, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

func newLimiter(t *testing.T, limit ratelimit.Limit, o *ratelimit.Options) *ratelimit.Limiter {
	l, err := ratelimit.New(limit, o)
	require.NoError(t, err)
	return l
}

func newStore(t *testing.T, maxKeys int) ratelimit.Store {
	s, err := ratelimit.NewMemoryStore(&ratelimit.MemoryOptions{MaxKeys: maxKeys})
	require.NoError(t, err)
	return s
}

func retryAfter(t *testing.T, err error) time.Duration {
	require.ErrorIs(t, err, ratelimit.ErrLimited)
	limited, _ := errors.AsType[*ratelimit.LimitError](err)
	return limited.RetryAfter()
}

func TestMemoryStore(t *testing.T) {
	ratelimittest.TestStore(t, func(t *testing.T) ratelimit.Store { return newStore(t, 0) })
}

func TestBadOptions(t *testing.T) {
	for field, limit := range map[string]ratelimit.Limit{
		"Count":     {},
		"Per":       {Count: 1, Per: -1},
		"Burst":     {Count: 1, Burst: -1},
		"ten years": {Count: 1, Burst: math.MaxInt32},
	} {
		_, err := ratelimit.New(limit, nil)
		require.ErrorContains(t, err, field)
	}
	_, err := ratelimit.NewMemoryStore(&ratelimit.MemoryOptions{MaxKeys: -1})
	require.ErrorContains(t, err, "MaxKeys")
}

func TestAllow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var events []ratelimit.Event
		var log bytes.Buffer
		ctx, l := t.Context(), newLimiter(t, ratelimit.Limit{Count: 3, Per: time.Minute}, &ratelimit.Options{
			Name:    "tools",
			OnLimit: func(_ context.Context, e ratelimit.Event) { events = append(events, e) },
			Logger:  slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		})
		for range 3 {
			require.NoError(t, l.Allow(ctx, "secret"))
		}
		require.EqualError(t, l.Allow(ctx, "secret"), "ratelimit: limit reached for tools; try again in 20s")
		require.NoError(t, l.Allow(ctx, "other"))

		time.Sleep(15 * time.Second)
		next, err := l.Next(ctx, "secret")
		require.NoError(t, err)
		assert.Equal(t, 5*time.Second, next)
		require.NoError(t, l.Wait(ctx, "secret"))

		assert.Equal(t, []ratelimit.Event{
			{Name: "tools", RetryAfter: 20 * time.Second},
			{Name: "tools", Allowed: true, Waited: 5 * time.Second},
		}, events)
		assert.Contains(t, log.String(), "waited=5s")
		assert.NotContains(t, log.String(), "secret")
	})
}

func TestWait(t *testing.T) {
	perSecond := ratelimit.Limit{Count: 1}
	bubble(t, "serves in order, and refuses at once beyond WaitTimeout", func(t *testing.T) {
		l, start := newLimiter(t, perSecond, nil), time.Now()
		var wg sync.WaitGroup
		for i := range 61 {
			wg.Go(func() {
				assert.NoError(t, l.Wait(t.Context(), "k"))
				assert.Equal(t, time.Duration(i)*time.Second, time.Since(start))
			})
			synctest.Wait()
		}
		assert.Equal(t, 61*time.Second, retryAfter(t, l.Wait(t.Context(), "k")))
		require.NoError(t, l.Wait(t.Context(), "other"))
		assert.Zero(t, time.Since(start))
		wg.Wait()
	})
	bubble(t, "does not sleep towards a deadline", func(t *testing.T) {
		l, start := newLimiter(t, perSecond, &ratelimit.Options{WaitTimeout: -1}), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.NoError(t, l.Wait(ctx, "k"))
		assert.Equal(t, time.Second, retryAfter(t, l.Wait(ctx, "k")))
		assert.Zero(t, time.Since(start))
	})
	bubble(t, "callers that give up cost nothing", func(t *testing.T) {
		l, start := newLimiter(t, perSecond, nil), time.Now()
		require.NoError(t, l.Allow(t.Context(), "k"))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Millisecond, cancel)
		for range 30 {
			go func() { assert.ErrorIs(t, l.Wait(ctx, "k"), context.Canceled) }()
		}
		synctest.Wait()
		require.NoError(t, l.Wait(t.Context(), "k"))
		assert.Equal(t, time.Second, time.Since(start))
	})
	bubble(t, "gives up when others take every permit", func(t *testing.T) {
		l := newLimiter(t, perSecond, &ratelimit.Options{Store: fixedStore{wait: time.Second}})
		start := time.Now()
		var wg sync.WaitGroup
		for range 3 {
			wg.Go(func() { assert.ErrorIs(t, l.Wait(t.Context(), "k"), ratelimit.ErrLimited) })
		}
		wg.Wait()
		assert.Equal(t, time.Minute, time.Since(start))
	})
}

type fixedStore struct {
	wait time.Duration
	err  error
}

func (s fixedStore) Take(context.Context, ratelimit.Bucket) (time.Duration, error) {
	return s.wait, s.err
}
func (s fixedStore) Peek(context.Context, ratelimit.Bucket) (time.Duration, error) {
	return s.wait, s.err
}

func TestABrokenStoreIsNeitherAPermitNorALimit(t *testing.T) {
	broken := errors.New("broken")
	l := newLimiter(t, ratelimit.Limit{Count: 1}, &ratelimit.Options{Store: fixedStore{err: broken}})
	_, next := l.Next(t.Context(), "k")
	for _, err := range []error{l.Allow(t.Context(), "k"), l.Wait(t.Context(), "k"), next} {
		require.ErrorIs(t, err, broken)
		require.NotErrorIs(t, err, ratelimit.ErrLimited)
	}
}

// Whatever the churn, no key gets a permit that an unbounded bucket would
// refuse; and with room for every key, none is refused one either.
func TestChurnNeverResetsAKey(t *testing.T) {
	const keys, interval, burst = 3000, 10 * time.Second, 2
	for _, maxKeys := range []int{1, 50, keys} {
		synctest.Test(t, func(t *testing.T) {
			l := newLimiter(t, ratelimit.Limit{Count: 1, Per: interval, Burst: burst}, &ratelimit.Options{Store: newStore(t, maxKeys)})
			random, start := rand.New(rand.NewPCG(1, 2)), time.Now()
			var full [keys]time.Duration
			granted := 0
			for range 50_000 {
				time.Sleep(time.Duration(random.IntN(2)) * 5 * time.Millisecond)
				k, now := random.IntN(1+random.IntN(keys)), time.Since(start)
				due, got := full[k]-now <= (burst-1)*interval, l.Allow(t.Context(), strconv.Itoa(k)) == nil
				if got && !due || maxKeys == keys && got != due {
					t.Fatalf("MaxKeys %d: key %d allowed %t at %v", maxKeys, k, got, now)
				}
				if got {
					full[k] = max(full[k], now) + interval
					granted++
				}
			}
			assert.Greater(t, granted, 10_000, "a full store still serves new keys")
		})
	}
}

func TestMemoryIsBounded(t *testing.T) {
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	l := newLimiter(t, ratelimit.Limit{Count: 1, Per: time.Hour}, &ratelimit.Options{Store: newStore(t, 1000)})
	require.NoError(t, l.Allow(t.Context(), "limited"))
	before, long := heap(), strings.Repeat("k", 1000)
	for i := range 200_000 {
		_ = l.Allow(t.Context(), long+strconv.Itoa(i))
	}
	assert.Less(t, heap()-before, int64(512<<10))
	require.ErrorIs(t, l.Allow(t.Context(), "limited"), ratelimit.ErrLimited)
}

func TestUnnamedLimitersShareOnlyTheSameLimit(t *testing.T) {
	opts := &ratelimit.Options{Store: newStore(t, 0)}
	daily := ratelimit.Limit{Count: 1, Per: 24 * time.Hour}
	require.NoError(t, newLimiter(t, daily, opts).Allow(t.Context(), "ann"))
	require.NoError(t, newLimiter(t, ratelimit.Limit{Count: 100}, opts).Allow(t.Context(), "ann"))
	require.ErrorIs(t, newLimiter(t, daily, opts).Allow(t.Context(), "ann"), ratelimit.ErrLimited)
}
