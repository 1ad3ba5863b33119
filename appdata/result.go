package appdata

import (
	"encoding/json"
	"fmt"
	"slices"
)

// Result is what a reply held. The caller owns its slices.
type Result struct {
	// Text is the reply without its blocks and reasoning, with white space as
	// written. It is usable whatever the error.
	Text string `json:"text"`
	// Reasoning is the content of a <think> or <thinking> section that opened
	// the reply.
	Reasoning string `json:"reasoning,omitempty"`
	// Data is a JSON object or array in valid UTF-8, without repeated keys. It
	// is nil when the outcome is None.
	Data    json.RawMessage `json:"data,omitempty"`
	Outcome Outcome         `json:"outcome"`
	// Repairs lists what was mended, in the order of the reply.
	Repairs []Repair `json:"repairs,omitempty"`
}

// Outcome says how a reply's data was obtained.
type Outcome int

const (
	// None means no data, or a block too broken to read. It comes with an error.
	None Outcome = iota
	// Exact means well-formed markers around valid JSON.
	Exact
	// Repaired means that markers or JSON were mended and nothing was lost.
	Repaired
	// Unmarked means that there was no block, and Data is the largest whole
	// JSON object in the text. The object stays in the text.
	Unmarked
	// Incomplete means that the data was cut off or elided, and Data holds only
	// the values that were written in full. It comes with an error.
	Incomplete
)

var outcomeNames = [...]string{"none", "exact", "repaired", "unmarked", "incomplete"}

// String returns the outcome's name in lower case.
func (o Outcome) String() string {
	if o < 0 || int(o) >= len(outcomeNames) {
		return fmt.Sprintf("Outcome(%d)", int(o))
	}
	return outcomeNames[o]
}

// MarshalText writes the outcome's name.
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads an outcome's name.
func (o *Outcome) UnmarshalText(text []byte) error {
	i := slices.Index(outcomeNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("appdata: unknown outcome %q", text)
	}
	*o = Outcome(i)
	return nil
}
