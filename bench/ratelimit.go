package main

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/appweft/appweft/ratelimit"
)

func ratelimitRows(b *bench) {
	ctx := context.Background()
	const burst = 1 << 24 // never used up, so every call is allowed
	for _, size := range []struct {
		name string
		n    int
	}{{"1", 1}, {"1k", 1000}, {"50k", 50_000}} {
		serialAndParallel(b, "ratelimit/allow/"+size.name, func(bool) (op, []peer) {
			keys := randomIDs(size.n)
			l := must(ratelimit.New(ratelimit.Limit{Count: 1, Per: time.Second, Burst: burst}, nil))
			ours := overIDs(keys, 0, func(key string) { _ = l.Allow(ctx, key) })
			ours(2 * size.n)

			var mu sync.RWMutex
			limiters := map[string]*rate.Limiter{}
			for _, key := range keys {
				limiters[key] = rate.NewLimiter(1, burst)
			}
			return ours, []peer{{"x/time/rate in a map", 2, overIDs(keys, 0, func(key string) {
				mu.RLock()
				limiter := limiters[key]
				mu.RUnlock()
				limiter.Allow()
			})}}
		})
	}
}
