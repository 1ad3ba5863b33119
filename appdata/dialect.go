package appdata

import "unicode/utf8"

// A model that writes Python or JavaScript for JSON damages every token in the
// same simple way. These are the fast lane's shortcuts for such tokens. Each
// returns the offset after the token, or i to leave it to readToken.

func (s *scanner) dialectKey(i, limit int) int {
	src, out := s.src, s.outAt(i)
	if src[i] == '\'' {
		end := skipTo(src, i+1, &asciiStops)
		if end >= limit || src[end] != '\'' || src[end+1] != ':' {
			return i
		}
		s.keys = append(s.keys, key{hashKey(src, i+1, end), out, i})
		s.requote(i, end)
		return end + 2
	}
	end := nameEnd(src, i)
	if end == i || end >= limit || src[end] != ':' || rune(src[i]) == s.markers.end.initial || s.markers.starts[src[i]] {
		return i
	}
	s.keys = append(s.keys, key{hashKey(src, i, end), out, i})
	s.note(fixUnquotedKey, i)
	s.flush(i)
	s.out = append(append(append(s.out, '"'), src[i:end]...), '"')
	s.copied, s.bareKeys = end, true
	return end + 1
}

// dialectValue keeps the length of its token, so output offsets do not shift.
func (s *scanner) dialectValue(i, limit int, inObject bool) int {
	src := s.src
	if src[i] == '\'' {
		end := skipTo(src, i+1, &asciiStops)
		if end+1 >= limit || src[end] != '\'' || !endsText(src, end+1, inObject, '\'') {
			return i
		}
		s.requote(i, end)
		return end + 1
	}
	end := nameEnd(src, i)
	if end == i || end >= limit || !endsScalar(src, end, inObject) {
		return i
	}
	value := literal(src[i:end])
	if len(value) != end-i {
		return i
	}
	s.pos = i
	s.mend(fixLiteral, end, value)
	return end
}

// requote turns the single quotes at two offsets into double ones.
func (s *scanner) requote(first, last int) {
	s.note(fixQuoteStyle, first)
	s.flush(last + 1)
	s.out[s.outAt(first)], s.out[s.outAt(last)] = '"', '"'
}

var nameBytes = byteSet("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")

// nameEnd returns the offset after the letters, digits and underscores at i.
func nameEnd(src string, i int) int {
	for i < len(src) {
		if nameBytes[src[i]] {
			i++
			continue
		}
		if src[i] < utf8.RuneSelf {
			break
		}
		r, size := utf8.DecodeRuneInString(src[i:])
		if !isWord(r) {
			break
		}
		i += size
	}
	return i
}

// startsName reports an unquoted key at i, after at most one space.
func startsName(src string, i int) bool {
	if src[i] == ' ' {
		i++
	}
	end := nameEnd(src, i)
	return end > i && end < min(i+keyLimit, len(src)-2) && src[end] == ':' && src[end+1] != '/'
}
