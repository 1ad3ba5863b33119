package triage

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/appweft/appweft/mcpapp/frontmatter"
)

// customerCase is the frontmatter of CUSTOMER_CASE.md. Other keys are ignored.
type customerCase struct {
	Title       string      `yaml:"title"`
	Description string      `yaml:"description"`
	FocusAreas  []focusArea `yaml:"focus_areas"`
}

type focusArea struct {
	ID       string   `yaml:"id"`
	Title    string   `yaml:"title"`
	Keywords keywords `yaml:"keywords"`
}

// keywords is a YAML list, or one line with commas.
type keywords []string

func (k *keywords) UnmarshalYAML(node *yaml.Node) error {
	list := strings.Split(node.Value, ",")
	if node.Kind != yaml.ScalarNode {
		if err := node.Decode(&list); err != nil {
			return err
		}
	}
	for _, keyword := range list {
		if len(words(keyword)) > 0 {
			*k = append(*k, strings.TrimSpace(keyword))
		}
	}
	return nil
}

func readCase(path string) (*customerCase, error) {
	var c customerCase
	data, err := os.ReadFile(path)
	if err == nil {
		err = frontmatter.Unmarshal(data, &c)
	}
	if err == nil {
		err = c.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", caseFile, err)
	}
	return &c, nil
}

func (c *customerCase) check() error {
	if c.Title == "" {
		return errors.New("the frontmatter needs a title, under which decisions are kept")
	}
	if len(c.FocusAreas) == 0 {
		return errors.New("the frontmatter needs focus_areas, each with an id, a title and keywords")
	}
	seen := map[string]bool{}
	for i := range c.FocusAreas {
		switch area := &c.FocusAreas[i]; {
		case area.ID == "":
			return fmt.Errorf("focus area %d has no id", i+1)
		case seen[area.ID]:
			return fmt.Errorf("two focus areas have the id %q", area.ID)
		case len(area.Keywords) == 0:
			return fmt.Errorf("focus area %q has no keywords", area.ID)
		default:
			seen[area.ID] = true
			area.Title = cmp.Or(area.Title, area.ID)
		}
	}
	return nil
}

// words splits text into lower-case words. C++ and C# stay apart from C.
func words(text string) []string {
	return strings.FieldsFunc(norm.NFKC.String(strings.ToLower(text)), func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && r != '+' && r != '#'
	})
}

// match returns the keywords that occur, as whole words, in one of the texts.
func (a focusArea) match(texts ...[]string) []string {
	return slices.DeleteFunc(slices.Clone(a.Keywords), func(keyword string) bool {
		phrase := words(keyword)
		for _, text := range texts {
			for i := range len(text) - len(phrase) + 1 {
				if slices.EqualFunc(text[i:i+len(phrase)], phrase, sameWord) {
					return false
				}
			}
		}
		return true
	})
}

func sameWord(a, b string) bool { return a == b || isPlural(a, b) || isPlural(b, a) }

// isPlural knows the regular English plurals.
func isPlural(plural, word string) bool {
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(e string) bool { return strings.HasSuffix(word, e) })
	}
	switch {
	case len(word) < 2 || plural == "news" || plural == "its":
		return false
	case endsIn("is") && plural == word[:len(word)-2]+"es":
		return len(word) > 4
	case endsIn("s", "x", "z", "ch", "sh", "o") && plural == word+"es":
		return len(word) > 2
	case endsIn("y") && plural == word[:len(word)-1]+"ies":
		return true
	}
	return !endsIn("s") && plural == word+"s"
}
