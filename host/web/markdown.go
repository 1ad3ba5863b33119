package web

import (
	"html"
	"net/url"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	mdhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"

	"github.com/appweft/appweft/host/thread"
)

// Some Markdown takes time quadratic in the size of a block. A reply beyond
// these limits is shown as it was written.
const (
	maxMarkdownBytes = 256 << 10
	maxMarkdownSteps = 1 << 27
	stepsPerCell     = 1 << 11
)

// message is a stored message with, if the assistant wrote it, its text as HTML.
type message struct {
	thread.Message
	HTML string `json:"html,omitempty"`
}

// text continues a reply. HTML, if it is there, is all of the reply so far.
type text struct {
	Text string `json:"text"`
	HTML string `json:"html,omitempty"`
}

func present(msg thread.Message) message {
	if msg.Role != thread.RoleAssistant {
		return message{Message: msg}
	}
	return message{msg, renderMarkdown(msg.Text)}
}

var markdown = goldmark.New(
	// Without link definitions: they hide text, and one can be repeated without bound.
	goldmark.WithParser(parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...), parser.WithInlineParsers(parser.DefaultInlineParsers()...))),
	goldmark.WithExtensions(extension.Strikethrough, extension.Linkify,
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
	goldmark.WithRendererOptions(mdhtml.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(untrusted{}, 0))),
)

// renderMarkdown returns HTML that runs nothing and loads nothing.
func renderMarkdown(source string) string {
	var b strings.Builder
	if len(source) > maxMarkdownBytes || steps(source) > maxMarkdownSteps || markdown.Convert([]byte(source), &b) != nil {
		return "<pre>" + html.EscapeString(source) + "</pre>"
	}
	return b.String()
}

// steps estimates the parser's work at its worst: each mark may make it scan its
// whole block, and each row of a table is padded to the widest.
func steps(source string) (total int64) {
	var size, marks, rows, columns int64
	for line := range strings.Lines(source + "\n\n") {
		if strings.Trim(line, " \t\r\n") == "" {
			total += size*marks + rows*columns*stepsPerCell
			size, marks, rows, columns = 0, 0, 0, 0
			continue
		}
		for _, mark := range []string{">", "<", "*", "_", "~", "[", "`", "- ", "+ ", ". ", ") "} {
			marks += int64(strings.Count(line, mark))
		}
		size, rows, columns = size+int64(len(line)), rows+1, max(columns, int64(strings.Count(line, "|")))
	}
	return total
}

// untrusted renders the nodes that a model must not control. Markup stays text,
// and an image becomes a link, since fetching it could carry data away.
type untrusted struct{}

func (untrusted) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindRawHTML, ast.KindHTMLBlock, ast.KindHeading, ast.KindLink, ast.KindImage, ast.KindAutoLink} {
		r.Register(kind, func(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
			part, end := around(node, source)
			if !entering {
				part = end
			}
			_, err := w.WriteString(part)
			return ast.WalkContinue, err
		})
	}
}

// around returns what goes before and after a node's children.
func around(node ast.Node, source []byte) (before, after string) {
	switch n := node.(type) {
	case *ast.RawHTML:
		return html.EscapeString(string(n.Segments.Value(source))), ""
	case *ast.HTMLBlock:
		if n.HasClosure() {
			after = html.EscapeString(string(n.ClosureLine.Value(source)))
		}
		return "<pre>" + html.EscapeString(string(n.Lines().Value(source))), after + "</pre>\n"
	case *ast.Link:
		return link(util.URLEscape(n.Destination, true))
	case *ast.Image:
		if before, after = link(util.URLEscape(n.Destination, true)); !n.HasChildren() {
			before += "image"
		}
		return before, after
	case *ast.AutoLink:
		target := util.URLEscape(n.URL(source), false)
		if n.AutoLinkType == ast.AutoLinkEmail {
			target = append([]byte("mailto:"), target...)
		}
		before, after = link(target)
		return before + html.EscapeString(string(n.Label(source))), after
	}
	return "<h3>", "</h3>\n" // a reply's headings rank below the page's own
}

func link(target []byte) (before, after string) {
	u, err := url.Parse(string(target))
	if err != nil || u.Scheme != "mailto" && (u.Host == "" || u.Scheme != "https" && u.Scheme != "http") {
		return "", ""
	}
	return `<a href="` + html.EscapeString(string(target)) + `" target="_blank" rel="noopener noreferrer">`, "</a>"
}
