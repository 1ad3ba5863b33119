package appdata

import "math/bits"

// Most app data is rows that differ only in their values. Where the text
// between a row's values equals that of a row already read, its keys are as
// distinct and its brackets as balanced, so only the values need reading.

// maxModelRow bounds the work of learning a row that no other resembles.
const maxModelRow = 4 << 10

// joint is the text of the model row before, between or after its values.
type joint struct {
	from, size int
	head, mask uint64 // its first eight bytes or fewer, and which of a word's those are
}

// readRows takes the elements after src[from:to] that are laid out like it,
// and returns the offset after the last. That element must be valid JSON
// without a repeated key, as those taken then are.
func (s *scanner) readRows(from, to int) int {
	src, size := s.src, to-from
	if size > maxModelRow || len(src)-to < 3*size+32 || src[to] != ',' {
		return to
	}
	s.joints = jointsOf(s.joints[:0], src, from, to)
	reached, rows := to, 0
	for ; src[to] == ','; rows++ {
		var alike bool
		if reached, alike = matchRow(src, skipSpace(src, to+1), s.joints); !alike {
			break
		}
		to = reached
	}
	// Irregular data is tried ever more rarely, and no text is tried twice.
	if s.rowPause = 4*s.rowPause + 2*size; rows >= 3 {
		s.rowPause = 0
	}
	s.rowsFrom = reached + s.rowPause
	return to
}

var layout = byteSet("{}[],: \t\r\n")

func jointsOf(joints []joint, src string, from, to int) []joint {
	add := func(end int) {
		mask := ^uint64(0) >> (64 - 8*min(end-from, 8))
		joints = append(joints, joint{from, end - from, load(src, from) & mask, mask})
	}
	for i := from; i < to; i++ {
		if layout[src[i]] {
			continue
		}
		end := scalarEnd(src, i)
		if src[i] == '"' {
			end = stringEnd(src, i+1)
		}
		if src[skipSpace(src, end)] != ':' {
			add(i)
			from = end
		}
		i = end - 1
	}
	add(to)
	return joints
}

// matchRow reports whether the text at i is values between those joints, and
// how far it read. It stays clear of the end of src, which is readPlain's to judge.
func matchRow(src string, i int, joints []joint) (reached int, alike bool) {
	limit := len(src) - 16
	for n := range joints {
		j := &joints[n]
		if i+j.size >= limit || load(src, i)&j.mask != j.head {
			return i, false
		}
		for rest := j.size - 8; rest > 0; rest -= 8 {
			if load(src, i+rest) != load(src, j.from+rest) {
				return i, false
			}
		}
		if i += j.size; n == len(joints)-1 {
			break
		}
		// A call would cost as much as the usual value, a string without escapes.
		end := i + 1
		if src[i] == '"' {
			for ; end < limit; end += 8 {
				if found := specials(load(src, end)); found != 0 {
					end += bits.TrailingZeros64(found) >> 3
					break
				}
			}
			if src[end] == '"' {
				i = end + 1
				continue
			}
			end = stringEnd(src, end)
		} else {
			end = scalarEnd(src, i)
		}
		if end <= i {
			return i, false
		}
		i = end
	}
	return i, true
}
