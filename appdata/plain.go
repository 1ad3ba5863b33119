package appdata

import "math/bits"

// readPlain is the grammar's fast lane. It takes tokens for as long as they need
// no judgement, and stops before any other: readToken accepts all that
// this does, and would do the same with it. It is one function because a call
// for each token would cost a third of its speed.
func (s *scanner) readPlain() {
	src, i, expect := s.src, s.pos, s.expect
	shift := s.outAt(0)
	inObject := len(s.stack) > 0 && s.top().closer == '}'
	// Each token is judged by up to three bytes after it.
	limit := len(src) - 3
scan:
	for {
		switch expect {
		case wantFirstKey, wantKey:
			if i = skipSpace(src, i); i >= limit {
				break scan
			}
			if c := src[i]; c == '"' {
				end := plainEnd(src, i+1)
				if end >= limit || src[end] != '"' || src[end+1] != ':' {
					break scan
				}
				s.keys = append(s.keys, key{hashKey(src, i+1, end), i + shift, i})
				i = end + 2
			} else if c == '}' && expect == wantFirstKey {
				expect = wantCloser
				continue
			} else if next := s.dialectKey(i, limit); next > i {
				i, shift = next, s.outAt(0)
			} else {
				break scan
			}
			expect = wantValue
			fallthrough

		case wantValue, wantFirstElement, wantElement:
			if i = skipSpace(src, i); i >= limit {
				break scan
			}
			end := 0
			switch c := src[i]; c {
			case '"':
				end = plainEnd(src, i+1)
				for end < limit && src[end] == '\\' {
					size := escapeSize(src[end:])
					if size == 0 {
						break scan
					}
					end = plainEnd(src, end+size)
				}
				if end++; end >= limit || src[end-1] != '"' || !endsText(src, end, inObject, '"') {
					break scan
				}
			case '{', '[':
				if len(s.stack) >= s.maxDepth {
					break scan
				}
				f := frame{closer: c + 2, out: i + shift, keys: len(s.keys)}
				s.stack = append(s.stack, f)
				i, expect, inObject = i+1, f.first(), c == '{'
				continue
			case ']':
				if expect != wantFirstElement {
					break scan
				}
				expect = wantCloser
				continue
			default:
				if end = scalarEnd(src, i); end == i {
					if end = s.dialectValue(i, limit, inObject); end == i {
						break scan
					}
				} else if end >= limit || !endsScalar(src, end, inObject) {
					break scan
				}
			}
			i, expect = end, wantComma
			s.good, s.goodDepth = i+shift, len(s.stack)
			fallthrough

		case wantComma:
			if i = skipSpace(src, i); i >= limit {
				break scan
			}
			if src[i] == ',' {
				i, expect = i+1, wantElement
				if inObject {
					expect = wantKey
				}
				continue
			}
			fallthrough

		case wantCloser:
			depth := len(s.stack) - 1
			f := &s.stack[depth]
			if src[i] != f.closer || f.oddity != 0 || depth == 0 || inObject && s.mayRepeat(s.keys[f.keys:]) {
				if expect == wantCloser {
					expect = f.first()
				}
				break scan
			}
			s.keys, s.stack = s.keys[:f.keys], s.stack[:depth]
			i, expect, inObject = i+1, wantComma, s.stack[depth-1].closer == '}'
			s.good, s.goodDepth = i+shift, depth

		default:
			break scan
		}
	}
	s.pos, s.expect = i, expect
}

// endsText reports that what follows a quote, at i, shows it to be the closing
// one: in an object, a comma alone could go on with a sentence.
func endsText(src string, i int, inObject bool, quote byte) bool {
	if src[i] != ',' {
		return endsValue(src, i)
	}
	c := src[i+1]
	return c == quote || !inObject || c == '\n' || c == ' ' && src[i+2] == quote || c == '\r' && src[i+2] == '\n' || c == '}' || startsName(src, i+1)
}

// endsScalar reports that a number or literal cannot go on at i, as 1,200 does.
func endsScalar(src string, i int, inObject bool) bool {
	if src[i] != ',' {
		return endsValue(src, i)
	}
	return !inObject || src[i+1]-'0' > 9
}

func endsValue(src string, i int) bool {
	c := src[i]
	return c == '}' || c == ']' || c == '\n' || c == '\r' && src[i+1] == '\n'
}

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

// plainEnd returns the offset of the first quote, backslash or control
// character from i on. It tests eight bytes at a time.
func plainEnd(text string, i int) int {
	for ; i+8 <= len(text); i += 8 {
		w := load(text, i)
		// Flipping bit 1 turns the quote into 0x20 and keeps controls below it.
		low, backslash := w^2*eachByte, w^'\\'*eachByte
		if found := ((low - 0x21*eachByte) | (backslash - eachByte)) &^ w & highBits; found != 0 {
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
