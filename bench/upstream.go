package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/failsafe-go/failsafe-go/circuitbreaker"
	"github.com/failsafe-go/failsafe-go/failsafehttp"
	"github.com/failsafe-go/failsafe-go/ratelimiter"
	"github.com/failsafe-go/failsafe-go/timeout"
	"golang.org/x/oauth2"

	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/upstream"
)

// upstreamAPI is an API in memory.
type upstreamAPI func(*http.Request) []byte

func (api upstreamAPI) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		_, _ = io.Copy(io.Discard, req.Body)
		req.Body.Close()
	}
	body := api(req)
	return &http.Response{
		StatusCode: http.StatusOK, Request: req, ContentLength: int64(len(body)), Body: io.NopCloser(bytes.NewReader(body)),
	}, nil
}

// upstreamStacks returns both contenders with retry, token, breaker, a limit
// that is never reached and a timeout. Ours also merges, which the peer cannot.
func upstreamStacks() (ours, theirs http.RoundTripper) {
	const perSecond = 1_000_000_000
	answer := []byte(`{"id":1,"name":"item 1"}`)
	api := upstreamAPI(func(*http.Request) []byte { return answer })
	ours = must(upstream.New(&upstream.Options{
		Base: api, OAuth: &oauthConfig, OAuthOptions: &oauth.Options{Transport: oauthProvider{}},
		Limit: ratelimit.Limit{Count: perSecond},
	}))
	return ours, failsafehttp.NewRoundTripper(&oauth2.Transport{Source: oauthPeer(), Base: api},
		failsafehttp.NewRetryPolicyBuilder().WithBackoff(200*time.Millisecond, 30*time.Second).Build(), //nolint:bodyclose // a policy
		circuitbreaker.NewBuilder[*http.Response]().WithFailureThreshold(5).Build(),                    //nolint:bodyclose // a policy
		ratelimiter.NewBursty[*http.Response](perSecond, time.Second),                                  //nolint:bodyclose // a policy
		timeout.New[*http.Response](30*time.Second))                                                    //nolint:bodyclose // a policy
}

// upstreamCalls gives each goroutine its own URL, so that nothing is merged.
func upstreamCalls(transport http.RoundTripper, method string) op {
	var callers atomic.Int64
	return func(n int) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
		defer cancel()
		url := fmt.Sprint("https://api.example.com/v1/items?caller=", callers.Add(1))
		var body io.Reader
		if method == http.MethodPost {
			body = strings.NewReader(`{"name":"item 1"}`)
		}
		req := must(http.NewRequestWithContext(ctx, method, url, body))
		req.Header.Set("Accept", "application/json")
		buf := make([]byte, 512)
		for range n {
			if body != nil {
				req.Body = must(req.GetBody())
			}
			resp, err := transport.RoundTrip(req)
			for check(err); err == nil; {
				_, err = resp.Body.Read(buf)
			}
			resp.Body.Close()
		}
	}
}

func upstreamRows(b *bench) {
	const name = "failsafehttp + x/oauth2"
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		b.row("upstream/"+strings.ToLower(method)+"/serial", func(r *row) {
			ours, theirs := upstreamStacks()
			r.race(0, upstreamCalls(ours, method), peer{name, 2, upstreamCalls(theirs, method)})
		})
		b.row("upstream/"+strings.ToLower(method)+"/parallel", func(r *row) {
			ours, theirs := upstreamStacks()
			r.race(0, parallel(0, upstreamCalls(ours, method)), peer{name, 2, parallel(0, upstreamCalls(theirs, method))})
		})
	}
	for _, pages := range []int{10, 100} {
		b.row(fmt.Sprintf("upstream/items/%d-pages", pages), func(r *row) { upstreamPages(r, pages) })
	}
}

// upstreamPages shows what the checks of Items cost over a loop that has none.
func upstreamPages(r *row, count int) {
	type item struct {
		ID   int    `json:"id"`
		Name string `json:"name"`
	}
	type page struct {
		Items []item `json:"items"`
		Next  string `json:"next_cursor"`
	}
	bodies, size := map[string][]byte{}, 0
	for i := range count {
		var p page
		for id := range 100 {
			p.Items = append(p.Items, item{100*i + id, fmt.Sprint("item ", 100*i+id)})
		}
		if i+1 < count {
			p.Next = strconv.Itoa(i + 1)
		}
		body := must(json.Marshal(p))
		bodies["cursor="+strconv.Itoa(i)], size = body, size+len(body)
	}
	const url = "https://api.example.com/items?cursor="
	client := &http.Client{Transport: upstreamAPI(func(req *http.Request) []byte { return bodies[req.URL.RawQuery] })}
	r.race(size, each(func() {
		for _, err := range upstream.Items[item](context.Background(), client, url+"0", upstream.Cursor{}, &upstream.PageOptions{ItemsPath: "items"}) {
			check(err)
		}
	}), peer{"a bare encoding/json loop", 0, each(func() {
		for p := (page{Next: "0"}); p.Next != ""; {
			resp, err := client.Get(url + p.Next)
			check(err)
			p = page{}
			check(json.NewDecoder(resp.Body).Decode(&p))
			resp.Body.Close()
		}
	})})
}
