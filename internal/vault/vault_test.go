package vault

import (
	"context"
	"encoding/hex"
	"iter"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/appweft/appweft/internal/vault/vaulttest"
	"github.com/appweft/appweft/oauth"
)

func ring(t *testing.T, n byte) keyring {
	r, err := newKeyring([][]byte{vaulttest.Key(n)})
	require.NoError(t, err)
	return r
}

var plain = oauth.Record{Revision: "r1", Data: []byte("refresh token")}

func TestVersion1Opens(t *testing.T) {
	golden, err := os.ReadFile("testdata/v1.hex")
	require.NoError(t, err)
	sealed, err := hex.DecodeString(strings.TrimSpace(string(golden)))
	require.NoError(t, err)
	got, err := ring(t, 1).open("name", oauth.Record{Revision: "r1", Data: sealed})
	require.NoError(t, err)
	assert.Equal(t, plain, got)

	sealed[0] = 2
	_, err = ring(t, 1).open("name", oauth.Record{Revision: "r1", Data: sealed})
	assert.ErrorContains(t, err, "format 2, and this release reads 1")
}

func TestOnlyTheSealedRecordOpens(t *testing.T) {
	r := ring(t, 1)
	sealed := r.seal("name", plain)
	assert.NotContains(t, string(sealed.Data), "token")
	assert.NotEqual(t, sealed, r.seal("name", plain))
	refused := func(name, revision string, data []byte) {
		got, err := r.open(name, oauth.Record{Revision: revision, Data: data})
		assert.ErrorIs(t, err, errUnreadable)
		assert.Empty(t, got.Data)
	}
	refused("other", "r1", sealed.Data)
	refused("name", "r2", sealed.Data)
	refused("namer", "1", sealed.Data)
	for i := range sealed.Data {
		flipped := slices.Clone(sealed.Data)
		flipped[i] ^= 1
		refused("name", "r1", flipped)
		refused("name", "r1", sealed.Data[:i])
	}
}

func TestBadKeys(t *testing.T) {
	for want, key := range map[string][]byte{
		"has 0 bytes":   nil,
		"decode a hex":  []byte(hex.EncodeToString(vaulttest.Key(1))),
		"are all zeros": make([]byte, 32),
	} {
		_, err := New("pkg", nil, vaulttest.Key(1), key)
		assert.ErrorContains(t, err, "pkg: encryption key 2")
		assert.ErrorContains(t, err, want)
	}
}

type memory struct{ oauth.Store }

func (memory) Keys(context.Context) iter.Seq2[string, error] { return nil }

func TestASignInReplacesATokenWhoseKeyIsLost(t *testing.T) {
	backend := memory{oauth.NewMemoryStore()}
	source := func(key byte) *oauth.Source {
		v, err := New("pkg", backend, vaulttest.Key(key))
		require.NoError(t, err)
		s, err := oauth.New(oauth.Config{
			Origins: []string{"https://api.example.com"}, TokenURL: "https://auth.example.com/token", ClientID: "c", Grant: oauth.SharedAccount,
		}, &oauth.Options{Store: v})
		require.NoError(t, err)
		t.Cleanup(func() { _ = s.Close() })
		return s
	}
	require.NoError(t, source(1).SetToken(t.Context(), &oauth2.Token{AccessToken: "old"}))
	s := source(2)
	_, err := s.Token(t.Context())
	require.ErrorContains(t, err, "a key that was not given")
	require.NoError(t, s.SetToken(t.Context(), &oauth2.Token{AccessToken: "new"}))
	token, err := s.Token(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "new", token.AccessToken)
}
