package agenda

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/retry"
	"github.com/appweft/appweft/upstream"
)

type args = map[string]any

// A site is the guarded server over HTTP. A bearer token is its user's name.
type site struct {
	*Service
	guard *mcpguard.Handler
	url   string
}

func startSite(t *testing.T, cooldown time.Duration) *site {
	t.Helper()
	service, err := New(&upstream.Options{
		Retry:   &retry.Options{BaseDelay: time.Millisecond},
		Breaker: &breaker.Options{Cooldown: cooldown},
	})
	require.NoError(t, err)
	opts := service.GuardOptions()
	opts.Verifier = func(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		return &auth.TokenInfo{UserID: token, Expiration: time.Now().Add(time.Hour)}, nil
	}
	guard, err := mcpguard.NewHandler(service.Server, opts)
	require.NoError(t, err)
	web := httptest.NewServer(guard)
	t.Cleanup(func() {
		require.NoError(t, guard.Close())
		web.Close()
		require.NoError(t, service.Close())
	})
	return &site{service, guard, web.URL}
}

// A user answers each question from the server with the next of answers.
type user struct {
	*mcp.ClientSession
	t         *testing.T
	answers   chan string
	questions chan string
}

// connect signs in as name, unless that is "". The version may be "" too.
func (s *site) connect(t *testing.T, name, version string) *user {
	t.Helper()
	u := &user{t: t, answers: make(chan string, 10), questions: make(chan string, 10)}
	transport := &mcp.StreamableClientTransport{Endpoint: s.url}
	if name != "" {
		transport.HTTPClient = oauth2.NewClient(t.Context(), oauth2.StaticTokenSource(&oauth2.Token{AccessToken: name}))
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			u.questions <- req.Params.Message
			select {
			case action := <-u.answers:
				return &mcp.ElicitResult{Action: action, Content: args{"confirm": true}}, nil
			default:
				return &mcp.ElicitResult{Action: "cancel"}, nil
			}
		},
	})
	var err error
	u.ClientSession, err = client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	require.NoError(t, err)
	t.Cleanup(func() { u.Close() })
	return u
}

func (u *user) call(tool string, arguments args) *mcp.CallToolResult {
	u.t.Helper()
	result, err := u.CallTool(u.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	require.NoError(u.t, err)
	return result
}

// json returns the structured result of a call that must succeed.
func (u *user) json(tool string, arguments args) string {
	u.t.Helper()
	result := u.call(tool, arguments)
	require.False(u.t, result.IsError, textOf(result))
	data, err := json.Marshal(result.StructuredContent)
	require.NoError(u.t, err)
	return string(data)
}

// failure returns the text of a call that must fail.
func (u *user) failure(tool string, arguments args) string {
	u.t.Helper()
	result := u.call(tool, arguments)
	require.True(u.t, result.IsError, textOf(result))
	return textOf(result)
}

func callFor[T any](u *user, tool string, arguments args) (out T) {
	u.t.Helper()
	require.NoError(u.t, json.Unmarshal([]byte(u.json(tool, arguments)), &out))
	return out
}

// posts returns those of the default workspace that have a status.
func (u *user) posts(status string) []post {
	u.t.Helper()
	return callFor[struct{ Data []post }](u, "post_list", args{"status": status}).Data
}

func textOf(result *mcp.CallToolResult) string { return result.Content[0].(*mcp.TextContent).Text }

// date returns the day that is so many from today, and noon the middle of it.
func date(days int) string { return time.Now().UTC().AddDate(0, 0, days).Format(time.DateOnly) }
func noon(days int) string { return date(days) + "T12:00:00Z" }

func postAt(days int, text string) args {
	return args{"network": "mastodon", "text": text, "scheduled_at": noon(days)}
}

func with(a args, key string, value any) args {
	a[key] = value
	return a
}
