package source

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/appweft/appweft/internal/finding"
)

// maxProblems bounds the findings, and so the work, that one file can cause.
const maxProblems = 200

type member struct {
	key, value *yaml.Node
	merged     bool // brought in by "<<", so an earlier member may override it
}

func follow(n *yaml.Node) *yaml.Node {
	if n.Alias != nil {
		return n.Alias
	}
	return n
}

// members returns a mapping's own members, followed by those that it merges.
func members(n *yaml.Node) []member {
	if n.Kind != yaml.MappingNode {
		return nil
	}
	own := make([]member, 0, len(n.Content)/2)
	var merged []member
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := follow(pair[0]), follow(pair[1])
		sources := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			sources = value.Content
		}
		if key.Tag != tagMerge || slices.ContainsFunc(sources, func(s *yaml.Node) bool { return follow(s).Kind != yaml.MappingNode }) {
			own = append(own, member{key: key, value: value})
			continue
		}
		for _, s := range sources {
			for _, m := range members(follow(s)) {
				merged = append(merged, member{m.key, m.value, true})
			}
		}
	}
	return append(own, merged...)
}

// Decode fills the value that v points to, matching keys to json tags, and
// reports every key and value that does not fit. Numbers decoded into an
// interface are json.Number. Text may stand for a struct whose first field has
// a shorthand tag. The top-level key $schema is for editors and is skipped.
func (d *Document) Decode(v any) finding.List {
	dec := decoder{file: d.File, fields: map[reflect.Type]map[string]int{}}
	dec.value(d.root, reflect.ValueOf(v).Elem(), "")
	return dec.problems
}

type decoder struct {
	file     string
	fields   map[reflect.Type]map[string]int
	problems finding.List
}

func (d *decoder) report(n *yaml.Node, rule, subject, message, fix string) {
	if len(d.problems) < maxProblems {
		d.problems = append(d.problems, finding.Finding{
			Severity: finding.Error, Rule: rule, Subject: subject,
			File: d.file, Line: n.Line, Column: n.Column, Message: message, Fix: fix,
		})
	}
}

// numberSign is the "comment" of YAML such as: message: Close ticket #42
var numberSign = regexp.MustCompile(`^#\d`)

func (d *decoder) value(n *yaml.Node, v reflect.Value, at string) {
	n = follow(n)
	if n.Tag == tagNull {
		d.null(n, v, at)
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, v.Elem(), at)
	case kind == reflect.Interface:
		d.untyped(n, v, at)
	case n.Tag == tagText && n.Style == 0 && numberSign.MatchString(n.LineComment):
		d.report(n, "wrong-type", at, fmt.Sprintf("%.40q is read as a comment, and not as part of the text", n.LineComment),
			"quote the text, or put a space after the #")
	case kind == reflect.Struct && n.Kind == yaml.MappingNode:
		d.object(n, v, at)
	case kind == reflect.Struct && n.Tag == tagText && v.Type().Field(0).Tag.Get("shorthand") != "":
		v.Field(0).SetString(n.Value)
	case kind == reflect.Map && n.Kind == yaml.MappingNode:
		v.Set(reflect.MakeMap(v.Type()))
		for _, m := range d.unique(n, at) {
			item := reflect.New(v.Type().Elem()).Elem()
			d.value(m.value, item, join(at, m.key.Value))
			v.SetMapIndex(reflect.ValueOf(m.key.Value), item)
		}
	case kind == reflect.Slice && n.Kind == yaml.SequenceNode:
		v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
		for i, item := range n.Content {
			d.value(item, v.Index(i), at+"["+strconv.Itoa(i)+"]")
		}
	case n.Kind != yaml.ScalarNode || !scalar(n, v):
		d.mismatch(n, v.Type(), at)
	}
}

// null leaves text and objects unset. A list whose entries are all commented
// out is empty, not absent, and a switch or number needs its value: to read
// these as unset would turn a restriction off.
func (d *decoder) null(n *yaml.Node, v reflect.Value, at string) {
	t := v.Type()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch t.Kind() {
	case reflect.Slice:
		v.Set(reflect.MakeSlice(t, 0, 0))
	case reflect.Bool, reflect.Int, reflect.Float64:
		d.mismatch(n, t, at)
	}
}

