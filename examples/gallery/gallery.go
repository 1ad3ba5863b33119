// Package gallery is an MCP server that shows each built-in view with sample
// data. The data never changes, so it also serves for tests and pictures.
//
//	go run ./examples/serve gallery
package gallery

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/mcpapp"
)

// NewServer returns a server with one tool for each built-in app type, named
// show_dashboard, show_data_grid and so on. opts may be nil.
func NewServer(opts *mcpapp.Options) (*mcp.Server, error) {
	server := mcp.NewServer(&mcp.Implementation{Name: "gallery", Title: "View gallery", Version: "1.0.0"}, nil)
	apps, err := mcpapp.New(server, opts)
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		apps.AddTool(tool("show_dashboard", "Show this month's sales figures."), fixed(dashboard), nil),
		apps.AddTool(tool("show_analytics", "Chart recurring revenue by month."), fixed(analytics), nil),
		apps.AddTool(tool("show_calendar", "Show the customer team's calendar."), fixed(calendar), nil),
		apps.AddTool(tool("show_timeline", "Show the history of an account."), fixed(timeline), nil),
		apps.AddTool(tool("show_pipeline", "Show open deals by stage."), fixed(pipeline), nil),
		apps.AddTool(tool("show_workflow", "Show how a new lead is routed."), fixed(workflow), nil),
		apps.AddTool(tool("show_detail_card", "Show one account."), showAccount, nil),
		apps.AddTool(tool("show_data_grid", "List the accounts."), listAccounts, &mcpapp.ToolOptions{
			Open:    "detail-card",
			Actions: []mcpapp.Action{{Label: "Total value", Tool: "total_accounts"}},
		}),
		apps.AddAppOnlyTool(tool("total_accounts", "Add up the value of the selected accounts."), totalAccounts),
		apps.AddTool(tool("show_form", "Show the form that prices a plan."), fixed(form), &mcpapp.ToolOptions{
			Submit: "price_plan",
		}),
		apps.AddAppOnlyTool(tool("price_plan", "Price the plan in the form."), pricePlan),
	)
	if err != nil {
		return nil, err
	}
	return server, nil
}

func tool(name, description string) *mcp.Tool {
	return &mcp.Tool{
		Name: name, Description: description,
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
	}
}

// fixed makes the handler of a tool that takes no arguments.
func fixed[Out any](sample func() Out) mcp.ToolHandlerFor[any, Out] {
	return func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, Out, error) {
		return nil, sample(), nil
	}
}

func say(format string, args ...any) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprintf(format, args...)}}}
}

type listArgs struct {
	Rows int `json:"rows,omitempty" jsonschema:"minimum=0,maximum=10000,default=24,description=How many accounts to list"`
}

func listAccounts(_ context.Context, _ *mcp.CallToolRequest, args listArgs) (*mcp.CallToolResult, schema.DataGrid, error) {
	accounts := make([]account, args.Rows)
	for i := range accounts {
		accounts[i] = accountNumber(i)
	}
	rows, err := schema.Rows(accounts)
	return nil, schema.DataGrid{Title: "Accounts", Data: rows, Meta: schema.Meta{Total: &args.Rows}}, err
}

type accountArgs struct {
	ID int `json:"id,omitempty" jsonschema:"minimum=1001,maximum=11000,default=1001,description=The id from the list of accounts"`
}

func showAccount(_ context.Context, _ *mcp.CallToolRequest, args accountArgs) (*mcp.CallToolResult, schema.DetailCard, error) {
	return nil, accountNumber(args.ID - firstID).card(), nil
}

type selection struct {
	Rows []account `json:"rows"`
}

func totalAccounts(_ context.Context, _ *mcp.CallToolRequest, args selection) (*mcp.CallToolResult, any, error) {
	total := 0
	for _, row := range args.Rows {
		total += row.Value
	}
	return say("The %d selected are worth $%d a year.", len(args.Rows), total), nil, nil
}

type quote struct {
	Company string `json:"company"`
	Email   string `json:"email"`
	Plan    string `json:"plan" jsonschema:"enum=Starter,enum=Team,enum=Enterprise"`
	Seats   int    `json:"seats" jsonschema:"minimum=1,maximum=100000"`
	Start   string `json:"start,omitempty"`
	Notes   string `json:"notes,omitempty"`
	Annual  bool   `json:"annual,omitempty"`
}

func pricePlan(_ context.Context, _ *mcp.CallToolRequest, q quote) (*mcp.CallToolResult, any, error) {
	months := 12
	if q.Annual {
		months = 10
	}
	return say("%s would pay $%d a year for %d seats on the %s plan.",
		strings.TrimSpace(q.Company), q.Seats*seatPrices[q.Plan]*months, q.Seats, q.Plan), nil, nil
}
