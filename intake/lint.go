package intake

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/internal/finding"
)

// Finding is one problem: its Severity ("error" or "warning"), Rule, Subject
// (the field), Message and Fix.
type Finding = finding.Finding

// Findings is every problem that a lint found. Its method HasErrors reports
// whether any is an error.
type Findings = finding.List

const tooManyWords = 20

var listLike = []string{"data-grid", "calendar", "timeline", "pipeline"}

// filler holds the words of which a question can be made that would suit any app.
var filler = wordSet(`a about an and any anything are ask assist at begin can could data describe details display do
	does enter explore find for get go help here how i in info information input interested is it keyword keywords know
	let like look looking may me message mind more need now of on or please prompt provide query question request
	results search see shall should show something start started tell term terms text that the there this to today type us
	view want we what what's whats where which will wish with would you you'd you're your`)

// formats holds the words that name the form of an answer.
var formats = wordSet(`address amount category code date dates day describe e.g eg email example format id ids keyword
	keywords like month name names number owner period phone quarter range stage status such tag tags title url week year`)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// Lint reports what is wrong with the intake. The tests for a vague question
// and for a hint know English words only.
func (in Intake) Lint() Findings {
	var list Findings
	report := func(severity finding.Severity, rule, field, message, fix string) {
		list = append(list, Finding{Severity: severity, Rule: rule, Subject: field, Message: message, Fix: fix})
	}
	if _, known := defaults[in.Category]; !known {
		rule, message := "unknown-type", fmt.Sprintf("%q is not an app type", in.Category)
		if in.Category == "" {
			rule, message = "missing-field", "the field is required"
		}
		report(finding.Error, rule, "category", message, "use one of "+strings.Join(schema.Names(), ", "))
	}
	words := splitWords(in.Question)
	switch {
	case strings.TrimSpace(in.Question) == "":
		report(finding.Error, "missing-field", "question", "the field is required", "ask for what the app needs to know")
		return list
	case len(words) >= tooManyWords:
		report(finding.Error, "question-too-long", "question", fmt.Sprintf("the question has %d words", len(words)),
			fmt.Sprintf("use fewer than %d", tooManyWords))
	}
	if !slices.ContainsFunc(words, func(w string) bool { return !filler[w] }) {
		report(finding.Warning, "vague-question", "question", "the question would suit any app", `name what it is about, as in "Which contact?"`)
	}
	if !hintsFormat(in.Question, words) {
		report(finding.Warning, "no-format-hint", "question", "the question does not say what to type", `add a hint, as in "Provide a name, email, or ID."`)
	}
	if slices.Contains(listLike, in.Category) && !in.CanSkip() {
		report(finding.Warning, "no-skip-label", "skipLabel", "a list can be shown without an answer", `add a label, as in "All contacts"`)
	}
	return list
}

func splitWords(text string) []string {
	var words []string
	for field := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(text), "’", "'")) {
		if word := strings.TrimFunc(field, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }); word != "" {
			words = append(words, word)
		}
	}
	return words
}

// hintsFormat looks for a named form, an example or a choice.
func hintsFormat(question string, words []string) bool {
	for i, word := range words {
		wish := word == "like" && i > 0 && filler[words[i-1]] // as in "would you like"
		if formats[word] && !wish || word == "or" {
			return true
		}
	}
	return strings.ContainsAny(question, "(\"“:（：、") || strings.Count(question, ",")+strings.Count(question, "，") >= 2
}
