package upstream_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/retry"
	"github.com/appweft/appweft/upstream"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

func TestOnlySafeRequestsAreRepeated(t *testing.T) {
	for _, c := range []struct {
		method, key string
		oneShot     bool
		want        int
	}{
		{"GET", "", false, 3}, {"PUT", "", false, 3}, {"DELETE", "", false, 3}, {"POST", "k", false, 3},
		{"POST", "", false, 1}, {"PATCH", "", false, 1}, {"PUT", "k", true, 1},
	} {
		for _, f := range []fault{{Status: 503}, {Drop: true}, {Delay: time.Hour}} {
			bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
				f.Times = upstreamtest.Forever
				api.Script(f)
				body := io.Reader(strings.NewReader("text"))
				if c.oneShot {
					body = io.MultiReader(body)
				}
				got := send(t.Context(), newClient(t, opts), c.method, api.URL+"/echo", body, "Idempotency-Key", c.key)
				assert.Equal(t, c.want, api.Stats().Requests, "%v %v", c, f)
				switch {
				case f.Drop:
					assert.ErrorIs(t, got.err, io.ErrUnexpectedEOF)
				case f.Delay > 0:
					assert.ErrorIs(t, got.err, context.DeadlineExceeded)
					assert.True(t, os.IsTimeout(got.err))
				default:
					assert.Equal(t, answer{503, `{"error":"scripted_fault"}`, nil}, got)
				}
			})
		}
	}
}

func TestLostAnswerWritesOnce(t *testing.T) {
	api := newAPI(t, nil)
	client := newClient(t, upstream.Options{OAuth: api.Config(), Retry: &retry.Options{BaseDelay: time.Millisecond}})
	api.Script(fault{Drop: true, AfterHandling: true}, fault{Status: 502})
	got := send(t.Context(), client, "POST", api.URL+"/echo", strings.NewReader("text"), "Idempotency-Key", "k")
	assert.Equal(t, answer{200, "text", nil}, got)
	assert.Equal(t, 1, api.Stats().Writes)

	api.Script(fault{Drop: true, AfterHandling: true})
	require.Error(t, send(t.Context(), client, "POST", api.URL+"/echo", strings.NewReader("text")).err)
	assert.Equal(t, 2, api.Stats().Writes)
}

func TestRetryAfter(t *testing.T) {
	for _, c := range []struct {
		header         string
		deadline, took time.Duration
		status         int
	}{
		{"7", time.Hour, 7 * time.Second, 200},
		{"Sat, 01 Jan 2000 00:00:09 GMT", time.Hour, 9 * time.Second, 200},
		{"3600", 2 * time.Hour, 0, 429},
		{"7", 5 * time.Second, 0, 429},
	} {
		bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
			api.Script(fault{Status: 429, RetryAfter: c.header})
			ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
			defer cancel()
			began := time.Now()
			assert.Equal(t, c.status, get(ctx, newClient(t, opts), api.URL+"/me").status)
			assert.Equal(t, c.took, time.Since(began))
		})
	}
}

func TestBreakerOpensAndProbesOnce(t *testing.T) {
	bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
		opts.DisableMerging = true
		client := newClient(t, opts)
		api.Script(fault{Status: 500, Times: 5}, fault{Delay: time.Second})
		assert.Equal(t, 500, get(t.Context(), client, api.URL+"/me").status)
		assert.Equal(t, answer{500, `{"error":"scripted_fault"}`, nil}, get(t.Context(), client, api.URL+"/me"), "the call that opens it gets the real answer")
		require.ErrorIs(t, get(t.Context(), client, api.URL+"/me").err, breaker.ErrOpen)
		assert.Equal(t, breaker.Open, upstream.Breakers(client).Snapshots()[0].State)

		time.Sleep(time.Minute)
		together(1000, func(int) { get(t.Context(), client, api.URL+"/me") })
		assert.Equal(t, 6, api.Stats().Requests)
		assert.Equal(t, 200, get(t.Context(), client, api.URL+"/me").status)
	})
}

func TestBreakerIsPerHost(t *testing.T) {
	bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
		client := newClient(t, opts)
		upstream.Breakers(client).Get("api.example.com").Open()
		require.ErrorIs(t, get(t.Context(), client, "https://API.example.com").err, breaker.ErrOpen)
		assert.Equal(t, 200, get(t.Context(), client, api.URL+"/me").status)
	})
}

