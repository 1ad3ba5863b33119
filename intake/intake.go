// Package intake is the question that opens an app's thread. Use it to turn the
// user's answer into the thread's first message, to ask the question from an MCP
// tool, and to check that a question is short and says what to type.
package intake

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/appweft/appweft/appdata/schema"
)

// MaxAnswerBytes is the size limit of an answer.
const MaxAnswerBytes = 64 << 10

var (
	// ErrNoAnswer reports a blank answer.
	ErrNoAnswer = errors.New("intake: the answer is blank")
	// ErrBadAnswer reports an answer that is too long or is not text.
	ErrBadAnswer = errors.New("intake: the answer is not valid")
	// ErrSkipNotAllowed reports a skip of a question that has no skip label.
	ErrSkipNotAllowed = errors.New("intake: the question cannot be skipped")
)

// Intake is the question that opens a thread.
type Intake struct {
	// Category is the app's type, such as "data-grid".
	Category string `json:"category,omitzero"`
	// Question is under 20 words, and says what form the answer takes.
	Question string `json:"question"`
	// SkipLabel, if set, lets the user skip the question. It is the text of
	// the button and the message that the button sends, such as "All contacts".
	SkipLabel string `json:"skipLabel,omitzero"`
	// SystemPromptAddon tells the model how to fill this app.
	SystemPromptAddon string `json:"systemPromptAddon,omitzero"`
}

var defaults = map[string]Intake{
	"dashboard":   {Question: "Which period? For example, this week or last quarter.", SkipLabel: "Last 30 days"},
	"data-grid":   {Question: "Filter by name, status, or date.", SkipLabel: "Show all"},
	"detail-card": {Question: "Which record? Provide a name or ID."},
	"form":        {Question: "What do you want to create? Give its name and any details you have.", SkipLabel: "Blank form"},
	"calendar":    {Question: "Which dates? For example, today, next week, or March.", SkipLabel: "This week"},
	"timeline":    {Question: "Whose history? Provide a name, ID, or date range.", SkipLabel: "Recent activity"},
	"pipeline":    {Question: "Which pipeline? Provide a name, owner, or stage.", SkipLabel: "All stages"},
	"analytics":   {Question: "Which metric and period? For example, revenue by month.", SkipLabel: "Overview of the last 30 days"},
	"workflow":    {Question: "What should the workflow do? Describe the trigger and the steps."},
}

// Default returns the intake of a built-in app type. Its addon is written from
// the type's schema, so it asks for exactly what the schema accepts.
func Default(category string) (Intake, error) {
	s, err := schema.Builtin(category)
	if err != nil {
		return Intake{}, fmt.Errorf("intake: %w", err)
	}
	in := defaults[s.Name()]
	in.Category, in.SystemPromptAddon = s.Name(), s.Prompt()
	return in, nil
}

// Answer returns the thread's first message for what the user typed.
func (in Intake) Answer(text string) (string, error) {
	switch text = strings.TrimSpace(text); {
	case text == "":
		return "", ErrNoAnswer
	case len(text) > MaxAnswerBytes:
		return "", fmt.Errorf("%w: it is longer than %d bytes", ErrBadAnswer, MaxAnswerBytes)
	case !utf8.ValidString(text):
		return "", fmt.Errorf("%w: it is not UTF-8", ErrBadAnswer)
	}
	return text, nil
}

// CanSkip reports whether the question has a skip label.
func (in Intake) CanSkip() bool { return strings.TrimSpace(in.SkipLabel) != "" }

// Skip returns the thread's first message for a user who skipped the question.
func (in Intake) Skip() (string, error) {
	if !in.CanSkip() {
		return "", ErrSkipNotAllowed
	}
	return strings.TrimSpace(in.SkipLabel), nil
}
