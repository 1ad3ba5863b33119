package appdata

import "strings"

// literal returns the JSON for a bare token that is a number, a boolean or
// null in some spelling, and "" for any other.
func literal(token string) string {
	if scalarEnd(token, 0) == len(token) {
		return token
	}
	switch token {
	case "True", "TRUE":
		return "true"
	case "False", "FALSE":
		return "false"
	case "None", "Null", "NULL", "undefined":
		return "null"
	}
	unsigned := strings.TrimPrefix(token, "-")
	if len(unsigned) > 1 && unsigned[0] == '.' && digitsEnd(unsigned, 1) == len(unsigned) {
		return token[:len(token)-len(unsigned)] + "0" + unsigned
	}
	return ""
}

func (s *scanner) readBareKey() {
	start, end := s.pos, s.pos
	i := start
	c, next := s.punct(i)
	for ; isWord(c) || c != eof && !strings.ContainsRune(":=\",;{}[]\n", c); c, next = s.punct(i) {
		if i = next; !isSpace(c) && !isInvisible(c) {
			end = i
		}
	}
	name, kind := s.src[start:end], fixUnquotedKey
	if c == '"' && i == end {
		kind, i = fixMissingQuote, next
		c, _ = s.punct(s.blank(i))
	}
	switch {
	case s.waiting():
	case c == eof:
		s.cutOff("the reply ends inside a key", len(s.src))
	case (c == ':' || c == '=') && name != "" && strings.Count(name, " ") < 4 && !strings.ContainsAny(name, "'`<>*\\") && !strings.HasPrefix(name, "- "):
		s.bareKeys = true
		s.note(kind, start)
		s.keys = append(s.keys, key{hashKey(s.src, start, end), s.outAt(start), start})
		s.writeString(name, true, i)
		s.expect = wantColon
	case saysElided(name, true):
		s.elide(end)
	default:
		s.fail("text stands where a key belongs", start)
	}
}

// writeString writes text as a string, in place of the reply from pos to next.
func (s *scanner) writeString(text string, literal bool, next int) {
	s.flush(s.pos)
	s.out = appendString(s.out, text, literal)
	s.pos, s.copied = next, next
}

// bare is the extent of a value without quotes.
type bare struct {
	end, next int  // where its text ends, and where reading goes on
	stop      rune // what ended it
	quoted    bool // it ends in a quote, so only the opening one is missing
	unclear   bool // it holds something that may be structure and not text
	clause    bool // it runs on past a comma, as only quoted text may
}

func (s *scanner) readBareValue() {
	b := s.bareAt(s.pos)
	if s.waiting() {
		return
	}
	token := s.src[s.pos:b.end]
	value := literal(token)
	switch {
	case b.stop == eof && (value == "" || b.next == b.end && !isLetter(rune(token[0]))):
		s.cutOff("the reply ends inside a value", len(s.src)) // 125 may be the start of 12500
	case b.quoted && !b.unclear && !s.mayResumeString(token, b.stop):
		s.note(fixMissingQuote, s.pos)
		s.writeString(token, !validEscapes(token), b.next)
		s.commit()
	case b.quoted, value != "" && b.unclear:
		s.fail("it is unclear where an unquoted value ends", s.pos)
	case value == token && value != "":
		s.pos = b.end
		s.commit()
	case value != "":
		s.mend(fixLiteral, b.end, value)
		s.commit()
	case standsForMore(token, s.expect != wantValue), s.amongRows():
		s.elide(b.end)
	case b.unclear || b.clause || token == "" || s.inProse || s.splitsNumber(token):
		s.fail("it is unclear where an unquoted value ends", s.pos)
	case isSyntax(token) || s.top().oddity&tuple != 0:
		s.fail("code or markup stands where a value belongs", s.pos)
	case b.stop == atMarker:
		s.elide(b.end) // "fal" is no more a value than it would be at the end of the reply
	default:
		s.note(fixUnquotedValue, s.pos)
		s.writeString(token, true, b.end)
		s.commit()
	}
}

// mayResumeString reports that text which lacks its opening quote may as well be
// the rest of the string before it, as in "Monitor 27", black".
func (s *scanner) mayResumeString(token string, quote rune) bool {
	earlier := strings.LastIndex(s.src[:s.pos], string(quote))
	if earlier <= s.body || !strings.HasPrefix(s.src[earlier:], string(quote)+",") {
		return false
	}
	return s.expect == wantValue || isDigit(s.before(earlier)) || strings.Contains(token, " ")
}

// isSyntax reports a bare token that is not meant as text: a call such as
// Date.now(), or what another notation has left around a value.
func isSyntax(token string) bool {
	paren := strings.IndexByte(token, '(')
	return paren > 0 && nameBytes[token[paren-1]] ||
		token[0] == '=' || token[0] == '\\' || token[0] == '&' || token == ">" || strings.HasPrefix(token, "> ") ||
		strings.Count(token, "【") != strings.Count(token, "】") || literal(strings.TrimRight(token, "。>")) != ""
}

