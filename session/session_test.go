package session_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/session"
)

type options = session.Options[int]

// watched is a store that notes its evictions as "id=value reason".
type watched struct {
	*session.Store[int]
	mu   sync.Mutex
	gone []string
}

func watch(t *testing.T, o options) *watched {
	w := &watched{}
	o.OnEvict = func(e session.Eviction[int]) {
		w.Len() // would deadlock under the lock
		w.mu.Lock()
		defer w.mu.Unlock()
		w.gone = append(w.gone, fmt.Sprintf("%s=%d %v", e.ID, e.Value, e.Reason))
	}
	w.Store = open(t, o)
	return w
}

func open(t *testing.T, o options) *session.Store[int] {
	s, err := session.New(&o)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func (w *watched) evicted() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	gone := w.gone
	w.gone = nil
	return gone
}

func bubble(t *testing.T, name string, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

func TestDefaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := session.New[int](nil)
		require.NoError(t, err)
		defer s.Close()
		for i := range 120 {
			require.NoError(t, s.Put(strconv.Itoa(i), i))
		}
		assert.Equal(t, 100, s.Len())
		time.Sleep(30*time.Minute - 1)
		for i := range 120 {
			_, ok := s.Get(strconv.Itoa(i))
			assert.Equal(t, i >= 20, ok, "the newest are admitted; session %d", i)
		}
		time.Sleep(30*time.Minute - 1)
		assert.Equal(t, 100, s.Len(), "use extends life")
		time.Sleep(time.Nanosecond)
		assert.Zero(t, s.Len())
	})
}

func TestOptions(t *testing.T) {
	_, err := session.New(&options{MaxPerPrincipal: 101})
	require.ErrorContains(t, err, "MaxPerPrincipal")

	bubble(t, "negative lifts the bounds", func(t *testing.T) {
		s := open(t, options{MaxSessions: -1, IdleTimeout: -1})
		for i := range 500 {
			require.NoError(t, s.Put(strconv.Itoa(i), i))
		}
		time.Sleep(100_000 * time.Hour)
		assert.Equal(t, 500, s.Len())
	})
}

func TestSweep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, options{MaxSessions: 1000})
		for round := range 2 { // the sweeper rests when the store is empty, and must wake again
			for i := range 1000 {
				require.NoError(t, w.Put(strconv.Itoa(i), round))
			}
			time.Sleep(29 * time.Minute)
			assert.Empty(t, w.evicted())
			time.Sleep(2 * time.Minute)
			gone := w.evicted()
			require.Len(t, gone, 1000)
			assert.Equal(t, fmt.Sprintf("0=%d expired", round), gone[0])
			time.Sleep(time.Hour)
		}
	})
}

func TestCloseWaitsForSlowHooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running, most, done atomic.Int64
		s := open(t, options{OnEvict: func(session.Eviction[int]) {
			most.Store(max(most.Load(), running.Add(1)))
			time.Sleep(time.Minute)
			running.Add(-1)
			done.Add(1)
		}})
		for i := range 50 {
			require.NoError(t, s.Put(strconv.Itoa(i), i))
		}
		time.Sleep(35 * time.Minute)
		require.NoError(t, s.Close())
		assert.EqualValues(t, 50, done.Load())
		assert.EqualValues(t, 1, most.Load(), "no goroutine for each slow hook")
		assert.ErrorIs(t, s.Put("late", 1), session.ErrClosed)
	})
}

func TestEventAndLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		var got session.Eviction[int]
		s := open(t, options{
			Name:    "chat",
			OnEvict: func(e session.Eviction[int]) { got = e },
			Logger:  slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		})
		require.NoError(t, s.PutFor("acme", "secret", 7))
		time.Sleep(time.Second)
		assert.True(t, s.Delete("secret"))
		assert.Equal(t, session.Eviction[int]{
			Name: "chat", ID: "secret", Principal: "acme", Value: 7, Reason: session.Deleted, Age: time.Second,
		}, got)
		assert.Contains(t, log.String(), "reason=deleted")
		assert.NotContains(t, log.String(), "secret")
	})
}

