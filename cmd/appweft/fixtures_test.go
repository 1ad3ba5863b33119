package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFixturesAreGeneratedThenChecked(t *testing.T) {
	starterChannel(t)
	const file = "desk/desk.fixtures.json"
	code, printed, _ := appweft(t, "", "fixtures", ".")
	assert.Equal(t, 0, code)
	assert.NoFileExists(t, file)

	code, _, _ = appweft(t, "", "fixtures", "--write", ".")
	assert.Equal(t, 0, code)
	saved, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.JSONEq(t, printed, string(saved))

	require.NoError(t, os.WriteFile(file, []byte(strings.ReplaceAll(printed, "delete_item", "get_item")), 0o644))
	for _, flag := range []string{"--write", "--json"} {
		code, stdout, _ := appweft(t, "", "fixtures", flag, ".")
		assert.Equal(t, 1, code)
		assert.Contains(t, stdout, "no fixture covers delete requests")
	}
}
