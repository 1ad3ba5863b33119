// Package tokens estimates how many tokens a model's tokenizer makes of a text.
package tokens

import "unicode/utf8"

// Estimate approximates the o200k token count of text, without a vocabulary.
func Estimate(text string) int {
	quarters := 0
	for _, r := range text {
		if r < utf8.RuneSelf {
			quarters++
		} else {
			quarters += 3
		}
	}
	return (quarters + 3) / 4
}
