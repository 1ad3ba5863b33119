package ratelimit

import (
	"cmp"
	"container/heap"
	"context"
	"fmt"
	"hash/maphash"
	"sync"
	"time"
)

// MemoryOptions configures a [MemoryStore]. Nil and zero fields mean the
// defaults.
type MemoryOptions struct {
	// MaxKeys bounds the keys that are tracked singly. Only a key with permits
	// still to regain takes up a place. The default is 100,000.
	MaxKeys int
}

// MemoryStore is a [Store] for one process. It never forgets a key that has
// permits to regain, so a flood of other keys cannot reset one that is limited.
// Keys beyond MaxKeys share a fixed number of buckets: they may be limited too
// soon, but never too late. It keeps a 64-bit seeded hash in place of each key.
type MemoryStore struct {
	epoch  time.Time // times are offsets from it, which need only the monotonic clock
	seed   maphash.Seed
	shards []shard
}

const (
	// A store is split so that unrelated keys do not contend, unless it is so
	// small that the parts would fill unevenly.
	shardCount   = 64
	minShardKeys = 1024
	// overflowBuckets is the number of shared buckets, per shard and limit.
	overflowBuckets = 1024
)

type shard struct {
	mu       sync.Mutex
	now      time.Duration // the latest time seen; a caller's own reading may be older
	maxKeys  int
	cells    map[uint64]*cell
	byFiled  cellHeap
	overflow map[size]*[overflowBuckets]time.Duration
	_        [64]byte // keeps neighbours out of one cache line
}

type size struct {
	interval time.Duration
	burst    int
}

type cell struct {
	hash  uint64
	full  time.Duration // when the bucket will have all its permits again
	filed time.Duration // the value of full by which the heap has sorted it
}

// NewMemoryStore returns an empty store. It needs no closing.
func NewMemoryStore(opts *MemoryOptions) (*MemoryStore, error) {
	maxKeys := cmp.Or(cmp.Or(opts, &MemoryOptions{}).MaxKeys, 100_000)
	if maxKeys < 0 {
		return nil, fmt.Errorf("ratelimit: MaxKeys must be positive, not %d", maxKeys)
	}
	n := 1
	if maxKeys >= shardCount*minShardKeys {
		n = shardCount
	}
	m := &MemoryStore{epoch: time.Now(), seed: maphash.MakeSeed(), shards: make([]shard, n)}
	for i := range m.shards {
		m.shards[i].maxKeys = maxKeys / n
		m.shards[i].cells = map[uint64]*cell{}
	}
	return m, nil
}

// Take implements [Store].
func (m *MemoryStore) Take(ctx context.Context, b Bucket) (time.Duration, error) {
	return m.ask(ctx, &b, true)
}

// Peek implements [Store].
func (m *MemoryStore) Peek(ctx context.Context, b Bucket) (time.Duration, error) {
	return m.ask(ctx, &b, false)
}

func (m *MemoryStore) ask(ctx context.Context, b *Bucket, take bool) (time.Duration, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	hash := maphash.String(m.seed, b.Key)
	if b.Name != "" {
		hash += 3 * maphash.String(m.seed, b.Name) // scaled, so that swapping the two matters
	}
	s := &m.shards[hash>>32&uint64(len(m.shards)-1)]
	now := time.Since(m.epoch)

	s.mu.Lock()
	defer s.mu.Unlock()
	now = max(now, s.now)
	s.now = now
	c, full := s.cells[hash], now
	if c != nil {
		full = max(now, c.full)
	} else if shared := s.overflow[size{b.Interval, b.Burst}]; shared != nil {
		full = max(now, shared[hash%overflowBuckets]) // it may have drawn on that
	}
	if wait := full - now - time.Duration(b.Burst-1)*b.Interval; wait > 0 || !take {
		return max(wait, 0), nil
	}
	if full += b.Interval; c != nil {
		c.full = full
	} else if !s.track(hash, full) {
		s.shared(size{b.Interval, b.Burst})[hash%overflowBuckets] = full
	}
	return 0, nil
}

// track gives a key a cell of its own, if there is one to be had.
func (s *shard) track(hash uint64, full time.Duration) bool {
	fresh := cell{hash: hash, full: full, filed: full}
	for len(s.byFiled) > 0 && s.byFiled[0].filed <= s.now {
		c := s.byFiled[0]
		refilled := c.full <= s.now
		if refilled {
			delete(s.cells, c.hash)
			*c = fresh
			s.cells[hash] = c
		}
		c.filed = c.full
		heap.Fix(&s.byFiled, 0)
		if refilled {
			return true
		}
	}
	if len(s.cells) >= s.maxKeys {
		return false
	}
	c := new(fresh)
	s.cells[hash] = c
	heap.Push(&s.byFiled, c)
	return true
}

func (s *shard) shared(sz size) *[overflowBuckets]time.Duration {
	if s.overflow == nil {
		s.overflow = map[size]*[overflowBuckets]time.Duration{}
	}
	if s.overflow[sz] == nil {
		s.overflow[sz] = new([overflowBuckets]time.Duration)
	}
	return s.overflow[sz]
}

// cellHeap finds a cell that can be reused. It is sorted lazily, by filed, so
// that taking a permit does not touch it.
type cellHeap []*cell

func (h cellHeap) Len() int           { return len(h) }
func (h cellHeap) Less(i, j int) bool { return h[i].filed < h[j].filed }
func (h cellHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cellHeap) Push(x any)        { *h = append(*h, x.(*cell)) }

func (h *cellHeap) Pop() any {
	c := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return c
}
