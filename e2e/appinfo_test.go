package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/examples/gallery"
	"github.com/appweft/appweft/examples/triage"
	"github.com/appweft/appweft/internal/need"
	"github.com/appweft/appweft/internal/wire"
	"github.com/appweft/appweft/mcpapp"
)

// inspect runs the official Inspector on a server, and decodes what it prints.
func inspect(t *testing.T, printed any, url, era string, args ...string) {
	t.Helper()
	need.Program(t, "node")
	npmFile(t, "@modelcontextprotocol/inspector/package.json")
	cmd := exec.CommandContext(t.Context(), "node_modules/.bin/mcp-inspector",
		append([]string{"--cli", url, "--transport", "http", "--protocol-era", era}, args...)...)
	cmd.Env = append(os.Environ(), "HOME="+t.TempDir())
	var warnings strings.Builder
	cmd.Stderr = &warnings
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s", out, &warnings)
	require.NoError(t, json.Unmarshal(out, printed), "%s", out)
}

func TestInspectorRecognisesApps(t *testing.T) {
	builtIn, err := gallery.NewServer(nil)
	require.NoError(t, err)
	custom, err := triage.NewServer(t.TempDir(), nil)
	require.NoError(t, err)

	for _, c := range []struct {
		server    *mcp.Server
		era, tool string
	}{
		{builtIn, "modern", "show_data_grid"},
		{custom, "legacy", "get_signals"},
	} {
		t.Run(c.tool, func(t *testing.T) {
			web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return c.server },
				&mcp.StreamableHTTPOptions{Stateless: c.era == "modern"}))
			defer web.Close()
			var info struct {
				HasApp                        bool
				ResourceURI, ResourceMIMEType string
			}
			inspect(t, &info, web.URL+"/mcp", c.era, "--advertise-apps", "--method", "tools/call", "--tool-name", c.tool, "--app-info")
			assert.True(t, info.HasApp)
			assert.Regexp(t, `^ui://appweft/`, info.ResourceURI)
			assert.Equal(t, wire.MIMEType, info.ResourceMIMEType)
		})
	}
}

// Real bundles of several hundred kilobytes must raise no false alarm.
func TestVerifyAcceptsTheOfficialServers(t *testing.T) {
	node := need.Program(t, "node")
	for _, name := range []string{"basic-vanillajs", "budget-allocator", "cohort-heatmap", "system-monitor"} {
		t.Run(name, func(t *testing.T) {
			program := "@modelcontextprotocol/server-" + name + "/dist/index.js"
			npmFile(t, program)
			client := mcp.NewClient(&mcp.Implementation{Name: "verify", Version: "1"},
				&mcp.ClientOptions{Capabilities: mcpapp.ClientCapabilities()})
			session, err := client.Connect(t.Context(),
				&mcp.CommandTransport{Command: exec.Command(node, "node_modules/"+program, "--stdio")}, nil)
			require.NoError(t, err)
			defer session.Close()

			findings, err := mcpapp.Verify(t.Context(), session, nil)
			require.NoError(t, err)
			assert.Empty(t, findings)
		})
	}
}
