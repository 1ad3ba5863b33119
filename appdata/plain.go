package appdata

import "math/bits"

// readPlain is the grammar's fast lane. It takes tokens for as long as they need
// no judgement, and stops before any other: readToken accepts all that
// this does, and would do the same with it. It is one function because a call
// for each token would cost a third of its speed.
func (s *scanner) readPlain() {
	src, i, expect := s.src, s.pos, s.expect
	shift, start := s.outAt(0), i
	inObject := len(s.stack) > 0 && s.top().closer == '}'
	// This leaves room to load a word at a token, and to judge what follows one.
	limit := len(src) - 9
scan:
	for {
		switch expect {
		case wantFirstKey, wantKey:
			if i = skipSpace(src, i); i >= limit {
				break scan
			}
			if c := src[i]; c == '"' {
				// A short key is its own hash.
				hash := load(src, i+1)
				n := bits.TrailingZeros64(specials(hash)) >> 3
				end := i + 1 + n
				if hash &= 1<<(8*n&63) - 1; n == 8 {
					end = plainEnd(src, end)
					hash = hashKey(src, i+1, end)
				}
				if end >= limit || src[end:end+2] != `":` {
					break scan
				}
				s.keys = append(s.keys, key{hash, i + shift, i})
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
				for end = i + 1; end < limit; end += 8 {
					if found := specials(load(src, end)); found != 0 {
						end += bits.TrailingZeros64(found) >> 3
						break
					}
				}
				if src[end] == '"' {
					end++
				} else if end = stringEnd(src, end); end == 0 {
					break scan
				}
				if end >= limit || src[end:end+2] != `,"` && !endsText(src, end, inObject, '"') {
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
			case '1', '2', '3', '4', '5', '6', '7', '8', '9':
				if end = digitsEnd(src, i+1); end < limit && src[end] != ',' {
					end = numberEnd(src, i)
				}
				if end == i || end >= limit || !endsScalar(src, end, inObject) {
					break scan
				}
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
			// A row is a model only if this call has read all of it, and changed nothing.
			if row := f.out - shift; !inObject && i >= s.rowsFrom && row >= max(start, s.copied) {
				i = s.readRows(row, i)
			}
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
