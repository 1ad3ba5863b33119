package redisstore_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/rueidis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/host/thread/threadtest"
	"github.com/appweft/appweft/internal/redistest"
	"github.com/appweft/appweft/internal/vault/vaulttest"
	"github.com/appweft/appweft/mcpguard/idempotency"
	"github.com/appweft/appweft/mcpguard/idempotency/idempotencytest"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/oauth/oauthtest"
	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/ratelimit/ratelimittest"
	"github.com/appweft/appweft/store/redisstore"
)

// patience is a timeout that a busy machine does not reach.
const patience = time.Minute

func connect(t *testing.T, addr string, change ...func(*rueidis.ClientOption)) rueidis.Client {
	t.Helper()
	option := rueidis.ClientOption{InitAddress: []string{addr}}
	for _, f := range change {
		f(&option)
	}
	client, err := rueidis.NewClient(option)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func single(o *rueidis.ClientOption) { o.ForceSingleClient = true }

func newStore(t *testing.T, client rueidis.Client, opts redisstore.Options) *redisstore.Store {
	t.Helper()
	if opts.Timeout == 0 {
		opts.Timeout = patience
	}
	s, err := redisstore.New(t.Context(), client, &opts)
	require.NoError(t, err)
	return s
}

func do(t *testing.T, client rueidis.Client, command ...string) rueidis.RedisResult {
	t.Helper()
	result := client.Do(t.Context(), client.B().Arbitrary(command...).Build())
	require.NoError(t, result.Error(), command)
	return result
}

func text(t *testing.T, client rueidis.Client, command ...string) string {
	t.Helper()
	s, err := do(t, client, command...).ToString()
	require.NoError(t, err)
	return s
}

func allKeys(t *testing.T, client rueidis.Client) []string {
	t.Helper()
	keys, err := do(t, client, "KEYS", "*").AsStrSlice()
	require.NoError(t, err)
	return keys
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waiting until %s", what)
	}
}

func tokenStore(t *testing.T, s *redisstore.Store) oauth.Store {
	tokens, err := s.OAuth(vaulttest.Key(1))
	require.NoError(t, err)
	return tokens
}

// conformance runs every suite, each subtest under a prefix of its own.
func conformance(t *testing.T, client rueidis.Client) {
	fresh := func(t *testing.T) *redisstore.Store {
		// Memory would pass the limiter's suite too.
		noFallback := func(err error) { t.Errorf("the limiter fell back: %v", err) }
		return newStore(t, client, redisstore.Options{Prefix: rand.Text() + ":", OnFallback: noFallback})
	}
	t.Run("suites", func(t *testing.T) {
		for name, suite := range map[string]func(*testing.T){
			"threads": func(t *testing.T) {
				threadtest.TestStore(t, func(t *testing.T) thread.Store { return fresh(t).Threads() })
			},
			"limits": func(t *testing.T) {
				ratelimittest.TestStore(t, func(t *testing.T) ratelimit.Store { return fresh(t).Limits() })
			},
			"idempotency": func(t *testing.T) {
				idempotencytest.TestStore(t, func(t *testing.T) idempotency.Store { return fresh(t).Idempotency() })
			},
			"idempotency quota": func(t *testing.T) {
				idempotencytest.TestQuota(t, func(t *testing.T, size int) idempotency.Store {
					return newStore(t, client, redisstore.Options{Prefix: rand.Text(), MaxIdempotencyBytes: int64(size)}).Idempotency()
				})
			},
			"oauth": func(t *testing.T) {
				oauthtest.TestStore(t, func(t *testing.T) oauth.Store { return tokenStore(t, fresh(t)) })
			},
			"rotation": func(t *testing.T) { vaulttest.TestRotation(t, fresh(t).OAuth) },
		} {
			t.Run(name, func(t *testing.T) { t.Parallel(); suite(t) })
		}
	})
}

func TestOneServer(t *testing.T) {
	t.Parallel()
	conformance(t, connect(t, redistest.New(t).Addr))
}

