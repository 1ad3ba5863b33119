package schema

import (
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// This file reads the library's compiled schemas, alike for every draft.

// subschemas returns root and all that it leads to, by location.
func subschemas(root *jsonschema.Schema) map[string]*jsonschema.Schema {
	all := map[string]*jsonschema.Schema{}
	index(root, all)
	return all
}

func index(sch *jsonschema.Schema, all map[string]*jsonschema.Schema) {
	if all[sch.Location] == nil {
		all[sch.Location] = sch
		for _, sub := range children(sch) {
			index(sub, all)
		}
	}
}

// loops reports whether sch leads into a circle, by the steps that next allows.
func loops(sch *jsonschema.Schema, next func(*jsonschema.Schema) []*jsonschema.Schema, acyclic map[*jsonschema.Schema]bool) bool {
	if done, seen := acyclic[sch]; seen {
		return !done
	}
	acyclic[sch] = false
	acyclic[sch] = !slices.ContainsFunc(next(sch), func(sub *jsonschema.Schema) bool { return loops(sub, next, acyclic) })
	return !acyclic[sch]
}

// isDynamic reports a subschema whose meaning depends on the way by which it
// was reached, or that comes back to itself without moving into the data.
func isDynamic(all map[string]*jsonschema.Schema) bool {
	acyclic := map[*jsonschema.Schema]bool{}
	for _, sch := range all {
		if sch.DynamicRef != nil || sch.RecursiveRef != nil || loops(sch, inPlace, acyclic) {
			return true
		}
	}
	return false
}

// children returns the subschemas that sch leads to directly.
func children(sch *jsonschema.Schema) []*jsonschema.Schema {
	prefix, rest := itemSchemas(sch)
	subs := slices.Concat(inPlace(sch), prefix, []*jsonschema.Schema{
		rest, sch.Contains, sch.UnevaluatedItems,
		asSchema(sch.AdditionalProperties), sch.PropertyNames, sch.UnevaluatedProperties,
	})
	subs = slices.AppendSeq(subs, maps.Values(sch.Properties))
	subs = slices.AppendSeq(subs, maps.Values(sch.PatternProperties))
	return slices.DeleteFunc(subs, func(sub *jsonschema.Schema) bool { return sub == nil || sub == falseSchema })
}

// inPlace returns the subschemas that apply to the same value as sch.
func inPlace(sch *jsonschema.Schema) []*jsonschema.Schema {
	subs := slices.Concat([]*jsonschema.Schema{sch.Ref, sch.Not, sch.If, sch.Then, sch.Else}, sch.AllOf, sch.AnyOf, sch.OneOf)
	subs = slices.AppendSeq(subs, maps.Values(sch.DependentSchemas))
	for _, dependency := range sch.Dependencies {
		subs = append(subs, asSchema(dependency))
	}
	return slices.DeleteFunc(subs, func(sub *jsonschema.Schema) bool { return sub == nil })
}

var falseSchema = &jsonschema.Schema{Bool: new(false)}

// asSchema reads a keyword that the library keeps as a bool or a schema.
func asSchema(keyword any) *jsonschema.Schema {
	if keyword == false {
		return falseSchema
	}
	sch, _ := keyword.(*jsonschema.Schema)
	return sch
}

// itemSchemas returns the schemas of an array's first items, and of the rest.
func itemSchemas(sch *jsonschema.Schema) (prefix []*jsonschema.Schema, rest *jsonschema.Schema) {
	switch items := sch.Items.(type) {
	case *jsonschema.Schema:
		return nil, items
	case []*jsonschema.Schema:
		return items, asSchema(sch.AdditionalItems)
	}
	return sch.PrefixItems, sch.Items2020
}

func declaredKinds(sch *jsonschema.Schema) kinds {
	switch {
	case sch.Bool != nil && !*sch.Bool:
		return 0
	case sch.Types == nil:
		return anyKind
	}
	return kindsNamed(sch.Types.ToStrings())
}

// enumsOf returns the values that const allows, and those that enum allows.
func enumsOf(sch *jsonschema.Schema) (enums [][]any) {
	if sch.Const != nil {
		enums = append(enums, []any{*sch.Const})
	}
	if sch.Enum != nil {
		enums = append(enums, sch.Enum.Values)
	}
	return enums
}

// maxHops ends a walk along references that lead in a circle.
const maxHops = 32

// followRefs skips schemas that are nothing but a reference.
func followRefs(sch *jsonschema.Schema) *jsonschema.Schema {
	for hops := 0; sch.Ref != nil && onlyRef(sch) && hops < maxHops; hops++ {
		sch = sch.Ref
	}
	return sch
}

// shapeOf returns the subschema that says what a value other than null looks
// like, looking through references and "this or null". It may be given nil.
func shapeOf(sch *jsonschema.Schema) *jsonschema.Schema {
	for hops := 0; sch != nil && sch.Types == nil && len(sch.Properties) == 0 && hops < maxHops; hops++ {
		subs := slices.DeleteFunc(slices.Concat([]*jsonschema.Schema{sch.Ref}, sch.AllOf, sch.AnyOf, sch.OneOf),
			func(sub *jsonschema.Schema) bool { return sub == nil || declaredKinds(sub) == kindNull })
		if len(subs) != 1 {
			break
		}
		sch = subs[0]
	}
	return sch
}
