package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParse(t *testing.T) {
	dir := t.TempDir()
	file := func(name, content string) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	block := func(data string) string { return "Here.\n<!--APP_DATA:" + data + ":END_APP_DATA-->" }
	needsID := file("schema.json", "\ufeff{\r\n\"required\": [\"id\"]}\r\n")
	for name, c := range map[string]struct {
		stdin          string
		args           []string
		code           int
		stdout, stderr string
	}{
		"standard input": {block(`{"n":9007199254740993}`), nil, 0, `{"n":9007199254740993}` + "\n", ""},
		"dash":           {block(`{"n":1}`), []string{"-"}, 0, `{"n":1}` + "\n", ""},
		"file":           {"", []string{file("reply.txt", "\ufeff"+block(`{"n":1}`))}, 0, `{"n":1}` + "\n", ""},
		"repair":         {block(`{"n":1,}`), nil, 0, `{"n":1}` + "\n", "repair: "},
		"many repairs":   {block("[" + strings.Repeat("'',", 102) + "1]"), nil, 0, "[" + strings.Repeat(`"",`, 102) + "1]\n", "and 2 more"},
		"warning":        {block(`{"events":[]}`), []string{"--type=calendar"}, 0, `{"events":[]}` + "\n", "warning: /title"},
		"own schema":     {block(`{"id":1}`), []string{"--schema", needsID}, 0, `{"id":1}` + "\n", ""},
		"markers":        {`<!--WORKFLOW_JSON:{"id":1}:END_WORKFLOW-->`, []string{"--markers=workflow", "--schema", needsID}, 0, `{"id":1}` + "\n", ""},
		"bad markers":    {block(`{}`), []string{"--markers=xml"}, 2, "", "app-data or workflow"},
		"no data":        {"Hello.", nil, 1, "", "error: appdata:"},
		"cut off":        {`<!--APP_DATA:{"a":1,"b":12`, nil, 1, "", "error: appdata:"},
		"invalid":        {block(`{"contacts":[]}`), []string{"--type=data-grid"}, 1, "", `"contacts" is present`},
		"fails own":      {block(`{}`), []string{"--schema", needsID}, 1, "", "error: /id"},
		"unknown type":   {block(`{}`), []string{"--type=grid"}, 2, "", "data-grid"},
		"empty type":     {block(`{}`), []string{"--type="}, 2, "", "unknown app type"},
		"both flags":     {block(`{}`), []string{"--type=form", "--schema", needsID}, 2, "", "schema"},
		"bad schema":     {block(`{}`), []string{"--schema", file("bad.json", "{")}, 2, "", "bad.json"},
		"missing file":   {"", []string{filepath.Join(dir, "none.txt")}, 2, "", "none.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			code, stdout, stderr := appweft(t, c.stdin, append([]string{"parse"}, c.args...)...)
			assert.Equal(t, c.code, code)
			assert.Equal(t, c.stdout, stdout)
			assert.Contains(t, stderr, c.stderr)
			assert.Equal(t, c.stderr == "", stderr == "", stderr)
		})
	}
}

func TestParseJSONKeepsPartialDataApart(t *testing.T) {
	code, stdout, _ := appweft(t, `Hi <!--APP_DATA:{"metrics":{"a":1,"b":12`, "parse", "--json", "--type=dashboard")
	assert.Equal(t, 1, code)
	var report map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(stdout), &report))
	assert.NotContains(t, report, "data")
	assert.JSONEq(t, `false`, string(report["ok"]))
	assert.JSONEq(t, `"incomplete"`, string(report["outcome"]))
	assert.JSONEq(t, `{"metrics":{"a":1}}`, string(report["partial"]))
	assert.Contains(t, string(report["correction"]), "cut off")
}
