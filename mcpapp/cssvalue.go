package mcpapp

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mazznoer/csscolorparser"
)

// A valueKind rewrites a token as CSS. Each is an allow-list, so nothing that
// could end a declaration, a rule or a style element ever passes.
type valueKind struct {
	name string
	css  func(string) (string, bool)
}

var (
	colorKind      = valueKind{"a CSS colour", cssColor}
	lengthKind     = valueKind{"a length in px, em or rem", cssLengths}
	lineHeightKind = valueKind{"a number or a length", cssLineHeight}
	weightKind     = valueKind{"a font weight from 1 to 1000", cssWeight}
	familyKind     = valueKind{"a list of font names", cssFamilies}
)

// kind reports false for a token that has no CSS form here.
func (t *token) kind() (valueKind, bool) {
	group, _, _ := strings.Cut(t.path, ".")
	switch group {
	case "colors":
		return colorKind, true
	case "rounded", "spacing":
		return lengthKind, true
	}
	switch tokenKey(t.name()) {
	case "backgroundcolor", "textcolor":
		return colorKind, true
	case "fontsize", "letterspacing", "rounded", "padding", "size", "height", "width":
		return lengthKind, true
	case "lineheight":
		return lineHeightKind, true
	case "fontweight":
		return weightKind, true
	case "fontfamily":
		return familyKind, true
	}
	return valueKind{}, false
}

func cssColor(value string) (string, bool) {
	c, err := csscolorparser.Parse(value)
	return c.Clamp().HexString(), err == nil
}

var dimension = regexp.MustCompile(`^(-?(?:\d*\.)?\d+)(px|r?em|%)?$`)

// cssLengths takes up to four lengths, as padding does. A bare number is px.
func cssLengths(value string) (string, bool) {
	parts := strings.Fields(strings.ToLower(value))
	for i, part := range parts {
		m := dimension.FindStringSubmatch(part)
		if m == nil {
			return "", false
		}
		if m[2] == "" {
			parts[i] += "px"
		}
	}
	return strings.Join(parts, " "), len(parts) <= 4
}

func cssLineHeight(value string) (string, bool) {
	value = strings.ToLower(value)
	return value, value == "normal" || dimension.MatchString(value)
}

func cssWeight(value string) (string, bool) {
	value = strings.ToLower(value)
	n, err := strconv.Atoi(value)
	return value, value == "normal" || value == "bold" || err == nil && 1 <= n && n <= 1000
}

var genericFamilies = []string{
	"serif", "sans-serif", "monospace", "cursive", "fantasy", "system-ui", "-apple-system",
	"ui-serif", "ui-sans-serif", "ui-monospace", "ui-rounded",
}

func cssFamilies(value string) (string, bool) {
	foreign := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune(" -_.+", r)
	}
	names := strings.Split(value, ",")
	for i, name := range names {
		name = strings.Trim(name, ` "'`)
		switch lower := strings.ToLower(name); {
		case name == "" || strings.ContainsFunc(name, foreign):
			return "", false
		case slices.Contains(genericFamilies, lower):
			names[i] = lower
		default:
			names[i] = `"` + name + `"`
		}
	}
	return strings.Join(names, ","), true
}

// cssName turns a token's path into kebab case.
func cssName(path string) string {
	var b strings.Builder
	previous := '-'
	for _, r := range path {
		switch {
		case !unicode.IsLetter(r) && !unicode.IsDigit(r):
			r = '-'
		case unicode.IsUpper(r) && unicode.IsLower(previous):
			b.WriteByte('-')
		}
		b.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return b.String()
}
