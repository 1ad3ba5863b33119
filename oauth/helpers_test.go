package oauth_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/appweft/appweft/internal/httpx/httpxtest"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

type inMemory = httpxtest.Handler

type fixture struct {
	*upstreamtest.Server
	t *testing.T
}

func newAPI(t *testing.T, opts *upstreamtest.Options) *upstreamtest.Server {
	api, err := upstreamtest.New(opts)
	require.NoError(t, err)
	t.Cleanup(func() { api.Close() })
	return api
}

// bubble runs test on a fake clock, which also fails it if a goroutine is left.
func bubble(t *testing.T, opts upstreamtest.Options, test func(*testing.T, fixture)) {
	opts.RevokeOnReuse = true
	api := newAPI(t, &opts)
	synctest.Test(t, func(t *testing.T) { test(t, fixture{api, t}) })
}

func (f fixture) source(grant oauth.Grant, opts oauth.Options) *oauth.Source {
	config := f.Config()
	config.Grant = grant
	return f.sourceFor(*config, opts)
}

func (f fixture) sourceFor(config oauth.Config, opts oauth.Options) *oauth.Source {
	if opts.Transport == nil {
		opts.Transport = inMemory(f.ServeHTTP)
	}
	s, err := oauth.New(config, &opts)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { s.Close() })
	return s
}

// signedIn returns a source whose account has only a refresh token.
func (f fixture) signedIn(opts oauth.Options) *oauth.Source {
	s := f.source(oauth.SharedAccount, opts)
	require.NoError(f.t, s.SetToken(f.t.Context(), &oauth2.Token{RefreshToken: f.SignIn("editor").RefreshToken}))
	return s
}

func (f fixture) token(s *oauth.Source) *oauth2.Token {
	f.t.Helper()
	token, err := s.Token(f.t.Context())
	require.NoError(f.t, err)
	return token
}

func (f fixture) fault(fault upstreamtest.Fault) {
	fault.Path = upstreamtest.TokenPath
	f.Script(fault)
}

func together(n int, f func()) {
	var wg sync.WaitGroup
	for range n {
		wg.Go(f)
	}
	wg.Wait()
}

var errDisk = errors.New("disk full")

// flakyStore fails its swaps while it is down.
type flakyStore struct {
	oauth.Store
	down atomic.Bool
}

func (s *flakyStore) Swap(ctx context.Context, key, old string, next oauth.Record) error {
	if s.down.Load() {
		return errDisk
	}
	return s.Store.Swap(ctx, key, old, next)
}
