package appdata

import (
	"errors"
	"strings"
)

var openers, closers = byteSet("{["), byteSet("}]")

// unmarked returns the largest whole object in a reply that has no block. What
// lies within a larger value, whole or not, is a fragment and never counts.
func (s *scanner) unmarked() (best reading) {
	if s.strict {
		return best
	}
	// What stands between two markers is a broken block, whatever else is amiss.
	opened, closed := strings.Index(s.src, s.markers.open.text), strings.LastIndex(s.src, s.markers.end.text)
	size := 0
	for i := s.afterReasoning; ; {
		if i = skipTo(s.src, i, &openers); i == len(s.src) {
			return best
		}
		if !s.jsonAt(i) {
			i++
			continue
		}
		got, next := s.candidate(i)
		if errors.Is(got.problem.err, ErrLimit) {
			return got
		}
		if enclosed := s.afterReasoning <= opened && opened < i && i < closed; got.data != nil && !enclosed && next-i >= size {
			best, size = got, next-i
		}
		i = next
	}
}

// candidate reads the JSON that seems to begin at i, and returns where it ends.
// It has data only if it is an object that is whole or that the reply cuts off.
func (s *scanner) candidate(i int) (got reading, next int) {
	// Unquoted keys in the middle of a line are more likely CSS or source code.
	first, _ := s.char(s.blank(i + 1))
	if !isQuote(first) && first != '{' && !s.startsLine(i) {
		return got, s.closerAfter(i + 1)
	}
	s.begin(head{start: i, marked: i, body: i})
	s.inProse = true
	s.readBody()
	switch s.phase {
	case inSkipped:
		if errors.Is(s.skipping.problem.err, ErrLimit) {
			got.problem = s.skipping.problem
		}
		return got, max(s.closerAfter(i+1), s.pos)
	case inTail:
		next = s.pos
		if comma := s.blank(next); s.at(comma) == ',' {
			member := s.blank(comma + 1)
			if _, isKey := s.keyAt(member); isKey && isQuote(s.at(member)) {
				return got, s.closerAfter(member) // it was closed too soon
			}
		}
		if s.elided == 0 && s.guessed == 0 && len(s.keys) > 0 && !s.isFragment(i, next) {
			got = s.harvest()
		}
	default:
		got, next = s.last, s.pos
	}
	if s.src[i] != '{' {
		return reading{}, next
	}
	return got, next
}

// isFragment reports that what stands around an object shows it to be a row or
// a member of something whose beginning was not recognised.
func (s *scanner) isFragment(from, to int) bool {
	after := s.blank(to)
	if s.at(after) == ',' {
		after = s.blank(after + 1)
		if s.at(after) == '{' {
			return true
		}
	}
	before, listed := strings.CutSuffix(strings.TrimRight(s.src[:from], " \t\r\n"), ",")
	return isCloser(s.at(after)) && s.before(from) != '{' || listed && strings.HasSuffix(before, "}")
}

// closerAfter returns the offset after the closer of a bracket that is open at i.
func (s *scanner) closerAfter(i int) int {
	for depth, quoted := 1, false; i < len(s.src) && depth > 0; i++ {
		switch c := rune(s.src[i]); {
		case c == '\\' && i+1 < len(s.src):
			i++
		case c == '"' || c == '\n' && quoted:
			quoted = !quoted
		case isOpener(c) && !quoted:
			depth++
		case isCloser(c) && !quoted:
			depth--
		}
	}
	return i
}
