package redisstore

import (
	"context"
	"iter"

	"github.com/redis/rueidis"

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
	v, err := vault.New("redisstore", tokens{s}, key, others...)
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

// tokens keeps each record in two hashes of its shard: its revision in one, and
// its sealed data in the other.
type tokens struct{ db *Store }

func (s tokens) keys(key string) []string {
	_, shard := digest(key)
	revisions := s.db.shardKey("tokens", shard)
	return []string{revisions, revisions + ":sealed"}
}

var (
	loadToken = rueidis.NewLuaScript(`
return {redis.call('HGET', KEYS[1], ARGV[1]) or '', redis.call('HGET', KEYS[2], ARGV[1]) or ''}`)

	// Sealed data is unique, so finding it there means that this call has run before.
	swapToken = rueidis.NewLuaScript(`
if redis.call('HGET', KEYS[2], ARGV[1]) == ARGV[4] then return 1 end
if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
redis.call('HSET', KEYS[2], ARGV[1], ARGV[4])
return 1`)

	deleteToken = rueidis.NewLuaScript(`
redis.call('HDEL', KEYS[1], ARGV[1])
return redis.call('HDEL', KEYS[2], ARGV[1])`)
)

func (s tokens) Load(ctx context.Context, key string) (oauth.Record, error) {
	reply, err := call(ctx, s.db, asStrings, loadToken, s.keys(key), key)
	if err != nil {
		return oauth.Record{}, err
	}
	return oauth.Record{Revision: reply[0], Data: toBytes(reply[1])}, nil
}

func (s tokens) Swap(ctx context.Context, key, old string, next oauth.Record) error {
	return s.db.swap(ctx, oauth.ErrConflict, swapToken, s.keys(key), key, old, next.Revision, string(next.Data))
}

func (s tokens) Delete(ctx context.Context, key string) error {
	return s.db.swap(ctx, nil, deleteToken, s.keys(key), key)
}

func (s tokens) Keys(ctx context.Context) iter.Seq2[string, error] { return s.db.fields(ctx, "tokens") }
