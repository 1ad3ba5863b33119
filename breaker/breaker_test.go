package breaker_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/breaker"
)

var errDown = errors.New("down")

func bubble(t *testing.T, name string, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

func newBreaker(t *testing.T, o *breaker.Options) *breaker.Breaker {
	b, err := breaker.New(o)
	require.NoError(t, err)
	return b
}

// call makes n calls that return err, and returns the last result.
func call(b *breaker.Breaker, n int, err error) (last error) {
	for range n {
		last = b.Do(context.Background(), func(context.Context) error { return err })
	}
	return last
}

func trip(t *testing.T, b *breaker.Breaker) {
	require.ErrorIs(t, call(b, 6, errDown), breaker.ErrOpen)
}

func halfOpen(t *testing.T) *breaker.Breaker {
	b := newBreaker(t, nil)
	trip(t, b)
	time.Sleep(time.Minute)
	return b
}

func permit(t *testing.T, b *breaker.Breaker) *breaker.Permit {
	p, err := b.Allow(t.Context())
	require.NoError(t, err)
	return &p
}

func retryAfter(t *testing.T, err error) time.Duration {
	open, ok := errors.AsType[*breaker.OpenError](err)
	require.True(t, ok, "got %v", err)
	return open.RetryAfter()
}

func TestDefaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBreaker(t, nil)
		require.Equal(t, errDown, call(b, 4, errDown))
		require.NoError(t, call(b, 1, nil))
		require.Equal(t, errDown, call(b, 5, errDown), "a success ends the run of failures")
		assert.Equal(t, time.Minute, retryAfter(t, call(b, 1, nil)))

		time.Sleep(time.Minute - 1)
		assert.Equal(t, time.Duration(1), retryAfter(t, call(b, 1, nil)))
		time.Sleep(time.Nanosecond)
		assert.Equal(t, breaker.HalfOpen, b.State())
		require.Equal(t, errDown, call(b, 1, errDown))
		assert.Equal(t, time.Minute, retryAfter(t, call(b, 1, nil)), "a failed probe reopens")

		time.Sleep(time.Minute)
		require.NoError(t, call(b, 1, nil))
		require.Equal(t, errDown, call(b, 5, errDown), "counting starts afresh")
	})
}

func TestBadOptions(t *testing.T) {
	for field, o := range map[string]breaker.Options{
		"Cooldown":           {Cooldown: -1},
		"ProbeTimeout":       {ProbeTimeout: -1},
		"FailureRate must":   {FailureRate: 50},
		"NaN":                {FailureRate: math.NaN()},
		"Window":             {FailureRate: 1, Window: -1},
		"MinCalls":           {FailureRate: 1, MinCalls: -1},
		"need a FailureRate": {Window: time.Second},
	} {
		_, err := breaker.New(&o)
		require.ErrorContains(t, err, field)
		_, err = breaker.NewSet(&breaker.SetOptions{Breaker: &o})
		require.ErrorContains(t, err, field)
	}
	_, err := breaker.NewSet(&breaker.SetOptions{MaxKeys: -1})
	require.ErrorContains(t, err, "MaxKeys")
}

func TestAThousandCallersMakeOneProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := halfOpen(t)
		var probes, refused atomic.Int64
		var wg sync.WaitGroup
		for range 1000 {
			wg.Go(func() {
				err := b.Do(t.Context(), func(context.Context) error {
					probes.Add(1)
					time.Sleep(time.Second)
					return nil
				})
				if errors.Is(err, breaker.ErrOpen) {
					refused.Add(1)
				}
			})
		}
		wg.Wait()
		assert.EqualValues(t, 1, probes.Load())
		assert.EqualValues(t, 999, refused.Load())
		assert.Equal(t, breaker.Closed, b.State())
	})
}