// startCluster returns three primaries and a plain client of each.
func startCluster(t *testing.T) (servers []*redistest.Server, nodes []rueidis.Client) {
	for i := range 3 {
		bus, err := redistest.FreePort()
		require.NoError(t, err)
		server := redistest.New(t, "--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-require-full-coverage", "no")
		node := connect(t, server.Addr, single)
		do(t, node, "CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(i*16384/3), strconv.Itoa((i+1)*16384/3-1))
		host, port, _ := net.SplitHostPort(server.Addr)
		for _, earlier := range nodes {
			do(t, earlier, "CLUSTER", "MEET", host, port, bus)
		}
		servers, nodes = append(servers, server), append(nodes, node)
	}
	for _, node := range nodes {
		eventually(t, "the cluster has formed", func() bool {
			info := text(t, node, "CLUSTER", "INFO")
			return strings.Contains(info, "cluster_state:ok") && strings.Contains(info, "cluster_slots_ok:16384")
		})
	}
	return servers, nodes
}

func TestCluster(t *testing.T) {
	t.Parallel()
	servers, nodes := startCluster(t)
	client := connect(t, servers[0].Addr)
	require.Equal(t, rueidis.ClientModeCluster, client.Mode())
	conformance(t, client)
	for _, node := range nodes {
		assert.Greater(t, len(allKeys(t, node)), 100, "every node takes a part")
	}

	threads := newStore(t, client, redisstore.Options{}).Threads()
	reachable := func() (n int) {
		for i := range 90 {
			if _, err := threads.Usage(t.Context(), strconv.Itoa(i)); err == nil {
				n++
			} else {
				assert.ErrorIs(t, err, redisstore.ErrUnavailable)
			}
		}
		return n
	}
	require.Equal(t, 90, reachable())
	servers[2].Kill()
	assert.InDelta(t, 60, reachable(), 12, "a dead node costs only its own third")
}

func TestNewRefusesBadOptions(t *testing.T) {
	t.Parallel()
	client := connect(t, redistest.New(t).Addr)
	for want, opts := range map[string]*redisstore.Options{
		"Prefix": {Prefix: "{app}:"}, "Timeout": {Timeout: -1}, "Instances": {Instances: -1}, "MaxIdempotencyBytes": {MaxIdempotencyBytes: -1},
	} {
		_, err := redisstore.New(t.Context(), client, opts)
		assert.ErrorContains(t, err, want)
	}
	_, err := redisstore.New(t.Context(), nil, nil)
	assert.ErrorContains(t, err, "client is nil")
	_, err = newStore(t, client, redisstore.Options{}).OAuth([]byte("password"))
	assert.ErrorContains(t, err, "needs 32")
}

func TestNewChecksTheServer(t *testing.T) {
	t.Parallel()
	client := connect(t, redistest.New(t, "--maxmemory", "100mb", "--maxmemory-policy", "volatile-lru").Addr)
	_, err := redisstore.New(t.Context(), client, &redisstore.Options{Timeout: patience})
	assert.ErrorContains(t, err, "maxmemory-policy volatile-lru")

	var log bytes.Buffer
	newStore(t, client, redisstore.Options{AllowEviction: true, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	assert.Contains(t, log.String(), "appendonly is off")

	do(t, client, "CONFIG", "SET", "maxmemory", "0")
	newStore(t, client, redisstore.Options{})
	do(t, client, "SET", "appweft:format", "2")
	_, err = redisstore.New(t.Context(), client, &redisstore.Options{Timeout: patience})
	assert.ErrorContains(t, err, `format "2", and this release reads 1`)
	assert.Equal(t, "2", text(t, client, "GET", "appweft:format"))
}

func TestSecretsStayOutOfRedis(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	client := connect(t, redistest.New(t, "--dir", dir, "--rdbcompression", "no").Addr)
	s := newStore(t, client, redisstore.Options{})
	require.NoError(t, tokenStore(t, s).Swap(t.Context(), "account", "", oauth.Record{Revision: "r", Data: []byte("secret token")}))
	_, err := s.Limits().Take(t.Context(), ratelimit.Bucket{Key: "secret API key", Interval: time.Hour, Burst: 1})
	require.NoError(t, err)
	do(t, client, "SAVE")
	dump, err := os.ReadFile(filepath.Join(dir, "dump.rdb"))
	require.NoError(t, err)
	assert.Contains(t, string(dump), "account")
	assert.Contains(t, string(dump), "{limits}")
	assert.NotContains(t, string(dump), "secret")
}

func TestNothingIsLeftBehind(t *testing.T) {
	t.Parallel()
	ctx, client := t.Context(), connect(t, redistest.New(t).Addr)
	s := newStore(t, client, redisstore.Options{})
	require.NoError(t, s.Threads().Write(ctx, thread.Record{ID: "a", Revision: 1, Bytes: 9, Data: []byte("data")}, [][]byte{[]byte("message")}))
	require.NoError(t, s.Threads().Delete(ctx, "", "a", 1))
	require.NoError(t, tokenStore(t, s).Swap(ctx, "k", "", oauth.Record{Revision: "r"}))
	require.NoError(t, tokenStore(t, s).Delete(ctx, "k"))
	_, err := s.Idempotency().Claim(ctx, idempotency.Key{}, []byte("claim"), 200*time.Millisecond)
	require.NoError(t, err)
	require.NoError(t, s.Idempotency().Complete(ctx, idempotency.Key{}, []byte("claim"), []byte("result")))
	_, err = s.Limits().Take(ctx, ratelimit.Bucket{Interval: time.Second, Burst: 5})
	require.NoError(t, err)

	for _, key := range allKeys(t, client) {
		ttl, err := do(t, client, "PTTL", key).AsInt64()
		require.NoError(t, err)
		assert.True(t, key == "appweft:format" || ttl != -1 && ttl <= 10_000, "%s lives for %d ms", key, ttl)
	}
}

// An Output comment would need Redis wherever the tests run.
func TestExample(t *testing.T) {
	t.Setenv("REDIS_ADDR", redistest.New(t).Addr)
	t.Setenv("TOKEN_KEY", base64.StdEncoding.EncodeToString(vaulttest.Key(1)))
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	defer output.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = output
	for range 3 {
		Example()
	}
	printed, err := os.ReadFile(output.Name())
	require.NoError(t, err)
	assert.Equal(t, "true\ntrue\nfalse\n", string(printed), "three instances share two permits")
}

func write(ctx context.Context, s *redisstore.Store, revision int64, message string) error {
	return s.Threads().Write(ctx, thread.Record{ID: "a", Revision: revision, Bytes: revision, Head: []byte("head")}, [][]byte{[]byte(message)})
}
