package mcpapp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/internal/wire"
)

// ToolOptions says which view a tool launches, and what that view may do. Each
// result names the tools given here, and the runtime calls no others.
type ToolOptions struct {
	// View is the page. By default it is the built-in view of the output type.
	View View
	// Submit names the tool that gets a form's values as its arguments.
	Submit string
	// Refresh names the read-only tool behind the Refresh button, which gets
	// the launch tool's arguments. By default that is the launch tool itself,
	// if its annotations mark it read-only.
	Refresh string
	// Actions are the buttons that a grid offers for its selected rows.
	Actions []Action
	// Open is the id of the app that a row opens.
	Open string
	// Tools names further tools that your own page calls.
	Tools []string
	// ModelOnly asks hosts to refuse calls to this tool from views.
	ModelOnly bool
}

// Action is a button for selected rows. Its fields are Label, and Tool, which
// is called with the arguments {"rows": [...]}.
type Action = wire.Action

// AddTool adds a tool that launches a view. It is like [mcp.AddTool]: schemas
// that the tool lacks are inferred from In and Out, both are enforced, and a
// handler's error becomes a tool error. It differs in these ways:
//
//   - Out must be written as a JSON object. If it is an app type of [schema],
//     opts may be nil.
//   - Unless the handler sets Content, the result's text is a short outline of
//     the output, not all of it.
//   - Nil slices and maps are written as [] and {}.
//   - No integer is rounded. In a field of type any, a number is a json.Number.
//   - A bad tool or option is an error, not a panic.
func (a *Apps) AddTool[In, Out any](tool *mcp.Tool, handler mcp.ToolHandlerFor[In, Out], opts *ToolOptions) error {
	o := *cmp.Or(opts, &ToolOptions{})
	return a.register(tool, handler, func(t *typedTool[In, Out], ui *wire.ToolUI) (err error) {
		if o.View.Type, err = t.expect(o.View.Type); err != nil {
			return err
		}
		if o.View.Type == "" && o.View.HTML == "" {
			return errors.New("no view: return an app type of the schema package, or set View.Type or View.HTML")
		}
		if o.ModelOnly {
			ui.Visibility = []string{wire.Model}
		}
		if o.Refresh == "" && readOnly(tool) && ui.VisibleTo(wire.App) {
			o.Refresh = tool.Name
		}
		if t.offer, err = o.offer(); err != nil {
			return err
		}
		ui.ResourceURI, err = a.link(tool.Name, o.View)
		return err
	})
}

// AddAppOnlyTool adds a tool that hosts hide from the model and let only this
// server's views call. It is typed and checked as in [Apps.AddTool], except that Out
// may be any for a tool that returns only text.
//
// Visibility is not access control: any client can still call the tool.
func (a *Apps) AddAppOnlyTool[In, Out any](tool *mcp.Tool, handler mcp.ToolHandlerFor[In, Out]) error {
	return a.register(tool, handler, func(_ *typedTool[In, Out], ui *wire.ToolUI) error {
		ui.Visibility = []string{wire.App}
		return nil
	})
}

func readOnly(tool *mcp.Tool) bool { return tool.Annotations != nil && tool.Annotations.ReadOnlyHint }

// offer returns what each result tells the view.
func (o *ToolOptions) offer() (*wire.View, error) {
	tools := append(slices.Clone(o.Tools), o.Submit, o.Refresh)
	for i, action := range o.Actions {
		if action.Label == "" || action.Tool == "" {
			return nil, fmt.Errorf("ToolOptions.Actions[%d] needs a Label and a Tool", i)
		}
		tools = append(tools, action.Tool)
	}
	slices.Sort(tools)
	tools = slices.DeleteFunc(slices.Compact(tools), func(name string) bool { return name == "" })
	return &wire.View{
		Tools: tools, Submit: o.Submit, Refresh: o.Refresh, Actions: slices.Clone(o.Actions),
		Open: o.Open, Origin: wire.OriginTool,
	}, nil
}

func (a *Apps) register[In, Out any](tool *mcp.Tool, handler mcp.ToolHandlerFor[In, Out],
	configure func(*typedTool[In, Out], *wire.ToolUI) error,
) (err error) {
	if tool == nil || tool.Name == "" || handler == nil {
		return errors.New("mcpapp: a tool needs a name and a handler")
	}
	defer func() {
		if p := recover(); p != nil { // the SDK's way of refusing a tool
			err = fmt.Errorf("%v", p)
		}
		if err != nil {
			err = fmt.Errorf("mcpapp: tool %q: %w", tool.Name, err)
		}
	}()
	ui, err := wire.ReadTool(tool.Meta)
	if err != nil {
		return fmt.Errorf("_meta.ui: %w", err)
	}
	t := &typedTool[In, Out]{apps: a, handler: handler}
	if t.input, err = newInput[In](tool.InputSchema); err != nil {
		return fmt.Errorf("input: %w", err)
	}
	if t.output, err = objectSchema[Out](tool.OutputSchema); err != nil {
		return fmt.Errorf("output: %w", err)
	}
	if err := configure(t, &ui); err != nil {
		return err
	}
	listed := withUI(tool, ui)
	listed.InputSchema = t.input.listed
	if output := cmp.Or(t.output, t.appType); output != nil {
		listed.OutputSchema = output.JSON()
	}
	a.server.AddTool(listed, t.call)
	return nil
}

// A typedTool stands in for the SDK's generic wrapper, to differ from it as
// [Apps.AddTool] says.
type typedTool[In, Out any] struct {
	apps    *Apps
	handler mcp.ToolHandlerFor[In, Out]
	input   *input
	output  *schema.Schema // nil when any object will do
	appType *schema.Schema // what the view needs, if output does not say so
	offer   *wire.View     // nil for an app-only tool
}

// expect makes results fit an app type, by default that of Out, and returns it.
func (t *typedTool[In, Out]) expect(appType string) (string, error) {
	appType = cmp.Or(appType, appTypeOf[Out]())
	if appType == "" {
		return "", nil
	}
	builtIn, err := schema.Builtin(appType)
	if err != nil {
		return "", fmt.Errorf("View.Type: %w", err)
	}
	if builtIn != t.output {
		t.appType = builtIn
	}
	return builtIn.Name(), nil
}

func (t *typedTool[In, Out]) call(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	result, err := t.run(ctx, req)
	if err != nil || t.offer == nil {
		return result, err
	}
	_ = t.apps.followDesign(ctx) // reported there; the last good design serves
	meta := mcp.Meta{wire.ViewKey: *t.offer}
	maps.Copy(meta, result.Meta)
	result.Meta = meta
	return result, nil
}
