package schema

import (
	"errors"
	"fmt"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/appweft/appweft/appdata"
)

// RepairWrappedInList is the repair that puts a lone item into the list that
// the schema expects. Its Offset counts from the start of the JSON as it was
// before any wrapping, not from the start of the reply.
const RepairWrappedInList appdata.RepairKind = "wrapped-in-list"

// Read finds the data in a model's reply and checks it. If the error is nil,
// Data passes the schema. Text is usable whatever the error.
//
//   - Errors of the parser are returned as they are, with its Result.
//   - Data that fails gives a [*ValidationError], and a Result without data.
//   - An unmarked object that fails is taken to be part of the prose: the error
//     matches [appdata.ErrNoData].
//   - In a block, a lone item where a list belongs is put into a list, unless the
//     parser is strict. Nothing else is ever changed.
func (s *Schema) Read(reply string) (appdata.Result, error) {
	res, err := s.parser.Parse(reply)
	if err != nil || s.plan.accepts(res.Data, true) {
		return res, err
	}
	return s.settle(res)
}

// Check is [Schema.Read] for a reply that has been parsed already. Give it the
// result and the error of [appdata.Stream.Close] or [appdata.Parse].
func (s *Schema) Check(res appdata.Result, err error) (appdata.Result, error) {
	switch {
	case err != nil:
		return res, err
	case res.Outcome == appdata.Incomplete:
		return res, appdata.ErrIncomplete
	case len(res.Data) == 0:
		return res, appdata.ErrNoData
	case s.plan.accepts(res.Data, false):
		return res, nil
	}
	return s.settle(res)
}

// settle decides about data that the one-pass check did not accept.
func (s *Schema) settle(res appdata.Result) (appdata.Result, error) {
	err := s.judge(res.Data)
	if err == nil {
		return res, nil
	}
	if errors.Is(err, ErrInvalid) && res.Outcome != appdata.Unmarked && !s.parser.Strict() && checkSyntax(res.Data) == nil {
		var m mender
		root := parseTree(res.Data)
		m.mend(&root, s.root)
		if mended := applyEdits(res.Data, m.edits); len(m.edits) > 0 && s.Validate(mended) == nil {
			res.Data, res.Outcome, res.Repairs = mended, appdata.Repaired, slices.Concat(res.Repairs, m.repairs)
			return res, nil
		}
	}
	return reject(res, err)
}

// reject takes the data out of a result that failed with err.
func reject(res appdata.Result, err error) (appdata.Result, error) {
	if res.Outcome == appdata.Unmarked {
		// Only the words of err are kept: this is no data, not bad data.
		err = fmt.Errorf("%w; an unmarked object was passed over (%s)", appdata.ErrNoData, err.Error())
	} else if bad, ok := errors.AsType[*ValidationError](err); ok {
		bad.Data = res.Data
	}
	res.Data, res.Outcome, res.Repairs = nil, appdata.None, nil
	return res, err
}

type mender struct {
	edits   []edit
	repairs []appdata.Repair
}

func (m *mender) mend(v *value, sch *jsonschema.Schema) {
	if sch = shapeOf(sch); sch == nil {
		return
	}
	prefix, rest := itemSchemas(sch)
	allowed := declaredKinds(sch)
	switch {
	case allowed&^kindNull == kindArray && len(prefix) == 0 && isLoneItem(v, shapeOf(rest)):
		m.repairs = append(m.repairs, appdata.Repair{Kind: RepairWrappedInList, Offset: v.offset})
		m.edits = append(m.edits, edit{v.offset, v.offset, "["})
		m.mend(v, rest)
		m.edits = append(m.edits, edit{v.end(), v.end(), "]"})
	case v.is(kindObject):
		for i := range v.kids {
			m.mend(&v.kids[i], memberSchema(sch, v.kids[i].name()))
		}
	case v.is(kindArray):
		for i := len(prefix); i < len(v.kids); i++ {
			m.mend(&v.kids[i], rest)
		}
	}
}

// isLoneItem tells one item from the other things that models write in place of
// a list: nothing at all, a list in a string, an envelope around the list, or
// the items under keys. Wrapping one of those would pass and be wrong.
func isLoneItem(v *value, item *jsonschema.Schema) bool {
	switch {
	case v.is(kindNull | kindArray), item != nil && !declaredKinds(item).admits(v.kind()):
		return false
	case v.is(kindString):
		text := v.text()
		return text != "" && text[0] != '['
	case !v.is(kindObject):
		return true
	}
	declared := func(kid value) bool { return item != nil && item.Properties[kid.name()] != nil }
	holdsItems := func(kid value) bool {
		return kid.is(kindArray) && !declared(kid) && (len(kid.kids) == 0 || kid.kids[0].is(kindObject|kindArray))
	}
	ownField := func(kid value) bool { return !kid.is(kindObject | kindArray) }
	if item != nil && len(item.Properties) > 0 {
		ownField = declared
	}
	return slices.ContainsFunc(v.kids, ownField) && !slices.ContainsFunc(v.kids, holdsItems)
}

// memberSchema returns the subschema for a member of an object, or nil.
func memberSchema(sch *jsonschema.Schema, key string) *jsonschema.Schema {
	if sub := sch.Properties[key]; sub != nil || len(sch.PatternProperties) > 0 {
		return sub
	}
	return asSchema(sch.AdditionalProperties)
}
