// Package oauth keeps the access tokens for an upstream API fresh: the
// application's own, or one for each principal.
//
// Use it in place of a token source from golang.org/x/oauth2 when callers have
// deadlines, tokens get revoked, or several processes share a rotating refresh
// token. [Transport] adds the tokens to HTTP requests. Package upstream does
// the same and adds retries, breakers and limits.
package oauth

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"

	"github.com/appweft/appweft/internal/httpx"
	"github.com/appweft/appweft/internal/principal"
)

// WithPrincipal returns a context whose requests are made for the named
// principal. Inside a tool handler, mcpguard has done this already.
func WithPrincipal(ctx context.Context, name string) context.Context {
	return principal.With(ctx, name)
}

// Source hands out access tokens. It is safe for concurrent use, and runs a
// goroutine only while a token is being renewed or saved.
type Source struct {
	config   Config
	opts     Options
	origins  []*url.URL
	prefix   string
	provider *provider
	clock    wallClock

	shared  *entry   // the only entry, unless the grant is PerPrincipal
	entries sync.Map // principal -> *entry

	mu      sync.Mutex // guards count and lost, and orders Close with workers.Go
	count   int
	lost    error // why Close could not save a token
	closed  chan struct{}
	workers sync.WaitGroup
}

// New returns a source for the client that config describes. It contacts
// nobody until a token is asked for.
func New(config Config, opts *Options) (*Source, error) {
	origins, err := config.check()
	if err != nil {
		return nil, err
	}
	o, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	config.Scopes, config.Params = slices.Clone(config.Scopes), maps.Clone(config.Params)
	s := &Source{
		config: config, opts: o, origins: origins, prefix: config.keyPrefix(o.Name),
		provider: newProvider(config, o), closed: make(chan struct{}),
	}
	s.clock.init()
	if config.Grant != PerPrincipal {
		s.shared = &entry{key: s.prefix}
	}
	return s, nil
}

// Token returns a valid access token for the context's principal. The token is
// shared and must not be changed; it never holds the refresh token.
//
// A token that is due is renewed in the background and served meanwhile.
// Without one, callers wait for a single renewal and share its result. A
// caller whose context ends gets the context's error, and the renewal goes on.
// A failed renewal is a [*TokenError].
func (s *Source) Token(ctx context.Context) (*oauth2.Token, error) {
	e, err := s.entry(ctx)
	if err != nil {
		return nil, err
	}
	if c := e.current.Load(); c != nil && s.clock.unixNano() < c.look.Load() {
		return &c.token, nil
	}
	for {
		token, f, err := s.join(ctx, e)
		if f == nil {
			return token, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-f.done:
		}
		if f.token != nil || f.err != nil {
			return f.token, f.err
		}
	}
}

// join starts a renewal if one is due. It returns a token or an error that the
// caller can have at once, or else the flight to wait for.
func (s *Source) join(ctx context.Context, e *entry) (*oauth2.Token, *flight, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now, c := time.Now(), e.current.Load()
	if c != nil && now.UnixNano() < c.look.Load() {
		return &c.token, nil, nil
	}
	var err error
	if e.failure != nil && now.Before(e.failure.retryAt) {
		err = e.failure
	} else if e.flight == nil {
		err = s.start(ctx, e)
	}
	switch {
	case c != nil && now.UnixNano() < c.expires:
		return &c.token, nil, nil
	case err != nil:
		return nil, nil, err
	}
	return nil, e.flight, nil
}

// start begins a renewal that no caller can cancel. The entry is locked.
func (s *Source) start(ctx context.Context, e *entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.closed:
		return ErrClosed
	default:
	}
	e.flight = e.newFlight()
	r := &renewal{Source: s, entry: e, flight: e.flight}
	s.workers.Go(func() { r.run(context.WithoutCancel(ctx)) })
	return nil
}

// Invalidate reports that the API rejected token, so that the next call to
// [Source.Token] renews it. Reports of a token already replaced do nothing.
func (s *Source) Invalidate(ctx context.Context, token *oauth2.Token) {
	e, err := s.entry(ctx)
	if err != nil || token == nil {
		return
	}
	if c := e.current.Load(); c != nil && c.token.AccessToken == token.AccessToken {
		e.current.CompareAndSwap(c, nil)
	}
}

