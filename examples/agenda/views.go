package agenda

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/appdata/schema"
)

// A handler's output type picks its view. The calendar is in calendar.go.

const recentPosts = 5

func (s *Service) getOverview(ctx context.Context, _ *mcp.CallToolRequest, args workspaceArgs) (_ *mcp.CallToolResult, out schema.Dashboard, _ error) {
	w, err := s.workspace(ctx, args)
	if err != nil {
		return nil, out, err
	}
	posts, err := s.client.posts(ctx, w, nil)
	if err != nil {
		return nil, out, err
	}
	count := map[string]int{}
	for _, p := range slices.Backward(posts) {
		if count[p.Status]++; p.Status == "published" && len(out.Recent) < recentPosts {
			out.Recent = append(out.Recent, schema.Entry{Title: p.Text, Date: p.ScheduledAt.Format(time.RFC3339), Type: p.Network})
		}
	}
	out.Title = w.Name
	out.Metrics = schema.Object{}.With("scheduled", count["scheduled"]).With("drafts", count["draft"]).
		With("published", count["published"]).With("networks", len(w.Networks))
	return nil, out, nil
}

type listArgs struct {
	workspaceArgs
	Status string `json:"status,omitempty" jsonschema:"enum=draft,enum=scheduled,enum=published,enum=cancelled"`
}

func (s *Service) listPosts(ctx context.Context, _ *mcp.CallToolRequest, args listArgs) (_ *mcp.CallToolResult, out schema.DataGrid, _ error) {
	w, err := s.workspace(ctx, args.workspaceArgs)
	if err != nil {
		return nil, out, err
	}
	posts, err := s.client.posts(ctx, w, url.Values{"status": {args.Status}})
	if err != nil {
		return nil, out, err
	}
	rows, err := schema.Rows(posts)
	return nil, schema.DataGrid{Title: "Posts in " + w.Name, Data: rows, Meta: schema.Meta{Total: new(len(rows))}}, err
}

func (s *Service) getPost(ctx context.Context, _ *mcp.CallToolRequest, args postArgs) (*mcp.CallToolResult, schema.DetailCard, error) {
	var p post
	err := s.client.get(ctx, args.path(), &p)
	return nil, schema.DetailCard{
		Title: "Post on " + p.Network, Status: p.Status,
		Extra: schema.Object{}.With("text", p.Text).With("scheduled_at", p.ScheduledAt).With("id", p.ID),
	}, err
}

// composePost names its fields after the arguments of post_schedule.
func (s *Service) composePost(ctx context.Context, _ *mcp.CallToolRequest, args workspaceArgs) (*mcp.CallToolResult, schema.Form, error) {
	w, err := s.workspace(ctx, args)
	var networks []any
	for _, name := range w.Networks {
		networks = append(networks, name)
	}
	return nil, schema.Form{Title: "Schedule a post", Description: w.Name, Fields: []schema.Field{
		{Name: "workspace", Type: "hidden", Value: w.ID},
		{Name: "network", Label: "Network", Type: "select", Required: true, Options: networks},
		{Name: "scheduled_at", Label: "Publish at", Type: "datetime", Required: true},
		{Name: "text", Label: "Text", Type: "textarea", Required: true},
	}}, err
}
