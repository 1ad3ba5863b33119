// Package routing reads, writes and checks routing fixtures: messages that a
// user might send to a channel, each with the tools that the model should call.
// Use it to start a suite from a channel's routing rules, and to see which kinds
// of request a suite leaves untested. It calls no model.
package routing

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/channel/internal/source"
	"github.com/appweft/appweft/internal/finding"
	"github.com/appweft/appweft/internal/textfile"
)

// Suite is one file of fixtures. It marshals to the JSON that [Parse] reads.
type Suite struct {
	Service  string    `json:"service"` // the ID of the channel
	Fixtures []Fixture `json:"fixtures"`
	Source   string    `json:"-"` // the file that it was read from

	doc *source.Document
}

// Fixture is one message and what should follow it.
type Fixture struct {
	ID      string // optional
	Message string
	// Calls holds the expected calls in order: none if no tool should be
	// called, and several for a message with several requests.
	Calls []Call
	// ExpectedBehavior says what else should happen. Without calls, words such
	// as "ask" or "clarify" mark the message as ambiguous.
	ExpectedBehavior string
	// Category optionally names the kind of request where it cannot be told
	// from the tool or the behavior.
	Category string
}

// Call is an expected tool call.
type Call struct {
	Tool string
	// Args holds the arguments that matter; the call may have others. Numbers
	// that were read from a file are json.Number.
	Args map[string]any
}

// storedFixture is a fixture as a file has it: the tool and the arguments are
// each one value or a list.
type storedFixture struct {
	ID               string   `json:"id,omitzero"`
	Message          string   `json:"message"`
	ExpectedTool     any      `json:"expectedTool"`
	ExpectedTools    []string `json:"expectedTools,omitzero"`
	ExpectedArgs     any      `json:"expectedArgs,omitzero"`
	ExpectedBehavior string   `json:"expectedBehavior,omitzero"`
	Category         string   `json:"category,omitzero"`
}

