package eval

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/appweft/appweft/channel/routing"
	"github.com/appweft/appweft/host/llm"
)

func (e *Eval) judge(r *Result) {
	if !e.tools.agree(r.Calls, r.Expected) {
		r.Outcome, r.Problem = WrongTool, "expected "+Names(r.Expected)
		return
	}
	for i, call := range r.Calls {
		problem := "the arguments are not a JSON object"
		if call.Malformed == "" {
			problem = difference("", r.Expected[i].Args, call.Args)
		}
		if problem != "" {
			r.Outcome, r.Problem = WrongArgs, call.Tool+": "+problem
			return
		}
	}
	r.Outcome = Passed
}

// Names lists the tools of calls for a person to read.
func Names(calls []Call) string {
	names := make([]string, len(calls))
	for i, call := range calls {
		names[i] = call.Tool
	}
	if len(names) == 0 {
		return "no tool"
	}
	return strings.Join(names, ", ")
}

// difference says where got departs from want. An object may have more members
// than are wanted, and null stands for one that is absent.
func difference(path string, want, got any) string {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			for _, key := range slices.Sorted(maps.Keys(want)) {
				if d := difference(strings.TrimPrefix(path+"."+key, "."), want[key], got[key]); d != "" {
					return d
				}
			}
			return ""
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				if d := difference(fmt.Sprintf("%s[%d]", path, i), want[i], got[i]); d != "" {
					return d
				}
			}
			return ""
		}
	case json.Number:
		if got, ok := got.(json.Number); ok && sameNumber(want, got) {
			return ""
		}
	default:
		if want == got {
			return ""
		}
	}
	return fmt.Sprintf("%s is %s, expected %s", path, show(got), show(want))
}

// sameNumber compares exact values: 1.0 is 1, and large IDs are not rounded.
func sameNumber(a, b json.Number) bool {
	x, okX := new(big.Rat).SetString(string(a))
	y, okY := new(big.Rat).SetString(string(b))
	return a == b || okX && okY && x.Cmp(y) == 0
}

func show(value any) string {
	if value == nil {
		return "absent"
	}
	var text strings.Builder
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(value) // it was decoded from JSON
	return fmt.Sprintf("%.200s", strings.TrimSpace(text.String()))
}

func readCall(call llm.Call) Call {
	args, ok := decodeObject(call.Arguments)
	if !ok {
		return Call{Tool: call.Name, Malformed: string(call.Arguments)}
	}
	return Call{Tool: call.Name, Args: args}
}

// decodeObject takes nothing at all for an empty object, as a host does.
func decodeObject(data []byte) (object map[string]any, ok bool) {
	data = []byte(cmp.Or(string(bytes.TrimSpace(data)), "{}"))
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if !json.Valid(data) || dec.Decode(&object) != nil {
		return nil, false
	}
	return object, object != nil
}

// asDecoded copies fixtures, so that arguments written in Go compare as those
// read from a file do.
func asDecoded(fixtures []routing.Fixture) ([]routing.Fixture, error) {
	fixtures = slices.Clone(fixtures)
	for i := range fixtures {
		fixtures[i].Calls = slices.Clone(fixtures[i].Calls)
		for j, call := range fixtures[i].Calls {
			data, err := json.Marshal(call.Args)
			if err != nil {
				return nil, fmt.Errorf("the fixture %q: %w", fixtures[i].Message, err)
			}
			fixtures[i].Calls[j].Args, _ = decodeObject(data)
		}
	}
	return fixtures, nil
}
