package schema

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/appweft/appweft/appdata"
)

// Prompt returns the text that asks a model for the data: the markers, an
// outline of the schema, and its example if it has one. A schema that an
// outline cannot express is given in full.
func (s *Schema) Prompt() string {
	return "End your reply with one line of JSON " + s.between() + ".\n" + s.Shape() + "\nUse real data only; never invent records."
}

// Shape returns the outline and the example of [Schema.Prompt] alone, for a
// prompt that says in its own words when and where to write the data.
func (s *Schema) Shape() string { return s.shape() }

func (s *Schema) writeShape() string {
	var b strings.Builder
	switch text, ok := s.outline(); {
	case !ok:
		fmt.Fprintf(&b, "It must pass this JSON Schema: %s", s.doc.raw)
	case s.app != nil:
		fmt.Fprintf(&b, "Shape (include members marked ? when known): %s", text)
	default:
		fmt.Fprintf(&b, "Shape (? marks optional members): %s", text)
	}
	if example := s.Example(); example != nil {
		if block, err := s.parser.Encode(example); err == nil {
			fmt.Fprintf(&b, "\nExample: %s", block)
		}
	}
	return b.String()
}

func (s *Schema) between() string {
	m := s.parser.Markers()
	return "between `" + m.Open + "` and `" + m.Close + "`"
}

// Correction returns a short message that tells the model what to fix, given
// the error from reading its reply. It returns "" for nil, and for an error
// that is not about the reply.
func (s *Schema) Correction(err error) string {
	var fault string
	bad, isInvalid := errors.AsType[*ValidationError](err)
	switch {
	case isInvalid:
		fault = "The data in your last reply has these problems:\n" + listProblems(bad)
	case errors.Is(err, appdata.ErrNoData):
		return "Your last reply had no data block. " + s.Prompt()
	case errors.Is(err, appdata.ErrIncomplete):
		fault = `The data in your last reply was cut off or shortened. Never write "..."; send fewer items if need be. `
	case errors.Is(err, appdata.ErrLimit):
		fault = "The data in your last reply was too large or too deeply nested. Make it smaller. "
	case errors.Is(err, appdata.ErrMalformed):
		fault = "The data in your last reply was not valid JSON" + reasonOf(err) + ". "
	default:
		return ""
	}
	return fault + "Send the whole block again, as one line of JSON " + s.between() + "."
}

func reasonOf(err error) string {
	if e, ok := errors.AsType[*appdata.Error](err); ok && e.Reason != "" {
		return " (" + e.Reason + ")"
	}
	return ""
}

func listProblems(bad *ValidationError) string {
	var b strings.Builder
	problems, rest := fold(bad.Problems, 0), bad.Total
	for _, p := range problems[:min(len(problems), 8)] {
		fmt.Fprintf(&b, "- %s\n", p)
		rest -= 1 + p.More
	}
	if rest > 0 {
		fmt.Fprintf(&b, "- and %d more\n", rest)
	}
	return b.String()
}

// outline writes the schema in the manner of a TypeScript type, which takes a
// fraction of the tokens. It reports false if that would leave a rule out.
func (s *Schema) outline() (string, bool) {
	o := outliner{Schema: s, budget: 4 * len(s.doc.raw)}
	text := o.describe(s.root)
	return text, o.budget >= 0
}

type outliner struct {
	*Schema
	// budget is spent on each subschema written and ends at once on a rule that
	// cannot be. It also stops shared definitions from multiplying.
	budget int
	open   []*jsonschema.Schema
}

func (o *outliner) giveUp() string {
	o.budget = -1
	return ""
}

// describe writes a type and then, in brackets, its description and rules.
func (o *outliner) describe(sch *jsonschema.Schema) string {
	if sch == nil {
		return "any"
	}
	if o.budget -= 16; o.budget < 0 || slices.Contains(o.open, sch) || hasRareKeyword(sch) || len(sch.PatternProperties) > 0 {
		return o.giveUp()
	}
	o.open = append(o.open, sch)
	text := o.typeOf(sch)
	o.open = o.open[:len(o.open)-1]
	if notes := notesOf(sch); len(notes) > 0 {
		text += " (" + strings.Join(notes, "; ") + ")"
	}
	return text
}

