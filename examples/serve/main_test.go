package main

import (
	"bufio"
	"context"
	"flag"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/appweft/appweft/mcpguard/audit"
)

const secret = "0123456789abcdef"

// TestMain lets a test start this binary as the program.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_SERVE") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

type env map[string]string

func (e env) get(name string) string { return e[name] }

func connect(t *testing.T, transport mcp.Transport) *mcp.ClientSession {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	t.Cleanup(func() { session.Close() })
	return session
}

func call(t *testing.T, session *mcp.ClientSession, tool string, args map[string]any) string {
	t.Helper()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	require.NoError(t, err)
	return result.Content[0].(*mcp.TextContent).Text
}

func TestStdio(t *testing.T) {
	for _, c := range []struct{ args, tool, want string }{
		{"agenda", "auth_get_status", `"name":"demo"`},
		{"agenda -user=", "auth_get_status", `{"signed_in":false}`},
		{"gallery", "show_dashboard", "Sales overview"},
		{"triage", "get_signals", "14 signals"},
	} {
		t.Run(c.args, func(t *testing.T) {
			cmd := exec.Command(os.Args[0], strings.Fields(c.args)...)
			cmd.Env = []string{"RUN_AS_SERVE=1", "TRIAGE_DIR=" + t.TempDir(), "GOCOVERDIR=" + t.TempDir()}
			session := connect(t, &mcp.CommandTransport{Command: cmd})
			assert.Contains(t, call(t, session, c.tool, nil), c.want)
			assert.NoError(t, session.Close(), "it exits cleanly when the client leaves")
		})
	}
}

// startHTTP returns the server's origin, and a function that stops it.
func startHTTP(t *testing.T, example string, variables env) (origin string, stop func() error) {
	t.Helper()
	variables["MCP_TRANSPORT"], variables["MCP_HTTP_PORT"] = "http", "0"
	c, err := readConfig([]string{example}, variables.get, io.Discard)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	logs, logger := io.Pipe()
	done := make(chan error, 1)
	go func() {
		defer logger.Close()
		done <- run(ctx, c, slog.New(slog.NewTextHandler(logger, nil)))
	}()
	line, _ := bufio.NewReader(logs).ReadString('\n')
	logs.Close()
	stop = func() error { cancel(); return <-done }
	if origin = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(line); origin == "" {
		require.FailNow(t, "no address in the log", "%s %v", line, stop())
	}
	return origin, stop
}

func TestHTTPServesLocalCallers(t *testing.T) {
	origin, stop := startHTTP(t, "agenda", env{})
	session := connect(t, &mcp.StreamableClientTransport{Endpoint: origin + "/mcp"})
	assert.Contains(t, call(t, session, "workspace_list", nil), "Harbor Coffee")

	resp, err := http.Get(origin + "/healthz")
	require.NoError(t, err)
	defer resp.Body.Close()
	report, _ := io.ReadAll(resp.Body)
	assert.Contains(t, string(report), `"scheduling_api":"healthy"`)
	assert.NoError(t, stop())
}

func TestHTTPWithATokenAndAnAuditLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	origin, stop := startHTTP(t, "agenda", env{"MCP_BEARER_TOKEN": secret, "MCP_AUDIT_FILE": path, "APPWEFT_AUDIT_KEY": secret})
	withToken := func(token string) mcp.Transport {
		client := oauth2.NewClient(t.Context(), oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}))
		return &mcp.StreamableClientTransport{Endpoint: origin + "/mcp", HTTPClient: client}
	}
	_, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), withToken("wrong"), nil)
	assert.ErrorContains(t, err, "Unauthorized")
	assert.Contains(t, call(t, connect(t, &mcp.StreamableClientTransport{Endpoint: origin + "/mcp"}), "workspace_list", nil), "Not signed in")
	assert.Contains(t, call(t, connect(t, withToken(secret)), "post_schedule",
		map[string]any{"network": "mastodon", "text": "Hello", "scheduled_at": "2999-01-01T09:00:00Z"}), "Scheduled")
	require.NoError(t, stop())

	log, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, string(log), "post_schedule")
	_, err = audit.Verify(strings.NewReader(string(log)), []byte(secret), "")
	assert.NoError(t, err)
}

func TestFlagsWinOverVariables(t *testing.T) {
	variables := env{"MCP_TRANSPORT": "HTTP ", "MCP_HTTP_PORT": "1", "MCP_HTTP_HOST": "0.0.0.0", "MCP_BEARER_TOKEN": secret + "\n"}
	c, err := readConfig(strings.Fields("-port 2 gallery --user editor"), variables.get, io.Discard)
	require.NoError(t, err)
	assert.Equal(t, &config{example: "gallery", transport: "http", host: "0.0.0.0", port: "2", user: "editor", token: secret}, c)

	var help strings.Builder
	_, err = readConfig([]string{"agenda", "-h"}, variables.get, &help)
	assert.ErrorIs(t, err, flag.ErrHelp)
	assert.Contains(t, help.String(), "MCP_HTTP_PORT")
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, c := range []struct{ args, token, want string }{
		{"agenda -transport sse", "", "must be stdio or http"},
		{"agenda -transport http -port 70000", "", `the port is "70000"`},
		{"agenda -transport http -host 0.0.0.0", "", "set MCP_BEARER_TOKEN"},
		{"agenda -transport http -host=", "", "set MCP_BEARER_TOKEN"},
		{"agenda -transport http", "short", "at least 16"},
		{"agenda -transport http -user=", secret, "needs a user"},
		{"agenda -port 9000", "", "add -transport http"},
		{"agenda -audit log", "", "APPWEFT_AUDIT_KEY"},
		{"agenda gallery", "", `unexpected argument "gallery"`},
		{"agenda -nope", "", "-nope"},
	} {
		_, err := readConfig(strings.Fields(c.args), env{"MCP_BEARER_TOKEN": c.token}.get, io.Discard)
		assert.ErrorContains(t, err, c.want, c.args)
	}
	assert.ErrorContains(t, run(t.Context(), &config{example: "diary"}, nil), "agenda, gallery or triage")
}
