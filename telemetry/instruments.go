package telemetry

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// instruments are all the metrics. A test holds docs/telemetry.md to them.
type instruments struct {
	serverRequests, serverSessions, clientRequests timer
	liveSessions, refusedSessions                  counter

	turns                                  timer
	gatewayCalls, tokens, replies, repairs counter

	upstreamRequests, refreshes, limitWaits, sessions timer
	upstreamAttempts, retries, giveUps                counter
	breakersOpen, breakerChanges, breakerRejections   counter
	localLimits                                       counter
}

func (i *instruments) create(meter metric.Meter) error {
	var errs []error
	timed := func(name, description string, seconds []float64) timer {
		h, err := meter.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(description), metric.WithExplicitBucketBoundaries(seconds...))
		errs = append(errs, err)
		return timer{h}
	}
	counted := func(name, unit, description string) counter {
		c, err := meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(description))
		errs = append(errs, err)
		return counter{c}
	}
	level := func(name, unit, description string) counter {
		c, err := meter.Int64UpDownCounter(name, metric.WithUnit(unit), metric.WithDescription(description))
		errs = append(errs, err)
		return counter{c}
	}
	// The conventions' buckets end at five minutes, which most sessions outlive.
	short := []float64{0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300}
	long := slices.Concat(short, []float64{900, 1800, 3600, 4 * 3600, 24 * 3600})

	*i = instruments{
		serverRequests:  timed("mcp.server.operation.duration", "Time to answer an MCP request or notification.", short),
		serverSessions:  timed("mcp.server.session.duration", "Lifetime of an MCP session over HTTP.", long),
		liveSessions:    level("appweft.mcp.sessions.active", "{session}", "MCP sessions that are open over HTTP."),
		refusedSessions: counted("appweft.mcp.sessions.refused", "{session}", "MCP sessions for which there was no room."),

		clientRequests: timed("mcp.client.operation.duration", "Time that a server took over a tool call.", short),
		gatewayCalls:   counted("appweft.gateway.calls", "{call}", "Tool calls, refused ones included."),
		turns:          timed("appweft.turn.duration", "Length of a turn that asked the model.", short),
		tokens:         counted("appweft.model.tokens", "{token}", "Tokens that the model read and wrote."),
		replies:        counted("appweft.parse.replies", "{reply}", "Replies that were read for app data."),
		repairs:        counted("appweft.parse.repairs", "{repair}", "Repairs made to app data."),

		upstreamRequests:  timed("appweft.upstream.request.duration", "Time until an upstream response's headers, retries included.", short),
		upstreamAttempts:  counted("appweft.upstream.attempts", "{attempt}", "Requests that were sent upstream."),
		breakersOpen:      level("appweft.breaker.open", "{breaker}", "Breakers that are open or half-open."),
		breakerChanges:    counted("appweft.breaker.changes", "{change}", "Changes of a breaker's state."),
		breakerRejections: counted("appweft.breaker.rejections", "{call}", "Calls that a breaker refused."),
		retries:           counted("appweft.retry.retries", "{retry}", "Failed attempts that were to be repeated."),
		giveUps:           counted("appweft.retry.failures", "{call}", "Calls that a retrier gave up."),
		refreshes:         timed("appweft.oauth.refresh.duration", "Time of a try to renew a token.", short),
		limitWaits:        timed("appweft.ratelimit.wait.duration", "Wait of a call that met a rate limit.", short),
		localLimits:       level("appweft.ratelimit.local", "{store}", "Shared stores whose rate limits have become local."),
		sessions:          timed("appweft.session.duration", "Time that a value spent in a session store.", long),
	}
	return errors.Join(errs...)
}

type timer struct{ histogram metric.Float64Histogram }

func (t timer) record(ctx context.Context, d time.Duration, attrs ...attribute.KeyValue) {
	t.histogram.Record(ctx, d.Seconds(), measured(attrs))
}

type counter struct {
	sum interface {
		Add(context.Context, int64, ...metric.AddOption)
	}
}

func (c counter) add(ctx context.Context, n int, attrs ...attribute.KeyValue) {
	c.sum.Add(ctx, int64(n), measured(attrs))
}

func measured(attrs []attribute.KeyValue) metric.MeasurementOption {
	return metric.WithAttributeSet(attribute.NewSet(present(attrs)...))
}
