package schema

import (
	"encoding/json"
	"fmt"
	"slices"
)

// Object is a JSON object that keeps the order of its members. A nil Object is
// written as {}.
//
// When it is read, here and in every field of type any of the app types, a
// value is a string, a bool, a [json.Number], nil, a []any or an Object, so no
// number is rounded.
type Object []Member

// Member is one key and value of an [Object].
type Member struct {
	Key   string
	Value any
}

// Get returns the value of key, and whether the key is there.
func (o Object) Get(key string) (any, bool) {
	if i := o.index(key); i >= 0 {
		return o[i].Value, true
	}
	return nil, false
}

// With returns a copy of o in which key has the value. A new key goes last.
func (o Object) With(key string, value any) Object {
	i := o.index(key)
	if i < 0 {
		return append(slices.Clip(o), Member{key, value})
	}
	o = slices.Clone(o)
	o[i].Value = value
	return o
}

// index searches backwards because the last of repeated keys wins.
func (o Object) index(key string) int {
	for i := range slices.Backward(o) {
		if o[i].Key == key {
			return i
		}
	}
	return -1
}

// MarshalJSON writes the members in order.
func (o Object) MarshalJSON() ([]byte, error) { return marshal(o) }

// UnmarshalJSON reads an object, keeping its order and its numbers.
func (o *Object) UnmarshalJSON(data []byte) error { return unmarshal(data, o) }

// Rows turns values that marshal to JSON objects, usually structs, into the
// rows of a [DataGrid]. The order of the fields becomes the column order.
func Rows[T any](items []T) ([]Object, error) {
	rows := []Object{}
	if len(items) == 0 {
		return rows, nil
	}
	data, err := json.Marshal(items)
	if err != nil {
		return nil, fmt.Errorf("schema: rows: %w", err)
	}
	if err := unmarshal(data, &rows); err != nil {
		return nil, err
	}
	return rows, nil
}
