package appdata_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata"
)

func newParser(t *testing.T, opts appdata.Options) *appdata.Parser {
	p, err := appdata.New(&opts)
	require.NoError(t, err)
	return p
}

func TestErrorPosition(t *testing.T) {
	reply := "Größe:\n" + block("{\n \"é\":[]:2}")
	_, err := appdata.Parse(reply)
	var e *appdata.Error
	require.ErrorAs(t, err, &e)
	assert.ErrorIs(t, err, appdata.ErrMalformed)
	assert.Equal(t, []int{strings.Index(reply, ":2"), 3, 8}, []int{e.Offset, e.Line, e.Column})
}

func TestOtherMarkers(t *testing.T) {
	for _, m := range []appdata.Markers{
		appdata.WorkflowMarkers(), {Open: "<data>", Close: "</data>"}, {Open: "[[DATA]]", Close: "[[/DATA]]"},
		{Open: "BEGIN_DATA", Close: "END"}, {Open: "<!--UI:", Close: "-->"}, {Open: "«ui:", Close: "»"},
	} {
		p := newParser(t, appdata.Options{Markers: m})
		value := []any{m.Open, map[string]any{m.Close: "\n"}}
		encoded, err := p.Encode(value)
		require.NoError(t, err)
		res, err := p.Parse("A " + encoded + " B " + block(`{}`))
		require.NoError(t, err, m)
		assert.Equal(t, appdata.Exact, res.Outcome, m)
		assert.Equal(t, value, decode(t, res.Data), m)
		assert.Equal(t, "A  B "+block(`{}`), res.Text, m)

		res, err = p.Parse(m.Open + " {a:[1,]} " + m.Close + " B")
		require.NoError(t, err, m)
		assert.Equal(t, `{"a":[1]} B`, string(res.Data)+res.Text, m)
	}
}

func TestBadOptions(t *testing.T) {
	for field, opts := range map[string]appdata.Options{
		"MaxBytes":      {MaxBytes: -1},
		"MaxDepth":      {MaxDepth: -1},
		"Markers.Close": {Markers: appdata.Markers{Open: "<a>"}},
		"Markers.Open":  {Markers: appdata.Markers{Open: "<<", Close: ">>"}},
	} {
		_, err := appdata.New(&opts)
		assert.ErrorContains(t, err, field)
	}
}

func TestStrictAcceptsOnlyExact(t *testing.T) {
	p := newParser(t, appdata.Options{Strict: true})
	for _, s := range corpus(t) {
		res, err := p.Parse(s.Input)
		assert.Equal(t, s.Outcome == "exact", err == nil, s.ID)
		if s.Outcome == "repaired" {
			assert.ErrorIs(t, err, appdata.ErrMalformed, s.ID)
			assert.Nil(t, res.Data, s.ID)
		}
	}
}

func TestDefaultLimitsFromBothSides(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
	sized := func(size int) string { return block(`["` + strings.Repeat("x", size-len(block(`[""]`))) + `"]`) }
	for reply, limit := range map[string]string{
		block(nested(512)): "", block(nested(513)): "MaxDepth (512)", nested(513): "MaxDepth (512)",
		sized(16 << 20): "", sized(16<<20 + 1): "MaxBytes (16777216)",
	} {
		res, err := appdata.Parse(reply)
		streamed, streamErr := stream(t, reply, 4093)
		assert.Equal(t, err, streamErr)
		assert.Len(t, streamed.Data, len(res.Data))
		if limit == "" {
			assert.NoError(t, err)
			continue
		}
		assert.ErrorIs(t, err, appdata.ErrLimit)
		assert.ErrorContains(t, err, limit)
		assert.Nil(t, res.Data)
	}
}

func TestStreamHoldsBackOnlyPossibleMarkers(t *testing.T) {
	st := appdata.NewStream()
	for _, step := range [][2]string{
		{"Hello ", "Hello "}, {"a <", "a "}, {"b", "<b"}, {"\xc3", ""}, {"\xa9", "é"}, {"\n```js", "\n"}, {"\nx", "```js\nx"},
		{"\n```\n", "\n```\n"}, {"<!--APP_", ""}, {`DATA:{"a":1`, ""}, {"}:END_APP_DATA--", ""}, {">Bye", "Bye"},
	} {
		assert.Equal(t, step[1], st.Feed(step[0]), "after %q", step[0])
	}
	_, first, err := st.Close()
	require.NoError(t, err)
	assert.Empty(t, st.Feed("late"))
	visible, again, err := st.Close()
	require.NoError(t, err)
	assert.Empty(t, visible)
	assert.Equal(t, first, again)
}

func TestTextAfterALongStringIsNotDelayed(t *testing.T) {
	st, shown := appdata.NewStream(), ""
	for _, r := range block(`{"a":"`+strings.Repeat("line [1]\n", 20_000)+`"}`) + "Bye" {
		shown += st.Feed(string(r))
	}
	assert.Equal(t, "Bye", shown)
}

func TestSnapshotHoldsOnlyFinishedValues(t *testing.T) {
	st := appdata.NewStream()
	for _, step := range [][2]string{
		{`<!--APP_DATA:{"total":125`, ``},
		{`00,"rows":[{"n":"Al`, `{"total":12500}`},
		{`d`, `{"total":12500}`},
		{`er"},`, `{"total":12500,"rows":[{"n":"Alder"}]}`},
		{`],"total":3,"x`, `{"rows":[{"n":"Alder"}],"total":3}`},
		{"\":1}:END_APP_DATA-->\n<!--APP_DATA:{", ``},
	} {
		before, revision := st.Snapshot(), st.Revision()
		st.Feed(step[0])
		assert.Equal(t, string(before) != step[1], st.Revision() > revision, step[0])
		assert.Equal(t, step[1], string(st.Snapshot()), step[0])
	}
}

func TestEncodeRefusesWhatCannotBeReadBack(t *testing.T) {
	for _, v := range []any{nil, "text", 1, func() {}, json.RawMessage(`{"a":1,"a":2}`)} {
		_, err := appdata.Encode(v)
		assert.Error(t, err, "%T", v)
	}
}

func TestTally(t *testing.T) {
	tally, err := appdata.NewTally(&appdata.TallyOptions{MaxChannels: 2})
	require.NoError(t, err)
	record := func(channel, reply string, times int) appdata.Counts {
		var wg sync.WaitGroup
		for range times {
			wg.Go(func() {
				res, err := appdata.Parse(reply)
				tally.Record(channel, res, err)
			})
		}
		wg.Wait()
		return tally.Counts()[channel]
	}
	assert.False(t, record("crm", block(`{`), 2).Flagged, "the sample is too small")
	record("crm", "No data.", 100)
	assert.Equal(t, appdata.Counts{Repaired: 18, Failed: 2, NoBlock: 100}, record("crm", block(`{a:1}`), 18), "10% does not pass 10%")
	assert.True(t, record("crm", block(`{`), 1).Flagged)
	assert.False(t, record("crm", block(`{}`), 5000).Flagged)
	assert.True(t, record("crm", block(`{`), 21).Flagged, "a long good record hides nothing")

	for i := range 10 {
		record(fmt.Sprint(i), `{"a":1}`, 1)
	}
	assert.Len(t, tally.Counts(), 3)
	assert.Equal(t, 9, tally.Counts()["(other)"].Unmarked)
}
