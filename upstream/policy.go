package upstream

import (
	"crypto/tls"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/internal/httpx"
)

// Verdict is what an attempt means for the breaker and for the retries.
type Verdict struct {
	// Health is what the attempt showed about the host.
	Health breaker.Outcome
	// Retry says that another attempt may do better. One is made only if the
	// request is repeatable.
	Retry bool
}

// Classify is the default for [Options.Classify]. It retries 408, 429, 500,
// 502, 503, 504 and failures of the network. Those failures and any 5xx but 501
// count against the host; a 4xx or a malformed request never does.
func Classify(resp *http.Response, err error) Verdict {
	if err != nil {
		if malformed.MatchString(err.Error()) {
			return Verdict{Health: breaker.Ignored}
		}
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return Verdict{Health: breaker.Failure, Retry: !untrusted}
	}
	switch resp.StatusCode {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return Verdict{Health: breaker.Ignored, Retry: true}
	case http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return Verdict{Health: breaker.Failure, Retry: true}
	}
	if resp.StatusCode > http.StatusNotImplemented {
		return Verdict{Health: breaker.Failure}
	}
	return Verdict{Health: breaker.Success}
}

// malformed matches the errors, which have no type, with which net/http refuses
// to send a request. One caller's bad header must not open everybody's breaker.
var malformed = regexp.MustCompile(`^(net/http: invalid |net/http: can't write control|unsupported protocol scheme|http: (no Host|nil Request|invalid Host))|http: (Request\.)?ContentLength=`)

// Idempotent is the default for [Options.Repeatable]. It reports whether req has
// the method GET, HEAD, OPTIONS, TRACE, PUT or DELETE, or an Idempotency-Key or
// X-Idempotency-Key header that is not empty.
func Idempotent(req *http.Request) bool {
	return reads(req) || req.Method == http.MethodPut || req.Method == http.MethodDelete ||
		req.Header.Get("Idempotency-Key") != "" || req.Header.Get("X-Idempotency-Key") != ""
}

// pageKey marks the context of a request made by [Items]. Whatever its method,
// it only reads, and whatever its type, its response is no stream.
type pageKey struct{}

func isPage(req *http.Request) bool { return req.Context().Value(pageKey{}) != nil }

func reads(req *http.Request) bool {
	switch req.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return true
	}
	return isPage(req)
}

var streamTypes = []string{
	"text/event-stream", "application/x-ndjson", "application/ndjson", "application/jsonl", "application/json-seq",
	"application/stream+json", "application/grpc", "multipart/x-mixed-replace",
}

// isStream goes by the media type. A missing length says nothing: any answer
// that is chunked or compressed lacks one.
func isStream(resp *http.Response) bool {
	values := resp.Header["Content-Type"]
	return len(values) > 0 && slices.ContainsFunc(streamTypes, func(prefix string) bool {
		return len(values[0]) >= len(prefix) && strings.EqualFold(values[0][:len(prefix)], prefix)
	})
}

func hostKey(req *http.Request) string { return strings.ToLower(req.URL.Host) }

// Referer is among these because it carries the query of the previous URL.
var credentialHeader = regexp.MustCompile(`(?i)auth|token|secret|password|credential|signature|session|key|^referer$`)

// withoutStrayCredentials drops the caller's own credentials from a request that
// was redirected across origins. On its own, http.Client forwards Authorization
// to subdomains and other ports, and an API key anywhere.
func withoutStrayCredentials(req *http.Request) *http.Request {
	if req.Response == nil || httpx.EveryHop(req, func(u *url.URL) bool { return httpx.SameOrigin(u, req.URL) }) {
		return req
	}
	clean := req.Clone(req.Context())
	maps.DeleteFunc(clean.Header, func(name string, _ []string) bool {
		return credentialHeader.MatchString(name) && !strings.HasSuffix(name, "Idempotency-Key")
	})
	return clean
}
