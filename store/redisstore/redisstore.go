// Package redisstore keeps rate limits, OAuth tokens, idempotency records and
// threads in Redis or Valkey, on one server or a cluster.
//
// Use it when instances on several machines must act as one. Each operation is
// one atomic script on a primary, and none takes effect twice. What has been
// acknowledged is as durable as the server makes it: run it with
// "appendonly yes" and "appendfsync always".
package redisstore

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/ratelimit"
)

// formatVersion covers the names of the keys and the layout of their values.
const formatVersion = 1

// Options configure a [Store]. Nil and zero fields mean the defaults.
type Options struct {
	// Prefix starts every key, and keeps apart deployments that share a server.
	// It cannot hold a brace. The default is "appweft:".
	Prefix string
	// Timeout is how long a call waits for Redis, with a second more for each
	// 10 MB that it writes. The default is 2 s.
	Timeout time.Duration
	// Instances is the number of processes that share the rate limits. While
	// Redis is down, each allows that fraction of a limit. The default is 1.
	Instances int
	// MaxIdempotencyBytes is the size of one principal's idempotency records at
	// which its new keys are refused. The default is 256 MiB.
	MaxIdempotencyBytes int64
	// AllowEviction accepts a server that drops keys when its memory is full.
	// That loses threads and tokens, and lets a write happen twice; it is meant
	// for a program that uses only Limits.
	AllowEviction bool

	// OnFallback is called with the cause when rate limits become local, and with
	// nil when they are shared again: in order, one at a time, outside locks.
	OnFallback func(cause error)
	// Logger records the same and other outages, and warns of a server that does
	// not persist its writes. Nil is silent.
	Logger *slog.Logger
}

func (o *Options) complete() error {
	switch {
	case strings.ContainsAny(o.Prefix, "{}"):
		return errors.New("redisstore: Options.Prefix cannot hold a brace, which would choose the cluster slot")
	case o.Timeout < 0:
		return errors.New("redisstore: Options.Timeout is negative")
	case o.Instances < 0:
		return errors.New("redisstore: Options.Instances is negative")
	case o.MaxIdempotencyBytes < 0:
		return errors.New("redisstore: Options.MaxIdempotencyBytes is negative")
	}
	o.Prefix = cmp.Or(o.Prefix, "appweft:")
	o.Timeout = cmp.Or(o.Timeout, 2*time.Second)
	o.Instances = cmp.Or(o.Instances, 1)
	o.MaxIdempotencyBytes = cmp.Or(o.MaxIdempotencyBytes, 256<<20)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	return nil
}

// Store is a view of one Redis deployment. It is safe for concurrent use. It
// needs no closing: its only goroutines serve a call and end with its round
// trip. The client stays yours to close.
type Store struct {
	client  rueidis.Client
	opts    Options
	breaker *breaker.Breaker // nil on a cluster
	limits  *limits
}

// New returns a store. It refuses a server that may evict keys, and data that a
// newer release has written.
func New(ctx context.Context, client rueidis.Client, opts *Options) (*Store, error) {
	if client == nil {
		return nil, errors.New("redisstore: the client is nil")
	}
	s := &Store{client: client, opts: *cmp.Or(opts, &Options{})}
	if err := s.opts.complete(); err != nil {
		return nil, err
	}
	local, err := ratelimit.NewMemoryStore(nil)
	if err != nil {
		return nil, err
	}
	s.limits = &limits{db: s, local: local}
	if s.breaker, err = s.newBreaker(); err != nil {
		return nil, err
	}
	if err := s.checkServers(ctx); err != nil {
		return nil, err
	}
	if err := s.checkFormat(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// checkServers judges the servers that answer. Some providers withhold INFO,
// and a replica that is down should not keep an instance from starting.
func (s *Store) checkServers(ctx context.Context) error {
	for addr, node := range s.client.Nodes() {
		asking, cancel := context.WithTimeout(ctx, s.opts.Timeout)
		info, _ := node.Do(asking, node.B().Info().Build()).ToString()
		cancel()
		setting := func(name string) string {
			_, rest, _ := strings.Cut(info, "\n"+name+":")
			value, _, _ := strings.Cut(rest, "\r")
			return value
		}
		policy := cmp.Or(setting("maxmemory_policy"), "noeviction")
		if policy != "noeviction" && setting("maxmemory") != "0" && !s.opts.AllowEviction {
			return fmt.Errorf("redisstore: %s drops keys when its memory is full (maxmemory-policy %s): set the policy to noeviction, or Options.AllowEviction if only rate limits are kept there", addr, policy)
		}
		if setting("aof_enabled") == "0" {
			s.opts.Logger.WarnContext(ctx, "redisstore: appendonly is off, so a crash of Redis loses acknowledged writes", "server", addr)
		}
	}
	return nil
}

var markFormat = rueidis.NewLuaScript(`
local stored = redis.call('GET', KEYS[1])
if not stored then redis.call('SET', KEYS[1], ARGV[1]) end
return stored or ARGV[1]`)

func (s *Store) checkFormat(ctx context.Context) error {
	key, ours := s.opts.Prefix+"format", strconv.Itoa(formatVersion)
	stored, err := call(ctx, s, asString, markFormat, []string{key}, ours)
	if err == nil && stored != ours {
		return fmt.Errorf("redisstore: %s says that the data has format %.20q, and this release reads %s: upgrade the program, or choose another Options.Prefix", key, stored, ours)
	}
	return err
}

// shards is the number of groups that principals and tokens are spread over.
// Each group has one cluster slot, so a script can keep the group's directory
// in step with its members, and nothing has to scan the whole keyspace.
const shards = 256

func (s *Store) shardKey(kind string, shard byte) string {
	const hex = "0123456789abcdef"
	return s.opts.Prefix + kind + ":{" + string([]byte{hex[shard>>4], hex[shard&15]}) + "}"
}

// digest returns a name for a list of strings that is short, reveals none of
// them and is safe in a key, and the shard that the list belongs to.
func digest(parts ...string) (name string, shard byte) {
	b := make([]byte, 0, 128)
	for _, part := range parts {
		b = append(append(strconv.AppendInt(b, int64(len(part)), 10), ':'), part...)
	}
	sum := sha256.Sum256(b)
	return base64.RawURLEncoding.EncodeToString(sum[:24]), sum[31]
}
