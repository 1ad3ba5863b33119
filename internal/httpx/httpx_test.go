package httpx

import (
	"math"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRetryAfter(t *testing.T) {
	const forever = math.MaxInt32 * time.Second
	for value, want := range map[string]time.Duration{
		"7": 7 * time.Second, " 1.5 ": 1500 * time.Millisecond,
		"99999999999999999999": forever, "1e999": forever,
		"Mon, 04 Jan 2010 10:00:30 GMT":  30 * time.Second,
		"Monday, 04-Jan-10 10:01:00 GMT": time.Minute,
		"Mon, 04 Jan 2010 09:00:00 GMT":  0,
		"":                               0, "-3": 0, "NaN": 0, "soon": 0,
	} {
		assert.Equal(t, want, RetryAfter(http.Header{"Retry-After": {value}, "Date": {"Mon, 04 Jan 2010 10:00:00 GMT"}}), value)
	}
}
