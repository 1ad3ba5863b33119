package agenda

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/mcpguard"
)

// keyArgs offers the model an idempotency key. It is the guard that reads it.
type keyArgs struct {
	IdempotencyKey string `json:"idempotency_key,omitempty" jsonschema:"New for each action; the same for a retry"`
}

type newPost struct {
	Network     string `json:"network"`
	Text        string `json:"text"`
	ScheduledAt string `json:"scheduled_at" jsonschema:"RFC 3339"`
}

func (p newPost) check() error {
	if _, err := time.Parse(time.RFC3339, p.ScheduledAt); err != nil {
		return fmt.Errorf("scheduled_at %q is not a time with an offset, such as 2030-01-31T09:00:00Z", p.ScheduledAt)
	}
	return nil
}

type scheduleArgs struct {
	workspaceArgs
	newPost
	keyArgs
}

func (s *Service) schedulePost(ctx context.Context, _ *mcp.CallToolRequest, args scheduleArgs) (_ *mcp.CallToolResult, out post, _ error) {
	// Until the post is sent, a failure need not use up the idempotency key.
	if err := args.check(); err != nil {
		return nil, out, mcpguard.SafeToRepeat(err)
	}
	w, err := s.workspace(ctx, args.workspaceArgs)
	if err != nil {
		return nil, out, mcpguard.SafeToRepeat(err)
	}
	if err := s.client.post(ctx, w.path("posts"), args.newPost, &out); err != nil {
		return nil, out, err
	}
	return say("Scheduled %s, as %s.", out, out.ID), out, nil
}

type postArgs struct {
	ID string `json:"id" jsonschema:"The post's id"`
}

func (a postArgs) path() string { return "/posts/" + url.PathEscape(a.ID) }

type publishArgs struct {
	postArgs
	keyArgs
}

func (s *Service) publishPost(ctx context.Context, _ *mcp.CallToolRequest, args publishArgs) (_ *mcp.CallToolResult, out post, _ error) {
	if err := s.client.post(ctx, args.path()+"/publish", nil, &out); err != nil {
		return nil, out, err
	}
	return say("Published %s.", out), out, nil
}

// question tells the user what a destructive call would do, since an id says
// little. If it returns "", the guard shows the arguments instead.
func (s *Service) question(ctx context.Context, req *mcp.CallToolRequest) string {
	switch req.Params.Name {
	case "post_publish_now":
		var args postArgs
		var p post
		if json.Unmarshal(req.Params.Arguments, &args) == nil && s.client.get(ctx, args.path(), &p) == nil {
			return fmt.Sprintf("Publish %q on %s now? This cannot be undone.", p.Text, p.Network)
		}
	case "calendar_apply_sync":
		var args applyArgs
		var c changes
		if json.Unmarshal(req.Params.Arguments, &args) == nil && s.client.get(ctx, args.path(), &c) == nil {
			return "Make these changes to the calendar?" + list("Create", c.Create) + list("Update", c.Update) + list("Cancel", c.Cancel)
		}
	}
	return ""
}

func list(verb string, posts []post) string {
	var lines strings.Builder
	for _, p := range posts {
		fmt.Fprintf(&lines, "\n- %s %s", verb, p)
	}
	return lines.String()
}
