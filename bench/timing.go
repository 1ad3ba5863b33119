package main

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

// op performs an operation n times. It holds its own loop, so that a call
// through a closure does not blur a figure of a few nanoseconds.
type op func(n int)

// each makes an op of a call that is slow enough not to need its own loop.
func each(f func()) op {
	return func(n int) {
		for range n {
			f()
		}
	}
}

// parallel shares the n operations among goroutines; zero means one per core.
func parallel(goroutines int, o op) op {
	if goroutines == 0 {
		goroutines = runtime.GOMAXPROCS(0)
	}
	return func(n int) {
		var wg sync.WaitGroup
		for g := range goroutines {
			wg.Go(func() { o((n + g) / goroutines) })
		}
		wg.Wait()
	}
}

const rounds = 11

// time returns each op's nanoseconds per operation: the median of several
// rounds. The ops take turns, so that a drifting machine affects all alike.
func (r *row) time(ops ...op) []float64 {
	slice := r.budget / rounds
	counts := make([]int, len(ops))
	for i, o := range ops {
		counts[i] = calibrate(o, slice)
	}
	samples := make([][]float64, len(ops))
	spent := make([]time.Duration, len(ops))
	for range rounds {
		for i, o := range ops {
			if spent[i] > 4*r.budget {
				continue // a very slow contender needs few samples
			}
			d := elapsed(o, counts[i])
			spent[i] += d
			samples[i] = append(samples[i], float64(d)/float64(counts[i]))
		}
	}
	ns := make([]float64, len(ops))
	for i, s := range samples {
		slices.Sort(s)
		ns[i] = s[len(s)/2]
	}
	return ns
}

// calibrate warms o up and returns how many operations fill a slice of time.
func calibrate(o op, slice time.Duration) int {
	for n := 1; ; n *= 4 {
		if d := elapsed(o, n); d > slice/4 {
			return max(1, int(float64(n)*float64(slice)/float64(d)))
		}
	}
}

func elapsed(o op, n int) time.Duration {
	start := time.Now()
	o(n)
	return time.Since(start)
}
