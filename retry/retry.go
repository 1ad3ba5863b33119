// Package retry repeats a call that has failed, with exponential backoff and
// jitter. Use it for calls that are safe to make twice.
//
// A [Retrier] never begins a sleep that would outlast the caller's deadline,
// obeys errors that say when to try again, and has a [Budget] that keeps it
// from multiplying the traffic to a service that is down.
package retry

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// Retrier is a retry policy and its budget. Make one for each service and
// share it. It is safe for concurrent use and needs no closing.
type Retrier struct {
	opts Options
}

// New returns a retrier.
func New(opts *Options) (*Retrier, error) {
	o, err := opts.resolve()
	if err != nil {
		return nil, err
	}
	return &Retrier{opts: o}, nil
}

// Do calls fn until it succeeds or another attempt is ruled out, and returns
// the last error. If ctx ends meanwhile, the error matches both ctx.Err() and
// the last error that was not just that. If ctx has already ended, Do returns
// ctx.Err() without calling fn.
func (r *Retrier) Do(ctx context.Context, fn func(context.Context) error) error {
	if r.opts.AttemptTimeout <= 0 {
		return r.run(ctx, fn)
	}
	return r.run(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeoutCause(ctx, r.opts.AttemptTimeout, ErrAttemptTimeout)
		defer cancel()
		return blameTimeout(ctx, fn(ctx))
	})
}

// Call is [Retrier.Do] for a function that also returns a value. It returns
// the value of the last attempt, even one that failed.
func (r *Retrier) Call[T any](ctx context.Context, fn func(context.Context) (T, error)) (v T, err error) {
	err = r.Do(ctx, func(ctx context.Context) (err error) {
		v, err = fn(ctx)
		return err
	})
	return v, err
}

// Stream is [Retrier.Call] for a value that goes on using its attempt's context, such
// as an HTTP response whose body is still to be read. AttemptTimeout applies
// only until fn returns, and is not shown as the context's deadline.
//
// The last attempt's context, whether it succeeded or not, lives until release
// is called or ctx ends. An earlier one lives until the next attempt begins.
// Release is never nil, and must be called.
func (r *Retrier) Stream[T any](ctx context.Context, fn func(context.Context) (T, error)) (v T, release func(), err error) {
	if r.opts.AttemptTimeout <= 0 {
		v, err = r.Call(ctx, fn)
		return v, func() {}, err
	}
	release = func() {}
	returned := false
	defer func() {
		if !returned { // fn panicked
			release()
		}
	}()
	err = r.run(ctx, func(ctx context.Context) (err error) {
		release()
		ctx, cancel := context.WithCancelCause(ctx)
		release = func() { cancel(nil) }
		defer time.AfterFunc(r.opts.AttemptTimeout, func() { cancel(ErrAttemptTimeout) }).Stop()
		v, err = fn(ctx)
		return blameTimeout(ctx, err)
	})
	returned = true
	return v, release, err
}

// blameTimeout makes the error of an attempt that timed out say so.
func blameTimeout(ctx context.Context, err error) error {
	switch {
	case err == nil || !errors.Is(context.Cause(ctx), ErrAttemptTimeout) || errors.Is(err, ErrAttemptTimeout):
		return err
	case err == ctx.Err(): //nolint:errorlint // only the bare error says nothing worth keeping
		return ErrAttemptTimeout
	}
	return fmt.Errorf("%w: %w", ErrAttemptTimeout, err)
}

func (r *Retrier) run(ctx context.Context, attempt func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := attempt(ctx); err != nil {
		return r.repeat(ctx, attempt, err)
	}
	r.opts.Budget.earn()
	return nil
}

