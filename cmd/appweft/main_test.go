package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// appweft runs the command as a shell would.
func appweft(t *testing.T, stdin string, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	code = run(t.Context(), args, strings.NewReader(stdin), &out, &errOut)
	return code, out.String(), errOut.String()
}

func TestUnknownFlagIsAUsageError(t *testing.T) {
	code, _, stderr := appweft(t, "", "--no-such-flag")
	assert.Equal(t, 2, code)
	assert.Contains(t, stderr, "--no-such-flag")
}
