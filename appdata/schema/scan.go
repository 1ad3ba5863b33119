package schema

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/bits"
	"strconv"
	"unicode/utf8"

	"github.com/appweft/appweft/appdata"
)

// The validation library recurses on depth, expands numbers exactly and keeps an
// error for each bad value, so all three are bounded before it sees them.
const (
	maxDepth  = 1000
	maxDigits = 1000 // of a number, and the size of its exponent
	maxValues = 1_000_000
)

var (
	errTooDeep   = fmt.Errorf("schema: JSON is nested more than %d deep: %w", maxDepth, appdata.ErrLimit)
	errHugeValue = fmt.Errorf("schema: a number has more than %d characters or an exponent beyond ±%[1]d: %w",
		maxDigits, appdata.ErrLimit)
	errTooMany = fmt.Errorf("schema: data that one pass cannot accept has more than %d values: %w", maxValues, appdata.ErrLimit)
)

// fail is the offset that a scanning method returns when it cannot go on.
const fail = -1

// scanner steps over JSON. Each method takes the offset at which something
// starts and returns the offset after it, or fail.
type scanner struct {
	data    []byte
	trusted bool // data is known to be well formed, so it needs no checking
	tooDeep bool // the scan stopped at maxDepth
	sawHuge bool // it checked a number that is beyond maxDigits
	values  int  // the members and items that it checked

	ends map[planAt]int // see checkOnce
}

// checkSyntax reports why data is not one JSON value within maxDepth.
func checkSyntax(data []byte) error { return (&scanner{data: data}).whole() }

// checkForLibrary also refuses what the library must not be given.
func checkForLibrary(data []byte) error {
	s := scanner{data: data}
	switch err := s.whole(); {
	case err != nil:
		return err
	case s.sawHuge:
		return errHugeValue
	case s.values > maxValues:
		return errTooMany
	}
	return nil
}

func (s *scanner) whole() error {
	data := s.data
	end := s.skip(s.space(0), 0)
	var found string
	switch {
	case s.tooDeep:
		return errTooDeep
	case !utf8.Valid(data):
		found = "bytes that are not UTF-8"
	case end == fail || s.space(end) != len(data):
		found = fmt.Sprint("a syntax error: ", json.Unmarshal(data, new(json.RawMessage)))
	default:
		return nil
	}
	return invalid(Problem{Expected: "JSON", Found: found})
}

// at returns the byte at i, or zero past either end.
func (s *scanner) at(i int) byte {
	if uint(i) < uint(len(s.data)) {
		return s.data[i]
	}
	return 0
}

func (s *scanner) space(i int) int {
	const blanks uint64 = 1<<' ' | 1<<'\n' | 1<<'\t' | 1<<'\r'
	d := s.data
	for uint(i) < uint(len(d)) && d[i] <= ' ' && blanks>>d[i]&1 != 0 {
		i++
	}
	return i
}

// skip steps over any value.
func (s *scanner) skip(i, depth int) int {
	switch s.at(i) {
	case '"':
		return s.str(i)
	case '{', '[':
		if s.trusted {
			return s.matchBracket(i, depth)
		}
		return s.skipContainer(i, depth)
	case 't':
		return s.word(i, "true")
	case 'f':
		return s.word(i, "false")
	case 'n':
		return s.word(i, "null")
	}
	return s.number(i)
}

func (s *scanner) skipContainer(i, depth int) int {
	closer := closerOf(s.data[i])
	i, more := s.enter(i, depth)
	for ; more; s.values++ {
		if closer == '}' {
			_, i = s.key(i)
		}
		if s.at(i) == '"' {
			i = s.str(i)
		} else {
			i = s.skip(i, depth+1)
		}
		i, more = s.next(i, closer)
	}
	return i
}

const ones, highs = 0x0101010101010101, 0x8080808080808080

// matchBracket steps over a well-formed container without reading its tokens. It
// looks for brackets eight bytes at a time, and counts quotes to tell whether one
// is inside a string.
func (s *scanner) matchBracket(i, depth int) int {
	var quotes uint64 // has an odd number of bits set inside a string
	for d, outer := s.data, depth; uint(i) < uint(len(d)); i++ {
		for idle := 0; idle < 6 && i+8 <= len(d); i += 8 { // leave a long string to closingQuote
			w := binary.LittleEndian.Uint64(d[i : i+8])
			low, ascii := w&^highs, highs&^w
			quote := ascii &^ ((low ^ ones*'"') + ones*0x7f)
			// Setting one bit turns [ \ ] into { | }, which are neighbours.
			low |= ones * 0x20
			if stop := ascii & (low + ones*(0x80-'{')) &^ (low + ones*(0x80-'~')); stop != 0 {
				quotes ^= quote & (stop - 1)
				i += bits.TrailingZeros64(stop) / 8
				break
			}
			quotes ^= quote
			if idle++; quote != 0 {
				idle = 0
			}
		}
		switch c := s.at(i); {
		case bits.OnesCount64(quotes)%2 == 1:
			if i, quotes = s.closingQuote(i), 0; i == fail {
				return fail
			}
			i--
		case c == '"':
			quotes = 1
		case c == '{' || c == '[':
			if depth++; depth > maxDepth {
				return fail
			}
		case c == '}' || c == ']':
			if depth--; depth == outer {
				return i + 1
			}
		}
	}
	return fail
}

func closerOf(opener byte) byte { return opener + ('}' - '{') } // holds for '[' too

// enter steps into a container. It returns where the first child starts or, if
// there is none, where the container ends.
func (s *scanner) enter(i, depth int) (_ int, more bool) {
	if depth >= maxDepth {
		s.tooDeep = true
		return fail, false
	}
	closer := closerOf(s.data[i])
	if i = s.space(i + 1); s.at(i) == closer {
		return i + 1, false
	}
	return i, true
}

// next is enter for the children after the first. It passes fail on.
func (s *scanner) next(i int, closer byte) (_ int, more bool) {
	i = s.space(i)
	switch s.at(i) {
	case ',':
		return s.space(i + 1), true
	case closer:
		return i + 1, false
	}
	return fail, false
}

// key returns where a member's key ends and where its value starts.
func (s *scanner) key(i int) (end, value int) {
	if s.at(i) != '"' {
		return fail, fail
	}
	end = s.str(i)
	if i = s.space(end); s.at(i) != ':' {
		return fail, fail
	}
	return end, s.space(i + 1)
}

func (s *scanner) word(i int, word string) int {
	if end := i + len(word); end <= len(s.data) && string(s.data[i:end]) == word {
		return end
	}
	return fail
}

// str steps over a string, eight bytes at a time.
func (s *scanner) str(i int) int {
	d, long := s.data, i+32
	for i++; i < len(d); {
		if i+8 <= len(d) {
			w := binary.LittleEndian.Uint64(d[i:])
			// The lowest bit set marks the first quote, backslash or control byte.
			stop := (((w ^ (ones * '"')) - ones) | ((w ^ (ones * '\\')) - ones) | (w - ones*' ')) &^ w & highs
			if stop == 0 {
				if i += 8; i > long && s.trusted {
					return s.closingQuote(i)
				}
				continue
			}
			i += bits.TrailingZeros64(stop) / 8
		}
		switch c := d[i]; {
		case c == '"':
			return i + 1
		case c == '\\':
			if i = s.escape(i); i == fail {
				return fail
			}
		case c < ' ':
			return fail
		default:
			i++
		}
	}
	return fail
}

// closingQuote finds the end of a well-formed string from inside it.
func (s *scanner) closingQuote(i int) int {
	for {
		n := bytes.IndexByte(s.data[i:], '"')
		if n < 0 {
			return fail
		}
		i += n + 1
		slashes := 0
		for s.data[i-2-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return i
		}
	}
}

func (s *scanner) escape(i int) int {
	switch s.at(i + 1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 2
	case 'u':
		for j := i + 2; j < i+6; j++ {
			if c := s.at(j); !isDigit(c) && (c|0x20)-'a' > 'f'-'a' {
				return fail
			}
		}
		return i + 6
	}
	return fail
}

func (s *scanner) number(i int) int {
	start := i
	if s.at(i) == '-' {
		i++
	}
	if s.at(i) == '0' {
		i++
	} else {
		i = s.digits(i)
	}
	if s.at(i) == '.' {
		i = s.digits(i + 1)
	}
	exponent := s.at(i)|0x20 == 'e'
	if exponent {
		if i++; s.at(i) == '+' || s.at(i) == '-' {
			i++
		}
		i = s.digits(i)
	}
	if i != fail && (exponent || i-start > maxDigits) && isHuge(s.data[start:i]) {
		s.sawHuge = true
	}
	return i
}

// isHuge reports a number that would cost too much to expand exactly.
func isHuge(number []byte) bool {
	if len(number) > maxDigits {
		return true
	}
	for i, c := range number {
		if c > '9' { // e or E
			exponent, err := strconv.Atoi(string(number[i+1:]))
			return err != nil || exponent > maxDigits || exponent < -maxDigits
		}
	}
	return false
}

// digits steps over one digit or more.
func (s *scanner) digits(i int) int {
	if !isDigit(s.at(i)) {
		return fail
	}
	for isDigit(s.at(i)) {
		i++
	}
	return i
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// unquote returns the content of a well-formed string, without copying it
// unless it has escapes.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var s string
	_ = json.Unmarshal(quoted, &s) // a well-formed string always decodes
	return []byte(s)
}
