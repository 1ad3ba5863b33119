package schema

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A recursive schema with choices, such as a tree of filters, reads each value
// once for every choice at every level above it, which takes exponential time.
// For such a schema, the check and the library both remember their verdicts.

// revisits reports whether a schema is of that kind: whether two of the
// subschemas that may apply to one value both lead into a circle.
func revisits(all map[string]*jsonschema.Schema) bool {
	acyclic := map[*jsonschema.Schema]bool{}
	circling := func(subs []*jsonschema.Schema) int {
		return len(slices.DeleteFunc(subs, func(sub *jsonschema.Schema) bool { return sub == nil || !loops(sub, children, acyclic) }))
	}
	for _, sch := range all {
		overlapping := circling(slices.AppendSeq(append(inPlace(sch), sch.Contains), maps.Values(sch.PatternProperties)))
		if overlapping > 0 && circling(children(sch)) > 1 {
			return true
		}
	}
	return false
}

// checkOnce is check for a container under a schema that revisits.
func (s *scanner) checkOnce(p *plan, i, depth int) int {
	end, seen := s.ends[planAt{p, i}]
	if !seen {
		if s.ends == nil {
			s.ends = map[planAt]int{}
		}
		end = s.checkValue(p, i, depth)
		s.ends[planAt{p, i}] = end
	}
	return end
}

type planAt struct {
	plan   *plan
	offset int
}

// remembering returns the library's Validate with a memory. Each call needs a
// memory of its own, and so a copy of the schema, which compile makes.
func remembering(compile func() *jsonschema.Schema) func(any) error {
	pool := sync.Pool{New: func() any { return newMemory(compile()) }}
	return func(v any) error {
		m := pool.Get().(*memory)
		defer pool.Put(m)
		m.verdicts = map[visit]error{}
		defer func() { m.verdicts = nil }()
		return m.root.Validate(v)
	}
}

type memory struct {
	root     *jsonschema.Schema
	verdicts map[visit]error
}

type visit struct {
	sch   *jsonschema.Schema
	value uintptr // the identity of a map or slice
	terse bool    // the library wants a verdict with no reasons, as under "not"
}

// newMemory hooks the subschemas of members and items. Those that apply in place
// are left alone, as they also tell their parent what they have evaluated.
func newMemory(root *jsonschema.Schema) *memory {
	m, all := &memory{root: root}, subschemas(root)
	applied := map[*jsonschema.Schema]bool{root: true}
	for _, sch := range all {
		for _, sub := range inPlace(sch) {
			applied[sub] = true
		}
	}
	for _, sch := range all {
		if !applied[sch] {
			*sch = jsonschema.Schema{Location: sch.Location, Extensions: []jsonschema.SchemaExt{hook{m, new(*sch)}}}
		}
	}
	return m
}

type hook struct {
	*memory
	sch *jsonschema.Schema
}

func (h hook) Validate(ctx *jsonschema.ValidatorContext, v any) {
	value := reflect.ValueOf(v)
	if kind := value.Kind(); kind != reflect.Map && kind != reflect.Slice || value.Len() == 0 {
		ctx.AddErr(ctx.Validate(h.sch, v, nil))
		return
	}
	key := visit{h.sch, value.Pointer(), isTerse(ctx)}
	verdict, seen := h.verdicts[key]
	if !seen {
		verdict = ctx.Validate(h.sch, v, nil)
		h.verdicts[key] = verdict
	}
	ctx.AddErr(verdict)
}

// isTerse provokes an error to see whether it comes with a reason.
func isTerse(ctx *jsonschema.ValidatorContext) bool {
	failure, _ := errors.AsType[*jsonschema.ValidationError](ctx.Validate(falseSchema, nil, nil))
	return failure.ErrorKind == nil
}
