// Package upstreamtest runs an OAuth-protected HTTP API on loopback that fails
// when it is told to. Use it to test a client of an upstream API, or to give an
// example something to call; it needs no *testing.T.
//
// The server has a token endpoint for client credentials, rotating refresh
// tokens and device codes, a paged collection at /items and /graphql, and any
// routes that you add. It honours Idempotency-Key on every write.
//
// It keeps every token and key until it is closed, so it is not for production.
package upstreamtest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/appweft/appweft/internal/principal"
	"github.com/appweft/appweft/oauth"
)

// The one client that the server knows, and where its OAuth endpoints are.
const (
	ClientID     = "upstreamtest-client"
	ClientSecret = "upstreamtest-secret"
	TokenPath    = "/oauth/token"
	DevicePath   = "/oauth/device"
)

// Options tunes a [Server]. The zero value is ready for use.
type Options struct {
	// TokenLifetime is the life of an access token, in whole seconds. The default is an hour.
	TokenLifetime time.Duration
	// RevokeOnReuse ends a whole sign-in when one of its spent refresh tokens
	// comes back, as strict providers do. By default only that request is refused.
	RevokeOnReuse bool
	// DisableRotation lets a refresh token be used any number of times.
	DisableRotation bool
	// DisableAuth serves the API without a token.
	DisableAuth bool
	// Items is the size of the paged collection. The default is 25; negative is empty.
	Items int
}

// Stats counts what a [Server] has seen.
type Stats struct {
	Requests      int // to the API, whatever became of them
	Unauthorized  int // of those, answered 401 for want of a valid token
	Writes        int // of those, other than GET, HEAD or OPTIONS, that reached their handler
	Replays       int // of those, answered from the record of an Idempotency-Key
	Faults        int // requests to any endpoint that met a Fault
	TokenRequests int // to the token endpoint, whatever became of them
	Tokens        int // access tokens that the token endpoint issued
	Refreshes     int // of those, for a refresh token
	Reuses        int // spent refresh tokens that came back
}

// Server is a running API. It is safe for concurrent use.
type Server struct {
	// URL is the server's origin, such as "http://127.0.0.1:49152".
	URL string

	opts    Options
	routes  *http.ServeMux // the user's, which come first
	builtIn *http.ServeMux
	http    *http.Server
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	stats   Stats
	faults  []Fault
	access  map[string]accessToken
	refresh map[string]*refreshToken
	devices map[string]*device // by device code
	writes  map[writeKey]*writeRecord
}

// New starts a server on a free loopback port. Close it when done.
func New(opts *Options) (*Server, error) {
	o := *cmp.Or(opts, &Options{})
	o.TokenLifetime, o.Items = cmp.Or(o.TokenLifetime, time.Hour), max(0, cmp.Or(o.Items, 25))
	if o.TokenLifetime < time.Second || o.TokenLifetime%time.Second != 0 {
		return nil, errors.New("upstreamtest: Options.TokenLifetime is not a positive number of whole seconds")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("upstreamtest: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{
		URL: "http://" + listener.Addr().String(), opts: o, cancel: cancel,
		routes: http.NewServeMux(), builtIn: http.NewServeMux(),
		access: map[string]accessToken{}, refresh: map[string]*refreshToken{},
		devices: map[string]*device{}, writes: map[writeKey]*writeRecord{},
	}
	s.builtIn.HandleFunc("GET /items", s.listItems)
	s.builtIn.HandleFunc("POST /graphql", s.queryItems)
	s.builtIn.HandleFunc("GET /me", func(w http.ResponseWriter, r *http.Request) {
		WriteJSON(w, http.StatusOK, map[string]string{"principal": Principal(r)})
	})
	s.http = &http.Server{
		Handler: s, ReadHeaderTimeout: time.Minute, ConnState: s.track,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	s.running.Go(func() { _ = s.http.Serve(listener) })
	return s, nil
}

func (s *Server) track(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.running.Add(1)
	case http.StateClosed, http.StateHijacked:
		s.running.Done()
	}
}

// Close drops every connection, cancels the handlers and waits for them.
func (s *Server) Close() error {
	s.cancel()
	err := s.http.Close()
	s.running.Wait()
	return err
}

// Config returns a client configuration for this server, with the grant
// [oauth.ClientCredentials].
func (s *Server) Config() *oauth.Config {
	return &oauth.Config{
		Origins: []string{s.URL}, TokenURL: s.URL + TokenPath, DeviceAuthURL: s.URL + DevicePath,
		ClientID: ClientID, ClientSecret: ClientSecret,
	}
}

// Handle adds a route, in the syntax of [http.ServeMux], behind the server's
// faults, token check and Idempotency-Key handling. It hides a built-in route.
func (s *Server) Handle(pattern string, handler http.Handler) { s.routes.Handle(pattern, handler) }

// HandleFunc is [Server.Handle] for a function.
func (s *Server) HandleFunc(pattern string, handler http.HandlerFunc) { s.Handle(pattern, handler) }

// Principal tells a handler whose token the request carried: the name given to
// [Server.SignIn], or [ClientID] for client credentials.
func Principal(r *http.Request) string { return principal.From(r.Context()) }

// WriteJSON answers with a status and a JSON body.
func WriteJSON(w http.ResponseWriter, status int, body any) {
	data, err := json.Marshal(body)
	if err != nil {
		http.Error(w, "upstreamtest: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(data)
}

func writeError(w http.ResponseWriter, status int, code string) {
	WriteJSON(w, status, map[string]string{"error": code})
}

// Stats returns the counts so far.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stats
}

func (s *Server) count(counter *int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*counter++
}

// ServeHTTP answers a request without the network, as under testing/synctest.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	serve, isAPI := s.serveAPI, false
	switch r.URL.Path {
	case TokenPath:
		s.count(&s.stats.TokenRequests)
		serve = s.serveToken
	case DevicePath:
		serve = s.serveDevice
	default:
		s.count(&s.stats.Requests)
		isAPI = true
	}
	if fault, ok := s.nextFault(r, isAPI); ok {
		fault.serve(w, r, serve)
		return
	}
	serve(w, r)
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	name, ok := s.bearer(r)
	if !ok && !s.opts.DisableAuth {
		s.count(&s.stats.Unauthorized)
		w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
		writeError(w, http.StatusUnauthorized, "invalid_token")
		return
	}
	r = r.WithContext(principal.With(r.Context(), name))
	mux := s.routes
	if _, own := s.routes.Handler(r); own == "" {
		if _, pattern := s.builtIn.Handler(r); pattern != "" {
			mux = s.builtIn
		}
	}
	switch r.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions:
		mux.ServeHTTP(w, r)
	default:
		s.serveWrite(w, r, mux)
	}
}
