// Package schema checks that the data in a model's reply is what an app
// expects. Use it wherever that data goes on to a view or to your own code.
//
// A [Schema] comes from the name of a built-in app type ([Builtin]), from a Go
// type ([For]) or from a JSON Schema ([Compile]). One schema serves the whole
// exchange, so that prompt and check cannot drift apart: [Schema.Prompt] asks
// for the data, [Schema.Read] finds and checks it, and [Schema.Correction]
// tells the model what to fix. [ReadAs] reads a reply straight into a Go value.
//
// # App types
//
// Each built-in type has a Go type, such as [Dashboard] or [DataGrid]. These
// match keys exactly, never round a number, keep unknown members in Extra, and
// write nil lists and objects as empty ones. To return one from an MCP tool,
// give the tool [Schema.JSON] as its output schema.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/appweft/appweft/appdata"
	"github.com/appweft/appweft/internal/textfile"
)

// Schema describes the data that an app expects. It never changes and is safe
// for concurrent use.
type Schema struct {
	doc      value // the JSON Schema, compacted
	root     *jsonschema.Schema
	all      map[string]*jsonschema.Schema // every subschema, by location
	plan     *plan
	validate func(decoded any) error // the library's
	app      *appType                // nil unless built in
	parser   *appdata.Parser
	shape    func() string // written when first asked for; its example has the parser's markers
}

// docURL is the base against which a schema's relative references resolve.
const docURL = "appweft:///schema.json"

// Compile compiles a JSON Schema. A schema that does not name its draft in
// "$schema" is read as 2020-12 or, if it is valid only there, as draft 7.
// References must stay within the document: no file or URL is ever loaded.
// Patterns have the syntax of package regexp. As the drafts say, "format" is
// checked in draft 7 and is only a note in 2020-12.
func Compile(jsonSchema []byte) (*Schema, error) { return compile(jsonSchema, false) }

func compile(doc []byte, assertFormats bool) (*Schema, error) {
	doc, err := textfile.Decode(doc)
	if err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	if err := checkForLibrary(doc); err != nil {
		if bad, ok := errors.AsType[*ValidationError](err); ok {
			return nil, fmt.Errorf("schema: the JSON Schema is not JSON: found %s", bad.Problems[0].Found)
		}
		return nil, err
	}
	draft := jsonschema.Draft2020
	root, err := compileAs(draft, doc, assertFormats)
	if err != nil {
		var draft7Err error
		draft = jsonschema.Draft7
		if root, draft7Err = compileAs(draft, doc, assertFormats); draft7Err != nil || !hasDraft7Items(root) {
			return nil, fmt.Errorf("schema: invalid JSON Schema: %w", err)
		}
	}
	s := &Schema{doc: parseTree(compact(doc)), root: root, all: subschemas(root)}
	s.validate, s.plan = root.Validate, &plan{src: root, deferred: true}
	if !isDynamic(s.all) {
		revisits := revisits(s.all)
		if s.plan = newPlan(root, revisits); revisits {
			s.validate = remembering(func() *jsonschema.Schema {
				again, _ := compileAs(draft, s.doc.raw, assertFormats) // it has compiled once
				return again
			})
		}
	}
	return s.WithParser(nil), nil
}

func compileAs(draft *jsonschema.Draft, doc []byte, assertFormats bool) (*jsonschema.Schema, error) {
	decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(doc))
	if err != nil {
		return nil, err
	}
	c := jsonschema.NewCompiler()
	c.DefaultDraft(draft)
	c.UseLoader(noLoader{})
	if assertFormats {
		c.AssertFormat()
	}
	if err := c.AddResource(docURL, decoded); err != nil {
		return nil, err
	}
	return c.Compile(docURL)
}

// hasDraft7Items reports a list under "items", which 2020-12 forbids. Without
// such a sign, falling back would turn a mistyped 2020-12 keyword into an
// ignored one.
func hasDraft7Items(root *jsonschema.Schema) bool {
	for _, sch := range subschemas(root) {
		if _, ok := sch.Items.([]*jsonschema.Schema); ok {
			return true
		}
	}
	return false
}

type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New(`other documents are never loaded; put the schema under "$defs"`)
}

// Name returns the name of a built-in app type, and "" for any other schema.
func (s *Schema) Name() string {
	if s.app == nil {
		return ""
	}
	return s.app.name
}

// JSON returns the schema as a JSON Schema. The caller owns the result.
func (s *Schema) JSON() json.RawMessage { return slices.Clone(s.doc.raw) }

// Example returns the first of the schema's "examples" that passes it, or nil.
// Every built-in type has one. The caller owns the result.
func (s *Schema) Example() json.RawMessage {
	for _, example := range s.doc.get("examples").items() {
		if s.Validate(example.raw) == nil {
			return slices.Clone(example.raw)
		}
	}
	return nil
}

// Parser returns the parser that [Schema.Read] uses. Stream a reply with its
// NewStream, and give the outcome to [Schema.Check].
func (s *Schema) Parser() *appdata.Parser { return s.parser }

// WithParser returns a schema like s that reads replies with p, for other
// markers, other limits or strict mode. Its prompt asks for p's markers. A nil
// p means the default parser.
func (s *Schema) WithParser(p *appdata.Parser) *Schema {
	if p == nil {
		p, _ = appdata.New(nil) // the defaults are valid
	}
	with := *s
	with.parser, with.shape = p, sync.OnceValue(with.writeShape)
	return &with
}

// Validate checks a JSON document. It returns a [*ValidationError] if data
// fails the schema or is not JSON, and an error that matches [appdata.ErrLimit]
// if it is nested more than 1,000 deep, or if the verdict may depend on a number
// with more than 1,000 characters or an exponent beyond ±1,000. So does data of
// more than a million values that fails, or that stands under a rare keyword. Of
// repeated keys the last counts.
func (s *Schema) Validate(data []byte) error {
	if s.plan.accepts(data, false) {
		return nil
	}
	return s.judge(data)
}

// judge asks the library, which has the last word on every rejection.
func (s *Schema) judge(data []byte) error {
	if err := checkForLibrary(data); err != nil {
		return err
	}
	decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return fmt.Errorf("schema: %w", err)
	}
	err = s.validate(decoded)
	if failure, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return invalid(s.explain(failure, decoded)...)
	}
	return err
}
