package check_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/mcpguard/check"
	"github.com/appweft/appweft/mcpguard/target"
)

func Example() {
	handler, err := mcpguard.NewHandler(mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1.0"}, nil), nil)
	if err != nil {
		log.Fatal(err)
	}
	deployed := httptest.NewServer(handler)

	report, err := check.Run(context.Background(), target.Server{URL: deployed.URL}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, step := range report.Steps {
		fmt.Printf("%s %s %q\n", step.Name, step.Outcome, step.Detail)
	}
	handler.Close()
	deployed.Close()
	// Output:
	// connect passed "shop 1.0, protocol 2026-07-28"
	// list passed "1 tool, 0 resources, 0 prompts"
	// health passed "healthy"
	// lint passed ""
	// apps skipped "no tool has a view"
}
