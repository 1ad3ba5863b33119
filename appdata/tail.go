package appdata

import "strings"

// readTail takes one step from the JSON's last bracket toward the end marker.
func (s *scanner) readTail() {
	i := s.blank(s.pos)
	if marker := s.markers.end.text; s.has(i, marker) {
		s.readEnd(i, i+len(marker))
		return
	}
	c, next := s.punct(i)
	_, restart := s.headAt(i)
	end, found := s.endingAt(i)
	if found != firmEnding && s.cutMarkerAt(i) {
		end, found = len(s.src), weakEnding
	}
	if found != notEnding && !restart {
		if !s.waiting() {
			s.readEnd(i, end)
		}
		return
	}
	member := i
	if c == ',' {
		member = s.blank(next)
	}
	_, isKey := s.keyAt(member)
	afterQuote, _ := s.char(next)
	fence := s.closingFenceAt(i)
	switch {
	case s.waiting():
	case c == eof || restart:
		s.endUnmarked()
	case isKey && c == ',':
		s.reopen(i)
	case isCloser(c):
		s.unbalanced = true
		s.passOver(fixBracket, i, next)
	case fence > i:
		s.code.withheld, s.code.owed = span{}, false
		s.passOver(fixFence, i, fence)
	case c == ',' || c == ';' || (isQuote(c) || c == '\\') && s.prose > 0 && i == s.pos && !isWord(afterQuote):
		s.passOver(fixStrayText, i, next)
	default:
		s.readTailProse(i)
	}
}

func (s *scanner) passOver(kind fix, from, next int) {
	if n := len(s.notes); n == 0 || s.notes[n-1].kind() != kind || from > s.pos {
		s.note(kind, from)
	}
	s.pos = next
}

// cutMarkerAt reports that the reply ends within an end marker.
func (s *scanner) cutMarkerAt(i int) bool {
	m := &s.markers.end
	if c := s.at(i); c == eof || !s.markers.starts[c] || isLetter(c) {
		return false
	}
	ranOut := s.ranOut
	s.ranOut = false
	_, found := s.endingAt(i)
	cut := s.ranOut && found != firmEnding && len(s.src)-i < 2*len(m.text)
	s.ranOut = s.ranOut || ranOut
	return cut
}

func (s *scanner) readEnd(marker, next int) {
	s.noteInvisible(s.pos, marker)
	exact := s.src[marker:next] == s.markers.end.text
	if !exact {
		s.note(fixMarker, marker)
	}
	if s.finish(next, true); !exact && !strings.ContainsFunc(s.src[marker:next], isLetter) {
		s.endOwed = next // the name may follow a bare -->
	}
}

// endUnmarked ends a block that has whole JSON and no end marker.
func (s *scanner) endUnmarked() {
	s.note(fixMissingEnd, s.pos)
	s.finish(s.pos, false)
	s.endOwed = s.pos
}

// reopen takes back the outermost closer, because another member follows it.
// If braces were doubled earlier too, either place could be the faulty one.
func (s *scanner) reopen(comma int) {
	earlier := strings.TrimRight(s.src[s.body:s.pos], "} \t\r\n")
	if s.guessed > 0 || s.stack[0].closer != '}' || len(s.keys) == 0 || s.good == 0 || strings.Contains(earlier, "}}") {
		s.fail("members follow the closing bracket", comma)
		return
	}
	s.note(fixBracket, s.pos-1)
	s.guess(comma)
	s.flush(s.pos)
	s.good, s.goodDepth = s.good-1, 1
	s.out = s.out[:s.good]
	s.unbalanced, s.expect, s.phase = false, wantComma, inBody
}

// readTailProse decides whether text after the JSON is a remark within the
// block, the reply going on without an end marker, or more of a broken block.
func (s *scanner) readTailProse(start int) {
	const moreData = "more data follows the closing bracket"
	value, isKey := s.keyAt(start)
	first, _ := s.char(start)
	fault := s.jsonAt(start) || isKey && (isQuote(first) || s.bareKeys && s.valueAt(s.blank(value)))
	marker, sawJSON := 0, false
	for i, depth := start, 0; !fault && marker == 0 && i < start+proseLimit; i++ {
		c := s.at(i)
		if c == eof || s.afterBlankLine(i) {
			break
		}
		if s.markers.starts[c] || c == s.markers.end.initial {
			if _, found := s.openingAt(i); found == fullOpening {
				break
			}
			if _, found := s.endingAt(i); found == firmEnding || found == weakEnding && s.endsLine(i) {
				marker = i
			}
		}
		switch {
		case isOpener(c):
			depth++
			sawJSON = sawJSON || c == '{' || s.jsonAt(i)
		case isCloser(c):
			depth--
		}
		fault = marker == 0 && (depth < 0 || depth == 0 && c == ':' && s.src[i-1] == '"')
	}
	switch {
	case s.waiting():
	case marker == 0 && s.tentative:
		s.showMention()
	case fault || marker > 0 && sawJSON:
		s.fail(moreData, start)
	case marker == 0:
		s.endUnmarked()
	default:
		if s.elided == 0 && saysElided(s.src[start:marker], false) {
			s.elided = start
		}
		s.passOver(fixStrayText, start, marker)
	}
}

// endsLine reports that the end marker at i is the last thing on its line.
func (s *scanner) endsLine(i int) bool {
	next, _ := s.endingAt(i)
	c := s.at(next)
	return c == eof || c == '\n' || c == '\r'
}

// afterBlankLine reports that a paragraph begins at i.
func (s *source) afterBlankLine(i int) bool {
	return strings.HasSuffix(s.src[:i], "\n\n") || strings.HasSuffix(s.src[:i], "\n\r\n")
}

// showMention returns to the text what only looked like a block.
func (s *scanner) showMention() {
	from := s.start
	if w := s.code.withheld; w.to == from && w.to > 0 {
		from = w.from
	}
	s.text.add(s.src, from, s.pos)
	s.code.withheld, s.code.owed, s.phase = span{}, false, inText
}

// endLate hides an end marker that comes after text was already shown. If that
// text holds JSON, the block had two candidates.
func (s *scanner) endLate() {
	if between := s.src[s.endOwed:s.pos]; strings.ContainsAny(between, "{}") {
		s.last = reading{problem: problem{ErrMalformed, "more data follows the closing bracket", s.endOwed}}
		s.blocks++
	}
	s.pos, _ = s.endingAt(s.pos)
	s.endOwed, s.ended = 0, s.pos
}
