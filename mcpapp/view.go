package mcpapp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/internal/textfile"
	"github.com/appweft/appweft/internal/view"
	"github.com/appweft/appweft/internal/wire"
)

// View is the page that shows a tool's results. The zero value is the built-in
// view of the tool's output type.
type View struct {
	// Type names a built-in app type, such as "data-grid", for an output type
	// of your own. Every result must then fit that type's schema.
	Type string
	// HTML is a complete page of your own, in one file. The comment
	// <!--appweft:runtime--> in it is replaced with the base styles and the
	// runtime script. It gets the theme either way.
	HTML string
	// CSP lists the origins that the page reaches. By default it reaches none.
	CSP CSP
	// Permissions lists the browser features that the page asks for.
	Permissions Permissions
	// Domain asks for a fixed origin, in the format that each host defines.
	Domain string
	// PrefersBorder asks for a border or for none. Nil leaves it to the host.
	PrefersBorder *bool
}

// CSP lists origins, such as "https://*.example.com", in four []string fields:
// ConnectDomains (fetch and WebSocket), ResourceDomains (scripts, styles,
// images, fonts and media), FrameDomains and BaseURIDomains.
type CSP = wire.CSP

// Permissions has the boolean fields Camera, Microphone, Geolocation and
// ClipboardWrite. A host is free to refuse them.
type Permissions = wire.Permissions

// viewTTL is how long a client may cache a view. Its URI pins its content.
const viewTTL = 24 * time.Hour

// A servedView is one page in each theme that it has had.
type servedView struct {
	viewSource
	name string
	uris []string // oldest first
}

// viewSource is everything but the theme that decides what a URI means.
type viewSource struct {
	appType, html string
	ui            string // the resource's _meta.ui, as JSON
}

func (v *servedView) uri() string { return v.uris[len(v.uris)-1] }

func (v View) source() (viewSource, error) {
	var r report
	if r.checkOrigins(v.CSP); len(r.findings) > 0 {
		return viewSource{}, fmt.Errorf("View.CSP: %s; %s", r.findings[0].Message, r.findings[0].Fix)
	}
	ui, err := json.Marshal(wire.ResourceUI{CSP: v.CSP, Permissions: v.Permissions, Domain: v.Domain, PrefersBorder: v.PrefersBorder})
	if err != nil || v.HTML == "" {
		return viewSource{appType: v.Type, ui: string(ui)}, err
	}
	page, err := textfile.Decode([]byte(v.HTML))
	if err != nil || !utf8.Valid(page) {
		return viewSource{}, errors.New("View.HTML is not UTF-8")
	}
	if !strings.Contains(string(page), "<") {
		return viewSource{}, errors.New("View.HTML holds no markup: it takes the page itself, not a path or a URL")
	}
	return viewSource{html: string(page), ui: string(ui)}, nil
}

func (s viewSource) render(theme *Theme, maxBytes int) (string, error) {
	page, builtIn := view.HTML(s.appType, theme.CSS())
	if !builtIn {
		page = view.Inline(s.html, theme.CSS())
	}
	if r := new(report); !r.checkSize(page, maxBytes) {
		return "", fmt.Errorf("%s; %s", r.findings[0].Message, r.findings[0].Fix)
	}
	return page, nil
}

// link returns the URI that a tool should carry. Tools with equal views share
// a resource, named after its app type or else the first of them.
func (a *Apps) link(toolName string, v View) (string, error) {
	source, err := v.source()
	if err != nil {
		return "", err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(a.views, func(v *servedView) bool { return v.viewSource == source })
	if i < 0 {
		page, err := source.render(a.theme, a.opts.MaxViewBytes)
		if err != nil {
			return "", err
		}
		i = len(a.views)
		a.views = append(a.views, &servedView{viewSource: source, name: a.freeName(cmp.Or(source.appType, toolName))})
		a.publish(a.views[i], page)
	}
	uri := a.views[i].uri()
	a.linked[uri] = a.views[i]
	return uri, nil
}

// freeName numbers a name that another view has, since access to a view goes by
// its name. The caller holds a.mu.
func (a *Apps) freeName(base string) string {
	name := base
	for n := 2; slices.ContainsFunc(a.views, func(v *servedView) bool { return v.name == name }); n++ {
		name = fmt.Sprint(base, "-", n)
	}
	return name
}

// publish makes a page the view's current version. The caller holds a.mu.
func (a *Apps) publish(v *servedView, page string) {
	sum := sha256.Sum256([]byte(v.ui + page))
	uri := fmt.Sprintf("%s%s/%x.html", wire.ViewURIs, url.PathEscape(v.name), sum[:8])
	meta := func() mcp.Meta { return mcp.Meta{wire.UIKey: json.RawMessage(v.ui)} }
	a.server.AddResource(
		&mcp.Resource{URI: uri, Name: v.name, MIMEType: wire.MIMEType, Size: int64(len(page)), Meta: meta()},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{
				TTLMs:    int(viewTTL.Milliseconds()),
				Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: wire.MIMEType, Text: page, Meta: meta()}},
			}, nil
		})
	if len(v.uris) > 0 {
		a.retired[v.uri()] = true
	}
	delete(a.retired, uri) // an earlier theme may have come back
	v.uris = append(slices.DeleteFunc(v.uris, func(old string) bool { return old == uri }), uri)
	if len(v.uris)-1 > a.opts.MaxOldViews {
		a.server.RemoveResources(v.uris[0])
		delete(a.retired, v.uris[0])
		v.uris = slices.Delete(v.uris, 0, 1)
	}
}
