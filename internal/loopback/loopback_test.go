package loopback

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCaller(t *testing.T) {
	for _, tt := range []struct {
		peer, host, header string
		want               bool
	}{
		{"127.0.0.1:5000", "127.0.0.1:8080", "", true},
		{"127.9.9.9:5000", "LocalHost", "", true},
		{"[::1]:5000", "[::1]:8080", "", true},
		{"[::ffff:127.0.0.1]:5000", "app.localhost.:8080", "", true},
		{"127.0.0.1:5000", "localhost:8080", "X-Request-Id", true},
		{"192.0.2.1:5000", "localhost:8080", "", false},
		{"@", "localhost", "", false},
		{"127.0.0.1:5000", "mcp.example.com", "", false},
		{"127.0.0.1:5000", "localhost.example.com", "", false},
		{"127.0.0.1:5000", "", "", false},
		{"127.0.0.1:5000", "localhost", "forwarded", false},
		{"127.0.0.1:5000", "localhost", "X-Forwarded-Proto", false},
		{"127.0.0.1:5000", "localhost", "X-Real-IP", false},
	} {
		r := &http.Request{RemoteAddr: tt.peer, Host: tt.host, Header: http.Header{}}
		if tt.header != "" {
			r.Header.Set(tt.header, "")
		}
		assert.Equal(t, tt.want, Caller(r), "%+v", tt)
	}
	assert.False(t, Caller(&http.Request{RemoteAddr: "127.0.0.1:5000", Host: "127.0.0.1", Proto: "HTTP/1.0"}))
}

func TestCallerBehindLocalProxy(t *testing.T) {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !Caller(r) {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer backend.Close()
	target, err := url.Parse(backend.URL)
	require.NoError(t, err)
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(target))
	defer proxy.Close()

	for address, want := range map[string]int{backend.URL: http.StatusOK, proxy.URL: http.StatusForbidden} {
		resp, err := http.Get(address)
		require.NoError(t, err)
		resp.Body.Close()
		assert.Equal(t, want, resp.StatusCode)
	}
}
