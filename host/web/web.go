// Package web puts a [host.Host] in a browser. Use it to serve a whole chat
// workspace, or only the JSON API and the <appweft-app> element for a page of
// your own.
//
// A [Handler] works under any path prefix, with or without [http.StripPrefix].
// With no options it serves only this machine, and needs no setup. To serve
// others, set [Options.Principal] and [Options.SandboxURL].
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/internal/loopback"
	"github.com/appweft/appweft/internal/principal"
)

// LocalPrincipal is the user of a Handler that has no [Options.Principal].
const LocalPrincipal = "local"

// Options configure a [Handler].
type Options struct {
	// Principal names the user who sent a request, from your own sign-in. An
	// error or an empty name is answered with 401. It is asked again while an
	// event stream is open, so that signing out ends the stream.
	//
	// If it is nil, only callers on this machine are served, as [LocalPrincipal].
	Principal func(*http.Request) (string, error)
	// SandboxURL is where browsers load the frame that holds each view, such as
	// "https://views.example.net/chat/". Its host must differ from the page's,
	// and should share no cookies with it. Route it to this Handler, which
	// serves nothing else under that host, or to [Sandbox].
	//
	// A page on a loopback address needs none: 127.0.0.1 and localhost serve as
	// each other's second origin.
	SandboxURL string

	// Title names the ready-made page. The default is "Workspace".
	Title string
	// Notice is a line of text that the page always shows.
	Notice string
	// MessageLog gives the page a log of the messages between view and host.
	MessageLog bool

	// MaxBodyBytes bounds a request. The default is 4 MiB.
	MaxBodyBytes int
	// MaxImportBytes bounds a file of threads instead, which is held in memory
	// several times over. The default is 64 MiB.
	MaxImportBytes int
	// MaxStreams bounds a principal's open event streams. The default is 1,024.
	MaxStreams int
	// MaxTurns bounds a principal's running turns, views' calls included. The
	// default is 64.
	MaxTurns int

	// Logger hears the cause of each failure that is not the caller's fault.
	Logger *slog.Logger
}

// Handler serves the page, the API and the sandbox. It is safe for concurrent use.
type Handler struct {
	host    *host.Host
	opts    Options
	sandbox *url.URL // nil without Options.SandboxURL
	page    []byte
	api     *http.ServeMux
	origins http.CrossOriginProtection
	hub     *hub
}

// New returns a Handler, which must be closed before the host is.
func New(h *host.Host, opts *Options) (*Handler, error) {
	if h == nil {
		return nil, errors.New("web: the host is nil")
	}
	o := *cmp.Or(opts, &Options{})
	if min(o.MaxBodyBytes, o.MaxImportBytes, o.MaxStreams, o.MaxTurns) < 0 {
		return nil, errors.New("web: Options.MaxBodyBytes, MaxImportBytes, MaxStreams and MaxTurns must not be negative")
	}
	o.MaxBodyBytes, o.MaxImportBytes = cmp.Or(o.MaxBodyBytes, 4<<20), cmp.Or(o.MaxImportBytes, 64<<20)
	o.MaxStreams, o.MaxTurns = cmp.Or(o.MaxStreams, 1024), cmp.Or(o.MaxTurns, 64)
	o.Title, o.Logger = cmp.Or(o.Title, "Workspace"), cmp.Or(o.Logger, slog.New(slog.DiscardHandler))

	handler := &Handler{host: h, opts: o, hub: newHub()}
	var err error
	if o.SandboxURL != "" {
		if handler.sandbox, err = parseSandboxURL(o.SandboxURL); err != nil {
			return nil, err
		}
	}
	if handler.page, err = renderPage(&o); err != nil {
		return nil, fmt.Errorf("web: %w", err)
	}
	handler.api = handler.routes()
	return handler, nil
}

// Close ends the event streams, cancels running turns and waits until they have
// stored what they had. It leaves the host open.
func (h *Handler) Close() error {
	h.hub.close()
	return nil
}

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	route := routeOf(r.URL.Path)
	switch {
	case h.opts.Principal == nil && !loopback.Caller(r):
		h.fail(w, r, errNotLocal)
	case h.isSandbox(r, route):
		serveSandbox(w, r)
	case strings.HasPrefix(route, "/api/"):
		h.serveAPI(w, r, route)
	case r.Method != http.MethodGet && r.Method != http.MethodHead, route == "":
		h.fail(w, r, errNoRoute)
	case route == "/":
		h.servePage(w, r)
	default:
		serveAsset(w, r, strings.TrimPrefix(route, "/"))
	}
}

// routeOf returns a path without the prefix that the handler is mounted under,
// or "" if it has no route. Routes are read from the end, so the prefix need
// not be known and may itself hold "/api/".
func routeOf(path string) string {
	path = "/" + strings.TrimPrefix(path, "/")
	start := max(strings.LastIndex(path, "/api/"), strings.LastIndex(path, "/assets/"))
	switch {
	case strings.HasSuffix(path, "/"):
		return "/"
	case strings.HasSuffix(path, sandboxRoute):
		return sandboxRoute
	case start >= 0:
		return path[start:]
	}
	return ""
}

// sentPath returns the path that the browser asked for, before any prefix was stripped.
func sentPath(r *http.Request) string {
	if sent, err := url.ParseRequestURI(r.RequestURI); err == nil {
		return sent.Path
	}
	return r.URL.Path
}

func (h *Handler) serveAPI(w http.ResponseWriter, r *http.Request, route string) {
	// Reads are checked as writes are: another site has no use for them either.
	if h.origins.Check(&http.Request{Method: http.MethodPost, Host: r.Host, Header: r.Header, URL: r.URL}) != nil {
		h.fail(w, r, errCrossOrigin)
		return
	}
	who, err := h.identify(r)
	if err != nil {
		h.fail(w, r, err)
		return
	}
	routed := r.WithContext(context.WithValue(principal.With(r.Context(), who), sentKey{}, r))
	routed.URL = &url.URL{Path: route, RawQuery: r.URL.RawQuery}
	h.api.ServeHTTP(w, routed)
}

// sentKey holds the request as it arrived, before its path was cut to a route.
type sentKey struct{}

func (h *Handler) identify(r *http.Request) (string, error) {
	if h.opts.Principal == nil {
		return LocalPrincipal, nil
	}
	who, err := h.opts.Principal(r)
	if err != nil || who == "" {
		h.opts.Logger.DebugContext(r.Context(), "a request has no principal", "error", err)
		return "", errSignedOut
	}
	return who, nil
}
