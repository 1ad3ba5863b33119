package appdata

import (
	"strings"
	"unicode/utf8"
)

// readQuote decides whether an unescaped quote ends its string or belongs to
// the text. It ends it when JSON can go on from there, unless it is the second
// of a pair within the text. Valid JSON always takes the first case.
func (s *scanner) readQuote(r rune, next int) {
	q := &s.str
	if q.triple {
		s.readTripleQuote(r)
		return
	}
	if c := s.at(next); q.quotes == 0 && c == ':' && s.expect.key() {
		s.closeQuoted(q.at, next)
		return
	}
	before := s.before(q.at)
	after, _ := s.char(next)
	// An apostrophe, or the mark within a Hebrew abbreviation.
	if (isSingle(r) || 'א' <= before && before <= 'ת') && q.at > q.from && isWord(before) && isWord(after) {
		q.damage(&q.inner)
		q.at = next
		return
	}
	if q.quotes > 0 && s.overran() {
		return
	}
	ends := !q.nested && (q.quotes == 0 || !q.embedsJSON(s.src)) && s.endsString(next, isSpace(before))
	switch {
	case s.waiting():
	case ends:
		s.endQuoted(next)
	case !s.overran():
		s.readInnerQuote(before, after, next)
	}
}

func (s *scanner) readTripleQuote(r rune) {
	q := &s.str
	ends := s.at(q.at+1) == r && s.at(q.at+2) == r && s.at(q.at+3) != r
	switch {
	case s.waiting():
	case ends:
		s.closeQuoted(q.at, q.at+3)
	default:
		q.rewrite = true
		q.at++
	}
}

// embedsJSON reports that the string holds JSON whose brackets are still open.
func (q *quoted) embedsJSON(src string) bool { return q.depth > 0 && isOpener(rune(src[q.from])) }

// endQuoted ends the string at a quote that endsString accepted.
func (s *scanner) endQuoted(next int) {
	q := &s.str
	after := s.blank(next)
	c, _ := s.punct(after)
	isKey := c == ':' && s.top().closer == ']' && !s.breaksLine(next, after) && !s.firmEndAt(after) && !s.cutMarkerAt(after)
	switch {
	case s.waiting():
	case c == eof && q.quotes > 0:
		q.open = 0
		s.cutOff("the reply ends inside a string", len(s.src))
	case s.expect.key() && (q.quotes > 0 || c != ':' && c != '=' && c != eof) && (q.inner == q.from || strings.ContainsAny(s.src[q.from:q.at], "{}[],:")):
		q.open = 0
		s.fail("it is unclear where a key ends", s.pos)
	case q.quotes%2 == 1 && s.top().closer == ']' && s.lastMark(q.inner) == ',': // ['x, '50% off']
		q.open = 0
		s.fail("it is unclear where a string ends", s.pos)
	case isKey && s.closerOf(1) == '}' && !s.empty():
		q.open = 0
		s.closeEarly() // and read the string again, as a key
	case isKey:
		q.open = 0
		s.fail("a key stands in an array", s.pos)
	default:
		s.closeQuoted(q.at, next)
	}
}

func (s *scanner) readInnerQuote(before, after rune, next int) {
	q := &s.str
	if q.embedsJSON(s.src) {
		q.keepQuote(next)
		return
	}
	value, isMember := s.keyAt(q.at)
	isMember = isMember && !q.nested && s.valueAt(s.blank(value))
	mayEnd := q.quotes == 0 && !s.expect.key() && s.damagedMemberAt(next)
	if s.waiting() {
		return
	}
	written := strings.TrimRight(s.src[q.from:q.at], " \t\r\n")
	separated := strings.HasSuffix(written, ",") || s.breaksLine(q.from+len(written), q.at)
	content := strings.TrimSuffix(written, ",")
	// A closer that the text never opened may be the text's or the JSON's, and so
	// may a key in other quotes.
	separated = separated && !q.overclosed && q.quotes == 0 && !strings.Contains(content, "”:") && !strings.Contains(content, "':")
	runsOn := s.bareKeys && q.quotes == 0 && holdsKey(written)
	switch {
	case s.expect.key() && q.quotes == 0 && strings.HasSuffix(written, ":"): // {"name: "Pier"}
		s.supplyQuote(q.from + len(written) - 1)
	case isMember && separated && s.expect == wantValue && !runsOn:
		s.supplyQuote(q.from + len(content))
	case isMember, mayEnd, runsOn, !q.nested && q.quotes > 0 && closes(q.open, before):
		q.open = 0
		s.fail("it is unclear where a string ends", s.pos)
		s.pos = q.at
	default:
		opens := q.at == q.from || isSpace(before) || strings.ContainsRune("([{=:,", before) || isWord(after) && !isDigit(before)
		year := isSingle(q.open) && isDigit(after) // the '90s
		q.nested = !q.nested && opens && !isSpace(after) && !year
		q.keepQuote(next)
	}
}

// damagedMemberAt reports that what follows a quote would be JSON but for one
// more fault: a lost brace before "a":"b", or a lost comma or colon by a bare key.
func (s *scanner) damagedMemberAt(i int) bool {
	if s.at(i) == ':' {
		return s.valueAt(s.blank(i + 1))
	}
	comma := s.at(i) == ','
	if comma {
		i++
	}
	name := s.blank(i)
	end := name
	for end < name+keyLimit && s.at(end) != eof && nameBytes[s.src[end]] {
		end++
	}
	if comma {
		return s.bareKeys && end > name && s.at(end) == ' ' && s.valueAt(end+1)
	}
	return name > i && end > name && s.at(end) == ':' && s.at(end+1) == s.str.open
}

// holdsKey reports text that may have run on into a bare key: 'x, name:
func holdsKey(text string) bool {
	for more := true; more; {
		if _, text, more = strings.Cut(text, ","); more {
			i := skipSpace(text, 0)
			if end := nameEnd(text, i); end > i && !isDigit(rune(text[i])) && strings.HasPrefix(text[end:], ":") {
				return true
			}
		}
	}
	return false
}

func (q *quoted) keepQuote(next int) {
	q.damage(&q.inner)
	q.quotes++
	q.at = next
}

// supplyQuote ends a string whose closing quote is missing, at or before to.
func (s *scanner) supplyQuote(to int) {
	q := &s.str
	content := strings.TrimRight(s.src[q.from:to], " \t\r")
	next := q.from + len(content)
	last, size := utf8.DecodeLastRuneInString(content)
	// The quote may be there after all: of another style, or after a path.
	if rest := content[:len(content)-size]; isQuote(last) && !strings.ContainsFunc(rest, isQuote) {
		content = rest
		q.literal = q.literal || strings.HasSuffix(rest, `\`)
	}
	q.rewrite = true
	s.guess(next)
	s.note(fixMissingQuote, next)
	s.closeQuoted(q.from+len(content), next)
}

// endsString reports whether JSON can go on at i, just after a quote. A quote
// that has a space before it looks like an opening one and gets less credit.
func (s *scanner) endsString(i int, spaced bool) bool {
	j := s.blank(i)
	c, next := s.punct(j)
	inArray := s.top().closer == ']'
	switch {
	case c == eof || isCloser(c) || s.breaksLine(i, j):
		return true
	case s.expect.key():
		return c == ':' || c == '=' || c == ',' || s.commentAt(j) || (j > i || !isWord(c) && !isQuote(c) || isDigit(c)) && s.valueAt(j)
	case c == ',' && inArray, c == ')' && s.top().oddity&tuple != 0:
		return true
	case c == ',' || c == ';':
		return s.continuesAfterComma(next)
	case c == ':' && inArray, !spaced && (s.firmEndAt(j) || s.cutMarkerAt(j)):
		return true
	case j > i && s.ellipsisEnd(j) > j, s.commentFollows(j, j > i || s.has(j, "// ") || s.has(j, "/* ")):
		return true
	case c == '\\':
		return s.escapedSpace(j) > j && s.surelyEnds(s.escapedSpace(j))
	case inArray:
		return j > i && (isQuote(c) || isOpener(c))
	}
	_, isKey := s.keyAt(j)
	return isKey && (isQuote(c) || j > i && s.bareKeys)
}

// continuesAfterComma reports whether what follows a comma is JSON and not
// the rest of a sentence.
func (s *scanner) continuesAfterComma(i int) bool {
	j := s.blank(i)
	c, _ := s.punct(j)
	if isQuote(c) && (s.str.open == 0 || s.str.quotes == 0) || c == eof || c == ',' || c == '{' || isCloser(c) || s.breaksLine(i, j) {
		return true
	}
	if k := s.escapedSpace(j); k > j {
		_, isKey := s.keyAt(k)
		return isKey && isQuote(s.at(k))
	}
	_, isKey := s.keyAt(j)
	return isKey || s.commentAt(j) || s.commentFollows(j, false) || s.ellipsisEnd(j) > j || s.firmEndAt(j) || isQuote(c) && s.top().closer == ']'
}

// surelyEnds is a stricter endsString, for a quote that has another good reading.
func (s *scanner) surelyEnds(i int) bool {
	j := s.blank(i)
	c, next := s.punct(j)
	if c != ',' {
		return isCloser(c) || c == ':' && s.expect.key()
	}
	j = s.blank(next)
	c, _ = s.punct(j)
	_, isKey := s.keyAt(j)
	return isKey || isCloser(c) || isQuote(c) && s.top().closer == ']'
}
