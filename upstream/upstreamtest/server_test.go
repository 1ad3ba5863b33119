package upstreamtest_test

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/appweft/appweft/upstream/upstreamtest"
)

func start(t *testing.T, opts upstreamtest.Options) *upstreamtest.Server {
	api, err := upstreamtest.New(&opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, api.Close()) })
	return api
}

// call returns the status, or zero if there was no answer.
func call(api *upstreamtest.Server, token *oauth2.Token, method, path, key, body string) int {
	req, _ := http.NewRequest(method, api.URL+path, strings.NewReader(body))
	token.SetAuthHeader(req)
	req.Header.Set("Idempotency-Key", key)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode
}

func TestRefreshTokenReuse(t *testing.T) {
	for revoke, want := range map[bool]int{false: 200, true: 401} {
		api := start(t, upstreamtest.Options{RevokeOnReuse: revoke})
		config := oauth2.Config{
			ClientID: upstreamtest.ClientID,
			Endpoint: oauth2.Endpoint{TokenURL: api.URL + upstreamtest.TokenPath, AuthStyle: oauth2.AuthStyleInParams},
		}
		first := &oauth2.Token{RefreshToken: api.SignIn("editor").RefreshToken}
		second, err := config.TokenSource(t.Context(), first).Token()
		require.NoError(t, err)
		_, err = config.TokenSource(t.Context(), first).Token()
		require.ErrorContains(t, err, "invalid_grant")
		assert.Equal(t, want, call(api, second, "GET", "/me", "", ""))
		assert.Equal(t, 1, api.Stats().Reuses)
	}
}

func TestIdempotencyKeys(t *testing.T) {
	api := start(t, upstreamtest.Options{})
	api.HandleFunc("POST /posts", func(w http.ResponseWriter, _ *http.Request) {
		if api.Stats().Writes == 1 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	editor := api.SignIn("editor")
	assert.Equal(t, 500, call(api, editor, "POST", "/posts", "k", "a"))
	var wg sync.WaitGroup
	for range 10 {
		wg.Go(func() { assert.Equal(t, 200, call(api, editor, "POST", "/posts", "k", "a")) })
	}
	wg.Wait()
	assert.Equal(t, 422, call(api, editor, "POST", "/posts", "k", "b"))
	assert.Equal(t, 200, call(api, api.SignIn("reviewer"), "POST", "/posts", "k", "b"))
	assert.Equal(t, upstreamtest.Stats{Requests: 13, Writes: 3, Replays: 9}, api.Stats())
}

func TestFaultsMatchInOrder(t *testing.T) {
	api := start(t, upstreamtest.Options{})
	token := api.SignIn("editor")
	api.Script(upstreamtest.Fault{Method: "POST", Status: 400}, upstreamtest.Fault{Path: "/items", Status: 502},
		upstreamtest.Fault{Status: 503, Times: 2})
	var got []int
	for _, path := range []string{"/me", "/items", "/items", "/items", "/items?limit=x", "/absent"} {
		got = append(got, call(api, token, "GET", path, "", ""))
	}
	assert.Equal(t, []int{503, 502, 503, 200, 400, 404}, got)
}

func TestCloseEndsADelay(t *testing.T) {
	api := start(t, upstreamtest.Options{})
	api.Script(upstreamtest.Fault{Delay: time.Hour})
	status := make(chan int)
	go func() { status <- call(api, api.SignIn("editor"), "GET", "/me", "", "") }()
	require.Eventually(t, func() bool { return api.Stats().Faults == 1 }, time.Minute, time.Millisecond)
	require.NoError(t, api.Close())
	assert.Zero(t, <-status)
}
