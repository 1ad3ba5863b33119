package oauth_test

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

func TestProcessesShareEachRefresh(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		opts := oauth.Options{Store: oauth.NewMemoryStore()}
		fleet := []*oauth.Source{f.signedIn(opts), f.source(oauth.SharedAccount, opts), f.source(oauth.SharedAccount, opts)}
		f.fault(upstreamtest.Fault{Delay: time.Second, Times: upstreamtest.Forever})
		for range 10 {
			var wg sync.WaitGroup
			for _, s := range fleet {
				wg.Go(func() { together(20, func() { f.token(s) }) })
			}
			wg.Wait()
			time.Sleep(time.Hour)
		}
		assert.Equal(t, 10, f.Stats().TokenRequests)
		assert.Zero(t, f.Stats().Reuses)
	})
}

// failingSave returns a source whose store goes down during its first refresh.
func failingSave(f fixture) (*oauth.Source, *flakyStore) {
	store := &flakyStore{Store: oauth.NewMemoryStore()}
	s := f.signedIn(oauth.Options{Store: store, Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
		store.down.Store(f.Stats().Refreshes == 0)
		f.ServeHTTP(w, r)
	})})
	_, err := s.Token(f.t.Context())
	require.ErrorIs(f.t, err, errDisk, "a token was used before it was saved")
	return s, store
}

func TestFailedSaveLosesNothing(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		s, store := failingSave(f)
		time.Sleep(10 * time.Minute)
		store.down.Store(false)
		time.Sleep(6 * time.Second) // it is saved although nobody asks s again
		other := f.source(oauth.SharedAccount, oauth.Options{Store: store})
		assert.Equal(t, f.token(other).AccessToken, f.token(s).AccessToken)
		assert.Equal(t, 1, f.Stats().TokenRequests)
	})
}

func TestCloseSavesOrSaysSo(t *testing.T) {
	for _, stillDown := range []bool{false, true} {
		bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
			s, store := failingSave(f)
			store.down.Store(stillDown)
			if err := s.Close(); stillDown {
				require.ErrorIs(t, err, errDisk)
			} else {
				require.NoError(t, err)
				f.token(f.source(oauth.SharedAccount, oauth.Options{Store: store}))
			}
		})
	}
}

func TestCloseWaitsForARefresh(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		opts := oauth.Options{Store: oauth.NewMemoryStore()}
		s := f.signedIn(opts)
		first := f.token(s)
		time.Sleep(56 * time.Minute)
		f.fault(upstreamtest.Fault{Delay: 10 * time.Second, AfterHandling: true})
		f.token(s)
		require.NoError(t, s.Close())
		assert.NotEqual(t, first.AccessToken, f.token(f.source(oauth.SharedAccount, opts)).AccessToken)
		time.Sleep(time.Hour)
		_, err := s.Token(t.Context())
		require.ErrorIs(t, err, oauth.ErrClosed)
	})
}

func TestNothingIsSpentWhileTheStoreIsDown(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		store := &flakyStore{Store: oauth.NewMemoryStore()}
		s := f.signedIn(oauth.Options{Store: store})
		store.down.Store(true)
		_, err := s.Token(t.Context())
		require.ErrorIs(t, err, errDisk)
		assert.Zero(t, f.Stats().TokenRequests)
		store.down.Store(false)
		time.Sleep(time.Second)
		f.token(s)
	})
}

func TestDeadHolder(t *testing.T) {
	for _, rotates := range []bool{true, false} {
		bubble(t, upstreamtest.Options{DisableRotation: !rotates}, func(t *testing.T, f fixture) {
			store := oauth.NewMemoryStore()
			survivor := f.signedIn(oauth.Options{Store: store})
			f.token(survivor)
			time.Sleep(time.Hour)
			holder := f.source(oauth.SharedAccount, oauth.Options{Store: store, Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
				f.ServeHTTP(w, r)
				<-t.Context().Done()
			})})
			go func() { _, _ = holder.Token(t.Context()) }()
			time.Sleep(45 * time.Second)
			if _, err := survivor.Token(t.Context()); rotates {
				require.ErrorIs(t, err, oauth.ErrReauthorize)
			} else {
				require.NoError(t, err, "a token that does not rotate is safe to use again")
			}
			assert.Zero(t, f.Stats().Reuses)
		})
	}
}

func TestSignOutDuringARefreshStands(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		s := f.signedIn(oauth.Options{})
		f.fault(upstreamtest.Fault{Delay: time.Second})
		time.AfterFunc(time.Millisecond, func() { assert.NoError(t, s.Forget(t.Context())) })
		_, err := s.Token(t.Context())
		require.ErrorIs(t, err, oauth.ErrReauthorize)
	})
}

