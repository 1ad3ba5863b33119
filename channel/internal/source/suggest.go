package source

import (
	"fmt"
	"strings"
)

const (
	maxListed    = 20  // choices that a fix spells out
	maxNameBytes = 128 // of a name that is worth comparing
)

// Suggest words the fix for a name that is not one of choices: the nearest
// choice if one is near, and otherwise the list.
func Suggest(name string, choices []string) string {
	if nearest, ok := Nearest(name, choices); ok {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	switch {
	case len(choices) == 0:
		return "remove it"
	case len(choices) > maxListed:
		return "use one of " + strings.Join(choices[:maxListed], ", ") + ", ..."
	}
	return "use one of " + strings.Join(choices, ", ")
}

// Nearest returns the choice that name is most likely a slip for.
func Nearest(name string, choices []string) (nearest string, ok bool) {
	name = fold(name)
	best := maxNameBytes
	for _, choice := range choices {
		folded := fold(choice)
		if len(name) > maxNameBytes || len(folded) > maxNameBytes {
			continue
		}
		contained := min(len(name), len(folded)) >= 4 && (strings.Contains(folded, name) || strings.Contains(name, folded))
		slips := max(1, len(name)/3)
		if !contained && max(len(name)-len(folded), len(folded)-len(name)) > slips {
			continue
		}
		if d := distance(name, folded); d < best && (contained || d <= slips) {
			nearest, best, ok = choice, d, true
		}
	}
	return nearest, ok
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

// distance counts the insertions, deletions, substitutions and swaps of
// neighbours that turn a into b.
func distance(a, b string) int {
	var before, above, row [maxNameBytes + 1]int
	for j := range len(b) + 1 {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		before, above = above, row
		row[0] = i
		for j := 1; j <= len(b); j++ {
			row[j] = min(above[j], row[j-1], above[j-1]) + 1
			if a[i-1] == b[j-1] {
				row[j] = min(row[j], above[j-1])
			} else if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], before[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
