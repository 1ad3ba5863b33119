package appdata

import (
	"slices"
	"strings"
)

// ellipsisEnd returns the offset after an ellipsis at i, or i.
func (s *source) ellipsisEnd(i int) int {
	if r, next := s.char(i); r == '…' || r == '⋯' || r == '⋮' {
		return next
	}
	if s.has(i, "...") {
		return s.repeats(i, '.')
	}
	return i
}

// readEllipsis takes "..." and any words after it, and reports whether it did.
func (s *scanner) readEllipsis() bool {
	end := s.ellipsisEnd(s.pos)
	if end == s.pos {
		return false
	}
	for parens := 0; ; {
		c, next := s.punct(end)
		switch c {
		case '(':
			parens++
		case ')':
			parens--
		}
		if c == eof || isQuote(c) || parens < 0 || strings.ContainsRune(",:{}[]\n", c) {
			break
		}
		if isSpace(s.before(end)) {
			if _, isKey := s.keyAt(end); isKey && !s.firmEndAt(end) {
				break
			}
		}
		end = next
	}
	if !s.waiting() {
		s.elide(end)
	}
	return true
}

// elide drops the reply up to next as a stand-in for data that was left out,
// along with the key that was waiting for it.
func (s *scanner) elide(next int) {
	if s.elided == 0 {
		s.elided = s.pos
	}
	s.top().oddity |= gapped
	s.replace(next, "")
	if s.expect == wantValue || s.expect == wantColon {
		s.retract()
	}
}

// standsForMore reports a bare token that is a placeholder and not a value.
func standsForMore(token string, inArray bool) bool {
	return hasEllipsis(token) || len(token) > 1 && strings.Trim(token, ".。· ") == "" ||
		strings.HasPrefix(token, "<") && strings.HasSuffix(token, ">") ||
		inArray && saysElided(token, strings.Contains(token, " "))
}

// amongRows reports that pos is in an array, after an object or an array. Bare
// words there are a remark, whatever their language.
func (s *scanner) amongRows() bool {
	if s.top().closer != ']' || s.empty() {
		return false
	}
	if last := s.good - 1; last >= len(s.out) {
		return isCloser(rune(s.src[s.copied+last-len(s.out)]))
	}
	return isCloser(rune(s.out[s.good-1]))
}

// standsForRows reports a comment at pos that takes the place of an array's
// elements. The next token begins with after.
func (s *scanner) standsForRows(comment string, after rune) bool {
	ownLine := s.startsLine(s.pos)
	switch {
	case s.top().closer != ']' || s.expect == wantValue:
		return false
	case after == ']' && (ownLine || s.empty()): // no value follows that it could describe
		return !strings.ContainsAny(comment, `"{`) && !hasWord(comment, "no", "none", "nothing", "empty", "end")
	case ownLine || after == ']' && s.amongRows():
		return hasEllipsis(comment) || hasWord(comment, "more", "rest", "remaining", "others", "shown")
	}
	return false
}

func hasWord(text string, words ...string) bool {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isWord(r) }) {
		if slices.ContainsFunc(words, func(other string) bool { return strings.EqualFold(word, other) }) {
			return true
		}
	}
	return false
}

func hasEllipsis(text string) bool {
	return strings.Contains(text, "...") || strings.Contains(text, "…")
}

var (
	// Words that admit to an omission wherever they stand.
	omissionWords = []string{"omitted", "truncated", "elided", "abbreviated", "brevity", "snip", "snipped"}
	// Words that do so when they stand in the place of values.
	continuationWords = []string{
		"more", "rest", "remaining", "additional", "other", "others", "further", "etc", "continue", "continues",
		"continued", "similar", "same", "repeat", "forth", "here", "skipped",
	}
)

// saysElided reports a remark which says that data was left out.
func saysElided(remark string, inPlace bool) bool {
	remark = strings.TrimLeft(remark, "/*( \t\r\n")
	if strings.HasPrefix(remark, "...") || strings.HasPrefix(remark, "…") || strings.Contains(remark, "省略") || inPlace && hasEllipsis(remark) {
		return true
	}
	previous := ""
	for word := range strings.FieldsFuncSeq(remark, func(r rune) bool { return !isWord(r) }) {
		is := func(other string) bool { return len(word) == len(other) && strings.EqualFold(word, other) }
		switch {
		case slices.ContainsFunc(omissionWords, is),
			inPlace && slices.ContainsFunc(continuationWords, is),
			previous == "" && (is("etc") || is("usw") || is("等等")),
			previous == "so" && is("on"),
			previous != "" && isDigit(rune(previous[0])) && is("more"):
			return true
		}
		previous = word
	}
	return false
}
