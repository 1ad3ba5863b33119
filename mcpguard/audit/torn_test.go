package audit

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestJoinedRecordsAreNotATornLine(t *testing.T) {
	key, path := []byte("a key of sufficient length"), filepath.Join(t.TempDir(), "audit.jsonl")
	log, err := Open(path, key, nil)
	require.NoError(t, err)
	for range 3 {
		require.NoError(t, log.Append(Record{Tool: "wipe"}))
	}
	require.NoError(t, log.Close())
	whole, err := os.ReadFile(path)
	require.NoError(t, err)

	for _, separator := range []string{"\r", "", ","} {
		joined := bytes.ReplaceAll(whole, []byte("\n"), []byte(separator))
		report, err := Verify(bytes.NewReader(joined), key, "")
		require.NoError(t, err)
		assert.True(t, report.Findings.HasErrors(), "%q", separator)

		require.NoError(t, os.WriteFile(path, joined, 0o600))
		_, err = Open(path, key, nil)
		require.Error(t, err)
		left, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, joined, left)
	}
}
