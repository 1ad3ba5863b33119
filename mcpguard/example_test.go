package mcpguard_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http/httptest"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/mcpguard/audit"
	"github.com/appweft/appweft/mcpguard/health"
	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/upstream"
)

func notesServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
	type newNote struct {
		Text string `json:"text"`
		Key  string `json:"idempotency_key,omitempty" jsonschema:"the same for each attempt at one note"`
	}
	count := 0
	mcp.AddTool(server, &mcp.Tool{Name: "note_add", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)}},
		func(_ context.Context, _ *mcp.CallToolRequest, note newNote) (*mcp.CallToolResult, string, error) {
			count++
			return nil, fmt.Sprintf("note %d: %s", count, note.Text), nil
		})
	mcp.AddTool(server, &mcp.Tool{Name: "note_purge", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true)}},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, string, error) {
			count = 0
			return nil, "purged", nil
		})
	return server
}

// show calls a tool over transport, and prints what the model would read.
func show(transport mcp.Transport, tool string, arguments map[string]any) {
	ctx := context.Background()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "client"}, nil).Connect(ctx, transport, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	res, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		panic(err)
	}
	fmt.Println(res.Content[0].(*mcp.TextContent).Text)
}

func ExampleNewHandler() {
	handler, err := mcpguard.NewHandler(notesServer(), nil)
	if err != nil {
		log.Fatal(err)
	}
	web := httptest.NewServer(handler)
	defer web.Close()
	defer handler.Close()

	transport := &mcp.StreamableClientTransport{Endpoint: web.URL}
	show(transport, "note_add", map[string]any{"text": "milk", "idempotency_key": "a1"})
	show(transport, "note_add", map[string]any{"text": "milk", "idempotency_key": "a1"})
	show(transport, "note_add", map[string]any{"text": "eggs", "idempotency_key": "a1"})
	show(transport, "note_purge", nil)
	// Output:
	// "note 1: milk"
	// "note 1: milk"
	// Nothing was done: this idempotency key was already used with other arguments or another tool. Use a new key for a new action.
	// Nothing was done. This action needs the user's confirmation, and this client cannot ask the user. Tell the user to do it in a client that supports elicitation; do not retry.
}

func ExampleHandler_ListenAndServe() {
	server := notesServer()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	handler, err := mcpguard.NewHandler(server, nil)
	if err == nil {
		err = handler.ListenAndServe(ctx, "localhost:8080") // /mcp and /healthz
	}
	if err != nil {
		log.Print(err)
	}
}

func ExampleGuard_Run() {
	ctx, server := context.Background(), notesServer()
	guard, err := mcpguard.New(server, nil)
	if err == nil {
		err = guard.Run(ctx, &mcp.StdioTransport{})
	}
	if err != nil {
		log.Print(err)
	}
}

func ExampleOptions() {
	server := notesServer()
	api, err := upstream.NewClient(nil)
	if err != nil {
		log.Fatal(err)
	}
	perMinute, err := ratelimit.New(ratelimit.Limit{Count: 30, Per: time.Minute}, nil)
	if err != nil {
		log.Fatal(err)
	}
	handler, err := mcpguard.NewHandler(server, &mcpguard.Options{
		Verifier: verify, // an auth.TokenVerifier
		Access: map[string]mcpguard.Rule{
			"health_check": {Public: true},
			"note_add":     {Scopes: []string{"notes:write"}},
			"note_purge":   {Roles: []string{"owner", "admin"}},
		},
		ToolLimiters: map[string]*ratelimit.Limiter{"note_add": perMinute},
		Health:       &health.Options{Checks: []health.Check{health.Breakers("api", upstream.Breakers(api).Snapshots)}},
		Logger:       slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	})
	if err != nil {
		log.Fatal(err)
	}
	web := httptest.NewServer(handler)
	defer web.Close()
	defer handler.Close()

	show(&mcp.StreamableClientTransport{Endpoint: web.URL}, "health_check", nil)
	show(&mcp.StreamableClientTransport{Endpoint: web.URL}, "note_purge", nil)
	// Output:
	// {"checks":{"accepting":"healthy","api":"healthy"},"status":"healthy"}
	// Not signed in. Ask the user to sign in to this server, then try again.
}

func ExampleOptions_audit() {
	server := notesServer()
	trail, err := audit.Open("audit.jsonl", []byte(os.Getenv("APPWEFT_AUDIT_KEY")), &audit.Options{Redact: []string{"salary"}})
	if err != nil {
		log.Fatal(err)
	}
	defer trail.Close()
	handler, err := mcpguard.NewHandler(server, &mcpguard.Options{Audit: trail})
	if err != nil {
		log.Print(err)
		return
	}
	defer handler.Close()
}

func ExampleAuthorize() {
	server := notesServer()
	server.AddReceivingMiddleware(
		mcpguard.Authorize(map[string]mcpguard.Rule{"note_purge": {Roles: []string{"admin"}}}, mcpguard.Rule{Public: true}),
		mcpguard.Timeout(30*time.Second, nil),
		mcpguard.Recover(slog.Default()),
	)

	near, far := mcp.NewInMemoryTransports()
	if _, err := server.Connect(context.Background(), far, nil); err != nil {
		log.Fatal(err)
	}
	show(near, "note_purge", nil)
	// Output: Not signed in. Ask the user to sign in to this server, then try again.
}
