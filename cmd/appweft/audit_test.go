package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/mcpguard/audit"
)

func TestAuditVerify(t *testing.T) {
	const key = "a key of sufficient length"
	path, keyFile := filepath.Join(t.TempDir(), "audit.jsonl"), filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(keyFile, []byte("\ufeff"+key+"\r\n"), 0o600))
	log, err := audit.Open(path, []byte(key), nil)
	require.NoError(t, err)
	require.NoError(t, log.Append(audit.Record{Tool: "first"}))
	require.NoError(t, log.Append(audit.Record{Tool: "second"}))
	require.NoError(t, log.Close())
	expect := func(code int, want string, flags ...string) {
		t.Helper()
		var out bytes.Buffer
		assert.Equal(t, code, run(t.Context(), append([]string{"audit", "verify", path}, flags...), nil, &out, &out))
		assert.Contains(t, out.String(), want)
	}

	t.Setenv(auditKeyVariable, "")
	expect(2, "no key")
	expect(0, "head: "+log.Head(), "--key-file", keyFile)
	t.Setenv(auditKeyVariable, key)
	expect(0, `"records": 2`, "--json", "--head", log.Head())
	expect(2, "--head is empty", "--head", "")

	data, err := os.ReadFile(path)
	require.NoError(t, err)
	first, second, _ := strings.Cut(string(data), "\n")
	require.NoError(t, os.WriteFile(path, []byte(first), 0o600))
	expect(1, "[shortened]", "--head", log.Head())
	require.NoError(t, os.WriteFile(path, []byte(second), 0o600))
	expect(1, path+":1:1: error: record 2 is where record 1 belongs")
}
