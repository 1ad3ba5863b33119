package appdata

import (
	"bytes"
	"fmt"
	"strings"
)

// frame is a bracket that is still open.
type frame struct {
	closer byte // } or ]
	oddity oddity
	out    int // the output offset of the bracket
	keys   int // how many keys belong to the frames around it
}

type oddity uint8

const (
	tuple   oddity = 1 << iota // opened with (
	doubled                    // opened with {{, as format strings escape a brace
	gapped                     // something in it was elided
)

func (f *frame) first() expectation {
	if f.closer == '}' {
		return wantFirstKey
	}
	return wantFirstElement
}

func (f *frame) another() expectation { return f.first() + 1 }

func (s *scanner) top() *frame { return &s.stack[len(s.stack)-1] }

// closerOf returns the closer of the frame that is levels out from the
// innermost one, or 0 if there is none.
func (s *scanner) closerOf(levels int) rune {
	if levels >= len(s.stack) {
		return 0
	}
	return rune(s.stack[len(s.stack)-1-levels].closer)
}

func (s *scanner) readOpener(c rune, next int) {
	switch {
	case !s.expect.key():
		s.push(c, next)
	case c == '{' && s.expect == wantFirstKey && s.top().oddity == 0:
		s.top().oddity = doubled
		s.mend(fixBracket, next, "")
	case c == '{' && s.closerOf(1) == ']' && !s.empty():
		s.closeEarly() // the next row begins
	default:
		s.fail("a bracket stands where a key belongs", s.pos)
	}
}

func (s *scanner) push(c rune, next int) {
	if len(s.stack) >= s.maxDepth {
		s.failWith(problem{ErrLimit, fmt.Sprintf("the JSON is nested deeper than MaxDepth (%d)", s.maxDepth), s.pos})
		return
	}
	f := frame{closer: ']', out: s.outAt(s.pos), keys: len(s.keys)}
	switch c {
	case '{':
		f.closer = '}'
		s.take(next, "{")
	case '[':
		s.take(next, "[")
	default:
		f.oddity = tuple
		s.mend(fixTuple, next, "[")
	}
	s.stack, s.expect = append(s.stack, f), f.first()
}

// closeEarly supplies a closer that the next key or row shows to be missing.
func (s *scanner) closeEarly() {
	s.guess(s.pos)
	s.note(fixBracket, s.pos)
	s.closeTop(s.pos)
	s.replace(s.pos, ",")
	s.expect = s.top().another()
}

func (s *scanner) readCloser(c rune, next int) {
	top := s.top()
	switch {
	case s.expect == wantColon:
		s.fail("a key has no value", s.pos)
	case s.expect == wantValue:
		s.elide(s.pos)
	case (c == ')') != (top.oddity&tuple != 0):
		s.fail("a parenthesis is not paired", s.pos)
	case c == ')':
		s.closeTuple(next)
	case c != rune(top.closer):
		s.readWrongCloser(c, next)
	case top.oddity&doubled != 0:
		second := s.space(next)
		if paired := s.at(second) == '}'; paired {
			s.closeTop(second + 1)
		} else if len(s.stack) == 1 && s.firmEndAt(second) && !s.waiting() {
			s.closeTop(next)
		} else if !s.waiting() {
			s.fail("a doubled brace is closed only once", s.pos)
		}
	default:
		if next > s.pos+1 {
			s.note(fixPunctuation, s.pos)
		}
		s.closeTop(next)
	}
}

// closeTuple refuses (5), which may be a number, a negative amount or a remark.
func (s *scanner) closeTuple(next int) {
	s.flush(s.pos)
	content := bytes.TrimSpace(s.out[s.top().out+1:])
	if len(content) > 0 && content[0] == '"' {
		content = content[1+len(stringContent(content)):] // its commas part nothing
	}
	if !s.empty() && bytes.LastIndexByte(content, ',') < 0 {
		s.fail("a value stands alone in parentheses", s.pos)
		return
	}
	s.closeTop(next)
}

// closeTop closes the innermost bracket, for the reply from pos to next.
func (s *scanner) closeTop(next int) {
	top := *s.top()
	if s.expect == top.another() {
		if s.elided == 0 && next > s.pos {
			s.note(fixExtraComma, s.body+max(strings.LastIndexByte(s.src[s.body:s.pos], ','), 0))
		}
		s.retract()
	}
	if s.empty() && top.oddity&gapped != 0 {
		s.dropTop(next)
		return
	}
	if next == s.pos+1 && s.src[s.pos] == top.closer {
		s.pos = next
	} else {
		s.replace(next, string(rune(top.closer)))
	}
	if len(s.stack) == 1 {
		// The outermost frame stays, in case its closer proves premature.
		s.good, s.goodDepth, s.phase = s.outAt(s.pos), 0, inTail
		return
	}
	s.cuts, s.notes = s.dropRepeats(s.keys[top.keys:], s.cuts, s.notes)
	s.keys, s.stack = s.keys[:top.keys], s.stack[:len(s.stack)-1]
	s.commit()
}

// dropTop discards a bracket that holds only an elision, since {...} is not {}.
func (s *scanner) dropTop(next int) {
	if len(s.stack) == 1 {
		s.pos, s.phase = next, inTail
		return
	}
	s.stack = s.stack[:len(s.stack)-1]
	s.replace(next, "")
	s.retract()
	s.top().oddity |= gapped
}

// readWrongCloser takes a closer of the other kind. It may be stray, a slip for
// the right one, or the right one for the bracket around; what follows it
// decides between them.
func (s *scanner) readWrongCloser(c rune, next int) {
	after := s.blank(next)
	follows, past := s.punct(after)
	needs := rune(0) // the closer of a bracket in which what follows could stand
	switch {
	case isCloser(follows):
		needs = follows
	case follows == ',':
		if _, isKey := s.keyAt(s.blank(past)); isKey {
			needs = '}'
		} else {
			needs = ']'
		}
	}
	if s.waiting() {
		return
	}
	fits := func(levels int) bool { return needs == 0 || s.closerOf(levels) == needs }
	forOuter := s.closerOf(1) == c
	levels := 0
	switch {
	case s.empty():
		s.fail("an empty bracket is closed by one of the other kind", s.pos)
		return
	case forOuter && follows == s.closerOf(0):
		levels, next = 2, past // swapped
	case s.lastMark(s.pos) == c && fits(0):
	case forOuter && fits(2):
		levels = 2
	case fits(1):
		levels = 1
	}
	s.guess(s.pos)
	s.mend(fixBracket, next, "")
	for ; levels > 0 && s.phase == inBody; levels-- {
		s.closeTop(s.pos)
	}
}
