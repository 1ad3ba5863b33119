package appdata

import "slices"

// outAt converts an offset of the reply, at or after the latest edit, to an
// output offset.
func (s *scanner) outAt(i int) int { return len(s.out) + i - s.copied }

// flush copies the reply up to i into out, so that out can be appended to.
func (s *scanner) flush(i int) {
	if i > s.copied {
		s.out = append(s.out, s.src[s.copied:i]...)
		s.copied = i
	}
}

// replace writes text in place of the reply from pos to next, and moves on.
func (s *scanner) replace(next int, text string) {
	s.flush(s.pos)
	s.out = append(s.out, text...)
	s.pos, s.copied = next, next
}

// mend is replace, noted as a repair.
func (s *scanner) mend(kind fix, next int, text string) {
	s.note(kind, s.pos)
	s.replace(next, text)
}

// commit records that a value ends at pos.
func (s *scanner) commit() {
	s.good, s.goodDepth, s.expect = s.outAt(s.pos), len(s.stack), wantComma
}

// empty reports that the innermost bracket has no finished value yet.
func (s *scanner) empty() bool { return s.goodDepth < len(s.stack) }

// retract takes back the comma, key or colon that was written after the
// innermost bracket's latest value.
func (s *scanner) retract() {
	top := s.top()
	keep, expect := s.good, wantComma
	if s.empty() {
		keep, expect = top.out+1, top.first()
	}
	s.flush(s.pos)
	s.out, s.expect = s.out[:keep], expect
	if n := len(s.keys); n > top.keys && s.keys[n-1].out >= keep {
		s.keys = s.keys[:n-1]
	}
}

// output returns a copy of the finished values, less cuts, with brackets closed.
func (s *scanner) output(cuts []span) []byte {
	edited := s.out[:min(len(s.out), s.good)]
	rest := s.src[s.copied : s.copied+s.good-len(edited)]
	var data []byte
	if len(edited) == 0 {
		data = []byte(rest) // unlike make, this does not clear the memory first
	} else {
		data = append(append(make([]byte, 0, s.good+s.goodDepth), edited...), rest...)
	}
	if len(cuts) > 0 {
		data = without(data, slices.Clone(cuts))
	}
	for _, f := range slices.Backward(s.stack[:s.goodDepth]) {
		data = append(data, f.closer)
	}
	return data
}

// without removes spans from data in place. A span may lie within another.
func without(data []byte, cuts []span) []byte {
	slices.SortFunc(cuts, func(a, b span) int { return a.from - b.from })
	kept, from := data[:0], 0
	for _, cut := range cuts {
		if cut.from >= from {
			kept, from = append(kept, data[from:cut.from]...), cut.to
		}
	}
	return append(kept, data[from:]...)
}
