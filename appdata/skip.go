package appdata

import "strings"

// skipState is the search for the end of a block that is not read token by token.
type skipState struct {
	problem problem             // why, if it is broken
	decode  func(string) string // how to read it, if it is encoded
	prose   int                 // where the reply may have gone on without closing the JSON, or 0
	quoted  bool                // an odd number of quotes precede on this line
	example bool                // an opening marker stood within quotes
}

// skipBlock moves to the next thing that matters and looks at it. Markers
// within quotes are passed over, so that an example in a broken block's text is
// never taken for the data.
func (s *scanner) skipBlock() {
	k := &s.skipping
	for s.pos < len(s.src) && !s.markers.starts[s.src[s.pos]] {
		switch s.src[s.pos] {
		case '"':
			k.quoted = !k.quoted
		case '\n':
			k.quoted, k.example = false, false
		}
		s.pos++
	}
	i := s.pos
	if s.at(i) == eof {
		if s.final {
			s.endAbandoned(i)
		}
		return
	}
	head, isBlock := s.headAt(i)
	next, found := s.endingAt(i)
	escapesQuote := s.has(i, `\"`)
	inString := k.quoted || k.decode != nil && !s.startsLine(i)
	switch {
	case s.waiting():
	case isBlock && !inString && head.fault == "":
		s.endAbandoned(i)
	case isBlock:
		k.example = inString
		s.pos = head.marked
	case found == notEnding:
		if s.pos++; escapesQuote {
			s.pos++
		}
	case !inString || !k.example && s.followsCloser(i):
		s.endSkipped(next)
	default:
		k.example, s.pos = false, next
	}
}

func (s *scanner) followsCloser(i int) bool {
	before := strings.TrimRight(strings.TrimSuffix(s.src[:i], "&quot;"), "\"'`\\ \t\r\n")
	return before != "" && isCloser(rune(before[len(before)-1]))
}

// endAbandoned ends a block that has no end marker, and gives back the prose
// that followed its unfinished JSON.
func (s *scanner) endAbandoned(next int) {
	from := s.skipping.prose
	rest := strings.TrimSpace(s.src[from:next])
	if from == 0 || strings.Contains(rest, "}") || strings.Contains(rest, `":`) {
		s.endSkipped(next)
		return
	}
	// A lone word may be a key that was cut off.
	if strings.ContainsAny(rest, " .!?。！？") || s.lastMark(from) == '`' {
		next = from
	}
	s.pos = from
	s.cutOff("the JSON is never closed", next)
}

func (s *scanner) endSkipped(next int) {
	if s.skipping.decode == nil {
		s.end(reading{problem: s.skipping.problem}, next)
		return
	}
	inner := newScanner(s.Parser)
	defer inner.release()
	// The space keeps offsets above 0, which stands for "nowhere".
	inner.src, inner.final, inner.layers = " "+s.skipping.decode(s.src[s.body:next]), true, s.layers+1
	inner.begin(head{body: 1})
	inner.prose = 1 // so that it expects the quote that closes the wrapping
	inner.run()
	s.text.addString(s.src, inner.text.since(inner.src, 0))

	// Offsets within the decoded text mean nothing in the reply.
	got := inner.last
	s.note(fixEncoded, s.body)
	for _, n := range inner.notes {
		if n.kind() != fixStrayText {
			s.note(n.kind(), s.body)
		}
	}
	got.repairs, got.problem.offset = repairsOf(s.notes), s.body
	s.end(got, next)
}

// escapedSpace returns the offset after white space that begins with a line
// break or tab written as an escape, or i.
func (s *source) escapedSpace(i int) int {
	next := i
	for s.at(next) == '\\' && strings.ContainsRune("nrt", s.at(next+1)) && !isLetter(s.at(next+2)) && next < i+keyLimit {
		next = s.space(next + 2)
	}
	return next
}

// encodingAt returns the decoder for JSON that has an escaped quote at i;
// otherwise nil.
func (s *source) encodingAt(i int) func(string) string {
	switch s.at(i) {
	case '\\':
		// Line breaks alone may be escaped, so the first quote decides.
		if j := s.escapedSpace(i); s.at(j) == '\\' && strings.ContainsRune(`"'\`, s.at(j+1)) {
			return unescape
		}
	case '&':
		for _, quote := range [...]string{"&quot;", "&#34;", "&#x22;", "&apos;", "&#39;", "&#x27;", "&amp;"} {
			if s.has(i, quote) {
				return unescapeHTML
			}
		}
	}
	return nil
}

// maxLayers bounds how often one block is decoded.
const maxLayers = 3

// skipEncoded puts off reading the block until its end has arrived.
func (s *scanner) skipEncoded(decode func(string) string) {
	if s.fail("the JSON is escaped once more", s.pos); !s.strict && !s.inProse && s.layers < maxLayers {
		s.skipping.decode = decode
	}
}
