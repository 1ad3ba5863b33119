package retry_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/retry"
)

var errDown = errors.New("down")

func bubble(t *testing.T, name string, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

func newRetrier(t *testing.T, o *retry.Options) *retry.Retrier {
	r, err := retry.New(o)
	require.NoError(t, err)
	return r
}

// script makes a call whose attempts return errs in turn, the last of them for
// ever, and returns the sleeps between the attempts.
func script(ctx context.Context, r *retry.Retrier, errs ...error) (sleeps []time.Duration, err error) {
	var last time.Time
	err = r.Do(ctx, func(context.Context) error {
		if !last.IsZero() {
			sleeps = append(sleeps, time.Since(last))
		}
		last = time.Now()
		return errs[min(len(sleeps), len(errs)-1)]
	})
	return sleeps, err
}

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestBadOptions(t *testing.T) {
	budget, err := retry.NewBudget(nil)
	require.NoError(t, err)
	for field, o := range map[string]retry.Options{
		"MaxAttempts":    {MaxAttempts: -1},
		"BaseDelay must": {BaseDelay: -1},
		"MaxDelay must":  {MaxDelay: -1},
		"above MaxDelay": {BaseDelay: 2, MaxDelay: 1},
		"Multiplier":     {Multiplier: 0.5},
		"NaN":            {Multiplier: math.NaN()},
		"DisableBudget":  {Budget: budget, DisableBudget: true},
	} {
		_, err := retry.New(&o)
		require.ErrorContains(t, err, field)
	}
	for field, o := range map[string]retry.BudgetOptions{
		"MaxRetries": {MaxRetries: -1}, "Ratio": {Ratio: 10}, "RefillInterval": {RefillInterval: -1},
	} {
		_, err := retry.NewBudget(&o)
		require.ErrorContains(t, err, field)
	}
}

func TestBackoff(t *testing.T) {
	bubble(t, "jitter spans 0-50%", func(t *testing.T) {
		r := newRetrier(t, &retry.Options{DisableBudget: true})
		least, most := math.Inf(1), 0.0
		for range 500 {
			sleeps, err := script(t.Context(), r, errDown)
			require.Equal(t, errDown, err)
			require.Len(t, sleeps, 2)
			for i, base := range []float64{0.2, 0.4} {
				least, most = min(least, sleeps[i].Seconds()/base), max(most, sleeps[i].Seconds()/base)
			}
		}
		assert.InDelta(t, 1.025, least, 0.025)
		assert.InDelta(t, 1.475, most, 0.025)
	})
	bubble(t, "the cap holds, even past overflow", func(t *testing.T) {
		sleeps, _ := script(t.Context(), newRetrier(t, &retry.Options{MaxAttempts: 2000, DisableBudget: true}), errDown)
		require.Len(t, sleeps, 1999)
		for _, d := range sleeps[8:] {
			require.Equal(t, 30*time.Second, d)
		}
	})
}

func TestGivingUp(t *testing.T) {
	wrapped := fmt.Errorf("load: %w", retry.Permanent(errDown))
	hour, five := retry.After(errDown, time.Hour), fmt.Errorf("load: %w", retry.After(errDown, 5*time.Second))
	for name, c := range map[string]struct {
		errs    []error
		timeout time.Duration
		want    error
		reason  retry.Reason
		took    time.Duration
	}{
		"permanent":                {errs: []error{retry.Permanent(errDown)}, want: errDown, reason: retry.ReasonPermanent},
		"wrapped permanent":        {errs: []error{wrapped}, want: wrapped, reason: retry.ReasonPermanent},
		"not retryable":            {errs: []error{errors.ErrUnsupported}, want: errors.ErrUnsupported, reason: retry.ReasonPermanent},
		"dictated sleeps":          {errs: []error{five, five, errDown}, want: errDown, reason: retry.ReasonAttempts, took: 10 * time.Second},
		"dictated past the cap":    {errs: []error{hour}, want: hour, reason: retry.ReasonMaxDelay},
		"dictated to the deadline": {errs: []error{five}, timeout: 10 * time.Second, want: five, reason: retry.ReasonDeadline, took: 5 * time.Second},
		"backoff past the deadline": {
			errs: []error{errDown}, timeout: 100 * time.Millisecond, want: errDown, reason: retry.ReasonDeadline,
		},
	} {
		bubble(t, name, func(t *testing.T) {
			var reasons []retry.Reason
			r := newRetrier(t, &retry.Options{
				Retryable: func(err error) bool { return errors.Is(err, errDown) },
				OnGiveUp:  func(_ context.Context, e retry.Event) { reasons = append(reasons, e.Reason) },
			})
			ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(c.timeout, 24*time.Hour))
			defer cancel()
			start := time.Now()
			_, err := script(ctx, r, c.errs...)
			assert.Equal(t, c.want, err)
			assert.Equal(t, []retry.Reason{c.reason}, reasons)
			assert.Equal(t, c.took, time.Since(start))
		})
	}
	assert.NoError(t, retry.Permanent(nil))
	assert.NoError(t, retry.After(nil, time.Second))
}

