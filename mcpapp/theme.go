package mcpapp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/appweft/appweft/internal/finding"
	"github.com/appweft/appweft/mcpapp/frontmatter"
)

// Theme is a compiled design. It is immutable. A nil *Theme is the default look.
type Theme struct {
	css      string
	findings Findings
}

// CompileTheme compiles the tokens in the frontmatter of a DESIGN.md.
//
// It fails only on a file that it cannot read: bad YAML, or more than 1 MiB.
// A token that is missing or unusable falls back to the default, and
// [Theme.Findings] says which. Colours are completed for light and dark mode,
// and text that would fall short of WCAG AA contrast is darkened or lightened.
func CompileTheme(designMD []byte) (*Theme, error) {
	theme, err := compileTheme(designMD)
	if err != nil {
		return nil, fmt.Errorf("mcpapp: design: %w", err)
	}
	return theme, nil
}

func compileTheme(designMD []byte) (*Theme, error) {
	if len(designMD) > maxDesignBytes {
		return nil, fmt.Errorf("larger than %d bytes", maxDesignBytes)
	}
	var doc yaml.Node
	err := frontmatter.Unmarshal(designMD, &doc)
	if err != nil && !errors.Is(err, frontmatter.ErrMissing) {
		return nil, err
	}
	if len(doc.Content) == 0 || doc.Content[0].Tag == "!!null" {
		return emptyTheme(), nil
	}
	root := doc.Content[0]
	if root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("line %d: the frontmatter is not a mapping", root.Line)
	}
	d, err := readDesign(root)
	if err != nil {
		return nil, err
	}
	if len(d.tokens) == 0 {
		return emptyTheme(), nil
	}
	var css declarations
	d.writeTokens(&css) // first: it drops the tokens that are not valid CSS
	d.writeColors(&css)
	d.writeTypography(&css)
	d.writeRounding(&css)
	slices.SortStableFunc(d.findings, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
	return &Theme{css: css.rule(), findings: d.findings}, nil
}

func emptyTheme() *Theme {
	return &Theme{findings: Findings{{
		Severity: finding.Warning, Rule: "design-empty", Message: "the design has no tokens",
		Fix: "open the file with colors, typography or rounded, as YAML between --- lines",
	}}}
}

// CSS returns a :root rule that sets the MCP Apps style variables, and every
// token as --design-GROUP-NAME. It is empty for a design without tokens.
func (t *Theme) CSS() string {
	if t == nil {
		return ""
	}
	return t.css
}

// Findings returns a warning for each token that was left out or adjusted.
func (t *Theme) Findings() Findings {
	if t == nil {
		return nil
	}
	return slices.Clone(t.findings)
}

type declarations struct{ strings.Builder }

func (css *declarations) set(name, value string) {
	css.WriteString("--" + name + ":" + value + ";")
}

func (css *declarations) setToken(name string, t *token) {
	if t != nil {
		css.set(name, t.value)
	}
}

func (css *declarations) rule() string {
	if css.Len() == 0 {
		return ""
	}
	return ":root{" + css.String() + "}"
}

// writeTokens replaces each token's value with its CSS form, and declares it.
func (d *design) writeTokens(css *declarations) {
	for _, t := range d.tokens {
		kind, known := t.kind()
		if !known || t.value == "" {
			t.value = ""
			continue
		}
		value, ok := kind.css(t.value)
		if !ok {
			d.warn(t, "token-value", fmt.Sprintf("%q is not %s", t.value, kind.name), "")
			t.value = ""
			continue
		}
		t.value = value
		css.set("design-"+cssName(t.path), value)
	}
}

// typeScale pairs each MCP Apps size with the typography entries that may
// supply it, after an entry of the size's own name.
var typeScale = [][]string{
	{"text-md", "body-md", "body", "body-medium", "base"},
	{"text-lg", "body-lg", "body-large"},
	{"text-sm", "body-sm", "body-small"},
	{"text-xs", "body-xs", "caption", "label-sm"},
	{"heading-xs", "h6", "title-sm"},
	{"heading-sm", "h5", "title-md"},
	{"heading-md", "h4", "title-lg"},
	{"heading-lg", "h3", "headline-sm"},
	{"heading-xl", "h2", "headline-md"},
	{"heading-2xl", "h1", "headline-lg"},
	{"heading-3xl", "display", "display-lg", "headline-xl"},
}

func (d *design) writeTypography(css *declarations) {
	var sans *token
	for _, entries := range typeScale {
		css.setToken("font-"+entries[0]+"-size", d.typography("fontSize", entries...))
		css.setToken("font-"+entries[0]+"-line-height", d.typography("lineHeight", entries...))
		sans = cmp.Or(sans, d.typography("fontFamily", entries...))
	}
	mono := d.typography("fontFamily", "code", "mono", "code-md")
	for _, t := range d.tokens {
		if sans == nil && t != mono && t.value != "" && strings.HasSuffix(tokenKey(t.path), ".fontfamily") {
			sans = t
		}
	}
	// A view cannot load fonts, so the design's may not be installed.
	if sans != nil {
		css.set("font-sans", sans.value+",system-ui,sans-serif")
	}
	if mono != nil {
		css.set("font-mono", mono.value+",ui-monospace,monospace")
	}
	css.setToken("font-weight-normal", d.typography("fontWeight", typeScale[0]...))
}

// typography returns a property of the first of the entries that has it.
func (d *design) typography(property string, entries ...string) *token {
	for _, entry := range entries {
		if t := d.first("typography."+entry+".", property); t != nil {
			return t
		}
	}
	return nil
}

var radii = [][]string{
	{"xs"}, {"sm", "small"}, {"md", "medium", "default", "base"}, {"lg", "large"}, {"xl"}, {"full", "pill"},
}

func (d *design) writeRounding(css *declarations) {
	for _, names := range radii {
		css.setToken("border-radius-"+names[0], d.first("rounded.", names...))
	}
}
