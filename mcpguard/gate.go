package mcpguard

import (
	"sync"
	"time"
)

// gate counts work under way, and admits no more once it is shut.
type gate struct {
	mu      sync.Mutex
	inside  int
	drained chan struct{} // made by shut, and closed when nobody is inside
}

// enter reports whether new work may begin. If so, leave must follow.
func (g *gate) enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.drained == nil {
		g.inside++
	}
	return g.drained == nil
}

// add is enter for work that cannot be refused.
func (g *gate) add() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside++
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.inside--; g.inside == 0 && g.drained != nil && !isClosed(g.drained) {
		close(g.drained)
	}
}

func (g *gate) isShut() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.drained != nil
}

// shut admits no more, and reports whether everyone left within patience.
func (g *gate) shut(patience time.Duration) bool {
	g.mu.Lock()
	if g.drained == nil {
		if g.drained = make(chan struct{}); g.inside == 0 {
			close(g.drained)
		}
	}
	drained := g.drained
	g.mu.Unlock()
	return within(patience, drained)
}

// within reports whether done is closed before patience runs out.
func within(patience time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(patience):
		return false
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
