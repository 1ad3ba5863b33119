package redisstore_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/rueidis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/internal/redistest"
	"github.com/appweft/appweft/mcpguard/idempotency"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/store/redisstore"
)

// network stands between a client and Redis.
type network struct {
	silent    atomic.Bool // drops all that is sent
	loseReply atomic.Bool // breaks the next connection whose script has been answered
}

func (n *network) route(o *rueidis.ClientOption) {
	o.DialCtxFn = func(ctx context.Context, addr string, dialer *net.Dialer, _ *tls.Config) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, "tcp", addr)
		if err != nil {
			return nil, err
		}
		return &link{Conn: conn, network: n}, nil
	}
}

type link struct {
	net.Conn
	*network
	doomed atomic.Bool
}

func (l *link) Write(p []byte) (int, error) {
	if l.silent.Load() {
		return len(p), nil
	}
	if bytes.Contains(p, []byte("EVAL")) && l.loseReply.Swap(false) {
		l.doomed.Store(true)
	}
	return l.Conn.Write(p)
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	if l.doomed.Load() {
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

// calls are a read and a write of each store that has no fallback.
func calls(t *testing.T, s *redisstore.Store) []func() error {
	ctx, tokens := t.Context(), tokenStore(t, s)
	return []func() error{
		func() error { return write(ctx, s, 1, "m") },
		func() error { return errorOf(s.Threads().Load(ctx, "", "a")) },
		func() error { return errorOf(s.Threads().Principals(ctx)) },
		func() error { return errorOf(tokens.Load(ctx, "k")) },
		func() error { return tokens.Swap(ctx, "k", "", oauth.Record{Revision: "r"}) },
		func() error { return errorOf(s.Idempotency().Get(ctx, idempotency.Key{})) },
		func() error { return errorOf(s.Idempotency().Claim(ctx, idempotency.Key{}, []byte("c"), time.Hour)) },
	}
}

func errorOf[T any](_ T, err error) error { return err }

// hastyStore returns a store with a short timeout, which New itself may miss.
func hastyStore(t *testing.T, client rueidis.Client, opts redisstore.Options) (s *redisstore.Store) {
	opts.Timeout = 300 * time.Millisecond
	eventually(t, "New succeeds", func() bool {
		s, _ = redisstore.New(t.Context(), client, &opts)
		return s != nil
	})
	return s
}

func TestADeadServerFailsFast(t *testing.T) {
	t.Parallel()
	server := redistest.New(t)
	s := newStore(t, connect(t, server.Addr), redisstore.Options{})
	server.Kill()
	began := time.Now()
	for _, call := range calls(t, s) {
		assert.ErrorIs(t, call(), redisstore.ErrUnavailable)
	}
	assert.Less(t, time.Since(began), patience/2, "no call waits for its timeout")

	require.NoError(t, server.Start())
	eventually(t, "calls work again", func() bool { return errorOf(s.Threads().Usage(t.Context(), "")) == nil })
}

func TestASilentServerFailsFast(t *testing.T) {
	t.Parallel()
	var n network
	s := hastyStore(t, connect(t, redistest.New(t).Addr, n.route), redisstore.Options{})
	n.silent.Store(true)

	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	assert.Equal(t, context.DeadlineExceeded, write(ctx, s, 1, "m"), "the caller's own deadline")

	var errs []error
	for _, call := range calls(t, s) {
		err := call()
		assert.ErrorIs(t, err, redisstore.ErrUnavailable)
		errs = append(errs, err)
	}
	assert.ErrorContains(t, errs[0], "no answer in 300ms")
	assert.ErrorContains(t, errors.Join(errs...), "was not sent")
}

func messages(t *testing.T, s *redisstore.Store) (all [][]byte) {
	eventually(t, "Redis answers", func() bool {
		var err error
		all, err = s.Threads().Messages(t.Context(), "", "a", 0, 10)
		return err == nil
	})
	return all
}

func TestALostReplyIsNotResent(t *testing.T) {
	t.Parallel()
	var n network
	s := newStore(t, connect(t, redistest.New(t).Addr, n.route), redisstore.Options{})
	require.NoError(t, write(t.Context(), s, 1, "first"))
	n.loseReply.Store(true)
	assert.ErrorIs(t, write(t.Context(), s, 2, "second"), redisstore.ErrUnavailable)
	assert.Equal(t, [][]byte{[]byte("first"), []byte("second")}, messages(t, s))
}

// resending sends each command twice and returns the second reply, as the
// client does when a connection's lifetime ends during a command.
type resending struct{ rueidis.Client }

func (r resending) Do(ctx context.Context, cmd rueidis.Completed) rueidis.RedisResult {
	cmd = cmd.Pin()
	r.Client.Do(ctx, cmd)
	return r.Client.Do(ctx, cmd)
}

// A conflict would make the caller append its messages again, or drop the only
// copy of a new token.
func TestAResentWriteIsNoConflict(t *testing.T) {
	t.Parallel()
	s := newStore(t, resending{connect(t, redistest.New(t).Addr)}, redisstore.Options{})
	require.NoError(t, write(t.Context(), s, 1, "once"))
	assert.Len(t, messages(t, s), 1)
	assert.NoError(t, s.Threads().Delete(t.Context(), "", "a", 1))
	assert.NoError(t, tokenStore(t, s).Swap(t.Context(), "k", "", oauth.Record{Revision: "r"}))
}

func TestAFullServerRefusesWholeWrites(t *testing.T) {
	t.Parallel()
	client := connect(t, redistest.New(t).Addr)
	causes := make(chan error, 10)
	s := newStore(t, client, redisstore.Options{OnFallback: func(err error) { causes <- err }})
	require.NoError(t, write(t.Context(), s, 1, "first"))
	do(t, client, "CONFIG", "SET", "maxmemory", "1")

	assert.ErrorContains(t, write(t.Context(), s, 2, "second"), "OOM")
	assert.Len(t, messages(t, s), 1)
	assert.ErrorIs(t, errorOf(s.Idempotency().Claim(t.Context(), idempotency.Key{}, []byte("c"), time.Hour)), idempotency.ErrFull)
	assert.Equal(t, 5, granted(t, s, "key", 5))
	assert.ErrorContains(t, <-causes, "OOM")
	assert.NoError(t, s.Threads().Delete(t.Context(), "", "a", 1), "making room works")
}

// granted returns how many permits a crowd gets from a bucket that regains none.
func granted(t *testing.T, s *redisstore.Store, key string, burst int) int {
	var n atomic.Int64
	var wg sync.WaitGroup
	for range 2 * burst {
		wg.Go(func() {
			wait, err := s.Limits().Take(t.Context(), ratelimit.Bucket{Key: key, Interval: time.Hour, Burst: burst})
			if assert.NoError(t, err) && wait == 0 {
				n.Add(1)
			}
		})
	}
	wg.Wait()
	return int(n.Load())
}

func TestLimitsFallBackAndReturn(t *testing.T) {
	t.Parallel()
	server := redistest.New(t, "--appendonly", "yes", "--appendfsync", "always")
	causes := make(chan error, 100)
	s := newStore(t, connect(t, server.Addr), redisstore.Options{Instances: 4, OnFallback: func(err error) { causes <- err }})
	assert.Equal(t, 1000, granted(t, s, "before", 1000), "a crowd that fills several batches")

	server.Kill()
	assert.Equal(t, 10, granted(t, s, "during", 40))
	assert.ErrorIs(t, <-causes, redisstore.ErrUnavailable)
	wait, err := s.Limits().Peek(t.Context(), ratelimit.Bucket{Key: "during", Interval: time.Hour, Burst: 40})
	require.NoError(t, err)
	assert.InDelta(t, 4*time.Hour, wait, float64(time.Minute), "a quarter of the rate")

	require.NoError(t, server.Start())
	eventually(t, "Redis remembers the bucket", func() bool {
		wait, _ := s.Limits().Peek(t.Context(), ratelimit.Bucket{Key: "before", Interval: time.Hour, Burst: 1000})
		return wait > 0
	})
	assert.NoError(t, <-causes)
}

func TestLimitsFallBackForCallersInAHurry(t *testing.T) {
	t.Parallel()
	var n network
	s := hastyStore(t, connect(t, redistest.New(t).Addr, n.route), redisstore.Options{})
	n.silent.Store(true)
	eventually(t, "a call is answered from memory", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		return errorOf(s.Limits().Take(ctx, ratelimit.Bucket{Interval: time.Hour, Burst: 1})) == nil
	})
}
