package schema_test

import (
	"context"
	"encoding/json"
	"encoding/json/jsontext"
	"math/big"
	"net/netip"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata"
	"github.com/appweft/appweft/appdata/schema"
)

type audit struct {
	By string `json:"by,omitempty" jsonschema:"the team, if known"`
}

type order struct {
	audit
	ID       int64            `json:"id" jsonschema:"minimum=1"`
	State    string           `json:"state,omitempty" jsonschema:"enum=open,enum=paid"`
	Price    json.Number      `json:"price,omitempty"`
	Rate     float64          `json:"rate,omitempty"`
	Count    uint8            `json:"count,omitempty"`
	Big      *big.Int         `json:"big,omitempty"`
	DueDate  time.Time        `json:"dueDate,omitzero"`
	Host     netip.Addr       `json:"host,omitzero"`
	Note     any              `json:"note,omitempty"`
	Parts    []order          `json:"parts,omitempty"`
	ByName   map[string]audit `json:"byName,omitempty"`
	Grid     *schema.DataGrid `json:"grid,omitempty"`
	Approved bool             `json:"approved" jsonschema:"-"`
}

func TestReadAsKeepsValues(t *testing.T) {
	got, res, err := schema.ReadAs[order](block(`{"id":9007199254740993,"by":"sales","state":null,"price":0.10000000000000000001,
		"rate":0.1,"count":2.0e1,"big":123456789012345678901234567890,"dueDate":"2026-03-02T09:00:00Z","host":"192.0.2.1",
		"note":9007199254740993,"parts":{"id":2},"unknown":1,"grid":{"data":[],"meta":{}}}`))
	require.NoError(t, err)
	assert.Equal(t, appdata.Repaired, res.Outcome)
	huge, _ := new(big.Int).SetString("123456789012345678901234567890", 10)
	assert.Equal(t, order{
		audit: audit{"sales"}, ID: 9007199254740993, Price: "0.10000000000000000001", Rate: 0.1, Count: 20, Big: huge,
		DueDate: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC), Host: netip.MustParseAddr("192.0.2.1"),
		Note: json.Number("9007199254740993"), Parts: []order{{ID: 2}}, Grid: &schema.DataGrid{Data: []schema.Object{}},
	}, got)
}

func TestReadAsRefusesWhatWouldChange(t *testing.T) {
	for data, pointer := range map[string]string{
		`{"id":0}`:                                          "/id",
		`{"id":1,"ID":-5}`:                                  "/ID",
		`{"id":1,"State":"bogus"}`:                          "/State",
		`{"id":1,"ſtate":"bogus"}`:                          "/ſtate",
		`{"id":1,"parts":[{"id":2,"iD":-5}]}`:               "/parts/0/iD",
		`{"id":1,"byName":{"a":{"BY":"x"}}}`:                "/byName/a/BY",
		`{"id":1,"due_date":"2026-03-02"}`:                  "/due_date",
		`{"id":1,"approved":true}`:                          "/approved",
		`{"id":9223372036854775808}`:                        "/id",
		`{"id":1,"count":256}`:                              "/count",
		`{"id":1,"rate":9007199254740993}`:                  "/rate",
		`{"id":1,"rate":1e400}`:                             "/rate",
		`{"id":1,"dueDate":"tomorrow"}`:                     "/dueDate",
		`{"id":1,"host":"nowhere"}`:                         "/host",
		`{"id":1,"grid":{"meta":{}}}`:                       "/grid/data",
		`{"id":1,"grid":{"data":[],"meta":{"total":1e30}}}`: "/grid/meta/total",
	} {
		got, res, err := schema.CheckAs[order](appdata.Parse(block(data)))
		assert.Equal(t, pointer, problemsOf(t, err).Problems[0].Pointer, data)
		assert.Zero(t, got)
		assert.Nil(t, res.Data)
	}
}

func TestFor(t *testing.T) {
	s, err := schema.For[*order]()
	require.NoError(t, err)
	var root struct{ Type string }
	require.NoError(t, json.Unmarshal(s.JSON(), &root))
	assert.Equal(t, "object", root.Type)
	assert.Contains(t, s.Prompt(), "the team, if known")

	_, res, err := schema.ReadAs[struct{ C chan int }](block(`{}`))
	assert.ErrorContains(t, err, "chan int")
	assert.Contains(t, res.Text, "Here.")

	list, _, err := schema.ReadAs[[]*audit](block(`[{"by":"a"},null]`))
	require.NoError(t, err)
	assert.Equal(t, []*audit{{"a"}, nil}, list)
}

func TestForKeepsTypesOfOneNameApart(t *testing.T) {
	type outer = audit
	type audit struct{ N int }
	s, err := schema.For[struct {
		A outer
		B audit
	}]()
	require.NoError(t, err)
	assert.NoError(t, s.Validate([]byte(`{"A":{},"B":{"N":1}}`)))
	assert.Error(t, s.Validate([]byte(`{"A":{},"B":{}}`)))
}

