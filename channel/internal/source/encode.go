package source

import (
	"encoding/json"
	"reflect"

	"go.yaml.in/yaml/v4"
)

// JSON returns the value at a path as JSON, with its keys in the order in which
// they were written. It leaves it to Decode to report what is wrong with it.
func (d *Document) JSON(path string) json.RawMessage {
	_, n := d.find(path)
	if n == nil {
		return nil
	}
	return new(decoder).appendJSON(nil, n)
}

func (d *decoder) appendJSON(b []byte, n *yaml.Node) []byte {
	switch n = follow(n); n.Kind {
	case yaml.MappingNode:
		b = append(b, '{')
		for i, m := range d.unique(n, "") {
			b = append(appendScalar(comma(b, i), m.key.Value), ':')
			b = d.appendJSON(b, m.value)
		}
		return append(b, '}')
	case yaml.SequenceNode:
		b = append(b, '[')
		for i, item := range n.Content {
			b = d.appendJSON(comma(b, i), item)
		}
		return append(b, ']')
	}
	var v any
	d.value(n, reflect.ValueOf(&v).Elem(), "")
	return appendScalar(b, v)
}

func appendScalar(b []byte, v any) []byte {
	text, _ := json.Marshal(v) // the decoder makes only what JSON can hold
	return append(b, text...)
}

func comma(b []byte, i int) []byte {
	if i > 0 {
		return append(b, ',')
	}
	return b
}
