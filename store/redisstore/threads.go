package redisstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"github.com/appweft/appweft/host/thread"
)

// Threads returns the store for a host's conversations.
func (s *Store) Threads() thread.Store { return threads{s} }

type threads struct{ db *Store }

// keys returns the keys of a thread, as its scripts number them:
//
//  1. the shard's hash of principal to bytes used
//  2. the principal's hash of ID to "revision bytes head"
//  3. the thread's data
//  4. the thread's list of messages
func (s threads) keys(principal, id string) []string {
	owner, shard := digest(principal)
	name, _ := digest(principal, id)
	usage := s.db.shardKey("threads", shard)
	return []string{usage, usage + ":heads:" + owner, usage + ":data:" + name, usage + ":messages:" + name}
}

// compareRevision starts a script whose first arguments are the principal, the
// ID and the revision expected. KEYS[5] is the receipt of this very call, by
// which a script that the client has sent again knows that it has already run.
// Numbers stay strings, which Lua would round.
const compareRevision = `
if redis.call('EXISTS', KEYS[5]) == 1 then return 1 end
local revision, bytes = string.match(redis.call('HGET', KEYS[2], ARGV[2]) or '0 0 ', '^(%d+) (%d+) ')
if revision ~= ARGV[3] then return 0 end
local function refund()
	if bytes ~= '0' then redis.call('HINCRBY', KEYS[1], ARGV[1], '-' .. bytes) end
end`

const keepReceipt = `
redis.call('SET', KEYS[5], '', 'PX', 10000)
return 1`

var (
	loadThread = rueidis.NewLuaScript(`
return {redis.call('HGET', KEYS[2], ARGV[1]) or '', redis.call('GET', KEYS[3]) or ''}`)

	writeThread = rueidis.NewLuaScript(compareRevision + `
redis.call('HSET', KEYS[2], ARGV[2], ARGV[5])
refund()
redis.call('HINCRBY', KEYS[1], ARGV[1], ARGV[4])
if ARGV[6] ~= '' then redis.call('SET', KEYS[3], ARGV[6]) end
for i = 7, #ARGV, 1000 do -- Lua's stack holds only so many
	redis.call('RPUSH', KEYS[4], unpack(ARGV, i, math.min(i + 999, #ARGV)))
end` + keepReceipt)

	deleteThread = rueidis.NewLuaScript(compareRevision + `
if redis.call('HDEL', KEYS[2], ARGV[2]) == 0 then return 0 end
redis.call('UNLINK', KEYS[3], KEYS[4])
if redis.call('EXISTS', KEYS[2]) == 1 then refund() else redis.call('HDEL', KEYS[1], ARGV[1]) end` + keepReceipt)

	readMessages = rueidis.NewLuaScript(`return redis.call('LRANGE', KEYS[4], ARGV[1], ARGV[2])`)
	listThreads  = rueidis.NewLuaScript(`return redis.call('HGETALL', KEYS[1])`)
)

func (s threads) swap(ctx context.Context, script *rueidis.Lua, principal, id string, revision int64, more ...string) error {
	keys := s.keys(principal, id)
	keys = append(keys, keys[0]+":receipt:"+rand.Text())
	return s.db.swap(ctx, thread.ErrConflict, script, keys, append([]string{principal, id, itoa(revision)}, more...)...)
}

func (s threads) Load(ctx context.Context, principal, id string) (thread.Record, error) {
	reply, err := call(ctx, s.db, asStrings, loadThread, s.keys(principal, id), id)
	if err != nil {
		return thread.Record{}, err
	}
	if reply[0] == "" {
		return thread.Record{}, thread.ErrNotFound
	}
	rec, err := parseHead(principal, id, reply[0])
	rec.Data = toBytes(reply[1])
	return rec, err
}

func parseHead(principal, id, stored string) (thread.Record, error) {
	revision, rest, _ := strings.Cut(stored, " ")
	size, head, _ := strings.Cut(rest, " ")
	rec := thread.Record{Principal: principal, ID: id, Head: toBytes(head)}
	var errs [2]error
	rec.Revision, errs[0] = strconv.ParseInt(revision, 10, 64)
	rec.Bytes, errs[1] = strconv.ParseInt(size, 10, 64)
	if errors.Join(errs[:]...) != nil {
		return thread.Record{}, fmt.Errorf("redisstore: thread %.80q is damaged", id)
	}
	return rec, nil
}

func (s threads) Write(ctx context.Context, rec thread.Record, messages [][]byte) error {
	if rec.Bytes < 0 {
		return errors.New("redisstore: a thread's size is negative")
	}
	// These are copies, since the client may send them after a timeout has let us return.
	args := []string{itoa(rec.Bytes), itoa(rec.Revision) + " " + itoa(rec.Bytes) + " " + string(rec.Head), string(rec.Data)}
	for _, message := range messages {
		args = append(args, string(message))
	}
	return s.swap(ctx, writeThread, rec.Principal, rec.ID, rec.Revision-1, args...)
}

// messagePage keeps the export of a long thread from holding up the server.
const messagePage = 500

func (s threads) Messages(ctx context.Context, principal, id string, from, to int) (messages [][]byte, err error) {
	keys := s.keys(principal, id)
	for ; from < to; from += messagePage {
		last := from + min(messagePage, to-from) - 1
		page, err := call(ctx, s.db, asStrings, readMessages, keys, strconv.Itoa(from), strconv.Itoa(last))
		if err != nil {
			return nil, err
		}
		for _, message := range page {
			messages = append(messages, []byte(message))
		}
		if len(page) < messagePage {
			break
		}
	}
	return messages, nil
}

func (s threads) Delete(ctx context.Context, principal, id string, revision int64) error {
	return s.swap(ctx, deleteThread, principal, id, revision)
}

func (s threads) List(ctx context.Context, principal string) (records []thread.Record, err error) {
	pairs, err := call(ctx, s.db, asStrings, listThreads, s.keys(principal, "")[1:2])
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(pairs, 2) {
		rec, err := parseHead(principal, pair[0], pair[1])
		if err != nil {
			return nil, err
		}
		records = append(records, rec)
	}
	return records, nil
}

var threadUsage = rueidis.NewLuaScript(`return redis.call('HGET', KEYS[1], ARGV[1]) or 0`)

func (s threads) Usage(ctx context.Context, principal string) (int64, error) {
	return call(ctx, s.db, asInt, threadUsage, s.keys(principal, "")[:1], principal)
}

func (s threads) Principals(ctx context.Context) (principals []string, err error) {
	for principal, err := range s.db.fields(ctx, "threads") {
		if err != nil {
			return nil, err
		}
		principals = append(principals, principal)
	}
	slices.Sort(principals)
	return slices.Compact(principals), nil
}

func itoa(n int64) string { return strconv.FormatInt(n, 10) }

// toBytes returns nil for the empty string.
func toBytes(s string) []byte { return append([]byte(nil), s...) }
