package channel

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ServePrompts offers each app's system prompt on server as the MCP prompt
// CHANNEL/APP, and keeps the list in step with the registry. The optional
// argument "answer" answers the app's intake and becomes a second message.
//
// Every client sees the same list, so a channel whose rollout has a flag, an
// allow-list or a percentage is left out, as is one that is not enabled.
func (r *Registry) ServePrompts(server *mcp.Server) {
	r.writing.Lock()
	defer r.writing.Unlock()
	s := &servedPrompts{server: server}
	s.update(r.current.Load())
	r.served = append(r.served, s)
}

type servedPrompts struct {
	server *mcp.Server
	apps   map[string]*Resolved // by prompt name
}

func (s *servedPrompts) update(next *set) {
	apps := map[string]*Resolved{}
	for _, c := range next.order {
		if r := c.Rollout; !r.admits(c.ID, "", nil) || r != nil && (r.Allow != nil || r.Percent != nil) {
			continue
		}
		for id, app := range next.byID[c.ID].apps {
			apps[c.ID+"/"+id] = app
		}
	}
	for name := range s.apps {
		if apps[name] == nil {
			s.server.RemovePrompts(name)
		}
	}
	for name, app := range apps {
		if s.apps[name] != app {
			s.server.AddPrompt(app.describePrompt(name), app.getPrompt)
		}
	}
	s.apps = apps
}

func (a *Resolved) describePrompt(name string) *mcp.Prompt {
	p := &mcp.Prompt{Name: name, Title: a.Channel.Name + ": " + a.App.Name, Description: a.Channel.Description}
	if a.App.Description != "" {
		p.Description = a.App.Description
	}
	if a.Intake != nil {
		p.Arguments = []*mcp.PromptArgument{{Name: "answer", Description: a.Intake.Question}}
	}
	return p
}

func (a *Resolved) getPrompt(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	// MCP prompts have no system role.
	texts := []string{a.SystemPrompt(nil)}
	if answer := req.Params.Arguments["answer"]; !blank(answer) && a.Intake != nil {
		first, err := a.Intake.Answer(answer)
		if err != nil {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("channel: %v", err)}
		}
		texts = append(texts, first)
	}
	result := &mcp.GetPromptResult{}
	for _, text := range texts {
		result.Messages = append(result.Messages, &mcp.PromptMessage{Role: "user", Content: &mcp.TextContent{Text: text}})
	}
	return result, nil
}
