package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/mcpapp"
)

// ErrUnreachable is matched by the error of [Connect] when no server answered,
// and not when one answered badly.
var ErrUnreachable = errors.New("target: the server is unreachable")

// lastLegacy is the last protocol revision that opens with "initialize".
const lastLegacy = "2025-11-25"

// Options configures [Connect]. Nil and zero fields mean the defaults.
type Options struct {
	// Protocol is the one revision to accept, such as "2026-07-28". By default
	// a URL is offered the newest. A command is first offered 2025-11-25, since
	// older programs hang or exit at the request that opens the newer ones.
	Protocol string
	// Transport carries HTTP requests. By default each session opens its own
	// connections, so that it tests DNS and TLS as a new client would.
	Transport http.RoundTripper
}

// link is the way to a server, which knows more about a failure than the SDK tells.
type link interface {
	transport() mcp.Transport
	// explain returns what went wrong below the protocol, if anything did.
	explain(err error, known secrets) *failure
	// close frees everything, and may be called more than once.
	close()
}

// failure is an error that is fit to be shown.
type failure struct {
	text string
	is   error
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.is }

// Session is a connection as a client that shows views would have it. Pass
// its errors to Explain, and what else the server says to Redact, before showing them.
type Session struct {
	*mcp.ClientSession
	ctx            context.Context
	link           link
	strict, listed func() secrets
}

// Connect opens a session, which ends with ctx at the latest. Close it in any
// case. The error is fit to be shown.
func Connect(ctx context.Context, server Server, opts *Options) (*Session, error) {
	if err := server.Validate(); err != nil {
		return nil, &failure{"not tried: " + printable(err.Error()), ErrUnreachable}
	}
	o := cmp.Or(opts, &Options{})
	s := &Session{
		ctx:    ctx,
		strict: sync.OnceValue(func() secrets { return server.secrets(true) }),
		listed: sync.OnceValue(func() secrets { return server.secrets(false) }),
	}
	connect := s.connectURL
	if server.Command != "" {
		connect = s.connectCommand
	}
	if err := connect(server, o); err != nil {
		return nil, err
	}
	if got := s.InitializeResult().ProtocolVersion; o.Protocol != "" && got != o.Protocol {
		s.Close()
		return nil, fmt.Errorf("it speaks protocol %s, not %s", got, o.Protocol)
	}
	return s, nil
}

func (s *Session) connectURL(server Server, o *Options) error {
	first := newHTTPLink(s.ctx, server, o.Transport)
	_, err := s.open(first, o.Protocol)
	if err != nil && !server.SSE && first.refusedPost() {
		server.SSE = true
		if _, sseErr := s.open(newHTTPLink(s.ctx, server, o.Transport), o.Protocol); sseErr == nil {
			return nil
		}
	}
	return err
}

func (s *Session) connectCommand(server Server, o *Options) error {
	attempt := func(protocol string) (refused bool, err error) {
		p, err := start(s.ctx, server)
		if err != nil {
			return false, &failure{"cannot start: " + err.Error(), ErrUnreachable}
		}
		return s.open(p, protocol)
	}
	refused, err := attempt(cmp.Or(o.Protocol, lastLegacy))
	if refused && o.Protocol == "" {
		_, err = attempt("")
	}
	return err
}

// open makes one attempt, and reports whether the server refused it in JSON-RPC.
func (s *Session) open(l link, protocol string) (refused bool, err error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "appweft", Version: "1"}, &mcp.ClientOptions{Capabilities: mcpapp.ClientCapabilities()})
	s.link = l
	if s.ClientSession, err = client.Connect(s.ctx, l.transport(), &mcp.ClientSessionOptions{ProtocolVersion: protocol}); err == nil {
		return false, nil
	}
	defer l.close()
	_, refused = errors.AsType[*jsonrpc.Error](err)
	return refused, s.Explain(err)
}

// Explain words an error of the session for an operator: on one line, with the
// HTTP status or the command's last output, and without secrets.
func (s *Session) Explain(err error) error {
	if err == nil {
		return nil
	}
	if f, explained := errors.AsType[*failure](err); explained {
		return f
	}
	if cause := context.Cause(s.ctx); cause != nil {
		text := cause.Error()
		if p, ok := s.link.(*process); ok {
			text += p.lastWords(s.strict())
		}
		return &failure{text, errors.Join(ErrUnreachable, s.ctx.Err())}
	}
	if f := s.link.explain(err, s.strict()); f != nil {
		return f
	}
	return &failure{text: s.strict().quote(err.Error())}
}

// Redact makes text from the server's listings fit to be shown.
func (s *Session) Redact(text string) string { return s.listed().quote(text) }

// Noisy reports whether a command has written anything but protocol messages to
// its standard output. They are skipped here, but break some clients.
func (s *Session) Noisy() bool {
	p, ok := s.link.(*process)
	return ok && p.noisy.Load()
}

// Close ends the session, and a command's process with those that it started.
func (s *Session) Close() error {
	defer s.link.close()
	return s.ClientSession.Close()
}

// Listing is what a server offers.
type Listing struct {
	Tools     []*mcp.Tool
	Resources []*mcp.Resource
	Prompts   []*mcp.Prompt
}

// AllTools returns every page of the server's tools. The error is fit to be shown.
func (s *Session) AllTools(ctx context.Context) ([]*mcp.Tool, error) {
	return collect(s, "tools", s.offers().Tools != nil, s.Tools(ctx, nil))
}

// List returns everything that the server offers. The error is fit to be shown.
func (s *Session) List(ctx context.Context) (l Listing, err error) {
	if l.Tools, err = s.AllTools(ctx); err != nil {
		return l, err
	}
	if l.Resources, err = collect(s, "resources", s.offers().Resources != nil, s.Resources(ctx, nil)); err != nil {
		return l, err
	}
	l.Prompts, err = collect(s, "prompts", s.offers().Prompts != nil, s.Prompts(ctx, nil))
	return l, err
}

func (s *Session) offers() *mcp.ServerCapabilities {
	return cmp.Or(s.InitializeResult().Capabilities, &mcp.ServerCapabilities{})
}

func collect[T any](s *Session, what string, offered bool, pages iter.Seq2[*T, error]) (all []*T, _ error) {
	const maxListed = 100_000 // stops a listing whose pages never end
	if !offered {
		return nil, nil
	}
	for item, err := range pages {
		if err == nil && len(all) == maxListed {
			err = fmt.Errorf("there are more than %d", maxListed)
		}
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", what, s.Explain(err))
		}
		if item != nil {
			all = append(all, item)
		}
	}
	return all, nil
}
