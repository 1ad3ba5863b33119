package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
)

// A record is a struct of types.go: tagged fields, then Extra. Its codec matches
// keys exactly, keeps unknown members in Extra and never writes a list as null.

var objectType = reflect.TypeFor[Object]()

func isRecord(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.PkgPath() == objectType.PkgPath() &&
		t.NumField() > 0 && t.Field(t.NumField()-1).Type == objectType
}

func marshalRecord(record any) ([]byte, error) {
	return marshal(flatten(reflect.ValueOf(record)))
}

// flatten lists a record's members. A field that is set wins over a member of
// Extra with its name.
func flatten(record reflect.Value) Object {
	var o Object
	for _, f := range fieldsOf(record.Type()) {
		switch v := record.FieldByIndex(f.Index); {
		case f.optional && v.IsZero():
		case v.Kind() == reflect.Slice && v.Type() != objectType && v.IsNil():
			o = append(o, Member{f.key, []any{}})
		default:
			o = append(o, Member{f.key, v.Interface()})
		}
	}
	set := o
	for _, m := range extraOf(record).Interface().(Object) {
		if set.index(m.Key) < 0 {
			o = append(o, m)
		}
	}
	return o
}

func extraOf(record reflect.Value) reflect.Value { return record.Field(record.NumField() - 1) }

func marshal(o Object) ([]byte, error) {
	w := newWriter()
	if err := w.object(o, 0); err != nil {
		return nil, err
	}
	return w.buf.Bytes(), nil
}

type writer struct {
	buf bytes.Buffer
	enc *json.Encoder
}

// newWriter leaves HTML escaping to the encoder that called MarshalJSON.
func newWriter() *writer {
	w := new(writer)
	w.enc = json.NewEncoder(&w.buf)
	w.enc.SetEscapeHTML(false)
	return w
}

func (w *writer) object(o Object, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	w.buf.WriteByte('{')
	for i, m := range o {
		if i > 0 {
			w.buf.WriteByte(',')
		}
		if err := w.value(m.Key, depth); err != nil {
			return err
		}
		w.buf.WriteByte(':')
		if err := w.value(m.Value, depth); err != nil {
			return err
		}
	}
	w.buf.WriteByte('}')
	return nil
}

// value writes nested objects itself: encoding/json would scan their output
// again at every level.
func (w *writer) value(v any, depth int) error {
	switch v := v.(type) {
	case Object:
		return w.object(v, depth+1)
	case []Object:
		return writeList(w, v, depth+1)
	case []any:
		return writeList(w, v, depth+1)
	}
	if err := w.enc.Encode(v); err != nil {
		return err
	}
	w.buf.Truncate(w.buf.Len() - 1) // Encode ends with a newline
	return nil
}

func writeList[T any](w *writer, items []T, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	w.buf.WriteByte('[')
	for i, item := range items {
		if i > 0 {
			w.buf.WriteByte(',')
		}
		if err := w.value(item, depth); err != nil {
			return err
		}
	}
	w.buf.WriteByte(']')
	return nil
}

// unmarshal reads data into a pointer to a record, an Object or a list of them.
func unmarshal(data []byte, target any) error {
	if err := checkSyntax(data); err != nil {
		return err
	}
	return withTree(data, func(root *value) error { return assign(reflect.ValueOf(target).Elem(), root, newPath()) })
}

func assign(dst reflect.Value, v *value, at path) error {
	switch t, kind := dst.Type(), v.kind(); {
	case kind == kindNull:
	case t.Kind() == reflect.Interface, t == objectType && kind == kindObject,
		t.Kind() == reflect.String && kind == kindString, t.Kind() == reflect.Bool && kind == kindBool:
		dst.Set(reflect.ValueOf(v.decode()))
	case t.Kind() == reflect.Pointer:
		dst.Set(reflect.New(t.Elem()))
		return assign(dst.Elem(), v, at)
	case t.Kind() == reflect.Int && kind == kindNumber:
		n, err := strconv.Atoi(string(plainInteger(v.raw)))
		if err != nil {
			return invalid(Problem{Pointer: at.String(), Expected: integerRange(t), Found: describe(v.decode())})
		}
		dst.SetInt(int64(n))
	case t.Kind() == reflect.Slice && t != objectType && kind == kindArray:
		dst.Set(reflect.MakeSlice(t, len(v.kids), len(v.kids)))
		for i := range v.kids {
			if err := assign(dst.Index(i), &v.kids[i], append(at, step{index: i})); err != nil {
				return err
			}
		}
	case kind == kindObject && isRecord(t):
		return assignRecord(dst, v, at)
	default:
		return invalid(Problem{Pointer: at.String(), Expected: fmt.Sprint("a value for ", t), Found: describe(v.decode())})
	}
	return nil
}

func assignRecord(dst reflect.Value, v *value, at path) error {
	fields := fieldsOf(dst.Type())
	var extra Object
	for i := range v.kids {
		kid := &v.kids[i]
		f := fields.find(string(unquote(kid.key)))
		if f == nil {
			extra = append(extra, Member{kid.name(), kid.decode()})
			continue
		}
		field := dst.FieldByIndex(f.Index)
		field.SetZero() // nothing may remain of an earlier member with this key
		if err := assign(field, kid, append(at, member(f.key))); err != nil {
			return err
		}
	}
	extraOf(dst).Set(reflect.ValueOf(extra))
	return nil
}
