// Package view holds the pages of the built-in app types and the browser
// runtime that they share. Servers and hosts both serve them.
//
// The sources are the ES modules in web. A page is one module, everything it
// imports, and the style sheet of the same name as each, in one document.
package view

import (
	"strings"
	"sync"

	"golang.org/x/net/html"
)

// marker is the text of the comment that asks for the runtime.
const marker = "appweft:runtime"

// pages maps each built-in app type to the title of its page.
var pages = map[string]string{
	"analytics":   "Analytics",
	"calendar":    "Calendar",
	"dashboard":   "Dashboard",
	"data-grid":   "Data grid",
	"detail-card": "Details",
	"form":        "Form",
	"pipeline":    "Pipeline",
	"timeline":    "Timeline",
	"workflow":    "Workflow",
}

// bundles links each page, and the runtime alone, on first use.
var bundles = func() map[string]func() bundle {
	m := map[string]func() bundle{"runtime": linkOnce("runtime")}
	for appType := range pages {
		m[appType] = linkOnce(appType)
	}
	return m
}()

func linkOnce(entry string) func() bundle {
	return sync.OnceValue(func() bundle { return link(entry) })
}

// HTML returns the self-contained page of a built-in app type, and whether
// there is such a type. themeCSS, which may be empty, follows the default
// styles, so its variables win over them.
func HTML(appType, themeCSS string) (string, bool) {
	title, ok := pages[appType]
	if !ok {
		return "", false
	}
	b := bundles[appType]()
	return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>` + title + "</title>\n" + b.style + theme(themeCSS) + "</head>\n<body>\n" + b.script + "</body>\n</html>\n", true
}

// Inline replaces the first <!--appweft:runtime--> comment of a page with the
// base styles, the theme and the runtime script. A page without that comment
// gets only the theme, at the end of its head.
func Inline(page, themeCSS string) string {
	start, end := insertionPoint(page)
	if start == end {
		return page[:start] + theme(themeCSS) + page[end:]
	}
	b := bundles["runtime"]()
	return page[:start] + b.style + theme(themeCSS) + b.script + page[end:]
}

// insertionPoint returns the extent of the marker comment or, failing that, an
// empty extent where the head ends. It tokenizes because bundled scripts often
// hold such tags in strings.
func insertionPoint(page string) (start, end int) {
	headEnd := len(page)
	for z := html.NewTokenizer(strings.NewReader(page)); ; {
		kind := z.Next()
		start, end = end, end+len(z.Raw())
		switch kind {
		case html.ErrorToken:
			return headEnd, headEnd
		case html.CommentToken:
			if strings.TrimSpace(string(z.Text())) == marker {
				return start, end
			}
		case html.StartTagToken, html.EndTagToken:
			name, _ := z.TagName()
			if string(name) == "body" || string(name) == "head" && kind == html.EndTagToken {
				headEnd = min(headEnd, start)
			}
		}
	}
}

// theme wraps css in a style element that no content of css can close.
func theme(css string) string {
	if css == "" {
		return ""
	}
	return "<style>" + strings.ReplaceAll(css, "<", `\3c `) + "</style>\n"
}
