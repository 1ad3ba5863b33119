package web

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/net/html"
)

const linkAttributes = `" target="_blank" rel="noopener noreferrer">`

var markdownCases = map[string]string{
	"**a** ~~b~~ `<c>`\nd":          "<p><strong>a</strong> <del>b</del> <code>&lt;c&gt;</code><br>\nd</p>\n",
	"# a":                           "<h3>a</h3>\n",
	"List<T> or <b>":                "<p>List&lt;T&gt; or &lt;b&gt;</p>\n",
	"<script>\nx\n</script>":        "<pre>&lt;script&gt;\nx\n&lt;/script&gt;</pre>\n",
	"[a](https://a.example/?q=\"&)": `<p><a href="https://a.example/?q=%22&amp;` + linkAttributes + "a</a></p>\n",
	"![](https://a.example/)":       `<p><a href="https://a.example/` + linkAttributes + "image</a></p>\n",
	"![*a*](https://a.example/)":    `<p><a href="https://a.example/` + linkAttributes + "<em>a</em></a></p>\n",
	"<https://a.example/?a&lt;=1>":  `<p><a href="https://a.example/?a&amp;lt;=1` + linkAttributes + "https://a.example/?a&amp;lt;=1</a></p>\n",
	"| a |\n|-:|\n| <i> |":          "<table>\n<thead>\n<tr>\n<th align=\"right\">a</th>\n</tr>\n</thead>\n<tbody>\n<tr>\n<td align=\"right\">&lt;i&gt;</td>\n</tr>\n</tbody>\n</table>\n",
	"www.a.example":                 `<p><a href="http://www.a.example` + linkAttributes + "www.a.example</a></p>\n",
	"<x@a.example>":                 `<p><a href="mailto:x@a.example` + linkAttributes + "x@a.example</a></p>\n",
	"[a](JaVa&#115;cript:x) [b](data:text/html,x) [c](api/export) [d](//a.example) [e](http:x) <javascript:f>": "<p>a b c d e javascript:f</p>\n",
}

func TestMarkdown(t *testing.T) {
	for source, want := range markdownCases {
		assert.Equal(t, want, renderMarkdown(source), source)
	}
}

func TestABareURLEndsWhereTheProseGoesOn(t *testing.T) {
	for source, want := range map[string]string{
		"请访问 https://a.example/docs。然后登录。":     "https://a.example/docs",
		"见 https://a.example，谢谢":               "https://a.example",
		"See https://a.example/docs—it helps":  "https://a.example/docs",
		"**https://a.example/a**—the docs":     "https://a.example/a",
		"https://a.example。@b.example/":        "https://a.example",
		"(https://a.example:8/x_(y)?a=1&b#c).": "https://a.example:8/x_(y)?a=1&amp;b#c",
		"At www.a.example/Köln, then":          "http://www.a.example/K%C3%B6ln",
	} {
		assert.Contains(t, renderMarkdown(source), `href="`+want+`"`)
	}
}

func TestCostlyMarkdownIsShownAsWritten(t *testing.T) {
	for _, source := range []string{
		strings.Repeat("a\n\n", maxMarkdownBytes), strings.Repeat(">", 20_000), strings.Repeat("*a_ ", 10_000), strings.Repeat("[a](", 10_000),
		strings.Repeat("|a", 500) + "\n" + strings.Repeat("|-", 500) + strings.Repeat("\na", 500),
	} {
		assert.True(t, renderMarkdown(source) == "<pre>"+html.EscapeString(source)+"</pre>", "%.20s", source)
	}
	table := "| Name | Value |\n|-|-|\n" + strings.Repeat("| Aspen Freight, Denver | $12,000 |\n", 2000)
	report := strings.Repeat("## Part\n\n"+strings.Repeat("- **Aspen Freight** has grown, and [says so](https://a.example).\n", 30)+"\n", 50)
	assert.False(t, strings.Contains(renderMarkdown(table+"\n"+report), "<pre>"), "a long reply of the usual kind is rendered")
	assert.NotContains(t, renderMarkdown("[a]\n\n[a]: /x"), "<p>a</p>")
}

func FuzzMarkdownRunsAndLoadsNothing(f *testing.F) {
	for source := range markdownCases {
		f.Add(source)
	}
	f.Add("```\"><img src=x>\n```\n\n| a |\n|:-:|\n| <i> |\n\n3. > ***\n\n[r]\n\n[r]: https://a.example \"t\"")
	tags := regexp.MustCompile(`^(a|blockquote|br|code|del|em|h3|hr|li|ol|p|pre|strong|table|tbody|td|th|thead|tr|ul)$`)
	attributes := regexp.MustCompile(`^(href=(?i:https?://|mailto:)|class=language-|(target|rel|align|start)=)`)
	f.Fuzz(func(t *testing.T, source string) {
		for z := html.NewTokenizer(strings.NewReader(renderMarkdown(source))); z.Next() != html.ErrorToken; {
			if token := z.Token(); token.Type != html.TextToken {
				assert.Regexp(t, tags, token.Data)
				for _, attr := range token.Attr {
					assert.Regexp(t, attributes, attr.Key+"="+attr.Val)
				}
			}
		}
	})
}
