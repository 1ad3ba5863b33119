package redisstore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"github.com/appweft/appweft/mcpguard/idempotency"
)

// Idempotency returns the store for mcpguard's idempotency keys and spent
// confirmations. Records expire on the server's clock.
func (s *Store) Idempotency() idempotency.Store { return claims{s} }

type claims struct{ db *Store }

// keys returns the keys of a record, as its scripts number them:
//
//  1. the value, which expires by itself
//  2. the principal's sorted set of records by time of expiry
//  3. the principal's hash of record to size, with their sum under "total"
//
// The last two are the ledger behind MaxIdempotencyBytes. They name a record by
// the end of its key, and expire with the principal's last record.
func (s claims) keys(key idempotency.Key) []string {
	owner, _ := digest(key.Principal)
	name, _ := digest(key.Name)
	base := s.db.opts.Prefix + "idempotency:{" + owner + "}:"
	return []string{base + name, base + "expiries", base + "sizes"}
}

// ledger starts the scripts that write. A record costs its value and roughly
// 400 bytes of keys and bookkeeping.
const ledger = `
local this = string.sub(KEYS[1], -32)
local function forget(record)
	local size = redis.call('HGET', KEYS[3], record)
	if not size then return end
	redis.call('HDEL', KEYS[3], record)
	redis.call('HINCRBY', KEYS[3], 'total', '-' .. size)
	redis.call('ZREM', KEYS[2], record)
end
local function cost(value) return #value + 400 end
`

var (
	// The first write is one that a server short of memory refuses, since after
	// any other it would let the script go on.
	claimKey = rueidis.NewLuaScript(ledger + `
local existing = redis.call('GET', KEYS[1])
if existing then return existing end
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local expiry = now + ARGV[2]
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
forget(this)
for _, record in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], 0, now, 'LIMIT', 0, 64)) do forget(record) end
if (redis.call('HGET', KEYS[3], 'total') or 0) + cost(ARGV[1]) > tonumber(ARGV[3]) then
	redis.call('DEL', KEYS[1])
	return redis.error_reply("FULL the principal's records have reached Options.MaxIdempotencyBytes")
end
redis.call('ZADD', KEYS[2], expiry, this)
redis.call('HSET', KEYS[3], this, cost(ARGV[1]))
redis.call('HINCRBY', KEYS[3], 'total', cost(ARGV[1]))
local last = redis.call('ZRANGE', KEYS[2], -1, -1, 'WITHSCORES')[2]
redis.call('PEXPIREAT', KEYS[2], last)
redis.call('PEXPIREAT', KEYS[3], last)
return false`)

	getKey = rueidis.NewLuaScript(`return redis.call('GET', KEYS[1])`)

	completeKey = rueidis.NewLuaScript(ledger + `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2], 'KEEPTTL')
if redis.call('HEXISTS', KEYS[3], this) == 1 then
	redis.call('HSET', KEYS[3], this, cost(ARGV[2]))
	redis.call('HINCRBY', KEYS[3], 'total', #ARGV[2] - #ARGV[1])
end
return 1`)

	releaseKey = rueidis.NewLuaScript(ledger + `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
forget(this)
return redis.call('DEL', KEYS[1])`)
)

func (s claims) Claim(ctx context.Context, key idempotency.Key, claim []byte, ttl time.Duration) ([]byte, error) {
	existing, err := call(ctx, s.db, asString, claimKey, s.keys(key),
		string(claim), itoa(max(ttl.Milliseconds(), 0)+1), itoa(s.db.opts.MaxIdempotencyBytes))
	if refusal, ok := errors.AsType[*rueidis.RedisError](err); ok {
		if message := refusal.Error(); strings.HasPrefix(message, "FULL ") || strings.Contains(message, "OOM ") {
			return nil, fmt.Errorf("%w: %w", idempotency.ErrFull, err)
		}
	}
	return toBytes(existing), err
}

func (s claims) Get(ctx context.Context, key idempotency.Key) ([]byte, error) {
	value, err := call(ctx, s.db, asString, getKey, s.keys(key)[:1])
	return toBytes(value), err
}

func (s claims) Complete(ctx context.Context, key idempotency.Key, claim, result []byte) error {
	return s.db.swap(ctx, nil, completeKey, s.keys(key), string(claim), string(result))
}

func (s claims) Release(ctx context.Context, key idempotency.Key, claim []byte) error {
	return s.db.swap(ctx, nil, releaseKey, s.keys(key), string(claim))
}
