// Package ratelimit limits how often something may happen, separately for each
// key: a principal, an API key, a host.
//
// Use [Limiter.Allow] to refuse callers that come too fast, and [Limiter.Wait]
// to pace your own calls to someone else. State lives in bounded memory, or in
// a [Store] that several processes share.
package ratelimit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"
)

// Limit is a token bucket: a key starts with Burst permits, and regains Count
// of them, evenly spaced, in each period Per.
type Limit struct {
	Count int           // required
	Per   time.Duration // the default is one second
	Burst int           // the default is Count
}

// maxRefill keeps the time that a bucket takes to fill far from overflow.
const maxRefill = 10 * 365 * 24 * time.Hour

func (l Limit) bucket() (Bucket, error) {
	per, burst := cmp.Or(l.Per, time.Second), cmp.Or(l.Burst, l.Count)
	switch {
	case l.Count <= 0:
		return Bucket{}, fmt.Errorf("ratelimit: Limit.Count must be positive, not %d", l.Count)
	case per < 0:
		return Bucket{}, fmt.Errorf("ratelimit: Limit.Per must be positive, not %v", per)
	case burst < 0:
		return Bucket{}, fmt.Errorf("ratelimit: Limit.Burst must be positive, not %d", burst)
	}
	interval := (per-1)/time.Duration(l.Count) + 1 // rounded up, so never too fast
	if time.Duration(burst) > maxRefill/interval {
		return Bucket{}, errors.New("ratelimit: Limit.Burst would take more than ten years to refill")
	}
	return Bucket{Interval: interval, Burst: burst}, nil
}

// Options configures a [Limiter]. Nil and zero fields mean the defaults.
type Options struct {
	// Name tells this limiter from others in events, errors and the Store.
	// Limiters with the same Name and Store draw on the same permits; without
	// a Name, only those that also have the same Limit.
	Name string
	// Store keeps the buckets. The default is a new [MemoryStore].
	Store Store
	// WaitTimeout is the longest that Wait blocks. The default is one minute;
	// negative leaves it to the context.
	WaitTimeout time.Duration
	// OnLimit is called, outside locks, when a call has been refused or has
	// had to wait.
	OnLimit func(context.Context, Event)
	// Logger records the same at debug level, without keys. Nil is silent.
	Logger *slog.Logger
}

// Event describes a call that met the limit. It leaves out the key, which may
// be a secret.
type Event struct {
	Name       string        // Options.Name
	Allowed    bool          // whether the call got its permit in the end
	Waited     time.Duration // how long it blocked
	RetryAfter time.Duration // what it was told, if it was refused
}

// ErrLimited matches every [LimitError].
var ErrLimited = errors.New("ratelimit: limit reached")

// LimitError means that no permit was to be had in time.
type LimitError struct {
	Name string        // Options.Name
	Wait time.Duration // from the refusal until a permit is expected
}

func (e *LimitError) Error() string {
	name := ""
	if e.Name != "" {
		name = " for " + e.Name
	}
	return fmt.Sprintf("%v%s; try again in %v", ErrLimited, name, max(e.Wait.Round(time.Millisecond), time.Millisecond))
}

// Is reports whether target is [ErrLimited].
func (e *LimitError) Is(target error) bool { return target == ErrLimited }

// RetryAfter returns e.Wait.
func (e *LimitError) RetryAfter() time.Duration { return e.Wait }

// Limiter applies one [Limit] to each key. It is safe for concurrent use and
// needs no closing.
type Limiter struct {
	opts     Options
	name     string // in the Store
	interval time.Duration
	burst    int
	queues   queues
}

// New returns a limiter.
func New(limit Limit, opts *Options) (*Limiter, error) {
	b, err := limit.bucket()
	if err != nil {
		return nil, err
	}
	l := &Limiter{interval: b.Interval, burst: b.Burst}
	if opts != nil {
		l.opts = *opts
	}
	if l.opts.WaitTimeout = cmp.Or(l.opts.WaitTimeout, time.Minute); l.opts.WaitTimeout < 0 {
		l.opts.WaitTimeout = math.MaxInt64
	}
	if l.opts.Store != nil {
		// Sharing a key's bucket, a slow limit's debt would stall a fast one.
		l.name = cmp.Or(l.opts.Name, fmt.Sprintf("%d/%d", l.burst, l.interval))
	} else if l.opts.Store, err = NewMemoryStore(nil); err != nil {
		return nil, err
	}
	return l, nil
}

// Allow takes a permit for key and returns nil, or returns a [*LimitError] at
// once. Any other error comes from the Store or from ctx; the call should not
// go ahead then either, unless you prefer no limit to no service.
func (l *Limiter) Allow(ctx context.Context, key string) error {
	wait, err := l.opts.Store.Take(ctx, l.bucket(key))
	if err != nil || wait <= 0 {
		return wrap(err)
	}
	l.report(ctx, Event{RetryAfter: wait})
	return &LimitError{Name: l.opts.Name, Wait: wait}
}

// Next returns the time until key has a permit, which is zero if it has one
// now. It takes none.
func (l *Limiter) Next(ctx context.Context, key string) (time.Duration, error) {
	wait, err := l.opts.Store.Peek(ctx, l.bucket(key))
	return wait, wrap(err)
}

func (l *Limiter) bucket(key string) Bucket {
	return Bucket{Name: l.name, Key: key, Interval: l.interval, Burst: l.burst}
}

func wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("ratelimit: %w", err)
}

func (l *Limiter) report(ctx context.Context, e Event) {
	e.Name = l.opts.Name
	if l.opts.Logger != nil {
		l.opts.Logger.DebugContext(ctx, "ratelimit: limit met",
			"name", e.Name, "allowed", e.Allowed, "waited", e.Waited, "retry_after", e.RetryAfter)
	}
	if l.opts.OnLimit != nil {
		l.opts.OnLimit(ctx, e)
	}
}
