package oauth_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

func TestThousandCallersMakeOneRefresh(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		s := f.signedIn(oauth.Options{})
		old := f.token(s)
		assert.Empty(t, old.RefreshToken)
		time.Sleep(2 * time.Hour)
		together(1000, func() { assert.NotEqual(t, old.AccessToken, f.token(s).AccessToken) })
		assert.Equal(t, 2, f.Stats().TokenRequests)

		rejected := f.token(s)
		together(1000, func() {
			s.Invalidate(t.Context(), rejected)
			assert.NotEqual(t, rejected.AccessToken, f.token(s).AccessToken)
		})
		assert.Equal(t, 3, f.Stats().TokenRequests)
	})
}

func TestCallersShareOneFailure(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		f.fault(upstreamtest.Fault{Status: 503, RetryAfter: "7", Delay: time.Second})
		s := f.source(oauth.ClientCredentials, oauth.Options{})
		together(1000, func() {
			_, err := s.Token(t.Context())
			assert.ErrorIs(t, err, oauth.ErrNoToken)
		})
		_, err := s.Token(t.Context())
		var failure *oauth.TokenError
		require.ErrorAs(t, err, &failure)
		assert.Equal(t, 7*time.Second, failure.RetryAfter())
		assert.Equal(t, 1, f.Stats().TokenRequests)
		time.Sleep(failure.RetryAfter())
		f.token(s)
	})
}

func TestEachCallerKeepsItsOwnDeadline(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		f.fault(upstreamtest.Fault{Delay: 5 * time.Second})
		s, began := f.source(oauth.ClientCredentials, oauth.Options{}), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := s.Token(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, time.Second, time.Since(began))
		f.token(s)
		assert.Equal(t, 5*time.Second, time.Since(began))
		assert.Equal(t, 1, f.Stats().TokenRequests, "the first caller's leaving cancelled the fetch")
	})
}

func TestHungProviderTimesOut(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		f.fault(upstreamtest.Fault{Delay: time.Hour})
		s, began := f.signedIn(oauth.Options{}), time.Now()
		_, err := s.Token(t.Context())
		require.ErrorIs(t, err, oauth.ErrNoToken)
		assert.Equal(t, 30*time.Second, time.Since(began))
		time.Sleep(time.Second)
		f.token(s)
	})
}

func TestRefreshesEarlyInTheBackground(t *testing.T) {
	for lifetime, due := range map[time.Duration]time.Duration{time.Hour: 55 * time.Minute, 4 * time.Second: 2 * time.Second} {
		bubble(t, upstreamtest.Options{TokenLifetime: lifetime}, func(t *testing.T, f fixture) {
			s := f.source(oauth.ClientCredentials, oauth.Options{})
			first := f.token(s)
			time.Sleep(due - time.Millisecond)
			f.token(s)
			synctest.Wait()
			assert.Equal(t, 1, f.Stats().TokenRequests)
			time.Sleep(time.Millisecond)
			assert.Same(t, first, f.token(s))
			synctest.Wait()
			assert.NotEqual(t, first.AccessToken, f.token(s).AccessToken)
			assert.Equal(t, 2, f.Stats().TokenRequests)
		})
	}
}

func TestFailedEarlyRefreshKeepsServing(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		s := f.signedIn(oauth.Options{})
		first := f.token(s)
		f.fault(upstreamtest.Fault{Status: 500, Times: upstreamtest.Forever})
		time.Sleep(55 * time.Minute)
		for range 3000 {
			require.Same(t, first, f.token(s))
			time.Sleep(100 * time.Millisecond)
		}
		assert.Less(t, f.Stats().TokenRequests, 70, "failures are paced")
		_, err := s.Token(t.Context())
		require.ErrorIs(t, err, oauth.ErrNoToken, "an expired token was served")
		f.Heal()
		time.Sleep(5 * time.Second)
		f.token(s)
	})
}

func TestInvalidGrantIsFinal(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		store := oauth.NewMemoryStore()
		s, other := f.signedIn(oauth.Options{Store: store}), f.source(oauth.SharedAccount, oauth.Options{Store: store})
		f.Revoke("editor")
		for _, source := range []*oauth.Source{s, s, other} {
			_, err := source.Token(t.Context())
			require.ErrorIs(t, err, oauth.ErrReauthorize)
			time.Sleep(time.Minute)
		}
		assert.Equal(t, 1, f.Stats().TokenRequests)
		require.NoError(t, s.SetToken(t.Context(), f.SignIn("editor")))
		assert.Equal(t, f.token(s).AccessToken, f.token(other).AccessToken)
	})
}

func TestWrongSecretIsNotTemporary(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		config := f.Config()
		config.ClientSecret = "wrong"
		_, err := f.sourceFor(*config, oauth.Options{}).Token(t.Context())
		require.EqualError(t, err, "oauth: no token: the provider answered 401 invalid_client")
		assert.False(t, err.(*oauth.TokenError).Temporary()) //nolint:errorlint // it is not wrapped
	})
}

func TestSecretMovesToTheFormOnce(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		config := f.Config()
		config.Scopes, config.Params = []string{"read", "write"}, url.Values{"audience": {"api"}}
		s := f.sourceFor(*config, oauth.Options{Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "read write api", r.FormValue("scope")+" "+r.FormValue("audience"))
			r.Header.Del("Authorization")
			f.ServeHTTP(w, r)
		})})
		s.Invalidate(t.Context(), f.token(s))
		f.token(s)
		assert.Equal(t, 3, f.Stats().TokenRequests)
	})
}

