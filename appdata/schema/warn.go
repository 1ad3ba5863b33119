package schema

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Warnings returns what data lacks to make a good view: recommended members
// that are missing or null, grid rows with differing keys, calendar times that
// are not ISO 8601, and a timeline that is not newest first. Each sort of
// warning is listed once, with its repeats counted in [Problem.More].
//
// Only the built-in types give warnings. Errors are left to [Schema.Validate].
func (s *Schema) Warnings(data []byte) []Problem {
	scan := scanner{data: data}
	if s.app == nil || scan.whole() != nil {
		return nil
	}
	if scan.values > maxValues {
		return []Problem{{Expected: fmt.Sprintf("at most %d values", maxValues), Found: fmt.Sprint(scan.values), Hint: "nothing else was looked at"}}
	}
	var a adviser
	root := parseTree(data)
	for wanted := range strings.FieldsSeq(s.app.recommended) {
		a.recommend(&root, s.root, strings.Split(wanted, "/"), newPath())
	}
	if s.app.advise != nil {
		s.app.advise(&a, &root)
	}
	return fold(a.warnings, 0)
}

type adviser struct{ warnings []Problem }

func (a *adviser) warn(at path, expected string, found *value, hint string) {
	p := Problem{Pointer: at.String(), Expected: expected, Found: nothing, Hint: hint}
	if found != nil {
		p.Found = describe(found.decode())
	}
	a.warnings = append(a.warnings, p)
}

func (a *adviser) recommend(v *value, sch *jsonschema.Schema, wanted []string, at path) {
	key := wanted[0]
	switch {
	case key == "*":
		for i := range v.items() {
			a.recommend(&v.kids[i], sch.Items2020, wanted[1:], append(at, step{index: i}))
		}
	case len(wanted) > 1:
		a.recommend(v.get(key), sch.Properties[key], wanted[1:], append(at, member(key)))
	case v.is(kindObject) && !v.get(key).is(anyKind&^kindNull):
		var hint string
		if i := slices.IndexFunc(v.kids, func(kid value) bool { return kid.name() != key && similar(kid.name(), key) }); i >= 0 {
			hint = misnamed(v.kids[i].name(), key)
		}
		a.warn(append(at, member(key)), declaredKinds(sch.Properties[key]).String(), v.get(key), hint)
	}
}

func (a *adviser) sameColumns(grid *value) {
	rows := grid.get("data").items()
	if len(rows) == 0 {
		return
	}
	columns := slices.Sorted(slices.Values(rows[0].keys()))
	for i := range rows {
		keys := slices.Sorted(slices.Values(rows[i].keys()))
		var hint string
		if key, ok := firstNotIn(keys, columns); ok {
			hint = "it adds " + quote(key)
		} else if key, ok := firstNotIn(columns, keys); ok {
			hint = "it lacks " + quote(key)
		} else {
			continue
		}
		a.warn(path{member("data"), {index: i}}, "the same keys as the first row", &rows[i], hint)
	}
}

func firstNotIn(keys, sorted []string) (string, bool) {
	for _, key := range keys {
		if _, found := slices.BinarySearch(sorted, key); !found {
			return key, true
		}
	}
	return "", false
}

func (a *adviser) eventTimes(calendar *value) {
	for i, event := range calendar.get("events").items() {
		for _, key := range []string{"start", "end"} {
			v := event.get(key)
			if _, ok := isoTime(v); !ok && v.is(kindString) {
				a.warn(path{member("events"), {index: i}, member(key)}, "an ISO 8601 date or time", v,
					"such as 2026-03-02 or 2026-03-02T09:00:00Z")
			}
		}
	}
}

func (a *adviser) newestFirst(timeline *value) {
	var previous time.Time
	above := -1
	for i, event := range timeline.get("events").items() {
		date := event.get("date")
		t, ok := isoTime(date)
		if !ok {
			continue
		}
		if above >= 0 && t.After(previous) {
			a.warn(path{member("events"), {index: i}, member("date")}, "the newest event first", date,
				fmt.Sprint("it is later than event ", above))
		}
		if previous, above = t, i; len(date.text()) == len(time.DateOnly) {
			previous = t.AddDate(0, 0, 1).Add(-1) // a bare date covers its whole day
		}
	}
}

var isoLayouts = []string{
	time.RFC3339, time.DateOnly, "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02T15:04Z07:00",
	"2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "20060102T150405Z0700", "20060102T150405", "20060102",
}

func isoTime(v *value) (time.Time, bool) {
	if v.is(kindString) {
		for _, layout := range isoLayouts {
			if t, err := time.Parse(layout, v.text()); err == nil {
				return t, true
			}
		}
	}
	return time.Time{}, false
}
