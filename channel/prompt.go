package channel

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/appweft/appweft/channel/internal/toolname"
)

// Prompt holds the parts from which a channel's prompt is written, in eight
// sections. The first three are the channel's own; the rest have defaults.
type Prompt struct {
	// Identity says who the assistant is, in a sentence or two.
	Identity string `json:"identity,omitzero"`
	// Expertise lists what it knows about.
	Expertise []string `json:"expertise,omitzero"`
	// Routing says which tool serves which request.
	Routing []Route `json:"routing,omitzero"`
	// NoTools says when not to call a tool.
	NoTools string `json:"noTools,omitzero"`
	// SeveralRequests says how to treat several requests in one message.
	SeveralRequests string `json:"severalRequests,omitzero"`
	// Corrections says what to do when the user corrects a request.
	Corrections string `json:"corrections,omitzero"`
	// Rationale asks for the tool and the reason to be stated.
	Rationale string `json:"rationale,omitzero"`
	// Behaviour lists rules of tone and conduct.
	Behaviour []string `json:"behaviour,omitzero"`
}

// Route sends one kind of request to a tool.
type Route struct {
	// Tool is the name of the tool.
	Tool string `json:"tool" shorthand:"true"`
	// Intent is list, get, create, update, delete, analytics or other. The
	// default is read from the tool's name.
	Intent string `json:"intent,omitzero"`
	// When holds messages that a user might send to ask for the tool.
	When []string `json:"when,omitzero"`
}

const (
	defaultNoTools         = "Answer greetings, general questions and questions about data already shown without a tool. If a request is ambiguous, ask one short question first."
	defaultSeveralRequests = "Handle each request in a message in order, using earlier results in later calls."
	defaultCorrections     = "When the user corrects you, change only what they corrected and keep the rest. Never repeat a write that succeeded."
	defaultRationale       = "Before a call, say in one short sentence which tool you will use and why."
	defaultBehaviour       = "Be brief. If a tool fails or finds nothing, say so."
)

// section is one of the eight parts of a channel's prompt.
type section struct {
	key, heading string
	text         func(*Prompt) string
	// cues are what a prompt written as text says when it covers the section.
	cues []string
}

var sections = []section{
	{"identity", "Identity", func(p *Prompt) string { return p.Identity },
		[]string{"identity", "you are", "you're", "act as", "your role"}},
	{"expertise", "Expertise", func(p *Prompt) string { return bullets(p.Expertise) },
		[]string{"expert", "speciali", "you know", "knowledge", "you manage", "you help"}},
	{"routing", "Tool routing", func(p *Prompt) string { return routingText(p.Routing) },
		[]string{"routing", "tool selection", "→", "->", "call ", "use `"}},
	{"noTools", "When not to call tools", func(p *Prompt) string { return cmp.Or(p.NoTools, defaultNoTools) },
		[]string{"not to call", "not to use", "not call", "n't call", "not use", "n't use", "never call", "no tool", "without a tool", "without tool", "without calling"}},
	{"severalRequests", "Several requests", func(p *Prompt) string { return cmp.Or(p.SeveralRequests, defaultSeveralRequests) },
		[]string{"several", "multiple", "multi-", "more than one"}},
	{"corrections", "Corrections", func(p *Prompt) string { return cmp.Or(p.Corrections, defaultCorrections) },
		[]string{"correction", "corrects", "corrected", "i meant", "actually"}},
	{"rationale", "Stating the tool", func(p *Prompt) string { return cmp.Or(p.Rationale, defaultRationale) },
		[]string{"rationale", "which tool", "and why", "stating the tool", "state the tool"}},
	{"behaviour", "Behaviour", func(p *Prompt) string { return cmp.Or(bullets(p.Behaviour), defaultBehaviour) },
		[]string{"behavio", "rules", "tone", "concise", "brief"}},
}

// promptText returns the channel's own prompt.
func (c *Channel) promptText() string {
	if c.Prompt == nil {
		return strings.TrimSpace(c.SystemPrompt)
	}
	var parts []string
	for _, s := range sections {
		if text := strings.TrimSpace(s.text(c.Prompt)); text != "" {
			parts = append(parts, "## "+s.heading+"\n"+text)
		}
	}
	return strings.Join(parts, separator)
}

func bullets(items []string) string {
	var b strings.Builder
	for _, item := range items {
		if !blank(item) {
			b.WriteString("- " + strings.TrimSpace(item) + "\n")
		}
	}
	return b.String()
}

func routingText(routes []Route) string {
	var lines []string
	for _, r := range routes {
		_, tool := splitTool(r.Tool)
		line := r.intent() + ": " + tool
		if len(r.When) > 0 {
			line += fmt.Sprintf(`, as for "%s"`, strings.Join(r.When, `" or "`))
		}
		lines = append(lines, line)
	}
	return bullets(lines)
}

// Routes returns the channel's routing rules, with every Intent filled in. For a
// prompt written as text, they are the tools that the text tells the model to
// call. A channel that routes nowhere yields the tools that Tools names in full.
func (c *Channel) Routes() []Route {
	var routes []Route
	if c.Prompt != nil {
		routes = slices.Clone(c.Prompt.Routing)
	}
	for _, tool := range routedTools(c.SystemPrompt) {
		routes = append(routes, Route{Tool: tool})
	}
	if len(routes) == 0 {
		for _, entry := range c.Tools {
			if !isPattern(entry) {
				routes = append(routes, Route{Tool: entry})
			}
		}
	}
	for i, r := range routes {
		_, routes[i].Tool = splitTool(r.Tool)
		routes[i].Intent = r.intent()
	}
	return routes
}

func (r Route) intent() string { return cmp.Or(r.Intent, toolname.Parse(r.Tool).Intent) }

// routedTools finds the tools that a prompt routes to.
func routedTools(text string) []string {
	var tools []string
	seen := map[string]bool{}
	for start, end := 0, 0; start < len(text); start = end + 1 {
		for end = start; end < len(text) && isNameByte(text[end]); {
			end++
		}
		if name := text[start:end]; !seen[name] && isRouted(text[:start], name, text[end:]) {
			tools, seen[name] = append(tools, name), true
		}
	}
	return tools
}

func isNameByte(c byte) bool { return c == '_' || c == '-' || c-'0' < 10 || (c|0x20)-'a' < 26 }

var (
	toolLike = regexp.MustCompile(`^[a-z][a-z0-9]*([-_][a-z0-9]+|[A-Z][a-z0-9]*)+$`)
	callCue  = regexp.MustCompile(`((?i:\bcall)|→|[-=]>)$`)
)

// isRouted takes a snake_case or camelCase name for a tool if it follows "call"
// or an arrow, or begins with the verb of an intent. English has hyphens too, as
// in "read-only", so a kebab-case name needs both signs, or one and backticks.
func isRouted(before, name, after string) bool {
	if !toolLike.MatchString(name) {
		return false
	}
	lead := strings.TrimRight(before, " \t\r\n*`\"'")
	inArgument := strings.HasSuffix(lead, "=") || strings.HasPrefix(after, "=")
	inJSON := strings.HasSuffix(lead, `":`) || strings.HasPrefix(after, `":`)
	if inArgument || inJSON {
		return false
	}
	called, verb := callCue.MatchString(lead[max(0, len(lead)-5):]), toolname.Parse(name).Leading
	if strings.Contains(name, "-") && !strings.HasSuffix(before, "`") {
		return called && verb
	}
	return called || verb
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }
