package appdata

import "strings"

// commentAt reports the start of a comment. "#" needs a space after it, to be
// told from a colour or a tag.
func (s *scanner) commentAt(i int) bool {
	switch s.at(i) {
	case '/':
		return s.at(i+1) == '/' || s.at(i+1) == '*'
	case '#':
		return s.at(i+1) == ' '
	case '<':
		return s.has(i, "<!--") && !s.markerAt(i)
	}
	return false
}

// commentFollows reports that a quote is followed by a comment at i, and not by
// the rest of its string. One that is not set apart by a space holds no quote.
func (s *scanner) commentFollows(i int, apart bool) bool {
	plain := s.commentAt(i)
	if !plain && s.at(i) != '#' {
		return false
	}
	quotes, end := 0, i
	for ; end < i+keyLimit && s.at(end) != eof && s.at(end) != '\n' && !s.has(end, "*/") && !s.has(end, "-->"); end++ {
		if c := s.at(end); c == '"' || c == s.str.open {
			quotes++
		}
	}
	if plain && apart {
		return quotes%2 == 0 || !strings.HasSuffix(strings.TrimSpace(s.src[i:end]), `",`)
	}
	return quotes == 0 && end < i+keyLimit
}

// readComment takes a comment at pos, and reports whether the step is over.
func (s *scanner) readComment(c rune) bool {
	start := s.pos
	if !s.commentAt(start) && (c != '#' || s.expect != wantComma && !s.expect.key()) {
		return false
	}
	text, next, swallowed := s.commentText(start)
	after, _ := s.punct(s.blank(next))
	if s.waiting() {
		return true
	}
	// Alone before a closer, a comment stands where more values could.
	inPlace := isCloser(after) && (s.expect != wantComma || s.startsLine(start))
	switch {
	case swallowed && strings.ContainsAny(text, `"':,0123456789`):
		s.fail("a comment runs to the end of the block and may hide data", start)
	case saysElided(text, inPlace), s.standsForRows(text, after):
		s.elide(next)
	default:
		s.mend(fixComment, next, "")
	}
	return true
}

// commentText returns a comment's words and its end. In a block on one line, a
// line comment swallows the closers, and ends where they meet the end marker.
func (s *scanner) commentText(start int) (text string, next int, swallowed bool) {
	from, closer := start+1, "\n"
	switch {
	case s.has(start, "/*"):
		from, closer = start+2, "*/"
	case s.has(start, "<!--"):
		from, closer = start+4, "-->"
	}
	for i := from; ; i++ {
		c := s.at(i)
		switch {
		case c == eof, c == '\n' && closer == "\n":
			return s.src[from:i], i, false
		case s.has(i, closer):
			return s.src[from:i], i + len(closer), false
		case isCloser(c) && s.firmEndAt(s.repeats(i+1, ' ')):
			text = strings.TrimRight(s.src[from:i], "}] ")
			return text, from + len(text), true
		}
	}
}
