//go:build unix

package store_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

// permits asks each instance for 200, and returns how many all of them gave.
func (f *fleet) permits(key string) int {
	var granted atomic.Int64
	f.everywhere(4, func(in *instance, _ int) {
		for range 50 {
			if err := in.try("/allow?key=" + key); err == nil {
				granted.Add(1)
			} else {
				assert.ErrorContains(f, err, "limit reached")
			}
		}
	})
	return int(granted.Load())
}

func TestOneBurstForAll(t *testing.T) {
	onRedis(t, func(f *fleet) {
		f.Limit = ratelimit.Limit{Count: 1, Per: time.Hour, Burst: 120}
		f.start(0)
		assert.Equal(f, 120, f.permits("first"))
		assert.Equal(f, 120, f.permits("second"), "each key has its own")
		f.redis.Kill()
		assert.Equal(f, 120, f.permits("third"), "without Redis, each instance gives a quarter")
	})
}

func TestOneRateForAll(t *testing.T) {
	onRedis(t, func(f *fleet) {
		f.Limit = ratelimit.Limit{Count: 50, Burst: 10}
		f.start(0)
		began, granted := time.Now(), 0
		for time.Since(began) < time.Second {
			granted += f.permits("key")
		}
		assert.LessOrEqual(f, float64(granted), 10+50*time.Since(began).Seconds())
		assert.Greater(f, granted, 10, "permits are regained")
	})
}

func TestOneRefreshForEachRejectedToken(t *testing.T) {
	onBoth(t, func(f *fleet) {
		f.start(0)
		for round := 1; round <= 10; round++ {
			f.everywhere(5, func(in *instance, _ int) { assert.NoError(f, in.try("/fetch")) })
			require.Equal(f, round, f.provider.Stats().TokenRequests)
			f.provider.RevokeAccessTokens()
		}
	})
}

func TestOneRefreshForEachExpiry(t *testing.T) {
	onBoth(t, func(f *fleet) {
		const lifetime = time.Second
		f.start(lifetime)
		began := time.Now()
		f.everywhere(2, func(in *instance, _ int) {
			for ; f.provider.Stats().Refreshes < 5 && time.Since(began) < patience; time.Sleep(10 * time.Millisecond) {
				_ = in.try("/fetch") // on a busy machine so short a token can expire on its way
			}
		})
		stats := f.provider.Stats()
		assert.Zero(f, stats.Reuses)
		assert.GreaterOrEqual(f, stats.Refreshes, 5)
		assert.LessOrEqual(f, stats.Refreshes, 1+int(time.Since(began)/(lifetime/2)), "a token is due at half its life")
		f.eventually("the sign-in still works", func() bool { return f.instances[0].try("/fetch") == nil })
	})
}

// interruptRefresh sends a signal to the first instance once the provider has
// spent its refresh token, and waits until the others have given up on it.
func (f *fleet) interruptRefresh(signal syscall.Signal) {
	f.RefreshTimeout = 2 * time.Second
	f.start(0)
	f.provider.Script(upstreamtest.Fault{Path: upstreamtest.TokenPath, Delay: time.Second, AfterHandling: true})
	f.eventually("the token is spent", func() bool {
		go f.instances[0].try("/fetch") //nolint:errcheck // it is cut short
		return f.provider.Stats().Refreshes == 1
	})
	require.NoError(f, f.instances[0].Process.Signal(signal))
	for _, in := range f.instances[1:] {
		f.eventually("the claim has run out", func() bool {
			err := in.try("/fetch")
			if err == nil {
				f.Skip("the holder saved its token before the signal came")
			}
			return strings.Contains(err.Error(), "interrupted")
		})
	}
	assert.Equal(f, 1, f.provider.Stats().TokenRequests)
}

func TestADeadHoldersTokenIsNotSpentAgain(t *testing.T) {
	onRedis(t, func(f *fleet) { f.interruptRefresh(syscall.SIGKILL) })
}

func TestAStalledHolderStillSavesItsToken(t *testing.T) {
	onBoth(t, func(f *fleet) {
		f.interruptRefresh(syscall.SIGSTOP)
		require.NoError(f, f.instances[0].Process.Signal(syscall.SIGCONT))
		for _, in := range f.instances {
			f.eventually("the token is shared", func() bool { return in.try("/fetch") == nil || f.provider.Stats().Reuses > 0 })
		}
		assert.Equal(f, 1, f.provider.Stats().TokenRequests)
	})
}

func TestOneWriteForEachKey(t *testing.T) {
	onBoth(t, func(f *fleet) {
		f.start(0)
		const keys = 25
		var receipts [2 * fleetSize][keys]string
		f.everywhere(2, func(in *instance, worker int) {
			for key := range keys {
				receipt, err := in.order(f.Context(), order{Key: strconv.Itoa(key)})
				assert.NoError(f, err)
				receipts[worker][key] = receipt
			}
		})
		orders := f.orders()
		for _, seen := range receipts {
			for key, receipt := range seen {
				assert.Equal(f, []string{receipt}, orders[strconv.Itoa(key)])
			}
		}

		// Nobody knows whether the write of an instance that died took effect.
		cut := order{Key: "cut", Hang: true}
		go f.instances[0].order(f.Context(), cut) //nolint:errcheck // it is cut short
		f.eventually("the write has begun", func() bool { return len(f.orders()["cut"]) == 1 })
		f.instances[0].kill()
		ctx, cancel := context.WithTimeout(f.Context(), time.Second)
		defer cancel()
		_, err := f.instances[1].order(ctx, cut)
		assert.Error(f, err)
		assert.Len(f, f.orders()["cut"], 1)
	})
}

