package redisstore

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"github.com/appweft/appweft/breaker"
)

// ErrUnavailable means that Redis could not be reached, did not answer in time
// or is not ready. A write that was already sent may still take effect, once.
var ErrUnavailable = errors.New("redisstore: Redis is unavailable")

const (
	// cooldown is how long calls fail at once before Redis is tried again.
	cooldown = 250 * time.Millisecond
	// byteTime extends the timeout of a large write: 10 MB take a second.
	byteTime = 100 * time.Nanosecond
)

// call is exec, except that it fails at once while Redis is known to be down.
func call[T any](ctx context.Context, s *Store, decode func(rueidis.RedisResult) (T, error), script *rueidis.Lua, keys []string, args ...string) (T, error) {
	if s.breaker == nil {
		return exec(ctx, s, decode, script, keys, args...)
	}
	v, err := s.breaker.Call(ctx, func(ctx context.Context) (T, error) { return exec(ctx, s, decode, script, keys, args...) })
	if errors.Is(err, breaker.ErrOpen) {
		// Not wrapped, or a caller would take it for its own breaker's refusal.
		return v, fmt.Errorf("%w: recent calls failed, so this one was not sent", ErrUnavailable)
	}
	return v, err
}

// newBreaker returns nil for a cluster, where one node's failure says nothing
// about the others.
func (s *Store) newBreaker() (*breaker.Breaker, error) {
	if s.client.Mode() == rueidis.ClientModeCluster {
		return nil, nil
	}
	return breaker.New(&breaker.Options{
		Name: "redis", MaxFailures: 3, Cooldown: cooldown, ProbeTimeout: s.opts.Timeout, Logger: s.opts.Logger,
		Classify: func(err error) breaker.Outcome {
			if errors.Is(err, ErrUnavailable) {
				return breaker.Failure
			}
			return breaker.Ignored
		},
	})
}

// exec runs a script and decodes its reply.
//
// Reads are scripts too, and none is marked read-only, for the client might
// send such a command to a replica that lags, and retries it until its context
// ends. Nor is any marked retryable. The client still resends a command whose
// connection reached ClientOption.ConnLifetime, so each write must be harmless
// when it arrives twice.
func exec[T any](ctx context.Context, s *Store, decode func(rueidis.RedisResult) (T, error), script *rueidis.Lua, keys []string, args ...string) (T, error) {
	timeout := s.opts.Timeout
	for _, arg := range args {
		timeout += time.Duration(len(arg)) * byteTime
	}
	timed, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	v, err := decode(script.Exec(timed, s.client, keys, args))
	refusal, refused := rueidis.IsRedisErr(err)
	switch {
	case err == nil:
		return v, nil
	case refused && !notReady(refusal), rueidis.IsParseErr(err):
		return v, fmt.Errorf("redisstore: %w", err)
	case ended(ctx) != nil:
		return v, ended(ctx)
	case errors.Is(err, context.DeadlineExceeded):
		return v, fmt.Errorf("%w: no answer in %v", ErrUnavailable, timeout.Round(time.Millisecond))
	}
	return v, fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// ended is ctx.Err, without the moment in which a socket has noticed the
// deadline and the context has not.
func ended(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok && ctx.Err() == nil && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	return ctx.Err()
}

// notReady tells the refusals of a server that is starting, failing over or
// moving a slot.
func notReady(refusal *rueidis.RedisError) bool {
	code, _, _ := strings.Cut(refusal.Error(), " ")
	return slices.Contains([]string{"LOADING", "BUSY", "CLUSTERDOWN", "TRYAGAIN", "MASTERDOWN", "READONLY", "NOREPLICAS"}, code)
}

// asString decodes a string, and nil as the empty one.
func asString(r rueidis.RedisResult) (string, error) {
	s, err := r.ToString()
	if rueidis.IsRedisNil(err) {
		return "", nil
	}
	return s, err
}

func asStrings(r rueidis.RedisResult) ([]string, error) { return r.AsStrSlice() }
func asInts(r rueidis.RedisResult) ([]int64, error)     { return r.AsIntSlice() }
func asInt(r rueidis.RedisResult) (int64, error)        { return r.AsInt64() }

// swap runs a script that answers 0 when its condition fails, which is
// reported as conflict.
func (s *Store) swap(ctx context.Context, conflict error, script *rueidis.Lua, keys []string, args ...string) error {
	swapped, err := call(ctx, s, asInt, script, keys, args...)
	if err == nil && swapped == 0 {
		return conflict
	}
	return err
}

var scanFields = rueidis.NewLuaScript(`
local page = redis.call('HSCAN', KEYS[1], ARGV[1], 'COUNT', 1000)
local reply = {page[1]}
for i = 1, #page[2], 2 do reply[#reply + 1] = page[2][i] end
return reply`)

// fields yields, at least once, the field names of every shard's hash of a kind.
func (s *Store) fields(ctx context.Context, kind string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for shard, cursor := 0, "0"; shard < shards; {
			page, err := call(ctx, s, asStrings, scanFields, []string{s.shardKey(kind, byte(shard))}, cursor)
			if err != nil {
				yield("", err)
				return
			}
			for _, field := range page[1:] {
				if !yield(field, nil) {
					return
				}
			}
			if cursor = page[0]; cursor == "0" {
				shard++
			}
		}
	}
}
