// Package textfile turns the bytes of a file that a person saved into text.
package textfile

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a copy of data as UTF-8 without a byte order mark. The mark
// selects UTF-8 or UTF-16. Data that has none is unchanged, so a reader that
// needs valid UTF-8 still sees, and can report, the bytes that are not.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}
