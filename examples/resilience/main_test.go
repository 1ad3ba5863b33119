package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStory(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out))
	assert.Regexp(t, `(?s)attempt 3: 200.*=> 502.*attempt 2: 201.*closed -> open.*refused at once.*half-open -> closed.*attempt 1: 401\s+attempt 2: 200`, out.String())
	assert.Contains(t, out.String(), "issued 2 tokens and made 2 orders")
}