func TestSecretsStayOutOfErrorsAndLogs(t *testing.T) {
	for name, answer := range map[string]inMemory{
		"echo": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.FormValue("refresh_token"), http.StatusInternalServerError)
		},
		"description": func(w http.ResponseWriter, r *http.Request) {
			upstreamtest.WriteJSON(w, 400, map[string]string{"error": r.FormValue("refresh_token"), "error_description": r.FormValue("refresh_token")})
		},
		"redirect": func(w http.ResponseWriter, r *http.Request) {
			assert.NotEqual(t, "other.example.com", r.URL.Host)
			http.Redirect(w, r, "https://other.example.com/", http.StatusTemporaryRedirect)
		},
		"panic": func(http.ResponseWriter, *http.Request) { panic("a bug") },
	} {
		bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
			var logs bytes.Buffer
			var events []oauth.RefreshEvent
			s := f.signedIn(oauth.Options{
				Transport: answer, Logger: slog.New(slog.NewTextHandler(&logs, nil)),
				OnRefresh: func(e oauth.RefreshEvent) { events = append(events, e) },
			})
			_, err := s.Token(t.Context())
			require.ErrorIs(t, err, oauth.ErrNoToken, name)
			require.NoError(t, s.Close())
			assert.Equal(t, err, events[0].Err)
			assert.Contains(t, logs.String(), "token not renewed")
			assert.NotContains(t, fmt.Sprintf("%v %#v %s", err, err, &logs), "refresh-", name)
		})
	}
}

func TestPrincipalsAreApartAndBounded(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		s := f.source(oauth.PerPrincipal, oauth.Options{MaxPrincipals: 4, Store: oauth.NewMemoryStore()})
		want := map[string]string{}
		for i := range 50 {
			name := fmt.Sprint("member-", i)
			token := f.SignIn(name)
			want[name] = token.AccessToken
			require.NoError(t, s.SetToken(oauth.WithPrincipal(t.Context(), name), token))
		}
		for name, access := range want {
			token, err := s.Token(oauth.WithPrincipal(t.Context(), name))
			require.NoError(t, err)
			assert.Equal(t, access, token.AccessToken)
			assert.LessOrEqual(t, s.Held(), 4)
		}
		_, err := s.Token(t.Context())
		require.ErrorIs(t, err, oauth.ErrReauthorize)

		ctx := oauth.WithPrincipal(t.Context(), "member-1")
		require.NoError(t, s.Forget(ctx))
		_, err = s.Token(ctx)
		require.ErrorIs(t, err, oauth.ErrReauthorize)
	})
}

func TestFullMemoryStoreSignsNobodyOut(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		s := f.source(oauth.PerPrincipal, oauth.Options{MaxPrincipals: 1})
		require.NoError(t, s.SetToken(t.Context(), f.SignIn("editor")))
		require.ErrorContains(t, s.SetToken(oauth.WithPrincipal(t.Context(), "reviewer"), f.SignIn("reviewer")), "full")
		f.token(s)
	})
}

func TestTokenSourceOutlivesItsContext(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		ctx, cancel := context.WithCancel(t.Context())
		source := f.source(oauth.ClientCredentials, oauth.Options{}).TokenSource(ctx)
		cancel()
		together(8, func() {
			token, err := oauth2.ReuseTokenSource(nil, source).Token()
			assert.NoError(t, err)
			assert.True(t, token.Valid())
		})
	})
}

func TestDeviceFlow(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		config := f.Config()
		config.Grant, config.ClientSecret = oauth.PerPrincipal, ""
		s := f.sourceFor(*config, oauth.Options{})
		code, err := s.StartDevice(t.Context())
		require.NoError(t, err)
		require.ErrorIs(t, s.WaitDevice(t.Context(), code), oauth.ErrReauthorize, "nobody approved it")

		code, err = s.StartDevice(t.Context())
		require.NoError(t, err)
		time.AfterFunc(time.Minute, func() { f.ApproveDevice(code.UserCode, "editor") })
		require.NoError(t, s.WaitDevice(t.Context(), code))
		time.Sleep(2 * time.Hour)
		f.token(s)
		assert.Equal(t, 1, f.Stats().Refreshes)

		f.Script(upstreamtest.Fault{Path: upstreamtest.DevicePath, Delay: time.Hour})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = s.StartDevice(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestNewNamesTheBadField(t *testing.T) {
	for field, spoil := range map[string]func(*oauth.Config, *oauth.Options){
		"Origins is":     func(c *oauth.Config, _ *oauth.Options) { c.Origins = nil },
		"Origins[0]":     func(c *oauth.Config, _ *oauth.Options) { c.Origins[0] = "api.example.com" },
		"TokenURL":       func(c *oauth.Config, _ *oauth.Options) { c.TokenURL = "/token" },
		"ClientID":       func(c *oauth.Config, _ *oauth.Options) { c.ClientID = "" },
		"ClientSecret":   func(c *oauth.Config, _ *oauth.Options) { c.ClientSecret = "" },
		"RefreshToken":   func(c *oauth.Config, _ *oauth.Options) { c.RefreshToken = "r" },
		"Grant":          func(c *oauth.Config, _ *oauth.Options) { c.Grant = 9 },
		"MaxPrincipals":  func(_ *oauth.Config, o *oauth.Options) { o.MaxPrincipals = -1 },
		"RefreshTimeout": func(_ *oauth.Config, o *oauth.Options) { o.RefreshTimeout = -1 },
	} {
		config := oauth.Config{Origins: []string{"https://api.example.com"}, TokenURL: "https://auth.example.com", ClientID: "i", ClientSecret: "s"}
		var opts oauth.Options
		spoil(&config, &opts)
		_, err := oauth.New(config, &opts)
		assert.ErrorContains(t, err, field)
	}
}
