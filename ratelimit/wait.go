package ratelimit

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// Wait blocks until it has taken a permit for key. Callers of one Limiter are
// served in order of arrival, and one that gives up costs the others nothing.
// As soon as it is clear that the permit would come after WaitTimeout or ctx's
// deadline, Wait returns a [*LimitError] instead of blocking in vain.
func (l *Limiter) Wait(ctx context.Context, key string) error {
	ask := l.opts.Store.Take
	queued := l.queues.has(key)
	if queued {
		ask = l.opts.Store.Peek // do not jump the queue
	}
	next, err := ask(ctx, l.bucket(key))
	if err != nil || next <= 0 && !queued {
		return wrap(err)
	}

	start := time.Now()
	err = l.queue(ctx, key, next, start)
	e := Event{Allowed: err == nil, Waited: time.Since(start)}
	if limited, ok := errors.AsType[*LimitError](err); ok {
		e.RetryAfter = limited.Wait
	}
	l.report(ctx, e)
	return err
}

// queue waits behind the other callers for key. Only the first in line asks
// the store, and no permit is booked ahead, so none has to be given back.
func (l *Limiter) queue(ctx context.Context, key string, next time.Duration, start time.Time) error {
	patience := l.opts.WaitTimeout
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, deadline.Sub(start)-1)
	}
	q, ahead := l.queues.join(key)
	defer l.queues.leave(key, q)
	if next <= 0 {
		ahead = max(0, ahead-l.burst+1) // the bucket may hold enough for them all
	}
	expected := next + min(time.Duration(ahead), (math.MaxInt64-next)/l.interval)*l.interval
	if expected > max(patience, 0) {
		return &LimitError{Name: l.opts.Name, Wait: expected}
	}

	timer := time.NewTimer(l.opts.WaitTimeout)
	defer timer.Stop()
	select {
	case q.turn <- struct{}{}:
		defer func() { <-q.turn }()
	case <-timer.C:
		return &LimitError{Name: l.opts.Name, Wait: l.interval}
	case <-ctx.Done():
		return wrap(ctx.Err())
	}
	for {
		wait, err := l.opts.Store.Take(ctx, l.bucket(key))
		if err != nil || wait <= 0 {
			return wrap(err)
		}
		if wait > patience-time.Since(start) {
			return &LimitError{Name: l.opts.Name, Wait: wait}
		}
		timer.Reset(wait)
		select {
		case <-timer.C:
		case <-ctx.Done():
			return wrap(ctx.Err())
		}
	}
}

// queues holds a line for each key that somebody is waiting for.
type queues struct {
	count atomic.Int64 // len(byKey), to spare most calls the lock
	mu    sync.Mutex
	byKey map[string]*line
}

type line struct {
	turn    chan struct{} // full while somebody is first in line
	waiting int
}

func (qs *queues) has(key string) bool {
	if qs.count.Load() == 0 {
		return false
	}
	qs.mu.Lock()
	defer qs.mu.Unlock()
	return qs.byKey[key] != nil
}

func (qs *queues) join(key string) (q *line, ahead int) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if q = qs.byKey[key]; q == nil {
		if qs.byKey == nil {
			qs.byKey = map[string]*line{}
		}
		q = &line{turn: make(chan struct{}, 1)}
		qs.byKey[key] = q
		qs.count.Add(1)
	}
	q.waiting++
	return q, q.waiting - 1
}

func (qs *queues) leave(key string, q *line) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if q.waiting--; q.waiting == 0 {
		delete(qs.byKey, key)
		qs.count.Add(-1)
	}
}
