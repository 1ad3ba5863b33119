package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/internal/faulty"
	"github.com/appweft/appweft/mcpguard/monitor"
)

func TestMain(m *testing.M) { faulty.Main(m) }

func serversFile(t *testing.T, name, kind string) string {
	program, args := faulty.Command(kind)
	data, err := json.Marshal(map[string]any{"mcpServers": map[string]any{
		name:  map[string]any{"command": program, "args": args, "env": map[string]string{"TOKEN": "${SHOP}"}},
		"old": map[string]any{"command": "gone", "disabled": true},
	}})
	require.NoError(t, err)
	t.Setenv("SHOP", "open-sesame")
	file := filepath.Join(t.TempDir(), "mcp.json")
	require.NoError(t, os.WriteFile(file, data, 0o600))
	return file
}

func TestHealthExitCodes(t *testing.T) {
	t.Setenv(webhookVariable, "")
	code, stdout, _ := appweft(t, "", "health", "--slow=1m", serversFile(t, "shop", "healthy"))
	assert.Equal(t, 0, code)
	assert.Regexp(t, `shop +healthy +\d+ ms +\d\d:\d\d:\d\d`, stdout)
	assert.Contains(t, stdout, "1 healthy, 1 disabled")

	code, stdout, stderr := appweft(t, "", "health", "--json", serversFile(t, "shop", "crashes"))
	assert.Equal(t, 1, code)
	var report monitor.Report
	require.NoError(t, json.Unmarshal([]byte(stdout), &report))
	assert.Contains(t, report.Servers[1].Detail, "cannot sign in")
	assert.NotContains(t, stdout+stderr, "sesame")

	code, _, stderr = appweft(t, "", "health", filepath.Join(t.TempDir(), "absent.json"))
	assert.Equal(t, 2, code)
	assert.Contains(t, stderr, "absent.json")
}

func TestHealthWatchesUntilInterrupted(t *testing.T) {
	posted := make(chan string, 1)
	t.Setenv(webhookVariable, faulty.URL(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posted <- string(body)
	})))
	args := []string{"health", "--listen=127.0.0.1:0", "--json", serversFile(t, "shop", "degraded")}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	output, w := io.Pipe()
	exit := make(chan int, 1)
	go func() {
		defer w.Close()
		exit <- run(ctx, args, nil, w, w)
	}()

	lines := bufio.NewScanner(output)
	require.True(t, lines.Scan())
	page := strings.TrimPrefix(lines.Text(), "Status page: ")
	require.True(t, lines.Scan())
	assert.Contains(t, lines.Text(), fmt.Sprintf(`"status":%q`, monitor.Degraded))
	assert.Contains(t, <-posted, "shop is degraded")
	resp, err := http.Get(page)
	require.NoError(t, err)
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	assert.Contains(t, string(body), "says degraded: database")
	interrupt()
	assert.Equal(t, 0, <-exit)
}
