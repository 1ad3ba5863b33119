package mcpapp

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/appweft/appweft/internal/finding"
)

// Limits on a DESIGN.md. Depth and chain length are those of the format.
const (
	maxDesignBytes = 1 << 20
	maxDesignNodes = 20_000
	maxDesignDepth = 20
	maxReferences  = 10
	maxTokenBytes  = 400
)

// tokenGroups are the top-level keys that hold tokens.
var tokenGroups = []string{"colors", "typography", "rounded", "spacing", "components"}

// token is one value of a DESIGN.md.
type token struct {
	path         string // dotted, as written
	value        string // empty once the token is known to be unusable
	line, column int
}

// design is the tokens of a DESIGN.md, and what is wrong with them.
type design struct {
	tokens   []*token          // in file order
	byKey    map[string]*token // by tokenKey; nil for a group
	nodes    int
	findings Findings
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

// tokenKey makes on-primary, on_primary and onPrimary the same name.
func tokenKey(path string) string { return separators.Replace(strings.ToLower(path)) }

func readDesign(root *yaml.Node) (*design, error) {
	d := &design{byKey: map[string]*token{}}
	for pair := range slices.Chunk(root.Content, 2) {
		if group := tokenKey(pair[0].Value); slices.Contains(tokenGroups, group) {
			if err := d.collect(group, pair[1], 0); err != nil {
				return nil, err
			}
		}
	}
	resolved := make([]string, len(d.tokens))
	for i, t := range d.tokens {
		resolved[i] = d.resolve(t)
	}
	for i, t := range d.tokens {
		t.value = resolved[i]
	}
	return d, nil
}

func (d *design) collect(path string, n *yaml.Node, depth int) error {
	// Counting visits, not tokens, also bounds YAML aliases that multiply.
	if d.nodes++; d.nodes > maxDesignNodes {
		return fmt.Errorf("more than %d tokens", maxDesignNodes)
	}
	if depth > maxDesignDepth || len(path) > maxTokenBytes {
		return fmt.Errorf("line %d: tokens nest more than %d deep or have a name over %d bytes", n.Line, maxDesignDepth, maxTokenBytes)
	}
	switch {
	case n.Kind == yaml.AliasNode:
		return d.collect(path, n.Alias, depth+1)
	case n.Kind == yaml.SequenceNode: // a list of font families
		var items []string
		for _, item := range n.Content[:min(len(n.Content), maxTokenBytes)] {
			items = append(items, item.Value)
		}
		d.add(path, strings.Join(items, ","), n)
	case n.Kind == yaml.ScalarNode && depth > 0:
		d.add(path, n.Value, n)
	case n.Style&yaml.FlowStyle != 0 && len(n.Content) == 2 && n.Content[1].Tag == "!!null":
		d.add(path, "{"+n.Content[0].Value+"}", n) // a reference without its quotes
	default:
		return d.collectGroup(path, n, depth)
	}
	return nil
}

func (d *design) collectGroup(path string, n *yaml.Node, depth int) error {
	if key := tokenKey(path); d.byKey[key] == nil {
		d.byKey[key] = nil
	}
	for pair := range slices.Chunk(n.Content, 2) {
		child := path + "." + pair[0].Value
		if pair[0].Tag == "!!merge" {
			child = path
		}
		if err := d.collect(child, pair[1], depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (d *design) add(path, value string, n *yaml.Node) {
	t := &token{path: path, value: strings.TrimSpace(value), line: n.Line, column: n.Column}
	switch {
	case t.value == "":
		d.warn(t, "token-value", "has no value", `quote a colour, as in "#1a73e8": a bare # starts a YAML comment`)
	case len(t.value) > maxTokenBytes:
		d.warn(t, "token-value", fmt.Sprintf("is longer than %d bytes", maxTokenBytes), "")
		t.value = ""
	}
	key := tokenKey(path)
	if earlier := d.byKey[key]; earlier != nil {
		d.warn(t, "token-repeated", fmt.Sprintf("replaces the token on line %d", earlier.line), "")
		*earlier = *t
		return
	}
	d.byKey[key] = t
	d.tokens = append(d.tokens, t)
}

// resolve follows references to a plain value.
func (d *design) resolve(t *token) string {
	value := t.value
	for range maxReferences + 1 {
		if !strings.HasPrefix(value, "{") || !strings.HasSuffix(value, "}") {
			return value
		}
		target, known := d.byKey[tokenKey(value[1:len(value)-1])]
		if target == nil {
			// A component may name a whole group, such as a typography entry.
			if !known || !strings.HasPrefix(t.path, "components.") {
				d.warn(t, "token-reference", fmt.Sprintf("%s names no single token", value), "")
			}
			return ""
		}
		value = target.value
	}
	d.warn(t, "token-reference", fmt.Sprintf("references form a loop or a chain of more than %d", maxReferences), "")
	return ""
}

// first returns the first usable token among prefix+name, or nil.
func (d *design) first(prefix string, names ...string) *token {
	for _, name := range names {
		if t := d.byKey[tokenKey(prefix+name)]; t != nil && t.value != "" {
			return t
		}
	}
	return nil
}

func (d *design) warn(t *token, rule, message, fix string) {
	d.findings = append(d.findings, Finding{
		Severity: finding.Warning, Rule: rule, Subject: t.path,
		Line: t.line, Column: t.column, Message: message, Fix: fix,
	})
}

// name returns the last part of the token's path.
func (t *token) name() string { return t.path[strings.LastIndexByte(t.path, '.')+1:] }
