package appdata

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// block is the state of the block being read.
type block struct {
	head
	expect expectation
	str    quoted

	// The JSON so far is out followed by src[copied:pos], so valid input is
	// never copied piece by piece. Positions in it are called output offsets.
	copied int
	// good is the output offset after the latest finished value, and goodDepth
	// the number of brackets that were open there.
	good, goodDepth int

	elided int // where the first elision stands, or 0
	// guessed is where a bracket or quote was first supplied by inference, or
	// 0. The rest of the block must then balance exactly to confirm it.
	guessed    int
	unbalanced bool
	leftOpen   bool // closers were supplied at the end marker
	bareKeys   bool // this block is in the habit of leaving keys unquoted
	inProse    bool // there are no markers, so less is forgiven

	// Rows are not compared before the offset rowsFrom, which was last put off by rowPause.
	rowsFrom, rowPause int

	skipping skipState
}

// buffers are the slices that outlive a block, to save allocations.
type buffers struct {
	out     []byte
	stack   []frame
	keys    []key
	cuts    []span // output to leave out: members whose key is repeated later
	notes   []note
	scratch []byte
	table   []uint64
	joints  []joint
}

func (b *buffers) reset() {
	b.out, b.stack, b.keys, b.cuts, b.notes = b.out[:0], b.stack[:0], b.keys[:0], b.cuts[:0], b.notes[:0]
}

// begin starts a block.
func (s *scanner) begin(h head) {
	s.block = block{}
	s.head, s.copied, s.expect = h, h.body, wantValue
	s.reset()
	s.pos, s.phase = h.body, inBody
	s.code.owed = s.code.owed || h.fence > 0
	if h.fault != "" {
		s.fail(h.fault, h.body)
		return
	}
	if h.marked > h.start && s.src[h.start:h.marked] != s.markers.open.text {
		s.note(fixMarker, h.start)
	}
	if h.fence > 0 {
		s.note(fixFence, h.fence)
	}
	if h.prose > 0 {
		s.note(fixStrayText, h.prose)
		prose := s.src[h.prose:h.body]
		s.code.owed = s.code.owed || strings.Contains(prose, "```")
		if strings.Contains(prose, ":") {
			s.guess(h.prose) // the prose might have been a key
		}
	}
	if len(s.notes) == 0 {
		s.noteInvisible(h.marked, h.body)
	}
}

func (s *scanner) note(kind fix, offset int) {
	if len(s.notes) == cap(s.notes) {
		s.makeRoom()
	}
	s.notes = append(s.notes, newNote(kind, offset))
}

// makeRoom grows the buffers of a damaged block in a few large steps, where
// append would copy a large one dozens of times.
func (s *scanner) makeRoom() {
	rest := len(s.src) - s.copied
	s.notes = slices.Grow(s.notes, 3*len(s.notes)+16)
	s.out = slices.Grow(s.out, rest+rest/8)
}

// noteInvisible notes a blank stretch that is more than JSON's white space.
func (s *scanner) noteInvisible(from, to int) {
	for ; from < to; from++ {
		if !isSpace(rune(s.src[from])) {
			s.note(fixInvisible, from)
			return
		}
	}
}

func (s *scanner) guess(offset int) {
	if s.guessed == 0 {
		s.guessed = offset
	}
}

// fail gives up on the block; what is left of it is skipped.
func (s *scanner) fail(reason string, offset int) { s.failWith(problem{ErrMalformed, reason, offset}) }

func (s *scanner) failWith(p problem) {
	s.pos, s.phase = max(s.pos, p.offset), inSkipped
	s.skipping = skipState{problem: p}
}

// cutOff ends a block whose JSON stops short, at offset next.
func (s *scanner) cutOff(reason string, next int) {
	got := s.harvest()
	if got.problem.err == nil {
		got.problem = problem{ErrIncomplete, reason, s.pos}
	}
	s.end(got, next)
}

// finish ends a block whose brackets are all closed. Its end marker, if it has
// one, lies between pos and next.
func (s *scanner) finish(next int, marked bool) {
	if s.guessed > 0 && (s.unbalanced || !marked) && strings.Trim(s.src[s.guessed:s.pos], "}]),` \t\r\n") != "" {
		s.end(reading{problem: problem{ErrMalformed, "the brackets can be paired in more than one way", s.guessed}}, next)
		return
	}
	got := s.harvest()
	// A key that repeats may be the outer object's own.
	if s.leftOpen && len(s.cuts) > 0 || (s.leftOpen || s.guessed > 0) && misnested(string(got.data)) {
		got = reading{problem: problem{ErrMalformed, "a closing bracket is missing before the end", s.pos}}
	}
	if s.elided > 0 && got.problem.err == nil {
		got.problem = problem{ErrIncomplete, "part of the data is elided", s.elided}
	}
	s.end(got, next)
}

// end makes got the latest reading, and goes on with the text at next.
func (s *scanner) end(got reading, next int) {
	if got.data == nil && got.problem.err == ErrIncomplete { //nolint:errorlint // never wrapped
		got.problem.err = ErrMalformed
	}
	s.last, s.pos, s.phase, s.endOwed = got, next, afterBlock, 0
	s.blocks, s.ended = s.blocks+1, next
}

// harvest returns the values that are finished. It changes nothing.
func (s *scanner) harvest() reading {
	if s.good == 0 {
		return reading{}
	}
	cuts, notes := s.cuts, s.notes
	for depth := range max(s.goodDepth, 1) {
		cuts, notes = s.dropRepeats(s.finishedKeys(depth), cuts, notes)
	}
	repairs := repairsOf(notes)
	if s.strict && len(repairs) > 0 {
		reason := "strict mode forbids the repair " + string(repairs[0].Kind)
		return reading{problem: problem{ErrMalformed, reason, repairs[0].Offset}}
	}
	data := s.output(cuts)
	if !validUTF8(data) {
		return reading{problem: problem{ErrMalformed, "the data is not valid UTF-8", s.firstInvalidByte()}}
	}
	return reading{data: data, repairs: repairs}
}

func (s *scanner) firstInvalidByte() int {
	for i, r := range s.src[s.body:] {
		if r == utf8.RuneError && !strings.HasPrefix(s.src[s.body+i:], string(utf8.RuneError)) {
			return s.body + i
		}
	}
	return s.body
}
