package schema

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// explain turns the library's tree of errors into a sorted list of problems.
func (s *Schema) explain(failure *jsonschema.ValidationError, data any) []Problem {
	return explainer{s, data, map[*jsonschema.ValidationError][]Problem{}}.problems(failure)
}

// tidy sorts problems and drops repeats.
func tidy(problems []Problem) []Problem {
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(comparePointers(a.Pointer, b.Pointer), cmp.Compare(a.Expected, b.Expected), cmp.Compare(b.Hint, a.Hint))
	})
	// Two rules may object to one value in the same words.
	return slices.CompactFunc(problems, func(a, b Problem) bool {
		return a.Pointer == b.Pointer && a.Expected == b.Expected && (a.Hint == b.Hint || a.Hint == "" || b.Hint == "")
	})
}

// comparePointers orders list positions as numbers.
func comparePointers(a, b string) int {
	for a != "" && b != "" {
		var x, y string
		x, a, _ = strings.Cut(a, "/")
		y, b, _ = strings.Cut(b, "/")
		if x != y {
			return cmp.Or(cmp.Compare(indexWidth(x), indexWidth(y)), cmp.Compare(x, y))
		}
	}
	return cmp.Compare(a, b)
}

func indexWidth(token string) int {
	if isIndex(token) {
		return len(token)
	}
	return 0
}

type explainer struct {
	*Schema
	data  any
	known map[*jsonschema.ValidationError][]Problem // a remembered error has many parents
}

func (e explainer) problems(err *jsonschema.ValidationError) []Problem {
	if len(err.Causes) == 0 {
		return e.word(err)
	}
	if e.known[err] == nil {
		e.known[err] = tidy(slices.Clone(e.word(err)))
	}
	return e.known[err]
}

func (e explainer) word(err *jsonschema.ValidationError) (list []Problem) {
	at, found, sch := pointer(err.InstanceLocation), valueAt(e.data, err.InstanceLocation), e.all[err.SchemaURL]
	switch k := err.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range err.Causes {
			list = append(list, e.problems(cause)...)
		}
	case *kind.AnyOf, *kind.OneOf:
		if len(err.Causes) > 0 {
			return e.closest(at, err.Causes)
		}
		list = append(list, Problem{Pointer: at, Expected: "exactly one of the allowed forms", Found: describe(found),
			Hint: "it fits more than one"})
	case *kind.Required:
		return missing(at, found, sch, k.Missing)
	case *kind.Dependency:
		return missingBeside(at, found, sch, k.Missing, k.Prop)
	case *kind.DependentRequired:
		return missingBeside(at, found, sch, k.Missing, k.Prop)
	case *kind.AdditionalProperties:
		for _, key := range k.Properties {
			list = append(list, Problem{Pointer: at + pointer([]string{key}), Expected: noSuchMember,
				Found: describe(valueAt(found, []string{key})), Hint: spellingHint(key, sch)})
		}
	case *kind.PropertyNames:
		// The library goes on writing to the slice that holds this location. Where
		// that has left it naming another value, claim no place.
		if object, _ := found.(map[string]any); !hasKey(object, k.Property) {
			at = ""
		}
		list = append(list, Problem{Pointer: at, Expected: "only allowed member names", Found: "object",
			Hint: "a member named " + quote(k.Property) + " is not allowed"})
	default:
		p := Problem{Pointer: at, Found: describe(found)}
		p.Expected, p.Hint = expectation(k, found)
		list = append(list, p)
	}
	return list
}

// closest explains a value that fits none of several forms by the form that it
// comes closest to: one that objects to something inside the value rather than
// to the value itself, and then the one with the fewest problems.
func (e explainer) closest(at string, causes []*jsonschema.ValidationError) []Problem {
	var best [][]Problem
	var bestScore []int
	for _, cause := range causes {
		list := e.problems(cause)
		score := []int{0, 0, len(list)}
		for _, p := range list {
			if p.Pointer == at {
				score[0] = 1
			}
			if strings.HasPrefix(p.Expected, `"`) && p.Found != nothing { // a tag names another form
				score[1] = 1
			}
		}
		if score[0] == 1 {
			score[1] = 0
		}
		switch order := slices.Compare(score, bestScore); {
		case best == nil || order < 0:
			best, bestScore = [][]Problem{list}, score
		case order == 0:
			best = append(best, list)
		}
	}
	return merge(best)
}