func validEscapes(text string) bool {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' {
			size := escapeSize(text[i:])
			if size == 0 {
				return false
			}
			i += size - 1
		}
	}
	return true
}

// splitsNumber reports the "000" of [1,000], which is one number or two.
func (s *scanner) splitsNumber(token string) bool {
	return digitsEnd(token, 0) == 3 && s.src[s.pos-1] == ',' && isDigit(rune(s.src[s.pos-2]))
}

const atMarker = -2

// bareAt finds the end of a value without quotes. It runs to the next comma,
// closer, comment or line break, spaces and all.
func (s *scanner) bareAt(start int) bare {
	b := bare{end: start, next: start}
	inArray := s.top().closer == ']'
	word, parens := start, 0 // where the latest word began; open parentheses
	for marks := 0; ; {
		i := b.next
		c, next := s.punct(i)
		if isWord(c) {
			b.end, b.next = next, next
			continue
		}
		// A number or literal is whole in itself, so less is needed to end it.
		whole := word == start && b.end == i && marks < 6 && literal(s.src[start:i]) != ""
		marks++ // -1.5e-3 has three
		b.stop = c
		switch {
		case c == eof || c == '\n' || isCloser(c) || c == ')' && parens == 0:
			b.unclear = b.unclear || parens > 0
			return b
		case isSpace(c) || isInvisible(c):
			word = s.blank(i)
			comment := s.commentAt(word)
			if s.at(word) == '#' { // but not that of Suite # 4
				comment = (whole || comment) && !isDigit(s.at(s.repeats(word+1, ' '))) || whole && comment
			}
			if s.breaksLine(i, word) || comment {
				return b
			}
			if whole && s.itemAt(word, inArray) {
				b.unclear = inArray && i-start < 3 && word == i+1 && s.groupsDigits(i, word) // 1 200
				return b
			}
			b.next = word
			continue
		case c == ',' || c == ';':
			grouping := c == ',' && (!inArray || !whole) && s.groupsDigits(i, next)
			if inArray && c == ',' || !grouping && (whole || s.continuesAfterComma(next)) {
				b.unclear = b.unclear || parens > 0 || grouping // [$1,200] is one value or two
				return b
			}
			b.clause = b.clause || !grouping && s.src[i] == ','
		case s.markers.starts[s.src[i]] && i > start && s.markerAt(i):
			b.stop = atMarker
			return b
		case whole && (c == '/' && s.commentAt(i) || isOpener(c) && inArray || s.escapedSpace(i) > i || s.has(i, "-->")):
			return b
		case isQuote(c):
			if s.bareMeetsQuote(&b, c, next, start) {
				return b
			}
		case c == '(':
			parens++
		case c == ')':
			parens--
		case isOpener(c):
			b.unclear = true
			return b
		case c == ':' && (inArray || word > start || s.bareKeys && (s.at(next) == ' ' || s.valueAt(next))) && !isDigit(s.at(word)) && !s.has(next, "//"):
			b.clause = true // perhaps the next key
		}
		b.end, b.next = next, next
	}
}

// bareMeetsQuote reports whether a quote ends the value.
func (s *scanner) bareMeetsQuote(b *bare, c rune, next, start int) bool {
	i := b.next
	if after, _ := s.char(next); isSingle(c) && b.end == i && isWord(after) {
		return false // an apostrophe
	}
	if _, isKey := s.keyAt(i); isKey && s.top().closer == '}' && !s.surelyEnds(next) {
		b.unclear = b.unclear || b.end == i && s.before(i) == '.' // a slip for the comma, perhaps
		return true
	}
	b.quoted = b.end == i && s.endsString(next, false) && !strings.ContainsRune(s.src[start:i], c)
	b.unclear, b.next = b.unclear || !b.quoted, next
	return true
}

// groupsDigits reports the comma of 1,200, or the space of 1 200.
func (s *scanner) groupsDigits(comma, next int) bool {
	if !isDigit(s.before(comma)) || !isDigit(s.at(next)) {
		return false
	}
	_, isKey := s.keyAt(next)
	return !isKey && isDigit(s.at(next+1)) && isDigit(s.at(next+2)) && !isDigit(s.at(next+3))
}

// itemAt reports the start of another member or element, or of an elision.
func (s *scanner) itemAt(i int, inArray bool) bool {
	if s.ellipsisEnd(i) > i || s.fenceAt(i) > i {
		return true
	}
	if _, found := s.endingAt(i); found != notEnding {
		return true
	}
	if inArray {
		return s.valueAt(i)
	}
	_, isKey := s.keyAt(i)
	return isKey && !isDigit(s.at(i))
}

// markerAt reports a marker that cannot be part of a value.
func (s *scanner) markerAt(i int) bool {
	_, found := s.openingAt(i)
	return found == fullOpening || s.firmEndAt(i)
}
