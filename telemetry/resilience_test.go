package telemetry_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/appweft/appweft/appdata"
	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/internal/httpx/httpxtest"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/retry"
	"github.com/appweft/appweft/session"
	"github.com/appweft/appweft/telemetry"
	"github.com/appweft/appweft/upstream"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

func newAPI(t *testing.T) *upstreamtest.Server {
	api := must(upstreamtest.New(nil))
	t.Cleanup(func() { api.Close() })
	return api
}

func get(ctx context.Context, client *http.Client, url string) error {
	resp, err := client.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, url, nil)))
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func TestOutage(t *testing.T) { documented(t, outage) }

func outage(t *testing.T, r *rig) {
	api := newAPI(t)
	synctest.Test(t, func(t *testing.T) {
		config := api.Config()
		config.Grant = oauth.PerPrincipal
		client := must(upstream.NewClient(r.Upstream(&upstream.Options{
			Base: httpxtest.Handler(api.ServeHTTP), OAuth: config, OAuthOptions: &oauth.Options{Name: "crm"},
			Limit: ratelimit.Limit{Count: 1, Per: 2 * time.Second},
		})))
		ctx, span := r.tracer.Start(oauth.WithPrincipal(t.Context(), "secret-user"), "handler")
		require.NoError(t, upstream.OAuthSource(client).SetToken(ctx, api.SignIn("secret-user")))
		url := api.URL + "/items?key=secret-key"

		api.Script(upstreamtest.Fault{Status: 503, Times: 5})
		require.NoError(t, get(ctx, client, url))
		r.expect(2, "appweft.retry.retries")
		r.expect(1, "appweft.retry.failures", "appweft.reason=attempts")
		r.expect(2, "appweft.ratelimit.wait.duration", "appweft.outcome=allowed")
		first := r.span(trace.SpanKindClient, "GET")
		assert.Equal(t, codes.Error, first.Status().Code)
		assert.Equal(t, 4*time.Second, first.EndTime().Sub(first.StartTime()))

		require.NoError(t, get(ctx, client, url))
		require.ErrorIs(t, get(ctx, client, url), breaker.ErrOpen)
		r.expect(1, "appweft.breaker.open", "appweft.name="+strings.TrimPrefix(api.URL, "http://"))
		r.expect(2, "appweft.breaker.rejections")
		r.expect(1, "appweft.upstream.request.duration", "error.type=breaker_open", "http.response.status_code=")

		time.Sleep(time.Minute)
		api.RevokeAccessTokens()
		require.NoError(t, get(ctx, client, url))
		r.expect(0, "appweft.breaker.open")
		r.expect(3, "appweft.breaker.changes")
		r.expect(5, "appweft.upstream.attempts", "error.type=503", "server.address=127.0.0.1")
		r.expect(1, "appweft.upstream.request.duration", "error.type=", "http.response.status_code=200")

		api.Revoke("secret-user")
		require.ErrorIs(t, get(ctx, client, url), oauth.ErrReauthorize)
		synctest.Wait()
		r.expect(1, "appweft.oauth.refresh.duration", "error.type=")
		r.expect(1, "appweft.oauth.refresh.duration", "error.type=reauthorize")

		span.End()
		r.expectChild(r.span(trace.SpanKindInternal, "handler"), first)
		assert.Contains(t, r.dump(), "{appweft.retry ")
	})
}

func TestSessions(t *testing.T) { documented(t, sessions) }

func sessions(t *testing.T, r *rig) {
	evicted := 0
	store := must(session.New(r.Session(&session.Options[int]{
		Name: "carts", MaxSessions: 1, OnEvict: func(session.Eviction[int]) { evicted++ },
	})))
	for i := range 3 {
		require.NoError(t, store.Put(fmt.Sprint("secret-", i), i))
	}
	require.NoError(t, store.Close())
	r.expect(2, "appweft.session.duration", "appweft.name=carts", "appweft.reason=capacity")
	r.expect(1, "appweft.session.duration", "appweft.reason=closed")
	assert.Equal(t, 3, evicted)
}

func TestOwnHooksRunAndNothingCountsTwice(t *testing.T) {
	r, api := newRig(t, telemetry.Options{}), newAPI(t)
	var retries, requests int
	own := &upstream.Options{
		Retry:     r.Retry(&retry.Options{BaseDelay: time.Millisecond, OnRetry: func(context.Context, retry.Event) { retries++ }}),
		Breakers:  must(breaker.NewSet(&breaker.SetOptions{Breaker: r.Breaker(nil)})),
		OnRequest: func(context.Context, upstream.Event) { requests++ },
	}
	client := must(upstream.NewClient(r.Upstream(r.Upstream(own))))
	api.Script(upstreamtest.Fault{Status: 503})
	require.NoError(t, get(t.Context(), client, api.URL))

	assert.Equal(t, []int{1, 1}, []int{retries, requests})
	r.expect(1, "appweft.retry.retries")
	r.expect(1, "appweft.upstream.request.duration")
	assert.Nil(t, own.OnAttempt, "the caller's options were changed")
}

func TestBreakerIsOpenOnceThroughFailedProbes(t *testing.T) {
	r := newRig(t, telemetry.Options{})
	synctest.Test(t, func(t *testing.T) {
		b := must(breaker.New(r.Breaker(&breaker.Options{MaxFailures: 1})))
		for range 3 {
			require.Error(t, b.Do(t.Context(), func(context.Context) error { return errors.New("down") }))
			r.expect(1, "appweft.breaker.open")
			time.Sleep(time.Minute)
		}
		for range 2 {
			b.Reset()
			r.expect(0, "appweft.breaker.open")
		}
	})
}

func TestLabelsAreBounded(t *testing.T) {
	r := newRig(t, telemetry.Options{MaxLabelValues: 3})
	res, err := appdata.Parse("no data")
	for _, channel := range []string{"first", "\xff", strings.Repeat("x", 1000)} {
		r.RecordParse(t.Context(), channel, res, err)
	}
	r.expect(2, "appweft.parse.replies", "appweft.channel=_OTHER")
	var wg sync.WaitGroup
	for i := range 1000 {
		wg.Go(func() { r.RecordParse(t.Context(), fmt.Sprint(i), res, err) })
	}
	wg.Wait()
	r.RecordParse(t.Context(), "first", res, err)
	r.expect(2, "appweft.parse.replies", "appweft.channel=first")
	r.expect(1004, "appweft.parse.replies")
	assert.Len(t, r.points(), 4)
}

func TestNewNamesTheBadField(t *testing.T) {
	_, err := telemetry.New(&telemetry.Options{MaxLabelValues: -1})
	require.ErrorContains(t, err, "MaxLabelValues")
}

func TestFallback(t *testing.T) { documented(t, fallback) }

func fallback(_ *testing.T, r *rig) {
	r.RecordFallback(errors.New("secret address"))
	r.expect(1, "appweft.ratelimit.local")
	r.RecordFallback(nil)
	r.expect(0, "appweft.ratelimit.local")
}
