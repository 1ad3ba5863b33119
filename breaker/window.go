package breaker

import (
	"sync"
	"time"
)

const windowSteps = 10

// window counts recent outcomes in a ring of equal periods.
type window struct {
	step time.Duration

	mu     sync.Mutex
	newest int64 // the number of the latest period
	ring   [windowSteps]tally
	total  tally
}

type tally struct{ calls, failures int }

// count adds an outcome, unless it is Ignored, and returns the totals.
func (w *window) count(now time.Duration, outcome Outcome) (calls, failures int) {
	period := int64(now / w.step)
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.newest = max(w.newest, period-windowSteps); w.newest < period; {
		w.newest++
		old := &w.ring[w.newest%windowSteps]
		w.total.calls -= old.calls
		w.total.failures -= old.failures
		*old = tally{}
	}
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
