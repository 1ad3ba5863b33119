package schema

import (
	"bytes"
	"encoding"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	invopop "github.com/invopop/jsonschema"
)

// For returns the schema of a Go type, as encoding/json writes it. For the Go
// type of a built-in app type that is the built-in schema. Results are cached.
//
// A field is required unless it has omitempty or omitzero. Optional fields and
// pointers may be null, and unknown members are allowed. Further rules come from
// the tags and methods of github.com/invopop/jsonschema, such as
// `jsonschema:"enum=open,enum=won"`; a tag of plain words is a description.
// Formats are checked. The JSON option "embed" is an error.
func For[T any]() (*Schema, error) {
	t := deref(reflect.TypeFor[T]())
	if s, ok := typeCache.Load(t); ok {
		return s.(*Schema), nil
	}
	s, err := forType(t)
	if err == nil {
		typeCache.Store(t, s)
	}
	return s, err
}

var typeCache sync.Map // reflect.Type to *Schema

func appTypeOf(t reflect.Type) string {
	if i := slices.IndexFunc(appTypes, func(app appType) bool { return app.goType == t }); i >= 0 {
		return appTypes[i].name
	}
	return ""
}

func forType(t reflect.Type) (*Schema, error) {
	if name := appTypeOf(t); name != "" {
		return Builtin(name)
	}
	doc, err := reflectSchema(t)
	if err != nil {
		return nil, fmt.Errorf("schema: no schema for %s: %w", t, err)
	}
	return compile(doc, true)
}

func reflectSchema(t reflect.Type) (doc []byte, err error) {
	defer func() { // the reflector panics on channels, functions and the like
		if p := recover(); p != nil {
			err = fmt.Errorf("%v", p)
		}
	}()
	d := definitions{names: map[reflect.Type]string{}, types: map[string]reflect.Type{}}
	reflector := invopop.Reflector{
		Anonymous: true, AllowAdditionalProperties: true,
		Namer: d.name, Mapper: customSchema, LookupComment: plainTag,
	}
	root := reflector.ReflectFromType(t)
	defs := root.Definitions
	allowNulls(t, root)
	for name, def := range defs {
		allowNulls(d.types[name], def)
	}
	// MCP wants "type" at the root, so the root's definition moves there.
	name := d.name(t)
	if def := defs[name]; def != nil {
		*root = *def
		root.Definitions = defs
		if doc, err = json.Marshal(root); err != nil {
			return nil, err
		}
		if !bytes.Contains(doc, []byte(`"#/$defs/`+name+`"`)) {
			delete(defs, name)
		}
	}
	root.Version = ""
	return json.Marshal(root)
}

// definitions gives each named type a name under $defs that is its own, even if
// two packages use the same one, and that needs no escaping in a reference.
type definitions struct {
	names map[reflect.Type]string
	types map[string]reflect.Type
}

var notNameText = regexp.MustCompile(`\[.*|\W`)

func (d definitions) name(t reflect.Type) string {
	if t.Name() == "" || d.names[t] != "" {
		return d.names[t]
	}
	base := notNameText.ReplaceAllString(t.Name(), "_")
	name := base
	for n := 2; d.types[name] != nil; n++ {
		name = base + strconv.Itoa(n)
	}
	d.names[t], d.types[name] = name, t
	return name
}

// implements reports whether t or a pointer to it has the methods of I.
func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func writesJSON(t reflect.Type) bool {
	return implements[json.Marshaler](t) || implements[jsonv2.MarshalerTo](t)
}

func readsJSON(t reflect.Type) bool {
	return implements[json.Unmarshaler](t) || implements[jsonv2.UnmarshalerFrom](t)
}

// refuseEmbedOption panics, as the reflector does, on a field that it would
// describe as a member while encoding/json spreads it over its parent.
func refuseEmbedOption(t reflect.Type) {
	if t.Kind() != reflect.Struct {
		return
	}
	for _, f := range fieldsOf(t) {
		if f.spread {
			panic(fmt.Sprintf(`field %s has the JSON option "embed"; use an embedded struct, or a named member`, f.Name))
		}
	}
}

