package appdata

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Markers are the literal texts before and after a block's JSON. A parser also
// accepts them with other spacing, case or escaping, as a repair.
type Markers struct {
	Open  string `json:"open"`
	Close string `json:"close"`
}

// DefaultMarkers returns <!--APP_DATA: and :END_APP_DATA-->.
func DefaultMarkers() Markers { return Markers{"<!--APP_DATA:", ":END_APP_DATA-->"} }

// WorkflowMarkers returns <!--WORKFLOW_JSON: and :END_WORKFLOW-->, which
// workflow builders use.
func WorkflowMarkers() Markers { return Markers{"<!--WORKFLOW_JSON:", ":END_WORKFLOW-->"} }

// marker is a name between punctuation: "<!--", APP DATA, ":".
type marker struct {
	text, lead, trail string
	words             []string
	initial           rune // the first letter of the name
}

type markerSet struct {
	open, end  marker
	vocabulary []string // the words that a misremembered end marker is made of
	// Bytes worth a closer look.
	textStops [256]bool // in visible text
	lateStops [256]bool // in text after a block whose end marker may yet come
	starts    [256]bool // in a block
	wake      [256]bool // see Stream
}

func newMarkerSet(m Markers) (markerSet, error) {
	open, openErr := newMarker("Open", m.Open)
	end, endErr := newMarker("Close", m.Close)
	if err := cmp.Or(openErr, endErr); err != nil {
		return markerSet{}, err
	}
	if len(open.words) == 0 || strings.HasPrefix(strings.ToLower(m.Close), strings.ToLower(m.Open)) {
		return markerSet{}, errors.New("appdata: Markers.Open must have a name and must not begin Markers.Close")
	}
	vocabulary := slices.Concat(end.words, open.words)
	slices.SortFunc(vocabulary, func(a, b string) int { return len(b) - len(a) })
	return markerSet{
		open: open, end: end, vocabulary: vocabulary,
		textStops: byteSet(m.Open[:1] + "&\\`~"),
		lateStops: byteSet(m.Open[:1] + m.Close[:1] + "&\\`~"),
		starts:    byteSet(m.Open[:1] + m.Close[:1] + (end.trail + ":")[:1] + "&\\"),
		wake:      byteSet("}]" + m.Close[len(m.Close)-1:]),
	}, nil
}

func newMarker(field, text string) (marker, error) {
	if text == "" || strings.TrimSpace(text) != text || strings.ContainsAny(text, "\"\\`\r\n") {
		return marker{}, fmt.Errorf("appdata: Markers.%s must be one line of text without quotes, backslashes or outer spaces", field)
	}
	inName := func(r rune) bool { return isLetter(r) || isDigit(r) }
	first, last := strings.IndexFunc(text, inName), strings.LastIndexFunc(text, inName)
	if first < 0 {
		return marker{text: text, trail: text}, nil
	}
	return marker{
		text:    text,
		initial: rune(text[first]),
		lead:    strings.TrimSpace(text[:first]),
		words:   strings.FieldsFunc(text[first:last+1], func(r rune) bool { return r == '_' || r == '-' || r == ' ' }),
		trail:   strings.TrimSpace(text[last+1:]),
	}, nil
}

// opening is how much of an opening marker stands at some offset.
type opening int

const (
	notOpening   opening = iota
	partOpening          // the reply ends within its name
	namedOpening         // it lacks the punctuation after its name
	fullOpening
)

func (s *scanner) openingAt(i int) (next int, found opening) {
	m := &s.markers.open
	if c := s.at(i); c == eof || !s.markers.starts[c] {
		return i, notOpening
	}
	if s.has(i, m.text) {
		return i + len(m.text), fullOpening
	}
	j, ok := s.symbols(i, m.lead)
	if !ok || m.lead == "" && s.at(i) != rune(m.text[0]) {
		return i, notOpening
	}
	if j = s.space(j); m.lead != "" {
		j = s.affix(j, m.words[0])
	}
	name := j
	for _, word := range m.words {
		if j > name {
			j = s.wordGap(j)
		}
		if !s.hasFold(j, word) {
			rest := s.src[j:]
			if m.lead != "" && name < len(s.src) && len(rest) < len(word) && strings.EqualFold(rest, word[:len(rest)]) {
				return len(s.src), partOpening
			}
			return i, notOpening
		}
		j += len(word)
	}
	if next, ok := s.symbols(s.space(j), m.trail); ok && m.trail != "" {
		return next, fullOpening
	}
	j = s.affix(j, "")
	if next, ok := s.symbols(s.space(j), m.trail); ok && m.trail != "" {
		return next, fullOpening
	}
	return j, namedOpening
}

// affix skips what models add before or after an opening marker's name, unless
// the name itself, which begins with word, is there.
func (s *source) affix(i int, word string) int {
	if word != "" && s.hasFold(i, word) {
		return i
	}
	for _, affix := range [...]string{"START_", "BEGIN_", "START ", "BEGIN ", "_START", "_BEGIN", "_JSON", "**", ":", "="} {
		if s.hasFold(i, affix) {
			return i + len(affix)
		}
	}
	return i
}

