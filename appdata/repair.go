package appdata

import (
	"fmt"
	"slices"
)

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

// fix is a RepairKind in one byte.
type fix uint8

const (
	fixMarker fix = iota
	fixMissingEnd
	fixFence
	fixStrayText
	fixEncoded
	fixInvisible
	fixComment
	fixPunctuation
	fixExtraComma
	fixMissingComma
	fixMissingColon
	fixQuoteStyle
	fixMissingQuote
	fixInnerQuote
	fixControl
	fixEscape
	fixUnquotedKey
	fixUnquotedValue
	fixLiteral
	fixTuple
	fixBracket
	fixRepeatedKey
)

var fixKinds = [...]RepairKind{
	fixMarker:        "marker",
	fixMissingEnd:    "missing-end",
	fixFence:         "fence",
	fixStrayText:     "stray-text",
	fixEncoded:       "encoded",
	fixInvisible:     "invisible",
	fixComment:       "comment",
	fixPunctuation:   "punctuation",
	fixExtraComma:    "extra-comma",
	fixMissingComma:  "missing-comma",
	fixMissingColon:  "missing-colon",
	fixQuoteStyle:    "quote-style",
	fixMissingQuote:  "missing-quote",
	fixInnerQuote:    "inner-quote",
	fixControl:       "control-character",
	fixEscape:        "invalid-escape",
	fixUnquotedKey:   "unquoted-key",
	fixUnquotedValue: "unquoted-value",
	fixLiteral:       "literal",
	fixTuple:         "tuple",
	fixBracket:       "bracket",
	fixRepeatedKey:   "repeated-key",
}

// note is a Repair in one word, since a reply may need one for every token.
// Notes sort by offset.
type note uint64

func newNote(kind fix, offset int) note { return note(offset)<<8 | note(kind) }

func (n note) kind() fix { return fix(n & 0xff) }

// repairsOf returns notes in the order of the reply.
func repairsOf(notes []note) []Repair {
	if len(notes) == 0 {
		return nil
	}
	if !slices.IsSorted(notes) {
		notes = slices.Sorted(slices.Values(notes))
	}
	repairs := make([]Repair, len(notes))
	for i, n := range notes {
		repairs[i] = Repair{fixKinds[n.kind()], int(n >> 8)}
	}
	return repairs
}
