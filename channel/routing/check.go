package routing

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/channel/internal/source"
	"github.com/appweft/appweft/channel/internal/toolname"
	"github.com/appweft/appweft/internal/finding"
)

// The kinds of request that are not the intent of a tool.
const (
	noTool    = "no-tool"
	ambiguous = "ambiguous"
	multiPart = "multi-part"
)

var kinds = []string{
	toolname.List, toolname.Get, toolname.Create, toolname.Update, toolname.Delete, toolname.Analytics,
	noTool, ambiguous, multiPart,
}

const minFixtures = 20

// Report is how well the fixtures of one service test it.
type Report struct {
	Service string `json:"service"`
	// Channel is the channel with that ID, if there is one.
	Channel *channel.Channel `json:"-"`
	// Fixtures joins the fixtures of all the service's suites.
	Fixtures []Fixture `json:"-"`
	// Coverage counts the fixtures of each kind: list, get, create, update,
	// delete, analytics, no-tool, ambiguous, multi-part and, if any, other.
	Coverage map[string]int   `json:"coverage"`
	Findings channel.Findings `json:"findings"`
}

// Check pairs suites with channels, and reports on each service that has a suite.
// A kind of request without a fixture is an error, unless the channel routes no
// tool to it. With no channels, the suites are judged by their tools' names alone.
func Check(suites []*Suite, channels []*channel.Channel) []Report {
	byID := map[string]*channel.Channel{}
	for _, c := range channels {
		byID[c.ID] = c
	}
	var services []string
	byService := map[string][]*Suite{}
	for _, s := range suites {
		if byService[s.Service] == nil {
			services = append(services, s.Service)
		}
		byService[s.Service] = append(byService[s.Service], s)
	}
	var reports []Report
	for _, service := range services {
		r := review{Service: service, Channel: byID[service], Findings: channel.Findings{}}
		if r.suite = byService[service][0]; r.Channel == nil && len(channels) > 0 {
			r.report(finding.Error, "unknown-service", "service", fmt.Sprintf("no channel has the id %q", service),
				source.Suggest(service, slices.Sorted(maps.Keys(byID))))
		}
		r.run(byService[service])
		reports = append(reports, r.Report)
	}
	return reports
}

type review struct {
	Report
	suite    *Suite // where findings are placed
	routes   []channel.Route
	messages map[string]bool
}

func (r *review) report(severity finding.Severity, rule, at, message, fix string) {
	r.Findings = append(r.Findings, r.suite.finding(severity, rule, at, message, fix))
}

func (r *review) run(suites []*Suite) {
	r.Coverage, r.messages = map[string]int{}, map[string]bool{}
	if r.Channel != nil {
		r.routes = r.Channel.Routes()
	}
	for _, r.suite = range suites {
		for i, f := range r.suite.Fixtures {
			r.checkFixture(fixtureAt(i), f)
		}
	}
	r.suite = suites[0]
	for _, kind := range kinds {
		if r.Coverage[kind] == 0 {
			r.Coverage[kind] = 0
			r.reportGap(kind)
		}
	}
	if n := len(r.Fixtures); n < minFixtures {
		r.report(finding.Warning, "few-fixtures", "fixtures", fmt.Sprintf("there are %d fixtures", n), fmt.Sprintf("write at least %d", minFixtures))
	}
}

func (r *review) checkFixture(at string, f Fixture) {
	r.Fixtures = append(r.Fixtures, f)
	r.Coverage[r.kind(f)]++
	if key := messageKey(f.Message); r.messages[key] {
		r.report(finding.Warning, "duplicate-message", at+".message", "an earlier fixture has the same message", "reword or remove one")
	} else {
		r.messages[key] = true
	}
	for _, call := range f.Calls {
		c := r.Channel
		if c == nil || r.intentsOf(call.Tool) != nil {
			continue
		}
		if len(c.Servers) > 0 && !slices.ContainsFunc(c.Servers, func(s string) bool { return c.AllowsTool(s, call.Tool) }) {
			r.report(finding.Error, "tool-not-allowed", at+".expectedTool", fmt.Sprintf("the channel's tools leave out %q", call.Tool), "correct the name, or add it to tools")
		} else if c.Prompt != nil {
			r.report(finding.Warning, "unrouted-tool", at+".expectedTool", fmt.Sprintf("the prompt does not route to %q", call.Tool), "correct the name, or add a routing rule")
		}
	}
}

func messageKey(message string) string {
	return strings.Join(strings.Fields(strings.ToLower(message)), " ")
}

var asksFirst = regexp.MustCompile(`(?i)clarif|ambigu|(^|[^a-z])asks?([^a-z]|$)`)

// kind trusts a fixture's category only where its calls leave the kind open.
func (r *review) kind(f Fixture) string {
	category := strings.ToLower(f.Category)
	switch {
	case len(f.Calls) > 1:
		return multiPart
	case category == ambiguous, len(f.Calls) == 0 && asksFirst.MatchString(f.ExpectedBehavior):
		return ambiguous
	case len(f.Calls) == 0:
		return noTool
	}
	tool := f.Calls[0].Tool
	intents := r.intentsOf(tool) // one tool may serve several
	if intents == nil {
		intents = []string{toolname.Parse(tool).Intent}
	}
	if slices.Contains(intents, category) || intents[0] == toolname.Other && slices.Contains(toolname.Intents, category) {
		return category
	}
	return intents[0]
}

// intentsOf returns the intents that are routed to a tool.
func (r *review) intentsOf(tool string) []string {
	var intents []string
	for _, route := range r.routes {
		if route.Tool == tool {
			intents = append(intents, route.Intent)
		}
	}
	return intents
}

func (r *review) reportGap(kind string) {
	severity := finding.Error
	routed := slices.ContainsFunc(r.routes, func(route channel.Route) bool { return route.Intent == kind })
	if len(r.routes) > 0 && slices.Contains(toolname.Intents, kind) && !routed {
		if r.Channel.Prompt != nil {
			return
		}
		severity = finding.Warning // the rules of a text may not all have been found
	}
	fixes := map[string]string{
		noTool:    "add one whose expectedTool is null",
		ambiguous: `add one whose expectedTool is null and whose expectedBehavior is "ask for clarification"`,
		multiPart: "add one whose expectedTool is a list",
	}
	r.report(severity, "missing-coverage", "fixtures", fmt.Sprintf("no fixture covers %s requests", kind),
		cmp.Or(fixes[kind], "add one that expects a tool of that intent"))
}
