package oauth

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

var (
	// ErrNoToken matches every [TokenError].
	ErrNoToken = errors.New("oauth: no token")
	// ErrReauthorize means that only a new sign-in will help: there has been
	// none, or the provider answered invalid_grant, or a process died while it
	// spent the refresh token.
	ErrReauthorize = errors.New("oauth: authorize again")
	// ErrClosed is returned by a [Source] that was closed.
	ErrClosed = errors.New("oauth: source is closed")
)

var (
	errNotSignedIn = errors.New("there is no refresh token")
	errInterrupted = errors.New("a refresh was interrupted, so the refresh token may be spent")
)

// TokenError says why a token could not be had. It matches [ErrNoToken], and
// [ErrReauthorize] where that applies. Its text holds no secret.
type TokenError struct {
	// StatusCode is the provider's HTTP status, or zero if it did not answer.
	StatusCode int
	// Code is the provider's error code, such as "invalid_client".
	Code string
	// Err is the cause when the provider did not refuse: a failure of the
	// network or of the Store, for instance.
	Err error

	reauthorize bool
	retryAt     time.Time
}

func (e *TokenError) Error() string {
	what := ErrNoToken
	if e.reauthorize {
		what = ErrReauthorize
	}
	switch {
	case e.Err != nil:
		return fmt.Sprintf("%v: %v", what, e.Err)
	case e.Code != "":
		return fmt.Sprintf("%v: the provider answered %d %s", what, e.StatusCode, e.Code)
	}
	return fmt.Sprintf("%v: the provider answered %d", what, e.StatusCode)
}

// Unwrap returns Err.
func (e *TokenError) Unwrap() error { return e.Err }

// Is matches [ErrNoToken] and, where it applies, [ErrReauthorize].
func (e *TokenError) Is(target error) bool {
	return target == ErrNoToken || target == ErrReauthorize && e.reauthorize
}

// Temporary reports whether trying again may help, which it will not once the
// provider has refused the client or the grant.
func (e *TokenError) Temporary() bool {
	switch {
	case e.reauthorize, errors.Is(e.Err, ErrClosed):
		return false
	case e.Code == "temporarily_unavailable", e.Code == "server_error":
		return true
	}
	return e.StatusCode == 0 || e.StatusCode >= 500 ||
		e.StatusCode == http.StatusTooManyRequests || e.StatusCode == http.StatusRequestTimeout
}

// RetryAfter returns the time until the source will try again, and zero when
// the error is not temporary.
func (e *TokenError) RetryAfter() time.Duration {
	if !e.Temporary() {
		return 0
	}
	return max(0, time.Until(e.retryAt))
}

func storeError(err error) *TokenError {
	return &TokenError{Err: fmt.Errorf("token store: %w", err)}
}
