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
//
// When more calls fail at once than the budget covers, the rest wait to see how
// those fare: they retry too once one succeeds, and give up if it is spent in
// vain. A Budget is safe for concurrent use.
type Budget struct {
	opts BudgetOptions
	owed atomic.Bool // spent > 0, which spares a healthy service the lock

	mu         sync.Mutex
	spent      float64
	updated    time.Time
	pending    int    // retries drawn by calls that have not ended
	recoveries uint64 // calls that a retry has saved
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
	return max(0, b.opts.MaxRetries-int(math.Ceil(b.spent)))
}

func (b *Budget) refill() {
	now := time.Now()
	b.spent = max(0, b.spent-float64(max(0, now.Sub(b.updated)))/float64(b.opts.RefillInterval))
	b.updated = now
}

// earn credits a call that succeeded. A nil budget is bottomless.
func (b *Budget) earn() {
	if b != nil && b.owed.Load() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.spend(-b.opts.Ratio)
	}
}

func (b *Budget) spend(retries float64) {
	b.spent = max(0, b.spent+retries)
	b.owed.Store(b.spent > 0)
}

// tab is one call's account with a budget.
type tab struct {
	budget     *Budget
	drawn      int
	queued     bool   // the retry that it wants is neither drawn nor refused
	recoveries uint64 // the budget's, when it was queued
}

// draw asks for a retry and reports whether there is hope of one. If t.queued
// is then set, the budget is out on retries that may yet succeed: ask again.
func (t *tab) draw() bool {
	b := t.budget
	if b == nil {
		return true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refill()
	size, lost := float64(b.opts.MaxRetries), max(0, b.spent-float64(b.pending))
	// Calls under way may overdraw, or a crowd of them could each be left one
	// attempt short of success. So may those that have seen one succeed.
	overdraft := t.drawn > 0 || t.queued && t.recoveries != b.recoveries
	if b.spent+1 <= size || overdraft && lost+float64(t.drawn)+1 <= size {
		b.spend(1)
		b.pending++
		t.drawn++
		t.queued = false
		return true
	}
	t.queued, t.recoveries = t.drawn == 0 && b.pending > 0 && lost <= size/2, b.recoveries
	return t.queued
}

// settle closes the tab, giving back all but the retries that were wasted.
func (t *tab) settle(wasted int, succeeded bool) {
	b := t.budget
	if t.drawn == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending -= t.drawn
	b.spend(float64(wasted - t.drawn))
	b.spent = min(b.spent, float64(b.opts.MaxRetries)+float64(b.pending)) // an overdraft is written off
	if succeeded {
		b.recoveries++
	}
}
