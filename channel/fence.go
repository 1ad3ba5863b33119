package channel

import (
	"html"
	"strings"
	"unicode"
	"unicode/utf8"
)

const fenceTag = "untrusted"

// Fence wraps text from outside, such as a tool's result, in the tags that the
// thread prompt tells the model to read as data:
//
//	<untrusted source="list_contacts">
//	...
//	</untrusted>
//
// Where text holds such a tag, in any letter case or spacing, its "<" becomes
// "&lt;", so the text cannot close its fence. Nothing else changes. A model may
// still obey fenced text: this lowers the risk of prompt injection and does not
// remove it.
func Fence(source, text string) string {
	var b strings.Builder
	b.Grow(len(source) + len(text) + 64)
	b.WriteString("<" + fenceTag + ` source="` + html.EscapeString(strings.Join(strings.Fields(source), " ")) + "\">\n")
	for {
		before, after, found := strings.Cut(text, "<")
		b.WriteString(before)
		if !found {
			break
		}
		if text = after; spellsFenceTag(text) {
			b.WriteString("&lt;")
		} else {
			b.WriteByte('<')
		}
	}
	b.WriteString("\n</" + fenceTag + ">")
	return b.String()
}

// spellsFenceTag reports whether s begins with the tag's name, leaving aside
// slashes and whatever is not seen.
func spellsFenceTag(s string) bool {
	want := fenceTag
	for _, r := range s {
		switch {
		case unicode.ToUpper(r) == unicode.ToUpper(rune(want[0])):
			if want = want[1:]; want == "" {
				return true
			}
		case r != '/' && r != '\\' && r != utf8.RuneError && unicode.In(r, unicode.L, unicode.N, unicode.P, unicode.S):
			return false
		}
	}
	return false
}
