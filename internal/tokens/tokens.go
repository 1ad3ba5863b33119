// Package tokens estimates how many tokens a model's tokenizer makes of a text.
package tokens

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Costs, in hundredths of a token. They are fitted to the o200k tokenizer.
const (
	piece = 100 // the least that a word, number or run of symbols costs

	spacedLetter = 11 // each letter past the sixth, in a word that follows a space
	bareLetter   = 11 // each letter past the fourth, in any other word
	capital      = 18 // each capital past the second
	accent       = 50 // each Latin letter outside ASCII
	prefix       = 35 // a lone symbol that joins the word after it
	symbol       = 36 // each change of symbol past the second
	repeat       = 4  // each repetition of a symbol or blank
	cluster      = 60 // each consonant past the third in a row, as in a random key

	han        = 90
	simplified = 70 // in place of han, in simplified Chinese
	kana       = 63
	hangul     = 59
	hangulWord = 40
	cyrillic   = 25
	alphabetic = 37 // a letter of another script
	wideSymbol = 90
	emoji      = 170
)

// commonSimplified holds frequent characters of simplified Chinese alone. The
// vocabulary holds far more words of that script than of the traditional one,
// so one of these makes the next simplifiedReach characters cheaper.
const commonSimplified = "这个们为时对说过发后现开关进动种实经长问题应该还没样从务户选设录显输错误数据请认间业产员电东车门网统将无标签态范围变换当执复组结类别图书学会机么话让给见气达联创编删项处资价张条总码证库级运连转读写"

const simplifiedReach = 24

// Estimate approximates the o200k token count of text, without a vocabulary. It
// cuts the text where that tokenizer does and prices each piece by its shape.
func Estimate(text string) int {
	total, spaced, reach := 0, false, 0
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		var cost int
		switch {
		case isLatin(r):
			size, cost = word(text, spaced)
		case r >= 0x4e00 && r <= 0x9fff:
			if strings.ContainsRune(commonSimplified, r) {
				reach = simplifiedReach
			}
			if cost = han; reach > 0 {
				cost, reach = simplified, reach-1
			}
		case r >= 0x3041 && r <= 0x30ff:
			cost, reach = kana, 0 // Japanese shares some simplified forms
		case r >= utf8.RuneSelf:
			cost = wide(r, spaced)
		case isDigit(r):
			size = span(text, isDigit)
			cost = (size + 2) / 3 * piece
		case isBlank(r):
			size, cost = blanks(text)
		default:
			size, cost = symbols(text, spaced)
		}
		total += cost
		text, spaced = text[size:], text[size-1] == ' '
	}
	return (total + piece - 1) / piece
}

func word(text string, spaced bool) (size, cost int) {
	letters, capitals, consonants := 0, 0, 0
	for size < len(text) {
		r, width := utf8.DecodeRuneInString(text[size:])
		upper := 'A' <= r && r <= 'Z'
		if !isLatin(r) || upper && capitals < letters {
			break // camelCase is several words
		}
		size, letters, consonants = size+width, letters+1, consonants+1
		if upper {
			capitals++
		}
		switch {
		case width > 1:
			cost, consonants = cost+accent, 0
		case isVowel(r):
			consonants = 0
		case consonants > 3:
			cost += cluster
		}
	}
	cost += piece + capital*max(0, capitals-2)
	if spaced {
		return size, cost + spacedLetter*max(0, letters-6)
	}
	return size, cost + bareLetter*max(0, letters-4)
}

// blanks prices line breaks and indentation. The last space is free, because
// it joins the piece that follows unless that is a number.
func blanks(text string) (size, cost int) {
	size = span(text, isBlank)
	indent := size - strings.LastIndexAny(text[:size], "\r\n") - 1
	if indent < size {
		cost += piece
	}
	if indent > 1 {
		cost += piece
	}
	if indent > 0 && (size == len(text) || isDigit(rune(text[size]))) {
		cost += piece
	}
	return size, cost + repeat*max(0, size-32)
}

// symbols prices a run of punctuation with the line breaks that follow it.
func symbols(text string, spaced bool) (size, cost int) {
	size = span(text, func(r rune) bool { return r < utf8.RuneSelf && !isLatin(r) && !isDigit(r) && !isBlank(r) })
	if next, _ := utf8.DecodeRuneInString(text[size:]); size == 1 && !spaced && isLatin(next) {
		return size, prefix
	}
	changes := 0
	for i := 1; i < size; i++ {
		if text[i] != text[i-1] {
			changes++
		}
	}
	cost = piece + symbol*max(0, changes-2) + repeat*(size-1-changes)
	breaks := span(text[size:], func(r rune) bool { return r == '\n' || r == '\r' })
	return size + breaks, cost + repeat*max(0, breaks-4)
}

func wide(r rune, spaced bool) int {
	switch {
	case r > 0xffff:
		return emoji
	case r >= 0xac00 && r <= 0xd7af && spaced:
		return hangul + hangulWord
	case r >= 0xac00 && r <= 0xd7af:
		return hangul
	case r >= 0x400 && r <= 0x4ff:
		return cyrillic
	case unicode.IsLetter(r) || unicode.IsMark(r):
		return alphabetic
	}
	return wideSymbol
}

func span(text string, in func(rune) bool) int {
	n := 0
	for n < len(text) && in(rune(text[n])) {
		n++
	}
	return n
}

func isLatin(r rune) bool {
	return 'a' <= r|0x20 && r|0x20 <= 'z' || 0xc0 <= r && r <= 0x24f && r != '×' && r != '÷' || 0x1e00 <= r && r <= 0x1eff
}

func isVowel(r rune) bool {
	switch r | 0x20 {
	case 'a', 'e', 'i', 'o', 'u', 'y':
		return true
	}
	return false
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isBlank(r rune) bool { return r == ' ' || '\t' <= r && r <= '\r' }
