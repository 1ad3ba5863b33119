package mcpapp

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/appweft/appweft/internal/finding"
	"github.com/appweft/appweft/internal/wire"
)

// The lists of a CSP, as the wire names them.
const (
	connectList  = "connectDomains"
	resourceList = "resourceDomains"
	frameList    = "frameDomains"
	baseList     = "baseUriDomains"
)

func cspList(csp wire.CSP, name string) []string {
	switch name {
	case connectList:
		return csp.ConnectDomains
	case resourceList:
		return csp.ResourceDomains
	case frameList:
		return csp.FrameDomains
	}
	return csp.BaseURIDomains
}

// originSyntax is a CSP host source: scheme, wildcard, host, port and path.
var originSyntax = regexp.MustCompile(
	`^(?i)(?:(https?|wss?)://)?(\*\.)?([a-z0-9-]+(?:\.[a-z0-9-]+)*)(?::(\d+|\*))?(/[\w./~%@+-]*)?$`)

func (r *report) checkOrigins(csp wire.CSP) {
	for _, list := range []string{connectList, resourceList, frameList, baseList} {
		for _, origin := range cspList(csp, list) {
			if !originSyntax.MatchString(origin) {
				r.fail("csp-origin", fmt.Sprintf("%s holds %q, which is not an origin", list, origin),
					"write it like https://api.example.com or https://*.example.com")
			}
		}
	}
}

// allows reports whether a declared origin covers a URL, as a browser decides.
func allows(origin string, u *url.URL) bool {
	m := originSyntax.FindStringSubmatch(origin)
	if m == nil {
		return false
	}
	scheme, wildcard, name, port, path := strings.ToLower(m[1]), m[2] != "", strings.ToLower(m[3]), m[4], m[5]
	host, usual := strings.ToLower(u.Hostname()), "80"
	if u.Scheme == "https" || u.Scheme == "wss" {
		usual = "443"
	}
	scheme = cmp.Or(scheme, "http")
	return (u.Scheme == scheme || u.Scheme == scheme+"s") &&
		(!wildcard && host == name || wildcard && strings.HasSuffix(host, "."+name)) &&
		(port == "*" || cmp.Or(port, usual) == cmp.Or(u.Port(), usual)) &&
		(len(path) <= 1 || path == u.Path || strings.HasSuffix(path, "/") && strings.HasPrefix(u.Path, path))
}

func (r *report) checkSize(page string, limit int) bool {
	if limit >= 0 && len(page) > limit {
		r.fail("view-size", fmt.Sprintf("the view is %d bytes, over the limit of %d", len(page), limit),
			"shrink it, or raise MaxViewBytes")
		return false
	}
	return true
}

// maxPerRule keeps a page with thousands of one fault from flooding a report.
const maxPerRule = 20

// failAt reports a fault at a byte offset of the page.
func (r *report) failAt(page string, offset int, rule, message, fix string) {
	f := r.add(finding.Error, rule, message, fix)
	before := page[:min(offset, len(page))]
	f.File, f.Subject = r.subject, ""
	f.Line = strings.Count(before, "\n") + 1
	f.Column = len(before) - strings.LastIndexByte(before, '\n')
}

const maxFrameDepth = 4

// A pageScan finds what a page would load, and checks it against the CSP.
type pageScan struct {
	*report
	page     string
	csp      wire.CSP
	base     *url.URL
	offset   int // of the current token
	frames   int // how many srcdoc attributes enclose it
	reported map[string]bool
}

func (r *report) checkDocument(page string, csp wire.CSP) {
	if !utf8.ValidString(page) {
		r.fail("view-html", "the view is not UTF-8", "")
		return
	}
	s := &pageScan{report: r, page: page, csp: csp, reported: map[string]bool{}}
	if doctype, elements := s.scan(page); !elements {
		r.fail("view-html", "the view is not an HTML document", "")
	} else if !doctype {
		r.warn("view-html", "the view has no doctype, so browsers lay it out in quirks mode", "open it with <!doctype html>")
	}
}

func (s *pageScan) scan(page string) (doctype, elements bool) {
	tokens := html.NewTokenizer(strings.NewReader(page))
	var open html.Token // the element whose text comes next
	start := 0
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		end := start + len(tokens.Raw())
		if s.frames == 0 {
			s.offset = start
		}
		switch kind {
		case html.DoctypeToken:
			doctype = true
		case html.StartTagToken, html.SelfClosingTagToken:
			open, elements = tokens.Token(), true
			s.element(open)
		case html.TextToken:
			s.text(open, page[start:end])
		case html.EndTagToken:
			open = html.Token{}
		}
		start = end
	}
	return doctype, elements
}

func attribute(t html.Token, name string) string {
	if i := slices.IndexFunc(t.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
		return t.Attr[i].Val
	}
	return ""
}

var loadingLink = regexp.MustCompile(`(?i)stylesheet|preload|prefetch`)