// repeat carries on after a first attempt that failed with err.
func (r *Retrier) repeat(ctx context.Context, attempt func(context.Context) error, err error) error {
	t, wasted := tab{budget: r.opts.Budget}, 0
	defer func() { t.settle(wasted, err == nil) }()
	var previous error
	for n := 1; ; n++ {
		e := Event{Name: r.opts.Name, Attempt: n, Err: unmark(err)}
		if e.Delay, e.Reason = r.plan(ctx, n, err, &t); e.Reason == "" {
			r.report(ctx, "retry: trying again", r.opts.OnRetry, e)
			e.Reason = r.pause(ctx, e.Delay, &t)
		}
		if e.Reason != "" {
			e.Delay = 0
			r.report(ctx, "retry: giving up", r.opts.OnGiveUp, e)
			return finalError(ctx, e.Err, previous)
		}
		previous, wasted = err, n
		if err = attempt(ctx); err == nil {
			wasted = 0
			r.opts.Budget.earn()
			return nil
		}
	}
}

// plan returns the sleep that follows failed attempt n, or why there is none.
func (r *Retrier) plan(ctx context.Context, n int, err error, t *tab) (time.Duration, Reason) {
	if reason := ended(ctx); reason != "" {
		return 0, reason
	}
	if _, permanent := errors.AsType[*permanentError](err); permanent || r.opts.Retryable != nil && !r.opts.Retryable(err) {
		return 0, ReasonPermanent
	}
	if n >= r.opts.MaxAttempts {
		return 0, ReasonAttempts
	}
	delay := r.delay(n, err)
	if delay > r.opts.MaxDelay {
		return 0, ReasonMaxDelay
	}
	if outlasts(ctx, delay) {
		return 0, ReasonDeadline
	}
	if !t.draw() {
		return 0, ReasonBudget
	}
	return delay, ""
}

func (r *Retrier) delay(n int, err error) time.Duration {
	if d, ok := errors.AsType[dictator](err); ok {
		if delay := d.RetryAfter(); delay > 0 {
			return delay
		}
	}
	delay := float64(r.opts.BaseDelay) * math.Pow(r.opts.Multiplier, float64(n-1)) * (1 + rand.Float64()/2)
	if delay >= float64(r.opts.MaxDelay) {
		return r.opts.MaxDelay
	}
	return time.Duration(delay)
}

// pause sleeps for delay, and for further short spells while the budget has
// yet to decide. It returns a reason if the retry is off.
func (r *Retrier) pause(ctx context.Context, delay time.Duration, t *tab) Reason {
	for start := time.Now(); ; {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
		if reason := ended(ctx); reason != "" || !t.queued {
			return reason
		}
		if !t.draw() {
			return ReasonBudget
		}
		if !t.queued {
			return ""
		}
		// The spells grow, so that a long wait costs few wake-ups.
		delay = max(r.delay(1, nil), time.Since(start)/4)
		if delay > r.opts.MaxDelay-time.Since(start) || outlasts(ctx, delay) {
			return ReasonBudget
		}
	}
}

func outlasts(ctx context.Context, delay time.Duration) bool {
	deadline, ok := ctx.Deadline()
	return ok && delay >= time.Until(deadline)
}

func ended(ctx context.Context) Reason {
	switch err := ctx.Err(); {
	case err == nil:
		return ""
	case errors.Is(err, context.DeadlineExceeded):
		return ReasonDeadline
	}
	return ReasonCanceled
}

func unmark(err error) error {
	if p, ok := err.(*permanentError); ok { //nolint:errorlint // a wrapper's own text must stay
		return p.error
	}
	return err
}

// finalError keeps both the end of ctx and the real fault in the error.
func finalError(ctx context.Context, last, previous error) error {
	switch end := ctx.Err(); {
	case end == nil:
		return last
	case !errors.Is(last, end):
		return fmt.Errorf("retry: %w; last error: %w", end, last)
	case previous != nil:
		return fmt.Errorf("retry: %w; previous error: %w", last, previous)
	}
	return last
}

func (r *Retrier) report(ctx context.Context, what string, hook func(context.Context, Event), e Event) {
	if r.opts.Logger != nil {
		r.opts.Logger.DebugContext(ctx, what, "name", e.Name, "attempt", e.Attempt, "delay", e.Delay, "reason", string(e.Reason))
	}
	if hook != nil {
		hook(ctx, e)
	}
}
