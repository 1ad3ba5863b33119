package schema_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata"
	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/internal/tokens"
)

// load returns the built-in type of that name, or compiles a JSON Schema.
func load(t *testing.T, nameOrDoc string) *schema.Schema {
	t.Helper()
	s, err := schema.Builtin(nameOrDoc)
	if strings.HasPrefix(nameOrDoc, "{") {
		s, err = schema.Compile([]byte(nameOrDoc))
	}
	require.NoError(t, err)
	return s
}

func block(data string) string { return "Here.\n<!--APP_DATA:" + data + ":END_APP_DATA-->" }

func lines(problems []schema.Problem) string {
	var out []string
	for _, p := range problems {
		out = append(out, p.String())
	}
	return strings.Join(out, "\n")
}

func problemsOf(t *testing.T, err error) *schema.ValidationError {
	t.Helper()
	var bad *schema.ValidationError
	require.ErrorAs(t, err, &bad)
	require.ErrorIs(t, err, schema.ErrInvalid)
	return bad
}

func TestBuiltinsAgreeWithTheirPrompts(t *testing.T) {
	require.Len(t, schema.Names(), 9)
	for _, name := range schema.Names() {
		s := load(t, name)
		assert.Equal(t, name, s.Name())
		res, err := s.Read(s.Prompt())
		require.NoError(t, err, name)
		assert.Equal(t, s.Example(), res.Data)
		assert.Empty(t, s.Warnings(res.Data), name)
		assert.Less(t, tokens.Estimate(s.Prompt()), 180, name)
	}
	_, err := schema.Builtin("grid")
	assert.ErrorIs(t, err, schema.ErrUnknownType)
}

func TestRequiredMembers(t *testing.T) {
	for name, least := range map[string]string{
		"dashboard": `{"metrics":{}}`, "data-grid": `{"data":[],"meta":{}}`, "detail-card": `{"title":"x"}`,
		"form": `{"fields":[]}`, "calendar": `{"events":[]}`, "timeline": `{"events":[]}`, "pipeline": `{"stages":[]}`,
		"analytics": `{"metrics":{},"chartData":[]}`, "workflow": `{"name":"x","nodes":[]}`,
	} {
		s := load(t, name)
		require.NoError(t, s.Validate([]byte(least)), name)
		assert.NotEmpty(t, s.Warnings([]byte(least)), name)
		var members schema.Object
		require.NoError(t, json.Unmarshal([]byte(least), &members))
		for i, m := range members {
			without := slices.Concat(members[:i], members[i+1:])
			for _, broken := range []schema.Object{without, members.With(m.Key, nil), members.With(m.Key, 7)} {
				data, err := json.Marshal(broken)
				require.NoError(t, err)
				assert.ErrorIs(t, s.Validate(data), schema.ErrInvalid, "%s %s", name, data)
			}
		}
	}
}

