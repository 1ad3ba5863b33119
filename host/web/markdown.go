package web

import (
	"html"
	"io"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer"
	mdhtml "github.com/yuin/goldmark/v2/renderer/html"
	"github.com/yuin/goldmark/v2/util"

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

// bareURL ends where prose may go on without a space, as Chinese does, or a dash.
// goldmark's default takes all that in, and may scan a line once for each bracket.
const bareURL = `[\w\p{Latin}-]+(\.[\w\p{Latin}-]+)+(:\d+)?([/?#][\w\p{Latin}/?#@!$&'()+,;=:%.~-]*)?`

var (
	markdownParser = parser.New(parser.WithDefaultParsers(false), parser.WithExtensions(withoutDefinitions{},
		extension.NewStrikethroughParser(), extension.NewTableParser(), extension.NewLinkifyParser(
			extension.WithURLRegexp(regexp.MustCompile(`^https?://`+bareURL)), extension.WithWWWRegexp(regexp.MustCompile(`^www\.`+bareURL)))))
	markdownRenderer = mdhtml.New(mdhtml.WithHardWraps(), mdhtml.WithExtensions(
		extension.NewStrikethroughHTMLRenderer(),
		extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
		untrusted{}))
)

// withoutDefinitions is CommonMark less its link definitions: they hide text,
// and one can be repeated without bound.
type withoutDefinitions struct{}

func (withoutDefinitions) ParserOptions(c *parser.Config) []parser.Option {
	definitions := reflect.TypeOf(parser.WithParagraphTransformers())
	return slices.DeleteFunc(parser.NewCommonMark().ParserOptions(c), func(o parser.Option) bool { return reflect.TypeOf(o) == definitions })
}

// renderMarkdown returns HTML that runs nothing and loads nothing.
func renderMarkdown(source string) string {
	var b strings.Builder
	if len(source) > maxMarkdownBytes || steps(source) > maxMarkdownSteps ||
		markdownRenderer.RenderStringSource(&b, source, markdownParser.ParseStringSource(source)) != nil {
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

func (untrusted) RendererOptions(*mdhtml.Config) (options []mdhtml.Option) {
	render := mdhtml.NodeRendererFunc(func(w io.Writer, source []byte, node ast.Node, entering bool, _ renderer.Context) (ast.WalkStatus, error) {
		part, end := around(node, source)
		if !entering {
			part = end
		}
		_, err := io.WriteString(w, part)
		return ast.WalkContinue, err
	})
	for _, kind := range []ast.NodeKind{ast.KindRawHTML, ast.KindHTMLBlock, ast.KindHeading, ast.KindLink, ast.KindImage, ast.KindAutoLink} {
		options = append(options, mdhtml.WithNodeRenderer(kind, render))
	}
	return options
}

// around returns what goes before and after a node's children.
func around(node ast.Node, source []byte) (before, after string) {
	switch n := node.(type) {
	case *ast.RawHTML:
		return html.EscapeString(n.Value.Value(source)), ""
	case *ast.HTMLBlock:
		return "<pre>" + html.EscapeString(n.Value.Str(source)), "</pre>\n"
	case *ast.Link:
		return link(n.Destination.Value(source))
	case *ast.Image:
		if before, after = link(n.Destination.Value(source)); unlabelled(n) {
			before += "image"
		}
		return before, after
	case *ast.AutoLink:
		before, after = link(n.Destination.Value(source))
		return before + html.EscapeString(n.Label.Value(source)), after
	}
	return "<h3>", "</h3>\n" // a reply's headings rank below the page's own
}

func unlabelled(image *ast.Image) bool {
	label, ok := image.FirstChild().(*ast.Text)
	return !image.HasChildren() || image.ChildCount() == 1 && ok && label.Value.IsEmpty()
}

func link(destination string) (before, after string) {
	target := html.UnescapeString(string(util.URLEscape([]byte(destination)))) // it writes & as an entity
	u, err := url.Parse(target)
	if err != nil || u.Scheme != "mailto" && (u.Host == "" || u.Scheme != "https" && u.Scheme != "http") {
		return "", ""
	}
	return `<a href="` + html.EscapeString(target) + `" target="_blank" rel="noopener noreferrer">`, "</a>"
}
