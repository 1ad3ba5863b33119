package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/examples/gallery"
	"github.com/appweft/appweft/mcpapp"
)

func mcpappRows(b *bench) {
	for _, n := range []int{1, 100, 1000, 10_000} {
		b.row(fmt.Sprintf("mcpapp/launch-own-type/%d-rows", n), func(r *row) { mcpappLaunch(r, n, "own") })
		b.row(fmt.Sprintf("mcpapp/launch-data-grid/%d-rows", n), func(r *row) { mcpappLaunch(r, n, "grid") })
	}
	for _, n := range []int{40, 400, 4000} {
		b.row(fmt.Sprintf("mcpapp/theme/%d-tokens", n), func(r *row) {
			design := mcpappDesign(n)
			mcpappCeiling(r, time.Duration(n)*25*time.Microsecond, func() { must(mcpapp.CompileTheme(design)) })
		})
	}
	b.row("mcpapp/verify/gallery", func(r *row) { mcpappVerify(r, must(gallery.NewServer(nil)), 100*time.Millisecond) })
	for _, kb := range []int{90, 900} {
		b.row(fmt.Sprintf("mcpapp/verify/%dKB-bundle", kb), func(r *row) {
			const code = `function t(e){return e.token?fetch(e.url,{from:"task-"+e.id}):import(e.name)}`
			page := "<!doctype html><script>" + strings.Repeat(code, kb*1000/len(code)) + "</script>"
			server := mcp.NewServer(&mcp.Implementation{Name: "bench"}, nil)
			check(must(mcpapp.New(server, nil)).AddTool(&mcp.Tool{Name: "own"}, mcpappHandler(1),
				&mcpapp.ToolOptions{View: mcpapp.View{HTML: page}}))
			mcpappVerify(r, server, time.Duration(kb)*250*time.Microsecond)
		})
	}
}

type mcpappQuery struct {
	Status string `json:"status"`
}

type mcpappOrder struct {
	ID       int     `json:"id"`
	Customer string  `json:"customer"`
	Status   string  `json:"status"`
	Total    float64 `json:"total"`
	Placed   string  `json:"placed"`
}

type mcpappOrders struct {
	Title string        `json:"title"`
	Data  []mcpappOrder `json:"data"`
	Meta  struct{}      `json:"meta"`
}

func mcpappHandler(n int) mcp.ToolHandlerFor[mcpappQuery, mcpappOrders] {
	orders := mcpappOrders{Title: "Orders"}
	for i := range n {
		orders.Data = append(orders.Data, mcpappOrder{i, fmt.Sprint("Customer ", i*7919), "paid", float64(i) * 1.25, "2026-03-18"})
	}
	return func(context.Context, *mcp.CallToolRequest, mcpappQuery) (*mcp.CallToolResult, mcpappOrders, error) {
		return nil, orders, nil
	}
}

// mcpappLaunch times whole calls, the SDK's client included. The peer is the
// same handler under mcp.AddTool, which has no view and repeats the JSON as text.
func mcpappLaunch(r *row, n int, tool string) {
	ctx, handler := context.Background(), mcpappHandler(n)
	server := mcp.NewServer(&mcp.Implementation{Name: "bench"}, nil)
	apps := must(mcpapp.New(server, nil))
	mcp.AddTool(server, &mcp.Tool{Name: "bare"}, handler)
	check(apps.AddTool(&mcp.Tool{Name: "own"}, handler, &mcpapp.ToolOptions{View: mcpapp.View{Type: "data-grid"}}))
	check(apps.AddTool(&mcp.Tool{Name: "grid"},
		func(ctx context.Context, req *mcp.CallToolRequest, in mcpappQuery) (*mcp.CallToolResult, schema.DataGrid, error) {
			_, orders, _ := handler(ctx, req, in)
			rows, err := schema.Rows(orders.Data)
			return nil, schema.DataGrid{Title: orders.Title, Data: rows}, err
		}, nil))

	near, far := mcp.NewInMemoryTransports()
	must(server.Connect(ctx, far, nil))
	session := must(mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(ctx, near, nil))
	defer session.Close()
	calling := func(name string) op {
		return each(func() {
			if must(session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: mcpappQuery{"paid"}})).IsError {
				check(errors.New("the tool failed"))
			}
		})
	}
	r.race(0, calling(tool), peer{"go-sdk AddTool", 2, calling("bare")})
}

func mcpappDesign(tokens int) []byte {
	design := []byte("---\ncolors:\n  primary: '#0b6b73'\n  background: '#fbfdfd'\n")
	for i := range tokens / 2 {
		design = fmt.Appendf(design, "  shade-%d: 'oklch(0.6 0.1 %[1]d)'\n  role-%[1]d: '{colors.shade-%[1]d}'\n", i)
	}
	return append(design, "---\n"...)
}

func mcpappVerify(r *row, server *mcp.Server, limit time.Duration) {
	mcpappCeiling(r, limit, func() {
		if findings := must(mcpapp.VerifyServer(context.Background(), server, nil)); len(findings) > 0 {
			check(errors.New(findings[0].String()))
		}
	})
}

// mcpappCeiling is for jobs that no other Go library does.
func mcpappCeiling(r *row, limit time.Duration, f func()) {
	r.atMost(r.time(each(f))[0]/1e6, limit.Seconds()*1e3, "ms")
}
