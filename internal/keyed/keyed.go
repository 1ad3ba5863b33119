// Package keyed lines up the callers that want the same thing.
package keyed

import (
	"context"
	"sync"
)

// Mutex admits one caller for each key, in order of arrival. The zero value is
// ready, and a key that nobody wants costs nothing.
type Mutex struct {
	mu    sync.Mutex
	byKey map[[2]string]*queue
}

type queue struct {
	front   chan struct{}
	members int
}

// Lock waits for a key. If ctx ends first, it returns the cause.
func (m *Mutex) Lock(ctx context.Context, key [2]string) (unlock func(), err error) {
	m.mu.Lock()
	q := m.byKey[key]
	if q == nil {
		if m.byKey == nil {
			m.byKey = map[[2]string]*queue{}
		}
		q = &queue{front: make(chan struct{}, 1)}
		m.byKey[key] = q
	}
	q.members++
	m.mu.Unlock()

	exit := func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if q.members--; q.members == 0 {
			delete(m.byKey, key)
		}
	}
	unlock = func() { <-q.front; exit() }
	select {
	case q.front <- struct{}{}: // a free key is taken even if the wait is over
		return unlock, nil
	default:
	}
	select {
	case q.front <- struct{}{}:
		return unlock, nil
	case <-ctx.Done():
		exit()
		return nil, context.Cause(ctx)
	}
}
