// Package telemetry reports what the other packages do as OpenTelemetry metrics
// and spans, by OpenTelemetry's conventions for MCP where there are any. Use it
// to chart, trace and alert on a server or a host.
//
// Each method takes the options of one package, which may be nil, and returns a
// copy with hooks added. Hooks that are there already still run, so set yours
// first:
//
//	handler, err := mcpguard.NewHandler(server, tel.Guard(opts))
//
// The package has no exporter, and sends nothing until the program installs
// one. It records no principal, session id, argument, result, path or error text.
package telemetry

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

const scope = "github.com/appweft/appweft/telemetry"

// Options configures a [Telemetry]. Nil and zero fields mean the defaults.
type Options struct {
	// MeterProvider takes the metrics. The default is OpenTelemetry's global one.
	MeterProvider metric.MeterProvider
	// TracerProvider takes the spans. The default is OpenTelemetry's global one.
	TracerProvider trace.TracerProvider
	// Propagator carries a trace in the _meta of an MCP request. The default is
	// W3C Trace Context without baggage, which other people's servers would see.
	Propagator propagation.TextMapPropagator
	// MaxLabelValues bounds the values of each label that holds a name, such as a
	// tool's or a host's. Any further one is reported as "_OTHER". The default is 256.
	MaxLabelValues int
}

// Telemetry holds the instruments. It is safe for concurrent use and needs no
// closing; one is enough for a program.
type Telemetry struct {
	instruments
	labels     labels
	tracer     trace.Tracer
	propagator propagation.TextMapPropagator
	wired      sync.Map // weak pointers to the options that were handed out
}

// New returns a Telemetry. The global providers may be installed before or after.
func New(opts *Options) (*Telemetry, error) {
	o := *cmp.Or(opts, &Options{})
	if o.MaxLabelValues < 0 {
		return nil, errors.New("telemetry: Options.MaxLabelValues is negative")
	}
	if o.MeterProvider == nil {
		o.MeterProvider = otel.GetMeterProvider()
	}
	if o.TracerProvider == nil {
		o.TracerProvider = otel.GetTracerProvider()
	}
	if o.Propagator == nil {
		o.Propagator = propagation.TraceContext{}
	}
	t := &Telemetry{tracer: o.TracerProvider.Tracer(scope), propagator: o.Propagator}
	t.labels.limit, t.labels.seen = cmp.Or(o.MaxLabelValues, 256), map[attribute.Key]map[string]bool{}
	if err := t.create(o.MeterProvider.Meter(scope)); err != nil {
		return nil, fmt.Errorf("telemetry: %w", err)
	}
	return t, nil
}
