package provider

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appweft/appweft/host/llm"
)

func TestToolFitsProviders(t *testing.T) {
	const empty = `{"properties":{},"type":"object"}`
	for schema, want := range map[string]string{
		``:                  empty,
		`null`:              empty,
		`true`:              empty,
		`{"type":"object"}`: empty,
		`{"type":"object","properties":{"z":{},"a":{"maximum":9007199254740993}}}`: `{"type":"object","properties":{"z":{},"a":{"maximum":9007199254740993}}}`,
	} {
		got := Tool(llm.Tool{Description: "d", InputSchema: json.RawMessage(schema)})
		assert.Equal(t, want, string(got.InputSchema), schema)
		assert.Equal(t, "d", got.Description)
	}
	got := Tool(llm.Tool{InputSchema: json.RawMessage(`{"type":"object","properties":{},"oneOf":[{"required":["id"]}]}`)})
	assert.Equal(t, empty, string(got.InputSchema))
	assert.Contains(t, got.Description, `{"oneOf":[{"required":["id"]}]}`)
}

func TestCallIDsStayApart(t *testing.T) {
	assert.Equal(t, "toolu_01A", CallID("toolu_01A"))
	seen := map[string]bool{}
	for _, id := range []string{"", "functions.list:0", "functions.list:1", strings.Repeat("a", 41)} {
		assert.Regexp(t, fitID, CallID(id))
		assert.False(t, seen[CallID(id)])
		seen[CallID(id)] = true
	}
}
