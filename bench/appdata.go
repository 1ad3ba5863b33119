package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	fantasy "charm.land/fantasy/jsonrepair"
	realalexandre "github.com/RealAlexandreAI/json-repair"
	kaptinlin "github.com/kaptinlin/jsonrepair"

	"github.com/appweft/appweft/appdata"
)

func replyWith(body string) string {
	return "Here are the accounts that you asked for.\n\n<!--APP_DATA:" + body + ":END_APP_DATA-->"
}

// damages spoil valid JSON. The first two touch a few tokens, the others most.
var damages = []struct {
	name  string
	apply func(string) string
}{
	{"commas", strings.NewReplacer("}", ",}", "]", ",]").Replace},
	{"newlines", strings.NewReplacer(`\n`, "\n", `"meta"`, "// totals\n\"meta\"").Replace},
	{"bare-keys", func(text string) string { return regexp.MustCompile(`"(\pL+)":`).ReplaceAllString(text, "$1:") }},
	{"python", strings.NewReplacer(`\"`, `"`, `'`, `\'`, `"`, `'`, "true", "True", "false", "False").Replace},
}

func appdataRows(b *bench) {
	for _, p := range payloads() {
		b.row("appdata/parse/clean/"+p.name, func(r *row) {
			body := p.json()
			reply, raw := replyWith(body), []byte(body)
			parse := parsing(reply, appdata.Exact)
			r.race(len(body), each(parse), peer{"json.Valid", 2, each(func() { json.Valid(raw) })})
			r.allocs(4, parse)
		})
	}
	for _, damage := range damages {
		for _, p := range payloads() {
			b.row("appdata/parse/"+damage.name+"/"+p.name, func(r *row) { raceRepairers(r, damage.apply(p.json())) })
		}
	}
	for _, p := range payloads() {
		b.row("appdata/stream/"+p.name, func(r *row) {
			reply := replyWith(p.json())
			ns := r.time(each(streaming(reply)), each(parsing(reply, appdata.Exact)))
			r.atMost(ns[0]/ns[1], 10, "x Parse")
		})
	}
	awkwardRows(b)
}

func parsing(reply string, want appdata.Outcome) func() {
	return func() {
		if res, err := appdata.Parse(reply); res.Outcome != want {
			check(errors.Join(fmt.Errorf("outcome %s", res.Outcome), err))
		}
	}
}

func streaming(reply string) func() {
	return func() {
		st := appdata.NewStream()
		for i := 0; i < len(reply); i += 4 {
			st.Feed(reply[i:min(i+4, len(reply))])
		}
		_, _, _ = st.Close()
	}
}

// raceRepairers gives the peers the bare JSON, so only we pay for the markers.
func raceRepairers(r *row, body string) {
	repairers := []peer{
		{"RealAlexandreAI", 10, each(func() { _, _ = realalexandre.RepairJSON(body) })},
		{"fantasy", 10, each(func() { _, _ = fantasy.RepairJSON(body) })},
	}
	if len(body) < 20<<10 { // it is quadratic
		repairers = append(repairers, peer{"kaptinlin", 10, each(func() { _, _ = kaptinlin.Repair(body) })})
	}
	r.raceFastest(len(body), each(parsing(replyWith(body), appdata.Repaired)), repairers...)
}

// awkwardRows check that ten times the input takes about ten times as long.
func awkwardRows(b *bench) {
	const open = "<!--APP_DATA:"
	for _, in := range []struct{ name, lead, unit string }{
		{"quotes", open + `{"a":`, `"`},
		{"inner-quotes", open + `{"a":"`, `a "b" `},
		{"openers", open, "["},
		{"prose-braces", "", `{"`},
		{"fences", "", "```\n"},
		{"backticks", "", "`"},
		{"half-markers", "", "<!--APP_DA"},
		{"markers", "", open},
		{"half-ends", open + `{"a":[`, "x:END_APP_"},
		{"spaces", open + `{"a":"b"`, " "},
		{"repeated-keys", open + "{", `"a":1,`},
		{"near-rows", open + "[", `[[[1],[1],[1],[1],{}]],[[[1],[1],[1],[1],[]]],`},
	} {
		b.row("appdata/linear/"+in.name, func(r *row) {
			read := func(size int) op {
				reply := in.lead + strings.Repeat(in.unit, size/len(in.unit))
				stream := streaming(reply)
				return each(func() { _, _ = appdata.Parse(reply); stream() })
			}
			ns := r.time(read(100<<10), read(1000<<10))
			r.atMost(ns[1]/ns[0], 20, "x at 10x")
		})
	}
}
