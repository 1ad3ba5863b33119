package eval

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/channel/routing"
	"github.com/appweft/appweft/host/internal/naming"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/internal/wire"
)

// toolbox is what a host would offer the model in a channel.
type toolbox struct {
	offered []llm.Tool
	// byName finds a tool by the name under which it is offered.
	byName   map[string]thread.Tool
	standIns bool
}

func newToolbox(c *channel.Channel, fixtures []routing.Fixture, lists map[string][]*mcp.Tool) (toolbox, error) {
	box := toolbox{byName: map[string]thread.Tool{}}
	box.standIns = !slices.ContainsFunc(append([]string{""}, c.Servers...), func(s string) bool { _, ok := lists[s]; return ok })
	if box.standIns {
		lists = map[string][]*mcp.Tool{"": standIns(c, fixtures)}
	}
	ids, tools := permitted(c, lists)
	known := map[string]bool{}
	for i, name := range naming.Assign(ids) {
		schema, err := json.Marshal(tools[i].InputSchema)
		if err != nil {
			return box, fmt.Errorf("the schema of %s: %w", ids[i].Name, err)
		}
		if tools[i].InputSchema == nil {
			schema = []byte(`{"type":"object"}`)
		}
		box.offered = append(box.offered, llm.Tool{Name: name, Description: tools[i].Description, InputSchema: schema})
		box.byName[name] = ids[i]
		known[name], known[ids[i].Name], known[ids[i].Server+"/"+ids[i].Name] = true, true, true
	}
	for _, f := range fixtures {
		for _, call := range f.Calls {
			if !known[call.Tool] {
				return box, fmt.Errorf("the fixture %q expects %s, which is not among the %d tools that the channel offers the model", f.Message, call.Tool, len(ids))
			}
		}
	}
	return box, nil
}

// permitted returns the tools that the channel allows and the model may see.
func permitted(c *channel.Channel, lists map[string][]*mcp.Tool) (ids []thread.Tool, tools []*mcp.Tool) {
	taken := map[thread.Tool]bool{} // by list, so that servers which share one do not repeat it
	for _, server := range c.Servers {
		list := server
		if _, ok := lists[list]; !ok {
			list = ""
		}
		for _, tool := range lists[list] {
			if tool == nil {
				continue
			}
			ui, _ := wire.ReadTool(tool.Meta) // a malformed one is visible to nobody
			if key := (thread.Tool{Server: list, Name: tool.Name}); !taken[key] && ui.VisibleTo(wire.Model) && c.AllowsTool(server, tool.Name) {
				taken[key] = true
				ids, tools = append(ids, thread.Tool{Server: server, Name: tool.Name}), append(tools, tool)
			}
		}
	}
	return ids, tools
}

// standIns gives away the names and types of expected arguments, and no value.
func standIns(c *channel.Channel, fixtures []routing.Fixture) (tools []*mcp.Tool) {
	properties := map[string]map[string]any{}
	for _, route := range c.Routes() {
		properties[route.Tool] = map[string]any{}
	}
	for _, f := range fixtures {
		for _, call := range f.Calls {
			tool := call.Tool[strings.Index(call.Tool, "/")+1:]
			if properties[tool] == nil {
				properties[tool] = map[string]any{}
			}
			for name, value := range call.Args {
				if value != nil {
					properties[tool][name] = schemaOf(value)
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		tools = append(tools, &mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object", "properties": properties[name]}})
	}
	return tools
}

func schemaOf(value any) map[string]any {
	switch value := value.(type) {
	case json.Number:
		return map[string]any{"type": "number"}
	case bool:
		return map[string]any{"type": "boolean"}
	case []any:
		var item any
		if len(value) > 0 {
			item = value[0]
		}
		return map[string]any{"type": "array", "items": schemaOf(item)}
	case map[string]any:
		properties := map[string]any{}
		for name, member := range value {
			properties[name] = schemaOf(member)
		}
		return map[string]any{"type": "object", "properties": properties}
	}
	return map[string]any{"type": "string"}
}

// agree compares tools alone. A fixture may name one as TOOL or SERVER/TOOL.
func (b toolbox) agree(calls, expected []Call) bool {
	return slices.EqualFunc(calls, expected, func(call, want Call) bool {
		id, ok := b.byName[call.Tool]
		return ok && (want.Tool == call.Tool || want.Tool == id.Name || want.Tool == id.Server+"/"+id.Name)
	})
}
