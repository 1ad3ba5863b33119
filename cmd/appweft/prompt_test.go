package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPromptFindsTheApp(t *testing.T) {
	starterChannel(t)
	for name, title := range map[string]string{"item": `"Item"`, "desk/item": `"Item"`, "desk": `"Items"`} {
		code, stdout, _ := appweft(t, "", "prompt", ".", name)
		assert.Equal(t, 0, code)
		assert.Contains(t, stdout, "the app "+title)
		assert.Regexp(t, `channel \d+, thread \d+, addon \d+, composed \d+\n$`, stdout)
	}
	appweft(t, "", "new", "shop")
	for name, says := range map[string]string{"item": "one of desk/item, shop/item", "nope": "the apps are: desk/items"} {
		code, _, stderr := appweft(t, "", "prompt", ".", name)
		assert.Equal(t, 2, code)
		assert.Contains(t, stderr, says)
	}
}

func TestPromptOfABrokenChannel(t *testing.T) {
	starterChannel(t, "data-grid", "table")
	code, stdout, _ := appweft(t, "", "prompt", ".", "items")
	assert.Equal(t, 1, code)
	assert.Contains(t, stdout, "[unknown-type]")
}
