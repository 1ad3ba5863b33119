package agenda

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/mcpguard"
)

type status struct {
	SignedIn       bool   `json:"signed_in"`
	Name           string `json:"name,omitempty"`
	Plan           string `json:"plan,omitempty"`
	ActiveProjects *int   `json:"active_projects,omitempty"`
}

func (s *Service) getStatus(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (_ *mcp.CallToolResult, out status, err error) {
	if out.SignedIn = mcpguard.CallerFrom(ctx).SignedIn(); out.SignedIn {
		err = s.client.get(ctx, "/account", &out)
	}
	return nil, out, err
}

type workspaceList struct {
	Workspaces []workspace `json:"workspaces"`
}

func (s *Service) listWorkspaces(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, workspaceList, error) {
	all, err := s.workspaces(ctx)
	return nil, workspaceList{all}, err
}

// workspaces returns at least one, or an error.
func (s *Service) workspaces(ctx context.Context) (all []workspace, err error) {
	if err = s.client.get(ctx, "/workspaces", &all); err == nil && len(all) == 0 {
		err = fmt.Errorf("%w: the user is a member of no workspace", mcpguard.ErrNotAllowed)
	}
	return all, err
}

type workspaceArgs struct {
	Workspace string `json:"workspace,omitempty" jsonschema:"An id or name"`
}

// workspace finds one of the user's workspaces, by default the first.
func (s *Service) workspace(ctx context.Context, args workspaceArgs) (workspace, error) {
	all, err := s.workspaces(ctx)
	if err != nil {
		return workspace{}, err
	}
	wanted := strings.TrimSpace(args.Workspace)
	for _, w := range all {
		if wanted == "" || wanted == w.ID || strings.EqualFold(wanted, w.Name) {
			return w, nil
		}
	}
	return workspace{}, fmt.Errorf("the user is not a member of a workspace %q; see workspace_list", wanted)
}

// authorization makes a lack of rights an answer and not an error, so that the
// model explains it and does not retry.
type authorization struct {
	Authorized bool   `json:"authorized"`
	Reason     string `json:"reason,omitempty"`
}

type connectionList struct {
	authorization
	Connections []connection `json:"connections,omitempty"`
}

func (s *Service) listConnections(ctx context.Context, _ *mcp.CallToolRequest, args workspaceArgs) (_ *mcp.CallToolResult, out connectionList, _ error) {
	w, err := s.workspace(ctx, args)
	if err != nil {
		return nil, out, err
	}
	err = s.client.get(ctx, w.path("networks"), &out.Connections)
	if r, ok := errors.AsType[*refusal](err); ok && r.status == http.StatusForbidden {
		out.Reason, err = r.Reason, nil
	} else {
		out.Authorized = true
	}
	return nil, out, err
}

type connectionHealth struct {
	authorization
	Networks map[string]string `json:"networks,omitempty" jsonschema:"ok or expiring (within a week) or expired"`
}

func (s *Service) checkConnections(ctx context.Context, req *mcp.CallToolRequest, args workspaceArgs) (*mcp.CallToolResult, connectionHealth, error) {
	_, list, err := s.listConnections(ctx, req, args)
	out := connectionHealth{list.authorization, map[string]string{}}
	for _, c := range list.Connections {
		switch left := time.Until(c.ExpiresAt); {
		case left <= 0:
			out.Networks[c.Network] = "expired"
		case left < 7*day:
			out.Networks[c.Network] = "expiring"
		default:
			out.Networks[c.Network] = "ok"
		}
	}
	return nil, out, err
}
