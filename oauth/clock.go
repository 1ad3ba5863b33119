package oauth

import (
	"sync/atomic"
	"time"
)

// wallClock tells the wall time at half the cost of time.Now, which reads two
// clocks. It follows the monotonic one, and is set right each millisecond
// because that stops during a suspend.
type wallClock struct {
	start  time.Time
	set    atomic.Int64 // when, since start, offset was measured
	offset atomic.Int64 // from the time since start to Unix nanoseconds
}

func (c *wallClock) init() {
	c.start = time.Now()
	c.offset.Store(c.start.UnixNano())
}

func (c *wallClock) unixNano() int64 {
	running := int64(time.Since(c.start))
	if age := running - c.set.Load(); age >= 0 && age < int64(time.Millisecond) {
		return running + c.offset.Load()
	}
	now := time.Now()
	running = int64(now.Sub(c.start))
	c.offset.Store(now.UnixNano() - running)
	c.set.Store(running)
	return now.UnixNano()
}