func (f *fleet) openThread() string {
	lines, err := f.instances[0].post("/open")
	require.NoError(f, err)
	return lines[0]
}

// transcript reads a thread through a connection of the test's own.
func (f *fleet) transcript(id string) (texts []string) {
	b := f.open(f.Context())
	defer b.close()
	m := must(thread.New(b.threads, nil))
	defer m.Close()
	t, err := m.Get(f.Context(), user, id)
	require.NoError(f, err)
	messages, err := m.Messages(f.Context(), t, 0, t.Length)
	require.NoError(f, err)
	for _, message := range messages {
		texts = append(texts, message.Text)
	}
	return texts
}

func TestAThreadContinuesOnAnotherInstance(t *testing.T) {
	onBoth(t, func(f *fleet) {
		f.start(0)
		id := f.openThread()
		const turns = 4
		f.everywhere(2, func(in *instance, worker int) {
			for turn := range turns {
				_, err := in.send(id, fmt.Sprint(worker, "-", turn))
				assert.NoError(f, err)
			}
		})
		texts := f.transcript(id)
		require.Len(f, texts, 2*2*fleetSize*turns)
		before := "nothing"
		for turn := range slices.Chunk(texts, 2) {
			assert.Equal(f, turn[0]+" after "+before, turn[1], "each turn sees the one before, and none interleave")
			before = turn[0]
		}

		f.instances[0].kill()
		stored, err := f.instances[1].send(id, "last")
		require.NoError(f, err)
		assert.Equal(f, fmt.Sprint(len(texts)+1, " last after ", before), stored[1])
	})
}

// underLoad runs turns, keyed writes and API calls on every instance, before,
// during and after a disaster, and then looks for all that was acknowledged.
// So many results may be unsaved: their keys stay claimed, and are not replayed.
func (f *fleet) underLoad(unsaved int, disaster func()) {
	f.LeaseTimeout = time.Second
	f.start(0)
	threads := []string{f.openThread(), f.openThread(), f.openThread()}
	require.NoError(f, f.instances[0].try("/fetch"))

	var mu sync.Mutex
	acknowledged, receipts := map[string][]string{}, map[string]string{}
	var turns, orders atomic.Int64
	ctx, stop := context.WithTimeout(f.Context(), 2*patience)
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	load.Go(func() {
		f.everywhere(3, func(in *instance, worker int) {
			for i := 0; ctx.Err() == nil; i++ {
				var err error
				if worker < 2*fleetSize {
					id := threads[(worker+i)%len(threads)]
					var stored []string
					if stored, err = in.send(id, fmt.Sprint(worker, "-", i)); err == nil {
						turns.Add(1)
					}
					mu.Lock()
					acknowledged[id] = append(acknowledged[id], stored...)
					mu.Unlock()
				} else {
					key := strconv.Itoa(i) // the instances race for each
					brief, cancel := context.WithTimeout(ctx, time.Second)
					var receipt string
					if receipt, err = in.order(brief, order{Key: key}); err == nil {
						orders.Add(1)
						mu.Lock()
						receipts[key] = receipt
						mu.Unlock()
					}
					cancel()
				}
				if err != nil {
					time.Sleep(20 * time.Millisecond)
				}
			}
		})
	})
	progress := func() {
		turnsWanted, ordersWanted := turns.Load()+30, orders.Load()+30
		f.eventually("work goes on", func() bool { return turns.Load() > turnsWanted && orders.Load() > ordersWanted })
	}
	progress()
	disaster()
	progress()
	stop()
	load.Wait()

	survivor := f.instances[fleetSize-1]
	for id, lines := range acknowledged {
		f.eventually("the thread takes a turn", func() bool { return survivor.try("/send?text=last&thread="+id) == nil })
		var stored []string
		seen := map[string]bool{}
		for i, text := range f.transcript(id) {
			stored = append(stored, fmt.Sprint(i, " ", text))
			assert.False(f, seen[text] && !strings.Contains(text, "last"), "%q was stored twice", text)
			seen[text] = true
		}
		assert.Subset(f, stored, lines)
	}
	f.eventually("each result is replayed", func() bool {
		for key, receipt := range receipts {
			brief, cancel := context.WithTimeout(f.Context(), 200*time.Millisecond)
			if replayed, err := survivor.order(brief, order{Key: key}); err == nil {
				assert.Equal(f, receipt, replayed)
				delete(receipts, key)
			}
			cancel()
		}
		return len(receipts) <= unsaved
	})
	for key, runs := range f.orders() {
		assert.Len(f, runs, 1, "runs of key %s", key)
	}

	// The refresh token from before the disaster is the right one.
	f.provider.RevokeAccessTokens()
	f.eventually("the sign-in still works", func() bool { return survivor.try("/fetch") == nil || f.provider.Stats().Reuses > 0 })
	assert.Zero(f, f.provider.Stats().Reuses)
	assert.Equal(f, 2, f.provider.Stats().Refreshes)
}

func TestKillingInstancesLosesNothing(t *testing.T) {
	onBoth(t, func(f *fleet) {
		f.underLoad(0, func() {
			f.instances[0].kill()
			f.instances[1].kill()
		})
	})
}

func TestRestartingRedisLosesNothing(t *testing.T) {
	onRedis(t, func(f *fleet) {
		// Each instance may have a write that ends while Redis is away.
		f.underLoad(fleetSize, func() {
			f.redis.Kill()
			time.Sleep(200 * time.Millisecond)
			require.NoError(f, f.redis.Start())
		})
	})
}