func (o *outliner) typeOf(sch *jsonschema.Schema) string {
	parts := slices.Concat(sch.AllOf, sch.AnyOf, sch.OneOf)
	if sch.Ref != nil {
		parts = append(parts, sch.Ref)
	}
	switch enums := enumsOf(sch); {
	case len(enums) > 0:
		return enumText(enums[0], "|", math.MaxInt)
	case len(parts) == 0 || o.app != nil: // a built-in type words its choices in its description
		return o.ownType(sch)
	case ownKinds(sch) != 0 || len(parts) > max(1, len(sch.AnyOf), len(sch.OneOf)):
		return o.giveUp()
	}
	var choices []string
	for _, part := range parts {
		choices = append(choices, o.describe(part))
	}
	return strings.Join(choices, "|")
}

func (o *outliner) ownType(sch *jsonschema.Schema) string {
	allowed := declaredKinds(sch)
	if own := ownKinds(sch); sch.Types == nil && own != 0 {
		allowed = own
	}
	switch allowed {
	case anyKind:
		return "any"
	case 0:
		return "never"
	}
	names := allowed.names()
	for i, name := range names {
		switch name {
		case "object":
			names[i] = o.object(sch)
		case "array":
			names[i] = o.array(sch)
		}
	}
	return strings.Join(names, "|")
}

func (o *outliner) object(sch *jsonschema.Schema) string {
	var members []string
	for _, name := range o.propertyOrder(sch) {
		label, text := name, o.describe(sch.Properties[name])
		if name == "" || strings.ContainsAny(name, " \t\r\n:,?{}\"") {
			label = jsonText(name)
		}
		if !slices.Contains(sch.Required, name) {
			label, text = label+"?", withoutNull(text)
		}
		members = append(members, label+": "+text)
	}
	if others, ok := sch.AdditionalProperties.(*jsonschema.Schema); ok {
		members = append(members, "[key]: "+o.describe(others))
	}
	if len(members) == 0 {
		return "object"
	}
	return "{" + strings.Join(members, ", ") + "}"
}

// withoutNull drops the choice of null from a type, where leaving the member
// out says the same.
func withoutNull(text string) string {
	head, notes := text, ""
	if i := strings.LastIndex(text, "|null ("); i >= 0 && !strings.ContainsAny(text[i:], "]}") {
		head, notes = text[:i+len("|null")], text[i+len("|null"):]
	}
	return strings.TrimSuffix(head, "|null") + notes
}

func (o *outliner) array(sch *jsonschema.Schema) string {
	prefix, rest := itemSchemas(sch)
	if len(prefix) > 0 {
		return o.giveUp()
	}
	return "[" + o.describe(rest) + "]"
}

// propertyOrder lists the members as the schema's author did, which the
// library does not keep.
func (o *outliner) propertyOrder(sch *jsonschema.Schema) []string {
	_, fragment, _ := strings.Cut(sch.Location, "#")
	tokens := strings.Split(fragment+"/properties", "/")[1:]
	for i, token := range tokens {
		token, _ = url.PathUnescape(token)
		tokens[i] = unescapeToken.Replace(token)
	}
	names := o.doc.find(tokens).keys()
	if len(names) != len(sch.Properties) {
		names = slices.Sorted(maps.Keys(sch.Properties))
	}
	for _, name := range sch.Required {
		if sch.Properties[name] == nil {
			names = append(names, name)
		}
	}
	return names
}

func notesOf(sch *jsonschema.Schema) (notes []string) {
	if text := cmp.Or(sch.Description, sch.Title); text != "" {
		notes = append(notes, strings.Join(strings.Fields(text), " "))
	}
	if sch.Format != nil {
		notes = append(notes, sch.Format.Name)
	}
	if sch.Pattern != nil {
		notes = append(notes, "matches "+sch.Pattern.String())
	}
	for _, b := range boundsOf(sch) {
		notes = append(notes, b.symbol+" "+decimal(b.limit))
	}
	if sch.MultipleOf != nil {
		notes = append(notes, "multiple of "+decimal(sch.MultipleOf))
	}
	notes = appendSize(notes, sch.MinLength, sch.MaxLength, "characters")
	notes = appendSize(notes, sch.MinItems, sch.MaxItems, "items")
	notes = appendSize(notes, sch.MinProperties, sch.MaxProperties, "members")
	if sch.UniqueItems {
		notes = append(notes, "no repeats")
	}
	if sch.AdditionalProperties == false {
		notes = append(notes, "no other members")
	}
	return notes
}

func appendSize(notes []string, lo, hi *int, unit string) []string {
	switch {
	case lo != nil && hi != nil:
		return append(notes, fmt.Sprintf("%d to %d %s", *lo, *hi, unit))
	case lo != nil:
		return append(notes, fmt.Sprintf("%d or more %s", *lo, unit))
	case hi != nil:
		return append(notes, fmt.Sprintf("up to %d %s", *hi, unit))
	}
	return notes
}