func TestCallersFaultsNeverTripTheBreaker(t *testing.T) {
	api := newAPI(t, nil)
	config := api.Config()
	config.Grant = oauth.PerPrincipal
	client := newClient(t, upstream.Options{OAuth: config, Breaker: &breaker.Options{MaxFailures: 1}, Retry: &retry.Options{MaxAttempts: 1}})
	ctx := t.Context()
	require.ErrorIs(t, get(ctx, client, api.URL+"/me").err, oauth.ErrReauthorize)
	require.NoError(t, upstream.OAuthSource(client).SetToken(ctx, api.SignIn("editor")))
	for _, status := range []int{400, 401, 403, 404, 408, 429} {
		api.Script(fault{Status: status, Times: upstreamtest.Forever})
		assert.Equal(t, status, get(ctx, client, api.URL+"/me").status)
		api.Heal()
	}
	require.ErrorContains(t, get(ctx, client, api.URL+"/me", "X-Name", "a\nb").err, "invalid header")
	require.ErrorContains(t, get(ctx, client, strings.Replace(api.URL, "http", "htp", 1)).err, "scheme")
	require.ErrorIs(t, send(ctx, client, "PUT", api.URL+"/echo", iotest.ErrReader(os.ErrClosed)).err, os.ErrClosed)

	leaving, leave := context.WithCancel(ctx)
	api.HandleFunc("/leave", func(_ http.ResponseWriter, r *http.Request) { leave(); <-r.Context().Done() })
	require.ErrorIs(t, get(leaving, client, api.URL+"/leave").err, context.Canceled)
	assert.Equal(t, 200, get(ctx, client, api.URL+"/me").status)
}

func TestUntrustedCertificateIsNotRetried(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	defer server.Close()
	var attempts int
	client := newClient(t, upstream.Options{OnAttempt: func(context.Context, upstream.Event) { attempts++ }})
	require.ErrorContains(t, get(t.Context(), client, server.URL).err, "certificate")
	assert.Equal(t, 1, attempts)
}

func TestRevokedTokenCostsOneRefresh(t *testing.T) {
	bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
		client := newClient(t, opts)
		get(t.Context(), client, api.URL+"/me")
		api.RevokeAccessTokens()
		together(1000, func(i int) {
			assert.Equal(t, answer{200, fmt.Sprint(i), nil}, send(t.Context(), client, "POST", api.URL+"/echo", strings.NewReader(fmt.Sprint(i))))
		})
		assert.Equal(t, 2, api.Stats().Tokens)
		assert.Equal(t, 1000, api.Stats().Writes)
	})
}

func TestTokenEndpointFailures(t *testing.T) {
	bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
		client := newClient(t, opts)
		api.Script(fault{Path: upstreamtest.TokenPath, Status: 503})
		assert.Equal(t, answer{200, "text", nil}, send(t.Context(), client, "POST", api.URL+"/echo", strings.NewReader("text")))

		api.RevokeAccessTokens()
		api.Script(fault{Path: upstreamtest.TokenPath, Status: 503, Times: upstreamtest.Forever})
		for range 5 {
			require.ErrorIs(t, get(t.Context(), client, api.URL+"/me").err, oauth.ErrNoToken)
		}
		assert.Equal(t, breaker.Closed, upstream.Breakers(client).Snapshots()[0].State)
	})
}

func TestCredentialsDoNotFollowARedirect(t *testing.T) {
	api, other := newAPI(t, nil), newAPI(t, &upstreamtest.Options{DisableAuth: true})
	show := func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header) }
	api.HandleFunc("/show", show)
	other.HandleFunc("/show", show)
	api.Handle("/here", http.RedirectHandler("/show", http.StatusFound))
	api.Handle("/away", http.RedirectHandler(other.URL+"/show", http.StatusFound))
	client := newClient(t, upstream.Options{OAuth: api.Config()})
	own := "Bearer " + api.SignIn("editor").AccessToken

	assert.Regexp(t, "access-.*hidden", get(t.Context(), client, api.URL+"/here", "X-Api-Key", "hidden").body)
	for _, headers := range [][]string{{"X-Api-Key", "hidden"}, {"Authorization", own}} {
		got := get(t.Context(), client, api.URL+"/away?key=hidden", append(headers, "Accept", "text/plain")...)
		assert.Contains(t, got.body, "text/plain")
		assert.NotRegexp(t, "access-|hidden", got.body)
	}
}

func TestLimitIsPerAPIKey(t *testing.T) {
	bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
		opts.Limit = ratelimit.Limit{Count: 1}
		client, began := newClient(t, opts), time.Now()
		get(t.Context(), client, api.URL+"/me", "X-Api-Key", "other")
		for i := range 3 {
			get(oauth.WithPrincipal(t.Context(), fmt.Sprint(i)), client, api.URL+"/me")
		}
		assert.Equal(t, 2*time.Second, time.Since(began), "principals that share a token share its limit")

		api.RevokeAccessTokens()
		get(t.Context(), client, api.URL+"/me")
		assert.Equal(t, 4*time.Second, time.Since(began), "a replay counts, and a new token brings no new allowance")

		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		require.ErrorIs(t, get(ctx, client, api.URL+"/me").err, ratelimit.ErrLimited)
	})
}