// Covers reports whether u is on one of [Config.Origins].
func (s *Source) Covers(u *url.URL) bool {
	return slices.ContainsFunc(s.origins, func(origin *url.URL) bool { return httpx.SameOrigin(origin, u) })
}

// Grant returns [Config.Grant].
func (s *Source) Grant() Grant { return s.config.Grant }

// TokenSource adapts s for code that takes an [oauth2.TokenSource]. It acts for
// the principal of ctx, and keeps working after ctx has ended. Such code cannot
// report a rejected token or keep to Config.Origins, so prefer [Transport].
func (s *Source) TokenSource(ctx context.Context) oauth2.TokenSource {
	return boundSource{s, context.WithoutCancel(ctx)}
}

type boundSource struct {
	source *Source
	ctx    context.Context
}

func (b boundSource) Token() (*oauth2.Token, error) {
	token, err := b.source.Token(b.ctx)
	if err != nil {
		return nil, err
	}
	return new(*token), nil // oauth2.ReuseTokenSource writes to the token
}

// Close waits for the renewals under way and starts no more, so that a program
// does not exit between spending a refresh token and saving its successor. It
// returns an error if a token could still not be saved.
func (s *Source) Close() error {
	s.mu.Lock()
	select {
	case <-s.closed:
	default:
		close(s.closed)
	}
	s.mu.Unlock()
	s.workers.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lost
}

// entry returns the state of the context's principal.
func (s *Source) entry(ctx context.Context) (*entry, error) {
	if s.shared != nil {
		return s.shared, nil
	}
	name := principal.From(ctx)
	if e, ok := s.entries.Load(name); ok {
		return e.(*entry), nil
	}
	return s.admit(name)
}

func (s *Source) admit(name string) (*entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e, ok := s.entries.Load(name); ok {
		return e.(*entry), nil
	}
	if s.count >= s.opts.MaxPrincipals {
		s.evict()
	}
	if s.count >= s.opts.MaxPrincipals {
		return nil, &TokenError{Err: fmt.Errorf("%w (MaxPrincipals is %d)", errAllBusy, s.opts.MaxPrincipals)}
	}
	e := &entry{principal: name, key: s.prefix + name}
	s.entries.Store(name, e)
	s.count++
	return e, nil
}

var errAllBusy = errors.New("too many principals are being renewed at once")

// evict drops an eighth of the entries, first those that hold no token. That
// loses nothing: the Store has the tokens, and arbitrates between renewals.
func (s *Source) evict() {
	keep := s.opts.MaxPrincipals - max(1, s.opts.MaxPrincipals/8)
	for _, takeAny := range []bool{false, true} {
		for name, value := range s.entries.Range {
			if s.count <= keep {
				return
			}
			// TryLock, because start takes the two locks in the other order.
			if e := value.(*entry); (takeAny || e.current.Load() == nil) && e.mu.TryLock() {
				if e.flight == nil {
					s.entries.Delete(name)
					s.count--
				}
				e.mu.Unlock()
			}
		}
	}
}

// entry is what this process knows about one principal.
type entry struct {
	principal, key string
	current        atomic.Pointer[cached]

	mu       sync.Mutex
	seen     string // ID of the last account served, which is no news in the Store
	epoch    int    // counts sign-ins and sign-outs
	flight   *flight
	failure  *TokenError
	failures int // in a row
}

// flight is one try at renewal. If it ends with neither token nor error, a
// sign-in or sign-out overtook it, or it found nothing to do.
type flight struct {
	seen  string
	epoch int
	done  chan struct{}
	token *oauth2.Token
	err   error
}

func (e *entry) newFlight() *flight {
	return &flight{seen: e.seen, epoch: e.epoch, done: make(chan struct{})}
}

// reset makes the next call read the Store.
func (e *entry) reset() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.current.Store(nil)
	e.seen, e.failure, e.failures = "", nil, 0
	e.epoch++
}
