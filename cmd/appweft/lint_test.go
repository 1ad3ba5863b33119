package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/channel"
)

// starterChannel makes the channel "desk" in a new working directory, and applies
// the replacements to its manifest.
func starterChannel(t *testing.T, oldnew ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	code, _, stderr := appweft(t, "", "new", "desk")
	require.Equal(t, 0, code, stderr)
	text, err := os.ReadFile("desk/channel.yaml")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("desk/channel.yaml", []byte(strings.NewReplacer(oldnew...).Replace(string(text))), 0o644))
}

func TestLintExitsZeroOnWarnings(t *testing.T) {
	starterChannel(t, "📋", "list")
	code, stdout, _ := appweft(t, "", "lint", "desk")
	assert.Equal(t, 0, code)
	assert.Contains(t, stdout, "[icon]")
	assert.Contains(t, stdout, "errors: 0, warnings: 1")
}

func TestLintExitsOneOnErrors(t *testing.T) {
	starterChannel(t, "opens:", "open:")
	code, stdout, _ := appweft(t, "", "lint", "--json", "desk")
	assert.Equal(t, 1, code)
	var out struct{ Findings channel.Findings }
	require.NoError(t, json.Unmarshal([]byte(stdout), &out))
	require.Len(t, out.Findings, 1)
	assert.Equal(t, filepath.Join("desk", "channel.yaml"), out.Findings[0].File)
	assert.Equal(t, `did you mean "opens"?`, out.Findings[0].Fix)
}

func TestLintWithAToolList(t *testing.T) {
	starterChannel(t)
	require.NoError(t, os.WriteFile("tools.json", []byte(`{"tools":[{"name":"list_items"}]}`), 0o644))
	for _, spec := range []string{"tools.json", "desk=tools.json"} {
		code, stdout, _ := appweft(t, "", "lint", "desk", "--tools", spec)
		assert.Equal(t, 1, code)
		assert.Equal(t, 5, strings.Count(stdout, "[unknown-tool]"))
	}
	code, _, stderr := appweft(t, "", "lint", "desk", "--tools", "desk/channel.schema.json")
	assert.Equal(t, 2, code)
	assert.Contains(t, stderr, "not the result of tools/list")
}

func TestLintWithNothingToCheck(t *testing.T) {
	for _, dir := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing")} {
		code, _, stderr := appweft(t, "", "lint", dir)
		assert.Equal(t, 2, code)
		assert.Contains(t, stderr, dir)
	}
}

func TestLintSaysWhenAToolListChecksNothing(t *testing.T) {
	starterChannel(t, `["desk"]`, "[desk, mail]")
	require.NoError(t, os.WriteFile("tools.json", []byte(`{"tools":[]}`), 0o644))
	code, _, stderr := appweft(t, "", "lint", "desk", "--tools", "deks=tools.json")
	assert.Equal(t, 2, code)
	assert.Contains(t, stderr, `no channel names the server "deks"`)

	code, _, stderr = appweft(t, "", "lint", "desk", "--tools", "desk=tools.json")
	assert.Equal(t, 0, code)
	assert.Contains(t, stderr, `no list for the server "mail"`)
}

func TestLintExplainsItsArgument(t *testing.T) {
	starterChannel(t)
	_, _, stderr := appweft(t, "", "lint")
	assert.Contains(t, stderr, "usage: appweft lint DIR")
	_, _, stderr = appweft(t, "", "lint", "desk/channel.yaml")
	assert.Contains(t, stderr, "name its directory, desk")
}