func TestEachPrincipalsTokenHasItsOwnLimit(t *testing.T) {
	bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
		opts.Limit, opts.OAuth.Grant = ratelimit.Limit{Count: 1}, oauth.PerPrincipal
		client, began := newClient(t, opts), time.Now()
		for _, name := range []string{"editor", "reviewer", "editor"} {
			ctx := oauth.WithPrincipal(t.Context(), name)
			require.NoError(t, upstream.OAuthSource(client).SetToken(ctx, api.SignIn(name)))
			assert.Contains(t, get(ctx, client, api.URL+"/me").body, name)
		}
		assert.Equal(t, time.Second, time.Since(began))
	})
}

func TestSlowBodiesAreNotCut(t *testing.T) {
	drip := func(pause time.Duration) func(io.Writer) {
		return func(w io.Writer) {
			for range 10 {
				time.Sleep(pause)
				_, _ = w.Write([]byte("x"))
			}
		}
	}
	synctest.Test(t, func(t *testing.T) {
		whole := answer{200, "xxxxxxxxxx", nil}
		fetch := func(contentType string, length int64, pause, stall time.Duration) answer {
			base := roundTrip(func(req *http.Request) (*http.Response, error) {
				resp, err := piped(length, drip(pause))(req)
				resp.Header.Set("Content-Type", contentType)
				return resp, err
			})
			return get(t.Context(), newClient(t, upstream.Options{Base: base, StallTimeout: stall}), nowhere)
		}
		assert.Equal(t, whole, fetch("Text/Event-Stream; charset=utf-8", -1, time.Hour, 0))
		assert.Equal(t, whole, fetch("application/x-ndjson", -1, time.Hour, 0))
		for _, length := range []int64{10, -1} { // a chunked or compressed answer has none
			assert.Equal(t, whole, fetch("application/json", length, time.Minute, 0))
			assert.Equal(t, whole, fetch("application/json", length, time.Hour, -1))
			require.ErrorContains(t, fetch("application/json", length, time.Hour, 0).err, "StallTimeout")
		}
		time.Sleep(10 * time.Hour)
	})
	bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
		r, w := io.Pipe()
		go func() { drip(time.Minute)(w); w.Close() }()
		assert.Equal(t, answer{200, "xxxxxxxxxx", nil}, send(t.Context(), newClient(t, opts), "POST", api.URL+"/echo", r))
	})
}

// tracked is a body that knows whether it is open.
type tracked struct {
	io.Reader
	open   *atomic.Int64
	closed atomic.Bool
}

func (b *tracked) Close() error {
	if !b.closed.Swap(true) {
		b.open.Add(-1)
	}
	return nil
}

func TestEveryBodyIsClosed(t *testing.T) {
	bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
		var open atomic.Int64
		track := func(r io.Reader) io.ReadCloser { open.Add(1); return &tracked{Reader: r, open: &open} }
		opts.OAuthOptions = &oauth.Options{Transport: opts.Base}
		opts.Base = roundTrip(func(req *http.Request) (*http.Response, error) {
			defer req.Body.Close()
			resp, err := inMemory(api.ServeHTTP).RoundTrip(req)
			if err == nil {
				resp.Body = track(resp.Body)
			}
			return resp, err
		})
		client := newClient(t, opts)
		api.Script(fault{Status: 503}, fault{Status: 401}, fault{Status: 429}, fault{Drop: true}, fault{Status: 503, Times: upstreamtest.Forever})
		for _, cancelAfter := range []time.Duration{time.Hour, 0, time.Millisecond, time.Hour, time.Hour, time.Hour} {
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(cancelAfter, cancel)
			synctest.Wait()
			req, _ := http.NewRequestWithContext(ctx, http.MethodPut, api.URL+"/echo", track(strings.NewReader("text")))
			req.GetBody = func() (io.ReadCloser, error) { return track(strings.NewReader("text")), nil }
			if resp, err := client.Transport.RoundTrip(req); err == nil {
				resp.Body.Close()
			}
			assert.Zero(t, open.Load())
			assert.Empty(t, req.Header, "the request was changed")
		}
	})
}

func TestUpgradedConnectionStaysWritable(t *testing.T) {
	api := newAPI(t, nil)
	api.HandleFunc("/socket", func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		_, _ = io.CopyN(conn, buffered, 4)
	})
	req, _ := http.NewRequest(http.MethodGet, api.URL+"/socket", nil)
	req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}
	resp, err := newClient(t, upstream.Options{OAuth: api.Config()}).Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	fmt.Fprint(resp.Body.(io.Writer), "ping")
	echo, _ := io.ReadAll(resp.Body)
	assert.Equal(t, "ping", string(echo))
}

