package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/internal/need"
)

// The bare SDK needs a handler for each era, and mcpguard has one for both.
func TestConformanceMatchesTheBareSDK(t *testing.T) {
	need.Program(t, "node")
	npmFile(t, "@modelcontextprotocol/conformance/package.json")
	program := buildConformanceServer(t)
	for revision, least := range map[string]int{"2025-11-25": 80, "2026-07-28": 160} {
		t.Run(revision, func(t *testing.T) {
			bare := runConformance(t, revision, program, fmt.Sprint("-stateless=", revision >= "2026-07-28"))
			guarded := runConformance(t, revision, program, "-guarded")
			var passed, ours int
			for name, want := range bare {
				passed, ours = passed+want.passed, ours+guarded[name].passed
				assert.GreaterOrEqual(t, guarded[name].passed, want.passed, "%s: %s", name, guarded[name].failures)
			}
			for name, got := range guarded {
				assert.LessOrEqual(t, len(got.failures), len(bare[name].failures), "%s: %s", name, got.failures)
			}
			t.Logf("%d checks pass on the bare SDK, and %d through mcpguard", passed, ours)
			assert.GreaterOrEqual(t, passed, least, "the suite did not run in full")
		})
	}
}

// buildConformanceServer compiles the fixtures that the suite expects. They
// exist only as a main package of the SDK, so its last step is swapped for ours.
func buildConformanceServer(t *testing.T) (program string) {
	sdk, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/modelcontextprotocol/go-sdk").Output()
	require.NoError(t, err)
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(sdk)), "conformance", "everything-server", "main.go"))
	require.NoError(t, err)
	before, after, found := strings.Cut(string(source), "http.ListenAndServe(*httpAddr, handler)")
	require.True(t, found, "the SDK's conformance server has changed")

	dir := t.TempDir()
	program = filepath.Join(dir, "server")
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/conformance")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(before+"serve(server, handler)"+after), 0o600))
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, filepath.Join(dir, "main.go"), filepath.Join(dir, "serve.go")).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return program
}

// conformanceTally is how one check fared. A scenario may repeat a check.
type conformanceTally struct {
	passed   int
	failures []string
}

var conformanceTimestamp = regexp.MustCompile(`-\d{4}-\d\d-\d\dT[^/]*/checks\.json$`)

// runConformance starts a server, and returns the tallies by scenario and check.
func runConformance(t *testing.T, revision, program, mode string) map[string]conformanceTally {
	server := exec.CommandContext(t.Context(), program, "-http", "127.0.0.1:0", mode)
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the test's context has ended it
	url, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)

	results := t.TempDir()
	out, err := exec.CommandContext(t.Context(), "node_modules/.bin/conformance", "server",
		"--url", strings.TrimSpace(url), "--requirements", revision, "--output-dir", results).CombinedOutput()
	assert.NoError(t, err, "%s: a required check failed:\n%s", mode, out[max(0, len(out)-4000):])

	files, err := fs.Glob(os.DirFS(results), "*/checks.json")
	require.NoError(t, err)
	tallies := map[string]conformanceTally{}
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(results, file))
		require.NoError(t, err)
		var checks []struct{ ID, Status, ErrorMessage string }
		require.NoError(t, json.Unmarshal(data, &checks))
		for _, check := range checks {
			name := conformanceTimestamp.ReplaceAllString(file, "/") + check.ID
			tally := tallies[name]
			switch check.Status {
			case "SUCCESS":
				tally.passed++
			case "FAILURE", "WARNING":
				tally.failures = append(tally.failures, check.ErrorMessage)
			}
			tallies[name] = tally
		}
	}
	return tallies
}
