// Command server is an MCP server over a flaky OAuth API, with a view. It reads
// API_URL, CLIENT_ID and CLIENT_SECRET, and serves http://localhost:8080/mcp.
package main

import (
	"cmp"
	"context"
	"log"
	"net/http"
	"os"
	"os/signal"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/mcpapp"
	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/upstream"
)

type shop struct {
	client *http.Client
	url    string
}

func (s shop) listItems(ctx context.Context, _ *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, schema.DataGrid, error) {
	grid := schema.DataGrid{Title: "Items"}
	pages := &upstream.PageOptions{ItemsPath: "items", MaxItems: 500}
	for row, err := range upstream.Items[schema.Object](ctx, s.client, s.url+"/items", upstream.LinkHeader{}, pages) {
		if err != nil {
			return nil, grid, err
		}
		grid.Data = append(grid.Data, row)
	}
	return nil, grid, nil
}

func run(ctx context.Context, api, addr string) error {
	client, err := upstream.NewClient(&upstream.Options{OAuth: &oauth.Config{
		Origins: []string{api}, TokenURL: api + "/oauth/token",
		ClientID: os.Getenv("CLIENT_ID"), ClientSecret: os.Getenv("CLIENT_SECRET"),
	}})
	if err != nil {
		return err
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1.0.0"}, nil)
	apps, err := mcpapp.New(server, nil)
	if err != nil {
		return err
	}
	tool := &mcp.Tool{Name: "list_items", Description: "List the items.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	if err := apps.AddTool(tool, shop{client, api}.listItems, nil); err != nil {
		return err
	}
	handler, err := mcpguard.NewHandler(server, nil)
	if err != nil {
		return err
	}
	return handler.ListenAndServe(ctx, addr)
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := run(ctx, os.Getenv("API_URL"), cmp.Or(os.Getenv("ADDR"), "localhost:8080")); err != nil {
		log.Panic(err)
	}
}
