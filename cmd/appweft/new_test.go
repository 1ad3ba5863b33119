package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNewLintsCleanAndNeverOverwrites(t *testing.T) {
	starterChannel(t)
	code, stdout, _ := appweft(t, "", "lint", ".")
	assert.Equal(t, 0, code)
	assert.Equal(t, "errors: 0, warnings: 0\n", stdout)

	code, _, stderr := appweft(t, "", "new", "desk")
	assert.Equal(t, 2, code)
	assert.Contains(t, stderr, "already holds files")

	code, _, _ = appweft(t, "", "new", "a&b")
	assert.Equal(t, 2, code)
	assert.NoDirExists(t, "a&b")
}
