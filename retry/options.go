package retry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"
)

// Options configures a [Retrier]. Nil and zero fields mean the defaults.
type Options struct {
	// Name tells this retrier from others in events and logs.
	Name string
	// MaxAttempts counts the first attempt too. The default is 3.
	MaxAttempts int
	// BaseDelay is the first sleep, before 0-50% of jitter is added. The
	// default is 200 milliseconds, or MaxDelay if that is less.
	BaseDelay time.Duration
	// Multiplier, at least 1, makes each sleep longer than the one before.
	// The default is 2.
	Multiplier float64
	// MaxDelay caps every sleep, jitter included. An error that asks for a
	// longer one is returned at once. The default is 30 seconds, or BaseDelay
	// if that is more.
	MaxDelay time.Duration
	// AttemptTimeout ends an attempt's context, with [ErrAttemptTimeout] as
	// the cause. By default, or if negative, only the caller's context does.
	AttemptTimeout time.Duration
	// Retryable says whether an error is worth another attempt. By default
	// every error is, unless it is marked [Permanent].
	Retryable func(error) bool

	// Budget is the allowance of retries, which retriers may share. By default
	// each has its own, as from NewBudget(nil), for all its calls.
	Budget *Budget
	// DisableBudget lets every call use all its attempts, even in an outage.
	DisableBudget bool

	// OnRetry is called before each sleep.
	OnRetry func(context.Context, Event)
	// OnGiveUp is called when a call ends in failure after one attempt or more.
	OnGiveUp func(context.Context, Event)
	// Logger records both at debug level. It leaves out the error, whose text
	// may hold a secret. Nil is silent.
	Logger *slog.Logger
}

// resolve returns a checked copy with the defaults filled in.
func (o *Options) resolve() (Options, error) {
	r := *cmp.Or(o, &Options{})
	r.MaxAttempts = cmp.Or(r.MaxAttempts, 3)
	r.Multiplier = cmp.Or(r.Multiplier, 2)
	r.MaxDelay = cmp.Or(r.MaxDelay, max(30*time.Second, r.BaseDelay))
	r.BaseDelay = cmp.Or(r.BaseDelay, min(200*time.Millisecond, r.MaxDelay))
	switch {
	case r.MaxAttempts < 0:
		return r, fmt.Errorf("retry: MaxAttempts must be positive, not %d", r.MaxAttempts)
	case r.MaxDelay < 0:
		return r, fmt.Errorf("retry: MaxDelay must be positive, not %v", r.MaxDelay)
	case r.BaseDelay < 0:
		return r, fmt.Errorf("retry: BaseDelay must be positive, not %v", r.BaseDelay)
	case r.BaseDelay > r.MaxDelay:
		return r, fmt.Errorf("retry: BaseDelay (%v) is above MaxDelay (%v)", r.BaseDelay, r.MaxDelay)
	case r.Multiplier < 1 || math.IsNaN(r.Multiplier):
		return r, fmt.Errorf("retry: Multiplier must be at least 1, not %v", r.Multiplier)
	case r.DisableBudget && r.Budget != nil:
		return r, errors.New("retry: both Budget and DisableBudget are set")
	}
	var err error
	if r.Budget == nil && !r.DisableBudget {
		r.Budget, err = NewBudget(nil)
	}
	return r, err
}

// Event describes a failed attempt and what follows from it.
type Event struct {
	Name    string        // Options.Name
	Attempt int           // the attempt that failed, from 1
	Err     error         // its error
	Delay   time.Duration // for OnRetry, the sleep that is about to begin
	Reason  Reason        // for OnGiveUp, why there is no further attempt
}

// Reason says why a call was given up. It is fit for a metric label.
type Reason string

// The reasons to give up.
const (
	ReasonAttempts  Reason = "attempts"  // MaxAttempts were made
	ReasonPermanent Reason = "permanent" // the error is Permanent or not Retryable
	ReasonMaxDelay  Reason = "max_delay" // the error asked for more than MaxDelay
	ReasonDeadline  Reason = "deadline"  // the deadline passed, or would during the sleep
	ReasonCanceled  Reason = "canceled"  // the caller cancelled
	ReasonBudget    Reason = "budget"    // the Budget is spent
)