func TestTheEndOfTheContextDoesNotHideTheFault(t *testing.T) {
	bubble(t, "cancelled in a sleep", func(t *testing.T) {
		budget, err := retry.NewBudget(nil)
		require.NoError(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Millisecond, cancel)
		r := newRetrier(t, &retry.Options{Budget: budget})
		sleeps, err := script(ctx, r, errDown)
		assert.Empty(t, sleeps)
		require.ErrorIs(t, err, context.Canceled)
		require.ErrorIs(t, err, errDown)
		assert.Equal(t, 100, budget.Remaining())
		assert.Equal(t, context.Canceled, r.Do(ctx, nil), "no attempt once it has ended")
	})
	bubble(t, "deadline in a later attempt", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		attempts := 0
		err := newRetrier(t, nil).Do(ctx, func(ctx context.Context) error {
			if attempts++; attempts == 1 {
				return errDown
			}
			return hang(ctx)
		})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorIs(t, err, errDown)
	})
}

func TestAttemptTimeout(t *testing.T) {
	for name, run := range map[string]func(*retry.Retrier, func(context.Context) error) error{
		"Do": func(r *retry.Retrier, fn func(context.Context) error) error { return r.Do(context.Background(), fn) },
		"Stream": func(r *retry.Retrier, fn func(context.Context) error) error {
			_, release, err := r.Stream(context.Background(), func(ctx context.Context) (int, error) { return 0, fn(ctx) })
			release()
			return err
		},
	} {
		bubble(t, name, func(t *testing.T) {
			b, err := breaker.New(nil)
			require.NoError(t, err)
			r := newRetrier(t, &retry.Options{AttemptTimeout: time.Minute})
			start := time.Now()
			err = run(r, func(ctx context.Context) error { return b.Do(ctx, hang) })
			assert.InDelta(t, 180.5, time.Since(start).Seconds(), 0.5)
			require.ErrorIs(t, err, retry.ErrAttemptTimeout)
			require.ErrorIs(t, err, context.DeadlineExceeded)
			require.NotErrorIs(t, err, context.Canceled)
			assert.Equal(t, 3, b.Snapshot().ConsecutiveFailures, "a breaker does not take it for a cancellation")

			err = run(r, func(ctx context.Context) error { <-ctx.Done(); return errDown })
			require.ErrorIs(t, err, retry.ErrAttemptTimeout)
			require.ErrorIs(t, err, errDown)
		})
	}
}

func TestStreamKeepsTheLastContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRetrier(t, &retry.Options{AttemptTimeout: time.Second})
		for _, errs := range [][]error{{errDown, nil}, {errDown, errDown, errDown}} {
			var seen []context.Context
			last, release, err := r.Stream(t.Context(), func(ctx context.Context) (context.Context, error) {
				seen = append(seen, ctx)
				return ctx, errs[len(seen)-1]
			})
			require.Equal(t, errs[len(errs)-1], err)
			time.Sleep(time.Hour)
			require.Error(t, seen[0].Err())
			require.NoError(t, last.Err())
			release()
			require.Error(t, last.Err())
		}

		var leaked context.Context
		assert.Panics(t, func() {
			_, _, _ = r.Stream(t.Context(), func(ctx context.Context) (int, error) { leaked = ctx; panic("attempt") })
		})
		require.Error(t, leaked.Err())
	})
}

func TestAnOpenBreakerIsNotHammered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refused := 0
		b, err := breaker.New(&breaker.Options{MaxFailures: 1, OnReject: func(context.Context, breaker.Rejection) { refused++ }})
		require.NoError(t, err)
		r := newRetrier(t, &retry.Options{MaxAttempts: 10})
		through := func(err error) error {
			return r.Do(t.Context(), func(ctx context.Context) error {
				return b.Do(ctx, func(context.Context) error { return err })
			})
		}
		require.ErrorIs(t, through(errDown), breaker.ErrOpen)
		assert.Equal(t, 1, refused, "the cooldown is longer than MaxDelay")
		time.Sleep(50 * time.Second)
		require.NoError(t, through(nil))
		assert.Equal(t, 2, refused, "the rest of it is slept through")
	})
}

