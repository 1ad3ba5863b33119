// Package breaker is a circuit breaker. Put one in front of a service that can
// go down, so that callers fail at once instead of piling up, and the service
// has room to recover.
//
// A breaker starts closed. Enough failures open it, and it refuses calls with
// [ErrOpen] for a cooldown. It is then half-open: one call goes through as a
// probe, and its result closes the breaker or opens it again.
package breaker

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// Breaker guards one service. It is safe for concurrent use, starts no
// goroutine and needs no closing.
type Breaker struct {
	phase atomic.Pointer[phase]
	opts  *Options
	name  string
	set   *Set   // nil for a lone breaker
	key   string // in set

	mu         sync.Mutex // held to change the phase
	changes    []Change   // not yet reported
	delivering bool
}

// New returns a closed breaker.
func New(opts *Options) (*Breaker, error) {
	o, err := opts.resolve()
	if err != nil {
		return nil, err
	}
	return newBreaker(o.Name, o), nil
}

func newBreaker(name string, o *Options) *Breaker {
	b := &Breaker{opts: o, name: name}
	b.phase.Store(b.newPhase(Closed, false))
	return b
}

// Do calls fn and returns its error. It does not call fn if ctx has ended, or
// if the breaker refuses, which it does with an [*OpenError].
//
// An error counts as Options.Classify says, unless the caller has cancelled
// ctx: that counts neither way. A deadline that passes during the call is no
// cancellation, since it is how a service that hangs shows itself. A panic or
// runtime.Goexit in fn counts as a failure and carries on.
func (b *Breaker) Do(ctx context.Context, fn func(context.Context) error) error {
	permit, err := b.Allow(ctx)
	if err != nil {
		return err
	}
	outcome := Failure
	defer func() { permit.Done(outcome) }()
	if err = fn(ctx); err == nil {
		outcome = Success
	} else {
		outcome = b.classify(ctx, err)
	}
	return err
}

// Call is [Breaker.Do] for a function that also returns a value.
func (b *Breaker) Call[T any](ctx context.Context, fn func(context.Context) (T, error)) (v T, err error) {
	err = b.Do(ctx, func(ctx context.Context) (err error) {
		v, err = fn(ctx)
		return err
	})
	return v, err
}

func (b *Breaker) classify(ctx context.Context, err error) Outcome {
	// A timeout that can be called off shows only in the cause.
	if errors.Is(ctx.Err(), context.Canceled) && !errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		return Ignored
	}
	if b.opts.Classify != nil {
		return b.opts.Classify(err)
	}
	return Failure
}

// Permit is leave to make one call. It belongs to one goroutine at a time, and
// should not be copied once in use.
type Permit struct {
	phase *phase
	probe *probe // nil unless half-open
}

// Allow is the first half of [Breaker.Do], for a call whose outcome is not
// told by an error alone. If it returns no error, make the call and report on
// it with [Permit.Done].
func (b *Breaker) Allow(ctx context.Context) (Permit, error) {
	if err := ctx.Err(); err != nil {
		return Permit{}, err
	}
	if p := b.phase.Load(); p.state == Closed {
		return Permit{phase: p}, nil
	}
	return b.allowTripped(ctx)
}

// Done reports the outcome of the call. Only the first report counts, so a
// deferred Done can stand guard against a panic. An outcome is dropped if the
// breaker has changed state since it gave the permit.
func (p *Permit) Done(outcome Outcome) {
	ph := p.phase
	p.phase = nil
	if ph != nil && (outcome != Success || !ph.plain || ph.failures.Load() != 0) {
		ph.record(outcome, p.probe)
	}
}

// Open opens the breaker and holds it open, with no probes, until Reset.
func (b *Breaker) Open() { b.move(nil, Open) }

// Reset closes the breaker and forgets its failures.
func (b *Breaker) Reset() { b.move(nil, Closed) }

// Snapshot is the condition of a breaker at one moment.
type Snapshot struct {
	Name  string    `json:"name,omitempty"`
	State State     `json:"state"`
	Since time.Time `json:"since"`          // when it entered State
	Held  bool      `json:"held,omitempty"` // open until Reset
	// RetryAfter is what a refused call would be told, or zero if a call would
	// go through.
	RetryAfter time.Duration `json:"-"`
	// ConsecutiveFailures is the current run of failures while closed.
	ConsecutiveFailures int `json:"consecutiveFailures"`
	// WindowCalls and WindowFailures are what FailureRate judges by while closed.
	WindowCalls    int `json:"windowCalls,omitempty"`
	WindowFailures int `json:"windowFailures,omitempty"`
}

// State returns the state of [Breaker.Snapshot].
func (b *Breaker) State() State { return b.Snapshot().State }

// Snapshot describes the breaker without affecting it. One whose cooldown is
// over shows as half-open, although OnChange hears so only at the next call.
func (b *Breaker) Snapshot() Snapshot {
	p := b.phase.Load()
	s := Snapshot{Name: b.name, State: p.state, Since: p.since, Held: p.held}
	switch {
	case p.state == Closed:
		s.ConsecutiveFailures = int(p.failures.Load())
		if p.window != nil {
			s.WindowCalls, s.WindowFailures = p.window.count(time.Since(p.since), Ignored)
		}
	case p.state == Open && p.cooled():
		s.State, s.Since = HalfOpen, p.since.Add(b.opts.Cooldown)
	case p.state == Open || p.awaits(p.probe.Load()):
		s.RetryAfter = p.refusal.RetryAfter()
	}
	return s
}
