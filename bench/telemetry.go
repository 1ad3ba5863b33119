package main

import (
	"net/http"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/appweft/appweft/telemetry"
	"github.com/appweft/appweft/upstream"
)

// telemetryRows times the same upstream client under each instrumentation, with
// every span recorded. The peer also counts bytes and sends a trace header.
func telemetryRows(b *bench) {
	b.row("telemetry/upstream", func(r *row) {
		meters, tracers := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader())), sdktrace.NewTracerProvider()
		tel := must(telemetry.New(&telemetry.Options{MeterProvider: meters, TracerProvider: tracers}))
		opts := &upstream.Options{Base: upstreamAPI(func(*http.Request) []byte { return []byte(`{"id":1}`) })}
		bare := must(upstream.New(opts))
		theirs := otelhttp.NewTransport(bare, otelhttp.WithMeterProvider(meters), otelhttp.WithTracerProvider(tracers))
		r.race(0, upstreamCalls(must(upstream.New(tel.Upstream(opts))), http.MethodGet),
			peer{"otelhttp", 0, upstreamCalls(theirs, http.MethodGet)},
			peer{"no telemetry", 0, upstreamCalls(bare, http.MethodGet)})
	})
}
