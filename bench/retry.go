package main

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/retrypolicy"
	sethvargo "github.com/sethvargo/go-retry"

	"github.com/appweft/appweft/retry"
)

func retryRows(b *bench) {
	ctx := context.Background()
	serialAndParallel(b, "retry/first-try/do", func(bool) (op, []peer) {
		r := must(retry.New(nil))
		return func(n int) {
			for range n {
				_ = r.Do(ctx, succeed)
			}
		}, retryPeers(ctx)
	})
	serialAndParallel(b, "retry/first-try/call", func(bool) (op, []peer) {
		r := must(retry.New(nil))
		return func(n int) {
			for range n {
				_, _ = r.Call(ctx, func(context.Context) (int, error) { return 1, nil })
			}
		}, retryPeers(ctx)
	})
}

// retryPeers are set to three attempts, a cap and jitter. The backoff of the
// first two holds the state of one call, so each call must build its own.
func retryPeers(ctx context.Context) []peer {
	const base, limit = 200 * time.Millisecond, 30 * time.Second
	executor := failsafe.With(retrypolicy.NewBuilder[any]().WithMaxAttempts(3).WithBackoff(base, limit).WithJitterFactor(0.25).Build())
	return []peer{
		{"sethvargo/go-retry", 5, func(n int) {
			for range n {
				policy := sethvargo.WithJitterPercent(25, sethvargo.NewExponential(base))
				_ = sethvargo.Do(ctx, sethvargo.WithMaxRetries(2, sethvargo.WithCappedDuration(limit, policy)), succeed)
			}
		}},
		{"cenkalti/backoff", 5, func(n int) {
			for range n {
				_, _ = backoff.Retry(ctx, func() (int, error) { return 1, nil }, backoff.WithMaxTries(3))
			}
		}},
		{"failsafe-go", 5, each(func() { _ = executor.Run(func() error { return nil }) })},
	}
}
