package channel

import (
	_ "embed"
	"fmt"
	"strings"
	"unicode"
)

//go:embed manifest.schema.json
var manifestSchema string

//go:embed starter.yaml
var starter string

// ManifestSchema returns the JSON Schema of a manifest, for editors.
func ManifestSchema() []byte { return []byte(manifestSchema) }

// Starter returns the YAML manifest of a new channel, which lints clean and needs
// no other file. A name such as "Support Desk" gives the ID "support-desk".
func Starter(name string) ([]byte, error) {
	id := strings.Join(strings.Fields(name), "-")
	if !idPattern.MatchString(id) {
		return nil, fmt.Errorf("channel: %q cannot name a channel: use up to 64 ASCII letters, digits, spaces, dots, hyphens and underscores, beginning with a letter or digit", name)
	}
	title := strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '_' || unicode.IsSpace(r) }), " ")
	title = strings.ToUpper(title[:1]) + title[1:]
	return []byte(strings.NewReplacer("$ID", strings.ToLower(id), "$NAME", title).Replace(starter)), nil
}
