package schema

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// field is a struct field as encoding/json sees it.
type field struct {
	reflect.StructField
	key      string
	optional bool // omitempty or omitzero
	quoted   bool // the "string" option
	hidden   bool // kept out of the schema by jsonschema:"-"
	spread   bool // the "embed" option
}

// fields lists outer fields before embedded ones, which they hide.
type fields []field

func (fs fields) find(key string) *field {
	for i := range fs {
		if fs[i].key == key {
			return &fs[i]
		}
	}
	return nil
}

var fieldCache sync.Map // reflect.Type to fields

func fieldsOf(t reflect.Type) fields {
	if fs, ok := fieldCache.Load(t); ok {
		return fs.(fields)
	}
	fs := collectFields(t, nil)
	slices.SortStableFunc(fs, func(a, b field) int { return cmp.Compare(len(a.Index), len(b.Index)) })
	fieldCache.Store(t, fs)
	return fs
}

func collectFields(t reflect.Type, outer []reflect.Type) fields {
	if slices.Contains(outer, t) {
		return nil
	}
	var fs fields
	for f := range t.Fields() {
		tag := f.Tag.Get("json")
		key, rest, _ := strings.Cut(tag, ",")
		options := strings.Split(rest, ",")
		switch embedded := f.Anonymous && deref(f.Type).Kind() == reflect.Struct; {
		case tag == "-":
		case embedded && key == "":
			for _, inner := range collectFields(deref(f.Type), append(outer, t)) {
				inner.Index = slices.Concat(f.Index, inner.Index)
				fs = append(fs, inner)
			}
		case embedded || f.IsExported():
			optional := slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero")
			fs = append(fs, field{
				StructField: f, key: cmp.Or(key, f.Name), optional: optional, hidden: f.Tag.Get("jsonschema") == "-",
				quoted: slices.Contains(options, "string"), spread: slices.Contains(options, "embed"),
			})
		}
	}
	return fs
}

func deref(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

func integerRange(t reflect.Type) string {
	unused := 64 - t.Bits()
	if reflect.Zero(t).CanUint() {
		return fmt.Sprintf("an integer from 0 to %d", uint64(math.MaxUint64)>>unused)
	}
	return fmt.Sprintf("an integer from %d to %d", int64(math.MinInt64)>>unused, int64(math.MaxInt64)>>unused)
}
