package health

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheWorstCheckDecides(t *testing.T) {
	pass := func(context.Context) error { return nil }
	fail := func(context.Context) error { return errors.New("db.internal") }
	crash := func(context.Context) error { panic("db.internal") }
	for _, c := range []struct {
		checks []Check
		code   int
		body   string
	}{
		{nil, 200, `{"status":"healthy","checks":{}}`},
		{[]Check{{"a", false, fail}, {"b", true, pass}}, 200, `{"status":"degraded","checks":{"a":"degraded","b":"healthy"}}`},
		{[]Check{{"a", true, crash}, {"b", false, fail}}, 503, `{"status":"unhealthy","checks":{"a":"unhealthy","b":"degraded"}}`},
	} {
		checker, err := New(&Options{Checks: c.checks})
		require.NoError(t, err)
		rec := httptest.NewRecorder()
		checker.ServeHTTP(rec, httptest.NewRequest(http.MethodGet, "/", nil))
		assert.Equal(t, c.code, rec.Code)
		assert.JSONEq(t, c.body, rec.Body.String())
	}
}

func TestAHungCheckFailsAndDoesNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int64
		unstuck := make(chan struct{})
		checker, err := New(&Options{Checks: []Check{{Name: "db", Run: func(context.Context) error {
			runs.Add(1)
			<-unstuck
			return nil
		}}}})
		require.NoError(t, err)
		start := time.Now()
		for range 5 {
			assert.Equal(t, Degraded, checker.Report(t.Context()).Status)
		}
		assert.Equal(t, 3*time.Second, time.Since(start))
		assert.EqualValues(t, 1, runs.Load())
		close(unstuck)
		synctest.Wait()
		assert.Equal(t, Healthy, checker.Report(t.Context()).Status)
	})
}

func TestBadOptions(t *testing.T) {
	check := Check{Name: "a", Run: func(context.Context) error { return nil }}
	for want, opts := range map[string]*Options{
		"CheckTimeout": {CheckTimeout: -1},
		"Checks[0]":    {Checks: []Check{{Name: "a"}}},
		`two named`:    {Checks: []Check{check, check}},
	} {
		_, err := New(opts)
		assert.ErrorContains(t, err, want)
	}
}
