package schema

import (
	"bytes"
	"maps"
	"math/big"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// plan is a compiled subschema in the form that the one-pass check reads. A nil
// plan accepts every value.
type plan struct {
	src   *jsonschema.Schema
	kinds kinds // the types that may pass
	own   kinds // the types that have keywords of their own, such as minLength
	free  kinds // the types that pass with no further test
	// deferred marks a subschema with a keyword that the check does not know.
	// Values under it are decoded and given to the library.
	deferred bool
	once     bool // see checkOnce

	allOf []*plan   // $ref and allOf
	anyOf [][]*plan // anyOf, and oneOf where the choices exclude each other

	enums [][]string // enum and const, each as the sorted JSON of its members

	props    []property // required ones first
	byName   map[string]int
	required uint64 // a bit for each of props
	patterns []patternPlan
	others   *plan // additionalProperties

	prefix []*plan
	items  *plan

	bounds []bound
}

type property struct {
	quoted   string // the name as JSON
	declared bool   // in "properties", and not only in "required"
	plan     *plan
}

type patternPlan struct {
	re   jsonschema.Regexp
	plan *plan
}

// bound limits a number: comparing it with limit must not give a sign outside
// lo..hi.
type bound struct {
	symbol string
	limit  *big.Rat
	approx float64
	lo, hi int
}

// newPlan plans the check for a whole schema.
func newPlan(root *jsonschema.Schema, revisits bool) *plan {
	pl := planner{}
	whole := pl.plan(root)
	for _, p := range pl {
		if p.once = revisits; revisits && p.deferred && loops(p.src, children, map[*jsonschema.Schema]bool{}) {
			return &plan{src: root, deferred: true} // there the library needs its memory
		}
	}
	return whole
}

type planner map[*jsonschema.Schema]*plan

var rejectAll = &plan{}

func (pl planner) plan(sch *jsonschema.Schema) *plan {
	switch {
	case sch == nil || sch.Bool != nil && *sch.Bool:
		return nil
	case sch.Bool != nil:
		return rejectAll
	case sch.Ref != nil && onlyRef(sch):
		return pl.plan(sch.Ref)
	case pl[sch] != nil:
		return pl[sch]
	}
	p := &plan{src: sch, kinds: declaredKinds(sch)}
	pl[sch] = p
	if p.deferred = !plannable(sch); !p.deferred {
		pl.planApplicators(p)
		pl.planObject(p)
		prefix, rest := itemSchemas(sch)
		p.prefix, p.items = pl.plans(prefix), pl.plan(rest)
		p.planScalars()
		if p.own = ownKinds(sch); sch.Ref == nil && !constrainsAll(sch) {
			p.free = p.kinds &^ p.own
		}
	}
	return p
}

func (pl planner) plans(schemas []*jsonschema.Schema) []*plan {
	var plans []*plan
	for _, sch := range schemas {
		plans = append(plans, pl.plan(sch))
	}
	return plans
}

func plannable(sch *jsonschema.Schema) bool {
	return !hasRareKeyword(sch) && !sch.UniqueItems && sch.MinProperties == nil &&
		len(sch.Required) <= 64 && exclusive(sch.OneOf)
}

// hasRareKeyword reports a keyword that neither the check nor the outline in a
// prompt covers.
func hasRareKeyword(sch *jsonschema.Schema) bool {
	return sch.Not != nil || sch.If != nil || sch.Contains != nil || sch.PropertyNames != nil ||
		sch.UnevaluatedItems != nil || sch.UnevaluatedProperties != nil ||
		sch.DynamicRef != nil || sch.RecursiveRef != nil ||
		len(sch.Dependencies)+len(sch.DependentRequired)+len(sch.DependentSchemas) > 0
}

// constrainsAll reports a keyword, besides $ref, that bears on values of every type.
func constrainsAll(sch *jsonschema.Schema) bool {
	return len(sch.AllOf)+len(sch.AnyOf)+len(sch.OneOf) > 0 || sch.Enum != nil || sch.Const != nil || hasRareKeyword(sch)
}

// ownKinds returns the types for which sch has keywords of their own.
func ownKinds(sch *jsonschema.Schema) (k kinds) {
	if sch.MinLength != nil || sch.MaxLength != nil || sch.Pattern != nil || sch.Format != nil {
		k |= kindString
	}
	if len(boundsOf(sch)) > 0 || sch.MultipleOf != nil {
		k |= kindNumber
	}
	if len(sch.Properties)+len(sch.Required)+len(sch.PatternProperties) > 0 || sch.AdditionalProperties != nil ||
		sch.MinProperties != nil || sch.MaxProperties != nil {
		k |= kindObject
	}
	if prefix, rest := itemSchemas(sch); len(prefix) > 0 || rest != nil ||
		sch.MinItems != nil || sch.MaxItems != nil || sch.UniqueItems {
		k |= kindArray
	}
	return k
}

func onlyRef(sch *jsonschema.Schema) bool {
	return sch.Types == nil && ownKinds(sch) == 0 && !constrainsAll(sch)
}

func (pl planner) planApplicators(p *plan) {
	p.allOf = pl.plans(p.src.AllOf)
	if p.src.Ref != nil {
		p.allOf = append(p.allOf, pl.plan(p.src.Ref))
	}
	for _, choices := range [][]*jsonschema.Schema{p.src.AnyOf, p.src.OneOf} {
		if len(choices) > 0 {
			p.anyOf = append(p.anyOf, pl.plans(choices))
		}
	}
}

func (pl planner) planObject(p *plan) {
	sch := p.src
	p.byName = map[string]int{}
	for _, name := range slices.Concat(sch.Required, slices.Sorted(maps.Keys(sch.Properties))) {
		if _, listed := p.byName[name]; listed {
			continue
		}
		if slices.Contains(sch.Required, name) {
			p.required |= 1 << len(p.props)
		}
		p.byName[name] = len(p.props)
		sub, declared := sch.Properties[name]
		p.props = append(p.props, property{jsonText(name), declared, pl.plan(sub)})
	}
	for re, sub := range sch.PatternProperties {
		p.patterns = append(p.patterns, patternPlan{re, pl.plan(sub)})
	}
	p.others = pl.plan(asSchema(sch.AdditionalProperties))
}

func (p *plan) planScalars() {
	p.bounds = boundsOf(p.src)
	for _, values := range enumsOf(p.src) {
		texts := make([]string, len(values))
		for i, v := range values {
			texts[i] = jsonText(v)
		}
		slices.Sort(texts)
		p.enums = append(p.enums, texts)
	}
}

func boundsOf(sch *jsonschema.Schema) (bounds []bound) {
	for _, b := range [...]bound{
		{symbol: ">=", limit: sch.Minimum, lo: 0, hi: 1},
		{symbol: ">", limit: sch.ExclusiveMinimum, lo: 1, hi: 1},
		{symbol: "<=", limit: sch.Maximum, lo: -1, hi: 0},
		{symbol: "<", limit: sch.ExclusiveMaximum, lo: -1, hi: -1},
	} {
		if b.limit != nil {
			b.approx, _ = b.limit.Float64()
			bounds = append(bounds, b)
		}
	}
	return bounds
}

// exclusive reports whether no value can pass two of the choices, which makes
// oneOf the same as anyOf. The check proves only that a value passes, so it
// cannot count matches.
func exclusive(choices []*jsonschema.Schema) bool {
	for i, a := range choices {
		for _, b := range choices[:i] {
			a, b := followRefs(a), followRefs(b)
			shared := declaredKinds(a) & declaredKinds(b)
			if shared != 0 && !distinctStrings(a, b) && (shared != kindObject || !distinctTags(a, b)) {
				return false
			}
		}
	}
	return true
}

// distinctTags reports a member that both require, with different values.
func distinctTags(a, b *jsonschema.Schema) bool {
	return slices.ContainsFunc(a.Required, func(name string) bool {
		tagA, tagB := a.Properties[name], b.Properties[name]
		return tagA != nil && tagB != nil && slices.Contains(b.Required, name) &&
			distinctStrings(followRefs(tagA), followRefs(tagB))
	})
}

// distinctStrings reports whether a lists only strings that b does not list.
func distinctStrings(a, b *jsonschema.Schema) bool {
	enumsA, enumsB := enumsOf(a), enumsOf(b)
	return len(enumsA) > 0 && len(enumsB) > 0 && !slices.ContainsFunc(enumsA[0], func(v any) bool {
		_, isString := v.(string)
		return !isString || slices.Contains(enumsB[0], v)
	})
}

// jsonText writes a value from a schema, which came from JSON and so goes back.
func jsonText(v any) string {
	w := newWriter()
	_ = w.enc.Encode(v)
	return string(bytes.TrimSpace(w.buf.Bytes()))
}