// merge joins forms that are equally close. If each has one problem, mending
// any of them will do, and that is said in one problem.
func merge(forms [][]Problem) []Problem {
	first := forms[0]
	if len(first) != 1 {
		return first
	}
	p, expected := first[0], []string{first[0].Expected}
	for _, form := range forms[1:] {
		switch other := form[0]; {
		case other.Pointer != p.Pointer:
			p.Hint = strings.TrimPrefix(fmt.Sprintf("%s; or %s at %s", p.Hint, other.Expected, other.Pointer), "; ")
		case !slices.Contains(expected, other.Expected):
			expected = append(expected, other.Expected)
		}
	}
	p.Expected = strings.Join(expected, " or ")
	return []Problem{p}
}

func valueAt(v any, tokens []string) any {
	for _, token := range tokens {
		switch parent := v.(type) {
		case map[string]any:
			v = parent[token]
		case []any:
			i, err := strconv.Atoi(token)
			if err != nil || i >= len(parent) {
				return nil
			}
			v = parent[i]
		}
	}
	return v
}

func hasKey(object map[string]any, key string) bool {
	_, ok := object[key]
	return ok
}

func missing(at string, found any, sch *jsonschema.Schema, keys []string) (list []Problem) {
	object, _ := found.(map[string]any)
	for _, key := range keys {
		wanted := anyKind
		if sch != nil && sch.Properties[key] != nil {
			wanted = declaredKinds(shapeOf(sch.Properties[key]))
		}
		list = append(list, Problem{Pointer: at + pointer([]string{key}), Expected: wanted.String(), Found: nothing,
			Hint: missingHint(object, sch, key, wanted)})
	}
	return list
}

func missingBeside(at string, found any, sch *jsonschema.Schema, keys []string, present string) []Problem {
	list := missing(at, found, sch, keys)
	for i := range list {
		list[i].Hint = cmp.Or(list[i].Hint, fmt.Sprintf("it is required when %s is present", quote(present)))
	}
	return list
}

// missingHint looks for a missing member under another name, or one level down.
func missingHint(object map[string]any, sch *jsonschema.Schema, key string, wanted kinds) string {
	var sameType, holders []string
	for _, other := range slices.Sorted(maps.Keys(object)) {
		if sch != nil && sch.Properties[other] != nil {
			continue
		}
		inner, isObject := object[other].(map[string]any)
		_, isList := object[other].([]any)
		switch {
		case hasKey(inner, key):
			holders = append(holders, other)
		case similar(other, key):
			return misnamed(other, key)
		case isList && wanted&^kindNull == kindArray, isObject && wanted&^kindNull == kindObject:
			sameType = append(sameType, other)
		}
	}
	switch {
	case len(holders) == 1:
		return fmt.Sprintf("%s is inside %s; move it up", quote(key), quote(holders[0]))
	case len(sameType) == 1:
		return misnamed(sameType[0], key)
	}
	return ""
}

func spellingHint(key string, sch *jsonschema.Schema) string {
	if sch != nil {
		for _, name := range slices.Sorted(maps.Keys(sch.Properties)) {
			if similar(key, name) {
				return misnamed(key, name)
			}
		}
	}
	return ""
}

