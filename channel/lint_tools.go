package channel

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/appweft/appweft/internal/wire"
)

// catalog is what one server offers.
type catalog struct {
	names   []string
	ui      map[string]wire.ToolUI // by name
	schemas []byte                 // the input and output schemas of its tools, as JSON
}

// catalogs returns the known tool lists of a server, or with "" of all the
// channel's servers. It returns nil if one is unknown: a tool may then exist.
func (c *checker) catalogs(server string) []catalog {
	if len(c.tools) == 0 {
		return nil
	}
	servers := c.channel.Servers
	if server != "" {
		servers = []string{server}
	} else if len(servers) == 0 {
		servers = slices.Sorted(maps.Keys(c.tools))
	}
	var list []catalog
	for _, name := range servers {
		known, ok := c.tools[name]
		if !ok {
			if known, ok = c.tools[""]; !ok {
				return nil
			}
		}
		list = append(list, known)
	}
	return list
}

// checkExists reports a tool, or a pattern, that the servers are known to lack.
func (c *checker) checkExists(at, server, tool string) bool {
	catalogs := c.catalogs(server)
	var names []string
	for _, known := range catalogs {
		if slices.ContainsFunc(known.names, func(name string) bool { return matches(tool, name) }) {
			return true
		}
		names = append(names, known.names...)
	}
	if catalogs != nil {
		c.fail("unknown-tool", at, fmt.Sprintf("%s has no tool %q", cmp.Or(server, "the server"), tool), c.suggest(tool, names))
	}
	return catalogs == nil
}

// checkEntry checks TOOL or SERVER/TOOL, which may be a pattern.
func (c *checker) checkEntry(at, entry string) bool {
	server, tool := splitTool(entry)
	if _, err := path.Match(tool, ""); err != nil || blank(tool) {
		c.fail("bad-value", at, fmt.Sprintf("%q is not a tool or a pattern", entry), "write TOOL or SERVER/TOOL, with * for any text")
		return false
	}
	// Left unremarked beside "*", such an entry would seem to forbid what is allowed.
	if strings.HasPrefix(entry, "!") || strings.HasPrefix(tool, "!") {
		c.fail("bad-value", at, fmt.Sprintf("%q cannot exclude a tool", entry), "list the tools that are allowed")
		return false
	}
	if isPattern(server) {
		c.fail("bad-value", at, fmt.Sprintf("%q has a pattern for its server", entry), "name the server, or write the tool alone for any server")
		return false
	}
	if server != "" && !slices.Contains(c.channel.Servers, server) {
		c.fail("unknown-server", at, fmt.Sprintf("the channel does not name the server %q", server), "add it to servers")
		return false
	}
	return c.checkExists(at, server, tool)
}

// checkTool checks a tool that the channel means to use.
func (c *checker) checkTool(at, entry string) {
	ch := c.channel
	server, tool := splitTool(entry)
	allowed := func(s string) bool { return (server == "" || server == s) && ch.AllowsTool(s, tool) }
	if c.checkEntry(at, entry) && !isPattern(tool) && len(ch.Servers) > 0 && !slices.ContainsFunc(ch.Servers, allowed) {
		c.fail("tool-not-allowed", at, fmt.Sprintf("the channel's tools leave out %q", tool), "add it to tools")
	}
}

// checkRoute checks the tool of a routing rule.
func (c *checker) checkRoute(at, entry string) {
	c.checkTool(at, entry)
	server, tool := splitTool(entry)
	if c.neverSuits(server, tool, func(ui wire.ToolUI) bool { return ui.VisibleTo(wire.Model) }) {
		c.fail("tool-not-allowed", at, fmt.Sprintf("the server hides %q from the model", tool), "route to another tool, or add model to its visibility")
	}
}

func (c *checker) checkLaunchTool(at string, call *ToolCall) {
	if c.neverSuits(call.Server, call.Name, func(ui wire.ToolUI) bool { return strings.HasPrefix(ui.ResourceURI, wire.Scheme) }) {
		c.fail("view-not-found", at, fmt.Sprintf("%q has no ui:// resource", call.Name), "name a launch tool, or use dataTool to fill the built-in view")
	}
}

// neverSuits reports a tool that is known to exist, and that fails the test on
// every server that has it.
func (c *checker) neverSuits(server, tool string, suits func(wire.ToolUI) bool) (exists bool) {
	for _, known := range c.catalogs(server) {
		if ui, ok := known.ui[tool]; ok {
			if suits(ui) {
				return false
			}
			exists = true
		}
	}
	return exists
}

// checkRoutedTools checks the tools that a text tells the model to call. A name
// that some tool's schema mentions is taken for a field or a value.
func (c *checker) checkRoutedTools(at, text string) {
	catalogs := c.catalogs("")
	if catalogs == nil {
		return
	}
	for _, tool := range routedTools(text) {
		quoted := []byte(`"` + tool + `"`)
		if !slices.ContainsFunc(catalogs, func(known catalog) bool { return bytes.Contains(known.schemas, quoted) }) {
			c.checkExists(at, "", tool) // no more, since a text may name a tool to forbid it
		}
	}
}

func (c *checker) checkToolLists() {
	ch := c.channel
	for i, server := range ch.Servers {
		if server == "" || server != strings.TrimSpace(server) || strings.Contains(server, "/") {
			c.fail("bad-value", index("servers", i), fmt.Sprintf("%q cannot be the name of a server", server), "give the name by which the host knows it, not its address")
		}
	}
	for i, entry := range ch.Tools {
		c.checkEntry(index("tools", i), entry)
	}
	if len(ch.Tools) > 0 && len(ch.Servers) == 0 {
		c.warn("no-servers", "tools", "the channel names no servers, so it has no tools", "list them in servers")
	}
}

// checkCall fills in the server of a launch or data tool, and replaces its
// arguments with their JSON form.
func (c *checker) checkCall(at string, call *ToolCall) {
	if call == nil || !c.require(at+".name", call.Name, "the name of a tool") {
		return
	}
	if call.Server == "" {
		call.Server, call.Name = splitTool(call.Name)
	}
	if call.Server == "" && len(c.channel.Servers) == 1 {
		call.Server = c.channel.Servers[0]
	}
	switch {
	case call.Server == "":
		c.fail("missing-field", at+".server", "the tool's server is not known", "list it in servers and, if there are several, name it here")
	case isPattern(call.Name):
		c.fail("bad-value", at, fmt.Sprintf("%q is a pattern", call.Name), "name one tool")
	default:
		c.checkTool(at, call.Server+"/"+call.Name)
	}
	encoded, err := json.Marshal(call.Arguments)
	if err == nil {
		dec := json.NewDecoder(bytes.NewReader(encoded))
		dec.UseNumber()
		call.Arguments = nil
		err = dec.Decode(&call.Arguments)
	}
	if err != nil {
		c.fail("bad-value", at+".arguments", err.Error(), "use values that JSON can hold")
	}
}
