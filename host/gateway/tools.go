package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/internal/wire"
)

// Caller says on whose initiative a tool is called.
type Caller string

// The callers. Any other value, the empty one included, may call nothing.
const (
	// Model may call every tool that is not app-only.
	Model Caller = "model"
	// View may call the app-visible tools of the server that served it. A
	// view that no server served may call tools that are visible both to
	// apps and to the model.
	View Caller = "view"
	// Host may call any tool. It is for tools that configuration names.
	Host Caller = "host"
)

// Scope is what one caller may reach.
type Scope struct {
	Principal string
	Caller    Caller
	// Servers are the only servers that may be reached.
	Servers []string
	// ViewServer is the server that served a calling view, if one did.
	ViewServer string
	// Allows, unless it is nil, must accept a tool as well.
	Allows func(server, tool string) bool
}

func (s *Scope) reaches(server string) bool {
	if s.Caller == View && s.ViewServer != "" && s.ViewServer != server {
		return false
	}
	return slices.Contains(s.Servers, server)
}

func (s *Scope) permits(t *Tool) bool {
	var visible bool
	switch s.Caller {
	case Model:
		visible = t.ui.VisibleTo(wire.Model)
	case View:
		visible = t.ui.VisibleTo(wire.App) && (s.ViewServer == t.Server || t.ui.VisibleTo(wire.Model))
	case Host:
		visible = true
	}
	return visible && (s.Allows == nil || s.Allows(t.Server, t.Name))
}

// Tool is a server's tool. It is shared, and must not be modified.
type Tool struct {
	Server, Name string
	// Title is for people; it is Name if the server gives none.
	Title       string
	Description string
	InputSchema json.RawMessage
	// ReadOnly and Destructive follow the annotations. As the specification
	// has it, a tool without any is destructive.
	ReadOnly, Destructive bool
	// ViewURI is the ui:// resource that shows the tool's results, if any.
	ViewURI string
	// Definition is the tool's entry in tools/list.
	Definition json.RawMessage

	ui     wire.ToolUI
	output func() *schema.Schema // returns nil if there is none
}

// catalog is a session's tool list. It is read again when the server says that
// it changed and, since not every server does, after catalogLife.
type catalog struct {
	tools   []*Tool
	changes int64
	read    time.Time
}

const (
	catalogLife = time.Minute
	maxPages    = 200
)

// Tools returns the tools that a scope permits, in the order of its servers.
// If some cannot be reached, it returns the others' tools and an error.
func (g *Gateway) Tools(ctx context.Context, scope Scope) ([]*Tool, error) {
	lists, errs := make([][]*Tool, len(scope.Servers)), make([]error, len(scope.Servers))
	var wg sync.WaitGroup
	for i, server := range scope.Servers {
		if scope.reaches(server) && slices.Index(scope.Servers, server) == i {
			wg.Go(func() {
				errs[i] = g.with(ctx, scope.Principal, server, func(c *conn) (err error) {
					lists[i], err = g.list(ctx, c)
					return err
				})
			})
		}
	}
	wg.Wait()
	return slices.DeleteFunc(slices.Concat(lists...), func(t *Tool) bool { return !scope.permits(t) }), errors.Join(errs...)
}

func (g *Gateway) list(ctx context.Context, c *conn) ([]*Tool, error) {
	fresh := &catalog{changes: c.changes.Load(), read: time.Now()}
	if known := c.catalog.Load(); known != nil && known.changes == fresh.changes && fresh.read.Sub(known.read) < catalogLife {
		return known.tools, nil
	}
	if offers := c.session.InitializeResult().Capabilities; offers != nil && offers.Tools == nil {
		return nil, nil
	}
	seen := map[string]bool{}
	for cursor, pages := "", 0; pages < maxPages; pages++ {
		var page *mcp.ListToolsResult
		raw, err := g.read(ctx, c, func(ctx context.Context) (err error) {
			page, err = c.session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
			return err
		})
		if err != nil {
			return nil, err
		}
		definitions := c.definitions(raw)
		for _, t := range page.Tools {
			if t != nil && !seen[t.Name] {
				seen[t.Name] = true
				fresh.tools = append(fresh.tools, g.newTool(c.server, t, definitions[t.Name]))
			}
		}
		if cursor = page.NextCursor; cursor == "" {
			c.catalog.Store(fresh)
			return fresh.tools, nil
		}
	}
	return nil, unavailable(c.server, fmt.Errorf("its tool list has more than %d pages", maxPages))
}

// definitions returns the tools of a page by name, as the server wrote them.
// When the SDK answered from its cache there is no page, and they are the
// ones that we have.
func (c *conn) definitions(page []byte) map[string]json.RawMessage {
	byName := map[string]json.RawMessage{}
	if known := c.catalog.Load(); page == nil && known != nil {
		for _, t := range known.tools {
			byName[t.Name] = t.Definition
		}
	}
	var definitions []json.RawMessage
	_ = json.Unmarshal(members(page)["tools"], &definitions) // the SDK has checked its shape
	for _, definition := range slices.Backward(definitions) {
		var name string
		_ = json.Unmarshal(members(definition)["name"], &name)
		byName[name] = definition
	}
	return byName
}

// members splits a JSON object by exact key, as the SDK reads it. It returns
// nil for anything else.
func members(object []byte) (byKey map[string]json.RawMessage) {
	if json.Unmarshal(object, &byKey) != nil {
		return nil
	}
	return byKey
}

func (g *Gateway) newTool(server string, t *mcp.Tool, definition json.RawMessage) *Tool {
	if definition == nil {
		definition, _ = json.Marshal(t) // it was decoded from JSON
	}
	fields := members(definition)
	hints := cmp.Or(t.Annotations, &mcp.ToolAnnotations{})
	ui, err := wire.ReadTool(t.Meta)
	if err != nil {
		g.opts.Logger.Warn("hiding a tool whose _meta.ui is malformed", "server", server, "tool", t.Name, "error", err)
	}
	tool := &Tool{
		Server: server, Name: t.Name, Title: cmp.Or(t.Title, hints.Title, t.Name), Description: t.Description,
		InputSchema: json.RawMessage(`{"type":"object"}`),
		ReadOnly:    hints.ReadOnlyHint,
		Destructive: !hints.ReadOnlyHint && (hints.DestructiveHint == nil || *hints.DestructiveHint),
		ViewURI:     ui.ResourceURI, Definition: definition, ui: ui,
	}
	if t.InputSchema != nil {
		tool.InputSchema = fields["inputSchema"]
	}
	tool.output = sync.OnceValue(func() *schema.Schema {
		if t.OutputSchema == nil {
			return nil
		}
		compiled, err := schema.Compile(fields["outputSchema"])
		if err != nil {
			g.opts.Logger.Warn("a tool's output schema is unusable, so its results go unchecked", "server", server, "tool", t.Name, "error", err)
			return nil
		}
		return compiled
	})
	return tool
}
