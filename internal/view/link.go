package view

import (
	"embed"
	"regexp"
	"slices"
	"strings"
)

//go:embed web/*.js web/*.css
var sources embed.FS

// The sources keep to a form that needs no JavaScript parser: named imports
// without renaming, top-level names that differ across modules, and no string
// that spans lines or holds a comment opener.
var (
	importStatement = regexp.MustCompile(`(?m)^import (?:\{[^}]*\} from )?"\./([\w-]+)\.js";$`)
	comment         = regexp.MustCompile(`(?m)/\*(?s:.*?)\*/ ?|^\s*//.*$`)
	cssSpace        = strings.NewReplacer(" {\n", "{", ";\n}\n", "}\n", ";\n", ";", ": ", ":", ",\n", ",", ", ", ",")
)

// A bundle is a style element and a script element.
type bundle struct{ style, script string }

// link joins the module called entry with everything that it imports.
func link(entry string) bundle {
	var css, js strings.Builder
	for _, name := range modules(entry) {
		js.WriteString(compact(importStatement.ReplaceAllString(source(name+".js"), "")))
		css.WriteString(cssSpace.Replace(compact(source(name + ".css"))))
	}
	// In a strict block, names stay private and a clash is a syntax error.
	return bundle{
		style:  "<style>\n" + css.String() + "</style>\n",
		script: "<script>\n\"use strict\";\n{\n" + js.String() + "}\n</script>\n",
	}
}

// modules lists entry and its imports, each after those that it depends on.
func modules(entry string) []string {
	var names []string
	for _, m := range importStatement.FindAllStringSubmatch(source(entry+".js"), -1) {
		for _, name := range modules(m[1]) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return append(names, entry)
}

// source returns a file of web, or nothing: not every module has styles.
func source(name string) string {
	data, _ := sources.ReadFile("web/" + name)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// compact drops comments, indentation, blank lines and export keywords.
func compact(code string) string {
	var out strings.Builder
	for line := range strings.Lines(comment.ReplaceAllString(code, "")) {
		if line = strings.TrimSpace(line); line != "" {
			out.WriteString(strings.TrimPrefix(line, "export "))
			out.WriteByte('\n')
		}
	}
	return out.String()
}
