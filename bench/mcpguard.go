package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/mcpguard/toollint"
)

// mcpguardCase is one kind of tool call over HTTP.
type mcpguardCase struct {
	name                  string
	tools, bytes, callers int
	write                 bool
}

func mcpguardRows(b *bench) {
	for _, era := range []struct{ name, version string }{{"stateless", "2026-07-28"}, {"session", "2025-11-25"}} {
		for _, c := range []mcpguardCase{
			{"read", 20, 20, 1, false},
			{"write", 20, 20, 1, true},
			{"read-16-callers", 20, 20, 16, false},
			{"write-100KB", 20, 100_000, 1, true},
			{"read-200-tools", 200, 20, 1, false},
		} {
			b.row("mcpguard/"+era.name+"/"+c.name, func(r *row) { mcpguardOverhead(r, era.version, c) })
		}
	}
	for _, n := range []int{100, 1000} {
		b.row(fmt.Sprintf("mcpguard/lint/%d-tools", n), func(r *row) {
			server := mcpguardServer(mcpguardCase{tools: n})
			ns := r.time(each(func() { must(toollint.CheckServer(context.Background(), server, nil)) }))[0]
			r.atMost(ns/1e6, float64(n)/5, "ms")
		})
	}
}

type mcpguardNote struct {
	ID   int64  `json:"id" jsonschema:"the note to act on"`
	Text string `json:"text" jsonschema:"what the user wrote"`
}

// mcpguardServer has tools that do no work, so that nothing hides the overhead.
func mcpguardServer(c mcpguardCase) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "bench"}, nil)
	for i := range c.tools {
		mcp.AddTool(server, &mcp.Tool{
			Name: fmt.Sprint("note_", i), Description: "Returns a note of the signed-in user, as it was last saved.",
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: !c.write, DestructiveHint: new(false)},
		}, func(_ context.Context, _ *mcp.CallToolRequest, in mcpguardNote) (*mcp.CallToolResult, mcpguardNote, error) {
			return nil, in, nil
		})
	}
	return server
}

// mcpguardOverhead prints what the default stack adds to a call by the SDK's client.
func mcpguardOverhead(r *row, version string, c mcpguardCase) {
	guarded := must(mcpguard.NewHandler(mcpguardServer(c), nil))
	defer guarded.Close()
	server := mcpguardServer(c)
	bare := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: version >= "2026-07-28"})

	ctx, text := context.Background(), strings.Repeat("a", c.bytes)
	var (
		ops    []op
		id     atomic.Int64 // differs each time, or calls would be merged
		failed atomic.Bool
	)
	for _, handler := range []http.Handler{guarded, bare} {
		web := httptest.NewServer(handler)
		defer web.Close()
		transport := &mcp.StreamableClientTransport{Endpoint: web.URL, HTTPClient: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
		session := must(mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: version}))
		defer session.Close()
		ops = append(ops, parallel(c.callers, each(func() {
			res, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "note_9", Arguments: mcpguardNote{id.Add(1), text}})
			if err != nil || res.IsError {
				failed.Store(true)
			}
		})))
	}

	// A few percent is less than a machine drifts, so compare many short turns
	// with their neighbours. A turn must still span several garbage collections.
	n := max(2*c.callers, calibrate(ops[1], 20*time.Millisecond))
	var ratios []float64
	for start := time.Now(); len(ratios) < 21 || time.Since(start) < 10*r.budget; {
		first := len(ratios) % 2
		var took [2]time.Duration
		took[first], took[1-first] = elapsed(ops[first], n), elapsed(ops[1-first], n)
		ratios = append(ratios, float64(took[0])/float64(took[1]))
	}
	if failed.Load() {
		check(errors.New("a call failed"))
	}
	slices.Sort(ratios)
	r.atMost(100*(ratios[len(ratios)/2]-1), 10, "% added")
}
