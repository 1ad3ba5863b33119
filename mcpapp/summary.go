package mcpapp

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/buger/jsonparser"
)

// Bounds on the text of a result. Whatever they cut is marked as cut.
const (
	summaryBytes  = 1500 // shared by the lists; no field starts after twice this
	lineBytes     = 200  // no value starts after this on one line
	stringBytes   = 120
	summaryItems  = 50
	summaryNested = 4
	summaryFields = 200
)

// A member is one entry of a JSON object or array, not yet decoded.
type member struct {
	key   []byte // nil in an array
	value []byte
	kind  jsonparser.ValueType
}

// members returns the first few entries of m, and how many there are in all.
func (m member) members(limit int) (first []member, total int) {
	add := func(key, value []byte, kind jsonparser.ValueType) {
		if total++; total <= limit {
			first = append(first, member{bytes.Clone(key), value, kind})
		}
	}
	// The text comes from json.Marshal, so it cannot fail to parse.
	if m.kind == jsonparser.Array {
		_, _ = jsonparser.ArrayEach(m.value, func(value []byte, kind jsonparser.ValueType, _ int, _ error) {
			add(nil, value, kind)
		})
	} else {
		_ = jsonparser.ObjectEach(m.value, func(key, value []byte, kind jsonparser.ValueType, _ int) error {
			add(key, value, kind)
			return nil
		})
	}
	return first, total
}

type summary struct {
	strings.Builder
	lineStart int
}

// summarize outlines a JSON object for the model and for hosts without views:
// a line for each field, and for the first items of each list.
func summarize(data []byte) string {
	fields, total := member{value: data, kind: jsonparser.Object}.members(summaryFields)
	if total == 0 {
		return "No data."
	}
	var s summary
	lists := 0
	for _, field := range fields {
		if field.kind == jsonparser.Array {
			lists++
		}
	}
	for i, field := range fields {
		if s.Len() > 2*summaryBytes {
			fields = fields[:i]
			break
		}
		if string(field.value) == "{}" && field.kind == jsonparser.Object && s.Len() > 0 {
			continue
		}
		s.line("")
		if field.kind == jsonparser.Array {
			s.list(field, summaryBytes/lists)
		} else {
			s.member(field, 0)
		}
	}
	if total > len(fields) {
		s.line(fmt.Sprintf("… and %d more fields", total-len(fields)))
	}
	return s.String()
}

func (s *summary) line(prefix string) {
	if s.Len() > 0 {
		s.WriteByte('\n')
	}
	s.lineStart = s.Len()
	s.WriteString(prefix)
}

func (s *summary) list(field member, budget int) {
	items, total := field.members(summaryItems)
	s.text(string(field.key))
	fmt.Fprintf(s, " (%d)", total)
	shown, end := 0, s.Len()+budget
	for ; shown < len(items) && s.Len() < end; shown++ {
		s.line("- ")
		s.member(items[shown], 0)
	}
	if shown < total {
		s.line(fmt.Sprintf("… and %d more", total-shown))
	}
}

func (s *summary) member(m member, depth int) {
	if m.key != nil {
		s.text(string(m.key))
		s.WriteString(": ")
	}
	switch m.kind {
	case jsonparser.String:
		text, _ := jsonparser.ParseString(m.value)
		s.text(text)
	case jsonparser.Array:
		s.nested(m, depth, "[", "]")
	case jsonparser.Object:
		if depth == 0 {
			s.nested(m, depth, "", "")
		} else {
			s.nested(m, depth, "{", "}")
		}
	default:
		s.Write(m.value) // whole: part of a number is a wrong number
	}
}

func (s *summary) nested(m member, depth int, opening, closing string) {
	s.WriteString(opening)
	entries, total := m.members(summaryItems)
	for i := range total {
		if i > 0 {
			s.WriteString(", ")
		}
		if i == len(entries) || depth == summaryNested || s.Len()-s.lineStart > lineBytes {
			fmt.Fprintf(s, "… %d more", total-i)
			break
		}
		s.member(entries[i], depth+1)
	}
	s.WriteString(closing)
}

// text keeps a string on its line, so that data cannot pose as another field.
func (s *summary) text(text string) {
	if len(text) > stringBytes {
		end := stringBytes
		for end > 0 && !utf8.RuneStart(text[end]) {
			end--
		}
		text = text[:end] + "…"
	}
	s.WriteString(strings.Join(strings.Fields(text), " "))
}
