//go:build unix

package store_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/redis/rueidis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/internal/redistest"
	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/ratelimit"
)

// Each directory of testdata holds a SQLite file and a Redis snapshot as an
// earlier format stored them. They are never rewritten.
var newSamples = flag.String("samples", "", "write samples of today's formats into this new `directory`")

const century = 100 * 365 * 24 * time.Hour

var (
	sampleTime     = time.Date(2027, 1, 2, 3, 4, 5, 6, time.UTC)
	sampleCall     = thread.Call{ID: "c1", Tool: thread.Tool{Server: "crm", Name: "list"}, Arguments: []byte(`{"q":"é"}`)}
	sampleSettings = thread.Settings{Title: "Contacts", Allowed: []thread.Tool{sampleCall.Tool}, ViewContext: "row 1"}
	sampleMessages = []thread.Message{
		{Index: 0, Time: sampleTime, Role: thread.RoleUser, Text: "All <contacts>\n"},
		{Index: 1, Time: sampleTime, Role: thread.RoleAssistant, Calls: []thread.Call{sampleCall}},
		{Index: 2, Time: sampleTime, Role: thread.RoleTool, CallID: "c1", Text: "refused", IsError: true},
		{Index: 3, Time: sampleTime, Role: thread.RoleAssistant, Text: "Here", Incomplete: true, Problem: "cut off"},
	}
	sampleData = &thread.Data{
		Value: []byte(`{"id": 12345678901234567890}`), Origin: thread.OriginTool, Revision: 1, Length: 4,
		Call: &sampleCall, Result: []byte(`{"content":[]}`),
	}
	sampleBucket = ratelimit.Bucket{Name: "api", Key: "key", Interval: century, Burst: 1}
)

// users are the packages that define what lies inside a backend's records.
type users struct {
	*testing.T
	backend
	manager *thread.Manager
	source  *oauth.Source
}

func withUsers(t *testing.T, c config, use func(users)) {
	b := c.open(t.Context())
	defer b.close()
	u := users{T: t, backend: b, manager: must(thread.New(b.threads, nil))}
	defer u.manager.Close()
	u.source = must(oauth.New(oauth.Config{
		Origins: []string{"https://api.example.com"}, TokenURL: "https://auth.example.com/token", ClientID: "client", Grant: oauth.SharedAccount,
	}, &oauth.Options{Store: b.tokens}))
	defer u.source.Close()
	use(u)
}

// order makes one keyed call of a tool that would answer with receipt.
func (u users) order(receipt string) string {
	server := mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "order"}, func(context.Context, *mcp.CallToolRequest, order) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: receipt}}}, nil, nil
	})
	defer must(mcpguard.New(server, &mcpguard.Options{Store: u.claims, IdempotencyTTL: century})).Close()
	near, far := mcp.NewInMemoryTransports()
	must(server.Connect(u.Context(), far, nil))
	in := instance{session: must(mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(u.Context(), near, nil))}
	defer in.session.Close()
	got, err := in.order(u.Context(), order{Key: "key"})
	require.NoError(u, err)
	return got
}

func (u users) fill() {
	ctx := u.Context()
	t := must(u.manager.Create(ctx, thread.Thread{Principal: user, Channel: "crm", App: "contacts", Params: []byte(`{"page":2}`), Settings: sampleSettings}))
	lease := must(u.manager.Lock(ctx, user, t.ID))
	must(lease.Append(sampleData, sampleMessages...))
	check(lease.Release())
	check(u.source.SetToken(ctx, &oauth2.Token{AccessToken: "access", RefreshToken: "refresh"}))
	u.order("first")
	if u.limits != nil {
		must(u.limits.Take(ctx, sampleBucket))
	}
}

func (u users) verify() {
	ctx := u.Context()
	assert.Equal(u, []string{user}, must(u.threads.Principals(ctx)))
	list := must(u.manager.List(ctx, user, thread.Filter{Channel: "crm", App: "contacts"}))
	require.Len(u, list, 1)
	t := must(u.manager.Get(ctx, user, list[0].ID))
	assert.JSONEq(u, `{"page":2}`, string(t.Params))
	assert.Equal(u, sampleSettings, t.Settings)
	assert.Equal(u, sampleData, t.Data)
	assert.Equal(u, t.Bytes, must(u.threads.Usage(ctx, user)))

	lease := must(u.manager.Lock(ctx, user, t.ID))
	added := must(lease.Append(nil, thread.Message{Role: thread.RoleUser, Text: "More"}))
	check(lease.Release())
	assert.Equal(u, append(sampleMessages[:4:4], added...), must(u.manager.Messages(ctx, lease.Thread(), 0, 10)))

	assert.Equal(u, "access", must(u.source.Token(ctx)).AccessToken)
	assert.Equal(u, "first", u.order("second"))
	if u.limits != nil {
		assert.Greater(u, must(u.limits.Peek(ctx, sampleBucket)), century/2)
	}
}

func TestStoredSamplesOpen(t *testing.T) {
	t.Parallel()
	versions, err := os.ReadDir("testdata")
	require.NoError(t, err)
	require.NotEmpty(t, versions)
	for _, version := range versions {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", version.Name()))))
		t.Run(version.Name()+"/sqlite", func(t *testing.T) {
			withUsers(t, config{SQLite: filepath.Join(dir, "state.sqlite")}, users.verify)
		})
		t.Run(version.Name()+"/redis", func(t *testing.T) {
			withUsers(t, config{Redis: redistest.New(t, "--dir", dir, "--dbfilename", "redis.rdb").Addr}, users.verify)
		})
	}
}

func TestWhatIsStoredTodayOpens(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	withUsers(t, config{SQLite: filepath.Join(dir, "state.sqlite")}, users.fill)
	server := redistest.New(t, "--dir", dir, "--dbfilename", "redis.rdb")
	withUsers(t, config{Redis: server.Addr}, users.fill)
	client := must(rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{server.Addr}}))
	defer client.Close()
	check(client.Do(t.Context(), client.B().Save().Build()).Error())
	if *newSamples != "" {
		require.NoError(t, os.CopyFS(*newSamples, os.DirFS(dir)))
	}
	withUsers(t, config{SQLite: filepath.Join(dir, "state.sqlite")}, users.verify)
	withUsers(t, config{Redis: server.Addr}, users.verify)
}