// MarshalJSON writes the fixture as a file has it.
func (f Fixture) MarshalJSON() ([]byte, error) {
	stored := storedFixture{ID: f.ID, Message: f.Message, ExpectedBehavior: f.ExpectedBehavior, Category: f.Category}
	var tools, args []any
	for _, call := range f.Calls {
		tools, args = append(tools, call.Tool), append(args, call.Args)
	}
	stored.ExpectedTool = oneOrList(tools)
	if slices.ContainsFunc(f.Calls, func(c Call) bool { return c.Args != nil }) {
		stored.ExpectedArgs = oneOrList(args)
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads a fixture as a file has it. [Parse] checks more, and gives
// positions.
func (f *Fixture) UnmarshalJSON(data []byte) error {
	var stored storedFixture
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	dec.DisallowUnknownFields()
	err := dec.Decode(&stored)
	if err == nil {
		*f, err = stored.fixture()
	}
	if err != nil {
		return fmt.Errorf("routing: %w", err)
	}
	return nil
}

func oneOrList(values []any) any {
	if len(values) == 1 {
		return values[0]
	}
	return values // null when there are none
}

func asList(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

// Parse reads a suite: as JSON if name ends in .json, and otherwise as YAML. The
// error for a malformed one is a [*channel.LintError].
func Parse(name string, data []byte) (*Suite, error) {
	if len(data) > source.MaxDocumentBytes {
		return nil, fmt.Errorf("routing: %s is larger than the limit of %d bytes", name, source.MaxDocumentBytes)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("routing: %s: %w", name, err)
	}
	doc, problems := source.Parse(name, text)
	if doc == nil {
		return nil, &channel.LintError{Findings: problems}
	}
	suite, problems := decode(doc)
	if len(problems) > 0 {
		return nil, &channel.LintError{Findings: problems}
	}
	return suite, nil
}

// Load reads every suite in fsys: the JSON and YAML files that are called
// fixtures or NAME.fixtures, and any other that has the key "fixtures". If any is
// malformed, the error is a [*channel.LintError].
func Load(fsys fs.FS) ([]*Suite, error) {
	tree := source.NewTree(fsys)
	files, err := tree.Walk()
	if err != nil {
		return nil, fmt.Errorf("routing: %w", err)
	}
	var suites []*Suite
	var all channel.Findings
	for _, file := range files {
		if !source.IsDocument(file) {
			continue
		}
		doc, problems := tree.Document(file)
		if !source.IsNamed(file, "fixtures") && (doc == nil || !slices.Contains(doc.Keys(), "fixtures")) {
			continue
		}
		if doc != nil {
			var suite *Suite
			suite, problems = decode(doc)
			suites = append(suites, suite)
		}
		all = append(all, problems...)
	}
	if len(all) > 0 {
		return nil, &channel.LintError{Findings: all}
	}
	return suites, nil
}

func decode(doc *source.Document) (*Suite, channel.Findings) {
	var stored struct {
		Service  string          `json:"service"`
		Fixtures []storedFixture `json:"fixtures"`
	}
	problems := doc.Decode(&stored)
	if len(problems) > 0 {
		return nil, problems
	}
	s := &Suite{Service: stored.Service, Source: doc.File, doc: doc}
	fail := func(rule, at, message, fix string) {
		problems = append(problems, s.finding(finding.Error, rule, at, message, fix))
	}
	if strings.TrimSpace(s.Service) == "" {
		fail("missing-field", "service", "the field is required", "set it to the channel's id")
	}
	for i, f := range stored.Fixtures {
		at := fixtureAt(i)
		if strings.TrimSpace(f.Message) == "" {
			fail("missing-field", at+".message", "the field is required", "set it to what the user sends")
		}
		if f.ExpectedTool == nil && f.ExpectedTools == nil && !doc.Has(at+".expectedTool") {
			fail("missing-field", at+".expectedTool", "the field is required", "name the tool, or write null for none")
		}
		fixture, err := f.fixture()
		if err != nil {
			fail("bad-value", at, err.Error(), "give one tool with one object of arguments, or a list of each")
		}
		s.Fixtures = append(s.Fixtures, fixture)
	}
	return s, problems
}

func (f storedFixture) fixture() (Fixture, error) {
	calls, err := f.calls()
	return Fixture{f.ID, f.Message, calls, f.ExpectedBehavior, f.Category}, err
}

func (f storedFixture) calls() ([]Call, error) {
	tools, args := asList(f.ExpectedTool), asList(f.ExpectedArgs)
	if len(tools) > 0 && f.ExpectedTools != nil {
		return nil, errors.New("both expectedTool and expectedTools are set")
	}
	for _, tool := range f.ExpectedTools {
		tools = append(tools, tool)
	}
	if object, ok := f.ExpectedArgs.(map[string]any); ok && len(object) == 0 && len(tools) != 1 {
		args = nil
	}
	if len(args) > 0 && len(args) != len(tools) {
		return nil, fmt.Errorf("there are arguments for %d calls, but %d tools", len(args), len(tools))
	}
	var calls []Call
	for i, tool := range tools {
		var call Call
		if call.Tool, _ = tool.(string); strings.TrimSpace(call.Tool) == "" {
			return nil, errors.New("an expected tool is not a name")
		}
		if len(args) > 0 && args[i] != nil {
			if call.Args, _ = args[i].(map[string]any); call.Args == nil {
				return nil, errors.New("the expected arguments are not an object")
			}
		}
		calls = append(calls, call)
	}
	return calls, nil
}

func fixtureAt(i int) string { return fmt.Sprintf("fixtures[%d]", i) }

func (s *Suite) finding(severity finding.Severity, rule, at, message, fix string) channel.Finding {
	f := channel.Finding{Severity: severity, Rule: rule, Subject: at, Message: message, Fix: fix}
	s.doc.Locate(&f)
	return f
}
