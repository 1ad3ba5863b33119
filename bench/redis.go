package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/internal/redistest"
	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/store/redisstore"
)

func redisRows(b *bench) {
	for _, c := range []struct {
		name             string
		goroutines, keys int
		burst            int
		target           float64
	}{
		{"32 goroutines/1 key", 32, 1, 1 << 24, 2},
		{"32 goroutines/10k keys", 32, 10_000, 1 << 24, 2},
		{"32 goroutines/refused", 32, 100, 1, 2},
		{"320 goroutines/10k keys", 320, 10_000, 1 << 24, 2},
		{"1 goroutine", 1, 10_000, 1 << 24, 0}, // one round trip each, for anybody
	} {
		b.row("redis/limit/"+c.name, func(r *row) {
			withRedis(r, func(addr string, store *redisstore.Store) {
				ctx, cancel := context.WithCancel(context.Background()) // as a request's is
				defer cancel()
				keys := randomIDs(c.keys)
				var next, failures atomic.Int64
				over := func(allow func(key string) error) op {
					return parallel(c.goroutines, each(func() {
						if err := allow(keys[int(next.Add(1))%len(keys)]); err != nil && !errors.Is(err, ratelimit.ErrLimited) {
							failures.Add(1)
						}
					}))
				}
				ours := must(ratelimit.New(ratelimit.Limit{Count: 1, Per: time.Second, Burst: c.burst}, &ratelimit.Options{Store: store.Limits()}))
				client := redis.NewClient(&redis.Options{Addr: addr, PoolSize: c.goroutines})
				defer client.Close()
				theirs := redis_rate.NewLimiter(client)
				r.race(0, over(func(key string) error { return ours.Allow(ctx, key) }),
					peer{"redis_rate", c.target, over(func(key string) error {
						_, err := theirs.Allow(ctx, key, redis_rate.Limit{Rate: 1, Period: time.Second, Burst: c.burst})
						return err
					})})
				if n := failures.Load(); n > 0 {
					check(fmt.Errorf("%d calls failed", n))
				}
			})
		})
	}
	turnCostRows(b, "redis", func(r *row, use func(thread.Store)) {
		withRedis(r, func(_ string, store *redisstore.Store) { use(store.Threads()) })
	})
}

// withRedis gives use a server of its own, on loopback.
func withRedis(r *row, use func(addr string, store *redisstore.Store)) {
	program, err := exec.LookPath("redis-server")
	if err != nil {
		r.skip("redis-server is not installed")
		return
	}
	dir := must(os.MkdirTemp("", "bench"))
	defer os.RemoveAll(dir)
	server := must(redistest.Run(program, dir))
	defer server.Kill()
	client := must(rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{server.Addr}}))
	defer client.Close()
	var down atomic.Bool
	use(server.Addr, must(redisstore.New(context.Background(), client, &redisstore.Options{OnFallback: func(error) { down.Store(true) }})))
	if down.Load() {
		check(errors.New("the store fell back to memory, so the figure is not Redis's"))
	}
}
