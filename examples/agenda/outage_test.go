package agenda

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/upstream/upstreamtest"
)

// Every user picks the same idempotency key and makes the same reads, so any
// state that is not kept by user shows up as somebody else's data.
func TestTwoHundredUsersThroughAnOutage(t *testing.T) {
	const crowd = 200
	s := startSite(t, 20*time.Millisecond)
	users := make([]*user, crowd)
	for i := range users {
		users[i] = s.connect(t, fmt.Sprint("user-", i), []string{"2025-11-25", "2026-07-28"}[i%2])
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()

	// No write is answered, though those that arrive take effect. Then all is down.
	s.API.Script(
		upstreamtest.Fault{Method: "POST", Times: 40, Drop: true, AfterHandling: true},
		upstreamtest.Fault{Method: "POST", Times: upstreamtest.Forever, Status: http.StatusBadGateway, AfterHandling: true},
	)
	var failedOnce, finished sync.WaitGroup
	failedOnce.Add(crowd)
	for i, u := range users {
		failed := sync.OnceFunc(failedOnce.Done)
		schedule := with(postAt(1, fmt.Sprint("From user-", i)), "idempotency_key", "first-post")
		for range 2 { // as when a client gives up waiting and sends the call again
			finished.Go(func() {
				defer failed()
				assert.Contains(t, insist(ctx, t, u, "post_schedule", schedule, failed), fmt.Sprintf(`"From user-%d"`, i))
			})
		}
		finished.Go(func() {
			assert.Contains(t, insist(ctx, t, u, "auth_get_status", nil, func() {}), fmt.Sprintf(`"user-%d"`, i))
		})
	}
	failedOnce.Wait()
	assert.Positive(t, s.API.Stats().Writes, "some answers were lost")
	s.API.RevokeAccessTokens()
	s.API.Script(upstreamtest.Fault{Status: http.StatusServiceUnavailable, Times: upstreamtest.Forever})
	require.Eventually(t, func() bool { return s.guard.Health().Report(ctx).Status == "degraded" }, time.Minute, 20*time.Millisecond)
	s.API.Heal()
	finished.Wait()

	for i, u := range users {
		snapshot := insist(ctx, t, u, "calendar_get_snapshot", nil, func() {})
		assert.Equal(t, 1, strings.Count(snapshot, "From user-"), snapshot)
		assert.Contains(t, snapshot, fmt.Sprintf(`"From user-%d"`, i))
	}
	assert.Equal(t, crowd, s.API.Stats().Writes)
	assert.Zero(t, s.guard.Stats().Outcomes["internal_error"])
}

// insist repeats a call for as long as the server says that it is safe to.
func insist(ctx context.Context, t *testing.T, u *user, tool string, arguments args, failed func()) string {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		result, err := u.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
		if !assert.NoError(t, err) {
			return ""
		}
		if !result.IsError || !assert.Contains(t, textOf(result), "safe to try again") {
			return textOf(result)
		}
		failed()
		time.Sleep(pause)
	}
}
