package main

import (
	"context"
	"errors"
	"time"

	"github.com/failsafe-go/failsafe-go/circuitbreaker"
	"github.com/sony/gobreaker/v2"

	"github.com/appweft/appweft/breaker"
)

// serialAndParallel declares name/serial and name/parallel for one set of
// contenders, and name/allocs for ours, which must not allocate.
func serialAndParallel(b *bench, name string, contenders func(isParallel bool) (ours op, peers []peer)) {
	b.row(name+"/serial", func(r *row) {
		ours, peers := contenders(false)
		r.race(0, ours, peers...)
	})
	b.row(name+"/parallel", func(r *row) {
		ours, peers := contenders(true)
		for i := range peers {
			peers[i].op = parallel(0, peers[i].op)
		}
		r.race(0, parallel(0, ours), peers...)
	})
	b.row(name+"/allocs", func(r *row) {
		ours, _ := contenders(false)
		r.allocs(0, func() { ours(1000) })
	})
}

func succeed(context.Context) error { return nil }

func breakerRows(b *bench) {
	ctx := context.Background()
	do := func(br *breaker.Breaker) op {
		return func(n int) {
			for range n {
				_ = br.Do(ctx, succeed)
			}
		}
	}
	closedPeers := func() []peer {
		return []peer{{"failsafe-go permit", 2, breakerFailsafe()}, {"gobreaker", 8, breakerSony(false)}}
	}

	serialAndParallel(b, "breaker/closed/do", func(bool) (op, []peer) {
		return do(must(breaker.New(nil))), closedPeers()
	})
	serialAndParallel(b, "breaker/closed/call", func(bool) (op, []peer) {
		br := must(breaker.New(nil))
		return func(n int) {
			for range n {
				_, _ = br.Call(ctx, func(context.Context) (int, error) { return 1, nil })
			}
		}, closedPeers()
	})
	serialAndParallel(b, "breaker/closed/permit", func(bool) (op, []peer) {
		br := must(breaker.New(nil))
		return func(n int) {
			for range n {
				if permit, err := br.Allow(ctx); err == nil {
					permit.Done(breaker.Success)
				}
			}
		}, closedPeers()
	})
	serialAndParallel(b, "breaker/closed/window", func(bool) (op, []peer) {
		windowed := circuitbreaker.NewBuilder[any]().WithFailureRateThreshold(0.5, 20, time.Minute).Build()
		return do(must(breaker.New(&breaker.Options{FailureRate: 0.5}))), []peer{{"failsafe-go permit", 0, breakerPermits(windowed)}}
	})
	serialAndParallel(b, "breaker/open", func(bool) (op, []peer) {
		br := must(breaker.New(&breaker.Options{Cooldown: time.Hour}))
		for br.State() == breaker.Closed {
			_ = br.Do(ctx, func(context.Context) error { return errors.New("down") })
		}
		return do(br), []peer{{"gobreaker", 1.5, breakerSony(true)}}
	})
}

func breakerFailsafe() op {
	return breakerPermits(circuitbreaker.NewBuilder[any]().WithFailureThreshold(5).WithDelay(time.Minute).Build())
}

func breakerPermits(cb circuitbreaker.CircuitBreaker[any]) op {
	return func(n int) {
		for range n {
			if cb.TryAcquirePermit() {
				cb.RecordSuccess()
			}
		}
	}
}

func breakerSony(open bool) op {
	cb := gobreaker.NewCircuitBreaker[int](gobreaker.Settings{Timeout: time.Hour})
	for open && cb.State() == gobreaker.StateClosed {
		_, _ = cb.Execute(func() (int, error) { return 0, errors.New("down") })
	}
	return func(n int) {
		for range n {
			_, _ = cb.Execute(func() (int, error) { return 1, nil })
		}
	}
}
