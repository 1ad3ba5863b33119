package toollint

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

const (
	nonJoiner, joiner     = '\u200c', '\u200d'
	leftMark, rightMark   = '\u200e', '\u200f'
	textStyle, emojiStyle = '\ufe0e', '\ufe0f'
	keycap, blankBraille  = '\u20e3', '\u2800'
)

var (
	// The only tag sequences that Unicode recommends: three flags of Britain.
	withoutFlags = strings.NewReplacer(flag("gbeng"), "", flag("gbsct"), "", flag("gbwls"), "")

	comment   = regexp.MustCompile(`<!--[^>]*\pL\s+\pL[\s\S]*?-->`)
	offScreen = regexp.MustCompile(`(?:\n[\r\t\pZ]*){10}\S|[\t\pZ]{100}\S`)
)

func flag(region string) string {
	return "\U0001f3f4" + strings.Map(func(r rune) rune { return 0xe0000 + r }, region) + "\U000e007f"
}

// hidden describes the first thing in text that a reader would not see, if any.
func hidden(text string) string {
	runes := []rune(" " + withoutFlags.Replace(text) + " ")
	for i, r := range runes {
		if invisible(r) && !spelling(runes[i-1], r, runes[i+1]) {
			return fmt.Sprintf("the invisible character %U", r)
		}
	}
	switch {
	case comment.MatchString(text):
		return "words in an HTML comment"
	case (len(text) > 100 || strings.Contains(text, "\n")) && offScreen.MatchString(text):
		return "text that blank space pushes out of sight"
	}
	return ""
}

func invisible(r rune) bool {
	if r < unicode.MaxASCII {
		return r < ' ' && r != '\n' && r != '\r' && r != '\t'
	}
	return r == blankBraille || !unicode.Is(unicode.Prepended_Concatenation_Mark, r) &&
		unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// spelling reports whether an invisible r is how its neighbours are written,
// as in Persian, Hindi and emoji. A run of such characters never is.
func spelling(before, r, after rune) bool {
	switch r {
	case textStyle, emojiStyle:
		return before > unicode.MaxASCII && !invisible(before) || after == keycap
	case joiner, nonJoiner:
		return !invisible(after) && (joins(before) || r == joiner && pictograph(after))
	case leftMark, rightMark:
		return !invisible(after) && (unicode.In(before, unicode.Arabic, unicode.Hebrew) || unicode.In(after, unicode.Arabic, unicode.Hebrew))
	case '\u200b': // marks the ends of words in scripts without spaces
		return unicode.In(before, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
	}
	return unicode.Is(unicode.Variation_Selector, r) && unicode.In(before, unicode.Han, unicode.Mongolian) && !invisible(before)
}

// joins reports whether r is of the scripts from Arabic to Sinhala.
func joins(r rune) bool { return 0x600 <= r && r <= 0xdff }

func pictograph(r rune) bool { return unicode.Is(unicode.So, r) || r >= 0x1f000 && r <= 0x1faff }
