package telemetry

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/retry"
	"github.com/appweft/appweft/session"
	"github.com/appweft/appweft/upstream"
)

// Breaker returns opts with hooks that report changes of state and refused calls.
func (t *Telemetry) Breaker(opts *breaker.Options) *breaker.Options {
	return wire(t, opts, func(o *breaker.Options) {
		addPlain(&o.OnChange, func(ctx context.Context, c breaker.Change) {
			name := t.name(c.Name)
			t.breakerChanges.add(ctx, 1, name, keyState.String(c.To.String()))
			switch {
			case c.From == breaker.Closed && c.To != breaker.Closed:
				t.breakersOpen.add(ctx, 1, name)
			case c.From != breaker.Closed && c.To == breaker.Closed:
				t.breakersOpen.add(ctx, -1, name)
			}
		})
		add(&o.OnReject, func(ctx context.Context, r breaker.Rejection) {
			name := t.name(r.Name)
			t.breakerRejections.add(ctx, 1, name)
			note(ctx, "appweft.breaker.rejection", name)
		})
	})
}

// Retry returns opts with hooks that report retries and calls that were given up.
func (t *Telemetry) Retry(opts *retry.Options) *retry.Options {
	return wire(t, opts, func(o *retry.Options) {
		add(&o.OnRetry, func(ctx context.Context, e retry.Event) {
			name := t.name(e.Name)
			t.retries.add(ctx, 1, name)
			note(ctx, "appweft.retry", name, keyAttempts.Int(e.Attempt))
		})
		add(&o.OnGiveUp, func(ctx context.Context, e retry.Event) {
			t.giveUps.add(ctx, 1, t.name(e.Name), keyReason.String(string(e.Reason)))
		})
	})
}

// OAuth returns opts with a hook that reports each try to renew a token.
func (t *Telemetry) OAuth(opts *oauth.Options) *oauth.Options {
	return wire(t, opts, func(o *oauth.Options) {
		addPlain(&o.OnRefresh, func(ctx context.Context, e oauth.RefreshEvent) {
			t.refreshes.record(ctx, e.Duration, t.name(e.Name), keyError.String(kindOf(e.Err)))
		})
	})
}

// Limit returns opts with a hook that reports the calls which waited or were refused.
func (t *Telemetry) Limit(opts *ratelimit.Options) *ratelimit.Options {
	return wire(t, opts, func(o *ratelimit.Options) {
		add(&o.OnLimit, func(ctx context.Context, e ratelimit.Event) {
			name, outcome := t.name(e.Name), keyOutcome.String("refused")
			if e.Allowed {
				outcome = keyOutcome.String("allowed")
			}
			t.limitWaits.record(ctx, e.Waited, name, outcome)
			note(ctx, "appweft.ratelimit", name, outcome)
		})
	})
}

// RecordFallback reports that shared rate limits have become local or, given
// nil, are shared again. Set it as redisstore.Options.OnFallback; a method that
// took those options would compile a Redis client into every program.
func (t *Telemetry) RecordFallback(cause error) {
	change := 1
	if cause == nil {
		change = -1
	}
	t.localLimits.add(context.Background(), change)
}

// Session returns opts with a hook that reports when and why values leave the
// store.
func (t *Telemetry) Session[V any](opts *session.Options[V]) *session.Options[V] {
	return wire(t, opts, func(o *session.Options[V]) {
		addPlain(&o.OnEvict, func(ctx context.Context, e session.Eviction[V]) {
			t.sessions.record(ctx, e.Age, t.name(e.Name), keyReason.String(e.Reason.String()))
		})
	})
}

// Upstream returns opts with hooks that report requests and attempts, and with
// the hooks of every part that the client builds. A part that you pass in, as
// Breakers or Tokens, reports if it was made with [Telemetry.Breaker] or
// [Telemetry.OAuth]. No trace header is sent to the API.
func (t *Telemetry) Upstream(opts *upstream.Options) *upstream.Options {
	return wire(t, opts, func(o *upstream.Options) {
		o.Retry = t.Retry(o.Retry)
		if o.Breakers == nil {
			o.Breaker = t.Breaker(o.Breaker)
		}
		if o.OAuth != nil {
			o.OAuthOptions = t.OAuth(o.OAuthOptions)
		}
		if o.Limit != (ratelimit.Limit{}) {
			o.LimitOptions = t.Limit(o.LimitOptions)
		}
		add(&o.OnAttempt, func(ctx context.Context, e upstream.Event) {
			t.upstreamAttempts.add(ctx, 1, t.exchange(e)...)
		})
		add(&o.OnRequest, t.upstreamRequest)
	})
}

func (t *Telemetry) upstreamRequest(ctx context.Context, e upstream.Event) {
	attrs := append(t.exchange(e), keyMerged.Bool(e.Merged))
	name := strings.Replace(httpMethod(e.Method), other, "HTTP", 1)
	ctx, span := t.tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(time.Now().Add(-e.Duration)))
	t.upstreamRequests.record(ctx, e.Duration, attrs...)
	end(span, append(attrs, keyAttempts.Int(e.Attempts))...)
}

// exchange labels a request or an attempt as the conventions for HTTP clients do.
func (t *Telemetry) exchange(e upstream.Event) []attribute.KeyValue {
	host := strings.ToLower((&url.URL{Host: e.Host}).Hostname())
	attrs := make([]attribute.KeyValue, 0, 6) // with room for what a request adds
	attrs = append(attrs, keyHTTPMethod.String(httpMethod(e.Method)), t.labels.bounded(keyAddress, host))
	switch {
	case e.Err != nil:
		return append(attrs, keyError.String(kindOf(e.Err)))
	case e.StatusCode >= http.StatusBadRequest:
		attrs = append(attrs, keyError.String(strconv.Itoa(e.StatusCode)))
	}
	return append(attrs, keyHTTPStatus.Int(e.StatusCode))
}

func httpMethod(method string) string {
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch,
		http.MethodDelete, http.MethodConnect, http.MethodOptions, http.MethodTrace:
		return method
	}
	return other
}

func (t *Telemetry) name(name string) attribute.KeyValue { return t.labels.bounded(keyName, name) }
