package agenda_test

import (
	"context"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/examples/agenda"
	"github.com/appweft/appweft/mcpguard"
)

func Example() {
	service, err := agenda.New(nil)
	if err != nil {
		log.Panic(err)
	}
	defer service.Close()
	opts := service.GuardOptions()
	opts.LocalCaller.Principal = "demo"
	guard, err := mcpguard.New(service.Server, opts)
	if err != nil {
		log.Panic(err)
	}
	defer guard.Close()

	ctx := context.Background()
	near, far := mcp.NewInMemoryTransports()
	if _, err := service.Server.Connect(ctx, far, nil); err != nil {
		log.Panic(err)
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "example"}, nil).Connect(ctx, near, nil)
	if err != nil {
		log.Panic(err)
	}
	defer session.Close()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "auth_get_status"})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.StructuredContent)
	// Output: map[active_projects:2 name:demo plan:team signed_in:true]
}
