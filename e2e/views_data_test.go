package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/appweft/appweft/internal/wire"
)

func inZone(zone string) *appHostOptions {
	return &appHostOptions{Context: map[string]any{"timeZone": zone}}
}

// plainSpaces undoes the narrow spaces that some browsers put into times.
func plainSpaces(texts []string) []string {
	for i, text := range texts {
		texts[i] = strings.Join(strings.Fields(text), " ")
	}
	return texts
}

func TestViewsMoveOnlyZonedTimes(t *testing.T) {
	app := startBrowser(t).showBuiltin(t, "detail-card", `{"name": "Dates",
		"day": "2026-03-01", "local": "2026-03-01 00:30", "zoned": "2026-03-01T02:00:00.5+01:00", "impossible": "2026-02-30",
		"order": 100234, "year": 2026, "accountNumber": 12345678, "totalAmount": 1234.5, "rate": 0.000125}`, inZone("America/Los_Angeles"))
	want := []string{"Mar 1, 2026", "Mar 1, 2026, 12:30 AM", "Feb 28, 2026, 5:00 PM", "2026-02-30", "100234", "2026", "12345678", "1,234.5", "0.000125"}
	assert.Equal(t, want, plainSpaces(app.texts("dd")))

	app.setContext(map[string]any{"timeZone": "Asia/Kathmandu"})
	want[2] = "Mar 1, 2026, 6:45 AM"
	assert.Equal(t, want, plainSpaces(app.texts("dd")))

	app.setContext(map[string]any{"timeZone": "Nowhere/Special", "locale": "not a locale"})
	assert.Empty(t, app.texts("[role=alert]"))
}

func TestMetricsOfEveryShape(t *testing.T) {
	app := startBrowser(t).showBuiltin(t, "dashboard", `{"metrics": {
		"users": 12500, "founded": 1999, "build_id": 48213, "state": "Healthy", "live": false, "missing": null,
		"churn": {"value": 0, "change": -2}, "byRegion": {"north": 3}}}`, nil)
	assert.Equal(t, []string{"12,500", "1999", "48213", "Healthy", "No", "—", "0"}, app.texts(".figure"))
	assert.Equal(t, []string{"↓ -2"}, app.texts(".change"))
	assert.Equal(t, []string{"North", "3"}, app.texts("dt, dd"))
}

func TestChartsAreTrueToScale(t *testing.T) {
	app := startBrowser(t).showBuiltin(t, "analytics", `{"chartData": [
		{"label": "Q1", "value": 200}, {"label": "Q2", "value": "-100"}, {"label": "Q3", "value": null}]}`, nil)
	type box struct{ Top, Bottom, Left, Right float64 }
	boxes := func(selector string) []box {
		return evalIn[[]box](app.frame, jsf(`[...document.querySelectorAll(%s)].map((e) => e.getBoundingClientRect())
			.map((r) => ({Top: r.top, Bottom: r.bottom, Left: r.left, Right: r.right}))`, selector))
	}
	bars, zero := boxes(".bar"), boxes(".zero")[0].Bottom
	assert.InDelta(t, zero, bars[0].Bottom, 1)
	assert.InDelta(t, zero, bars[1].Top, 1)
	assert.InDelta(t, zero-bars[0].Top, 2*(bars[1].Bottom-zero), 2)
	app.click(".plot")
	assert.Equal(t, []string{"Q2: -100"}, app.texts(".tip"))
	app.clickButton("Table")
	assert.Equal(t, []string{"200", "-100", "—"}, app.texts("td.amount"))
	assert.Empty(t, app.axeViolations())
	app.clickButton("Chart")

	app.push(viewResult(`{"chartData": [{"label": "North", "value": 0}, {"label": "South", "value": 0}]}`, wire.View{}))
	assert.Equal(t, []string{"0", "0"}, app.texts(".amount"))
	for _, bar := range boxes(".bar") {
		assert.Equal(t, bar.Left, bar.Right)
	}
	assert.Empty(t, app.axeViolations())

	var days []string
	for day := 28; day > 0; day-- {
		days = append(days, fmt.Sprintf(`{"label": "2026-02-%02d", "value": %d}`, day, day))
	}
	days[10] = `{"label": "2026-02-18", "value": "n/a"}`
	app.push(viewResult(`{"chartData": [`+strings.Join(days, ",")+`]}`, wire.View{}))
	assert.Equal(t, "Feb 1", app.texts(".label")[0])
	assert.Equal(t, 2, strings.Count(evalIn[string](app.frame, `document.querySelector(".line").getAttribute("d")`), "M"), "a gap breaks the line")
}

