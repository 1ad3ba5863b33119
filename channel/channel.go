package channel

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/appweft/appweft/intake"
)

// Channel is a sidebar entry: a specialist prompt, its apps and the tools behind
// them. It is also the shape of a manifest.
type Channel struct {
	// ID is unique in a registry: up to 64 ASCII letters, digits, dots, hyphens
	// and underscores.
	ID string `json:"id"`
	// Name is the title in the sidebar.
	Name string `json:"name"`
	// Icon is one emoji.
	Icon string `json:"icon"`
	// Category is the sidebar heading that the channel appears under.
	Category string `json:"category"`
	// Description says in a line what the channel is for.
	Description string `json:"description"`
	// Order places the channel: lower comes first, and ties keep the order of
	// loading.
	Order int `json:"order,omitzero"`

	// SystemPrompt is the channel's prompt as text. Give either it or Prompt.
	SystemPrompt string `json:"systemPrompt,omitzero"`
	// Prompt holds the parts from which the channel's prompt is written.
	Prompt *Prompt `json:"prompt,omitzero"`

	// Servers names the host's MCP servers that the channel may use. With
	// none, it has no tools.
	Servers []string `json:"servers,omitzero"`
	// Tools narrows the tools of those servers. An entry is TOOL or
	// SERVER/TOOL, where * matches any text. Left out, it allows every tool;
	// empty, none.
	Tools []string `json:"tools,omitzero"`

	// DefaultApp is the ID of the app that opens with the channel.
	DefaultApp string `json:"defaultApp"`
	// Apps lists the apps in toolbar order.
	Apps []App `json:"apps"`
	// Dirs lists the directories to search for view files, in order, relative
	// to the manifest. The default is the manifest's folder.
	Dirs []string `json:"dirs,omitzero"`

	// Rollout limits who is offered the channel. The default is everyone.
	Rollout *Rollout `json:"rollout,omitzero"`

	// FS holds the view and schema files of a channel built in Go; its root
	// stands for the manifest's folder. It is not needed if no app names a file.
	FS fs.FS `json:"-"`
	// Source is the path of the manifest that the channel was loaded from.
	Source string `json:"-"`
}

// App is one view of a channel, with the question that opens it. The view is
// File, or the resource of Tool, or else the built-in view of the app's type.
type App struct {
	// ID is unique in the channel.
	ID string `json:"id"`
	// Name is the title in the toolbar.
	Name string `json:"name"`
	// Icon is one emoji.
	Icon string `json:"icon"`
	// Description says in a line what the app shows.
	Description string `json:"description,omitzero"`

	// Type is a built-in app type. The default is the intake's category.
	Type string `json:"type,omitzero"`
	// Intake is the question that opens a thread. The default is that of the
	// app's type; an app with a launch tool has none unless it gives one.
	Intake *intake.Intake `json:"intake,omitzero"`

	// File names an HTML view: NAME.html, then NAME/index.html, in each of the
	// channel's directories in turn.
	File string `json:"file,omitzero"`
	// Tool is a launch tool, whose ui:// resource is the view and whose result
	// fills it.
	Tool *ToolCall `json:"tool,omitzero"`
	// DataTool is a tool whose structuredContent fills the view.
	DataTool *ToolCall `json:"dataTool,omitzero"`
	// ViewTools lists the tools that the view may call, written as the
	// channel's tools are. Left out, a launch tool's view may call the tools
	// of its own server, and other views none.
	ViewTools []string `json:"viewTools,omitzero"`
	// Opens is the ID of the app that a row of this one opens.
	Opens string `json:"opens,omitzero"`
	// PostMessage asks for the plain postMessage protocol in place of MCP
	// Apps. It needs File.
	PostMessage bool `json:"postMessage,omitzero"`

	// Schema replaces the schema of the app's type. It is the path of a JSON or
	// YAML file relative to the manifest, or a JSON Schema written in place. In
	// Go it may also be a *schema.Schema or a json.RawMessage.
	Schema any `json:"schema,omitzero"`
	// Markers is "app-data" or "workflow", and selects the markers around the
	// model's data. The default is "workflow" for that type, else "app-data".
	Markers string `json:"markers,omitzero"`
}

// ToolCall names a tool and its arguments. A manifest may give the name alone.
type ToolCall struct {
	// Name is TOOL or SERVER/TOOL. A registry moves the server to Server.
	Name string `json:"name" shorthand:"true"`
	// Server is one of the channel's servers. It may be left out if there is
	// only one.
	Server string `json:"server,omitzero"`
	// Arguments are passed to the tool.
	Arguments map[string]any `json:"arguments,omitzero"`
}

// AllowsTool reports whether the channel may use a tool of a server.
func (c *Channel) AllowsTool(server, tool string) bool {
	return slices.Contains(c.Servers, server) && (c.Tools == nil || matchesAny(c.Tools, server, tool))
}

func matchesAny(entries []string, server, tool string) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		only, pattern := splitTool(entry)
		return (only == "" || only == server) && matches(pattern, tool)
	})
}

func matches(pattern, tool string) bool {
	matched, _ := path.Match(pattern, tool) // lint refuses a bad pattern
	return matched || pattern == tool
}

// splitTool takes TOOL or SERVER/TOOL apart.
func splitTool(name string) (server, tool string) {
	if server, tool, ok := strings.Cut(name, "/"); ok {
		return server, tool
	}
	return "", name
}

func isPattern(tool string) bool { return strings.ContainsAny(tool, `*?[\`) }

// clone copies c so that neither a registry nor its caller sees the other's
// changes. Arguments are copied when they are checked.
func (c Channel) clone() *Channel {
	c.Servers, c.Tools, c.Dirs = slices.Clone(c.Servers), slices.Clone(c.Tools), slices.Clone(c.Dirs)
	if c.Prompt = copyOf(c.Prompt); c.Prompt != nil {
		p := c.Prompt
		p.Expertise, p.Routing, p.Behaviour = slices.Clone(p.Expertise), slices.Clone(p.Routing), slices.Clone(p.Behaviour)
		for i := range p.Routing {
			p.Routing[i].When = slices.Clone(p.Routing[i].When)
		}
	}
	if c.Rollout = copyOf(c.Rollout); c.Rollout != nil {
		r := c.Rollout
		r.Enabled, r.Percent, r.Allow = copyOf(r.Enabled), copyOf(r.Percent), slices.Clone(r.Allow)
	}
	c.Apps = slices.Clone(c.Apps)
	for i := range c.Apps {
		a := &c.Apps[i]
		a.Intake, a.Tool, a.DataTool, a.ViewTools = copyOf(a.Intake), copyOf(a.Tool), copyOf(a.DataTool), slices.Clone(a.ViewTools)
	}
	return &c
}

func copyOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}
