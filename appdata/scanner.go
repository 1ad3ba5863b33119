package appdata

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
)

// phase is the part of a reply that the scanner is in:
//
//	reply = { reasoning } { text | [fence] block [fence] }
//	block = opening-marker head JSON tail end-marker
type phase uint8

const (
	atStart     phase = iota // text.go
	inReasoning              // text.go
	inText                   // text.go; head.go decides where a block begins
	inBody                   // plain.go and rows.go, and grammar.go for whatever is not valid
	inTail                   // tail.go
	inSkipped                // skip.go: a block that is broken or encoded
	afterBlock               // text.go
)

// scanner is the one reader behind Parse and Stream. It stops wherever the
// input runs out and goes on when there is more.
type scanner struct {
	*Parser
	reply
	block // the block being read
	buffers
}

// reply is the state that lasts for a whole reply.
type reply struct {
	source
	phase phase
	pos   int // everything before it is decided

	text, reasoning excerpt
	reasoningName   string // of the tag that opened it
	afterReasoning  int
	code            codeState

	last   reading // the latest finished block
	blocks int     // how many have finished
	ended  int     // where the latest one did
	// endOwed is where the latest block stopped without its end marker, or 0.
	endOwed int
	layers  int // how many encodings enclose src
}

// reading is what one block gave.
type reading struct {
	data    []byte
	repairs []Repair
	problem problem
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func newScanner(p *Parser) *scanner {
	s := scanners.Get().(*scanner)
	s.Parser = p
	return s
}

// release keeps the buffers for another reply, unless they have grown huge.
func (s *scanner) release() {
	if len(s.src) > 4<<20 {
		return
	}
	text := s.text.joined[:0]
	s.reply = reply{}
	s.text.joined = text
	scanners.Put(s)
}

// run scans as far as the input allows.
func (s *scanner) run() {
	for {
		s.ranOut = false
		switch s.phase {
		case atStart:
			s.readStart()
		case inReasoning:
			s.readReasoning()
		case inText:
			if s.pos == len(s.src) {
				return
			}
			s.readText()
		case inBody:
			s.readBody()
		case inTail:
			s.readTail()
		case inSkipped:
			s.skipBlock()
		case afterBlock:
			s.readClosingFence()
		}
		if s.waiting() {
			return
		}
	}
}

// frontier returns the offset from which run will read again.
func (s *scanner) frontier() int {
	if s.phase == inBody && s.str.open != 0 {
		return s.str.at
	}
	return s.pos
}

// result scans to the end of src, which tooLong says was cut at the limit.
func (s *scanner) result(src string, tooLong bool) (Result, error) {
	s.src, s.final = src, !tooLong
	s.run()
	res := Result{Text: s.text.since(src, 0), Reasoning: s.reasoning.since(src, 0)}
	if !tooLong {
		s.reconsider()
	}
	got, outcome := s.last, Exact
	switch {
	case tooLong:
		got = reading{problem: problem{ErrLimit, fmt.Sprintf("the reply is longer than MaxBytes (%d)", s.maxBytes), len(src)}}
	case s.blocks == 0:
		if got, outcome = s.unmarked(), Unmarked; got.data == nil && got.problem.err == nil {
			return res, ErrNoData
		}
	case len(got.repairs) > 0:
		outcome = Repaired
	}
	if got.data != nil {
		res.Data, res.Repairs, res.Outcome = got.data, got.repairs, outcome
		if got.problem.err != nil {
			res.Outcome = Incomplete
		}
	}
	return res, got.problem.in(src)
}

// reconsider looks through the text after the last block for signs that this
// block is not the reply's data.
func (s *scanner) reconsider() {
	from := max(s.ended, s.afterReasoning)
	// Some chat templates write the <think> themselves, so the reply has only its end.
	const tag = "</think>"
	if i := strings.Index(s.src[from:], tag); i >= 0 {
		if i += from; !strings.ContainsRune(" `\"'", s.before(i)) && !strings.Contains(s.src[:i], "<think>") {
			s.blocks, s.afterReasoning = 0, i+len(tag)
		}
	}
	for i := from; s.blocks > 0; {
		if i = skipTo(s.src, i, &closers); i == len(s.src) {
			return
		}
		if i = s.space(i + 1); s.ownEndAt(i) {
			s.last = reading{problem: problem{ErrMalformed, "the last block has no opening marker", i}}
			return
		}
	}
}

func (s *scanner) reading() bool { return s.phase == inBody || s.phase == inTail }

func (s *scanner) snapshot() []byte {
	switch {
	case s.reading():
		return s.harvest().data
	case s.phase == inSkipped:
		return nil
	}
	return bytes.Clone(s.last.data)
}

// progress differs between two moments whose snapshots differ.
type progress struct{ blocks, start, good, repairs int }

func (s *scanner) progress() progress {
	switch {
	case s.reading() && s.good > 0 && s.strict:
		return progress{s.blocks, s.start, s.good, len(s.notes)}
	case s.reading() && s.good > 0:
		return progress{s.blocks, s.start, s.good, 0}
	case s.reading() || s.phase == inSkipped || s.last.data == nil:
		return progress{}
	}
	return progress{blocks: s.blocks}
}
