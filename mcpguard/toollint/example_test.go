package toollint_test

import (
	"context"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/mcpguard/toollint"
)

func ExampleCheckServer() {
	ctx := context.Background()
	server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "note_delete", Description: "Deletes a\u200b note."},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return nil, nil, nil
		})

	findings, err := toollint.CheckServer(ctx, server, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range findings {
		fmt.Println(f.Severity, f.Subject, f.Message)
	}
	// Output:
	// error note_delete description has the invisible character U+200B
	// warning note_delete the tool does not say whether it reads, adds or destroys
}
