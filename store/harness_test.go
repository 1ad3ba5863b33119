//go:build unix

package store_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/internal/redistest"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

const (
	fleetSize = 4
	// patience is a timeout that a busy machine does not reach.
	patience  = time.Minute
	errorLine = "error: "
)

// fleet is four processes on one store, and the API that they call.
type fleet struct {
	*testing.T
	config
	redis     *redistest.Server // nil on SQLite
	provider  *upstreamtest.Server
	instances []*instance
}

func onBoth(t *testing.T, test func(*fleet)) {
	t.Parallel()
	t.Run("redis", func(t *testing.T) { onRedis(t, test) })
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(&fleet{T: t, SQLite: filepath.Join(t.TempDir(), "state.db")})
	})
}

func onRedis(t *testing.T, test func(*fleet)) {
	t.Parallel()
	server := redistest.New(t, "--appendonly", "yes", "--appendfsync", "always")
	test(&fleet{T: t, Redis: server.Addr, redis: server})
}

// start starts the provider, which revokes a sign-in whose spent refresh token
// comes back, and then the instances, all at once.
func (f *fleet) start(tokenLifetime time.Duration) {
	var err error
	f.provider, err = upstreamtest.New(&upstreamtest.Options{RevokeOnReuse: true, TokenLifetime: tokenLifetime})
	require.NoError(f, err)
	f.Cleanup(func() { _ = f.provider.Close() })
	f.OAuth = *f.provider.Config()
	f.OAuth.Grant, f.OAuth.RefreshToken = oauth.SharedAccount, f.provider.SignIn(user).RefreshToken
	f.Ledger = filepath.Join(f.TempDir(), "ledger")
	require.NoError(f, os.WriteFile(f.Ledger, nil, 0o600))
	if f.Limit.Count == 0 {
		f.Limit = ratelimit.Limit{Count: 1}
	}
	encoded, err := json.Marshal(f.config)
	require.NoError(f, err)

	var outputs []*bufio.Reader
	for range fleetSize {
		in := &instance{Cmd: exec.Command(os.Args[0])}
		in.Env, in.Stderr = append(os.Environ(), instanceVariable+"="+string(encoded), "GORACE=halt_on_error=1"), os.Stderr
		must(in.StdinPipe())
		outputs = append(outputs, bufio.NewReader(must(in.StdoutPipe())))
		require.NoError(f, in.Start())
		f.Cleanup(in.kill)
		f.instances = append(f.instances, in)
	}
	for i, in := range f.instances {
		addr, err := outputs[i].ReadString('\n')
		require.NoError(f, err, "an instance did not start")
		in.url = "http://" + strings.TrimSpace(addr)
		client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
		in.session, err = client.Connect(f.Context(), &mcp.StreamableClientTransport{Endpoint: in.url + "/mcp"}, nil)
		require.NoError(f, err)
	}
}

// everywhere runs work on several goroutines for each instance, and waits.
func (f *fleet) everywhere(goroutines int, work func(in *instance, worker int)) {
	var wg sync.WaitGroup
	for worker := range goroutines * fleetSize {
		wg.Go(func() { work(f.instances[worker%fleetSize], worker) })
	}
	wg.Wait()
}

func (f *fleet) eventually(what string, condition func() bool) {
	f.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		require.True(f, time.Now().Before(deadline), "waiting until %s", what)
	}
}

// orders returns the receipts of every run of the tool, by idempotency key.
func (f *fleet) orders() map[string][]string {
	ledger, err := os.ReadFile(f.Ledger)
	require.NoError(f, err)
	orders := map[string][]string{}
	for line := range strings.Lines(string(ledger)) {
		key, receipt, _ := strings.Cut(strings.TrimSpace(line), " ")
		orders[key] = append(orders[key], receipt)
	}
	return orders
}

type instance struct {
	*exec.Cmd
	url     string
	session *mcp.ClientSession
}

// kill is kill -9.
func (in *instance) kill() {
	_ = in.Process.Kill()
	_ = in.Wait()
	if in.session != nil {
		_ = in.session.Close()
	}
}

// post returns the whole lines that arrived, also with an error.
func (in *instance) post(path string) (lines []string, err error) {
	resp, err := (&http.Client{Timeout: patience}).Post(in.url+path, "", nil)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	for body := bufio.NewReader(resp.Body); ; {
		line, err := body.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			return lines, err
		}
		line = strings.TrimSuffix(line, "\n")
		if message, failed := strings.CutPrefix(line, errorLine); failed {
			return lines, errors.New(message)
		}
		lines = append(lines, line)
	}
}

func (in *instance) try(path string) error {
	_, err := in.post(path)
	return err
}

func (in *instance) send(thread, text string) (stored []string, err error) {
	return in.post("/send?thread=" + thread + "&text=" + text)
}

func (in *instance) order(ctx context.Context, o order) (receipt string, err error) {
	result, err := in.session.CallTool(ctx, &mcp.CallToolParams{Name: "order", Arguments: o})
	if err != nil {
		return "", err
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return "", errors.New(text)
	}
	return text, nil
}
