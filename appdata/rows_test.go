package appdata_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata"
)

// A stream of single bytes never compares rows, so checkInvariants holds the
// shortcut to what the grammar does.
var rowLayouts = []string{
	`{"a":1,"b":"x"}`,
	`{"first_long_key_a":"\"é\\","first_long_key_b":[null,-2.5e3]}`,
	"{\n  \"a\": true,\n  \"b\": {}\n}",
	`[1,"x"]`,
	`{}`,
}

func rowsOf(row, odd string) string {
	return `{"rows":[` + strings.Repeat(row+",", 2) + odd + strings.Repeat(", "+row, 5) + `],"note":"and so the list ends"}`
}

func TestOneRowAmongManyIsReadOnItsOwnTerms(t *testing.T) {
	for odd, want := range map[string]string{
		`{"a":"1","b":null}`:    `{"a":"1","b":null}`,
		`{"a":[1],"b":"x"}`:     `{"a":[1],"b":"x"}`,
		`{"a":1,"a":"x"}`:       `{"a":"x"}`,
		`{"a":1,"b":"x","a":2}`: `{"b":"x","a":2}`,
		`{"a":02134,"b":"x"}`:   `{"a":"02134","b":"x"}`,
		`{"a":1,"b":"C:\dir"}`:  `{"a":1,"b":"C:\\dir"}`,
		`{"a":1,"b":nullify}`:   `{"a":1,"b":"nullify"}`,
	} {
		res, err := checkInvariants(t, block(rowsOf(rowLayouts[0], odd)))
		require.NoError(t, err, odd)
		assert.Equal(t, rowsOf(rowLayouts[0], want), string(res.Data))
		assert.Equal(t, odd == want, res.Outcome == appdata.Exact, odd)
	}
}

func TestEveryByteOfARowIsChecked(t *testing.T) {
	for _, row := range rowLayouts {
		for i := range len(row) {
			for _, piece := range []string{"", "a", "0", `"`, `\`, ",", "}", "\n", "\xff"} {
				_, _ = checkInvariants(t, block(rowsOf(row, row[:i]+piece+row[i+1:])))
			}
		}
	}
}

func TestRowsMayBeCutAnywhere(t *testing.T) {
	for _, row := range rowLayouts {
		reply := block(rowsOf(row, row))
		whole, err := appdata.Parse(reply)
		require.NoError(t, err)
		for cut := 1; cut < len(reply); cut++ {
			streamed, err := stream(t, reply, cut)
			require.NoError(t, err)
			require.Equal(t, whole, streamed)
			_, _ = checkInvariants(t, reply[:cut])
		}
	}
}

func FuzzRows(f *testing.F) {
	for layout := range rowLayouts {
		f.Add(uint8(layout), []byte{60, 22, 3})
	}
	f.Fuzz(func(t *testing.T, layout uint8, edits []byte) {
		row := rowLayouts[int(layout)%len(rowLayouts)]
		_, _ = checkInvariants(t, spliced(rowsOf(row, row), edits))
	})
}
