package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata"
)

// suiteFiles lists files of the public test suites kept beside the repository.
func suiteFiles(t *testing.T, pattern string) []string {
	files, err := filepath.Glob(filepath.Join("..", "..", "..", "shared", "suites", pattern))
	require.NoError(t, err)
	if len(files) == 0 {
		t.Skip("the suite is not beside the repository")
	}
	return files
}

func TestJSONSchemaSuite(t *testing.T) {
	var cases, valid, fast, remote int
	for _, file := range suiteFiles(t, "json-schema/draft*/*.json") {
		var groups []struct {
			Description string
			Schema      json.RawMessage
			Tests       []struct {
				Description string
				Data        json.RawMessage
				Valid       bool
			}
		}
		raw, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(raw, &groups))
		for _, g := range groups {
			if doc := compact(g.Schema); strings.Contains(file, "draft7") && doc[0] == '{' && len(doc) > 2 {
				g.Schema = append([]byte(`{"$schema":"http://json-schema.org/draft-07/schema#",`), doc[1:]...)
			}
			s, err := Compile(g.Schema)
			if err != nil && strings.Contains(err.Error(), "never loaded") {
				remote += len(g.Tests)
				continue
			}
			require.NoError(t, err, "%s: %s", file, g.Description)
			assert.NotEmpty(t, s.Prompt())
			for _, c := range g.Tests {
				err := s.Validate(c.Data)
				assert.Equal(t, c.Valid, err == nil, "%s: %s: %s: %v", file, g.Description, c.Description, err)
				if cases++; c.Valid {
					valid++
				} else {
					assertExplained(t, err)
				}
				if s.plan.accepts(c.Data, false) {
					fast++
				}
			}
		}
	}
	t.Logf("%d cases, %d more need other documents; the one-pass check took %d of %d valid ones", cases, remote, fast, valid)
	assert.Less(t, remote, cases/50)
}

func assertExplained(t *testing.T, err error) {
	t.Helper()
	var bad *ValidationError
	require.ErrorAs(t, err, &bad)
	require.NotEmpty(t, bad.Problems)
	for _, p := range bad.Problems {
		assert.True(t, p.Expected != "" && p.Found != "", "%+v", p)
	}
}

func TestValidJSONSuite(t *testing.T) {
	s := mustCompile(t, `{"required":["v"]}`)
	for _, file := range suiteFiles(t, "json-valid/*.json") {
		raw, err := os.ReadFile(file)
		require.NoError(t, err)
		data := fmt.Appendf(nil, `{"v":%s}`, raw)
		assert.True(t, s.plan.accepts(data, false) && s.plan.accepts(data, true), file)
	}
}

func mustCompile(t testing.TB, doc string) *Schema {
	t.Helper()
	s, err := Compile([]byte(doc))
	require.NoError(t, err, doc)
	return s
}

// generator draws schemas and data from small pools, so that they often meet.
type generator struct{ *rand.Rand }

var (
	keyPool    = []string{`"a"`, `"b"`, `"ab"`, `"\u0061"`, `""`, `"é"`, `"a\\"`}
	numberPool = []string{
		"0", "-0", "1", "1.0", "10e-1", "2", "-1", "1.5", "0.1", "0.10000000000000000001", "3", "1E2",
		"9007199254740992", "9007199254740993", "1e400", "2e400", "1e-400",
	}
	stringPool = append([]string{
		`"2026-03-02"`, `"日本語"`, `"\ud83d\ude00"`, `"\ud83d"`, `"a\nb"`, `"1"`, `"]}|\"[{ۛݢ"`,
		`"` + strings.Repeat("long text ", 6) + `\\\" and on\\"`,
	}, keyPool...)
)

func (g generator) pick(pool ...string) string { return pool[g.IntN(len(pool))] }

func (g generator) list(least, most int, item func() string) string {
	items := make([]string, least+g.IntN(most-least+1))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, g.pick(",", " ,\n\t"))
}

func (g generator) value(depth int) string {
	inner := func() string { return g.value(depth - 1) }
	switch n := g.IntN(7); {
	case n < 2 && depth > 0:
		return "{" + g.list(0, 3, func() string { return g.pick(keyPool...) + g.pick(":", " : ") + inner() }) + "}"
	case n < 3 && depth > 0:
		return "[" + g.list(0, 3, inner) + "]"
	case n == 3:
		return g.pick("true", "false", "null")
	case n%2 == 0:
		return g.pick(numberPool...)
	}
	return g.pick(stringPool...)
}

