package telemetry_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/appweft/appweft/telemetry"
)

// rig is a Telemetry on the real SDK.
type rig struct {
	*telemetry.Telemetry
	t      *testing.T
	reader *sdkmetric.ManualReader
	spans  *tracetest.SpanRecorder
	tracer trace.Tracer
}

func newRig(t *testing.T, opts telemetry.Options) *rig {
	r := &rig{t: t, reader: sdkmetric.NewManualReader(), spans: tracetest.NewSpanRecorder()}
	opts.MeterProvider = sdkmetric.NewMeterProvider(sdkmetric.WithReader(r.reader))
	opts.TracerProvider = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(r.spans))
	r.tracer = opts.TracerProvider.Tracer("test")
	r.Telemetry = must(telemetry.New(&opts))
	return r
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// point is one series: the value of a sum, or the count of a histogram.
type point struct {
	metric metricdata.Metrics
	labels attribute.Set
	value  int64
}

func (r *rig) points() (points []point) {
	var collected metricdata.ResourceMetrics
	require.NoError(r.t, r.reader.Collect(context.Background(), &collected))
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch data := m.Data.(type) {
			case metricdata.Sum[int64]:
				for _, p := range data.DataPoints {
					points = append(points, point{m, p.Attributes, p.Value})
				}
			case metricdata.Histogram[float64]:
				for _, p := range data.DataPoints {
					points = append(points, point{m, p.Attributes, int64(p.Count)})
				}
			}
		}
	}
	return points
}

// total sums the series that have the labels, each "key=value", or "key=" for none.
func (r *rig) total(name string, labels ...string) (total int64) {
series:
	for _, p := range r.points() {
		for _, label := range labels {
			key, want, _ := strings.Cut(label, "=")
			if value, ok := p.labels.Value(attribute.Key(key)); ok != (want != "") || ok && value.String() != want {
				continue series
			}
		}
		if p.metric.Name == name {
			total += p.value
		}
	}
	return total
}

func (r *rig) expect(want int64, name string, labels ...string) {
	r.t.Helper()
	if got := r.total(name, labels...); got != want {
		r.t.Errorf("%s%v is %d, want %d, in:\n%s", name, labels, got, want, r.dump())
	}
}

// await is for what a server reports after it has answered.
func (r *rig) await(want int64, name string, labels ...string) {
	r.t.Helper()
	assert.Eventually(r.t, func() bool { return r.total(name, labels...) >= want }, 20*time.Second, time.Millisecond)
	r.expect(want, name, labels...)
}

// dump writes out everything that an exporter would be given.
func (r *rig) dump() string {
	var out strings.Builder
	for _, p := range r.points() {
		fmt.Fprintln(&out, p.metric.Name, p.labels.Encoded(attribute.DefaultEncoder()), p.value)
	}
	for _, s := range r.spans.Ended() {
		fmt.Fprintln(&out, s.SpanKind(), s.Name(), s.Attributes(), s.Status(), s.Events())
	}
	return out.String()
}

func (r *rig) span(kind trace.SpanKind, name string) sdktrace.ReadOnlySpan {
	r.t.Helper()
	for _, s := range r.spans.Ended() {
		if s.SpanKind() == kind && s.Name() == name {
			return s
		}
	}
	r.t.Fatalf("no %v span %q in:\n%s", kind, name, r.dump())
	return nil
}

func (r *rig) expectChild(parent, child sdktrace.ReadOnlySpan) {
	r.t.Helper()
	assert.Equal(r.t, parent.SpanContext().SpanID(), child.Parent().SpanID(), "%s under %s", child.Name(), parent.Name())
}
