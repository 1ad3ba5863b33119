package appdata

import "fmt"

// Repair is one thing that was mended.
type Repair struct {
	Kind   RepairKind `json:"kind"`
	Offset int        `json:"offset"` // in bytes from the start of the reply
}

// String returns the repair as "extra-comma at 41".
func (r Repair) String() string { return fmt.Sprintf("%s at %d", r.Kind, r.Offset) }

// RepairKind is the stable name of a repair. This package reports:
//
//	marker             a marker with other spacing, case, escaping or spelling
//	missing-end        no end marker after whole JSON
//	fence              a code fence between the markers
//	stray-text         prose or punctuation between a marker and the JSON
//	encoded            JSON escaped once more, as a string or as HTML
//	invisible          a BOM, zero-width or no-break space between tokens
//	comment            a //, #, /* */ or <!-- --> comment
//	punctuation        full-width punctuation, ";" for a comma, "=" for a colon
//	extra-comma        a leading, doubled or trailing comma
//	missing-comma      no comma between two values
//	missing-colon      no colon after a key
//	quote-style        single, curly, back or triple quotes
//	missing-quote      a string with one of its quotes missing
//	inner-quote        an unescaped quote within a string
//	control-character  a raw line break or tab within a string
//	invalid-escape     a backslash that JSON does not allow
//	unquoted-key       a key without quotes
//	unquoted-value     a bare token that is not a number, read as a string
//	literal            True, None, undefined and the like; .5 for 0.5
//	tuple              (1, 2) for [1, 2]
//	bracket            a missing, extra, swapped or doubled bracket
//	repeated-key       an earlier member dropped, because the last one wins
type RepairKind string

const (
	fixMarker        RepairKind = "marker"
	fixMissingEnd    RepairKind = "missing-end"
	fixFence         RepairKind = "fence"
	fixStrayText     RepairKind = "stray-text"
	fixEncoded       RepairKind = "encoded"
	fixInvisible     RepairKind = "invisible"
	fixComment       RepairKind = "comment"
	fixPunctuation   RepairKind = "punctuation"
	fixExtraComma    RepairKind = "extra-comma"
	fixMissingComma  RepairKind = "missing-comma"
	fixMissingColon  RepairKind = "missing-colon"
	fixQuoteStyle    RepairKind = "quote-style"
	fixMissingQuote  RepairKind = "missing-quote"
	fixInnerQuote    RepairKind = "inner-quote"
	fixControl       RepairKind = "control-character"
	fixEscape        RepairKind = "invalid-escape"
	fixUnquotedKey   RepairKind = "unquoted-key"
	fixUnquotedValue RepairKind = "unquoted-value"
	fixLiteral       RepairKind = "literal"
	fixTuple         RepairKind = "tuple"
	fixBracket       RepairKind = "bracket"
	fixRepeatedKey   RepairKind = "repeated-key"
)
