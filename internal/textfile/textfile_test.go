package textfile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDecode(t *testing.T) {
	for data, want := range map[string]string{
		"":                      "",
		"né":                    "né",
		"\xef\xbb\xbfné":        "né",
		"\xff\xfen\x00\xe9\x00": "né",
		"\xfe\xff\x00n\x00\xe9": "né",
		"n\xe9":                 "n\xe9",
	} {
		got, err := Decode([]byte(data))
		require.NoError(t, err)
		assert.Equal(t, want, string(got), "%q", data)
	}
}
