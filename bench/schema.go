package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/appweft/appweft/appdata/schema"
)

func schemaRows(b *bench) {
	for _, p := range payloads() {
		b.row("schema/read/"+p.name, func(r *row) { schemaRaceRead(r, must(schema.Builtin("data-grid")), p.json()) })
	}
	for _, p := range payloads() {
		b.row("schema/validate/"+p.name, func(r *row) {
			s, data := must(schema.Builtin("data-grid")), []byte(p.json())
			r.race(len(data), each(func() { check(s.Validate(data)) }), schemaPeer(s, data, 0))
		})
	}
	for _, orders := range []int{2, 40, 16000} {
		b.row(fmt.Sprintf("schema/read-keywords/%d-orders", orders), func(r *row) {
			schemaRaceRead(r, must(schema.Compile([]byte(schemaOrders))), schemaOrderData(orders))
		})
	}
	b.row("schema/read-as/40-orders", func(r *row) {
		data := []byte(schemaOrderData(40))
		reply, validate := schemaReply(string(data)), schemaPeer(must(schema.For[schemaOrderList]()), data, 0).op
		r.race(len(data), each(func() {
			_, _, err := schema.ReadAs[schemaOrderList](reply)
			check(err)
		}), peer{"santhosh-tekuri, Unmarshal", 0, each(func() {
			validate(1)
			check(json.Unmarshal(data, new(schemaOrderList)))
		})})
	})
}

// schemaRaceRead gives us the whole reply, and the peer only the JSON in it.
func schemaRaceRead(r *row, s *schema.Schema, data string) {
	reply := schemaReply(data)
	r.race(len(data), each(func() { must(s.Read(reply)) }), schemaPeer(s, []byte(data), 5))
}

func schemaReply(data string) string {
	return "Here is what I found.\n<!--APP_DATA:" + data + ":END_APP_DATA-->"
}

// schemaPeer decodes and validates against the same JSON Schema as s.
func schemaPeer(s *schema.Schema, data []byte, target float64) peer {
	c := jsonschema.NewCompiler()
	check(c.AddResource("bench.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(s.JSON())))))
	compiled := must(c.Compile("bench.json"))
	return peer{"santhosh-tekuri", target, each(func() {
		check(compiled.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(data)))))
	})}
}

// schemaOrders constrains every value, as a user's own schema might.
const schemaOrders = `{
	"$schema": "http://json-schema.org/draft-07/schema#",
	"type": "object", "required": ["orders"],
	"properties": {"orders": {"type": "array", "items": {"$ref": "#/definitions/order"}}},
	"definitions": {"order": {
		"type": "object", "required": ["id", "code", "state", "total"], "additionalProperties": false,
		"properties": {
			"id": {"type": "integer", "minimum": 1},
			"code": {"type": "string", "pattern": "^[A-Z]{2}-[0-9]+$"},
			"state": {"enum": ["open", "paid", "void"]},
			"total": {"type": "number", "minimum": 0, "maximum": 1000000},
			"due": {"type": "string", "format": "date"},
			"note": {"anyOf": [{"type": "string", "maxLength": 200}, {"type": "null"}]},
			"tags": {"type": "array", "maxItems": 8, "items": {"type": "string", "minLength": 1}}
		}
	}}
}`

type schemaOrderList struct {
	Orders []struct {
		ID    int64    `json:"id" jsonschema:"minimum=1"`
		Code  string   `json:"code"`
		State string   `json:"state" jsonschema:"enum=open,enum=paid,enum=void"`
		Total float64  `json:"total"`
		Due   string   `json:"due"`
		Note  *string  `json:"note"`
		Tags  []string `json:"tags"`
	} `json:"orders"`
}

func schemaOrderData(n int) string {
	orders := make([]string, n)
	for i := range orders {
		orders[i] = fmt.Sprintf(`{"id":%d,"code":"SO-%d","state":%q,"total":%d.%02d,"due":"2026-03-%02d","note":%s,"tags":["web","eu"]}`,
			i+1, 7000+i*13, []string{"open", "paid", "void"}[i%3], i*37%9000, i%100, i%28+1, []string{"null", `"Leave at the gate"`}[i%2])
	}
	return `{"orders":[` + strings.Join(orders, ",") + "]}"
}
