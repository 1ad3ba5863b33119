package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShowsTextDataAndRepairs(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out, 0))
	assert.Equal(t,
		[]string{"outcome  repaired", "outcome  repaired", "outcome  repaired", "outcome  incomplete", "outcome  none"},
		regexp.MustCompile(`outcome .*`).FindAllString(out.String(), -1))
	assert.Contains(t, out.String(), "text     Found it.\n")
	assert.Contains(t, out.String(), `{"zip": "02134"}`)
	assert.Contains(t, out.String(), "inner-quote at 44")
}
