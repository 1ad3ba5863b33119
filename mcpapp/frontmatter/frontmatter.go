// Package frontmatter reads the YAML that opens a Markdown file.
//
// Use it for an app's own settings in a file that people edit, as mcpapp does
// for a DESIGN.md. A byte order mark, UTF-16, any line ending and blank lines
// before the opening --- make no difference.
package frontmatter

import (
	"bytes"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v4"

	"github.com/appweft/appweft/internal/textfile"
)

// ErrMissing means that the file does not open with a --- line.
var ErrMissing = errors.New("frontmatter: the file does not open with YAML between --- lines")

// Unmarshal decodes the frontmatter of a file into v, as [yaml.Unmarshal] does.
// Line numbers, in errors and in a [yaml.Node], are those of the file. Empty
// frontmatter leaves v alone.
func Unmarshal(file []byte, v any) error {
	text, err := textfile.Decode(file)
	if err != nil {
		return fmt.Errorf("frontmatter: %w", err)
	}
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	opened, end := false, 0
	for line := range bytes.Lines(text) {
		switch fence := string(bytes.TrimRight(line, " \t\n")); {
		case opened && (fence == "---" || fence == "..."):
			if err := yaml.Unmarshal(text[:end], v); err != nil {
				return fmt.Errorf("frontmatter: %w", err)
			}
			return nil
		case fence == "---":
			opened = true
		case !opened && fence != "":
			return ErrMissing
		}
		end += len(line)
	}
	if opened {
		return errors.New("frontmatter: there is no closing --- line")
	}
	return ErrMissing
}
