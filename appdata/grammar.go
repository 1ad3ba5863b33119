package appdata

// expectation is what JSON allows next.
type expectation uint8

const (
	wantFirstKey     expectation = iota // after {
	wantKey                             // after a comma in an object
	wantColon                           // after a key
	wantValue                           // after a colon
	wantFirstElement                    // after [
	wantElement                         // after a comma in an array
	wantComma                           // after a value: a comma or a closer
	wantCloser                          // only within readPlain
)

func (e expectation) key() bool { return e <= wantKey }

func (s *scanner) readBody() {
	for s.phase == inBody {
		s.ranOut = false
		if s.str.open != 0 {
			s.readQuoted()
		} else {
			s.readPlain()
			s.readToken()
		}
		if s.waiting() {
			return
		}
	}
}

// readToken takes one step through JSON as models write it.
func (s *scanner) readToken() {
	i := s.pos
	c, next := s.punct(i)
	switch {
	case c == eof:
		if s.final {
			s.cutOff("the reply ends inside the JSON", len(s.src))
		}
	case isSpace(c):
		s.pos = next
	case isCloser(c) || c == ')':
		s.readCloser(c, next)
	case c == ':' && s.expect == wantColon:
		s.readColon(c, next)
	case c == s.markers.end.initial && (s.firmEndAt(i) && s.readMarker() || s.waiting()):
	case !isWord(c) && c != '"' && c != '\'' && c != ',' && s.readAside(c, next):
	case c == ',' || c == ';':
		s.readComma(next)
	case s.expect == wantColon:
		s.readColon(c, next)
	case s.paragraphAt(i, c):
		if !s.waiting() {
			s.fail("text stands within the JSON", i)
			s.skipping.prose = i
		}
	case s.waiting():
	case c == ':':
		s.fail("a colon follows no key", i)
	case s.expect == wantComma:
		s.supplyComma(c)
	case isOpener(c) || c == '(' && !s.expect.key():
		s.readOpener(c, next)
	case s.openQuoted(c, next):
	case s.expect.key():
		s.readBareKey()
	default:
		s.readBareValue()
	}
}

// paragraphAt reports words that follow a blank line or a fence and are no key or value.
func (s *scanner) paragraphAt(i int, c rune) bool {
	if !isWord(c) || isDigit(c) || s.src[i-1] != '\n' || !s.afterBlankLine(i) && s.lastMark(i) != '`' {
		return false
	}
	bareValues := len(s.notes) > 0 && s.notes[len(s.notes)-1].kind() == fixUnquotedValue
	if s.inProse || s.expect == wantValue || s.expect == wantFirstElement || bareValues {
		return false
	}
	_, isKey := s.keyAt(i)
	afterName, _ := s.char(nameEnd(s.src, i))
	opensString := afterName == '"' || afterName == '\'' && (c == 'u' || c == 'r')
	return !isKey && afterName != ':' && !opensString && !s.valueAt(i)
}

// readAside takes whatever may stand between any two tokens, and reports
// whether the step is over.
func (s *scanner) readAside(c rune, next int) bool {
	i := s.pos
	if isInvisible(c) {
		s.mend(fixInvisible, next, "")
		return true
	}
	if len(s.stack) == 0 {
		return false
	}
	if s.markers.starts[s.src[i]] && s.readMarker() {
		return true
	}
	if decode := s.encodingAt(i); decode != nil && len(s.keys) == 0 && !s.waiting() {
		s.skipEncoded(decode)
		return true
	}
	if end := s.escapedSpace(i); end > i && !s.waiting() {
		s.mend(fixInvisible, end, "")
		return true
	}
	if end := s.fenceAt(i); end > i && s.expect == wantValue && isWord(s.at(s.space(end))) && !s.waiting() {
		s.fail("code or markup stands where a value belongs", i)
		return true
	} else if end > i && !s.waiting() {
		s.code.owed = false
		s.mend(fixFence, end, "")
		return true
	}
	return s.waiting() || s.readComment(c) || s.readEllipsis() || s.waiting()
}