func TestFairShareWithstandsAFlood(t *testing.T) {
	s := open(t, options{MaxSessions: 10, FairShare: true})
	for i := range 4 {
		require.NoError(t, s.PutFor("quiet"+strconv.Itoa(i), "q"+strconv.Itoa(i), i))
	}
	for i := range 1000 {
		require.NoError(t, s.PutFor("noisy", strconv.Itoa(i), i))
	}
	require.NoError(t, s.PutFor("newcomer", "n", 0))
	assert.Subset(t, maps.Collect(s.All()), map[string]int{"q0": 0, "q1": 1, "q2": 2, "q3": 3, "n": 0, "999": 999})
}

func TestAllMayCallTheStore(t *testing.T) {
	s := open(t, options{})
	for i := range 3 {
		require.NoError(t, s.Put(strconv.Itoa(i), i))
	}
	for id := range s.All() {
		assert.True(t, s.Delete(id))
		break
	}
	assert.Equal(t, 2, s.Len())
}

func TestReservation(t *testing.T) {
	t.Run("is used once", func(t *testing.T) {
		r, err := open(t, options{}).Reserve("")
		require.NoError(t, err)
		require.NoError(t, r.Commit("a", 1))
		require.ErrorContains(t, r.Commit("b", 2), "already")
	})
	t.Run("does not outlive Close", func(t *testing.T) {
		s := open(t, options{})
		r, err := s.Reserve("")
		require.NoError(t, err)
		defer r.Release()
		require.NoError(t, s.Close())
		require.ErrorIs(t, r.Commit("a", 1), session.ErrClosed)
	})
	t.Run("is given back when the hook panics", func(t *testing.T) {
		s := open(t, options{MaxSessions: 1, OnEvict: func(e session.Eviction[int]) {
			if e.ID == "a" {
				panic("hook")
			}
		}})
		require.NoError(t, s.Put("a", 1))
		assert.Panics(t, func() { _, _ = s.Reserve("") })
		require.NoError(t, s.Put("b", 2))
	})
}

