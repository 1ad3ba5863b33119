// Package httpx holds the HTTP rules that the token source and the upstream
// client share: what an origin is, and how a request is sent a second time.
package httpx

import (
	"errors"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// SameOrigin reports whether two URLs have the same scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	if a.Scheme == b.Scheme && a.Host == b.Host {
		return true
	}
	// Equal lengths keep case folding from taking a letter such as "ſ" for "s".
	x, y := a.Hostname(), b.Hostname()
	return strings.EqualFold(a.Scheme, b.Scheme) && port(a) == port(b) && len(x) == len(y) && strings.EqualFold(x, y)
}

func port(u *url.URL) string {
	switch p := u.Port(); {
	case p != "":
		return p
	case strings.EqualFold(u.Scheme, "https"):
		return "443"
	}
	return "80"
}

// EveryHop reports whether ok holds for the URL of req and for that of every
// request that was redirected on the way to it.
func EveryHop(req *http.Request, ok func(*url.URL) bool) bool {
	for req != nil && ok(req.URL) {
		if req.Response == nil {
			return true
		}
		req = req.Response.Request
	}
	return false
}

// NeedsToken reports whether req brings no authorization of its own, and has
// stayed within the origins that a token covers.
func NeedsToken(req *http.Request, covers func(*url.URL) bool) bool {
	return len(req.Header["Authorization"]) == 0 && EveryHop(req, covers)
}

// HasBody reports whether req sends a body.
func HasBody(req *http.Request) bool { return req.Body != nil && req.Body != http.NoBody }

// CloseBody does what a RoundTripper owes a request that it does not send.
func CloseBody(req *http.Request) {
	if req.Body != nil {
		req.Body.Close()
	}
}

// Replayable reports whether req can be sent more than once.
func Replayable(req *http.Request) bool { return !HasBody(req) || req.GetBody != nil }

// Rewind returns a replayable request with its body back at the start.
func Rewind(req *http.Request) (*http.Request, error) {
	if !HasBody(req) {
		return req, nil
	}
	body, err := req.GetBody()
	if err != nil {
		return nil, err
	}
	again := *req
	again.Body = body
	return &again, nil
}

// Discard closes a response that nobody will read. It first reads a short
// body, briefly, so that the connection can be used again.
func Discard(resp *http.Response) {
	const maxBytes, maxWait = 16 << 10, 100 * time.Millisecond
	body := resp.Body
	if resp.ContentLength != 0 && resp.ContentLength <= maxBytes {
		stalled := time.AfterFunc(maxWait, func() { body.Close() })
		_, _ = io.CopyN(io.Discard, body, maxBytes)
		if !stalled.Stop() {
			return
		}
	}
	body.Close()
}

// RetryAfter returns the wait that a Retry-After header asks for, in seconds
// or as a date, and zero when it is absent, malformed or past.
func RetryAfter(h http.Header) time.Duration {
	value := strings.TrimSpace(h.Get("Retry-After"))
	if value == "" {
		return 0
	}
	if s, err := strconv.ParseFloat(value, 64); (err == nil || errors.Is(err, strconv.ErrRange)) && s > 0 {
		return time.Duration(min(s, math.MaxInt32) * float64(time.Second))
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The server's own clock makes the wait independent of skew.
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(0, at.Sub(now))
}
