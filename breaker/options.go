package breaker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"
)

// Options configures a [Breaker]. Nil and zero fields mean the defaults.
type Options struct {
	// Name tells this breaker from others in errors, events and logs.
	Name string
	// MaxFailures is the number of consecutive failures that opens the
	// breaker. The default is 5; negative leaves the matter to FailureRate.
	MaxFailures int
	// Cooldown is how long the breaker stays open before it admits a probe.
	// The default is 60 seconds.
	Cooldown time.Duration
	// ProbeTimeout is how long a probe may stay silent before another is
	// admitted. The first is not cancelled. The default is 30 seconds.
	ProbeTimeout time.Duration

	// FailureRate, above 0 and at most 1, also opens the breaker when that
	// share of the calls within Window has failed. It is off by default.
	FailureRate float64
	// Window is the period that FailureRate looks back on. It moves in steps
	// of a tenth. The default is 60 seconds.
	Window time.Duration
	// MinCalls is the fewest calls within Window that FailureRate will judge
	// by. The default is 20.
	MinCalls int

	// Classify says what an error means for [Breaker.Do] and [Breaker.Call]. It is not
	// asked about nil, or when the caller has cancelled. By default every
	// error is a Failure.
	Classify func(error) Outcome

	// OnChange is called for each change of state, outside locks, in order and
	// one at a time. It may call the breaker.
	OnChange func(Change)
	// OnReject is called, outside locks, for each call that is refused.
	OnReject func(context.Context, Rejection)
	// Logger records changes of state. Nil is silent.
	Logger *slog.Logger
}

// resolve returns a checked copy with the defaults filled in.
func (o *Options) resolve() (*Options, error) {
	r := *cmp.Or(o, &Options{})
	switch {
	case r.Cooldown < 0:
		return nil, fmt.Errorf("breaker: Cooldown must be positive, not %v", r.Cooldown)
	case r.ProbeTimeout < 0:
		return nil, fmt.Errorf("breaker: ProbeTimeout must be positive, not %v", r.ProbeTimeout)
	case r.Window < 0:
		return nil, fmt.Errorf("breaker: Window must be positive, not %v", r.Window)
	case r.MinCalls < 0:
		return nil, fmt.Errorf("breaker: MinCalls must be positive, not %d", r.MinCalls)
	case !(r.FailureRate >= 0 && r.FailureRate <= 1):
		return nil, fmt.Errorf("breaker: FailureRate must be between 0 and 1, not %v", r.FailureRate)
	case r.FailureRate == 0 && (r.Window != 0 || r.MinCalls != 0):
		return nil, errors.New("breaker: Window and MinCalls need a FailureRate")
	}
	r.MaxFailures = cmp.Or(r.MaxFailures, 5)
	r.Cooldown = cmp.Or(r.Cooldown, time.Minute)
	r.ProbeTimeout = cmp.Or(r.ProbeTimeout, 30*time.Second)
	r.Window = cmp.Or(r.Window, time.Minute)
	r.MinCalls = cmp.Or(r.MinCalls, 20)
	return &r, nil
}

// State is the position of a breaker.
type State uint8

// The states of a breaker.
const (
	Closed   State = iota // calls go through
	Open                  // calls are refused
	HalfOpen              // one call goes through, as a probe
)

// String returns "closed", "open" or "half-open".
func (s State) String() string {
	if s > HalfOpen {
		return fmt.Sprintf("State(%d)", s)
	}
	return [...]string{"closed", "open", "half-open"}[s]
}

// MarshalText writes the state as its String, for health reports in JSON.
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Outcome is what a call has shown about the health of the service.
type Outcome uint8

// The outcomes of a call.
const (
	Ignored Outcome = iota // nothing, as when the caller cancelled
	Success                // the service works, even if it said no
	Failure                // the service is in trouble
)

// Change describes a change of state.
type Change struct {
	Name     string
	From, To State
	Duration time.Duration // spent in From
	Manual   bool          // caused by Open or Reset
}

// Rejection describes a refused call.
type Rejection struct {
	Name       string
	State      State
	RetryAfter time.Duration
}

// ErrOpen matches every [OpenError].
var ErrOpen = errors.New("breaker: circuit is open")

// OpenError is the error of a refused call. Many calls share one value.
type OpenError struct {
	name  string
	since time.Time     // zero when the end of the wait is unknown
	wait  time.Duration // from since, or else a suggestion
}

func (e *OpenError) Error() string {
	name := ""
	if e.name != "" {
		name = " for " + e.name
	}
	return fmt.Sprintf("%v%s; try again in %v", ErrOpen, name, e.RetryAfter().Round(time.Millisecond))
}

// Is reports whether target is [ErrOpen].
func (e *OpenError) Is(target error) bool { return target == ErrOpen }

// RetryAfter returns what is now left of the cooldown. While a probe is under
// way it is at most a second, and for a breaker held open it is one Cooldown.
func (e *OpenError) RetryAfter() time.Duration {
	if e.since.IsZero() {
		return e.wait
	}
	return max(0, e.wait-time.Since(e.since))
}
