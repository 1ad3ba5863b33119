package appdata

import (
	"math/bits"
	"math/rand/v2"
	"slices"
)

// key is a member of an object that is still open.
type key struct {
	hash    uint64
	out, at int // where it begins in the output and in the reply
}

const golden = 0x9e3779b97f4a7c15 // multiplying by it spreads bits well

// hashKey mixes the length and both ends of text[from:to]. Different hashes
// prove keys different; equal ones are settled by comparing the keys.
func hashKey(text string, from, to int) uint64 {
	n := to - from
	switch {
	case n >= 8:
		return load(text, from)*golden + load(text, to-8) + uint64(n)
	case from+8 <= len(text):
		return load(text, from) & (1<<(8*n&63) - 1)
	}
	var hash uint64
	for i := to - 1; i >= from; i-- {
		hash = hash<<8 | uint64(text[i])
	}
	return hash
}

// finishedKeys returns the keys at a depth of the stack whose values are whole
// or have something whole in them.
func (s *scanner) finishedKeys(depth int) []key {
	keys := s.keys
	if depth+1 < len(s.stack) {
		keys = keys[:s.stack[depth+1].keys]
	}
	keys = keys[s.stack[depth].keys:]
	if n := len(keys); n > 0 && keys[n-1].out >= s.good {
		keys = keys[:n-1]
	}
	return keys
}

// mayRepeat reports whether two keys have the same hash.
func (s *scanner) mayRepeat(keys []key) bool {
	if len(keys) > 24 {
		return s.mayRepeatAmongMany(keys)
	}
	var seen uint64 // one bit for each hash, to spare most comparisons
	for i := range keys {
		hash := keys[i].hash
		bit := uint64(1) << (hash * golden >> 58)
		for j := 0; seen&bit != 0 && j < i; j++ {
			if keys[j].hash == hash {
				return true
			}
		}
		seen |= bit
	}
	return false
}

// scatter is random so that no input can be made to crowd one slot.
var scatter = rand.Uint64() | 1

func (s *scanner) mayRepeatAmongMany(keys []key) bool {
	width := bits.Len(uint(2 * len(keys)))
	s.table = slices.Grow(s.table[:0], 1<<width)[:1<<width]
	clear(s.table)
	for _, k := range keys {
		high, low := bits.Mul64(k.hash, scatter)
		mark := high ^ low | 1
		slot := int(mark * scatter >> (64 - width))
		for ; s.table[slot] != 0; slot = (slot + 1) & (len(s.table) - 1) {
			if s.table[slot] == mark {
				return true
			}
		}
		s.table[slot] = mark
	}
	return false
}

// dropRepeats appends a cut and a note for each member that a later one of
// the same object overrides.
func (s *scanner) dropRepeats(keys []key, cuts []span, notes []note) ([]span, []note) {
	if !s.mayRepeat(keys) {
		return cuts, notes
	}
	latest := make(map[string]int)
	for i, k := range keys {
		name := s.keyName(k)
		if earlier, ok := latest[name]; ok {
			cuts = append(cuts, span{keys[earlier].out, keys[earlier+1].out})
			notes = append(notes, newNote(fixRepeatedKey, k.at))
		}
		latest[name] = i
	}
	return cuts, notes
}

// keyName returns a key as a JSON decoder would see it.
func (s *scanner) keyName(k key) string {
	if k.out < len(s.out) {
		return unescape(stringContent(s.out[k.out:]))
	}
	return unescape(stringContent(s.src[s.copied+k.out-len(s.out):]))
}

// stringContent returns what is between the quotes of the JSON string that
// begins text.
func stringContent[T string | []byte](text T) string {
	end := 1
	for ; text[end] != '"'; end++ {
		if text[end] == '\\' {
			end++
		}
	}
	return string(text[1:end])
}
