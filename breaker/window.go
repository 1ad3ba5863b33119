package breaker

import (
	"sync"
	"sync/atomic"
	"time"
)

const windowSteps = 10

// window counts recent outcomes in a ring of equal periods.
type window struct {
	step time.Duration

	// Successes within the newest period are counted here, without the lock.
	ends      atomic.Int64 // when that period does
	successes atomic.Int64 // not yet in ring

	mu     sync.Mutex
	newest int64 // the number of the latest period
	ring   [windowSteps]tally
	total  tally
}

type tally struct{ calls, failures int }

// succeed is count for a success, which cannot open a breaker.
func (w *window) succeed(now time.Duration) {
	if int64(now) < w.ends.Load() {
		w.successes.Add(1)
	} else {
		w.count(now, Success)
	}
}

// count adds an outcome, unless it is Ignored, and returns the totals.
func (w *window) count(now time.Duration, outcome Outcome) (calls, failures int) {
	period := int64(now / w.step)
	w.mu.Lock()
	defer w.mu.Unlock()
	successes := int(w.successes.Swap(0))
	w.ring[w.newest%windowSteps].calls += successes
	w.total.calls += successes
	for w.newest = max(w.newest, period-windowSteps); w.newest < period; {
		w.newest++
		old := &w.ring[w.newest%windowSteps]
		w.total.calls -= old.calls
		w.total.failures -= old.failures
		*old = tally{}
	}
	w.ends.Store((w.newest + 1) * int64(w.step))
	w.ring[w.newest%windowSteps].add(outcome)
	w.total.add(outcome)
	return w.total.calls, w.total.failures
}

func (t *tally) add(outcome Outcome) {
	if outcome != Ignored {
		t.calls++
	}
	if outcome == Failure {
		t.failures++
	}
}