func scalar(n *yaml.Node, v reflect.Value) bool {
	switch v.Kind() {
	case reflect.String:
		v.SetString(n.Value)
		return n.Tag == tagText || n.Tag == tagMoment
	case reflect.Bool:
		v.SetBool(strings.EqualFold(n.Value, "true"))
		return n.Tag == tagBool
	case reflect.Int:
		whole, fraction, _ := strings.Cut(n.Value, ".")
		i, err := strconv.Atoi(whole)
		v.SetInt(int64(i))
		return isNumber(n) && err == nil && strings.Trim(fraction, "0") == ""
	case reflect.Float64:
		f, err := strconv.ParseFloat(n.Value, 64)
		v.SetFloat(f)
		return isNumber(n) && err == nil && !math.IsNaN(f)
	}
	return false
}

func isNumber(n *yaml.Node) bool { return n.Tag == tagInt || n.Tag == tagFloat }

func (d *decoder) untyped(n *yaml.Node, v reflect.Value, at string) {
	var into any
	switch {
	case n.Kind == yaml.MappingNode:
		into = new(map[string]any)
	case n.Kind == yaml.SequenceNode:
		into = new([]any)
	case n.Tag == tagBool:
		into = new(bool)
	case !isNumber(n):
		into = new(string)
	case json.Valid([]byte(n.Value)):
		v.Set(reflect.ValueOf(json.Number(n.Value)))
		return
	default: // such as 02134, which YAML reads as octal
		d.report(n, "wrong-type", at, n.Value+" could be a number or text", "quote it, or write a plain decimal number")
		return
	}
	typed := reflect.ValueOf(into).Elem()
	d.value(n, typed, at)
	v.Set(typed)
}

func (d *decoder) object(n *yaml.Node, v reflect.Value, at string) {
	fields := d.fields[v.Type()]
	if fields == nil {
		fields = Fields(v.Type())
		d.fields[v.Type()] = fields
	}
	for _, m := range d.unique(n, at) {
		key := m.key.Value
		if i, ok := fields[key]; ok {
			d.value(m.value, v.Field(i), join(at, key))
		} else if (at != "" || key != "$schema") && len(d.problems) < maxProblems {
			d.report(m.key, "unknown-key", join(at, key), fmt.Sprintf("unknown key %q", key), Suggest(key, slices.Sorted(maps.Keys(fields))))
		}
	}
}

// unique returns the members of n that count, and reports a repeated key.
func (d *decoder) unique(n *yaml.Node, at string) []member {
	first := make(map[string]int, len(n.Content)/2)
	return slices.DeleteFunc(members(n), func(m member) bool {
		if m.key.Kind != yaml.ScalarNode {
			d.report(m.key, "wrong-type", at, "a key must be text", "quote a value that begins with a brace")
			return true
		}
		line, repeated := first[m.key.Value]
		if !repeated {
			first[m.key.Value] = m.key.Line
		} else if !m.merged {
			d.report(m.key, "duplicate-key", join(at, m.key.Value), fmt.Sprintf("the key is already set on line %d", line), "keep one of them")
		}
		return repeated
	})
}

// Fields maps the JSON names of a struct's fields to their indexes.
func Fields(t reflect.Type) map[string]int {
	fields := make(map[string]int, t.NumField())
	for i := range t.NumField() {
		if name, _, _ := strings.Cut(t.Field(i).Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = i
		}
	}
	return fields
}

func (d *decoder) mismatch(n *yaml.Node, want reflect.Type, at string) {
	expected, fix := "an object", "write it as keys and values"
	switch want.Kind() {
	case reflect.String:
		expected, fix = "text", "write it in quotes"
	case reflect.Bool:
		expected, fix = "true or false", "write true or false, without quotes"
	case reflect.Int:
		expected, fix = "a whole number", "write digits only, without quotes"
	case reflect.Float64:
		expected, fix = "a number", "write a plain number, without quotes or a unit"
	case reflect.Slice:
		expected, fix = "a list", "write it in [brackets]"
	}
	found := fmt.Sprintf("%.40s", n.Value)
	switch {
	case n.Kind == yaml.MappingNode:
		found = "an object"
	case n.Kind == yaml.SequenceNode:
		found = "a list"
	case n.Tag == tagNull:
		found = "no value"
	case n.Tag == tagText:
		found = fmt.Sprintf("the text %q", found)
	}
	d.report(n, "wrong-type", at, "expected "+expected+", found "+found, fix)
}

func join(at, key string) string {
	if at == "" {
		return key
	}
	return at + "." + key
}
