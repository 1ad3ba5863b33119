package mcpguard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/internal/loopback"
	"github.com/appweft/appweft/mcpguard/internal/redact"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
)

// Handler serves a guarded server over streamable HTTP: without sessions to
// clients of protocol 2026-07-28, and with them to older ones. It is safe for
// concurrent use. Call Close before [http.Server.Shutdown], which would
// otherwise wait for the clients' open streams.
type Handler struct {
	*Guard
	origins       *http.CrossOriginProtection
	public        bool         // a caller without a token has something to use
	authenticated http.Handler // route, behind the Verifier
	stateless     http.Handler
	stateful      http.Handler
}

// NewHandler guards server as [New] does, and returns its HTTP handler.
func NewHandler(server *mcp.Server, opts *Options) (*Handler, error) {
	g, err := newGuard(server, opts)
	if err != nil {
		return nil, err
	}
	h := &Handler{Guard: g, origins: http.NewCrossOriginProtection(), public: g.opts.hasPublic()}
	for _, origin := range g.opts.TrustedOrigins {
		if err := h.origins.AddTrustedOrigin(origin); err != nil {
			return nil, fmt.Errorf("mcpguard: TrustedOrigins: %w", err)
		}
	}
	h.authenticated = auth.RequireBearerToken(h.verify, g.opts.Bearer)(http.HandlerFunc(h.route))
	h.stateless, h.stateful = h.sdkHandler(true), h.sdkHandler(false)
	if g.sessions, err = newSessions(&g.opts); err != nil {
		return nil, err
	}
	if err := g.install(); err != nil {
		g.sessions.close()
		return nil, err
	}
	return h, nil
}

func (h *Handler) sdkHandler(stateless bool) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return h.server }, &mcp.StreamableHTTPOptions{
		Stateless:                    stateless,
		MaxRequestBodyBytes:          h.opts.MaxRequestBytes,
		PropagateRequestCancellation: true,
		// It would refuse authenticated callers behind a local proxy; admit covers it.
		DisableLocalhostProtection: true,
	})
}

// ServeHTTP serves the MCP endpoint, at whatever path it is mounted.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	p := &peer{guard: h.Guard, address: r.RemoteAddr, host: r.Host, target: r.RequestURI}
	rw := &response{ResponseWriter: w, peer: p}
	h.admit(rw, r.WithContext(context.WithValue(r.Context(), peerKey{}, p)), p)

	if id := r.Header.Get(sessionHeader); id != "" && r.Method == http.MethodDelete && rw.status == http.StatusNoContent {
		h.sessions.store.Delete(id) // the SDK accepted it
	}
	if rw.status >= http.StatusBadRequest && !p.dispatched.Load() {
		h.report(r.Context(), RequestEvent{
			RequestID: requestID(r.Header), Method: "unknown", Start: start, Duration: time.Since(start),
			Outcome: outcomeRejected, Code: rw.code(), Status: rw.status,
		}, nil)
	}
}

// admit decides who gets in.
func (h *Handler) admit(w http.ResponseWriter, r *http.Request, p *peer) {
	switch o := &h.opts; {
	case h.crossOrigin(r):
		http.Error(w, "mcpguard: requests from this origin are not allowed", http.StatusForbidden)
	case h.cors(w, r):
		w.WriteHeader(http.StatusNoContent)
	case o.Verifier != nil && (r.Header.Get("Authorization") != "" || !h.public):
		h.authenticated.ServeHTTP(w, r)
	case auth.TokenInfoFromContext(r.Context()) != nil:
		h.route(w, r)
	case o.Verifier == nil && !o.AllowAnonymousRemote:
		if p.local = loopback.Caller(r); p.local {
			h.route(w, r)
		} else {
			refuseRemote(w)
		}
	case rebound(r) && !slices.Contains(o.TrustedOrigins, r.Header.Get("Origin")):
		http.Error(w, "mcpguard: requests from this origin are not allowed", http.StatusForbidden)
	default:
		h.route(w, r)
	}
}

// crossOrigin also checks a GET, which net/http takes to be harmless, but
// which here opens a stream of the server's messages.
func (h *Handler) crossOrigin(r *http.Request) bool {
	if r.Method == http.MethodGet {
		post := *r
		post.Method = http.MethodPost
		r = &post
	}
	return h.origins.Check(r) != nil
}

// cors lets a page of a trusted origin read the answer to r, and reports whether
// r is only a browser's question beforehand, which carries no token.
func (h *Handler) cors(w http.ResponseWriter, r *http.Request) (preflight bool) {
	origin := r.Header.Get("Origin")
	if origin == "" || !slices.Contains(h.opts.TrustedOrigins, origin) {
		return false
	}
	header := w.Header()
	header.Add("Vary", "Origin")
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", sessionHeader+", WWW-Authenticate, Retry-After")
	if r.Method != http.MethodOptions {
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	header.Set("Access-Control-Max-Age", "600")
	return true
}

// rebound reports whether r may come from a web page that has pointed its own
// domain name at this machine, and so passes for same-origin.
func rebound(r *http.Request) bool {
	listener, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return listener != nil && listener.IP.IsLoopback() && r.Header.Get("Origin") != "" && !loopback.Host(r.Host)
}

// verify keeps the Verifier's errors, which the SDK sends as they are, from the client.
func (h *Handler) verify(ctx context.Context, token string, r *http.Request) (*auth.TokenInfo, error) {
	info, err := h.opts.Verifier(ctx, token, r)
	switch {
	case err == nil:
		return info, nil
	case errors.Is(err, auth.ErrInvalidToken):
		return nil, auth.ErrInvalidToken
	case errors.Is(err, auth.ErrOAuth):
		return nil, auth.ErrOAuth
	}
	h.opts.Logger.ErrorContext(ctx, "mcpguard: the Verifier failed", "error", redact.Text(strings.ReplaceAll(err.Error(), token, "[redacted]")))
	return nil, errors.New("mcpguard: the token could not be verified")
}

// route passes an admitted request to the SDK's handler for its protocol.
func (h *Handler) route(w http.ResponseWriter, r *http.Request) {
	id := r.Header.Get(sessionHeader)
	// While calls drain, their sessions must still deliver answers and cancellations.
	if id == "" && h.calls.isShut() || !h.sessions.posts.enter() {
		unavailable(w, "mcpguard: the server is closing")
		return
	}
	leave := h.sessions.posts.leave
	if id != "" {
		_, unpin, _ := h.sessions.store.Pin(id)
		leave = func() { unpin(); h.sessions.posts.leave() }
	}
	if r.Method == http.MethodGet {
		leave() // an open stream is not work, or idle clients would fill the server
	} else {
		defer leave()
	}
	if r.Header.Get(versionHeader) >= statelessVersion {
		h.stateless.ServeHTTP(w, r)
	} else {
		h.stateful.ServeHTTP(w, r)
	}
}

// LoopbackOnly serves only programs on this machine, and answers others 403.
// A request that came through a reverse proxy is not one of them, as far as its
// Host or the proxy's headers show it.
func LoopbackOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if loopback.Caller(r) {
			next.ServeHTTP(w, r)
		} else {
			refuseRemote(w)
		}
	})
}

func refuseRemote(w http.ResponseWriter) {
	http.Error(w, "mcpguard: without authentication, only direct callers on the server's own machine are served", http.StatusForbidden)
}

func unavailable(w http.ResponseWriter, why string) {
	w.Header().Set("Retry-After", "2")
	http.Error(w, why, http.StatusServiceUnavailable)
}
