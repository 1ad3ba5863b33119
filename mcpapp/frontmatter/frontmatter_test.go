package frontmatter

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFilesAsSaved(t *testing.T) {
	const clean = "---\ntitle: Café\nnote: |\n  one\n  ---\n---\n\ntitle: not this\n---\n"
	for name, file := range map[string]string{
		"clean":         clean,
		"BOM":           "\ufeff" + clean,
		"CRLF":          strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":            strings.ReplaceAll(clean, "\n", "\r"),
		"blank lines":   "\n \n" + clean,
		"padded fence":  strings.Replace(clean, "---", "--- \t", 1),
		"closing dots":  strings.Replace(clean, "\n---\n", "\n...\n", 1),
		"no final line": strings.Split(clean, "\n\n")[0],
	} {
		var got map[string]string
		require.NoError(t, Unmarshal([]byte(file), &got), name)
		assert.Equal(t, map[string]string{"title": "Café", "note": "one\n---\n"}, got, name)
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for file, want := range map[string]string{
		"":                          ErrMissing.Error(),
		"# Title\n---\na: b\n---\n": ErrMissing.Error(),
		"---\na: b\n":               "no closing",
		"\n---\na: b\nc: [d]\n---":  "line 4",
	} {
		assert.ErrorContains(t, Unmarshal([]byte(file), new(map[string]string)), want, file)
	}
}