// customSchema describes the types that encoding/json does not write by their
// kind. It returns nil for the others.
func customSchema(t reflect.Type) *invopop.Schema {
	refuseEmbedOption(t)
	switch t {
	case reflect.TypeFor[json.Number]():
		return &invopop.Schema{Type: "number"}
	case reflect.TypeFor[big.Int]():
		return &invopop.Schema{Type: "integer"}
	case objectType:
		return &invopop.Schema{Type: "object"}
	case reflect.TypeFor[time.Time]():
		return nil
	}
	if name := appTypeOf(t); name != "" {
		return embeddedBuiltin(name)
	}
	switch {
	case isRecord(t), implements[interface{ JSONSchema() *invopop.Schema }](t):
		return nil
	case writesJSON(t) && !writesItsFields(t):
		return &invopop.Schema{}
	case readsJSON(t) && (t.Kind() != reflect.Struct || len(fieldsOf(t)) == 0):
		return &invopop.Schema{}
	case implements[encoding.TextMarshaler](t), implements[encoding.TextAppender](t), implements[encoding.TextUnmarshaler](t):
		return &invopop.Schema{Type: "string"}
	}
	return nil
}

// writesItsFields reports a struct whose MarshalJSON, tried on the zero value,
// only adds to what encoding/json would write. Such a type keeps its schema.
func writesItsFields(t reflect.Type) (ok bool) {
	if t.Kind() != reflect.Struct || len(fieldsOf(t)) == 0 {
		return false
	}
	defer func() { _ = recover() }() // the method need not expect a zero value
	written := zeroJSON(t)
	return written.is(kindObject) && !slices.ContainsFunc(fieldsOf(t), func(f field) bool {
		got, want := written.get(f.key), zeroJSON(deref(f.Type))
		if got == nil {
			return !f.optional
		}
		return want != nil && !got.is(want.kind()|kindNull) && !want.is(kindNull)
	})
}

// zeroJSON returns what the zero value of t marshals to, or nil.
func zeroJSON(t reflect.Type) *value {
	data, err := json.Marshal(reflect.New(t).Interface())
	if err != nil || checkSyntax(data) != nil {
		return nil
	}
	return new(parseTree(data))
}

func embeddedBuiltin(name string) *invopop.Schema {
	sch := &invopop.Schema{Type: "object", Extras: map[string]any{}}
	if s, err := Builtin(name); err == nil {
		for _, keyword := range []string{"properties", "required", "anyOf"} {
			if v := s.doc.get(keyword); v != nil {
				sch.Extras[keyword] = json.RawMessage(v.raw)
			}
		}
	}
	return sch
}

var keywordTag = regexp.MustCompile(`^(\w+=|(-|required|nullable|uniqueItems|readOnly|writeOnly)(,|$))`)

// plainTag reads a jsonschema tag without keywords as a description, as the MCP
// SDK does.
func plainTag(t reflect.Type, fieldName string) string {
	if t.Kind() != reflect.Struct {
		return ""
	}
	f, _ := t.FieldByName(fieldName)
	if tag := f.Tag.Get("jsonschema"); !keywordTag.MatchString(tag) {
		return tag
	}
	return ""
}

// allowNulls lets the pointers and optional fields within t be null. It stops
// at references, whose definitions have their own turn.
func allowNulls(t reflect.Type, sch *invopop.Schema) {
	if t = deref(t); sch == nil || implements[interface{ JSONSchema() *invopop.Schema }](t) {
		return
	}
	visit := func(t reflect.Type, sub *invopop.Schema, optional bool) {
		allowNulls(t, sub)
		if sub != nil && (optional || t.Kind() == reflect.Pointer) {
			orNull(sub)
		}
	}
	switch t.Kind() {
	case reflect.Slice, reflect.Array:
		visit(t.Elem(), sch.Items, false)
	case reflect.Map:
		visit(t.Elem(), sch.AdditionalProperties, false)
		for _, sub := range sch.PatternProperties {
			visit(t.Elem(), sub, false)
		}
	case reflect.Struct:
		if sch.Properties == nil {
			return
		}
		for key, sub := range sch.Properties.FromOldest() {
			if f := fieldsOf(t).find(key); f != nil {
				visit(f.Type, sub, !slices.Contains(sch.Required, key))
			}
		}
	}
}

func orNull(sch *invopop.Schema) {
	switch {
	case sch.Ref != "":
		sch.AnyOf, sch.Ref = []*invopop.Schema{{Ref: sch.Ref}, {Type: "null"}}, ""
	case sch.Type != "":
		if sch.Extras == nil {
			sch.Extras = map[string]any{}
		}
		sch.Extras["type"], sch.Type = []string{sch.Type, "null"}, ""
		if len(sch.Enum) > 0 {
			sch.Enum = append(sch.Enum, nil)
		}
	}
}
