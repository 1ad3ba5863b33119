package appdata

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// source is the reply so far. Its methods look ahead freely and note when they
// meet the end. Each step of the scanner first looks, then checks waiting, and
// only then changes anything. That rule is why chunking cannot alter a result.
type source struct {
	src    string
	final  bool // src is the whole reply
	ranOut bool // this step met the end of src
}

const eof = -1

// waiting reports that this step must be taken again with more input.
func (s *source) waiting() bool { return s.ranOut && !s.final }

// at returns the byte at i, or eof.
func (s *source) at(i int) rune {
	if i < len(s.src) {
		return rune(s.src[i])
	}
	s.ranOut = true
	return eof
}

// char returns the character at i and the offset after it.
func (s *source) char(i int) (r rune, next int) {
	if i < len(s.src) && s.src[i] < utf8.RuneSelf {
		return rune(s.src[i]), i + 1
	}
	if i >= len(s.src) || !utf8.FullRuneInString(s.src[i:]) {
		s.ranOut = true
		return eof, len(s.src)
	}
	r, size := utf8.DecodeRuneInString(s.src[i:])
	return r, i + size
}

// punct is char, with full-width punctuation read as its ASCII form.
func (s *source) punct(i int) (r rune, next int) {
	if i < len(s.src) && s.src[i] < utf8.RuneSelf {
		return rune(s.src[i]), i + 1
	}
	switch r, next = s.char(i); r {
	case '：', '，', '；', '｛', '｝', '［', '］':
		r -= '：' - ':'
	case '、':
		r = ','
	}
	return r, next
}

// before returns the character that ends at i.
func (s *source) before(i int) rune {
	r, _ := utf8.DecodeLastRuneInString(s.src[:i])
	return r
}

func (s *source) has(i int, literal string) bool {
	if i+len(literal) <= len(s.src) {
		return s.src[i:i+len(literal)] == literal
	}
	s.ranOut = s.ranOut || strings.HasPrefix(literal, s.src[min(i, len(s.src)):])
	return false
}

// hasFold is has, ignoring the case of ASCII letters.
func (s *source) hasFold(i int, literal string) bool {
	for k := range len(literal) {
		c, want := s.at(i+k), rune(literal[k])
		if c != want && (!isLetter(want) || c|0x20 != want|0x20) {
			return false
		}
	}
	return true
}

// space returns the offset after JSON white space.
func (s *source) space(i int) int {
	for isSpace(s.at(i)) {
		i++
	}
	return i
}

// blank returns the offset after white space and invisible characters.
func (s *source) blank(i int) int {
	for {
		if i < len(s.src) && s.src[i]-'!' <= '~'-'!' {
			return i
		}
		r, next := s.char(i)
		if !isSpace(r) && !isInvisible(r) {
			return i
		}
		i = next
	}
}

// repeats returns the offset after a run of c.
func (s *source) repeats(i int, c rune) int {
	for s.at(i) == c {
		i++
	}
	return i
}

// startsLine reports whether only indentation precedes i on its line.
func (s *source) startsLine(i int) bool {
	line := strings.TrimRight(s.src[:i], " \t")
	return line == "" || line == bom || line[len(line)-1] == '\n'
}

// breaksLine reports whether a line ends between two offsets.
func (s *source) breaksLine(from, to int) bool {
	return from < to && strings.IndexByte(s.src[from:to], '\n') >= 0
}

// lastMark returns the last byte before i that is not white space, or 0.
func (s *source) lastMark(i int) rune {
	for i--; i >= 0; i-- {
		if c := rune(s.src[i]); !isSpace(c) {
			return c
		}
	}
	return 0
}

const bom = "\ufeff"

func isSpace(r rune) bool  { return r == ' ' || r == '\n' || r == '\t' || r == '\r' }
func isDigit(r rune) bool  { return '0' <= r && r <= '9' }
func isLetter(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }
func isOpener(r rune) bool { return r == '{' || r == '[' }
func isCloser(r rune) bool { return r == '}' || r == ']' }

// isWord reports a letter or digit of any script.
func isWord(r rune) bool {
	if r < utf8.RuneSelf {
		return isLetter(r) || isDigit(r)
	}
	// The commonest Cyrillic letters and ideographs spare a table search.
	return 'А' <= r && r <= 'я' || '一' <= r && r <= '龥' || unicode.In(r, unicode.L, unicode.N, unicode.M)
}

func isInvisible(r rune) bool {
	return r == '\v' || r == '\f' || r >= utf8.RuneSelf && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r))
}

func byteSet(members string) (set [256]bool) {
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}

// skipTo returns the offset of the first byte from i on that is in the set.
func skipTo(text string, i int, set *[256]bool) int {
	for i < len(text) && !set[text[i]] {
		i++
	}
	return i
}

func containsAny(text string, set *[256]bool) bool { return skipTo(text, 0, set) < len(text) }
