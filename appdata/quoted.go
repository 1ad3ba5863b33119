package appdata

import "strings"

// quoted is a string being read. Strings can be long, so unlike other tokens
// they are resumed, not read again, when more input arrives.
type quoted struct {
	open     rune // the opening quote; 0 outside a string
	from, at int  // where the content begins, and how far it has been read
	triple   bool
	rewrite  bool // the content is not valid in JSON as it stands
	literal  bool // every backslash stands for itself

	quotes int  // unescaped quotes so far, apostrophes aside
	nested bool // the latest of them opened a quotation
	// Where each kind of damage was first seen, or 0.
	inner, control, escape int

	// Once a string is damaged, its brackets are counted up to checked.
	checked, depth int
	overclosed     bool // the text closes a bracket that it never opened
}

func isQuote(r rune) bool {
	switch r {
	case '"', '\'', '`', '“', '”', '„', '＂', '‘', '’', '‚', '«', '「', '『':
		return true
	}
	return false
}

func isSingle(r rune) bool { return r == '\'' || r == '‘' || r == '’' || r == '‚' }

// closes reports whether r can end a string that began with open. Curly quotes
// are often reversed or mixed with straight ones.
func closes(open, r rune) bool {
	switch open {
	case '"', '\'', '`':
		return r == open
	case '«':
		return r == '»'
	case '「', '『':
		return r == open+1
	case '‘', '’', '‚':
		return isSingle(r)
	}
	return r == '"' || r == '“' || r == '”' || r == '＂'
}

// The bytes that need a look within strings that do not begin with '"'.
var (
	controls   = "\x00\x01\x02\x03\x04\x05\x06\a\b\t\n\v\f\r\x0e\x0f\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f"
	asciiStops = byteSet(controls + "\"'`\\")
	curlyStops = byteSet(controls + "\"'\\\xc2\xe2\xe3\xef")
)

// openQuoted begins a string if one is at pos, and reports whether the step is over.
func (s *scanner) openQuoted(c rune, next int) bool {
	raw := false
	if (c == 'u' || c == 'r') && (s.at(next) == '\'' || s.at(next) == '"') { // Python's prefixes
		raw, c, next = c == 'r', s.at(next), next+1
	}
	if !isQuote(c) {
		return s.waiting()
	}
	triple := s.at(next) == c && s.at(next+1) == c && c < 0x80
	if s.waiting() {
		return true
	}
	if triple {
		next += 2
	}
	s.str = quoted{open: c, from: next, at: next, checked: next, triple: triple, literal: raw, rewrite: raw}
	s.readQuoted()
	return true
}

func (s *scanner) readQuoted() {
	q := &s.str
	for q.open != 0 && !s.waiting() {
		switch {
		case q.open == '"':
			q.at = plainEnd(s.src, q.at)
		case q.open < 0x80:
			q.at = skipTo(s.src, q.at, &asciiStops)
		default:
			q.at = skipTo(s.src, q.at, &curlyStops)
		}
		switch r, next := s.char(q.at); {
		case closes(q.open, r):
			s.readQuote(r, next)
		case r == eof:
			if s.final && (q.inner+q.control == 0 || !s.overran()) {
				q.open = 0
				s.cutOff("the reply ends inside a string", len(s.src))
			}
		case r == '\\':
			s.readEscape()
		case r < ' ':
			s.readControl(r)
		default:
			q.rewrite = q.rewrite || r == '"'
			q.at = next
		}
	}
}

// damage records the first place where a kind of damage was seen.
func (q *quoted) damage(first *int) {
	if q.rewrite = true; *first == 0 {
		*first = q.at
	}
}

func (s *scanner) readEscape() {
	q := &s.str
	r, next := s.char(q.at + 1)
	if r == 'u' {
		s.awaitHex(next)
	}
	// In a Windows path, the last backslash does not escape the closing quote.
	endsPath := q.literal && closes(q.open, r) && !q.triple && s.surelyEnds(next)
	size := escapeSize(s.src[q.at:])
	switch {
	case s.waiting():
	case r == eof:
		q.at = len(s.src)
	case endsPath:
		s.closeQuoted(q.at+1, next)
	case size > 0:
		q.nested = q.nested && r != q.open // only one of the pair was escaped
		q.at += size
	case r == '\'' || closes(q.open, r):
		if q.rewrite = true; q.open == '"' {
			q.damage(&q.escape)
		}
		q.at = next
	default:
		q.damage(&q.escape)
		q.literal = true
		q.at++
	}
}

