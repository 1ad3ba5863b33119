package mcpapp_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/mcpapp"
)

type Order struct {
	ID       int64  `json:"id"`
	Customer string `json:"customer"`
	Status   string `json:"status"`
}

func listOrders(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, schema.DataGrid, error) {
	rows, err := schema.Rows([]Order{{1, "Alder Freight", "paid"}, {2, "Bluefin Labs", "overdue"}})
	return nil, schema.DataGrid{Title: "Orders", Data: rows}, err
}

func Example() {
	server := mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1.0.0"}, nil)
	apps, err := mcpapp.New(server, nil)
	if err != nil {
		log.Fatal(err)
	}
	err = apps.AddTool(&mcp.Tool{Name: "list_orders", Description: "List the orders."}, listOrders, nil)
	if err != nil {
		log.Fatal(err)
	}

	// A host with views shows a sortable grid. Any other shows this text.
	fmt.Println(callText(server, "list_orders", nil))
	// Output:
	// title: Orders
	// data (2)
	// - id: 1, customer: Alder Freight, status: paid
	// - id: 2, customer: Bluefin Labs, status: overdue
}

type Selection struct {
	Rows []Order `json:"rows"`
}

func remind(_ context.Context, _ *mcp.CallToolRequest, in Selection) (*mcp.CallToolResult, any, error) {
	text := fmt.Sprintf("Reminders sent: %d.", len(in.Rows))
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
}

func ExampleApps_AddAppOnlyTool() {
	server, apps := newShop()
	err := apps.AddTool(&mcp.Tool{Name: "list_orders"}, listOrders, &mcpapp.ToolOptions{
		Actions: []mcpapp.Action{{Label: "Send reminder", Tool: "remind"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := apps.AddAppOnlyTool(&mcp.Tool{Name: "remind"}, remind); err != nil {
		log.Fatal(err)
	}

	fmt.Println(callText(server, "remind", Selection{Rows: []Order{{ID: 2}}}))
	// Output: Reminders sent: 1.
}

const page = `<!doctype html>
<html lang="en">
<head><title>Queue</title><!--appweft:runtime--></head>
<body><script>
const { h, mount } = appweft;
mount({ name: "Queue", render: (data) => h("p.aw-card", null, data.waiting, " waiting") });
</script></body>
</html>`

func ExampleView() {
	type Queue struct {
		Waiting int `json:"waiting"`
	}
	queue := func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, Queue, error) {
		return nil, Queue{Waiting: 3}, nil
	}
	server, apps := newShop()
	err := apps.AddTool(&mcp.Tool{Name: "show_queue"}, queue, &mcpapp.ToolOptions{
		View: mcpapp.View{HTML: page},
	})
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println(callText(server, "show_queue", nil))
	// Output: waiting: 3
}

func ExampleVerifyServer() {
	server, apps := newShop()
	err := apps.AddTool(&mcp.Tool{Name: "list_orders"}, listOrders, &mcpapp.ToolOptions{
		View: mcpapp.View{HTML: `<!doctype html><script src="https://cdn.example.com/grid.js"></script>`},
	})
	if err != nil {
		log.Fatal(err)
	}

	findings, err := mcpapp.VerifyServer(context.Background(), server, &mcpapp.VerifyOptions{
		Forbidden: []string{"Alder Freight"},
		Calls:     map[string]any{"list_orders": nil},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range findings {
		fmt.Println(f.Rule+":", f.Message)
	}
	// Output: view-origin: the view reaches https://cdn.example.com without declaring it
}

func ExampleCompileTheme() {
	theme, err := mcpapp.CompileTheme([]byte(`---
colors:
  teal: "#0b6b73"
  primary: "{colors.teal}"
rounded:
  md: roundish
---`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.ReplaceAll(theme.CSS(), ";", ";\n"))
	fmt.Println(theme.Findings())
	// Output:
	// :root{--design-colors-teal:#0b6b73;
	// --design-colors-primary:#0b6b73;
	// --aw-accent:light-dark(#0b6b73,#5e9da3);
	// --aw-on-accent:light-dark(#ffffff,#000000);
	// --color-ring-primary:light-dark(#0b6b73,#5e9da3);
	// }
	// [warning: rounded.md: "roundish" is not a length in px, em or rem [token-value]]
}

func newShop() (*mcp.Server, *mcpapp.Apps) {
	server := mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1.0.0"}, nil)
	apps, err := mcpapp.New(server, nil)
	if err != nil {
		log.Fatal(err)
	}
	return server, apps
}

func dial(server *mcp.Server, opts *mcp.ClientOptions) (*mcp.ClientSession, error) {
	near, far := mcp.NewInMemoryTransports()
	if _, err := server.Connect(context.Background(), far, nil); err != nil {
		return nil, err
	}
	return mcp.NewClient(&mcp.Implementation{Name: "host", Version: "1"}, opts).Connect(context.Background(), near, nil)
}

func callText(server *mcp.Server, tool string, args any) string {
	session, err := dial(server, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	result, err := session.CallTool(context.Background(), &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return err.Error()
	}
	return result.Content[0].(*mcp.TextContent).Text
}