func TestProblems(t *testing.T) {
	const shapes = `{"oneOf":[
		{"type":"object","required":["kind"],"properties":{"kind":{"const":"dot"}}},
		{"type":"object","required":["kind","w","h"],"properties":{"kind":{"const":"box"}}}]}`
	for _, c := range [][3]string{
		{"data-grid", `{"contacts":[],"meta":{"total":"12"}}`,
			`/data: expected array, found nothing ("contacts" is present where "data" is expected)` + "\n" +
				`/meta/total: expected integer, found string "12" (write it without quotes)`},
		{"analytics", `{"metrics":null,"chart_data":[]}`,
			`/chartData: expected array, found nothing ("chart_data" is present where "chartData" is expected)` + "\n" +
				`/metrics: expected object, found null`},
		{"detail-card", `{"contact":{"name":"Acme"}}`,
			`/name: expected string, found nothing ("name" is inside "contact"; move it up; or string at /title)`},
		{"detail-card", `{"name":5}`, `/name: expected string, found number 5 (or string at /title)`},
		{`{"propertyNames":{"maxLength":1}}`, `{"ab":1}`,
			`top level: expected only allowed member names, found object (a member named "ab" is not allowed)`},
		{"form", `[]`, `top level: expected object, found array`},
		{"form", `{"fields":[]`, `top level: expected JSON, found a syntax error: unexpected end of JSON input`},
		{"form", `{"fields":[],"fields":1}`, `/fields: expected array, found number 1`},
		{"form", `{"fields":[],"\u0074itle":1}`, `/title: expected string, found number 1`},
		{`{"properties":{"a/b":{"maximum":9007199254740992}}}`, `{"a/b":9007199254740993}`,
			`/a~1b: expected at most 9007199254740992, found number 9007199254740993`},
		{`{"minimum":0.1}`, `0.09999999999999999999`, `top level: expected at least 0.1, found number 0.09999999999999999999`},
		{`{"enum":["in-progress","won"]}`, `"In progress"`,
			`top level: expected "in-progress" or "won", found string "In progress" (write "in-progress")`},
		{`{"properties":{"dueDate":{}},"additionalProperties":false}`, `{"due_date":1}`,
			`/due_date: expected no such member, found number 1 ("due_date" is present where "dueDate" is expected)`},
		{`{"anyOf":[{"type":"string"},{"type":"integer"}]}`, `true`, `top level: expected string or integer, found boolean true`},
		{`{"anyOf":[{"type":"null"},{"required":["a"]}]}`, `{}`, `/a: expected a value, found nothing`},
		{shapes, `{"kind":"box"}`, "/h: expected a value, found nothing\n/w: expected a value, found nothing"},
		{`{"items":[{"type":"string"}]}`, `[1]`, `/0: expected string, found number 1`},
		{`{"minItems":1}`, `[]`, `top level: expected at least 1 item, found array (it has 0)`},
	} {
		assert.Equal(t, c[2], lines(problemsOf(t, load(t, c[0]).Validate([]byte(c[1]))).Problems))
	}
}

func TestLongProblemListKeepsCountAndVariety(t *testing.T) {
	s := load(t, "analytics")
	err := s.Validate([]byte(`{"metrics":{},"chartData":[` + strings.Repeat(`{"label":"a","value":"secret"},`, 500) + `{"value":1}]}`))
	bad := problemsOf(t, err)
	assert.Equal(t, 501, bad.Total)
	require.Len(t, bad.Problems, 101)
	assert.Equal(t, "/chartData/10/value", bad.Problems[10].Pointer)
	assert.Equal(t, 400, bad.Problems[99].More)
	assert.Equal(t, "/chartData/500/label", bad.Problems[100].Pointer)
	assert.Contains(t, err.Error(), "and 496 more")
	assert.NotContains(t, err.Error(), "secret")
	assert.Contains(t, s.Correction(err), "and 499 more like it\n- /chartData/500/label")
}

func TestWarnings(t *testing.T) {
	const meta = `"title":"t","meta":{"total":3,"page":1,"pageSize":9}`
	event := func(date string) string { return `{"title":"t","description":"d","type":"x","date":"` + date + `"}` }
	for _, c := range [][3]string{
		{"data-grid", `{` + meta + `,"data":[{"a":1,"b":2},{"b":1,"a":2},{"a":1},{"a":1,"b":2,"c":3}]}`,
			`/data/2: expected the same keys as the first row, found object (it lacks "b"), and 1 more like it`},
		{"analytics", `{"title":null,"timeframe":"Q1","metrics":{},"chartData":[]}`,
			"/title: expected string, found null\n" +
				`/timeFrame: expected string, found nothing ("timeframe" is present where "timeFrame" is expected)`},
		{"calendar", `{"title":"t","events":[{"title":"t","status":"s","start":"2026-03-02T09:00","end":"3/2/26"}]}`,
			`/events/0/end: expected an ISO 8601 date or time, found string "3/2/26" (such as 2026-03-02 or 2026-03-02T09:00:00Z)`},
		{"timeline", `{"title":"t","events":[` + event("2026-03-02") + `,` + event("2026-03-02T09:00:00Z") + `,` + event("2026-04-01") + `]}`,
			`/events/2/date: expected the newest event first, found string "2026-04-01" (it is later than event 1)`},
		{"pipeline", `{"title":"t","stages":[{"name":"n","items":[{"name":"a","value":0},{"name":"b"}]}]}`,
			`/stages/0/items/1/value: expected a value, found nothing`},
		{"pipeline", `[1]`, ``},
	} {
		assert.Equal(t, c[2], lines(load(t, c[0]).Warnings([]byte(c[1]))))
	}
}

