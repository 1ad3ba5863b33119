package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/appweft/appweft/internal/httpx"
	"github.com/appweft/appweft/retry"
)

var (
	errNoAnswer = timeoutError{fmt.Errorf("upstream: no response within AttemptTimeout: %w", retry.ErrAttemptTimeout)}
	errStalled  = timeoutError{fmt.Errorf("upstream: the body stalled for StallTimeout: %w", context.DeadlineExceeded)}
)

// attempt is one exchange with the server, and then the body of its response.
// It times only the waits for the server: not the caller's, nor a stream's.
type attempt struct {
	t      *Transport
	cancel context.CancelCauseFunc
	body   io.ReadCloser
	writes bool
	stream bool // the body may rightly fall silent

	// Moving a timer for each read would cost more than the read. So one timer
	// runs on, and looks when it fires whether anything has moved.
	mu        sync.Mutex
	timer     *time.Timer
	period    time.Duration // of the running timer; zero if it is not running
	patience  time.Duration // of the wait under way; not positive if there is none
	moved     bool          // that wait began after the timer was set
	answered  bool
	badUpload bool
	expired   error
}

func (a *attempt) send(req *http.Request) (resp *http.Response, err error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	a.cancel = cancel
	defer func() {
		if a.body == nil {
			a.release()
		}
	}()
	req = req.WithContext(ctx)
	a.watchUpload(req)
	_ = a.expect(a.t.opts.AttemptTimeout, false)
	resp, err = a.t.opts.Base.RoundTrip(req)
	switch expired := a.expect(0, true); {
	case expired != nil:
		if err == nil && resp != nil && resp.Body != nil {
			resp.Body.Close()
		}
		return nil, expired
	case err != nil:
		return nil, err
	case resp == nil:
		return nil, errors.New("upstream: Base returned neither a response nor an error")
	case resp.Body == nil:
		resp.Body = http.NoBody
	case resp.Body != http.NoBody && resp.StatusCode != http.StatusSwitchingProtocols:
		a.body, a.stream, resp.Body = resp.Body, isStream(resp) && !isPage(req), a
	}
	return resp, nil
}

// expect begins a wait for the server or, given no patience, ends one. Once the
// response is there, an upload that goes on has no say. It returns the timeout
// that has struck, if one has.
func (a *attempt) expect(patience time.Duration, answered bool) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.answered && !answered {
		return a.expired
	}
	a.answered, a.patience, a.moved = answered, patience, true
	if patience > 0 && (a.period == 0 || patience < a.period) {
		a.arm()
	}
	return a.expired
}

func (a *attempt) arm() {
	a.period, a.moved = a.patience, false
	if a.timer == nil {
		a.timer = time.AfterFunc(a.period, a.look)
	} else {
		a.timer.Reset(a.period)
	}
}

func (a *attempt) look() {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.patience <= 0:
		a.period = 0
	case a.moved:
		a.arm()
	default:
		if a.expired = errNoAnswer; a.answered {
			a.expired = errStalled
		}
		a.cancel(a.expired)
	}
}

// release ends the attempt's timer and context. It may be called again.
func (a *attempt) release() {
	a.mu.Lock()
	if a.period != 0 {
		a.timer.Stop()
	}
	a.answered, a.patience, a.period = true, 0, 0
	a.mu.Unlock()
	a.cancel(nil)
	if a.writes {
		a.t.merger.wrote() // a server may finish the write while it sends the body
	}
}

// Read reads the response body.
func (a *attempt) Read(p []byte) (n int, err error) {
	if a.stream {
		n, err = a.body.Read(p)
	} else {
		_ = a.expect(a.t.opts.StallTimeout, true)
		n, err = a.body.Read(p)
		if expired := a.expect(0, true); expired != nil && err != nil && !errors.Is(err, io.EOF) {
			err = expired
		}
	}
	if a.writes {
		a.t.merger.wrote()
	}
	return n, err
}

// Close closes the response body.
func (a *attempt) Close() error {
	defer a.release()
	return a.body.Close()
}

// watchUpload lets a request body that may take long to send hold off the timeout.
func (a *attempt) watchUpload(req *http.Request) {
	const sentAtOnce = 16 << 10
	if !httpx.HasBody(req) || req.GetBody != nil && req.ContentLength > 0 && req.ContentLength <= sentAtOnce {
		return
	}
	req.Body = upload{req.Body, a}
	if getBody := req.GetBody; getBody != nil {
		req.GetBody = func() (io.ReadCloser, error) {
			body, err := getBody()
			if err != nil {
				return nil, err
			}
			return upload{body, a}, nil
		}
	}
}

// uploadFailed reports whether the caller's own body broke the attempt.
func (a *attempt) uploadFailed() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.badUpload
}

type upload struct {
	io.ReadCloser
	a *attempt
}

func (u upload) Read(p []byte) (int, error) {
	_ = u.a.expect(0, false)
	n, err := u.ReadCloser.Read(p)
	if expired := u.a.expect(u.a.t.opts.AttemptTimeout, false); expired == nil && err != nil && err != io.EOF {
		u.a.mu.Lock()
		u.a.badUpload = true
		u.a.mu.Unlock()
	}
	return n, err
}
