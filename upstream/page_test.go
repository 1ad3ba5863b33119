package upstream

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzSplit holds split and asObject to encoding/json.
func FuzzSplit(f *testing.F) {
	for _, seed := range []string{
		`{}`, `[ ]`, `null`, `"{"`, `[1, "a,]", [2, {"b": ":"}], null]`,
		`{ "a\"" : "\\", "\u0062": {"c": [1, "}"]}, "": -1e3, "b": "" }`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if text = bytes.TrimSpace(text); !json.Valid(text) {
			return
		}
		var members object
		var items []json.RawMessage
		_ = json.Unmarshal(text, &members)
		require.Equal(t, members, asObject(text))
		if json.Unmarshal(text, &items) == nil && isArray(text) {
			require.Equal(t, append([]json.RawMessage(nil), items...), split(text))
		}
	})
}