func TestLimits(t *testing.T) {
	s := load(t, `{"items":{"$ref":"#"},"minimum":0}`)
	nest := func(n int) []byte { return []byte(strings.Repeat("[", n) + strings.Repeat("]", n)) }
	assert.NoError(t, s.Validate(nest(1000)))
	for _, data := range [][]byte{nest(1001), nest(1 << 20), []byte("1e999999999999999999999"), []byte(strings.Repeat("9", 1001))} {
		assert.ErrorIs(t, s.Validate(data), appdata.ErrLimit)
	}
	assert.ErrorIs(t, load(t, `{"$ref":"#"}`).Validate([]byte("1")), schema.ErrInvalid)
}

func TestHugeNumbersAreNeverExpanded(t *testing.T) {
	const huge = "1e-999999999"
	grid := `{"data":[{"n":` + huge + `}],"meta":{}}`
	require.NoError(t, load(t, "data-grid").Validate([]byte(grid)), "no rule looks at it")
	got, _, err := schema.ReadAs[schema.DataGrid](block(grid))
	require.NoError(t, err)
	assert.Equal(t, json.Number(huge), got.Data[0][0].Value)

	for _, doc := range []string{`{"items":{"type":"integer"}}`, `{"items":{"multipleOf":2}}`, `{"const":[0]}`, `{"uniqueItems":true}`} {
		_, err := load(t, doc).Read(block("[" + huge + "]"))
		assert.ErrorIs(t, err, appdata.ErrLimit, doc)
	}
	_, _, err = schema.ReadAs[[]float64](block("[" + huge + "]"))
	assert.ErrorIs(t, err, schema.ErrInvalid)
	assert.ErrorIs(t, json.Unmarshal([]byte(`{"total":`+huge+`}`), new(schema.Meta)), schema.ErrInvalid)
}

func TestCompileLoadsNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "other.json")
	require.NoError(t, os.WriteFile(file, []byte("{}"), 0o600))
	for _, target := range []string{server.URL, "file://" + filepath.ToSlash(file), "other.json"} {
		for _, keyword := range []string{"$ref", "$schema"} {
			_, err := schema.Compile(fmt.Appendf(nil, `{%q:%q}`, keyword, target))
			assert.Error(t, err, target)
		}
	}
}

func TestCompileRefusesBadSchemas(t *testing.T) {
	for _, doc := range []string{``, `{`, `[]`, `{"type":"text"}`, `{"pattern":"("}`, `{"$ref":"#/$defs/x"}`, `{"prefixItems":1}`, `{"maximum":1e99999999}`} {
		_, err := schema.Compile([]byte(doc))
		assert.ErrorContains(t, err, "schema: ", doc)
		assert.NotErrorIs(t, err, schema.ErrInvalid)
	}
}

func TestReadWrapsALoneItem(t *testing.T) {
	const tags = `{"properties":{"tags":{"anyOf":[{"type":"array","items":{"type":"string"}},{"type":"null"}]}}}`
	for _, c := range [][3]string{
		{"data-grid", `{"data": {"id":9007199254740993},"meta":{}}`, `{"data": [{"id":9007199254740993}],"meta":{}}`},
		{"pipeline", `{"stages":{"name":"Won","items":{"name":"Acme"}}}`, `{"stages":[{"name":"Won","items":[{"name":"Acme"}]}]}`},
		{tags, `{"tags":"vip"}`, `{"tags":["vip"]}`},
		{`{"type":"array"}`, `{"a":1}`, `[{"a":1}]`},
		// None of these is one item.
		{tags, `{"tags":"[\"vip\"]"}`}, {tags, `{"tags":""}`}, {tags, `{"tags":1}`},
		{"data-grid", `{"data":null,"meta":{}}`},
		{"data-grid", `{"data":{},"meta":{}}`},
		{"data-grid", `{"data":{"rows":[{"id":1}],"count":1},"meta":{}}`},
		{"data-grid", `{"data":{"a":{"id":1},"b":{"id":2}},"meta":{}}`},
		{"data-grid", `{"data":{"id":1}}`},
		{"calendar", `{"events":{"Monday":"Kickoff"}}`},
	} {
		res, err := load(t, c[0]).Read(block(c[1]))
		assert.Equal(t, c[2], string(res.Data), c[1])
		assert.Contains(t, res.Text, "Here.")
		if c[2] == "" {
			assert.Equal(t, c[1], string(problemsOf(t, err).Data))
			assert.Equal(t, appdata.None, res.Outcome)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, appdata.Repaired, res.Outcome)
		assert.Len(t, res.Repairs, (len(c[2])-len(c[1]))/2)
		assert.Equal(t, schema.RepairWrappedInList, res.Repairs[0].Kind)
	}
}

