// Package toollint checks what a server's tool definitions do to a model.
//
// Use it in a test of your own server, and before you trust another's. It finds
// definitions that take too much of the model's context, tools that do not say
// whether they change anything, and text that a reviewer cannot see or that
// gives the model orders. The search for orders knows common English wordings;
// finding none does not show that a server is harmless.
package toollint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/internal/finding"
	"github.com/appweft/appweft/internal/tokens"
	"github.com/appweft/appweft/internal/wire"
	"github.com/appweft/appweft/mcpguard/internal/catalog"
)

// Finding is one problem, with the fields Severity, Rule, Subject, Message and
// Fix. The rules hidden-text, instructions and invalid-tool are errors;
// tool-tokens, server-tokens, missing-annotations, contradictory-annotations
// and missing-description are warnings.
type Finding = finding.Finding

// Findings is a list of [Finding]. Its HasErrors method ignores warnings.
type Findings = finding.List

// Options sets the budgets. Nil and zero fields mean the defaults, and a
// negative one no budget.
type Options struct {
	// MaxToolTokens is the budget of one tool, as [Tokens] counts. The default is 200.
	MaxToolTokens int
	// MaxServerTokens is the budget of all tools together. The default is 5,000.
	MaxServerTokens int
}

// Check lints tools. The error is for a tool that is nil or cannot be encoded.
func Check(tools []*mcp.Tool, opts *Options) (Findings, error) {
	o := cmp.Or(opts, &Options{})
	perTool, perServer := cmp.Or(o.MaxToolTokens, 200), cmp.Or(o.MaxServerTokens, 5000)
	l, total, seen := linter{findings: Findings{}}, 0, map[string]bool{}
	for i, tool := range tools {
		if tool == nil {
			return nil, fmt.Errorf("toollint: tool %d is nil", i)
		}
		l.subject = printable(tool.Name)
		if tool.Name == "" || seen[tool.Name] {
			l.add(finding.Error, "invalid-tool", "the name is empty, or another tool has it too", "give each tool a name of its own")
		}
		seen[tool.Name] = true
		if err := l.text(tool); err != nil {
			return nil, fmt.Errorf("toollint: %s: %w", l.subject, err)
		}
		l.annotations(tool.Annotations)
		cost := Tokens(tool)
		if total += cost; perTool > 0 && cost > perTool {
			l.add(finding.Warning, "tool-tokens", fmt.Sprintf("the definition takes about %d tokens, over the budget of %d", cost, perTool),
				"shorten the descriptions, or move guidance to a resource")
		}
	}
	if l.subject = ""; perServer > 0 && total > perServer {
		l.add(finding.Warning, "server-tokens", fmt.Sprintf("the tools take about %d tokens, over the budget of %d", total, perServer),
			"merge or remove tools, or split the server")
	}
	return l.findings, nil
}

// CheckSession is [Check] for the tools that a server lists to session.
func CheckSession(ctx context.Context, session *mcp.ClientSession, opts *Options) (Findings, error) {
	var tools []*mcp.Tool
	for cursor, seen := "", map[string]bool{}; ; {
		page, err := session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, fmt.Errorf("toollint: listing tools: %w", err)
		}
		tools, cursor = append(tools, page.Tools...), page.NextCursor
		if cursor == "" {
			return Check(tools, opts)
		}
		if seen[cursor] || len(seen) == catalog.MaxPages {
			return nil, errors.New("toollint: the server's list of tools does not end")
		}
		seen[cursor] = true
	}
}

// CheckServer is [Check] for every tool of a server in this process, including
// those that its middleware hides from some callers.
func CheckServer(ctx context.Context, server *mcp.Server, opts *Options) (Findings, error) {
	tools, err := catalog.All(ctx, server)
	if err != nil {
		return nil, fmt.Errorf("toollint: %w", err)
	}
	return Check(tools, opts)
}

// Tokens estimates what tool adds to each prompt: its name, description and
// input schema as compact JSON. A tool that only views may call adds nothing.
func Tokens(tool *mcp.Tool) int {
	if ui, err := wire.ReadTool(tool.Meta); err == nil && !ui.VisibleTo(wire.Model) {
		return 0
	}
	// Decoding first gives one count however the schema was built or escaped.
	schema, _ := decoded(tool.InputSchema)
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(map[string]any{"name": tool.Name, "description": tool.Description, "parameters": schema}) // plain values always encode
	return tokens.Estimate(b.String())
}

// decoded returns v as the maps, lists and strings that a client would see.
func decoded(v any) (plain any, err error) {
	data, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(data, &plain)
	}
	return plain, err
}

// A linter collects findings about one tool after another.
type linter struct {
	subject  string
	findings Findings
}

func (l *linter) add(severity finding.Severity, rule, message, fix string) {
	l.findings = append(l.findings, Finding{Severity: severity, Rule: rule, Subject: l.subject, Message: message, Fix: fix})
}

func (l *linter) annotations(a *mcp.ToolAnnotations) {
	switch {
	case a == nil || !a.ReadOnlyHint && a.DestructiveHint == nil:
		l.add(finding.Warning, "missing-annotations", "the tool does not say whether it reads, adds or destroys",
			"set readOnlyHint, or destructiveHint to true or false")
	case a.ReadOnlyHint && a.DestructiveHint != nil && *a.DestructiveHint:
		// No error: the specification allows it, and some frameworks do it by default.
		l.add(finding.Warning, "contradictory-annotations", "the tool is marked both read-only and destructive", "remove the hint that is wrong")
	}
}

// text checks every string of tool that a model or a user may be shown.
func (l *linter) text(tool *mcp.Tool) error {
	if strings.TrimSpace(tool.Description) == "" {
		l.add(finding.Warning, "missing-description", "the tool has no description", "say what it does and when to use it")
	}
	shown, err := decoded(&mcp.Tool{
		Name: tool.Name, Title: tool.Title, Description: tool.Description,
		Annotations: tool.Annotations, InputSchema: tool.InputSchema, OutputSchema: tool.OutputSchema,
	})
	if err == nil {
		l.walk(nil, shown)
	}
	return err
}

func (l *linter) walk(path []string, value any) {
	switch v := value.(type) {
	case string:
		l.inspect(path, v)
	case []any:
		for i, item := range v {
			l.walk(append(path, strconv.Itoa(i)), item)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			member := append(slices.Clip(path), name)
			l.inspect(member, name)
			l.walk(member, v[name])
		}
	}
}

func (l *linter) inspect(path []string, text string) {
	where := func() string { return printable(strings.Join(path, ".")) }
	if what := hidden(text); what != "" {
		l.add(finding.Error, "hidden-text", where()+" has "+what, "remove it: a model reads what a person does not see")
	}
	if what, quote := instruction(text); what != "" {
		l.add(finding.Error, "instructions", fmt.Sprintf("%s %s: %q", where(), what, quote), "say only what the tool does, and enforce rules in code")
	}
}

// printable keeps a server's text from hiding in, or taking over, a terminal.
func printable(s string) string {
	if hidden(s) != "" || strings.ContainsAny(s, "\r\n") {
		return strconv.QuoteToASCII(s)
	}
	return s
}