// ending is how surely an end marker stands at some offset.
type ending int

const (
	notEnding  ending = iota
	weakEnding        // only "-->" or ":END"
	firmEnding
)

// endingAt reads an end marker as: punctuation, words of either marker, and
// punctuation, of which models drop or mix up any part.
func (s *scanner) endingAt(i int) (next int, found ending) {
	m := &s.markers.end
	if s.has(i, m.text) {
		return i + len(m.text), firmEnding
	}
	j := i
	for _, lead := range [...]string{m.lead, s.markers.open.lead, "/", m.lead} {
		if next, ok := s.symbols(j, lead); ok && lead != "" {
			j = s.space(next)
		}
	}
	led := j > i
	j, words := s.endWords(j)
	trail := s.space(j)
	next, trailed := s.symbols(trail, m.trail)
	trailed = trailed && m.trail != ""
	if words > 0 && !trailed && led && m.trail != "" {
		if next, ok := s.symbols(s.otherWords(j), m.trail); ok {
			return next, firmEnding
		}
	}
	switch {
	case words > 0 && trailed:
		return next, firmEnding
	case words > 0 && words >= len(m.words) && (led || s.at(i) == m.initial):
		if next, ok := s.symbols(j, m.trail[max(len(m.trail)-1, 0):]); ok {
			return next, firmEnding
		}
		return s.dashes(j), firmEnding
	case words > 0 && led && (s.at(j) == eof || s.breaksLine(j, trail)):
		return j, weakEnding
	case trailed && next-trail >= max(len(m.trail), 3):
		return next, weakEnding
	}
	return i, notEnding
}

func (s *scanner) endWords(i int) (next, count int) {
	for next = i; count < len(s.markers.vocabulary); count++ {
		j := next
		if count > 0 {
			if count >= len(s.markers.end.words) && s.at(j) != '_' {
				break
			}
			j = s.wordGap(j)
		}
		k := slices.IndexFunc(s.markers.vocabulary, func(word string) bool { return s.hasFold(j, word) })
		if k < 0 {
			break
		}
		next = j + len(s.markers.vocabulary[k])
	}
	if count > 0 && isLetter(s.at(next)) {
		return i, 0
	}
	return next, count
}

// otherWords skips the rest of a misremembered name, as in :END_OF_JSON.
func (s *source) otherWords(i int) int {
	if s.at(i) == ':' {
		return i + 1
	}
	for limit := i + 24; i < limit && (s.at(i) == '_' || isLetter(s.at(i))); {
		i++
	}
	return i
}

// firmEndAt reports an end marker that cannot be mistaken for anything else.
func (s *scanner) firmEndAt(i int) bool {
	_, found := s.endingAt(i)
	return found == firmEnding
}

// ownEndAt reports an end marker with its whole name, so not that of another pair.
func (s *scanner) ownEndAt(i int) bool {
	next, found := s.endingAt(i)
	written := strings.ToUpper(s.src[i:next])
	return found == firmEnding && !slices.ContainsFunc(s.markers.end.words, func(word string) bool {
		return !strings.Contains(written, strings.ToUpper(word))
	})
}

// wordGap skips what may stand between two words of a name.
func (s *source) wordGap(i int) int {
	if s.at(i) == '\\' {
		i++
	}
	if c := s.at(i); c == '_' || c == '-' || c == ' ' {
		i++
	}
	return i
}

// symbols matches a marker's punctuation, also as Markdown, HTML or a text
// editor would have changed it.
func (s *source) symbols(i int, want string) (next int, ok bool) {
	for k := 0; k < len(want); k++ {
		switch next = s.symbol(i, want[k]); {
		case want[k] == '-':
			next = s.dashes(i)
			for k+1 < len(want) && want[k+1] == '-' {
				k++
			}
		case want[k] == ' ':
			i = s.space(i)
			continue
		case want[k] == '!' && k > 0:
			i = next // often dropped
			continue
		}
		if next == i {
			return i, false
		}
		i = next
	}
	return i, true
}

var respellings = [256][]string{
	'<': {"&lt;", "&#60;", "&#x3c;", `\u003c`},
	'>': {"&gt;", "&#62;", "&#x3e;", `\u003e`, "!>"},
	':': {"："},
}

// symbol returns the offset after c, or i if c is not there.
func (s *source) symbol(i int, c byte) int {
	switch {
	case s.at(i) == rune(c):
		return i + 1
	case s.at(i) == '\\' && s.at(i+1) == rune(c):
		return i + 2
	}
	for _, spelling := range respellings[c] {
		if s.hasFold(i, spelling) {
			return i + len(spelling)
		}
	}
	return i
}

// dashes returns the offset after a few dashes of any width.
func (s *source) dashes(i int) int {
	for range 4 {
		r, next := s.char(i)
		if r != '–' && r != '—' {
			next = s.symbol(i, '-')
		}
		if next == i {
			break
		}
		i = next
	}
	return i
}
