package appdata

// proseLimit is how much prose is looked through between a marker and the JSON.
const proseLimit = 400

// head is what stands between the start of a block and its JSON.
type head struct {
	start, marked int    // the opening marker
	fence         int    // a code fence after the marker, or 0
	prose         int    // prose after the marker, or 0
	body          int    // the first bracket, or where reading gave up
	fault         string // why there is no JSON to read
	// tentative is set when only an end marker can prove that this is a block,
	// and not a sentence that mentions the marker and then some JSON.
	tentative bool
}

const cutBeforeData = "the reply ends before any value"

// headAt tells a block at i from other text, and from a mention of the marker.
func (s *scanner) headAt(i int) (h head, isBlock bool) {
	marked, found := s.openingAt(i)
	if found == notOpening {
		return h, false
	}
	h = head{start: i, marked: marked, body: s.blank(marked)}
	if found == fullOpening && isOpener(s.at(h.body)) {
		return h, true
	}
	// The marker written as a comment of its own: <!-- APP_DATA -->.
	if next, closed := s.endingAt(h.body); closed == weakEnding {
		if after := s.blank(next); isOpener(s.at(after)) || s.fenceAt(after) > after {
			h.marked, h.body = next, after
		}
	}
	if next := s.fenceAt(h.body); next > h.body {
		h.fence, h.body = h.body, s.blank(next)
	}
	switch c, _ := s.punct(h.body); {
	case isOpener(c) && (found == fullOpening || s.jsonAt(h.body)):
		return h, true
	case c == eof:
		h.fault = cutBeforeData
		return h, found == fullOpening || s.markers.open.lead != ""
	case found != fullOpening:
		return h, false
	}
	return s.headWithProse(h)
}

func (s *scanner) headWithProse(h head) (_ head, isBlock bool) {
	first, second := s.char(h.marked)
	ownLine := s.startsLine(h.start)
	if after := s.at(second); isQuote(first) && h.fence == 0 && (isSpace(after) || after == eof || after == '.' || after == ',' || after == ')') {
		return h, false // the marker is quoted
	}
	// A sentence would go on with a space or punctuation.
	committed := isWord(first) || isQuote(first) || h.fence > 0 || ownLine && s.breaksLine(h.marked, h.body)
	h.prose, h.tentative = h.body, !committed && !ownLine
	h.fault = "the block holds no JSON object or array"
	colons := 0
	for ; h.body < h.prose+proseLimit; h.body++ {
		i := h.body
		c := s.at(i)
		if c == eof || h.tentative && s.breaksLine(h.marked, i+1) && s.lastMark(i) != ':' {
			break
		}
		if s.markers.starts[c] {
			if _, found := s.openingAt(i); found == fullOpening {
				return h, committed || i == h.marked // doubled
			}
			if _, found := s.endingAt(i); found == firmEnding || found == weakEnding && committed {
				return h, !h.tentative || i == h.prose
			}
		}
		switch {
		case s.jsonAt(i) && colons <= 1:
			h.fault = ""
			return h, true
		case c == ':' && isQuote(s.before(i)) && !h.tentative:
			return h, true // members without their opening brace
		case c == ':' || isOpener(c):
			colons++
		}
	}
	return h, committed
}

// jsonAt reports a bracket that begins data and not a remark, a citation or a
// template's placeholder.
func (s *scanner) jsonAt(i int) bool {
	c := s.at(i)
	if !isOpener(c) {
		return false
	}
	i = s.escapedSpace(s.blank(i + 1))
	first, _ := s.char(i)
	if isQuote(first) || s.encodingAt(i) != nil || s.has(i, "// ") || s.has(i, "/* ") {
		return true
	}
	if c == '[' {
		return first == '{'
	}
	_, isKey := s.keyAt(i)
	return isKey
}
