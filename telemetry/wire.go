package telemetry

import (
	"cmp"
	"context"
	"runtime"
	"weak"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// wire returns a copy of opts that connect has changed. Options that came from
// here are returned as they are, so that a part which is wired both by itself
// and through the options around it is counted once.
func wire[O any](t *Telemetry, opts *O, connect func(*O)) *O {
	if _, done := t.wired.Load(weak.Make(opts)); done {
		return opts
	}
	wired := new(*cmp.Or(opts, new(O)))
	connect(wired)
	key := any(weak.Make(wired))
	t.wired.Store(key, true)
	runtime.AddCleanup(wired, t.wired.Delete, key)
	return wired
}

// add makes a hook call ours as well. Ours is deferred so that the user's runs
// within the span, and cannot lose a count by panicking.
func add[E any](hook *func(context.Context, E), ours func(context.Context, E)) {
	theirs := *hook
	*hook = func(ctx context.Context, e E) {
		defer ours(ctx, e)
		if theirs != nil {
			theirs(ctx, e)
		}
	}
}

// addPlain is add for a hook that has no context.
func addPlain[E any](hook *func(E), ours func(context.Context, E)) {
	theirs := *hook
	*hook = func(e E) {
		defer ours(context.Background(), e)
		if theirs != nil {
			theirs(e)
		}
	}
}

// spanKey finds the span that a start hook began, whatever spans the user's
// own hook has put over it.
type spanKey struct {
	t    *Telemetry
	kind trace.SpanKind
}

func (t *Telemetry) start(ctx context.Context, kind trace.SpanKind, name string, opts ...trace.SpanStartOption) context.Context {
	ctx, span := t.tracer.Start(ctx, name, append(opts, trace.WithSpanKind(kind))...)
	return context.WithValue(ctx, spanKey{t, kind}, span)
}

// started returns the span that start put in ctx, or one that does nothing.
func (t *Telemetry) started(ctx context.Context, kind trace.SpanKind) trace.Span {
	if span, ok := ctx.Value(spanKey{t, kind}).(trace.Span); ok {
		return span
	}
	return trace.SpanFromContext(context.Background())
}

// end finishes a span, as failed if attrs hold an error type.
func end(span trace.Span, attrs ...attribute.KeyValue) {
	if span.IsRecording() {
		attrs = present(attrs)
		span.SetAttributes(attrs...)
		for _, a := range attrs {
			if a.Key == keyError {
				span.SetStatus(codes.Error, "")
			}
		}
	}
	span.End()
}

// note adds an event to the caller's span.
func note(ctx context.Context, name string, attrs ...attribute.KeyValue) {
	if span := trace.SpanFromContext(ctx); span.IsRecording() {
		span.AddEvent(name, trace.WithAttributes(present(attrs)...))
	}
}