// slowly returns a create function that takes a second.
func slowly(calls *atomic.Int64, v int, err error) func(context.Context) (int, error) {
	return func(ctx context.Context) (int, error) {
		calls.Add(1)
		select {
		case <-time.After(time.Second):
			return v, err
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func TestGetOrCreate(t *testing.T) {
	crowd := func(t *testing.T, s *session.Store[int], create func(context.Context) (int, error), want int, wantErr error) {
		var wg sync.WaitGroup
		for range 200 {
			wg.Go(func() {
				v, err := s.GetOrCreate(t.Context(), "a", create)
				assert.ErrorIs(t, err, wantErr)
				assert.Equal(t, want, v)
			})
		}
		wg.Wait()
	}
	bubble(t, "callers share one failure, then one value", func(t *testing.T) {
		s, broken := open(t, options{MaxSessions: 1}), errors.New("broken")
		var calls atomic.Int64
		crowd(t, s, slowly(&calls, 0, broken), 0, broken)
		crowd(t, s, slowly(&calls, 7, nil), 7, nil)
		assert.EqualValues(t, 2, calls.Load())
	})
	for name, fail := range map[string]func(cancel func()) error{
		"is cancelled": func(cancel func()) error { cancel(); return errors.New("interrupted") },
		"panics":       func(func()) error { panic("create") },
		"exits":        func(func()) error { runtime.Goexit(); return nil },
	} {
		bubble(t, "followers carry on when the leader "+name, func(t *testing.T) {
			s := open(t, options{MaxSessions: 1})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go func() {
				defer func() { _ = recover() }()
				_, _ = s.GetOrCreate(ctx, "a", func(context.Context) (int, error) {
					time.Sleep(time.Second)
					return 0, fail(cancel)
				})
			}()
			synctest.Wait()
			var calls atomic.Int64
			crowd(t, s, slowly(&calls, 7, nil), 7, nil)
			assert.EqualValues(t, 1, calls.Load())
		})
	}
}

func TestGetOrCreateMeanwhile(t *testing.T) {
	// during runs meanwhile in the middle of a create, and so also shows that
	// no lock is held.
	during := func(w *watched, meanwhile func()) (int, error) {
		return w.GetOrCreate(context.Background(), "a", func(context.Context) (int, error) {
			meanwhile()
			return 1, nil
		})
	}
	bubble(t, "a follower keeps its own deadline", func(t *testing.T) {
		w := watch(t, options{})
		_, err := during(w, func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := w.GetOrCreate(ctx, "a", nil)
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		})
		require.NoError(t, err)
	})
	bubble(t, "a Put stands", func(t *testing.T) {
		w := watch(t, options{})
		v, err := during(w, func() { assert.NoError(t, w.Put("a", 2)) })
		require.NoError(t, err)
		assert.Equal(t, 2, v)
		assert.Equal(t, []string{"a=1 replaced"}, w.evicted())
	})
	bubble(t, "another principal's value is never returned", func(t *testing.T) {
		w := watch(t, options{})
		_, err := during(w, func() { assert.NoError(t, w.PutFor("acme", "a", 2)) })
		require.ErrorIs(t, err, session.ErrTaken)
		assert.Equal(t, []string{"a=1 replaced"}, w.evicted())
		_, err = w.GetOrCreateFor(t.Context(), "globex", "a", nil)
		require.ErrorIs(t, err, session.ErrTaken)
	})
	bubble(t, "Close does not leak the value", func(t *testing.T) {
		w := watch(t, options{})
		_, err := during(w, func() { assert.NoError(t, w.Close()) })
		require.ErrorIs(t, err, session.ErrClosed)
		assert.Equal(t, []string{"a=1 closed"}, w.evicted())
	})
}

func TestEveryValueLeavesExactlyOnce(t *testing.T) {
	const workers, rounds = 8, 2000
	var balance [workers * rounds]atomic.Int32
	s := open(t, options{
		MaxSessions: 12, MaxPerPrincipal: 6, FairShare: true, IdleTimeout: time.Millisecond, SweepInterval: time.Millisecond,
		OnEvict: func(e session.Eviction[int]) { balance[e.Value].Add(-1) },
	})
	var wg sync.WaitGroup
	for w := range workers {
		wg.Go(func() {
			for i := range rounds {
				v, id, principal := w*rounds+i, strconv.Itoa(i*(w+1)%23), strconv.Itoa(w%3)
				_, release, _ := s.Pin(strconv.Itoa(i % 23))
				switch {
				case w == 0 && i == rounds-100:
					assert.NoError(t, s.Close())
				case i%5 == 0:
					s.Delete(id)
				case i%2 == 0:
					_, _ = s.GetOrCreateFor(t.Context(), principal, id, func(context.Context) (int, error) {
						balance[v].Add(1)
						runtime.Gosched()
						return v, nil
					})
				case s.PutFor(principal, id, v) == nil:
					balance[v].Add(1)
				}
				release()
			}
		})
	}
	wg.Wait()
	for v := range balance {
		require.Zero(t, balance[v].Load(), "value %d", v)
	}
}

func TestAMillionAbandonedSessionsLeaveMemoryFlat(t *testing.T) {
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	s := open(t, options{})
	before, goroutines := heap(), runtime.NumGoroutine()
	for i := range 1_000_000 {
		id := strconv.Itoa(i)
		if err := s.PutFor(id, id, i); err != nil {
			t.Fatal(err)
		}
	}
	assert.Less(t, heap()-before, int64(512<<10))
	assert.LessOrEqual(t, runtime.NumGoroutine(), goroutines)
	assert.Equal(t, 100, s.Len())
}

func TestGetAndPutDoNotAllocate(t *testing.T) {
	s := open(t, options{MaxSessions: 2})
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		for _, id := range []string{"a", "b", "c"} {
			_ = s.Put(id, 1)
			s.Get(id)
		}
	}))
}

func TestDeleteForSparesOtherPrincipals(t *testing.T) {
	s, err := session.New[int](nil)
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, s.PutFor("ann", "id", 1))
	assert.False(t, s.DeleteFor("bob", "id"))
	assert.False(t, s.DeleteFor("", "id"))
	assert.True(t, s.DeleteFor("ann", "id"))
	assert.Zero(t, s.Len())
}