// readMarker takes a marker that arrives while brackets are open.
func (s *scanner) readMarker() bool {
	i := s.pos
	if s.inProse {
		return false
	}
	_, restart := s.headAt(i)
	next, found := s.endingAt(i)
	cut := s.cutMarkerAt(i)
	switch {
	case s.waiting():
	case restart:
		s.cutOff("another block begins inside the JSON", i)
	case cut:
		s.cutOff("the reply ends inside the JSON", len(s.src))
	case found == notEnding:
		return false
	case s.expect == wantColon || s.expect == wantValue:
		s.cutOff("the last key has no value", next)
	case s.empty():
		s.cutOff("the block ends just after an opening bracket", next)
	default:
		s.unbalanced, s.leftOpen = true, true
		s.note(fixBracket, i)
		for s.phase == inBody {
			s.closeTop(s.pos)
		}
	}
	return true
}

func (s *scanner) readComma(next int) {
	switch s.expect {
	case wantComma:
		s.take(next, ",")
		s.expect = s.top().another()
	case wantValue:
		s.elide(s.pos) // a key without a value
	case wantColon:
		s.fail("a key has no value", s.pos)
	default:
		s.mend(fixExtraComma, next, "")
	}
}

// take moves past punctuation, and respells it unless it is as JSON has it.
func (s *scanner) take(next int, want string) {
	if s.src[s.pos:next] == want {
		s.pos = next
	} else {
		s.mend(fixPunctuation, next, want)
	}
}

func (s *scanner) readColon(c rune, next int) {
	if c == '=' && s.at(next) == '>' {
		next++
	}
	separates := c == ':' || c == '='
	valueFollows := !separates && s.valueAt(s.pos)
	switch {
	case s.waiting():
		return
	case separates:
		s.take(next, ":")
	case valueFollows:
		s.mend(fixMissingColon, s.pos, ":")
	default:
		s.fail("a key is not followed by a colon", s.pos)
		return
	}
	s.expect = wantValue
}

// supplyComma goes on to a value that follows another without a comma.
func (s *scanner) supplyComma(c rune) {
	top, touching := s.top(), s.before(s.pos)
	_, isKey := s.keyAt(s.pos)
	apart := isSpace(touching) || isInvisible(touching) || touching == '/' || touching == '.' || touching == '…'
	switch {
	case s.waiting():
	case isKey, isOpener(c), apart && (top.closer == ']' || isQuote(c) || s.ranOut):
		s.mend(fixMissingComma, s.pos, ",")
		s.expect = top.another()
	default:
		s.fail("a value is followed by neither a comma nor a closing bracket", s.pos)
	}
}

// keyLimit is the longest key that lookahead recognises.
const keyLimit = 200

// keyAt reports a key and its colon at i, and returns the offset after them.
func (s *source) keyAt(i int) (next int, ok bool) {
	open, j := s.char(i)
	quoted := isQuote(open)
	for r := open; ; {
		if !quoted && !isWord(r) && r != '_' && r != '$' && r != '-' && r != '@' && r != '.' {
			return i, false
		}
		r, next = s.char(j)
		if r == eof || r == '\n' || j > i+keyLimit {
			return i, false
		}
		if quoted && closes(open, r) || !quoted && r == '"' {
			j = next
			break
		}
		if !quoted && (r == ':' || r == '：' || r == ' ' || r == '=') {
			break
		}
		j = next
	}
	c, next := s.punct(s.blank(j))
	if c != ':' && (c != '=' || !quoted) || !quoted && s.has(next, "//") {
		return i, false
	}
	return next, true
}

// valueAt reports the start of a value that could not be a word of prose.
func (s *source) valueAt(i int) bool {
	if c, _ := s.punct(i); isQuote(c) || isOpener(c) {
		return true
	}
	end := i
	for c := s.at(end); (isWord(c) || c == '.' || c == '-' || c == '+') && end < i+keyLimit; c = s.at(end) {
		end++
	}
	return literal(s.src[i:end]) != ""
}
