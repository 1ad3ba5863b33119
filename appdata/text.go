package appdata

import (
	"strings"
	"unicode/utf8"
)

type span struct{ from, to int }

// excerpt is text gathered from spans of the reply. As long as they adjoin,
// nothing is copied.
type excerpt struct {
	joined []byte
	latest span
}

func (e *excerpt) add(src string, from, to int) {
	if from == to {
		return
	}
	if from != e.latest.to {
		e.addString(src, "")
		e.latest.from = from
	}
	e.latest.to = to
}

func (e *excerpt) addString(src, text string) {
	e.joined = append(append(e.joined, src[e.latest.from:e.latest.to]...), text...)
	e.latest = span{}
}

// since returns the text after its first n bytes.
func (e *excerpt) since(src string, n int) string {
	if n >= len(e.joined) {
		return src[e.latest.from+n-len(e.joined) : e.latest.to]
	}
	return string(e.joined[n:]) + src[e.latest.from:e.latest.to]
}

// show makes the reply visible up to an offset.
func (s *scanner) show(to int) {
	s.text.add(s.src, s.pos, to)
	s.pos = to
}

func (s *scanner) readStart() {
	if isLetter(s.at(s.pos)) {
		s.phase, s.afterReasoning = inText, s.pos
		return
	}
	if s.pos == 0 && s.has(0, bom) {
		s.pos = len(bom)
	}
	if s.waiting() {
		return
	}
	s.show(s.space(s.pos))
	name, next := s.reasoningTag(s.pos, "<")
	switch {
	case s.waiting():
	case next > s.pos:
		s.pos, s.phase, s.reasoningName = next, inReasoning, name
	default:
		s.phase, s.afterReasoning = inText, s.pos
	}
}

// reasoningTag returns the name of a tag that begins with prefix, and the offset
// after the tag, or i.
func (s *scanner) reasoningTag(i int, prefix string) (name string, next int) {
	for _, name := range [...]string{"thinking", "think"} {
		if !s.has(i, prefix) || !s.hasFold(i+len(prefix), name) {
			continue
		}
		end := i + len(prefix) + len(name)
		for attributes := s.at(end) == ' '; attributes && end < i+keyLimit && s.at(end) >= ' ' && s.at(end) != '>'; {
			end++
		}
		if s.at(end) == '>' && s.src[end-1] != '/' {
			return name, end + 1
		}
	}
	return "", i
}

var tagStart = byteSet("<")

func (s *scanner) readReasoning() {
	i := skipTo(s.src, s.pos, &tagStart)
	s.reasoning.add(s.src, s.pos, i)
	s.pos = i
	switch name, next := s.reasoningTag(i, "</"); {
	case s.waiting():
	case name == s.reasoningName, next > i && s.startsLine(i):
		s.pos, s.phase = next, atStart
	case i == len(s.src):
		s.phase = atStart
	default:
		s.reasoning.add(s.src, i, i+1)
		s.pos++
	}
}

// codeState follows Markdown code in the text, to tell a fence that opens
// around a block from one that closes the code before it.
type codeState struct {
	open     span // the visible run of backticks or tildes that is still open
	withheld span // an opening fence that went with a block
	owed     bool // a fence that went with a block has yet to close
}

func (s *scanner) readText() {
	stops := &s.markers.textStops
	if s.endOwed > 0 {
		stops = &s.markers.lateStops
	}
	i := skipTo(s.src, s.pos, stops)
	if i == len(s.src) {
		s.show(s.wholeCharacters())
		s.ranOut = true
		return
	}
	s.show(i)
	if c := s.at(i); c == '`' || c == '~' {
		s.readFence(c)
		return
	}
	head, isBlock := s.headAt(i)
	lateEnd := !isBlock && s.endOwed > 0 && s.firmEndAt(i)
	switch {
	case s.waiting():
	case isBlock:
		s.begin(head)
	case lateEnd:
		s.endLate()
	default:
		s.show(i + 1)
	}
}

// wholeCharacters returns the end of the input, less a character cut in two.
func (s *scanner) wholeCharacters() int {
	for i := len(s.src) - 1; !s.final && i >= max(s.pos, len(s.src)-utf8.UTFMax); i-- {
		if utf8.RuneStart(s.src[i]) && !utf8.FullRuneInString(s.src[i:]) {
			return i
		}
	}
	return len(s.src)
}

func (s *scanner) readFence(c rune) {
	run := span{s.pos, s.repeats(s.pos, c)}
	size, open := run.to-run.from, s.src[s.code.open.from:s.code.open.to]
	if s.waiting() {
		return
	}
	// Inline code ends with its line. Only the text since the last run can
	// hold that line break.
	if since := strings.LastIndexByte(s.src[:run.from], '`') + 1; len(open) > 0 && len(open) < 3 && c == '`' && s.breaksLine(since, run.from) {
		s.code.open, open = span{}, ""
	}
	switch {
	case c == '~' && size < 3:
	case open != "":
		if rune(open[0]) == c && size >= len(open) {
			s.code.open = span{}
		}
	default:
		inside := run.to
		if size >= 3 {
			inside = s.space(s.fenceAt(run.from))
		}
		head, isBlock := s.headAt(inside)
		if s.waiting() {
			return
		}
		if isBlock {
			s.code.withheld, s.code.owed = span{run.from, inside}, true
			s.begin(head)
			return
		}
		s.code.open = run
	}
	s.show(run.to)
}

// fenceAt returns the offset after a code fence and its language, or i.
func (s *source) fenceAt(i int) int {
	c := s.at(i)
	if c != '`' && c != '~' || s.at(i+1) != c || s.at(i+2) != c {
		return i
	}
	next := s.repeats(i, c)
	j := next
	if s.at(j) == ' ' {
		j++
	}
	for limit := j + 20; j < limit && (isLetter(s.at(j)) || isDigit(s.at(j)) || j == next && j > i+3 && s.joinsWords(j)); j++ {
		next = j + 1
	}
	return next
}

func (s *source) joinsWords(i int) bool {
	return (s.at(i) == '-' || s.at(i) == '_') && isLetter(s.at(i+1))
}

// closingFenceAt returns the offset after a fence that a block owes, or i.
func (s *scanner) closingFenceAt(i int) int {
	if !s.code.owed {
		return i
	}
	if c := s.at(i); c == '`' || c == '~' && s.has(i, "~~~") {
		return s.repeats(i, c)
	}
	return i
}

// readClosingFence drops the rest of a fence that held nothing but blocks. If
// the fence holds text too, its opening line is shown after all.
func (s *scanner) readClosingFence() {
	if again := s.markers.end.text; s.has(s.pos, again) {
		s.pos += len(again)
		return
	}
	if !s.code.owed {
		if !s.waiting() {
			s.phase = inText
		}
		return
	}
	i := s.space(s.pos)
	next := s.closingFenceAt(i)
	head, isBlock := s.headAt(i)
	switch w := s.code.withheld; {
	case s.waiting():
		return
	case isBlock:
		s.begin(head)
		return
	case next > i || i == len(s.src):
		s.pos = next
	case w != span{}:
		s.text.add(s.src, w.from, w.to)
		s.code.open = span{w.from, s.repeats(w.from, s.at(w.from))}
	}
	s.code.withheld, s.code.owed, s.phase = span{}, false, inText
}
