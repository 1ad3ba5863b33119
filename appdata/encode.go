package appdata

import (
	"encoding/json"
	"fmt"
)

// Encode writes v as a block with the default markers. See [Parser.Encode].
func Encode(v any) (string, error) { return standard.Encode(v) }

// Encode writes v, which must marshal to a JSON object or array, as a block on
// one line. Whatever its strings hold, p reads the block back as Exact, and
// "<" and ">" are escaped so that they cannot end an HTML comment.
func (p *Parser) Encode(v any) (string, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return "", fmt.Errorf("appdata: encode: %w", err)
	}
	if data[0] != '{' && data[0] != '[' {
		return "", fmt.Errorf("appdata: encode: %T is not a JSON object or array", v)
	}
	block := p.markers.open.text + string(data) + p.markers.end.text
	// A value may pass a limit, and a json.RawMessage may repeat a key.
	strict := *p
	strict.strict = true
	if _, err := strict.Parse(block); err != nil {
		return "", err
	}
	return block, nil
}
