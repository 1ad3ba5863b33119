package web

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/appweft/appweft/internal/loopback"
	"github.com/appweft/appweft/internal/wire"
)

const (
	sandboxRoute = "/sandbox"
	// maxOrigins bounds each list that a view declares, which has to fit in a URL.
	maxOrigins = 32
)

// Sandbox returns a handler that serves only the frame around views, at any
// path. Use it if [Options.SandboxURL] leads to a server of its own. It holds
// no data and needs no sign-in.
func Sandbox() http.Handler { return http.HandlerFunc(serveSandbox) }

var sandboxPage = strings.Replace(mustRead("assets/sandbox.html"), "/*sandbox.js*/", mustRead("assets/sandbox.js"), 1)

// serveSandbox sends the outer frame under the policy that its query asks for.
// The view within inherits that policy and, having no origin of its own, can
// neither touch this frame nor load it again with another query.
func serveSandbox(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if !query.Has("page") {
		http.Error(w, "This address only frames apps. The page belongs on another host than web.Options.SandboxURL.", http.StatusNotFound)
		return
	}
	var csp wire.CSP
	for name, list := range lists(&csp) {
		*list = query[name]
	}
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", policy(allowedOrigins(csp)))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-DNS-Prefetch-Control", "off")
	header.Set("Referrer-Policy", "no-referrer")
	header.Del("X-Frame-Options") // a site's middleware may set it on everything
	_, _ = io.WriteString(w, sandboxPage)
}

// policy is that of MCP Apps without 'self', under which a view has nothing to load.
func policy(csp wire.CSP) string {
	list := func(origins []string) string { return cmp.Or(strings.Join(origins, " "), "'none'") }
	resources := strings.Join(append([]string{""}, csp.ResourceDomains...), " ")
	return strings.Join([]string{
		"default-src 'none'",
		"script-src 'unsafe-inline'" + resources,
		"style-src 'unsafe-inline'" + resources,
		"img-src data:" + resources,
		"media-src data:" + resources,
		"font-src " + list(csp.ResourceDomains),
		"connect-src " + list(csp.ConnectDomains),
		"frame-src " + list(csp.FrameDomains),
		"base-uri " + list(append([]string{"about:"}, csp.BaseURIDomains...)),
		"object-src 'none'",
		"form-action 'none'",
	}, "; ")
}

// lists names a policy's lists as the sandbox's query does.
func lists(csp *wire.CSP) map[string]*[]string {
	return map[string]*[]string{
		"connect": &csp.ConnectDomains, "resource": &csp.ResourceDomains, "frame": &csp.FrameDomains, "base": &csp.BaseURIDomains,
	}
}

// hostSource matches a host, or the subdomains of one, with an optional scheme,
// port and path. Keywords, bare schemes and "*" name no origin.
var hostSource = regexp.MustCompile(`(?i)^((https?|wss?)://)?(\*\.[a-z0-9-]+\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:(\d{1,5}|\*))?(/[a-z0-9._~%@/-]*)?$`)

// allowedOrigins leaves out whatever a server declared that is not an origin.
func allowedOrigins(csp wire.CSP) wire.CSP {
	for _, list := range lists(&csp) {
		kept := slices.DeleteFunc(slices.Clone(*list), func(s string) bool { return len(s) > 255 || !hostSource.MatchString(s) })
		*list = kept[:min(len(kept), maxOrigins)]
	}
	return csp
}

func parseSandboxURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.User != nil || u.Scheme != "https" && u.Scheme != "http" || strings.Contains(u.Host, "*") || !hostSource.MatchString(u.Host) {
		return nil, errors.New(`web: Options.SandboxURL must be an http or https URL with a host name, such as "https://views.example.net/"`)
	}
	if u.Scheme == "https" && u.Port() == "443" || u.Scheme == "http" && u.Port() == "80" {
		u.Host = u.Hostname() // as browsers send it
	}
	return u, nil
}

func (h *Handler) isSandbox(r *http.Request, route string) bool {
	return route == sandboxRoute || h.sandbox != nil && strings.EqualFold(r.Host, h.sandbox.Host)
}

// sandboxBase returns the sandbox's address for the page that r came from, or
// nil. Without a scheme it has that of the page.
func (h *Handler) sandboxBase(r *http.Request) *url.URL {
	if h.sandbox != nil {
		return new(*h.sandbox)
	}
	if !loopback.Host(r.Host) {
		return nil
	}
	page, other := url.URL{Host: r.Host}, "localhost"
	if strings.EqualFold(page.Hostname(), other) {
		other = "127.0.0.1"
	}
	if port := page.Port(); port != "" {
		other += ":" + port
	}
	return &url.URL{Host: other, Path: strings.TrimSuffix(sentPath(r), routeOf(r.URL.Path)) + sandboxRoute}
}

func (h *Handler) sandboxFor(r *http.Request, csp wire.CSP) (string, error) {
	u := h.sandboxBase(r)
	if u == nil {
		return "", errNoSandbox
	}
	query := url.Values{}
	for name, list := range lists(&csp) {
		query[name] = *list
	}
	u.RawQuery = query.Encode()
	return u.String(), nil
}
