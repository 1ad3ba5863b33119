package target_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/appweft/appweft/mcpguard/target"
)

func lookup(name string) (string, bool) {
	value, ok := map[string]string{"KEY": "k-12345", "EMPTY": "", "API_KEY": "typed", "HOME": "/home/ada"}[name]
	return value, ok
}

func write(t *testing.T, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func load(t *testing.T, text string) ([]target.Server, error) {
	return target.Load(write(t, filepath.Join(t.TempDir(), "mcp.json"), text), lookup)
}

func loadEntry(t *testing.T, entry string) target.Server {
	servers, err := load(t, `{"mcpServers": {"a": `+entry+`}}`)
	require.NoError(t, err)
	return servers[0]
}

func TestFilesAsClientsSaveThem(t *testing.T) {
	const list = `{"z": {"url": "https://z.example/a//b"}, "a": {"command": "node"}}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`{"mcpServers":` + list + `}`)
	require.NoError(t, err)
	for _, text := range []string{
		`{"theme": "dark", "mcpServers": ` + list + `}`,
		"\ufeff{\r\n// mine\r\n\"servers\": " + list + ", /* later */ \"inputs\": [],\r\n}\r\n",
		`{"mcp": {"servers": ` + list + `}}`,
		`{"mcp": {"allowed": []}, "context_servers": ` + list + `}`,
		`{"mcp_servers": {"//": "a comment", ` + list[1:] + `}`,
		utf16,
	} {
		servers, err := load(t, text)
		require.NoError(t, err, text)
		require.Len(t, servers, 2, text)
		assert.Equal(t, []string{"z", "https://z.example/a//b", "a", "node"}, []string{servers[0].Name, servers[0].URL, servers[1].Name, servers[1].Command})
	}
}

func TestBadFilesNameTheCauseAndNoSecret(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "is empty",
		`[1]`:                                "no servers",
		`{"mcpServers": {}}`:                 "no servers",
		`{"mcpServers": {"a": {}, "a": {}}}`: `two servers are named "a"`,
		"{ // a comment\n\"mcpServers\": {\"a\": hunter22}}": "line 2, column 21",
		`{"mcpServers": {"a": "\uhunter22"}}`:                "invalid escape sequence",
		strings.Repeat("[", 100_000):                         "depth",
	} {
		_, err := load(t, text)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunt")
	}
}

func TestEntries(t *testing.T) {
	for _, entry := range []string{
		`{"url": " http://h/mcp "}`, `{"serverUrl": "http://h/mcp"}`, `{"httpUrl": "http://h/mcp", "url": "http://h/sse"}`,
		`{"type": "streamableHttp", "url": "http://h/mcp"}`, `{"transport": "streamable-http", "url": "http://h/mcp", "timeout": 60}`,
		`{"type": "HTTP", "url": "http://h/mcp", "command": "left over", "disabled": false, "autoApprove": []}`,
	} {
		s := loadEntry(t, entry)
		assert.NoError(t, s.Err, entry)
		assert.Equal(t, "http://h/mcp", s.URL, entry)
		assert.False(t, s.SSE || s.Disabled, entry)
	}
	assert.True(t, loadEntry(t, `{"type": "sse", "url": "http://h"}`).SSE)
	assert.True(t, loadEntry(t, `{"command": "x", "disabled": true, "env": {"A": "${UNSET}"}}`).Disabled)
	assert.True(t, loadEntry(t, `{"command": "x", "enabled": false}`).Disabled)
	assert.Equal(t, http.Header{"X-Key": {"k-12345"}, "X-N": {"7"}}, loadEntry(t, `{"url": "http://h", "headers": {"x-key": "${KEY}", "x-n": 7}}`).Header)

	s := loadEntry(t, `{"command": "~/bin/x", "args": ["--port", 8080, "Auth:${AUTH}"], "env": {"AUTH": "Bearer ${KEY}", "ON": true, "OFF": null}}`)
	assert.Equal(t, "/home/ada/bin/x", s.Command)
	assert.Equal(t, []string{"--port", "8080", "Auth:Bearer k-12345"}, s.Args)
	assert.Equal(t, map[string]string{"AUTH": "Bearer k-12345", "ON": "true"}, s.Env)
	assert.Equal(t, []string{"-y", "pkg"}, loadEntry(t, `{"command": "npx -y pkg"}`).Args)
}

func TestBadEntriesNameTheCauseAndNoSecret(t *testing.T) {
	for entry, want := range map[string]string{
		`{}`:                                             "neither a url nor a command",
		`"hunter22"`:                                     "the entry has a value of the wrong type",
		`{"url": "h:80/?key=hunter22"}`:                  "http://",
		`{"url": "http://a:hunter22%@h"}`:                "malformed",
		`{"url": "http://h", "command": "x"}`:            "both",
		`{"type": "ws", "url": "ws://h"}`:                `the type "ws"`,
		`{"command": "x", "args": "hunter22"}`:           "args has a value of the wrong type",
		`{"command": "x", "env": {"A": ["hunter22"]}}`:   "env.A has a value of the wrong type",
		`{"url": "http://h/hunter22${UNSET}"}`:           "the variable UNSET is not set",
		`{"command": "x", "args": ["${input:db-pass}"]}`: "the variable DB_PASS is not set",
		`{"command": "${config:python.path}"}`:           "only its client can resolve ${config:python.path}",
		`{"command": "x", "envFile": "missing"}`:         "envFile",
	} {
		s := loadEntry(t, entry)
		require.ErrorContains(t, s.Err, want, entry)
		assert.NotContains(t, fmt.Sprintf("%v %+v %#v", s.Err, s, s), "hunter22")
	}
}

func TestReferences(t *testing.T) {
	for text, want := range map[string]string{
		"${KEY}/${env:KEY}": "k-12345/k-12345", "${EMPTY}": "", "${input:api-key}": "typed",
		"${UNSET:-a:b}": "a:b", "${EMPTY:-x}": "x", "${KEY:-x}": "k-12345", "${UNSET:-}": "", "${UNSET:-${KEY}}": "k-12345",
		"$KEY": "k-12345", "Bearer $KEY": "Bearer k-12345", "pa$KEY": "pa$KEY", "$UNSET": "$UNSET", "${userHome}": "/home/ada",
	} {
		s := loadEntry(t, fmt.Sprintf(`{"command": "x", "env": {"V": %q}}`, text))
		require.NoError(t, s.Err, text)
		assert.Equal(t, want, s.Env["V"], text)
	}
}

func TestPathsStartAtTheProject(t *testing.T) {
	project := t.TempDir()
	write(t, filepath.Join(project, ".env"), "\ufeff# keys\r\nexport A=\"one two\"\r\nB=file\r\n")
	servers, err := target.Load(write(t, filepath.Join(project, ".vscode", "mcp.json"),
		`{"servers": {"a": {"command": "x", "args": ["${workspaceFolder}"], "cwd": "sub", "envFile": ".env", "env": {"B": "entry"}}}}`), nil)
	require.NoError(t, err)
	assert.Equal(t, []string{project}, servers[0].Args)
	assert.Equal(t, filepath.Join(project, "sub"), servers[0].Dir)
	assert.Equal(t, map[string]string{"A": "one two", "B": "entry"}, servers[0].Env)
}

func FuzzLoad(f *testing.F) {
	f.Add(`{"mcpServers": {"a": {"command": "x ${A:-${KEY}}", "args": [1, null], /**/ "url": "$KEY"}, "": 0,}}`)
	f.Add(`{"servers": /*`)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "file") {
			t.Skip("it could name any file")
		}
		servers, err := load(t, text)
		assert.Equal(t, err == nil, len(servers) > 0)
		for _, s := range servers {
			assert.Equal(t, s.Err, s.Validate())
		}
	})
}
