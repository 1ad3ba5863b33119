package redisstore

import (
	"context"
	"encoding/binary"
	"math"
	"sync"
	"time"

	"github.com/redis/rueidis"

	"github.com/appweft/appweft/ratelimit"
)

// Limits returns the store for rate limits, which runs on the server's clock
// and keeps only a hash of each key. It never fails for Redis's sake: while
// Redis does, each process applies its share of a limit from memory. See
// Options.Instances and Options.OnFallback.
func (s *Store) Limits() ratelimit.Store { return s.limits }

const (
	// maxBatch bounds how long one script holds up the server.
	maxBatch = 256
	// probeInterval is the least time between two tries of a Redis that fails.
	probeInterval = 100 * time.Millisecond
	// failureMemory is how long a failure that nothing has confirmed keeps calls local.
	failureMemory = time.Second
)

// limits sends the requests that gather during one round trip as one script,
// which costs Redis a fraction of a script each. All buckets therefore share a
// cluster slot.
type limits struct {
	db    *Store
	local *ratelimit.MemoryStore

	mu       sync.Mutex
	open     *batch        // gathering, or nil
	sending  bool          // a round is under way, and will send open next
	failedAt time.Time     // of the last batch, or zero if it succeeded
	reported chan struct{} // closed once the last change of that has been reported
}

type batch struct {
	keys  []string
	terms []byte // for each key, the debt that it would add and the most that it may have
	waits []int64
	err   error
	done  chan struct{}
}

// decide is the token bucket of [ratelimit.Store]. A bucket is stored as a time
// in microseconds and the nanoseconds that it then needed to be full again, for
// one number of Lua's cannot hold a date to the nanosecond.
var decide = rueidis.NewLuaScript(`
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local stored, debts, waits = redis.call('MGET', unpack(KEYS)), {}, {}
for i, key in ipairs(KEYS) do
	local cost, most = struct.unpack('<dd', ARGV[1], 16 * i - 15)
	local debt = debts[key] or 0
	if stored[i] and not debts[key] then
		local since, owed = struct.unpack('<dd', stored[i])
		debt = math.max(0, owed - (now - since) * 1000)
	end
	waits[i] = math.max(0, debt - most)
	if debt <= most and cost > 0 then debts[key] = debt + cost end
end
for key, debt in pairs(debts) do
	redis.call('PSETEX', key, string.format('%d', debt / 1000000 + 2), struct.pack('<dd', now, debt))
end
return waits`)

func (l *limits) Take(ctx context.Context, b ratelimit.Bucket) (time.Duration, error) {
	return l.ask(ctx, b, b.Interval, l.local.Take)
}

func (l *limits) Peek(ctx context.Context, b ratelimit.Bucket) (time.Duration, error) {
	return l.ask(ctx, b, 0, l.local.Peek)
}

func (l *limits) ask(ctx context.Context, b ratelimit.Bucket, cost time.Duration,
	fallback func(context.Context, ratelimit.Bucket) (time.Duration, error),
) (time.Duration, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	name, _ := digest(b.Name, b.Key)
	joined, i, first := l.join(l.key(name), cost, b.Interval*time.Duration(b.Burst-1))
	if first {
		// Sending for itself saves a lone caller two switches of goroutine.
		if deadline, ok := ctx.Deadline(); joined != nil && (!ok || time.Until(deadline) > l.db.opts.Timeout) {
			l.sendOpen()
		} else {
			go l.sendOpen()
		}
	}
	if joined != nil {
		select {
		case <-joined.done:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
		if joined.err == nil {
			return time.Duration(joined.waits[i]), nil
		}
	}
	return fallback(ctx, share(b, l.db.opts.Instances))
}

func (l *limits) key(name string) string { return l.db.opts.Prefix + "{limits}:" + name }

// share returns one of n equal parts of a bucket.
func share(b ratelimit.Bucket, n int) ratelimit.Bucket {
	b.Burst = max(1, b.Burst/n)
	b.Interval *= min(time.Duration(n), max(1, math.MaxInt64/2/b.Interval/time.Duration(b.Burst)))
	return b
}

// join adds a request to the next batch, and returns its place there. While
// Redis fails it returns nil, so that no caller waits for the tries to reach it.
// The first caller in a round must see to it that sendOpen runs.
func (l *limits) join(key string, cost, most time.Duration) (b *batch, i int, first bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.failedAt.IsZero(), !l.sending && time.Since(l.failedAt) > failureMemory:
		b, i = l.add(key, cost, most)
	case !l.sending && time.Since(l.failedAt) > probeInterval:
		l.add(l.key("probe"), 1, time.Hour) // a write, which a full server would refuse
	default:
		return nil, 0, false
	}
	first, l.sending = !l.sending, true
	return b, i, first
}

// add is called with the lock held.
func (l *limits) add(key string, cost, most time.Duration) (b *batch, i int) {
	if l.open == nil {
		l.open = &batch{done: make(chan struct{})}
	}
	b, i = l.open, len(l.open.keys)
	b.keys = append(b.keys, key)
	b.terms = binary.LittleEndian.AppendUint64(b.terms, math.Float64bits(float64(cost)))
	b.terms = binary.LittleEndian.AppendUint64(b.terms, math.Float64bits(float64(most)))
	if len(b.keys) == maxBatch {
		l.open = nil
		go l.send(b)
	}
	return b, i
}

// sendOpen sends one batch, and hands any that gathered meanwhile to a goroutine.
func (l *limits) sendOpen() {
	if b := l.next(); b != nil {
		l.send(b)
		if b = l.next(); b != nil {
			go l.drain(b)
		}
	}
}

func (l *limits) drain(b *batch) {
	for ; b != nil; b = l.next() {
		l.send(b)
	}
}

// next takes the open batch, or ends the round if there is none.
func (l *limits) next() *batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	b := l.open
	l.open, l.sending = nil, b != nil
	return b
}

// send uses no caller's context, so one who gives up spoils nothing for the others.
func (l *limits) send(b *batch) {
	b.waits, b.err = exec(context.Background(), l.db, asInts, decide, b.keys, rueidis.BinaryString(b.terms))

	l.mu.Lock()
	if l.failedAt.IsZero() != (b.err == nil) {
		before, reported := l.reported, make(chan struct{})
		l.reported = reported
		go func() { // in order, and out of the way of a hook that uses the limiter
			defer close(reported)
			if before != nil {
				<-before
			}
			l.report(b.err)
		}()
	}
	if l.failedAt = (time.Time{}); b.err != nil {
		l.failedAt = time.Now()
		if next := l.open; next != nil { // it has waited long enough
			l.open, next.err = nil, b.err
			close(next.done)
		}
	}
	l.mu.Unlock()
	close(b.done)
}

func (l *limits) report(cause error) {
	if cause != nil {
		l.db.opts.Logger.Warn("redisstore: rate limits are local until Redis is back", "error", cause)
	} else {
		l.db.opts.Logger.Info("redisstore: rate limits are shared again")
	}
	if l.db.opts.OnFallback != nil {
		l.db.opts.OnFallback(cause)
	}
}
