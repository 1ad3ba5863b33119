package main

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/jellydator/ttlcache/v3"
	"github.com/maypok86/otter/v2"

	"github.com/appweft/appweft/session"
)

func sessionRows(b *bench) {
	for _, size := range []struct {
		name string
		n    int
	}{{"100", 100}, {"10k", 10_000}, {"1M", 1_000_000}} {
		// Filling a million entries takes longer than timing them, so the rows
		// of one size share their stores. Gets come first, while all are hits.
		var s *sessionStores
		stores := func() *sessionStores {
			if s == nil {
				s = newSessionStores(size.n)
			}
			return s
		}
		serialAndParallel(b, "session/get/"+size.name, func(isParallel bool) (op, []peer) { return stores().gets(isParallel) })
		serialAndParallel(b, "session/put/"+size.name, func(isParallel bool) (op, []peer) { return stores().puts(isParallel) })
		if s != nil {
			_ = s.ours.Close()
			s.otter.StopAllGoroutines()
		}
	}
}

// sessionStores are full, bounded, and expire entries 30 minutes after use.
type sessionStores struct {
	size  int
	ids   []string // three times size; the stores start with the first third
	ours  *session.Store[int]
	ttl   *ttlcache.Cache[string, int]
	otter *otter.Cache[string, int]
}

func newSessionStores(size int) *sessionStores {
	const idle = 30 * time.Minute
	s := &sessionStores{
		size:  size,
		ids:   randomIDs(3 * size),
		ours:  must(session.New(&session.Options[int]{MaxSessions: size})),
		ttl:   ttlcache.New(ttlcache.WithTTL[string, int](idle), ttlcache.WithCapacity[string, int](uint64(size))),
		otter: must(otter.New(&otter.Options[string, int]{MaximumSize: size, ExpiryCalculator: otter.ExpiryAccessing[string, int](idle)})),
	}
	for i, id := range s.ids[:size] {
		check(s.ours.Put(id, i))
	}
	for i, id := range s.ids[:size] {
		s.ttl.Set(id, i, ttlcache.DefaultTTL)
	}
	for i, id := range s.ids[:size] {
		s.otter.Set(id, i)
	}
	return s
}

func randomIDs(n int) []string {
	random := rand.New(rand.NewPCG(1, 2))
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64())
	}
	return ids
}

// overIDs makes an op that takes ids in turn, and carries on where it left
// off. Goroutines claim short runs, so that they do not repeat one another.
func overIDs(ids []string, first int, f func(id string)) op {
	const run = 16
	var next atomic.Int64
	next.Store(int64(first))
	return func(n int) {
		for ; n > 0; n -= run {
			i := int(next.Add(run)-run) % len(ids)
			for range min(n, run) {
				f(ids[i])
				if i++; i == len(ids) {
					i = 0
				}
			}
		}
	}
}

// gets hit, in random order.
func (s *sessionStores) gets(isParallel bool) (op, []peer) {
	random := rand.New(rand.NewPCG(3, 4))
	ids := make([]string, max(s.size, 1<<14))
	for i := range ids {
		ids[i] = s.ids[random.IntN(s.size)]
	}
	return overIDs(ids, 0, func(id string) { s.ours.Get(id) }), sessionPeers(isParallel,
		overIDs(ids, 0, func(id string) { s.ttl.Get(id) }),
		overIDs(ids, 0, func(id string) { s.otter.GetIfPresent(id) }))
}

// puts bring new ids to a full store.
func (s *sessionStores) puts(isParallel bool) (op, []peer) {
	return overIDs(s.ids, s.size, func(id string) { _ = s.ours.Put(id, 1) }), sessionPeers(isParallel,
		overIDs(s.ids, s.size, func(id string) { s.ttl.Set(id, 1, ttlcache.DefaultTTL) }),
		overIDs(s.ids, s.size, func(id string) { s.otter.Set(id, 1) }))
}

func sessionPeers(isParallel bool, ttl, ott op) []peer {
	otterTarget := 1.0
	if isParallel {
		otterTarget = 0
	}
	return []peer{{"ttlcache", 2, ttl}, {"otter", otterTarget, ott}}
}
