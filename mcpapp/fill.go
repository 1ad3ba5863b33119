package mcpapp

import (
	"bytes"
	"encoding"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"reflect"
	"slices"
	"strings"
)

// marshalFilled is json.Marshal, except that nil slices and maps are written as
// [] and {}, and that a nil *out stands for its zero value. It replaces *out
// with a copy, and leaves alone whatever that refers to.
func marshalFilled[T any](out *T) ([]byte, error) {
	v := reflect.ValueOf(out).Elem()
	switch {
	case v.Kind() == reflect.Pointer && v.IsNil():
		v.Set(reflect.New(v.Type().Elem()))
	case v.Kind() == reflect.Interface && v.IsNil():
		return []byte("{}"), nil
	}
	// Marshal first: most values hold no null, and a cycle is caught here.
	data, err := json.Marshal(out)
	if err != nil || !bytes.Contains(data, []byte("null")) || !fill(v) {
		return data, err
	}
	return json.Marshal(out)
}

// fill replaces the nil slices and maps in v, and reports whether it found any.
// It writes to v itself but copies anything that v refers to.
func fill(v reflect.Value) (changed bool) {
	switch t := v.Type(); {
	case !mayHoldNil(t):
	case t.Kind() == reflect.Struct:
		for i := range t.NumField() {
			f := t.Field(i)
			tag := f.Tag.Get("json")
			omitted := tag == "-" || strings.Contains(tag, ",omitzero") && v.Field(i).IsZero()
			if !omitted && (f.IsExported() || f.Anonymous && f.Type.Kind() == reflect.Struct) {
				changed = fill(v.Field(i)) || changed
			}
		}
	case t.Kind() == reflect.Array:
		changed = fillItems(v)
	case v.IsNil():
		return fillNil(v)
	case t.Kind() == reflect.Slice && mayHoldNil(t.Elem()):
		v.Set(reflect.AppendSlice(reflect.MakeSlice(t, 0, v.Len()), v))
		changed = fillItems(v)
	case t.Kind() == reflect.Map && mayHoldNil(t.Elem()):
		clone := reflect.MakeMapWithSize(t, v.Len())
		for key, value := range v.Seq2() {
			value = copyOf(value)
			changed = fill(value) || changed
			clone.SetMapIndex(key, value)
		}
		v.Set(clone)
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.Interface:
		if !mayHoldNil(v.Elem().Type()) {
			return false
		}
		target := copyOf(v.Elem())
		if changed = fill(target); t.Kind() == reflect.Pointer {
			target = target.Addr()
		}
		v.Set(target)
	}
	return changed
}

func fillItems(list reflect.Value) (changed bool) {
	for i := range list.Len() {
		changed = fill(list.Index(i)) || changed
	}
	return changed
}

func fillNil(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
	default:
		return false
	}
	return true
}

func copyOf(v reflect.Value) reflect.Value {
	clone := reflect.New(v.Type()).Elem()
	clone.Set(v)
	return clone
}

var ownWriters = []reflect.Type{
	reflect.TypeFor[json.Marshaler](), reflect.TypeFor[jsonv2.MarshalerTo](),
	reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextAppender](),
}

// mayHoldNil is false for scalars, and for types that write their own JSON.
func mayHoldNil(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Interface:
		return true
	case reflect.Struct, reflect.Array, reflect.Slice, reflect.Map:
		return !slices.ContainsFunc(ownWriters, reflect.PointerTo(t).Implements)
	}
	return false
}
