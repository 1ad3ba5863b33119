package oauth

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWallClockCatchesUpAfterASuspend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c wallClock
		c.init()
		time.Sleep(time.Microsecond)
		assert.Equal(t, time.Now().UnixNano(), c.unixNano())
		c.offset.Add(-int64(time.Hour)) // as if the monotonic clock had stood still
		time.Sleep(time.Millisecond)
		for range 2 {
			assert.Equal(t, time.Now().UnixNano(), c.unixNano())
		}
	})
}
