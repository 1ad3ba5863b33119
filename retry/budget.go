package retry

import (
	"cmp"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// BudgetOptions configures a [Budget]. Nil and zero fields mean the defaults.
type BudgetOptions struct {
	// MaxRetries is what a full budget holds. The default is 100.
	MaxRetries int
	// Ratio, at most 1, is the part of a retry that each successful call
	// earns. The default is 0.1.
	Ratio float64
	// RefillInterval is the time in which one retry is regained whatever
	// happens. The default is 5 seconds.
	RefillInterval time.Duration
}

// Budget keeps retries from multiplying the traffic to a service that is down.
// Each retry draws on it, and a call that succeeds in the end gives back what
// it drew, so only retries made in vain use it up. First attempts are free.
// It is safe for concurrent use.
type Budget struct {
	opts BudgetOptions
	owed atomic.Bool // spent > 0, which spares a healthy service the lock

	mu      sync.Mutex
	spent   float64
	updated time.Time
}

// NewBudget returns a full budget.
func NewBudget(opts *BudgetOptions) (*Budget, error) {
	o := *cmp.Or(opts, &BudgetOptions{})
	switch {
	case o.MaxRetries < 0:
		return nil, fmt.Errorf("retry: MaxRetries must be positive, not %d", o.MaxRetries)
	case !(o.Ratio >= 0 && o.Ratio <= 1):
		return nil, fmt.Errorf("retry: Ratio must be between 0 and 1, not %v", o.Ratio)
	case o.RefillInterval < 0:
		return nil, fmt.Errorf("retry: RefillInterval must be positive, not %v", o.RefillInterval)
	}
	o.MaxRetries = cmp.Or(o.MaxRetries, 100)
	o.Ratio = cmp.Or(o.Ratio, 0.1)
	o.RefillInterval = cmp.Or(o.RefillInterval, 5*time.Second)
	return &Budget{opts: o}, nil
}

// Remaining returns the number of retries that the budget would allow now.
func (b *Budget) Remaining() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refill()
	return b.opts.MaxRetries - int(math.Ceil(b.spent))
}

func (b *Budget) refill() {
	now := time.Now()
	b.spent = max(0, b.spent-float64(max(0, now.Sub(b.updated)))/float64(b.opts.RefillInterval))
	b.updated = now
}

// draw takes one retry, if there is one. A nil budget is bottomless.
func (b *Budget) draw() bool {
	if b == nil {
		return true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.refill(); b.spent+1 > float64(b.opts.MaxRetries) {
		return false
	}
	b.spent++
	b.owed.Store(true)
	return true
}

// succeeded credits a call that succeeded after so many retries.
func (b *Budget) succeeded(retries int) {
	if b != nil && b.owed.Load() {
		b.credit(float64(retries) + b.opts.Ratio)
	}
}

func (b *Budget) credit(retries float64) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent = max(0, b.spent-retries)
	b.owed.Store(b.spent > 0)
}
