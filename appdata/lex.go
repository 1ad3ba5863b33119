package appdata

import "math/bits"

// load returns eight bytes of text as one word, which compiles to a single move.
func load(text string, i int) uint64 {
	b := text[i : i+8]
	return uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
		uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
}

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

// specials sets the high bit of the first quote, backslash or control character
// among eight bytes. Bits above that one mean nothing.
func specials(w uint64) uint64 {
	// Flipping bit 1 turns the quote into 0x20 and keeps controls below it.
	low, backslash := w^2*eachByte, w^'\\'*eachByte
	return ((low - 0x21*eachByte) | (backslash - eachByte)) &^ w & highBits
}

// plainEnd returns the offset of the first quote, backslash or control
// character from i on. It tests eight bytes at a time.
func plainEnd(text string, i int) int {
	for ; i+8 <= len(text); i += 8 {
		if found := specials(load(text, i)); found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}

func skipSpace(text string, i int) int {
	if i < len(text) && text[i] > ' ' {
		return i
	}
	return skipIndent(text, i)
}

func skipIndent(text string, i int) int {
	for i < len(text) && isSpace(rune(text[i])) {
		if i++; i+8 <= len(text) {
			i += bits.TrailingZeros64(load(text, i)^' '*eachByte) >> 3
		}
	}
	return i
}

// scalarEnd returns the offset after the JSON number, true, false or null at
// i, or i if there is none.
func scalarEnd(text string, i int) int {
	switch rest := text[i:]; {
	case len(rest) > 0 && rest[0] <= '9':
		return numberEnd(text, i)
	case len(rest) >= 4 && (rest[:4] == "true" || rest[:4] == "null"):
		return i + 4
	case len(rest) >= 5 && rest[:5] == "false":
		return i + 5
	}
	return i
}

func numberEnd(text string, start int) int {
	i := start
	if text[i] == '-' {
		i++
	}
	end := digitsEnd(text, i)
	if end == i || text[i] == '0' && end > i+1 {
		return start
	}
	if end < len(text) && text[end] == '.' {
		if i, end = end+1, digitsEnd(text, end+1); end == i {
			return start
		}
	}
	if end < len(text) && text[end]|0x20 == 'e' {
		if i = end + 1; i < len(text) && (text[i] == '+' || text[i] == '-') {
			i++
		}
		if end = digitsEnd(text, i); end == i {
			return start
		}
	}
	return end
}

func digitsEnd(text string, i int) int {
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return i
}

// stringEnd returns the offset after the quote that closes a JSON string, from
// offset i within it, or 0 if the string is unfinished or not valid.
func stringEnd(text string, i int) int {
	for i = plainEnd(text, i); i < len(text) && text[i] == '\\'; {
		size := escapeSize(text[i:])
		if size == 0 {
			return 0
		}
		i = plainEnd(text, i+size)
	}
	if i == len(text) || text[i] != '"' {
		return 0
	}
	return i + 1
}
