package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/internal/naming"
	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/intake"
)

// Discover writes a channel for one of the host's servers, from the tools that
// it shows to a principal. Change what you like, and add it to the registry.
//
// Each tool with a view becomes an app, which asks a question first if the tool
// has required arguments. A server with no views gets one table.
func (h *Host) Discover(ctx context.Context, principal, server string) (channel.Channel, error) {
	tools, err := h.gateway.Tools(ctx, gateway.Scope{Principal: principal, Caller: gateway.Model, Servers: []string{server}})
	if err != nil {
		return channel.Channel{}, err
	}
	info, err := h.gateway.Describe(ctx, principal, server)
	if err != nil {
		return channel.Channel{}, err
	}
	c := channel.Channel{
		ID: fitID(server), Name: label(info.Title, info.Name, server), Icon: "🔌", Category: "Servers",
		Description:  "The tools of the MCP server " + server,
		SystemPrompt: "You help the user work with the MCP server " + server + ". Call its tools for facts and for changes, and say briefly what you did.",
		Servers:      []string{server},
	}
	for _, tool := range tools {
		if tool.ViewURI == "" {
			continue
		}
		app := channel.App{ID: fitID(tool.Name), Name: label(tool.Title, tool.Name, "App"), Icon: "🧩", Tool: &channel.ToolCall{Name: server + "/" + tool.Name}}
		var required []string
		if json.Unmarshal(members(tool.InputSchema)["required"], &required) == nil && len(required) > 0 {
			names, _ := clip(strings.Join(required[:min(len(required), 4)], ", "), 60)
			app.Intake = &intake.Intake{Question: fmt.Sprintf("Which input should it use? Provide %s.", names)}
		}
		c.Apps = append(c.Apps, app)
	}
	if len(c.Apps) == 0 {
		c.Apps = []channel.App{{ID: "results", Name: "Results", Icon: "📋", Type: "data-grid"}}
	}
	// An app that opens by itself makes the better first sight.
	first := slices.IndexFunc(c.Apps, func(app channel.App) bool { return app.Intake == nil })
	c.DefaultApp = c.Apps[max(first, 0)].ID
	return c, nil
}

// label returns the first of the names that is not blank, as a short line.
func label(names ...string) (line string) {
	for _, name := range names {
		line = cmp.Or(line, strings.Join(strings.Fields(name), " "))
	}
	line, _ = clip(line, 60)
	return line
}

// fitID makes the ID of a channel or an app, which starts with a letter or digit.
func fitID(name string) string {
	if naming.Fits(name) && name[0] != '_' && name[0] != '-' {
		return name
	}
	return strings.TrimLeft(naming.Hashed(thread.Tool{Name: name}), "_-")
}
