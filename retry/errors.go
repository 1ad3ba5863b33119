package retry

import (
	"context"
	"time"
)

// ErrAttemptTimeout is in the error of an attempt that ran past
// Options.AttemptTimeout. It also matches [context.DeadlineExceeded].
var ErrAttemptTimeout error = attemptTimeoutError{}

type attemptTimeoutError struct{}

func (attemptTimeoutError) Error() string { return "retry: attempt timed out" }
func (attemptTimeoutError) Unwrap() error { return context.DeadlineExceeded }
func (attemptTimeoutError) Timeout() bool { return true }

// Permanent marks err as not worth another attempt, however deeply it is then
// wrapped. Returned as it is, the caller gets err itself. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &permanentError{err}
}

type permanentError struct{ error }

func (e *permanentError) Unwrap() error { return e.error }

// After makes err dictate the sleep before the next attempt, as any error does
// that has the method RetryAfter() time.Duration. If delay is not positive,
// the usual backoff applies. After(nil, delay) is nil.
func After(err error, delay time.Duration) error {
	if err == nil {
		return nil
	}
	return &afterError{err, delay}
}

type afterError struct {
	error
	delay time.Duration
}

func (e *afterError) Unwrap() error             { return e.error }
func (e *afterError) RetryAfter() time.Duration { return e.delay }

// dictator is an error that knows when to try again.
type dictator interface {
	error
	RetryAfter() time.Duration
}