// awaitHex makes the step wait if the four digits at i may yet arrive.
func (s *source) awaitHex(i int) {
	for end := i + 4; i < end && isHex(s.at(i)); {
		i++
	}
}

func (s *scanner) readControl(r rune) {
	q := &s.str
	if r == '\n' && !q.triple {
		if s.overran() {
			return
		}
		// A block that starts afresh on a new line, with quotes unescaped.
		line := s.repeats(q.at+1, ' ')
		head, isBlock := s.headAt(line)
		restart := isBlock && head.fault == "" && !s.inProse && closes(q.open, s.at(s.space(head.body+1)))
		if s.waiting() {
			return
		}
		if restart {
			q.open = 0
			s.cutOff("another block begins inside a string", line)
			return
		}
	}
	q.damage(&q.control)
	q.at++
}

// overran looks through a string that is not valid JSON for the end of the
// block, which shows that its closing quote is missing. It reports whether the
// step is over.
func (s *scanner) overran() bool {
	q := &s.str
	if fresh := s.src[q.checked:q.at]; !hasBracket(fresh) {
		q.checked = q.at
	}
	for ; q.checked < q.at; q.checked++ {
		switch c := rune(s.src[q.checked]); {
		case isOpener(c):
			q.depth++
		case isCloser(c) && q.depth > 0:
			q.depth--
		case isCloser(c):
			q.overclosed = true
			marker := s.space(q.checked + 1)
			next, found := s.endingAt(marker)
			if s.waiting() {
				return true
			}
			if found == firmEnding {
				s.closeBefore(marker, next)
				return true
			}
		}
	}
	return false
}

// hasBracket is several times faster than strings.ContainsAny on long text.
func hasBracket(text string) bool {
	return strings.Contains(text, "{") || strings.Contains(text, "}") || strings.Contains(text, "[") || strings.Contains(text, "]")
}

// closeBefore ends a string that ran into the end marker. When the closers are
// on later lines, it ended with its line. Otherwise the reply may just as well
// have been cut off inside a string that quotes the marker.
func (s *scanner) closeBefore(marker, next int) {
	q := &s.str
	line, closers, broke := strings.Cut(s.src[q.from:marker], "\n")
	comma := strings.HasSuffix(strings.TrimSpace(line), ",") // the text's, or a trailing one
	if broke && !comma && q.quotes == 0 && !s.expect.key() && strings.Trim(closers, "}] \t\r\n") == "" && strings.ContainsAny(closers, "}]") {
		s.supplyQuote(q.from + len(line))
		return
	}
	q.open = 0
	s.cutOff("a string is never closed", next)
}

// closeQuoted ends the string, whose content stops at to, and goes on at next.
func (s *scanner) closeQuoted(to, next int) {
	q := &s.str
	start, out, content := s.pos, s.outAt(s.pos), s.src[q.from:to]
	if restyled := q.open != '"' || q.from != start+1; restyled || q.rewrite || next != to+1 || s.src[to] != '"' {
		if restyled {
			s.note(fixQuoteStyle, start)
		}
		if q.rewrite {
			s.noteDamage(to)
		}
		s.flush(start)
		if q.rewrite {
			s.out = appendString(s.out, content, q.literal)
		} else {
			s.out = append(append(append(s.out, '"'), content...), '"')
		}
		s.copied = next
	}
	s.pos, q.open = next, 0
	if !s.expect.key() {
		s.commit()
		return
	}
	hash := hashKey(s.src, q.from, to)
	if !q.literal && strings.IndexByte(content, '\\') >= 0 {
		s.scratch = appendUnescaped(s.scratch[:0], content)
		hash = hashKey(string(s.scratch), 0, len(s.scratch))
	}
	s.keys, s.expect = append(s.keys, key{hash, out, start}), wantColon
}

func (s *scanner) noteDamage(before int) {
	q := &s.str
	for i, kind := range [...]fix{fixInnerQuote, fixControl, fixEscape} {
		if at := [...]int{q.inner, q.control, q.escape}[i]; at > 0 && at < before {
			s.note(kind, at)
		}
	}
}
