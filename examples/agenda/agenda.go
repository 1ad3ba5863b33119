// Package agenda is an MCP server for scheduling social media posts. Copy it to
// wrap an API of your own: it calls that API through package upstream as each
// user, leaves access, idempotency and confirmation to package mcpguard, and
// shows its data in five built-in views of package mcpapp.
//
//	go run ./examples/serve agenda
package agenda

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/examples/agenda/internal/sampleapi"
	"github.com/appweft/appweft/mcpapp"
	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/mcpguard/health"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/upstream"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

//go:embed rules.md
var rules string

const rulesURI = "agenda://rules"

// Service is the MCP server and the sample API behind it. Each user starts with
// their own sample workspaces, except "guest", who is a member of none.
type Service struct {
	// Server needs a guard made from [Service.GuardOptions]. Until it has one,
	// nobody is signed in.
	Server *mcp.Server
	// API is the sample API. Script a fault on it to see an outage handled.
	API *upstreamtest.Server

	client *client
}

// New starts the sample API and returns a server for it. opts, which may be
// nil, tunes the API's client; its OAuth field is set here.
func New(opts *upstream.Options) (*Service, error) {
	api, err := sampleapi.Start()
	if err != nil {
		return nil, err
	}
	o := *cmp.Or(opts, &upstream.Options{})
	o.OAuth = api.Config()
	o.OAuth.Grant = oauth.PerPrincipal
	httpClient, err := upstream.NewClient(&o)
	if err != nil {
		return nil, errors.Join(err, api.Close())
	}
	s := &Service{
		Server: mcp.NewServer(&mcp.Implementation{Name: "agenda", Title: "Agenda", Version: "1.0.0"}, nil),
		API:    api,
		client: &client{http: httpClient, url: api.URL, signIn: api.SignIn},
	}
	s.addTools()
	s.addGuidance()
	if err := s.addViews(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close stops the sample API. Close the guard first.
func (s *Service) Close() error {
	return errors.Join(upstream.OAuthSource(s.client.http).Close(), s.API.Close())
}

// GuardOptions returns the server's policy, for [mcpguard.New] or
// [mcpguard.NewHandler]. Add who the caller is: a Verifier or a LocalCaller.
func (s *Service) GuardOptions() *mcpguard.Options {
	return &mcpguard.Options{
		DefaultAccess: &mcpguard.Rule{}, // anyone who is signed in
		Access: map[string]mcpguard.Rule{
			"auth_get_status": {Public: true},
			health.ToolName:   {Public: true},
		},
		Confirm: &mcpguard.ConfirmOptions{Question: s.question},
		Health: &health.Options{Checks: []health.Check{
			health.Breakers("scheduling_api", upstream.Breakers(s.client.http).Snapshots),
		}},
	}
}

// A tool's annotations tell the guard how to treat it.

func read(name, description string) *mcp.Tool {
	return &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}}
}

func write(name, description string) *mcp.Tool {
	return &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(true)}}
}

func destructive(name, description string) *mcp.Tool {
	tool := write(name, description)
	tool.Annotations.DestructiveHint = new(true)
	return tool
}

func (s *Service) addTools() {
	mcp.AddTool(s.Server, read("auth_get_status", "Say whether the user is signed in, as whom, and on what plan."), s.getStatus)
	mcp.AddTool(s.Server, read("workspace_list", "List the user's workspaces. The first is the default for other tools."), s.listWorkspaces)
	mcp.AddTool(s.Server, read("connection_list", "List a workspace's social accounts. For owners and admins."), s.listConnections)
	mcp.AddTool(s.Server, read("connection_health_check", "Say which connections need renewing. For owners and admins."), s.checkConnections)
	mcp.AddTool(s.Server, read("calendar_preview_sync", "Preview making a range hold exactly these posts. Changes nothing."), s.previewSync)
	mcp.AddTool(s.Server, destructive("calendar_apply_sync", "Apply a preview from calendar_preview_sync, once the user confirms."), s.applySync)
	mcp.AddTool(s.Server, write("post_schedule", "Schedule one post."), s.schedulePost)
	mcp.AddTool(s.Server, destructive("post_publish_now", "Publish a draft or scheduled post at once, if the user confirms."), s.publishPost)
}

func (s *Service) addViews() error {
	apps, err := mcpapp.New(s.Server, nil)
	if err != nil {
		return err
	}
	return errors.Join(
		apps.AddTool(read("calendar_get_snapshot", "Show the scheduled posts in a range of dates."), s.getSnapshot, nil),
		apps.AddTool(read("workspace_get_overview", "Show a workspace's figures and latest posts."), s.getOverview, nil),
		apps.AddTool(read("post_list", "List a workspace's posts."), s.listPosts, &mcpapp.ToolOptions{Open: "post-detail"}),
		apps.AddTool(read("post_get", "Show one post in detail."), s.getPost, nil),
		apps.AddTool(read("post_compose", "Show a form in which the user schedules a post."), s.composePost,
			&mcpapp.ToolOptions{Submit: "post_schedule"}),
	)
}

func (s *Service) addGuidance() {
	s.Server.AddResource(
		&mcp.Resource{URI: rulesURI, Name: "rules", Description: "How to schedule, sync and publish posts.", MIMEType: "text/markdown"},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: rules}}}, nil
		})
	s.Server.AddPrompt(
		&mcp.Prompt{Name: "setup", Description: "Check that a workspace is ready for scheduling."},
		func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{
				Text: "Help me get ready to schedule posts. Read " + rulesURI + ", then call auth_get_status, workspace_list and " +
					"connection_health_check. Tell me what needs fixing, and show my calendar. Change nothing.",
			}}}}, nil
		})
}

func say(format string, args ...any) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprintf(format, args...)}}}
}