func TestConfiguredRefreshTokenIsSpentOnce(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		config, opts := f.Config(), oauth.Options{Store: oauth.NewMemoryStore()}
		config.Grant, config.RefreshToken = oauth.SharedAccount, f.SignIn("editor").RefreshToken
		for range 3 { // restarts
			f.token(f.sourceFor(*config, opts))
			time.Sleep(time.Hour)
		}
		s := f.sourceFor(*config, opts)
		require.NoError(t, s.Forget(t.Context()))
		_, err := s.Token(t.Context())
		require.ErrorIs(t, err, oauth.ErrReauthorize)

		config.RefreshToken = f.SignIn("editor").RefreshToken
		f.token(f.sourceFor(*config, opts))
		assert.Zero(t, f.Stats().Reuses)
	})
}

// fixedStore always loads one record.
type fixedStore struct {
	oauth.Store
	data string
}

func (s fixedStore) Load(context.Context, string) (oauth.Record, error) {
	return oauth.Record{Revision: "r", Data: []byte(s.data)}, nil
}

func TestUnreadableRecordIsLeftAlone(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		for data, want := range map[string]string{`{"version":2}`: "format 2", `{"version":1,`: "damaged"} {
			_, err := f.source(oauth.ClientCredentials, oauth.Options{Store: fixedStore{data: data}}).Token(t.Context())
			require.ErrorContains(t, err, want)
		}
		synctest.Wait()
		assert.Zero(t, f.Stats().TokenRequests)
	})
}

// sealedStore cannot decrypt one revision, as after its key was lost.
type sealedStore struct {
	oauth.Store
	revision atomic.Value
	sealing  atomic.Bool // the next record to be read is that one
}

func (s *sealedStore) Load(ctx context.Context, key string) (oauth.Record, error) {
	record, err := s.Store.Load(ctx, key)
	if s.sealing.Swap(false) {
		s.revision.Store(record.Revision)
	}
	if s.revision.Load() == record.Revision {
		return oauth.Record{Revision: record.Revision}, errors.New("no key decrypts it")
	}
	return record, err
}

func TestSignInReplacesAnUndecryptableRecord(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		store := &sealedStore{Store: oauth.NewMemoryStore()}
		s := f.signedIn(oauth.Options{Store: store})
		store.sealing.Store(true)
		_, err := s.Token(t.Context())
		require.ErrorContains(t, err, "no key decrypts it")

		fresh := f.SignIn("editor")
		require.NoError(t, s.SetToken(t.Context(), fresh))
		assert.Equal(t, fresh.AccessToken, f.token(s).AccessToken)
	})
}

func TestSignOutReachesOtherProcesses(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		opts := oauth.Options{Store: oauth.NewMemoryStore()}
		here, there := f.source(oauth.PerPrincipal, opts), f.source(oauth.PerPrincipal, opts)
		aMinuteLater := func() {
			time.Sleep(time.Minute)
			f.token(there)
			synctest.Wait()
		}
		for _, lasting := range []string{"first account", "second account"} {
			require.NoError(t, here.SetToken(t.Context(), &oauth2.Token{AccessToken: lasting}))
			aMinuteLater()
			assert.Equal(t, lasting, f.token(there).AccessToken)
		}
		require.NoError(t, here.Forget(t.Context()))
		aMinuteLater()
		_, err := there.Token(t.Context())
		require.ErrorIs(t, err, oauth.ErrReauthorize)
	})
}

// slowStore takes a second over each load.
type slowStore struct{ oauth.Store }

func (s slowStore) Load(ctx context.Context, key string) (oauth.Record, error) {
	time.Sleep(time.Second)
	return s.Store.Load(ctx, key)
}

func TestALookAtTheStoreRenewsOnlyARejectedToken(t *testing.T) {
	bubble(t, upstreamtest.Options{}, func(t *testing.T, f fixture) {
		s := f.signedIn(oauth.Options{Store: slowStore{oauth.NewMemoryStore()}})
		first := f.token(s)
		for range 10 {
			time.Sleep(2 * time.Minute)
			assert.Same(t, first, f.token(s))
		}
		assert.Equal(t, 1, f.Stats().TokenRequests)
		s.Invalidate(t.Context(), first) // during the last look
		assert.NotEqual(t, first.AccessToken, f.token(s).AccessToken)
		assert.Equal(t, 2, f.Stats().TokenRequests)
	})
}
