package appdata

import "encoding/binary"

// The states of a UTF-8 reader (RFC 3629, section 4). Each is also the place,
// in a row of utf8Steps, of the six bits that name the next state.
const (
	invalid = 6 * iota // zero, so that every step not listed leads here and stays
	whole
	needsOne
	needsTwo
	needsThree
	afterE0 // these four narrow the range of the second byte
	afterED
	afterF0
	afterF4
)

var utf8Steps = func() (rows [256]uint64) {
	for _, step := range [...]struct{ from, first, last, to uint64 }{
		{whole, 0x00, 0x7f, whole},
		{whole, 0xc2, 0xdf, needsOne},
		{whole, 0xe0, 0xe0, afterE0},
		{whole, 0xe1, 0xec, needsTwo},
		{whole, 0xed, 0xed, afterED},
		{whole, 0xee, 0xef, needsTwo},
		{whole, 0xf0, 0xf0, afterF0},
		{whole, 0xf1, 0xf3, needsThree},
		{whole, 0xf4, 0xf4, afterF4},
		{needsOne, 0x80, 0xbf, whole},
		{needsTwo, 0x80, 0xbf, needsOne},
		{needsThree, 0x80, 0xbf, needsTwo},
		{afterE0, 0xa0, 0xbf, needsOne},
		{afterED, 0x80, 0x9f, needsOne},
		{afterF0, 0x90, 0xbf, needsTwo},
		{afterF4, 0x80, 0x8f, needsTwo},
	} {
		for c := step.first; c <= step.last; c++ {
			rows[c] |= step.to << step.from
		}
	}
	return rows
}()

// validUTF8 is utf8.Valid without a branch for each character. On non-Latin
// text those branches cost more than all the rest of Parse.
func validUTF8(data []byte) bool {
	state := uint64(whole)
	step := func(c byte) { state = utf8Steps[c] >> (state & 63) }
	le := binary.LittleEndian
	for ; len(data) >= 32; data = data[32:] {
		if (le.Uint64(data)|le.Uint64(data[8:])|le.Uint64(data[16:])|le.Uint64(data[24:]))&highBits == 0 {
			step(0) // one ASCII byte has the effect of many
			continue
		}
		for b := data[:32]; len(b) >= 4; b = b[4:] {
			step(b[0])
			step(b[1])
			step(b[2])
			step(b[3])
		}
	}
	for _, c := range data {
		step(c)
	}
	return state&63 == whole
}
