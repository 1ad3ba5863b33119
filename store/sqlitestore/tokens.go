package sqlitestore

import (
	"context"
	"iter"

	"github.com/appweft/appweft/internal/vault"
	"github.com/appweft/appweft/oauth"
)

// TokenStore is an [oauth.Store] that encrypts what it keeps.
type TokenStore struct {
	oauth.Store
	vault *vault.Vault
}

// OAuth returns the store for tokens. It encrypts with key, and can also
// decrypt with the others. Each key is 32 random bytes.
func (s *Store) OAuth(key []byte, others ...[]byte) (*TokenStore, error) {
	v, err := vault.New("sqlitestore", tokens{s}, key, others...)
	if err != nil {
		return nil, err
	}
	return &TokenStore{v, v}, nil
}

// Rotate encrypts with the first key every record that has one of the others,
// and returns their number. It is safe while tokens are in use, and can be run
// again. After it succeeds, and if no process still encrypts with another key,
// the others are no longer needed.
func (s *TokenStore) Rotate(ctx context.Context) (int, error) { return s.vault.Rotate(ctx) }

type tokens struct{ db *Store }

func (s tokens) Load(ctx context.Context, key string) (oauth.Record, error) {
	fields := func(r *oauth.Record) []any { return []any{&r.Revision, &r.Data} }
	return selectOne(ctx, s.db, fields, "SELECT revision, sealed FROM tokens WHERE key = ?", blob(key))
}

func (s tokens) Swap(ctx context.Context, key, old string, next oauth.Record) error {
	query, args := "INSERT INTO tokens VALUES (?, ?, ?) ON CONFLICT DO NOTHING", []any{blob(key), blob(next.Revision), next.Data}
	if old != "" {
		query, args = "UPDATE tokens SET revision = ?2, sealed = ?3 WHERE key = ?1 AND revision = ?4", append(args, blob(old))
	}
	return s.db.change(ctx, oauth.ErrConflict, query, args...)
}

func (s tokens) Delete(ctx context.Context, key string) error {
	return s.db.change(ctx, nil, "DELETE FROM tokens WHERE key = ?", blob(key))
}

// Keys reads a page at a time, so that no read stays open during the caller's writes.
func (s tokens) Keys(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for from := ""; ; {
			page, err := selectAll(ctx, s.db, column[string], "SELECT key FROM tokens WHERE key >= ? ORDER BY key LIMIT 100", blob(from))
			if err != nil {
				yield("", err)
			}
			if err != nil || len(page) == 0 {
				return
			}
			for _, key := range page {
				if !yield(key, nil) {
					return
				}
			}
			from = page[len(page)-1] + "\x00"
		}
	}
}
