package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/channel/routing"
	"github.com/appweft/appweft/examples/channels"
	"github.com/appweft/appweft/host/eval"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/llmtest"
	"github.com/appweft/appweft/mcpapp"
	"github.com/appweft/appweft/mcpguard"
	smoke "github.com/appweft/appweft/mcpguard/check"
	"github.com/appweft/appweft/mcpguard/monitor"
	"github.com/appweft/appweft/mcpguard/target"
)

// commandRows have ceilings that grow with the job, and no peer: no other Go
// library does these jobs. The servers share the process, so their work counts.
func commandRows(b *bench) {
	for _, scale := range []int{1, 10} {
		servers, tools, fixtures := 30*scale, 20*scale, 20*scale
		b.row(fmt.Sprintf("commands/load/%d-servers", servers), func(r *row) { commandLoad(r, servers) })
		b.row(fmt.Sprintf("commands/health/%d-servers", servers), func(r *row) { commandHealth(r, servers) })
		b.row(fmt.Sprintf("commands/check/%d-tools", tools), func(r *row) { commandCheck(r, tools) })
		b.row(fmt.Sprintf("commands/eval/%d-fixtures", fixtures), func(r *row) { commandEval(r, fixtures) })
	}
}

func commandLoad(r *row, n int) {
	entries := map[string]any{}
	for i := range n {
		entries[fmt.Sprint("server-", i)] = map[string]any{
			"command": "npx", "args": []string{"-y", "@example/server"}, "env": map[string]string{"KEY": "${KEY:-none}"},
		}
	}
	dir := must(os.MkdirTemp("", "bench"))
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "mcp.json")
	check(os.WriteFile(file, must(json.MarshalIndent(map[string]any{"mcpServers": entries}, "", "  ")), 0o600))
	mcpappCeiling(r, time.Duration(n)*100*time.Microsecond, func() { check(must(target.Load(file, nil))[n-1].Err) })
}

// commandServer serves tools that each have a view, behind the guard.
func commandServer(tools int) (url string, stop func()) {
	server := mcp.NewServer(&mcp.Implementation{Name: "bench"}, nil)
	apps := must(mcpapp.New(server, nil))
	for i := range tools {
		tool := &mcp.Tool{Name: fmt.Sprint("list_orders_", i), Description: "Lists the orders that have a status.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
		check(apps.AddTool(tool, mcpappHandler(1), &mcpapp.ToolOptions{View: mcpapp.View{Type: "data-grid"}}))
	}
	handler := must(mcpguard.NewHandler(server, nil))
	web := httptest.NewServer(handler)
	return web.URL, func() {
		handler.Close()
		web.Close()
	}
}

func commandHealth(r *row, n int) {
	url, stop := commandServer(20)
	defer stop()
	server := target.Server{URL: url, Header: http.Header{"X-Key": {"0123456789abcdef"}}}
	m := must(monitor.New(slices.Repeat([]target.Server{server}, n), &monitor.Options{Slow: time.Minute}))
	mcpappCeiling(r, time.Duration(n)*10*time.Millisecond, func() {
		if report := must(m.Poll(context.Background())); !report.OK {
			check(fmt.Errorf("the servers are %s", report.Summary()))
		}
	})
}

func commandCheck(r *row, tools int) {
	url, stop := commandServer(tools)
	defer stop()
	mcpappCeiling(r, time.Duration(tools)*3*time.Millisecond, func() {
		if report := must(smoke.Run(context.Background(), target.Server{URL: url}, nil)); !report.OK {
			check(fmt.Errorf("the check failed: %v", report.Steps))
		}
	})
}

// commandEval has a model that takes no time, and so shows what eval adds.
func commandEval(r *row, n int) {
	app, _ := must(channel.Load(channels.FS, nil)).Resolve("crm", "")
	fixtures := slices.Repeat([]routing.Fixture{{Message: "Open c-1", Calls: []routing.Call{{Tool: "get_contact", Args: map[string]any{"id": "c-1"}}}}}, n)
	model := llmtest.Func(func(*llm.Request) llmtest.Reply { return llmtest.Call("get_contact", `{"id": "c-1"}`) })
	mcpappCeiling(r, time.Duration(n)*100*time.Microsecond, func() {
		if report := must(must(eval.New(app, fixtures, nil)).Run(context.Background(), model)); report.Passed != n {
			check(fmt.Errorf("%d fixtures passed", report.Passed))
		}
	})
}