func TestAProbeNeverWedges(t *testing.T) {
	bubble(t, "hangs", func(t *testing.T) {
		b := halfOpen(t)
		hung := permit(t, b)
		time.Sleep(30*time.Second - 1)
		assert.Equal(t, time.Second, retryAfter(t, call(b, 1, nil)))
		time.Sleep(time.Nanosecond)
		second := permit(t, b)
		hung.Done(breaker.Failure)
		require.ErrorIs(t, call(b, 1, nil), breaker.ErrOpen)
		second.Done(breaker.Success)
		assert.Equal(t, breaker.Closed, b.State())
	})
	bubble(t, "is slow but succeeds", func(t *testing.T) {
		b := halfOpen(t)
		slow := permit(t, b)
		time.Sleep(time.Minute)
		permit(t, b)
		slow.Done(breaker.Success)
		assert.Equal(t, breaker.Closed, b.State())
	})
	bubble(t, "is overdue and then cancelled", func(t *testing.T) {
		b := halfOpen(t)
		overdue := permit(t, b)
		time.Sleep(time.Minute)
		permit(t, b)
		overdue.Done(breaker.Ignored)
		require.ErrorIs(t, call(b, 1, nil), breaker.ErrOpen, "it cannot free its successor's place")
	})
	for name, abort := range map[string]func(){"panics": func() { panic("probe") }, "exits": runtime.Goexit} {
		bubble(t, name, func(t *testing.T) {
			b := halfOpen(t)
			go func() {
				defer func() { assert.Equal(t, name == "panics", recover() != nil) }()
				_ = b.Do(t.Context(), func(context.Context) error { abort(); return nil })
			}()
			synctest.Wait()
			assert.Equal(t, breaker.Open, b.State())
			time.Sleep(time.Minute)
			require.NoError(t, call(b, 1, nil))
		})
	}
	bubble(t, "is cancelled", func(t *testing.T) {
		b := halfOpen(t)
		cancelledCall(t, b, nil)
		assert.Equal(t, breaker.HalfOpen, b.State())
		require.NoError(t, call(b, 1, nil))
	})
}

func cancelledCall(t *testing.T, b *breaker.Breaker, cause error) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	require.Equal(t, errDown, b.Do(ctx, func(context.Context) error { cancel(cause); return errDown }))
}

func TestWhatCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		verdicts := map[error]breaker.Outcome{errors.ErrUnsupported: breaker.Success, bytes.ErrTooLarge: breaker.Ignored}
		b := newBreaker(t, &breaker.Options{Classify: func(err error) breaker.Outcome {
			if outcome, ok := verdicts[err]; ok {
				return outcome
			}
			return breaker.Failure
		}})
		failures := func() int { return b.Snapshot().ConsecutiveFailures }

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for range 3 {
			require.ErrorIs(t, b.Do(ctx, func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }), context.DeadlineExceeded)
		}
		assert.Equal(t, 1, failures(), "a timeout counts, but not a context that had already ended")
		cancelledCall(t, b, context.DeadlineExceeded)
		assert.Equal(t, 2, failures(), "so does a timeout that shows only in the cause")

		for range 10 {
			cancelledCall(t, b, nil)
		}
		require.Error(t, call(b, 10, bytes.ErrTooLarge))
		assert.Equal(t, 2, failures(), "neither way")

		p := permit(t, b)
		p.Done(breaker.Failure)
		p.Done(breaker.Failure)
		assert.Equal(t, 3, failures(), "a permit counts once")

		require.Equal(t, errors.ErrUnsupported, call(b, 1, errors.ErrUnsupported))
		assert.Zero(t, failures())
	})
}

func TestStaleResultsAreIgnored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBreaker(t, &breaker.Options{MaxFailures: 1})
		stale := []*breaker.Permit{permit(t, b), permit(t, b), permit(t, b), permit(t, b)}
		trip(t, b)
		stale[0].Done(breaker.Success)
		assert.Equal(t, breaker.Open, b.State())

		time.Sleep(time.Minute)
		probe := permit(t, b)
		stale[1].Done(breaker.Success)
		stale[2].Done(breaker.Failure)
		assert.Equal(t, breaker.HalfOpen, b.State())

		probe.Done(breaker.Success)
		stale[3].Done(breaker.Failure)
		assert.Equal(t, breaker.Closed, b.State())
	})
}

func TestFailureRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBreaker(t, &breaker.Options{MaxFailures: -1, FailureRate: 0.5})
		require.Equal(t, errDown, call(b, 19, errDown))
		time.Sleep(59 * time.Second)
		assert.Equal(t, 19, b.Snapshot().WindowFailures, "too few calls to judge by")
		time.Sleep(time.Second)
		assert.Zero(t, b.Snapshot().WindowCalls)

		require.Equal(t, errDown, call(b, 19, errDown))
		time.Sleep(1000 * time.Hour)
		require.NoError(t, call(b, 15, nil))
		time.Sleep(30 * time.Second)
		require.Equal(t, errDown, call(b, 15, errDown))
		assert.Equal(t, breaker.Open, b.State())
	})
}

func TestManualControlAndReports(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var changes []breaker.Change
		var rejected breaker.Rejection
		var log bytes.Buffer
		b := newBreaker(t, &breaker.Options{
			Name:     "crm",
			OnChange: func(c breaker.Change) { changes = append(changes, c) },
			OnReject: func(_ context.Context, r breaker.Rejection) { rejected = r },
			Logger:   slog.New(slog.NewTextHandler(&log, nil)),
		})
		trip(t, b)
		b.Open()
		time.Sleep(time.Hour)
		require.EqualError(t, call(b, 1, nil), "breaker: circuit is open for crm; try again in 1m0s")
		assert.Equal(t, breaker.Rejection{Name: "crm", State: breaker.Open, RetryAfter: time.Minute}, rejected)
		health, err := json.Marshal(b.Snapshot())
		require.NoError(t, err)
		assert.Contains(t, string(health), `"state":"open"`)
		assert.True(t, b.Snapshot().Held)

		b.Reset()
		require.Equal(t, errDown, call(b, 4, errDown))
		b.Reset()
		require.Equal(t, errDown, call(b, 4, errDown))
		assert.Equal(t, []breaker.Change{
			{Name: "crm", From: breaker.Closed, To: breaker.Open},
			{Name: "crm", From: breaker.Open, To: breaker.Closed, Duration: time.Hour, Manual: true},
		}, changes)
		assert.Contains(t, log.String(), "name=crm from=closed to=open")
	})
}

func TestHooksRunInOrderAndMayCallTheBreaker(t *testing.T) {
	var b *breaker.Breaker
	last, changes := breaker.Closed, 0 // unguarded, since hooks run one at a time
	b = newBreaker(t, &breaker.Options{MaxFailures: 1, Cooldown: time.Microsecond, OnChange: func(c breaker.Change) {
		assert.Equal(t, last, c.From)
		last = c.To
		if changes++; changes%7 == 0 {
			b.Reset()
		}
		runtime.Gosched()
	}})
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for i := range 2000 {
				_ = call(b, 1, []error{nil, errDown}[i%2])
			}
		})
	}
	wg.Wait()
	b.Open()
	assert.Equal(t, b.State(), last)
}

func TestAPanickingHookDoesNotSilenceLaterOnes(t *testing.T) {
	var seen []breaker.State
	b := newBreaker(t, &breaker.Options{OnChange: func(c breaker.Change) {
		if seen = append(seen, c.To); c.To == breaker.Open {
			panic("hook")
		}
	}})
	assert.Panics(t, b.Open)
	b.Reset()
	assert.Equal(t, []breaker.State{breaker.Open, breaker.Closed}, seen)
}

func TestClosedAndOpenDoNotAllocate(t *testing.T) {
	b := newBreaker(t, nil)
	once := func() { _, _ = b.Call(t.Context(), func(context.Context) (int, error) { return 1, nil }) }
	assert.Zero(t, testing.AllocsPerRun(100, once))
	trip(t, b)
	assert.Zero(t, testing.AllocsPerRun(100, once))
}
