// Command host is a chat host in a browser, for the channel in shop.yaml and the
// starter server at MCP_URL. It talks to OpenAI, or to whatever OPENAI_BASE_URL
// names, with OPENAI_MODEL, and serves http://localhost:3000.
package main

import (
	"cmp"
	"context"
	"embed"
	"log"
	"log/slog"
	"net/http"
	"os"

	"github.com/openai/openai-go/v4"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/llm/openaichat"
	"github.com/appweft/appweft/host/web"
	"github.com/appweft/appweft/store/sqlitestore"
)

//go:embed shop.yaml
var manifests embed.FS

func run(ctx context.Context, mcpURL, addr string) error {
	channels, err := channel.Load(manifests, nil)
	if err != nil {
		return err
	}
	model, err := openaichat.New(openai.NewClient(), os.Getenv("OPENAI_MODEL"), nil)
	if err != nil {
		return err
	}
	db, err := sqlitestore.Open(ctx, "threads.db", nil)
	if err != nil {
		return err
	}
	defer db.Close()
	servers := []gateway.Server{gateway.HTTP("shop", mcpURL, nil)}
	h, err := host.New(channels, model, &host.Options{Servers: servers, Store: db.Threads()})
	if err != nil {
		return err
	}
	defer h.Close()
	page, err := web.New(h, &web.Options{Logger: slog.Default()})
	if err != nil {
		return err
	}
	defer page.Close()
	return http.ListenAndServe(addr, page)
}

func main() {
	mcpURL := cmp.Or(os.Getenv("MCP_URL"), "http://localhost:8080/mcp")
	log.Fatal(run(context.Background(), mcpURL, cmp.Or(os.Getenv("ADDR"), "localhost:3000")))
}