// appType checks a Go type against its schema, and as the output of a real tool.
func appType[T any](t *testing.T, name string, least T) {
	s, err := schema.For[T]()
	require.NoError(t, err)
	require.Equal(t, name, s.Name())

	example := string(s.Example())
	example = example[:len(example)-1] + `,"TITLE":{"z":9007199254740993,"a":[1.10]}}`
	v, _, err := schema.CheckAs[T](appdata.Parse(block(example)))
	require.NoError(t, err)
	again, err := json.Marshal(v)
	require.NoError(t, err)
	assert.Equal(t, example, string(again))

	server := mcp.NewServer(&mcp.Implementation{Name: "server"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "show", OutputSchema: s.JSON()},
		func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, T, error) {
			return nil, least, nil
		})
	clientSide, serverSide := mcp.NewInMemoryTransports()
	_, err = server.Connect(t.Context(), serverSide, nil)
	require.NoError(t, err)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "client"}, nil).Connect(t.Context(), clientSide, nil)
	require.NoError(t, err)
	defer session.Close()
	res, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "show"})
	require.NoError(t, err, name)
	output, err := json.Marshal(res.StructuredContent)
	require.NoError(t, err)
	assert.NoError(t, s.Validate(output))
}

func TestAppTypes(t *testing.T) {
	appType(t, "dashboard", schema.Dashboard{})
	appType(t, "data-grid", schema.DataGrid{Data: []schema.Object{nil}})
	appType(t, "detail-card", schema.DetailCard{Name: "Acme"})
	appType(t, "form", schema.Form{})
	appType(t, "calendar", schema.Calendar{})
	appType(t, "timeline", schema.Timeline{})
	appType(t, "pipeline", schema.Pipeline{Stages: []schema.Stage{{}}})
	appType(t, "analytics", schema.Analytics{})
	appType(t, "workflow", schema.Workflow{})
}

func TestObject(t *testing.T) {
	base := make(schema.Object, 0, 4).With("b", 1)
	first, second := base.With("a", 2), base.With("b", 3).With("c", nil)
	data, err := json.Marshal([]schema.Object{base, first, second, nil})
	require.NoError(t, err)
	assert.Equal(t, `[{"b":1},{"b":1,"a":2},{"b":3,"c":null},{}]`, string(data))
	_, present := second.Get("c")
	assert.True(t, present)

	loop := schema.Object{{Key: "self"}}
	loop[0].Value = loop
	_, err = json.Marshal(loop)
	assert.ErrorIs(t, err, appdata.ErrLimit)

	_, err = schema.Rows([]int{1})
	assert.ErrorIs(t, err, schema.ErrInvalid)

	data, err = json.Marshal(schema.DetailCard{Name: "A", Extra: schema.Object{}.With("name", "B").With("title", "C")})
	require.NoError(t, err)
	assert.Equal(t, `{"name":"A","title":"C"}`, string(data))
}

func TestCheckAsNeverMergesRepeatedKeys(t *testing.T) {
	_, _, err := schema.CheckAs[order](appdata.Result{Data: []byte(`{"id":1,"state":"bogus","state":null}`)}, nil)
	assert.Equal(t, "/state", problemsOf(t, err).Problems[0].Pointer)

	grid, _, err := schema.CheckAs[schema.DataGrid](appdata.Result{Data: []byte(`{"data":[],"meta":{"page":2},"meta":{}}`)}, nil)
	require.NoError(t, err)
	assert.Zero(t, grid.Meta)
}

type tagged struct {
	N int `json:"n"`
}

func (v tagged) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]any{"n": v.N, "kind": "tagged"})
}

type cents struct{ N int }

func (cents) MarshalJSON() ([]byte, error) { return []byte(`"$0.00"`), nil }

func TestForTypesThatMarshalThemselves(t *testing.T) {
	_, _, err := schema.ReadAs[tagged](block(`{"m":1}`))
	assert.Equal(t, "/n", problemsOf(t, err).Problems[0].Pointer)

	s, err := schema.For[cents]()
	require.NoError(t, err)
	assert.NoError(t, s.Validate([]byte(`"$1.00"`)))
}

// shade is a number that JSON has as a word, through the streaming methods.
type shade int

func (shade) MarshalJSONTo(enc *jsontext.Encoder) error {
	return enc.WriteToken(jsontext.String("red"))
}

func (s *shade) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	word, err := dec.ReadValue()
	*s = shade(len(word))
	return err
}

func TestForKnowsTheStreamingMethods(t *testing.T) {
	type paint struct{ Shade shade }
	reply, err := appdata.Encode(paint{})
	require.NoError(t, err)
	got, _, err := schema.ReadAs[paint](reply)
	require.NoError(t, err)
	require.EqualValues(t, len(`"red"`), got.Shade)
}

func TestForRefusesTheEmbedOption(t *testing.T) {
	type Inner struct{ F float32 }
	type Spread struct {
		In Inner `json:",embed"`
	}
	_, _, err := schema.ReadAs[Spread](`{"In":{"F":2}}`)
	require.ErrorContains(t, err, `field In has the JSON option "embed"`)
	_, err = schema.For[struct{ Rows []struct{ Spread } }]()
	require.ErrorContains(t, err, `"embed"`)

	got, _, err := schema.ReadAs[struct {
		Inner `json:",embed"`
	}](`{"F":2}`)
	require.NoError(t, err)
	require.EqualValues(t, 2, got.F)
}
