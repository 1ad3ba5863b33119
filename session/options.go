package session

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"
)

var (
	// ErrFull matches every [FullError].
	ErrFull = errors.New("session: full, and every session is in use")
	// ErrTaken means that the id belongs to another principal.
	ErrTaken = errors.New("session: id belongs to another principal")
	// ErrClosed means that the store has been closed.
	ErrClosed = errors.New("session: store is closed")
)

// FullError means that a session was refused because all those that could
// have made way for it are pinned or reserved.
type FullError struct {
	// PerPrincipal is true when the principal has used up its own share, and
	// false when the whole store is busy.
	PerPrincipal bool
}

func (e *FullError) Error() string {
	if e.PerPrincipal {
		return "session: the principal's share is full, and all of it is in use"
	}
	return ErrFull.Error()
}

// Is reports whether target is [ErrFull].
func (e *FullError) Is(target error) bool { return target == ErrFull }

// Options configures a [Store]. Nil and zero fields mean the defaults.
type Options[V any] struct {
	// Name tells this store from others in events and logs.
	Name string
	// MaxSessions bounds the sessions and reservations held. The default is
	// 100; negative means no bound.
	MaxSessions int
	// MaxPerPrincipal bounds what one principal holds. A principal at the
	// bound gives up its own least recently used idle session. It does not
	// apply to the empty principal. By default only MaxSessions applies.
	MaxPerPrincipal int
	// FairShare makes a full store evict from the principal that holds the
	// most, so that nobody loses a session to a principal that already has as
	// many. By default the least recently used session goes, whoever holds it.
	FairShare bool
	// IdleTimeout is how long a session lives unused. The default is 30
	// minutes; negative means for ever.
	IdleTimeout time.Duration
	// SweepInterval is how often expired sessions are removed. The default is
	// 60 seconds; negative leaves them until their id or place is wanted.
	SweepInterval time.Duration
	// OnEvict is called exactly once for each value that leaves the store,
	// outside locks, by the goroutine that removed it. It may run concurrently
	// and may call any method of the store except Close.
	OnEvict func(Eviction[V])
	// Logger records evictions at debug level, without ids. Nil is silent.
	Logger *slog.Logger
}

// resolve returns a copy with defaults filled in and "no bound" made a number.
func (o *Options[V]) resolve() (Options[V], error) {
	var r Options[V]
	if o != nil {
		r = *o
	}
	if r.MaxSessions = cmp.Or(r.MaxSessions, 100); r.MaxSessions < 0 {
		r.MaxSessions = math.MaxInt
	}
	if r.MaxPerPrincipal > r.MaxSessions {
		return r, fmt.Errorf("session: MaxPerPrincipal (%d) is above MaxSessions (%d)", r.MaxPerPrincipal, r.MaxSessions)
	}
	if r.MaxPerPrincipal <= 0 {
		r.MaxPerPrincipal = math.MaxInt
	}
	r.SweepInterval = cmp.Or(r.SweepInterval, time.Minute)
	if r.IdleTimeout = cmp.Or(r.IdleTimeout, 30*time.Minute); r.IdleTimeout < 0 {
		r.IdleTimeout, r.SweepInterval = math.MaxInt64, -1
	}
	return r, nil
}

// Eviction describes a value that has left the store.
type Eviction[V any] struct {
	Name      string // Options.Name
	ID        string // often a secret: keep it out of logs and metrics
	Principal string
	Value     V
	Reason    Reason
	Age       time.Duration // since the value was stored
}

// Reason says why a value left the store.
type Reason uint8

// The reasons for an [Eviction].
const (
	Expired      Reason = iota + 1 // unused for IdleTimeout
	Capacity                       // made way in a full store
	PrincipalCap                   // made way for a newer session of its principal
	Replaced                       // another value was stored under its id
	Deleted                        // removed by Delete
	Closed                         // the store was closed
)

// String returns the reason in lower case, fit for a metric label.
func (r Reason) String() string {
	if r < Expired || r > Closed {
		return fmt.Sprintf("Reason(%d)", r)
	}
	return [...]string{"expired", "capacity", "principal_cap", "replaced", "deleted", "closed"}[r-1]
}