func TestCalendarPutsEventsOnTheirDays(t *testing.T) {
	const data = `{"events": [
		{"title": "Holiday", "start": "2020-03-01"},
		{"title": "Fair", "start": "2020-03-03", "end": "2020-03-04"},
		{"title": "Offsite", "start": "2020-03-06T00:00:00Z", "end": "2020-03-07T00:00:00Z"},
		{"title": "Call", "start": "2020-03-10T02:00:00Z", "end": "2020-03-10T03:00:00Z"},
		{"title": "Late", "start": "2020-03-11T22:00", "end": "2020-03-12T00:00"},
		{"title": "Night", "start": "2020-03-13T22:00", "end": "2020-03-14T02:00"},
		{"title": "Lunch", "date": "2020-03-16", "start": "12:00", "end": "13:00"},
		{"title": "Backwards", "start": "2020-03-20T10:00", "end": "2020-03-18T10:00"},
		{"title": "Someday", "start": "soon"}]}`
	app := startBrowser(t).showBuiltin(t, "calendar", data, inZone("America/Los_Angeles"))
	placed := evalIn[[]string](app.frame, `[...document.querySelectorAll(".chip")].map((e) => e.closest(".day").querySelector(".date").textContent + " " + e.textContent)`)
	assert.Equal(t, []string{"1 Holiday", "3 Fair", "4 Fair", "6 Offsite", "9 Call", "11 Late", "13 Night", "14 Night", "16 Lunch", "20 Backwards"}, placed)
	assert.Equal(t, []string{"Someday"}, app.texts(".undated h3"))

	app.click(".chosen")
	app.press(kb.ArrowUp + strings.Repeat(kb.ArrowLeft, 4))
	assert.Contains(t, plainSpaces(app.texts(".agenda li"))[0], "7:00 PM – 8:00 PMCall")
	app.clickButton("Week")
	app.push(viewResult(data, wire.View{}))
	assert.Equal(t, []string{"Call", "Late", "Night", "Night"}, app.texts(".hours .chip"))
	app.clickButton("Previous week")
	app.waitText("Week of Mar 1, 2020")
}

func TestTimelineIsNewestFirst(t *testing.T) {
	app := startBrowser(t).showBuiltin(t, "timeline", `{"events": [{"title": "C"}, {"title": "B", "date": "2025-01-02"}, {"title": "A", "date": "2026-01-01T09:00Z"}]}`, nil)
	assert.Equal(t, []string{"A", "B", "C"}, app.texts("h2"))

	app.push(viewResult(`{"events": [`+strings.Repeat(`{"title": "x", "date": "last week"},`, 69)+`"bare"]}`, wire.View{}))
	app.clickButton("Show more (20)")
	assert.Equal(t, "bare", app.texts("h2")[69])
}

func TestPipelineTotalsOnlyLikeAmounts(t *testing.T) {
	app := startBrowser(t).showBuiltin(t, "pipeline", `{"stages": [
		{"items": [{"value": 0.1}, {"value": 0.2}, {}]},
		{"items": [{"value": "$1.5K"}, {"value": "$500"}]},
		{"items": [{"value": "$5"}, {"value": "€5"}]},
		{"items": [{"value": 5, "currency": "USD"}, {"value": 5, "currency": "EUR"}]},
		{"items": [{"value": 5}, {"value": "TBD"}]},
		{"name": "Empty"}]}`, nil)
	assert.Equal(t, []string{"0.3", "$2,000", "", "", "", ""}, app.texts(".total"))
}

func TestWorkflowReadsEveryKindOfConnection(t *testing.T) {
	app := startBrowser(t).hostPage(t, builtinPage(t, "workflow"), nil, nil)
	for _, connections := range []string{
		`[{"from": 1, "to": 2}, {"source": "2", "target": "C"}, {"from": "C", "to": "A"}, {"from": 2, "to": 2}]`,
		`[[1, 2], "B -> C -> A", ["B", "B"]]`,
		`{"A": "B", "B": ["C", "B"], "C": [{"to": "A"}]}`,
		`{"A": {"main": [[{"node": "B", "type": "main", "index": 0}]]}, "B": {"main": [[{"node": "C"}], [{"node": "B"}]]}, "C": {"main": [[{"node": "A"}]]}}`,
	} {
		app.push(viewResult(`{"name": "Loop", "nodes": [{"id": 1, "name": "A"}, {"id": 2, "name": "B"}, {"id": 3, "name": "C"}], "connections": `+connections+`}`, wire.View{}))
		assert.Len(t, app.texts(".edge"), 4, connections)
		assert.Len(t, app.texts(".edge.back"), 2, connections)
		app.click(".step[title=B]")
		assert.Equal(t, []string{"2", "A\nB", "C\nB"}, app.texts(".inspector dd"), connections)
	}

	app.push(viewResult(`{"name": "Loose", "nodes": ["A", "B"], "connections": [{"from": "A", "to": "Z"}]}`, wire.View{}))
	assert.Empty(t, app.texts(".edge"), "no arrow is made up")
	assert.Contains(t, app.text(), "A → Z")
	assert.Empty(t, app.axeViolations())
}
