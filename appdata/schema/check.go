package schema

import (
	"bytes"
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// accepts is the one-pass check. True proves that the library would accept
// data; false proves nothing. Trusted data is known to be well-formed JSON.
//
// Every occurrence of a repeated key must pass, so the last one, which the
// library keeps, does.
func (p *plan) accepts(data []byte, trusted bool) bool {
	if p != nil && p.deferred {
		return false // the caller asks the library anyway
	}
	s := scanner{data: data, trusted: trusted}
	end := s.check(p, s.space(0), 0)
	return end != fail && s.space(end) == len(data) && (trusted || utf8.Valid(data))
}

// check steps over the value at i if it passes p.
func (s *scanner) check(p *plan, i, depth int) int {
	kind := kindAt[s.at(i)]
	switch {
	case p == nil || p.free&kind != 0:
		return s.skip(i, depth)
	case p.once && kind&(kindObject|kindArray) != 0:
		return s.checkOnce(p, i, depth)
	}
	return s.checkValue(p, i, depth)
}

func (s *scanner) checkValue(p *plan, i, depth int) int {
	kind := kindAt[s.at(i)]
	switch {
	case p.deferred:
		end := s.skip(i, depth)
		if end == fail || !libraryAccepts(p.src, s.data[i:end]) {
			return fail
		}
		return end
	case !p.kinds.admits(kind):
		return fail
	}
	end := s.checkChoices(p, i, depth)
	if end == fail {
		return fail
	}
	switch {
	case end != i && p.own&kind == 0: // the choices have read it, and nothing is left to test
	case kind == kindObject:
		end = s.checkObject(p, i, depth)
	case kind == kindArray:
		end = s.checkArray(p, i, depth)
	default:
		end = s.skip(i, depth)
	}
	if end == fail || !p.acceptsText(kind, s.data[i:end]) {
		return fail
	}
	return end
}

func libraryAccepts(sch *jsonschema.Schema, raw []byte) bool {
	if checkForLibrary(raw) != nil {
		return false
	}
	v, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	return err == nil && sch.Validate(v) == nil
}

// checkChoices applies allOf and anyOf. It returns i if there are none.
func (s *scanner) checkChoices(p *plan, i, depth int) int {
	end := i
	for _, sub := range p.allOf {
		if end = s.check(sub, i, depth); end == fail {
			return fail
		}
	}
	for _, choices := range p.anyOf {
		end = fail
		for n := 0; n < len(choices) && end == fail; n++ {
			end = s.check(choices[n], i, depth)
		}
		if end == fail {
			return fail
		}
	}
	return end
}

func (s *scanner) checkObject(p *plan, i, depth int) int {
	var seen uint64
	count := 0
	i, more := s.enter(i, depth)
	for ; more; count++ {
		end, start := s.key(i)
		if end == fail {
			return fail
		}
		key := s.data[i:end]
		sub, declared := p.others, false
		if n := p.lookup(key); n >= 0 {
			seen |= 1 << n
			if declared = p.props[n].declared; declared {
				sub = p.props[n].plan
			}
		}
		for _, pattern := range p.patterns {
			if !pattern.re.MatchString(string(unquote(key))) {
				continue
			}
			if s.check(pattern.plan, start, depth+1) == fail {
				return fail
			}
			if !declared {
				sub = nil
			}
		}
		i, more = s.next(s.check(sub, start, depth+1), '}')
	}
	if seen&p.required != p.required || !within(count, nil, p.src.MaxProperties) {
		return fail
	}
	return i
}

// lookup returns the index in props of a quoted key, or -1.
func (p *plan) lookup(key []byte) int {
	if len(p.props) <= 12 { // a short list is faster than hashing
		for n := range p.props {
			if name := p.props[n].quoted; len(name) == len(key) && name[1] == key[1] && name == string(key) {
				return n
			}
		}
	}
	if n, ok := p.byName[string(unquote(key))]; ok {
		return n
	}
	return -1
}

func (s *scanner) checkArray(p *plan, i, depth int) int {
	count := 0
	i, more := s.enter(i, depth)
	for ; more; count++ {
		sub := p.items
		if count < len(p.prefix) {
			sub = p.prefix[count]
		}
		i, more = s.next(s.check(sub, i, depth+1), ']')
	}
	if !within(count, p.src.MinItems, p.src.MaxItems) {
		return fail
	}
	return i
}

func within(n int, lo, hi *int) bool { return (lo == nil || n >= *lo) && (hi == nil || n <= *hi) }

// acceptsText applies the keywords that look at a value as a whole.
func (p *plan) acceptsText(kind kinds, raw []byte) bool {
	for _, enum := range p.enums {
		if !listed(enum, raw) {
			// It may be a member in another spelling, such as 1.0 for 1.
			respelled := kind != kindString || bytes.IndexByte(raw, '\\') >= 0
			return respelled && libraryAccepts(p.src, raw)
		}
	}
	switch kind {
	case kindString:
		return p.own&kindString == 0 || p.acceptsString(unquote(raw))
	case kindNumber:
		return !isHuge(raw) && p.acceptsNumber(raw)
	}
	return true
}

func listed(sorted []string, raw []byte) bool {
	if len(sorted) <= 16 {
		return slices.ContainsFunc(sorted, func(s string) bool { return s == string(raw) })
	}
	_, found := slices.BinarySearch(sorted, string(raw))
	return found
}

func (p *plan) acceptsString(text []byte) bool {
	sch := p.src
	// A character takes one to four bytes, which often settles the length.
	if !within((len(text)+3)/4, sch.MinLength, nil) || !within(len(text), nil, sch.MaxLength) {
		if !within(utf8.RuneCount(text), sch.MinLength, sch.MaxLength) {
			return false
		}
	}
	return (sch.Pattern == nil || sch.Pattern.MatchString(string(text))) &&
		(sch.Format == nil || sch.Format.Validate(string(text)) == nil)
}

func (p *plan) acceptsNumber(raw []byte) bool {
	if p.kinds&kindNumber == 0 && !isPlainInteger(raw) && !exact(raw).IsInt() {
		return false
	}
	if len(p.bounds) > 0 {
		// Rounding keeps order, so floats that differ compare as the numbers do.
		approx, _ := strconv.ParseFloat(string(raw), 64)
		for _, b := range p.bounds {
			sign := cmp.Compare(approx, b.approx)
			if sign == 0 && (len(raw) > 15 || !isPlainInteger(raw) || !b.limit.IsInt()) {
				sign = exact(raw).Cmp(b.limit)
			}
			if sign < b.lo || sign > b.hi {
				return false
			}
		}
	}
	return p.src.MultipleOf == nil || new(big.Rat).Quo(exact(raw), p.src.MultipleOf).IsInt()
}

func isPlainInteger(number []byte) bool {
	return !slices.ContainsFunc(number, func(c byte) bool { return c == '.' || c > '9' })
}

// exact returns the value of a number that is not huge.
func exact(number []byte) *big.Rat {
	r, _ := new(big.Rat).SetString(string(number))
	return r
}

// plainInteger respells 1.0 and 1e3 as digits, and leaves other numbers alone.
func plainInteger(number []byte) []byte {
	if !isPlainInteger(number) && !isHuge(number) {
		if r := exact(number); r.IsInt() {
			return r.Num().Append(nil, 10)
		}
	}
	return number
}
