package mcpapp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/internal/wire"
)

const (
	defaultMaxViewBytes = 1 << 20
	defaultMaxOldViews  = 16
)

// Options configures [New].
type Options struct {
	// Theme restyles every view. Nil is the default look.
	Theme *Theme
	// DesignFile is the path of a DESIGN.md to use instead of Theme. It is read
	// again whenever a client lists or launches apps, so an edit needs no
	// restart. While it is missing or broken, the last good design stays.
	DesignFile string
	// MaxViewBytes limits a view, with its runtime and theme. The default is
	// 1 MiB; a negative value allows any size.
	MaxViewBytes int
	// MaxOldViews is how many earlier versions of each view stay readable after
	// changes of theme. The default is 16; a negative value keeps none.
	MaxOldViews int
	// OnDesign is called when DesignFile is first read and whenever it changes.
	OnDesign func(context.Context, DesignEvent)
	// Logger receives the same news. Nil is silent.
	Logger *slog.Logger
}

// DesignEvent reports a new state of [Options.DesignFile].
type DesignEvent struct {
	File     string
	Findings Findings // tokens that were left out or adjusted
	Err      error    // not nil when the previous design stays
}

// Apps serves the views of one server. It is safe for concurrent use.
type Apps struct {
	server *mcp.Server
	opts   Options

	mu      sync.Mutex
	theme   *Theme
	views   []*servedView
	linked  map[string]*servedView // by each URI that a tool was registered with
	retired map[string]bool        // readable, but no longer listed

	designMu  sync.Mutex // keeps an older reading from being applied last
	design    []byte
	designErr string
}

// New prepares a server for [Apps.AddTool]. Call it once for each server.
func New(server *mcp.Server, opts *Options) (*Apps, error) {
	if server == nil {
		return nil, errors.New("mcpapp: the server is nil")
	}
	a := &Apps{server: server, linked: map[string]*servedView{}, retired: map[string]bool{}}
	if opts != nil {
		a.opts = *opts
	}
	if a.opts.Theme != nil && a.opts.DesignFile != "" {
		return nil, errors.New("mcpapp: Options.Theme and Options.DesignFile are both set")
	}
	a.opts.MaxViewBytes = cmp.Or(a.opts.MaxViewBytes, defaultMaxViewBytes)
	a.opts.MaxOldViews = max(0, cmp.Or(a.opts.MaxOldViews, defaultMaxOldViews))
	a.opts.Logger = cmp.Or(a.opts.Logger, slog.New(slog.DiscardHandler))
	a.theme = a.opts.Theme
	if err := a.followDesign(context.Background()); err != nil {
		return nil, err
	}
	server.AddReceivingMiddleware(a.middleware)
	return a, nil
}

// SetTheme restyles every view and tells clients that the tools have changed.
// Each view gets a new URI, and the old one keeps its content. It fails, and
// changes nothing, if a view would pass MaxViewBytes.
func (a *Apps) SetTheme(theme *Theme) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	pages := make([]string, len(a.views))
	for i, v := range a.views {
		var err error
		if pages[i], err = v.render(theme, a.opts.MaxViewBytes); err != nil {
			return fmt.Errorf("mcpapp: view %q: %w", v.name, err)
		}
	}
	changed := theme.CSS() != a.theme.CSS()
	a.theme = theme
	if changed && len(a.views) > 0 {
		for i, v := range a.views {
			a.publish(v, pages[i])
		}
		a.announceTools()
	}
	return nil
}

// announcer exists for an instant: the SDK sends tools/list_changed only when a
// tool comes or goes, and adding the real tools again would bring back any
// that the application has removed or replaced.
const announcer = "appweft_theme_changed"

func (a *Apps) announceTools() {
	a.server.AddTool(&mcp.Tool{Name: announcer, InputSchema: anyObject},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{}, nil
		})
	a.server.RemoveTools(announcer)
}

// middleware points listed tools at their views' current URIs, and leaves old
// versions out of the list of resources.
func (a *Apps) middleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if method != "tools/list" && method != "resources/list" {
			return next(ctx, method, req)
		}
		_ = a.followDesign(ctx) // reported there; the last good design serves
		result, err := next(ctx, method, req)
		if err != nil {
			return result, err
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		switch result := result.(type) {
		case *mcp.ListToolsResult:
			list := *result
			list.Tools = a.relink(list.Tools)
			return &list, nil
		case *mcp.ListResourcesResult:
			list := *result
			list.Resources = slices.DeleteFunc(slices.Clone(list.Resources), func(r *mcp.Resource) bool { return a.retired[r.URI] })
			return &list, nil
		}
		return result, nil
	}
}

func (a *Apps) relink(tools []*mcp.Tool) []*mcp.Tool {
	out := make([]*mcp.Tool, 0, len(tools))
	for _, tool := range tools {
		uri, _ := tool.Meta[wire.FlatURIKey].(string)
		if v := a.linked[uri]; v != nil && v.uri() != uri {
			ui, _ := wire.ReadTool(tool.Meta) // AddTool wrote it
			ui.ResourceURI = v.uri()
			tool = withUI(tool, ui)
		}
		if tool.Name != announcer {
			out = append(out, tool)
		}
	}
	return out
}

func withUI(tool *mcp.Tool, ui wire.ToolUI) *mcp.Tool {
	linked := *tool
	linked.Meta = mcp.Meta{}
	maps.Copy(linked.Meta, tool.Meta)
	maps.Copy(linked.Meta, ui.Meta())
	return &linked
}

// followDesign applies DesignFile, and reports it, if it has changed.
func (a *Apps) followDesign(ctx context.Context) error {
	if a.opts.DesignFile == "" {
		return nil
	}
	event, changed := a.reloadDesign()
	if !changed {
		return nil
	}
	if event.Err != nil {
		a.opts.Logger.ErrorContext(ctx, "design not applied", "file", event.File, "error", event.Err)
	}
	for _, f := range event.Findings {
		a.opts.Logger.WarnContext(ctx, f.String())
	}
	if a.opts.OnDesign != nil {
		a.opts.OnDesign(ctx, event)
	}
	return event.Err
}

// reloadDesign compares content, since a copied file may keep its size and time.
func (a *Apps) reloadDesign() (event DesignEvent, changed bool) {
	a.designMu.Lock()
	defer a.designMu.Unlock()
	event.File = a.opts.DesignFile
	data, err := readDesignFile(event.File)
	readErr := fmt.Sprint(err)
	if bytes.Equal(data, a.design) && readErr == a.designErr {
		return event, false
	}
	a.design, a.designErr = data, readErr
	var theme *Theme
	if err == nil {
		theme, err = compileTheme(data)
	}
	if err != nil {
		event.Err = fmt.Errorf("mcpapp: Options.DesignFile %s: %w", event.File, err)
		return event, true
	}
	event.Findings, event.Err = theme.Findings(), a.SetTheme(theme)
	for i := range event.Findings {
		event.Findings[i].File = event.File
	}
	return event, true
}

func readDesignFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxDesignBytes+1))
}
