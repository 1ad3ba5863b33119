package mcpapp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	sdkjson "github.com/segmentio/encoding/json"

	"github.com/appweft/appweft/appdata/schema"
)

var anyObject = json.RawMessage(`{"type":"object"}`)

// input reads a tool's arguments.
type input struct {
	schema *schema.Schema  // nil when any object will do
	listed json.RawMessage // the schema that clients see
	root   *shape
	closed bool // arguments that root does not name are refused
}

// shape is the part of a JSON Schema that says where defaults go.
type shape struct {
	Ref                  string `json:"$ref"`
	Default              json.RawMessage
	Items                *shape
	AnyOf                []*shape
	Properties           map[string]*shape
	AdditionalProperties json.RawMessage
	Defs                 map[string]*shape `json:"$defs"`
}

// UnmarshalJSON reads a schema that is not an object, such as true, as empty.
func (s *shape) UnmarshalJSON(data []byte) error {
	type plain shape
	if data[0] != '{' {
		return nil
	}
	return json.Unmarshal(data, (*plain)(s))
}

func newInput[In any](given any) (*input, error) {
	s, err := objectSchema[In](given)
	if s == nil {
		return &input{listed: anyObject, root: &shape{}}, err
	}
	in := &input{schema: s, listed: s.JSON()}
	if err := json.Unmarshal(in.listed, &in.root); err != nil {
		return nil, err
	}
	if given != nil || s.Name() != "" {
		return in, nil
	}
	var listed schema.Object
	if err := json.Unmarshal(in.listed, &listed); err != nil {
		return nil, err
	}
	simplifyOptional(listed)
	// A misspelt filter must not quietly select everything.
	if in.closed = in.root.Properties != nil && in.root.AdditionalProperties == nil; in.closed {
		listed = listed.With("additionalProperties", false)
	}
	in.listed, err = json.Marshal(listed)
	return in, err
}

// simplifyOptional stops an inferred schema from offering null for optional
// arguments, as some model APIs refuse a list of types. Null is still accepted.
func simplifyOptional(root schema.Object) {
	required, properties := memberOf[[]any](root, "required"), memberOf[schema.Object](root, "properties")
	for _, property := range properties {
		if slices.Contains(required, any(property.Key)) {
			continue
		}
		keywords, _ := property.Value.(schema.Object)
		for i, keyword := range keywords {
			switch list, _ := keyword.Value.([]any); {
			case keyword.Key == "type" && len(list) == 2 && list[1] == "null":
				keywords[i].Value = list[0]
			case keyword.Key == "enum":
				keywords[i].Value = slices.DeleteFunc(list, func(v any) bool { return v == nil })
			}
		}
	}
}

// memberOf returns the zero value for a member that is missing or of another type.
func memberOf[T any](o schema.Object, key string) T {
	value, _ := o.Get(key)
	typed, _ := value.(T)
	return typed
}

// decode validates and decodes the same bytes, written afresh from one reading,
// so that a repeated key cannot show the schema and the handler different values.
func (in *input) decode(raw json.RawMessage, target any) error {
	var args map[string]any
	if len(raw) > 0 {
		dec := json.NewDecoder(bytes.NewReader(raw))
		dec.UseNumber()
		if err := dec.Decode(&args); err != nil {
			return errors.New("they must be a JSON object")
		}
	}
	if args == nil {
		args = map[string]any{}
	}
	for name := range args {
		if in.closed && in.root.Properties[name] == nil {
			return fmt.Errorf("%.100q is unknown; the tool takes %q", name, slices.Sorted(maps.Keys(in.root.Properties)))
		}
	}
	data, err := json.Marshal(in.complete(args, in.root))
	if err == nil && in.schema != nil {
		err = in.schema.Validate(data)
	}
	if err == nil {
		// The SDK's decoder, because it can match keys exactly, as the schema does.
		_, err = sdkjson.Parse(data, target, sdkjson.UseNumber|sdkjson.DontMatchCaseInsensitiveStructFields)
	}
	return err
}

// resolve follows a reference, which may be wrapped to allow null.
func (in *input) resolve(s *shape) *shape {
	if s != nil && len(s.AnyOf) == 2 && s.AnyOf[1].Ref == "" && s.AnyOf[1].Properties == nil {
		s = s.AnyOf[0]
	}
	if s != nil && s.Ref != "" {
		s = in.root.Defs[strings.TrimPrefix(s.Ref, "#/$defs/")]
	}
	if s == nil {
		return noShape
	}
	return s
}

var noShape = &shape{}

// complete gives missing and null members their defaults, and respells 3.0 as
// 3, which JSON Schema counts as an integer and Go does not.
func (in *input) complete(value any, s *shape) any {
	s = in.resolve(s)
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			value[name] = in.complete(member, s.Properties[name])
		}
		for name, property := range s.Properties {
			if value[name] == nil && property.Default != nil {
				value[name] = property.Default
			}
		}
	case []any:
		for i, item := range value {
			value[i] = in.complete(item, s.Items)
		}
	case json.Number:
		return respell(value)
	}
	return value
}

func respell(n json.Number) json.Number {
	if !strings.ContainsAny(string(n), ".eE") || len(n) > 64 {
		return n
	}
	// The float only rules out exponents that would be slow to expand.
	if f, _ := n.Float64(); f == 0 && !strings.ContainsAny(string(n), "eE") || math.Abs(f) >= 1 && math.Abs(f) < 1e20 {
		if exact, ok := new(big.Rat).SetString(string(n)); ok && exact.IsInt() {
			return json.Number(exact.Num().String())
		}
	}
	return n
}