func (g generator) schema(depth int) string {
	if depth == 0 || g.IntN(10) == 0 {
		return g.pick("true", "false", "{}", `{"type":"string"}`, `{"type":"integer"}`, `{"$ref":"#/$defs/d"}`, `{"$ref":"#"}`,
			`{"const":"a"}`, `{"enum":["b","ab"]}`, `{"type":"null"}`,
			`{"type":"object","required":["a"],"properties":{"a":{"const":`+g.pick(keyPool...)+`}}}`)
	}
	return "{" + g.list(1, 3, func() string { return g.keyword(depth - 1) }) + "}"
}

func (g generator) keyword(depth int) string {
	sub := func() string { return g.schema(depth) }
	named := func(value string, names ...string) string { return `"` + g.pick(names...) + `":` + value }
	switch g.IntN(14) {
	case 0, 1:
		return `"type":` + g.pick(`"object"`, `"array"`, `"string"`, `"number"`, `"integer"`, `["integer","null"]`, `["object","boolean"]`)
	case 2, 3:
		return `"properties":{` + g.list(1, 3, func() string { return g.pick(keyPool...) + ":" + sub() }) + "}"
	case 4:
		return `"required":[` + g.pick(keyPool...) + "]"
	case 5:
		return named(sub(), "items", "additionalProperties")
	case 6:
		return named("["+g.list(1, 3, sub)+"]", "allOf", "anyOf", "oneOf", "oneOf", "prefixItems")
	case 7:
		return named(g.pick(numberPool...), "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
	case 8:
		return named(g.pick("0", "1", "2", "3"), "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
	case 9:
		return g.pick(`"const":`+g.value(1), `"enum":[`+g.list(1, 3, func() string { return g.value(1) })+"]")
	case 10:
		return g.pick(`"pattern":"^a"`, `"format":"date"`, `"multipleOf":0.5`, `"uniqueItems":true`, `"$ref":"#/$defs/d"`)
	case 11:
		return `"patternProperties":{"^a":` + sub() + `,"b$":` + sub() + "}"
	case 12:
		return named(sub(), "not", "contains", "propertyNames", "unevaluatedProperties", "unevaluatedItems", "additionalItems")
	}
	return g.pick(`"if":`+sub()+`,"then":`+sub(), `"dependentRequired":{"a":["b"]}`, `"dependencies":{"a":`+sub()+"}")
}

// compare draws one schema and some data, and counts the verdicts.
func (g generator) compare(t *testing.T) (accepted, rejected int) {
	draft := g.pick("https://json-schema.org/draft/2020-12/schema", "http://json-schema.org/draft-07/schema#")
	doc := fmt.Sprintf(`{"$schema":%q,"$defs":{"d":%s},%s,%s}`, draft, g.schema(1), g.keyword(2), g.keyword(1))
	s, err := Compile([]byte(doc))
	if err != nil {
		require.ErrorContains(t, err, "items at", doc) // a repeated enum member
		return 0, 0
	}
	for range 30 {
		data := []byte(g.value(3))
		fast, want := s.plan.accepts(data, false), libraryAccepts(s.root, data)
		if fast && !want || fast != s.plan.accepts(data, true) || want != (s.Validate(data) == nil) {
			t.Fatalf("check %v, library %v\nschema %s\ndata %s", fast, want, doc, data)
		}
		if want == (s.judge(data) != nil) {
			t.Fatalf("the library said %v without its memory\nschema %s\ndata %s", want, doc, data)
		}
		if fast {
			accepted++
		} else if !want {
			rejected++
		}
	}
	return accepted, rejected
}

func TestCheckNeverAcceptsWhatTheLibraryRejects(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	var accepted, rejected int
	for range 1500 {
		a, r := g.compare(t)
		accepted, rejected = accepted+a, rejected+r
	}
	assert.Greater(t, min(accepted, rejected), 8000, "the generator must reach both verdicts")
}

func FuzzCheck(f *testing.F) {
	f.Add(uint64(0))
	f.Fuzz(func(t *testing.T, seed uint64) { generator{rand.New(rand.NewPCG(seed, 3))}.compare(t) })
}

func TestCommonKeywordsNeedNoMaps(t *testing.T) {
	s := mustCompile(t, `{"type":"array","maxItems":9,"items":{"$ref":"#/$defs/row"},"$defs":{"row":{
		"type":"object","additionalProperties":false,"required":["id"],"properties":{
			"id":{"type":"integer","minimum":1},
			"name":{"type":"string","minLength":1,"maxLength":5},
			"state":{"enum":["open","won"]},
			"shape":{"oneOf":[
				{"type":"object","required":["k"],"properties":{"k":{"const":"dot"}}},
				{"type":"object","required":["k"],"properties":{"k":{"const":"box"}}}]},
			"parent":{"oneOf":[{"$ref":"#/$defs/row"},{"type":"null"}]}}}}}`)
	data := []byte(`[{"id":1,"name":"日本語","state":"won","shape":{"k":"box"},"parent":{"id":2,"parent":null}}]`)
	require.NoError(t, s.Validate(data))
	assert.Zero(t, testing.AllocsPerRun(10, func() { _ = s.Validate(data) }))
}

func FuzzValidate(f *testing.F) {
	for _, seed := range []string{
		`{"data":[{"a":"b\u00e9\n"}],"meta":{"total":1.0e1}}`, `{"data":[],"meta":{},}`, `{"data":{"a":1},"meta":{}} x`,
		`{"data":[],"meta":{"page":01}}`, "{\"data\":[],\"meta\":{},\"title\":\"\xff\"}", "[\"a\tb\"]", `"\u12g4"`, `-`, `1.e1`, `tru`, ``,
		`[{"a":"]}\"[","b":"\\"},[[1e9999]],"|ۛݢ"]`,
	} {
		f.Add([]byte(seed))
	}
	grid, err := Builtin("data-grid")
	require.NoError(f, err)
	anything := mustCompile(f, "true")
	f.Fuzz(func(t *testing.T, data []byte) {
		err := anything.Validate(data)
		if errors.Is(err, appdata.ErrLimit) {
			return
		}
		require.Equal(t, json.Valid(data) && utf8.Valid(data), err == nil)
		if passes := grid.Validate(data) == nil; !errors.Is(checkForLibrary(data), errHugeValue) {
			require.Equal(t, err == nil && libraryAccepts(grid.root, data), passes)
		}
		grid.Warnings(data)
		if err == nil {
			require.Equal(t, grid.plan.accepts(data, false), grid.plan.accepts(data, true))
			require.True(t, anything.plan.accepts(data, true))
			require.Equal(t, bytes.TrimSpace(data), parseTree(data).raw)
		}
	})
}

// Without a memory, these would take 3^40 steps.
func TestRecursiveChoicesAreNotExponential(t *testing.T) {
	const args = `"args":{"type":"array","items":{"$ref":"#"}}`
	op := func(name, more string) string {
		return fmt.Sprintf(`{"type":"object","required":["op"],"properties":{%s,"op":{"const":%q}}%s}`, args, name, more)
	}
	choices := func(more string) string {
		return "[" + op("and", more) + "," + op("or", more) + "," + op("not", more) + `,{"type":"number"}]`
	}
	for _, doc := range []string{
		`{"anyOf":` + choices("") + "}",
		`{"oneOf":` + choices("") + "}",
		`{"oneOf":` + choices(`,"minProperties":1`) + "}",
		`{"anyOf":` + choices("") + `,"unevaluatedProperties":false}`,
		`{"type":["object","number"],"allOf":[{"properties":{` + args + `}},{"properties":{` + args + `}}]}`,
		`{"type":["object","number"],"properties":{` + args + `},"patternProperties":{"^args":{"items":{"$ref":"#"}}}}`,
	} {
		s := mustCompile(t, doc)
		nested := func(leaf string) []byte {
			return []byte(strings.Repeat(`{"args":[`, 40) + leaf + strings.Repeat(`],"op":"not"}`, 40))
		}
		require.NoError(t, s.Validate(nested("1")), doc)
		var bad *ValidationError
		require.ErrorAs(t, s.Validate(nested(`"x"`)), &bad, doc)
		atLeaf := func(p Problem) bool { return p.Pointer == strings.Repeat("/args/0", 40) }
		assert.True(t, slices.ContainsFunc(bad.Problems, atLeaf), doc)
	}
}

func TestOnlyTheLibraryLimitsTheNumberOfValues(t *testing.T) {
	list := func(n int) []byte { return []byte("[" + strings.Repeat("0,", n-1) + "0]") }
	assert.NoError(t, mustCompile(t, `{"items":{"type":"number"}}`).Validate(list(maxValues+1)))
	short := mustCompile(t, `{"maxItems":1}`)
	assert.ErrorIs(t, short.Validate(list(maxValues)), ErrInvalid)
	assert.ErrorIs(t, short.Validate(list(maxValues+1)), appdata.ErrLimit)
}