func TestBudget(t *testing.T) {
	// retries makes n calls, one each interval, and counts their retries.
	retries := func(r *retry.Retrier, n int, interval time.Duration, errs ...error) int {
		var total atomic.Int64
		var wg sync.WaitGroup
		for range n {
			wg.Go(func() {
				sleeps, _ := script(context.Background(), r, errs...)
				total.Add(int64(len(sleeps)))
			})
			time.Sleep(interval)
		}
		wg.Wait()
		return int(total.Load())
	}
	bubble(t, "occasional calls get three attempts for ever", func(t *testing.T) {
		assert.Equal(t, 2000, retries(newRetrier(t, nil), 1000, 10*time.Second, errDown))
	})
	bubble(t, "retries that help are free", func(t *testing.T) {
		assert.Equal(t, 2000, retries(newRetrier(t, nil), 1000, 20*time.Millisecond, errDown, errDown, nil))
	})
	bubble(t, "an outage is not multiplied, and success restores retries", func(t *testing.T) {
		r := newRetrier(t, nil)
		assert.InDelta(t, 135, retries(r, 10_000, 10*time.Millisecond, errDown), 20)
		retries(r, 205, 0, nil)
		assert.InDelta(t, 30, retries(r, 1000, 0, errDown), 12)
	})
	bubble(t, "a crowd rides out a blip", func(t *testing.T) {
		start := time.Now()
		assert.Equal(t, 2000, retries(newRetrier(t, nil), 1000, 0, errDown, errDown, nil))
		assert.Less(t, time.Since(start), 3*time.Second)
	})
	bubble(t, "a crowd does not multiply an outage", func(t *testing.T) {
		start := time.Now()
		assert.InDelta(t, 150, retries(newRetrier(t, nil), 1000, 0, errDown), 50)
		assert.Less(t, time.Since(start), 2*time.Second)
	})
	bubble(t, "waiting for a verdict respects the deadline and the cap", func(t *testing.T) {
		budget, err := retry.NewBudget(&retry.BudgetOptions{MaxRetries: 1, RefillInterval: time.Hour})
		require.NoError(t, err)
		r := newRetrier(t, &retry.Options{Budget: budget})
		go func() {
			first := true
			_ = r.Do(t.Context(), func(ctx context.Context) error {
				if first {
					first = false
					return errDown
				}
				return hang(ctx)
			})
		}()
		synctest.Wait()
		for timeout, limit := range map[time.Duration]time.Duration{time.Second: time.Second, time.Hour: 30 * time.Second} {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			start := time.Now()
			sleeps, err := script(ctx, r, errDown)
			cancel()
			assert.Empty(t, sleeps)
			assert.Equal(t, errDown, err)
			assert.Less(t, time.Since(start), limit)
		}
	})
	bubble(t, "shared", func(t *testing.T) {
		budget, err := retry.NewBudget(&retry.BudgetOptions{MaxRetries: 2})
		require.NoError(t, err)
		var reason retry.Reason
		o := &retry.Options{Budget: budget, OnGiveUp: func(_ context.Context, e retry.Event) { reason = e.Reason }}
		assert.Equal(t, 2, retries(newRetrier(t, o), 1, 0, errDown))
		assert.Zero(t, retries(newRetrier(t, o), 1, 0, errDown))
		assert.Equal(t, retry.ReasonBudget, reason)
		time.Sleep(time.Hour)
		assert.Equal(t, 2, budget.Remaining())
	})
}

func TestReports(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var events []retry.Event
		var log bytes.Buffer
		note := func(_ context.Context, e retry.Event) { events = append(events, e) }
		secret := retry.After(errors.New("key=secret"), time.Second)
		_, err := script(t.Context(), newRetrier(t, &retry.Options{
			Name: "crm", MaxAttempts: 2, OnRetry: note, OnGiveUp: note,
			Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		}), secret)
		require.Equal(t, secret, err)
		assert.Equal(t, []retry.Event{
			{Name: "crm", Attempt: 1, Err: secret, Delay: time.Second},
			{Name: "crm", Attempt: 2, Err: secret, Reason: retry.ReasonAttempts},
		}, events)
		assert.Contains(t, log.String(), "reason=attempts")
		assert.NotContains(t, log.String(), "secret")
	})
}

func TestFirstTryDoesNotAllocate(t *testing.T) {
	r := newRetrier(t, nil)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		_, _ = r.Call(t.Context(), func(context.Context) (int, error) { return 1, nil })
	}))
}
