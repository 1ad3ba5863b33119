package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Call is a request to run a tool.
type Call struct {
	Server, Tool string
	// Arguments is a JSON object. Empty means {}.
	Arguments json.RawMessage
	// ReadOnly refuses a tool that is not marked read-only.
	ReadOnly bool
	// Confirmed says that the user has already agreed to this call.
	Confirmed bool
	// Ask puts a question to the user and waits for the answer. It runs on the
	// goroutine that called [Gateway.Call]. If it is nil or fails, nothing is
	// confirmed and the server's questions are cancelled.
	Ask func(context.Context, Question) (Answer, error)
}

// Result is what a tool returned, with every number as the server wrote it.
type Result struct {
	Tool *Tool
	// JSON is the whole MCP result.
	JSON json.RawMessage
	// Structured is its structuredContent, or nil.
	Structured json.RawMessage
	// Text joins its content. What is not text is named in brackets.
	Text    string
	IsError bool
}

// Call runs a tool, if the scope permits it and the user confirms what is
// destructive. If the session is lost it opens another, and sends the call
// again only if the tool is read-only or the server never received it.
func (g *Gateway) Call(ctx context.Context, scope Scope, call Call) (res *Result, err error) {
	event := CallEvent{Caller: scope.Caller}
	var meta mcp.Meta
	if g.opts.OnCallStart != nil {
		meta = mcp.Meta{}
		ctx = g.opts.OnCallStart(ctx, meta)
	}
	if g.opts.OnCall != nil {
		defer func() {
			event.IsError, event.Err = res != nil && res.IsError, err
			g.opts.OnCall(ctx, event)
		}()
	}
	if call.Arguments = bytes.TrimSpace(call.Arguments); len(call.Arguments) == 0 || string(call.Arguments) == "null" {
		call.Arguments = json.RawMessage("{}")
	}
	if call.Arguments[0] != '{' || !json.Valid(call.Arguments) {
		return nil, fmt.Errorf("%w: the arguments are not a JSON object", ErrRejected)
	}
	if !scope.reaches(call.Server) {
		return nil, notAllowed(call)
	}
	event.Server = g.servers[call.Server].Name
	err = g.with(ctx, scope.Principal, call.Server, func(c *conn) error {
		tools, err := g.list(ctx, c)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(tools, func(t *Tool) bool { return t.Name == call.Tool })
		if i < 0 || !scope.permits(tools[i]) {
			return notAllowed(call)
		}
		event.Tool = call.Tool
		if err := call.authorize(ctx, scope.Caller, tools[i]); err != nil {
			return err
		}
		x := g.newExchange(call.relay(scope.Caller, tools[i]))
		res, err = g.send(ctx, c, x, tools[i], call.Arguments, meta)
		event.Duration += x.elapsed
		return err
	})
	return res, err
}

func notAllowed(call Call) error { return fmt.Errorf("%w: %.100q", ErrNotAllowed, call.Tool) }

func (g *Gateway) send(ctx context.Context, c *conn, x *exchange, tool *Tool, arguments json.RawMessage, meta mcp.Meta) (*Result, error) {
	var decoded *mcp.CallToolResult
	err := g.run(ctx, c, x, func(ctx context.Context) (err error) {
		decoded, err = c.session.CallTool(ctx, &mcp.CallToolParams{Meta: maps.Clone(meta), Name: tool.Name, Arguments: arguments})
		return err
	})
	if err := g.explain(ctx, c, x, err, tool.ReadOnly); err != nil {
		return nil, err
	}
	res := &Result{Tool: tool, JSON: x.answer(), Text: textOf(decoded.Content), IsError: decoded.IsError}
	if res.JSON == nil {
		return nil, fmt.Errorf("%w: the answer cannot be read", ErrInvalidResult)
	}
	if decoded.StructuredContent != nil {
		res.Structured = members(res.JSON)["structuredContent"]
	}
	if output := tool.output(); output != nil && !res.IsError {
		err = errors.New("it has an output schema, but returned no structured content")
		if res.Structured != nil {
			err = output.Validate(res.Structured)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrInvalidResult, err)
		}
	}
	return res, nil
}

func textOf(content []mcp.Content) string {
	parts := make([]string, 0, len(content))
	for _, c := range content {
		switch c := c.(type) {
		case *mcp.TextContent:
			parts = append(parts, c.Text)
		case *mcp.ImageContent:
			parts = append(parts, "[image]")
		case *mcp.AudioContent:
			parts = append(parts, "[audio]")
		case *mcp.ResourceLink:
			parts = append(parts, fmt.Sprintf("[link to %s: %s]", c.Name, c.URI))
		case *mcp.EmbeddedResource:
			if c.Resource != nil {
				parts = append(parts, strings.TrimSpace(fmt.Sprintf("[resource %s]\n%s", c.Resource.URI, c.Resource.Text)))
			}
		}
	}
	return strings.Join(parts, "\n")
}
