package upstream

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/appweft/appweft/internal/httpx"
)

var (
	// ErrStatus matches every [StatusError].
	ErrStatus = errors.New("upstream: unwanted status")
	// ErrPageShape means that a page is not laid out as [Items] was told.
	ErrPageShape = errors.New("upstream: unexpected page shape")
	// ErrPageLoop means that a cursor, a link or a whole page came round again.
	ErrPageLoop = errors.New("upstream: paging repeats itself")
)

// StatusError stands for a response with an unwanted status: a page that
// [Items] could not get, or a failed attempt in the events of [Options.Retry].
// The client itself returns such a response as a response.
type StatusError struct {
	StatusCode int
	wait       time.Duration
}

func newStatusError(resp *http.Response) *StatusError {
	return &StatusError{resp.StatusCode, httpx.RetryAfter(resp.Header)}
}

func (e *StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("upstream: the server answered %d %s", e.StatusCode, http.StatusText(e.StatusCode)))
}

// Is reports whether target is [ErrStatus].
func (e *StatusError) Is(target error) bool { return target == ErrStatus }

// RetryAfter returns the wait that the response asked for, or zero.
func (e *StatusError) RetryAfter() time.Duration { return e.wait }

// timeoutError answers url.Error.Timeout, which does not look inside wrappers.
type timeoutError struct{ error }

func (timeoutError) Timeout() bool   { return true }
func (e timeoutError) Unwrap() error { return e.error }
