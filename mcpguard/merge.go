package mcpguard

import (
	"context"
	"encoding/json"
	"hash/maphash"
	"maps"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/internal/rounds"
)

// Merge lets identical concurrent calls of a read-only tool by one caller share
// one run. Calls are identical if their arguments, session, headers and _meta
// are, tracing aside. A call never joins one that began before the caller's
// latest write ended, and never fails because another was cancelled.
func Merge() mcp.Middleware {
	m := &merger{seed: maphash.MakeSeed(), flights: map[string]map[flightKey]*flight{}}
	return toolStep(m.run).middleware
}

type merger struct {
	seed    maphash.Seed
	mu      sync.Mutex
	flights map[string]map[flightKey]*flight // by owner
}

type flightKey struct {
	tool      string
	arguments string
	session   *mcp.ServerSession // nil for stateless HTTP
	context   uint64             // hash of the URL, headers and _meta
}

type flight struct {
	leader context.Context // once it ends, nobody waits: its handler may never return
	done   chan struct{}   // made by the first to join
	shared bool            // res and err may be used by those who joined
	res    *mcp.CallToolResult
	err    error
}

func (m *merger) run(ctx context.Context, c *call, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	if !c.readOnly() {
		defer m.forget(c.owner)
		return next(ctx, methodCallTool, req)
	}
	key, ok := m.key(c, req)
	if !ok {
		return next(ctx, methodCallTool, req)
	}
	for {
		f, done := m.join(ctx, c.owner, key)
		if done == nil {
			return m.lead(ctx, c.owner, key, f, req, next)
		}
		select {
		case <-done:
		case <-f.leader.Done():
			if !isClosed(done) && ctx.Err() == nil {
				continue
			}
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return explain(c, ctx.Err()).answer(req)
		}
		switch {
		case f.shared && f.err != nil:
			return nil, f.err
		case f.shared:
			return cloneResult(f.res), nil
		}
	}
}

// key reports false for a call that must run by itself.
func (m *merger) key(c *call, req *mcp.CallToolRequest) (flightKey, bool) {
	p := req.Params
	key := flightKey{tool: p.Name, arguments: string(p.Arguments)}
	if req.Extra == nil || req.Session.ID() != "" {
		key.session = req.Session
	}
	stranger := key.session == nil && !c.local && !c.caller.SignedIn()
	if stranger || p.GetProgressToken() != nil || p.InputResponses != nil || p.RequestState != "" {
		return key, false
	}
	// A sum does not depend on the order of the maps.
	add := func(name, value string) { key.context += maphash.Comparable(m.seed, [2]string{name, value}) }
	if c.peer != nil {
		add(c.peer.host, c.peer.target)
	}
	for name, values := range header(req) {
		if !incidental(name) {
			for _, value := range values {
				add(name, value)
			}
		}
	}
	for name, value := range p.Meta {
		if !incidental(name) {
			encoded, err := json.Marshal(value)
			if err != nil {
				return key, false
			}
			add(name, string(encoded))
		}
	}
	return key, true
}

// incidental reports whether a header or _meta member differs between requests
// that mean the same.
func incidental(name string) bool {
	switch name {
	case "Content-Length", "X-Request-Id", "Traceparent", "Tracestate", "X-Amzn-Trace-Id", "Cf-Ray", "traceparent", "tracestate":
		return true
	}
	return false
}

// join returns a flight and a channel to wait on, or no channel to its leader.
func (m *merger) join(ctx context.Context, owner string, key flightKey) (*flight, <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if f := m.flights[owner][key]; f != nil && f.leader.Err() == nil {
		if f.done == nil {
			f.done = make(chan struct{})
		}
		return f, f.done
	}
	if m.flights[owner] == nil {
		m.flights[owner] = map[flightKey]*flight{}
	}
	f := &flight{leader: ctx}
	m.flights[owner][key] = f
	return f, nil
}

func (m *merger) lead(ctx context.Context, owner string, key flightKey, f *flight, req *mcp.CallToolRequest, next mcp.MethodHandler) (res mcp.Result, err error) {
	defer func() {
		m.mu.Lock()
		if own := m.flights[owner]; own[key] == f {
			if delete(own, key); len(own) == 0 {
				delete(m.flights, owner)
			}
		}
		m.mu.Unlock()
		if f.done == nil {
			return
		}
		// After a cancellation, a panic or an unfinished result, the others start afresh.
		if result, _ := res.(*mcp.CallToolResult); ctx.Err() == nil && (err != nil || result != nil && !rounds.Unfinished(result)) {
			f.shared, f.res, f.err = true, cloneResult(result), err
		}
		close(f.done)
	}()
	return next(ctx, methodCallTool, req)
}

// forget keeps new calls from joining the owner's reads that are under way.
func (m *merger) forget(owner string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.flights, owner)
}

// cloneResult copies what the SDK and outer middleware add to.
func cloneResult(res *mcp.CallToolResult) *mcp.CallToolResult {
	if res == nil {
		return nil
	}
	own := *res
	own.Meta, own.Content = maps.Clone(res.Meta), slices.Clone(res.Content)
	return &own
}
