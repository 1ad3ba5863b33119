package breaker_test

import (
	"bytes"
	"log/slog"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/breaker"
)

func newSet(t *testing.T, maxKeys int, o *breaker.Options) *breaker.Set {
	s, err := breaker.NewSet(&breaker.SetOptions{MaxKeys: maxKeys, Breaker: o})
	require.NoError(t, err)
	return s
}

func churn(s *breaker.Set) {
	var wg sync.WaitGroup
	for g := range 4 {
		wg.Go(func() {
			for i := range 500 {
				_ = call(s.Get(strconv.Itoa(g*300+i)), 1, nil)
			}
		})
	}
	wg.Wait()
}

func TestSet(t *testing.T) {
	bubble(t, "churn forgets neither open nor failing breakers", func(t *testing.T) {
		s := newSet(t, 4, nil)
		trip(t, s.Get("open"))
		s.Get("held").Open()
		require.Equal(t, errDown, call(s.Get("failing"), 4, errDown))
		churn(s)
		assert.Len(t, s.Snapshots(), 4)
		assert.Equal(t, breaker.Open, s.Get("open").State())
		assert.Equal(t, breaker.Open, s.Get("held").State())
		assert.Equal(t, 4, s.Get("failing").Snapshot().ConsecutiveFailures)
	})
	bubble(t, "a forgotten breaker that opens is taken back", func(t *testing.T) {
		for _, replaced := range []bool{false, true} {
			s := newSet(t, 4, nil)
			b := s.Get("slow")
			churn(s)
			if replaced {
				require.NotSame(t, b, s.Get("slow"))
			}
			trip(t, b)
			assert.Same(t, b, s.Get("slow"))
			assert.Len(t, s.Snapshots(), 4)
		}
	})
	bubble(t, "full of open breakers", func(t *testing.T) {
		var log bytes.Buffer
		s := newSet(t, 2, &breaker.Options{Name: "api", Logger: slog.New(slog.NewTextHandler(&log, nil))})
		trip(t, s.Get("abandoned"))
		s.Get("held").Open()
		names := func() []string { all := s.Snapshots(); return []string{all[0].Name, all[1].Name} }

		time.Sleep(10 * time.Minute)
		require.NoError(t, call(s.Get("new"), 1, nil))
		assert.Contains(t, log.String(), "unguarded")
		assert.Equal(t, []string{"api/abandoned", "api/held"}, names())

		time.Sleep(2 * time.Minute)
		s.Get("new")
		assert.Equal(t, []string{"api/held", "api/new"}, names())
	})
}

func TestAForgottenBreakerIsReportedClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var states []breaker.State
		set, err := breaker.NewSet(&breaker.SetOptions{MaxKeys: 1, Breaker: &breaker.Options{
			MaxFailures: 1, OnChange: func(c breaker.Change) { states = append(states, c.To) },
		}})
		require.NoError(t, err)
		permit, err := set.Get("gone").Allow(t.Context())
		require.NoError(t, err)
		permit.Done(breaker.Failure)
		time.Sleep(time.Hour)
		set.Get("new")
		assert.Equal(t, []breaker.State{breaker.Open, breaker.Closed}, states)
	})
}
