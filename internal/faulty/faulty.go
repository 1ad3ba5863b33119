// Package faulty has real MCP servers that misbehave in a chosen way, for the
// tests of what examines servers.
package faulty

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Delay is how long the server "slow" takes over its health tool.
const Delay = 100 * time.Millisecond

// Server returns a server with a health_check tool, and a tool that writes and
// panics if it is called. The kind is a status for health_check to report, or
// slow, hangs-in-call, crashes-in-call, cannot-list or modern-only.
func Server(kind string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1.2"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "delete_order", Description: "Deletes an order.", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true)}},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			panic("a tool that writes was called")
		})
	mcp.AddTool(server, &mcp.Tool{Name: "health_check", Description: "Reports health.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
			switch kind {
			case "degraded", "unhealthy":
				return nil, map[string]any{"status": kind, "checks": map[string]string{"database": kind, "cache": "healthy"}}, nil
			case "slow":
				time.Sleep(Delay)
			case "hangs-in-call":
				<-ctx.Done()
			case "crashes-in-call":
				panic("out of cheese")
			}
			return nil, map[string]any{"status": "healthy"}, nil
		})
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if kind == "cannot-list" && method == "tools/list" || kind == "modern-only" && method == "initialize" {
				return nil, errors.New("not today")
			}
			return next(ctx, method, req)
		}
	})
	return server
}

// Handler serves over streamable HTTP: on the protocol of 2026 if modern, and
// otherwise with sessions.
func Handler(server *mcp.Server, modern bool) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: modern, PropagateRequestCancellation: true})
}

// Hang never answers.
var Hang = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // or net/http would not notice the client leave
	<-r.Context().Done()
})

// URL serves handler on loopback until the test ends.
func URL(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// Drop closes each connection without an answer.
var Drop = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })

const marker = "faulty-server"

// Command returns the command line of a server on standard input and output,
// for a package whose TestMain is [Main]. Beside the kinds of [Server] there are
// hangs, noisy, fragile (exits unless "initialize" comes first) and crashes
// (prints its arguments and the variable TOKEN).
func Command(kind string) (program string, args []string) {
	program, _ = os.Executable() // if it is missing, the test fails to start it
	return program, []string{marker, kind}
}

// Main runs the tests, or the server that [Command] asked for.
func Main(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != marker {
		os.Exit(m.Run())
	}
	in := bufio.NewReader(os.Stdin)
	switch os.Args[2] {
	case "hangs":
		signal.Ignore(syscall.SIGTERM)
		time.Sleep(time.Minute)
	case "crashes":
		fmt.Fprintf(os.Stderr, "starting\n\x1b[31mError: cannot sign in\x1b[0m with %q and %s\n    at main.js:1\n", os.Args[3:], os.Getenv("TOKEN"))
		os.Exit(3)
	case "noisy":
		fmt.Println("Listening on stdio\n{\"level\":\"info\"}")
	case "fragile":
		if first, _ := in.Peek(50); !strings.Contains(string(first), `"initialize"`) {
			os.Exit(1)
		}
	}
	_ = Server(os.Args[2]).Run(context.Background(), &mcp.IOTransport{Reader: io.NopCloser(in), Writer: os.Stdout})
	syscall.Exit(0) // under the race detector, os.Exit takes a second
}
