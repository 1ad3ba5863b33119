package appdata

import (
	"fmt"
	"html"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON's two-character escapes, and what they stand for.
const (
	escapeNames  = `"\/bfnrt`
	escapeValues = "\"\\/\b\f\n\r\t"
)

var isEscapeName = byteSet(escapeNames)

func isHex(r rune) bool { return isDigit(r) || 'a' <= r|0x20 && r|0x20 <= 'f' }

// escapeSize returns the length of the JSON escape that begins text, or 0.
func escapeSize(text string) int {
	switch {
	case len(text) >= 2 && isEscapeName[text[1]]:
		return 2
	case len(text) >= 6 && text[1] == 'u' &&
		isHex(rune(text[2])) && isHex(rune(text[3])) && isHex(rune(text[4])) && isHex(rune(text[5])):
		return 6
	}
	return 0
}

// appendString appends content as a JSON string. Valid escapes are kept as they
// are, unless literal says that every backslash stands for itself.
func appendString(out []byte, content string, literal bool) []byte {
	out = append(out, '"')
	for {
		i := plainEnd(content, 0)
		if out, content = append(out, content[:i]...), content[i:]; content == "" {
			return append(out, '"')
		}
		size := 1
		if c := content[0]; c == '\\' && !literal {
			// What is not valid here escapes a quote of another style.
			valid := escapeSize(content)
			out, size = append(out, content[:valid]...), max(valid, 1)
		} else if k := strings.IndexByte(escapeValues, c); k >= 0 {
			out = append(out, '\\', escapeNames[k])
		} else {
			out = fmt.Appendf(out, `\u%04x`, c)
		}
		content = content[size:]
	}
}

func unescape(content string) string {
	if !strings.Contains(content, `\`) {
		return content
	}
	return string(appendUnescaped(nil, content))
}

// appendUnescaped undoes one layer of escapes. Unlike a JSON decoder it accepts
// text that is cut off or has raw quotes and line breaks.
func appendUnescaped(out []byte, content string) []byte {
	for {
		i := strings.IndexByte(content, '\\')
		if i < 0 {
			return append(out, content...)
		}
		out, content = append(out, content[:i]...), content[i:]
		size := escapeSize(content)
		switch next, _ := utf8.DecodeRuneInString(content[1:]); {
		case size == 2:
			out = append(out, escapeValues[strings.IndexByte(escapeNames, content[1])])
		case size == 6:
			r := hexRune(content)
			if rest := content[6:]; utf16.IsSurrogate(r) && strings.HasPrefix(rest, `\u`) && escapeSize(rest) == 6 {
				if pair := utf16.DecodeRune(r, hexRune(rest)); pair != utf8.RuneError {
					r, size = pair, 12
				}
			}
			out = utf8.AppendRune(out, r)
		case !isQuote(next) && !strings.ContainsRune("»」』", next):
			out = append(out, '\\')
		}
		content = content[max(size, 1):]
	}
}

func hexRune(escape string) rune {
	n, _ := strconv.ParseUint(escape[2:6], 16, 16) // escapeSize has checked the digits
	return rune(n)
}

// unescapeHTML decodes only the entities that end in a semicolon, so that the
// &copy=2 of a URL stays.
func unescapeHTML(text string) string {
	var out strings.Builder
	for piece := range strings.SplitAfterSeq(text, ";") {
		entity := max(strings.LastIndexByte(piece, '&'), 0)
		if nameEnd(piece, min(entity+2, len(piece))) != len(piece)-1 {
			entity = len(piece)
		}
		out.WriteString(piece[:entity])
		out.WriteString(html.UnescapeString(piece[entity:]))
	}
	return out.String()
}
