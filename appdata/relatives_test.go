package appdata_test

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata"
)

// TestRelatives reads lines of "reply → data" or "reply → data → text". In a
// reply, ⟦ and ⟧ are the markers and ⏎ is a line break. The data is JSON,
// "?JSON" if an error is as good, "!JSON" if it is incomplete, or "!" for any error.
func TestRelatives(t *testing.T) {
	file, err := os.ReadFile("testdata/relatives.txt")
	require.NoError(t, err)
	spell := strings.NewReplacer("⟦", "<!--APP_DATA:", "⟧", ":END_APP_DATA-->", "⏎", "\n")
	for line := range strings.Lines(string(file)) {
		fields := strings.Split(strings.TrimSpace(line), " → ")
		if len(fields) < 2 {
			continue
		}
		reply, want := fields[0], fields[1]
		if strings.LastIndex(reply, "⟦") == 0 && strings.HasSuffix(reply, "⟧") {
			reply, fields = "A\n"+reply+"\nB", append(fields, "A B")
		}
		res, err := checkInvariants(t, spell.Replace(reply))
		right := err != nil
		if data := strings.TrimLeft(want, "!?"); data != "" && (err == nil || want[0] != '?') {
			right = (err != nil) == (want[0] == '!') && reflect.DeepEqual(decode(t, []byte(data)), decode(t, res.Data))
		}
		if !right || len(fields) > 2 && fold(res.Text) != fields[2] {
			t.Errorf("%s  gave %s, %v, text %q", line, res.Data, err, res.Text)
		}
		if res.Outcome == appdata.Exact {
			require.Empty(t, res.Repairs, line)
		}
	}
}
