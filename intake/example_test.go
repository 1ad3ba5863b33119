package intake_test

import (
	"context"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/intake"
)

func Example() {
	in := intake.Intake{
		Category:  "data-grid",
		Question:  "Filter contacts by name, status, or tag.",
		SkipLabel: "All contacts",
	}
	fmt.Println(in.Answer("  new leads ")) // new leads <nil>
	fmt.Println(in.Skip())                 // All contacts <nil>
	// Output:
	// new leads <nil>
	// All contacts <nil>
}

func ExampleIntake_Lint() {
	for _, f := range (intake.Intake{Category: "detail-card", Question: "Enter your query"}).Lint() {
		fmt.Println(f.Severity, f.Rule)
	}
	// Output:
	// warning vague-question
	// warning no-format-hint
}

func ExampleIntake_Elicit() {
	in := intake.Intake{Category: "detail-card", Question: "Which contact? Provide a name, email, or ID."}
	server := mcp.NewServer(&mcp.Implementation{Name: "crm"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "open_contact"},
		func(_ context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
			answer, ask, err := in.Elicit(req)
			if ask != nil || err != nil {
				return ask, nil, err
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Opening " + answer}}}, nil, nil
		})

	client := mcp.NewClient(&mcp.Implementation{Name: "host"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": "c-3"}}, nil
		},
	})
	ctx := context.Background()
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	if _, err := server.Connect(ctx, serverEnd, nil); err != nil {
		log.Fatal(err)
	}
	session, err := client.Connect(ctx, clientEnd, nil)
	if err != nil {
		log.Fatal(err)
	}
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "open_contact"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Content[0].(*mcp.TextContent).Text)
	session.Close()
	// Output: Opening c-3
}