func misnamed(present, expected string) string {
	return fmt.Sprintf("%s is present where %s is expected", quote(present), quote(expected))
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// sameWords reports names that differ at most in letter case and separators.
func sameWords(a, b string) bool {
	return strings.EqualFold(separators.Replace(a), separators.Replace(b))
}

func similar(a, b string) bool { return sameWords(a, b) || sameWords(a+"s", b) || sameWords(a, b+"s") }

// String words a set of types for [Problem.Expected]. Null is never advised.
func (k kinds) String() string {
	switch k {
	case anyKind:
		return "a value"
	case kindNull:
		return "null"
	}
	return strings.Join((k &^ kindNull).names(), " or ")
}

func expectation(k jsonschema.ErrorKind, found any) (expected, hint string) {
	switch k := k.(type) {
	case *kind.Type:
		wanted := kindsNamed(k.Want)
		return wanted.String(), typeHint(wanted, found)
	case *kind.Const:
		return jsonText(k.Want), ""
	case *kind.Enum:
		return enumText(k.Want, " or ", 20), enumHint(k.Want, found)
	case *kind.Format:
		return "a string in the format " + k.Want, ""
	case *kind.Pattern:
		return "a string that matches " + k.Want, ""
	case *kind.Minimum:
		return "at least " + decimal(k.Want), ""
	case *kind.Maximum:
		return "at most " + decimal(k.Want), ""
	case *kind.ExclusiveMinimum:
		return "more than " + decimal(k.Want), ""
	case *kind.ExclusiveMaximum:
		return "less than " + decimal(k.Want), ""
	case *kind.MultipleOf:
		return "a multiple of " + decimal(k.Want), ""
	case *kind.UniqueItems:
		return "no repeated items", fmt.Sprintf("items %d and %d are equal", k.Duplicates[0], k.Duplicates[1])
	case *kind.FalseSchema:
		return "no value here", ""
	case *kind.Not:
		return `a value that "not" does not forbid`, ""
	}
	return sizeExpectation(k)
}

func sizeExpectation(k jsonschema.ErrorKind) (expected, hint string) {
	size := func(bound string, want, got int, unit string) (string, string) {
		if want != 1 {
			unit += "s"
		}
		return fmt.Sprintf("at %s %d %s", bound, want, unit), fmt.Sprint("it has ", got)
	}
	switch k := k.(type) {
	case *kind.MinLength:
		return size("least", k.Want, k.Got, "character")
	case *kind.MaxLength:
		return size("most", k.Want, k.Got, "character")
	case *kind.MinItems:
		return size("least", k.Want, k.Got, "item")
	case *kind.MaxItems:
		return size("most", k.Want, k.Got, "item")
	case *kind.MinProperties:
		return size("least", k.Want, k.Got, "member")
	case *kind.MaxProperties:
		return size("most", k.Want, k.Got, "member")
	case *kind.Contains:
		return size("least", 1, 0, "matching item")
	case *kind.MinContains:
		return size("least", k.Want, len(k.Got), "matching item")
	case *kind.MaxContains:
		return size("most", k.Want, len(k.Got), "matching item")
	case *kind.AdditionalItems:
		return "fewer items", fmt.Sprintf("it has %d too many", k.Count)
	}
	return "a value that passes the schema", k.LocalizedString(message.NewPrinter(language.English))
}

func typeHint(wanted kinds, found any) string {
	text, isString := found.(string)
	if raw := []byte(strings.TrimSpace(text)); isString && checkSyntax(raw) == nil && wanted.admits(kindAt[raw[0]]) {
		return "write it without quotes"
	}
	return ""
}

func enumHint(allowed []any, found any) string {
	if text, ok := found.(string); ok {
		for _, v := range allowed {
			if name, ok := v.(string); ok && sameWords(name, text) {
				return "write " + jsonText(name)
			}
		}
	}
	return ""
}

// enumText lists at most limit values.
func enumText(values []any, separator string, limit int) string {
	var texts []string
	for _, v := range values[:min(len(values), limit)] {
		texts = append(texts, jsonText(v))
	}
	if rest := len(values) - len(texts); rest > 0 {
		texts = append(texts, fmt.Sprintf("one of %d more", rest))
	}
	return cmp.Or(strings.Join(texts, separator), "no value here")
}

// decimal writes a number from a schema exactly.
func decimal(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}
