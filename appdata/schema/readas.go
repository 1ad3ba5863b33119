package schema

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/appweft/appweft/appdata"
)

// ReadAs reads a reply into a T, by the schema that [For] gives and the rules of
// [Schema.Read]. On an error it returns the zero T.
//
// A value arrives as it was checked, or not at all. A number in a field of type
// any is a [json.Number]; one that its field would round or overflow is a
// problem. So is a key that differs from a field's only in letter case, which
// encoding/json would take for that field.
func ReadAs[T any](reply string) (T, appdata.Result, error) {
	s, err := For[T]()
	if err != nil {
		res, _ := appdata.Parse(reply)
		return failAs[T](res, err)
	}
	return decodeAs[T](s.Read(reply))
}

// CheckAs is [ReadAs] for a reply that has been parsed already, by a stream or
// by a parser with other options.
func CheckAs[T any](res appdata.Result, err error) (T, appdata.Result, error) {
	s, typeErr := For[T]()
	if typeErr != nil {
		return failAs[T](res, typeErr)
	}
	return decodeAs[T](s.Check(res, err))
}

func failAs[T any](res appdata.Result, err error) (zero T, _ appdata.Result, _ error) {
	return zero, appdata.Result{Text: res.Text, Reasoning: res.Reasoning}, err
}

func decodeAs[T any](res appdata.Result, err error) (zero T, _ appdata.Result, _ error) {
	if err != nil {
		return zero, res, err
	}
	var v T
	if err := decode(res.Data, &v); err != nil {
		res, err = reject(res, err)
		return zero, res, err
	}
	return v, res, nil
}

// decode is json.Unmarshal, for data that has passed the schema, without its
// ways of changing a value.
func decode(data []byte, target any) error {
	return withTree(data, func(root *value) error { return decodeTree(data, root, target) })
}

func decodeTree(data []byte, root *value, target any) error {
	dst := reflect.ValueOf(target).Elem()
	if isRecord(dst.Type()) {
		return assign(dst, root, newPath())
	}
	var f fitter
	if f.fit(root, dst.Type(), newPath()); len(f.problems) > 0 {
		return invalid(f.problems...)
	}
	dec := json.NewDecoder(bytes.NewReader(applyEdits(data, f.edits)))
	dec.UseNumber()
	err := dec.Decode(target)
	if err == nil {
		return nil
	}
	f = fitter{probe: true}
	if f.fit(root, dst.Type(), newPath()); len(f.problems) == 0 {
		var hint string
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			hint = fmt.Sprintf("see %q", mismatch.Field)
		}
		f.refuse(nil, root, "a value for "+dst.Type().String(), hint)
	}
	return invalid(f.problems...)
}

// fitter compares data with the Go type that is to hold it.
type fitter struct {
	probe    bool   // run the types' own Unmarshal methods, to learn which one failed
	edits    []edit // integers such as 1.0, which encoding/json reads only as digits
	problems []Problem
}

func (f *fitter) refuse(at path, v *value, expected, hint string) {
	f.problems = append(f.problems, Problem{Pointer: at.String(), Expected: expected, Found: describe(v.decode()), Hint: hint})
}

func (f *fitter) fit(v *value, t reflect.Type, at path) {
	switch t = deref(t); {
	case v.is(kindNull) || t.Kind() == reflect.Interface:
	case decodesItself(t):
		if f.probe {
			f.try(v, t, at)
		}
	case v.is(kindNumber):
		f.fitNumber(v, t, at)
	case v.is(kindArray) && (t.Kind() == reflect.Slice || t.Kind() == reflect.Array):
		for i := range v.kids {
			f.fit(&v.kids[i], t.Elem(), append(at, step{index: i}))
		}
	case v.is(kindObject) && t.Kind() == reflect.Map:
		for i := range v.kids {
			f.fit(&v.kids[i], t.Elem(), append(at, member(v.kids[i].name())))
		}
	case v.is(kindObject) && t.Kind() == reflect.Struct:
		f.fitStruct(v, fieldsOf(t), at)
	case f.probe:
		f.try(v, t, at)
	}
}

// decodesItself leaves out structs with fields: their UnmarshalJSON usually
// hands those fields back to encoding/json, so they need the same care.
func decodesItself(t reflect.Type) bool {
	if t.PkgPath() == "" && t.Kind() != reflect.Struct {
		return false
	}
	if t.Kind() == reflect.Struct && len(fieldsOf(t)) > 0 && !isRecord(t) {
		return false
	}
	return readsJSON(t) || implements[encoding.TextUnmarshaler](t)
}

func (f *fitter) try(v *value, t reflect.Type, at path) {
	err := json.Unmarshal(v.raw, reflect.New(t).Interface())
	if bad, ok := errors.AsType[*ValidationError](err); ok {
		for _, p := range bad.Problems {
			p.Pointer = at.String() + p.Pointer
			f.problems = append(f.problems, p)
		}
	} else if err != nil {
		f.refuse(at, v, "a value for "+t.String(), "")
	}
}

func (f *fitter) fitStruct(v *value, fs fields, at path) {
	seen := make([]*field, 0, 16)
	for i := range v.kids {
		kid := &v.kids[i]
		field := fs.find(string(unquote(kid.key)))
		if field == nil {
			f.fitUnknown(kid, v, fs, at)
			continue
		}
		switch at := append(at, member(field.key)); {
		case slices.Contains(seen, field):
			// The schema saw only the last, but encoding/json would merge them.
			f.refuse(at, kid, "one member with this key", "")
			continue
		case field.hidden:
			f.refuse(at, kid, noSuchMember, "")
		case !field.quoted:
			f.fit(kid, field.Type, at)
		}
		seen = append(seen, field)
	}
}

// fitUnknown refuses a member that encoding/json would take for a field, and
// one that it would drop although it was meant for a field that is missing.
func (f *fitter) fitUnknown(kid, parent *value, fs fields, at path) {
	key := kid.name()
	for _, field := range fs {
		if strings.EqualFold(key, field.key) || sameWords(key, field.key) && parent.get(field.key) == nil {
			f.refuse(append(at, member(key)), kid, noSuchMember, misnamed(key, field.key))
			return
		}
	}
}

func (f *fitter) fitNumber(v *value, t reflect.Type, at path) {
	var err error
	digits := v.raw
	switch zero := reflect.Zero(t); {
	case zero.CanInt():
		digits = plainInteger(v.raw)
		_, err = strconv.ParseInt(string(digits), 10, t.Bits())
	case zero.CanUint():
		digits = plainInteger(v.raw)
		_, err = strconv.ParseUint(string(digits), 10, t.Bits())
	case zero.CanFloat() && !fitsFloat(v.raw, t.Bits()):
		f.refuse(at, v, fmt.Sprintf("a number that a %s holds without rounding", t.Kind()), "use fewer digits")
	}
	if err != nil {
		f.refuse(at, v, integerRange(t), "")
	} else if !bytes.Equal(digits, v.raw) {
		f.edits = append(f.edits, edit{v.offset, v.end(), string(digits)})
	}
}

// fitsFloat reports whether a number comes out of a float as it went in. So 0.1
// fits, and 9007199254740993 does not.
func fitsFloat(number []byte, bits int) bool {
	if bits == 64 && len(number) <= 15 && !bytes.ContainsAny(number, "eE") {
		return true
	}
	x, err := strconv.ParseFloat(string(number), bits)
	if err != nil || isHuge(number) {
		return false
	}
	want := exact(number)
	return want.Cmp(exact(strconv.AppendFloat(nil, x, 'g', -1, bits))) == 0 || want.Cmp(new(big.Rat).SetFloat64(x)) == 0
}
