package telemetry_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/telemetry"
)

func Example() {
	// A real program installs an exporter here, and a MeterProvider too.
	recorder := tracetest.NewSpanRecorder()
	otel.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)))
	server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)

	tel, err := telemetry.New(nil)
	if err != nil {
		log.Fatal(err)
	}
	handler, err := mcpguard.NewHandler(server, tel.Guard(nil))
	if err != nil {
		log.Fatal(err)
	}

	web := httptest.NewServer(handler)
	defer web.Close()
	defer handler.Close()
	ctx, client := context.Background(), mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil)
	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: web.URL}, nil)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer session.Close()
	if _, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "health_check"}); err != nil {
		fmt.Println(err)
	}
	for _, span := range recorder.Ended() {
		fmt.Println(span.Name())
	}
	// Output:
	// server/discover
	// tools/call health_check
}