func TestUnmarkedObjectMustPass(t *testing.T) {
	s := load(t, "calendar")
	res, err := s.Read(`Try {"events":[]} first.`)
	require.NoError(t, err)
	assert.Equal(t, appdata.Unmarked, res.Outcome)
	for _, reply := range []string{`Set {"debug":true} first.`, `Like {"events":{"title":"x"}}.`} {
		res, err = s.Read(reply)
		assert.ErrorIs(t, err, appdata.ErrNoData)
		assert.NotErrorIs(t, err, schema.ErrInvalid)
		assert.Equal(t, appdata.Result{Text: reply}, res)
	}
}

func TestCheckOfAStreamEqualsRead(t *testing.T) {
	s := load(t, "calendar")
	for _, reply := range []string{
		block(`{"events":[]}`), block(`{events:{title:'x'},}`), block(`{"events":1}`), `<!--APP_DATA:{"events":[`, `{"a":1}`, "Hi",
	} {
		stream := s.Parser().NewStream()
		stream.Feed(reply)
		_, res, err := stream.Close()
		got, gotErr := s.Check(res, err)
		want, wantErr := s.Read(reply)
		assert.Equal(t, want, got)
		assert.Equal(t, wantErr, gotErr)
		assert.Equal(t, gotErr == nil, s.Correction(gotErr) == "", reply)
	}
	_, err := s.Check(appdata.Result{Data: []byte(`{"events":[]}`), Outcome: appdata.Incomplete}, nil)
	assert.ErrorIs(t, err, appdata.ErrIncomplete)
	_, err = s.Check(appdata.Result{Data: []byte(`{"events":[`)}, nil)
	assert.ErrorIs(t, err, schema.ErrInvalid)
	assert.Empty(t, s.Correction(errors.New("network down")))
}

func TestWithParser(t *testing.T) {
	p, err := appdata.New(&appdata.Options{Markers: appdata.Markers{Open: "<data>", Close: "</data>"}, Strict: true})
	require.NoError(t, err)
	base := load(t, "calendar")
	s := base.WithParser(p)
	res, err := s.Read(`<data>{"events":[]}</data>`)
	require.NoError(t, err)
	assert.Equal(t, appdata.Exact, res.Outcome)
	_, err = s.Read(`<data>{"events":{"title":"x"}}</data>`)
	assert.ErrorIs(t, err, schema.ErrInvalid, "strict mode mends nothing")
	assert.NotContains(t, s.Prompt()+s.Correction(err), "APP_DATA")
	assert.Contains(t, base.Prompt(), "APP_DATA")
	assert.Contains(t, load(t, "workflow").Prompt(), "<!--WORKFLOW_JSON:{")
}

func TestPromptLeavesOutNoRule(t *testing.T) {
	s := load(t, `{"type":"object","required":["z","owner"],"additionalProperties":false,"properties":{
		"z":{"type":"integer","minimum":1,"description":"rank"},
		"tags":{"type":["array","null"],"maxItems":3,"items":{"enum":["a","b"]}},
		"owner":{"anyOf":[{"$ref":"#/$defs/a%20b"},{"type":"null"}]}},
		"$defs":{"a b":{"properties":{"y":{"pattern":"^x"},"x":{"type":"boolean"}}}}}`)
	assert.Contains(t, s.Prompt(), `{z: integer (rank; >= 1), tags?: ["a"|"b"] (up to 3 items), `+
		`owner: {y?: string (matches ^x), x?: boolean}|null} (no other members)`)
	for _, doc := range []string{`{"not":{"required":["a"]}}`, `{"properties":{"next":{"$ref":"#"}}}`} {
		assert.Contains(t, load(t, doc).Prompt(), doc)
	}
}
