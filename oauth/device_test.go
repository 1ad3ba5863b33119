package oauth_test

import (
	"context"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

func TestDeviceFlowThatFails(t *testing.T) {
	for refusal, want := range map[string]error{
		"access_denied": oauth.ErrReauthorize, "expired_token": oauth.ErrReauthorize, "authorization_pending": context.DeadlineExceeded,
	} {
		bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
			config := f.Config()
			config.Grant, config.Params = oauth.SharedAccount, url.Values{"audience": {"notes"}}
			s := f.sourceFor(*config, oauth.Options{Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != upstreamtest.TokenPath {
					f.ServeHTTP(w, r)
					return
				}
				assert.Equal(t, "notes", r.FormValue("audience"))
				upstreamtest.WriteJSON(w, http.StatusBadRequest, map[string]string{"error": refusal})
			})})
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			code, err := s.StartDevice(ctx)
			require.NoError(t, err)
			require.ErrorIs(t, s.WaitDevice(ctx, code), want, refusal)
			_, err = s.Token(t.Context())
			require.ErrorIs(t, err, oauth.ErrReauthorize, "nobody was signed in")
		})
	}
}

func TestDeviceFlowResumesAfterAFault(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		s := f.source(oauth.SharedAccount, oauth.Options{})
		code, err := s.StartDevice(t.Context())
		require.NoError(t, err)
		require.True(t, f.ApproveDevice(code.UserCode, "editor"))
		f.fault(upstreamtest.Fault{Status: http.StatusServiceUnavailable, RetryAfter: "9"})

		var failure *oauth.TokenError
		require.ErrorAs(t, s.WaitDevice(t.Context(), code), &failure)
		assert.True(t, failure.Temporary())
		assert.Equal(t, 9*time.Second, failure.RetryAfter())
		require.NoError(t, s.WaitDevice(t.Context(), code))
		assert.NotEmpty(t, f.token(s).AccessToken)
	})
}