func (s *pageScan) element(t html.Token) {
	for _, a := range t.Attr {
		switch t.Data + " " + a.Key {
		case "script src", "img src", "source src", "video src", "video poster", "audio src", "track src",
			"input src", "image href", "image xlink:href", "use href", "use xlink:href":
			s.need(resourceList, a.Val, 0)
		case "img srcset", "source srcset":
			for _, m := range srcsetURL.FindAllStringSubmatch(a.Val, -1) {
				s.need(resourceList, strings.TrimSuffix(m[1], ","), 0)
			}
		case "link href":
			if loadingLink.MatchString(attribute(t, "rel")) {
				s.need(resourceList, a.Val, 0)
			}
		case "iframe src", "frame src":
			s.need(frameList, a.Val, 0)
		case "iframe srcdoc": // it inherits the policy
			if s.frames++; s.frames <= maxFrameDepth {
				s.scan(a.Val)
			}
			s.frames--
		case "base href":
			if u, err := url.Parse(a.Val); err == nil && u.Host != "" {
				s.need(baseList, a.Val, 0)
				s.base = u
			}
		case "object data", "embed src":
			s.once(0, "view-blocked", "hosts never load <"+t.Data+">", "")
		}
		if a.Key == "style" {
			s.search(a.Val, stylePatterns)
		} else if strings.HasPrefix(a.Key, "on") {
			s.search(a.Val, scriptPatterns)
		}
	}
}

// A loadPattern finds a URL in CSS or JavaScript. Each opens with a literal,
// which lets the search skip through a large bundle.
type loadPattern struct {
	list string
	re   *regexp.Regexp
}

const cssURL = `\(\s*("[^"]*"|'[^']*'|[^)\s]*)`

const quotedURL = "\\s*[\"'`]((?:https?:|wss?:)?//[\\w.-]+(?::\\d+)?(?:/[^\"'`\\s$]*|[\"'`?]))"

var (
	srcsetURL     = regexp.MustCompile(`[\s,]*(\S*[^\s,])(?:\s+[^\s,]+)?`)
	cssComment    = regexp.MustCompile(`(?s)/\*.*?\*/`)
	stylePatterns = []loadPattern{
		{resourceList, regexp.MustCompile(`url` + cssURL)},
		{resourceList, regexp.MustCompile(`URL` + cssURL)},
		{resourceList, regexp.MustCompile(`@import\s*("[^"]*"|'[^']*')`)},
	}
	scriptPatterns = []loadPattern{
		{connectList, regexp.MustCompile(`fetch\(` + quotedURL)},
		{connectList, regexp.MustCompile("fetch\\(\\s*[\"'`](\\.{0,2}/\\w[^\"'`\\s$]*)")},
		{connectList, regexp.MustCompile(`WebSocket\(` + quotedURL)},
		{connectList, regexp.MustCompile(`EventSource\(` + quotedURL)},
		{connectList, regexp.MustCompile(`sendBeacon\(` + quotedURL)},
		{connectList, regexp.MustCompile(`\.open\(\s*["'](?i:get|post|put|patch|delete|head)["']\s*,` + quotedURL)},
		{resourceList, regexp.MustCompile(`import\s*\(?` + quotedURL)},
		{resourceList, regexp.MustCompile(`from` + quotedURL)},
		{resourceList, regexp.MustCompile(`from\s*("\.{0,2}/[^"/]\S*\.m?js"|'\.{0,2}/[^'/]\S*\.m?js')`)},
	}
	importMapPatterns = []loadPattern{{resourceList, regexp.MustCompile(`:` + quotedURL)}}
)

func (s *pageScan) text(parent html.Token, text string) {
	switch kind := strings.ToLower(attribute(parent, "type")); {
	case parent.Data == "style":
		blank := func(comment string) string { return strings.Repeat(" ", len(comment)) }
		s.search(cssComment.ReplaceAllStringFunc(text, blank), stylePatterns)
	case parent.Data != "script":
	case kind == "importmap":
		s.search(text, importMapPatterns)
	case kind == "" || kind == "module" || strings.Contains(kind, "javascript"):
		s.search(text, scriptPatterns)
	}
}

func (s *pageScan) search(text string, patterns []loadPattern) {
	for _, p := range patterns {
		for _, m := range p.re.FindAllStringSubmatchIndex(text, -1) {
			s.need(p.list, strings.Trim(text[m[2]:m[3]], "\"'`"), m[2])
		}
	}
}

// need checks one reference, found at an offset within the current token.
// Messages leave out the query and user part, where secrets travel.
func (s *pageScan) need(list, ref string, at int) {
	ref = strings.TrimSpace(ref)
	u, err := url.Parse(ref)
	if err != nil || ref == "" || ref[0] == '#' || slices.Contains([]string{"data", "blob", "about"}, u.Scheme) {
		return
	}
	if s.base != nil {
		u = s.base.ResolveReference(u)
	}
	if u.Host == "" {
		s.once(at, "view-relative", fmt.Sprintf("%q cannot load, because a view is a single file", u.Path), "inline it, or give a full URL and declare its origin")
		return
	}
	u.Scheme = cmp.Or(u.Scheme, "https")
	if !slices.ContainsFunc(cspList(s.csp, list), func(origin string) bool { return allows(origin, u) }) {
		s.once(at, "view-origin", fmt.Sprintf("the view reaches %s://%s without declaring it", u.Scheme, u.Host),
			"add it to csp."+list)
	}
}

func (s *pageScan) once(at int, rule, message, fix string) {
	if key := message + fix; !s.reported[key] && len(s.reported) < maxPerRule {
		s.reported[key] = true
		s.failAt(s.page, s.offset+at, rule, message, fix)
	}
}