func TestOwnPoliciesAndHooks(t *testing.T) {
	bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
		var logs bytes.Buffer
		var statuses []int
		var last upstream.Event
		opts.Logger = slog.New(slog.NewTextHandler(&logs, &slog.HandlerOptions{Level: slog.LevelDebug}))
		opts.OnAttempt = func(_ context.Context, e upstream.Event) { statuses = append(statuses, e.StatusCode) }
		opts.OnRequest = func(_ context.Context, e upstream.Event) { last = e }
		opts.Repeatable = func(*http.Request) bool { return true }
		opts.Classify = func(resp *http.Response, err error) upstream.Verdict {
			return upstream.Verdict{Retry: err == nil && resp.StatusCode == http.StatusConflict}
		}
		client := newClient(t, opts)
		api.Script(fault{Status: 409, RetryAfter: "2"}, fault{Status: 401})
		send(t.Context(), client, "POST", api.URL+"/echo?key=hidden", nil)
		assert.Equal(t, []int{409, 401, 200}, statuses)
		assert.Equal(t, upstream.Event{Method: "POST", Host: api.URL[len("http://"):], Attempts: 3, StatusCode: 200, Duration: 2 * time.Second}, last)
		require.NoError(t, upstream.OAuthSource(client).Close())
		assert.Regexp(t, "(?s)retry: trying again.*upstream: request", logs.String())
		assert.NotRegexp(t, "hidden|access-|secret", logs.String())
	})
}

func TestDeadlineDuringARetryIsATimeout(t *testing.T) {
	bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
		api.Script(fault{Status: 503}, fault{Delay: time.Hour})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err, _ := errors.AsType[*url.Error](get(ctx, newClient(t, opts), api.URL+"/me").err)
		assert.True(t, err.Timeout())
		assert.ErrorContains(t, err, "503")
	})
}

func TestNewNamesTheBadField(t *testing.T) {
	for field, opts := range map[string]upstream.Options{
		"Options.OAuth:":        {OAuth: &oauth.Config{}},
		"Options.OAuthOptions":  {OAuthOptions: &oauth.Options{}},
		"Options.Retry":         {Retry: &retry.Options{MaxAttempts: -1}},
		"Options.Breaker":       {Breaker: &breaker.Options{FailureRate: 2}},
		"Options.Limit:":        {Limit: ratelimit.Limit{Count: -1}},
		"Options.LimitOptions":  {LimitOptions: &ratelimit.Options{}},
		"Options.MaxMergeBytes": {MaxMergeBytes: -1},
	} {
		_, err := upstream.NewClient(&opts)
		assert.ErrorContains(t, err, field)
	}
}

// In a full queue, each caller's turn would otherwise come just before its deadline.
func TestALongQueueDoesNotOpenTheBreaker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		healthy := roundTrip(func(req *http.Request) (*http.Response, error) {
			select {
			case <-time.After(2 * time.Second):
				return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}}, nil
			case <-req.Context().Done():
				return nil, req.Context().Err()
			}
		})
		client := newClient(t, upstream.Options{Base: healthy, Limit: ratelimit.Limit{Count: 5}, DisableMerging: true})
		var served, failed atomic.Int64
		together(600, func(i int) { // twice the limit, for a minute
			time.Sleep(time.Duration(i) * 100 * time.Millisecond)
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			if err := get(ctx, client, nowhere).err; err == nil {
				served.Add(1)
			} else if !errors.Is(err, ratelimit.ErrLimited) {
				failed.Add(1)
			}
		})
		assert.Zero(t, failed.Load())
		assert.GreaterOrEqual(t, served.Load(), int64(300))
	})
}

func TestADeadlineCountsOnlyIfTheHostHadTheTime(t *testing.T) {
	for first, want := range map[fault]breaker.State{
		{Status: 429, RetryAfter: "9"}: breaker.Closed, // leaves the second attempt one second
		{Delay: time.Hour}:             breaker.Open,
	} {
		bubble(t, func(t *testing.T, api *upstreamtest.Server, opts upstream.Options) {
			opts.Breaker = &breaker.Options{MaxFailures: 1}
			client := newClient(t, opts)
			api.Script(first, fault{Delay: 2 * time.Second})
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			require.ErrorIs(t, get(ctx, client, api.URL+"/items").err, context.DeadlineExceeded)
			assert.Equal(t, want, upstream.Breakers(client).Snapshots()[0].State)
		})
	}
}
