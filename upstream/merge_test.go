package upstream_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"golang.org/x/oauth2"

	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/upstream"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

var slowly = fault{Method: "GET", Delay: time.Second, Times: upstreamtest.Forever, AfterHandling: true}

func TestIdenticalGETsShareARequestAndItsRetries(t *testing.T) {
	bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
		var merged atomic.Int64
		opts.OnRequest = func(_ context.Context, e upstream.Event) {
			if e.Merged {
				merged.Add(1)
			}
		}
		client := newClient(t, opts)
		api.Script(fault{Status: 503}, slowly)
		together(1000, func(int) {
			assert.Equal(t, answer{200, `{"principal":"upstreamtest-client"}`, nil}, get(t.Context(), client, api.URL+"/me"))
		})
		assert.Equal(t, 2, api.Stats().Requests)
		assert.EqualValues(t, 999, merged.Load())
		get(t.Context(), client, api.URL+"/me")
		assert.Equal(t, 3, api.Stats().Requests, "merging is no cache")
	})
}

// contextTokens takes the token from the context, as a token exchange might.
type contextTokens struct{}

func (contextTokens) Covers(*url.URL) bool                      { return true }
func (contextTokens) Invalidate(context.Context, *oauth2.Token) {}
func (contextTokens) Token(ctx context.Context) (*oauth2.Token, error) {
	token, _ := ctx.Value(contextTokens{}).(string)
	return &oauth2.Token{AccessToken: token}, nil
}

func TestDifferentGETsAreNeverMerged(t *testing.T) {
	for name, call := range map[string]func(ctx context.Context, client *http.Client, url, n string){
		"principal": func(ctx context.Context, c *http.Client, u, n string) { get(oauth.WithPrincipal(ctx, n), c, u) },
		"token": func(ctx context.Context, c *http.Client, u, n string) {
			get(context.WithValue(ctx, contextTokens{}, n), c, u)
		},
		"query": func(ctx context.Context, c *http.Client, u, n string) { get(ctx, c, u+"?q="+n) },
		"userinfo": func(ctx context.Context, c *http.Client, u, n string) {
			get(ctx, c, strings.Replace(u, "//", "//u:"+n+"@", 1))
		},
		"authorization": func(ctx context.Context, c *http.Client, u, n string) { get(ctx, c, u, "Authorization", n) },
		"header name":   func(ctx context.Context, c *http.Client, u, n string) { get(ctx, c, u, "X-"+n, "same") },
		"no-cache":      func(ctx context.Context, c *http.Client, u, _ string) { get(ctx, c, u, "Cache-Control", "No-Cache") },
	} {
		bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
			opts.OAuth, opts.Tokens = nil, contextTokens{}
			client := newClient(t, opts)
			api.Script(fault{Status: 404, Delay: time.Second, Times: upstreamtest.Forever})
			together(5, func(i int) { call(t.Context(), client, api.URL+"/me", fmt.Sprint(i)) })
			assert.Equal(t, 5, api.Stats().Requests, name)
		})
	}
}

func TestGETSeesTheClientsOwnWrite(t *testing.T) {
	for _, staleStart := range []time.Duration{0, 20 * time.Millisecond} { // before the write, and during it
		bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
			var value atomic.Int64
			api.HandleFunc("GET /value", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, value.Load()) })
			api.HandleFunc("POST /value", func(http.ResponseWriter, *http.Request) { time.Sleep(100 * time.Millisecond); value.Add(1) })
			api.Script(slowly)
			client := newClient(t, opts)
			time.AfterFunc(staleStart, func() { assert.Equal(t, "0", get(t.Context(), client, api.URL+"/value").body) })
			time.Sleep(10 * time.Millisecond)
			send(t.Context(), client, "POST", api.URL+"/value", nil)
			assert.Equal(t, "1", get(t.Context(), client, api.URL+"/value").body)
		})
	}
}

func TestOneCallersEndIsNotAnothers(t *testing.T) {
	for name, c := range map[string]struct {
		first   fault
		timeout time.Duration
		quitter int
		want    int
	}{
		"the leader leaves":               {slowly, 500 * time.Millisecond, 0, 2},
		"a follower leaves":               {slowly, 500 * time.Millisecond, 1, 1},
		"the leader has no time to retry": {fault{Status: 503, RetryAfter: "5", Delay: time.Second}, 2 * time.Second, 0, 2},
	} {
		bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
			api.Script(c.first, slowly)
			client := newClient(t, opts)
			together(20, func(i int) {
				time.Sleep(time.Duration(i) * time.Millisecond)
				if i != c.quitter {
					assert.Equal(t, 200, get(t.Context(), client, api.URL+"/me").status, name)
					return
				}
				ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
				defer cancel()
				assert.NotEqual(t, 200, get(ctx, client, api.URL+"/me").status, name)
			})
			assert.Equal(t, c.want, api.Stats().Requests, name)
		})
	}
}

func TestLeadersPanicStrandsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		client := newClient(t, upstream.Options{Base: inMemory(func(http.ResponseWriter, *http.Request) {
			if time.Sleep(time.Second); calls.Add(1) == 1 {
				panic("a bug")
			}
		})})
		go assert.Panics(t, func() { get(t.Context(), client, nowhere) })
		synctest.Wait()
		assert.Equal(t, 200, get(t.Context(), client, nowhere).status)
	})
}

func TestLargeAndStreamingBodiesAreNotShared(t *testing.T) {
	part := strings.Repeat("0123456789", 10)
	for name, c := range map[string]struct {
		length int64
		parts  int
		pause  time.Duration
		want   int64
	}{
		"at the limit":   {-1, 10, 0, 1},
		"stated large":   {1100, 11, 0, 3},
		"unstated large": {-1, 500, 0, 3},
		"stream":         {-1, 5, 700 * time.Millisecond, 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			var calls atomic.Int64
			body := piped(c.length, func(w io.Writer) {
				for range c.parts {
					_, _ = io.WriteString(w, part)
					time.Sleep(c.pause)
				}
			})
			client := newClient(t, upstream.Options{MaxMergeBytes: 1000, Base: roundTrip(func(req *http.Request) (*http.Response, error) {
				calls.Add(1)
				time.Sleep(time.Second)
				return body(req)
			})})
			together(3, func(int) {
				assert.Equal(t, answer{200, strings.Repeat(part, c.parts), nil}, get(t.Context(), client, nowhere), name)
			})
			assert.Equal(t, c.want, calls.Load(), name)
		})
	}
}
