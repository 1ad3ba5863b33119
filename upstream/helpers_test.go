package upstream_test

import (
	"context"
	"io"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/internal/httpx/httpxtest"
	"github.com/appweft/appweft/upstream"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

type (
	fault    = upstreamtest.Fault
	inMemory = httpxtest.Handler
)

// nowhere is only ever asked of a transport in memory.
const nowhere = "https://api.example.com"

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func newAPI(t *testing.T, opts *upstreamtest.Options) *upstreamtest.Server {
	api, err := upstreamtest.New(opts)
	require.NoError(t, err)
	t.Cleanup(func() { api.Close() })
	api.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		if r.Body != nil {
			body, _ := io.ReadAll(r.Body)
			_, _ = w.Write(body)
		}
	})
	return api
}

func newClient(t *testing.T, opts upstream.Options) *http.Client {
	client, err := upstream.NewClient(&opts)
	require.NoError(t, err)
	return client
}

// bubble runs test on a fake clock, which also fails it if a goroutine is left.
// The options reach the API in memory, with client credentials.
func bubble(t *testing.T, test func(*testing.T, *upstreamtest.Server, upstream.Options)) {
	api := newAPI(t, nil)
	synctest.Test(t, func(t *testing.T) { test(t, api, upstream.Options{Base: inMemory(api.ServeHTTP), OAuth: api.Config()}) })
}

type answer struct {
	status int
	body   string
	err    error
}

// send takes headers as pairs of name and value.
func send(ctx context.Context, client *http.Client, method, url string, body io.Reader, headers ...string) answer {
	req, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return answer{err: err}
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := client.Do(req)
	if err != nil {
		return answer{err: err}
	}
	defer resp.Body.Close()
	resp.Header.Set("X-Mine", "to change")
	data, err := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, string(data), err}
}

func get(ctx context.Context, client *http.Client, url string, headers ...string) answer {
	return send(ctx, client, http.MethodGet, url, nil, headers...)
}

func together(n int, f func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { f(i) })
	}
	wg.Wait()
}

// piped answers with a body that write produces, and that ends with the request.
func piped(length int64, write func(io.Writer)) roundTrip {
	return func(req *http.Request) (*http.Response, error) {
		r, w := io.Pipe()
		context.AfterFunc(req.Context(), func() { w.CloseWithError(req.Context().Err()) })
		go func() { write(w); w.Close() }()
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, ContentLength: length, Body: r}, nil
	}
}
