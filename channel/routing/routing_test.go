package routing

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/channel"
)

func routedTo(tools ...string) *channel.Channel {
	c := &channel.Channel{ID: "crm", Servers: []string{"crm"}, Prompt: &channel.Prompt{}}
	for _, tool := range tools {
		c.Prompt.Routing = append(c.Prompt.Routing, channel.Route{Tool: tool})
	}
	return c
}

var everyIntent = []string{"list_companies", "getCompany", "company.create", "crm_update_company", "delete_company", "get_company_stats"}

func rules(r Report) (list []string) {
	for _, f := range r.Findings {
		list = append(list, fmt.Sprint(f.Severity, " ", f.Rule))
	}
	return list
}

func TestParse(t *testing.T) {
	s, err := Parse("f.yaml", []byte("\ufeff"+`service: crm
fixtures:
  - {message: a, expectedTool: get, expectedArgs: {id: 9007199254740993}}
  - {message: b, expectedTool: null, expectedArgs: {}, expectedBehavior: ask}
  - {message: c, expectedTool: [x, y], expectedArgs: [null, {k: v}]}
  - {message: d, expectedTools: [x, y]}
`))
	require.NoError(t, err)
	assert.Equal(t, []Fixture{
		{Message: "a", Calls: []Call{{"get", map[string]any{"id": json.Number("9007199254740993")}}}},
		{Message: "b", ExpectedBehavior: "ask"},
		{Message: "c", Calls: []Call{{Tool: "x"}, {"y", map[string]any{"k": "v"}}}},
		{Message: "d", Calls: []Call{{Tool: "x"}, {Tool: "y"}}},
	}, s.Fixtures)

	text, err := json.Marshal(s)
	require.NoError(t, err)
	again, err := Parse("f.json", text)
	require.NoError(t, err)
	assert.Equal(t, s.Fixtures, again.Fixtures)

	var plain Suite
	require.NoError(t, json.Unmarshal(text, &plain))
	assert.Equal(t, s.Fixtures, plain.Fixtures)
	assert.ErrorContains(t, json.Unmarshal([]byte(`{"expectTool":"x"}`), new(Fixture)), "expectTool")
}

func TestParseRefuses(t *testing.T) {
	for fixture, says := range map[string]string{
		"{message: a}":                                             "write null for none",
		"{expectedTool: x}":                                        "f.yaml:2:12: error: fixtures[0].message",
		"{message: a, expectTool: x}":                              `did you mean "expectedTool"?`,
		"{message: a, expectedTool: 3}":                            "not a name",
		"{message: a, expectedTool: x, expectedArgs: 3}":           "not an object",
		"{message: a, expectedTool: x, expectedTools: [y]}":        "both",
		"{message: a, expectedTool: [x, y], expectedArgs: {k: v}}": "2 tools",
		"{message: a":                                              "syntax",
	} {
		_, err := Parse("f.yaml", []byte("service: crm\nfixtures: ["+fixture+"]"))
		assert.ErrorIs(t, err, channel.ErrInvalid)
		assert.ErrorContains(t, err, says)
	}
}

func TestLoadFindsSuitesByNameOrKey(t *testing.T) {
	fsys := fstest.MapFS{
		"a/fixtures.yaml":    {Data: []byte("service: a")},
		"tests/routing.json": {Data: []byte(`{"service":"b","fixtures":[]}`)},
		"other.json":         {Data: []byte("{")},
	}
	suites, err := Load(fsys)
	require.NoError(t, err)
	require.Len(t, suites, 2)
	assert.Equal(t, "tests/routing.json", suites[1].Source)

	fsys["c.fixtures.json"] = fsys["other.json"]
	_, err = Load(fsys)
	assert.ErrorContains(t, err, "c.fixtures.json:1:1")
}

func TestGeneratedSuitesPassTheCheck(t *testing.T) {
	for _, c := range []*channel.Channel{
		routedTo(everyIntent...),
		routedTo("list_statuses"),
		routedTo("ping"),
		routedTo("list_contacts", "search_contacts", "send_mail"),
		{ID: "crm", SystemPrompt: "Use list_boxes, get_box, create_box, update_box, delete_box. Totals -> box_report."},
	} {
		s, err := Generate(c)
		require.NoError(t, err)
		assert.GreaterOrEqual(t, len(s.Fixtures), 20)
		assert.Empty(t, Check([]*Suite{s}, []*channel.Channel{c})[0].Findings)
		for _, route := range c.Routes() {
			assert.True(t, slices.ContainsFunc(s.Fixtures, func(f Fixture) bool { return len(f.Calls) == 1 && f.Calls[0].Tool == route.Tool }), route.Tool)
		}
	}
	s, err := Generate(routedTo(everyIntent...))
	require.NoError(t, err)
	assert.Equal(t, "Please list all companies", s.Fixtures[0].Message)
	assert.Equal(t, "Please show the details of company 42", s.Fixtures[1].Message)

	_, err = Generate(routedTo())
	assert.ErrorIs(t, err, ErrNoRoutes)
}

func TestEachGapIsReported(t *testing.T) {
	c := routedTo(everyIntent...)
	for _, kind := range kinds {
		s, err := Generate(c)
		require.NoError(t, err)
		s.Fixtures = slices.DeleteFunc(s.Fixtures, func(f Fixture) bool { return f.Category == kind })
		for i := range s.Fixtures {
			s.Fixtures[i].Category = ""
		}
		for _, channels := range [][]*channel.Channel{{c}, nil} {
			findings := slices.DeleteFunc(Check([]*Suite{s}, channels)[0].Findings, func(f channel.Finding) bool { return !f.IsError() })
			require.Len(t, findings, 1, kind)
			assert.Equal(t, "no fixture covers "+kind+" requests", findings[0].Message)
		}
	}
}

func TestCheckRules(t *testing.T) {
	c := routedTo("list_deals")
	c.Tools = []string{"list_*"}
	s, err := Generate(c)
	require.NoError(t, err)
	with := func(service string, f Fixture) []string {
		reports := Check([]*Suite{s, {Service: service, Fixtures: []Fixture{f}}}, []*channel.Channel{c})
		return rules(reports[len(reports)-1])
	}
	assert.Equal(t, []string{"warning duplicate-message"}, with("crm", Fixture{Message: " HELLO! "}))
	assert.Equal(t, []string{"warning unrouted-tool"}, with("crm", Fixture{Message: "x", Calls: []Call{{Tool: "list_deal"}}}))
	assert.Equal(t, []string{"error tool-not-allowed"}, with("crm", Fixture{Message: "x", Calls: []Call{{Tool: "get_deal"}}}))
	assert.Subset(t, with("crn", Fixture{Message: "x"}), []string{"error unknown-service", "warning few-fixtures"})
}

func TestAMessageIsNotCutAtANumberSign(t *testing.T) {
	_, err := Parse("f.yaml", []byte("service: crm\nfixtures:\n  - message: Close ticket #42\n    expectedTool: close_ticket\n"))
	assert.ErrorContains(t, err, "quote the text")
}
