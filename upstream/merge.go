package upstream

import (
	"context"
	"hash/maphash"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/appweft/appweft/internal/httpx"
	"github.com/appweft/appweft/internal/principal"
)

// merger knows the GETs that are waiting for their response headers.
//
// The first caller of a GET leads: it sends the request itself, under its own
// context. So a GET that nobody joins costs no goroutine and no buffering, and
// when a leader gives up, one of its followers takes over.
type merger struct {
	seed   maphash.Seed
	epoch  atomic.Uint64 // moves with every write
	shards [16]shard
}

type shard struct {
	mu      sync.Mutex
	flights map[uint64]*flight
	_       [48]byte // a cache line each
}

// flight is a leader's request, and what it leaves for its followers.
type flight struct {
	req    *http.Request
	scope  scope
	result *result // made by the first follower, under the shard's lock
}

// scope is what two requests must have in common besides what they say.
type scope struct {
	principal, token string
	epoch            uint64
}

func (m *merger) init() {
	m.seed = maphash.MakeSeed()
	for i := range m.shards {
		m.shards[i].flights = map[uint64]*flight{}
	}
}

// wrote keeps later GETs from joining those under way.
func (m *merger) wrote() { m.epoch.Add(1) }

func (m *merger) hash(f *flight) uint64 {
	u := f.req.URL
	sum := f.scope.epoch
	for _, part := range [...]string{f.scope.principal, f.scope.token, u.Host, u.Path, u.RawQuery} {
		sum = 31*sum + maphash.String(m.seed, part)
	}
	for _, values := range f.req.Header {
		for _, value := range values {
			sum += maphash.String(m.seed, value)
		}
	}
	return sum
}

func (f *flight) same(g *flight) bool {
	a, b := *f.req.URL, *g.req.URL
	a.User, b.User = nil, nil
	return f.scope == g.scope && a == b && f.req.URL.User.String() == g.req.URL.User.String() &&
		f.req.Host == g.req.Host && maps.EqualFunc(f.req.Header, g.req.Header, slices.Equal)
}

// join returns the result to wait for, or nil if f is now the leader.
func (s *shard) join(hash uint64, f *flight) *result {
	s.mu.Lock()
	defer s.mu.Unlock()
	leader := s.flights[hash]
	if leader == nil || !leader.same(f) {
		s.flights[hash] = f
		return nil
	}
	if leader.result == nil {
		leader.result = &result{done: make(chan struct{})}
	}
	return leader.result
}

// land takes no more followers for f, and returns nil if it has had none.
func (s *shard) land(hash uint64, f *flight) *result {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.flights[hash] == f {
		delete(s.flights, hash)
	}
	return f.result
}

func mergeable(req *http.Request) bool {
	if req.Method != http.MethodGet && req.Method != "" || httpx.HasBody(req) || len(req.Header["Upgrade"]) > 0 {
		return false
	}
	return !slices.ContainsFunc(req.Header["Cache-Control"], func(value string) bool {
		value = strings.ToLower(value)
		return strings.Contains(value, "no-cache") || strings.Contains(value, "no-store")
	})
}

// write runs a request that may change what a GET returns.
func (c *call) write() (*http.Response, error) {
	c.t.merger.wrote()
	defer c.t.merger.wrote()
	return c.run()
}

// merge runs a GET, or waits for an identical one.
func (c *call) merge() (*http.Response, error) {
	ctx, m, f := c.req.Context(), &c.t.merger, &c.flight
	for ctx.Err() == nil {
		f.req, f.scope = c.req, scope{principal: principal.From(ctx)}
		if tokens := c.t.opts.Tokens; tokens != nil && httpx.NeedsToken(c.req, tokens.Covers) {
			if c.token, c.tokenErr = tokens.Token(ctx); c.tokenErr != nil {
				break
			}
			f.scope.token = c.token.AccessToken
		}
		f.scope.epoch = m.epoch.Load()
		hash := m.hash(f)
		s := &m.shards[hash%uint64(len(m.shards))]
		r := s.join(hash, f)
		if r == nil {
			return c.lead(s, hash)
		}
		c.token = nil // it may be stale after the wait
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-r.done:
		}
		if r.unshareable {
			break
		}
		if r.suits(ctx) {
			c.merged = true
			return r.copy()
		}
	}
	return c.run()
}

func (c *call) lead(s *shard, hash uint64) (resp *http.Response, err error) {
	defer func() { // also after a panic, which leaves the followers nothing
		r := s.land(hash, &c.flight)
		if r == nil {
			return
		}
		defer close(r.done)
		if ctx := c.req.Context(); ctx.Err() == nil {
			r.fill(resp, err, c.t.opts.MaxMergeBytes)
			if err != nil || c.verdict.Retry {
				r.deadline, _ = ctx.Deadline()
			}
			if ctx.Err() != nil {
				r.unshareable = false // the body was fine; its reader left
			}
		}
	}()
	return c.run()
}

// suits reports whether a follower should take the result. A failure may be
// down to the leader's deadline, so one with much more time tries for itself.
func (r *result) suits(ctx context.Context) bool {
	if r.resp == nil && r.err == nil {
		return false
	}
	deadline, ok := ctx.Deadline()
	return r.deadline.IsZero() || ok && deadline.Sub(r.deadline) < time.Second
}
