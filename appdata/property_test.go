package appdata_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata"
)

// writer writes random values in a random mix of the dialects that models use.
type writer struct {
	*rand.Rand
	sloppy bool
}

func (w writer) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

// or returns clean, or in a sloppy dialect perhaps one of the others.
func (w writer) or(clean string, others ...string) string {
	if w.sloppy && w.IntN(3) == 0 {
		return w.pick(others...)
	}
	return clean
}

func (w writer) text() (text string) {
	for range w.IntN(5) {
		text += w.pick(`"`, `'`, `\`, "\n", " ", ",", ":", "{", "}", "[", "]", "a", "key", "é", "日本", "🍵", "“", "...", "//", "```",
			"<!--APP_DATA:", ":END_APP_DATA-->", "-->", "&quot;", "<think>", "12")
	}
	return text
}

func (w writer) quoted(text string) string {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(text)
	clean := strings.TrimSpace(out.String())
	return w.or(clean, "'"+strings.NewReplacer(`\"`, `"`, `\\`, `\\`, `'`, `\'`).Replace(clean[1:len(clean)-1])+"'")
}

func (w writer) gap() string {
	return w.or(w.pick("", "", " ", "\n  ", "\r\n\t"), " /* c */ ", " // c\n", "\u00a0")
}

func (w writer) value(kind int) (written string, value any) {
	var parts []string
	switch kind {
	case 0:
		object := map[string]any{}
		for i := range w.IntN(4) {
			key := fmt.Sprint("k", i)
			name := w.or(w.quoted(key), key)
			if w.IntN(4) == 0 {
				key += w.text()
				name = w.quoted(key)
			}
			written, object[key] = w.value(w.IntN(8))
			parts = append(parts, w.gap()+name+w.or(":", "：", " : ")+w.gap()+written+w.gap())
		}
		return "{" + strings.Join(parts, w.or(",", "，", "\n")) + w.or("", ",") + "}", object
	case 1:
		list := []any{}
		for range w.IntN(4) {
			written, value = w.value(w.IntN(8))
			parts, list = append(parts, w.gap()+written+w.gap()), append(list, value)
		}
		return "[" + strings.Join(parts, w.or(",", "，", "\n")) + w.or("", ",") + "]", list
	case 2, 3:
		n := w.pick("0", "-1", "12500", "0.10", "1e-7", "123456789012345678901234567890")
		return n, json.Number(n)
	case 4:
		return w.or("true", "True"), true
	case 5:
		return w.or("null", "None"), nil
	}
	text := w.text()
	return w.quoted(text), text
}

// within reports whether part holds only values that whole has in the same place.
func within(part, whole any) bool {
	switch part := part.(type) {
	case map[string]any:
		object, ok := whole.(map[string]any)
		for key, value := range part {
			other, present := object[key]
			ok = ok && present && within(value, other)
		}
		return ok
	case []any:
		list, ok := whole.([]any)
		for i, value := range part {
			ok = ok && i < len(list) && within(value, list[i])
		}
		return ok
	}
	return part == whole
}

func TestDialectsKeepTheirMeaningWholeOrCut(t *testing.T) {
	for seed := range uint64(1500) {
		w := writer{rand.New(rand.NewPCG(seed, 0)), seed%2 == 0}
		body, want := w.value(0)
		reply := "Here:\n" + block(body)
		res, err := checkInvariants(t, reply)
		require.NoError(t, err, reply)
		require.Equal(t, want, decode(t, res.Data), reply)
		if !w.sloppy {
			require.Equal(t, body, string(res.Data))
		}
		for n := range len(reply) {
			res, err := appdata.Parse(reply[:n])
			if got := decode(t, res.Data); err == nil {
				require.Equal(t, want, got, reply[:n])
			} else if got != nil {
				require.True(t, within(got, want), "%q gave %s", reply[:n], res.Data)
			}
			require.Equal(t, reply[:min(len(res.Text), len("Here:\n<!--"))], res.Text, reply[:n])
		}
	}
}

func TestEncodeSurvivesAnyText(t *testing.T) {
	w := writer{Rand: rand.New(rand.NewPCG(1, 0))}
	for range 500 {
		want := map[string]any{w.text(): w.text() + "\u2028\x00" + w.text()}
		encoded, err := appdata.Encode(want)
		require.NoError(t, err)
		require.Equal(t, 1, strings.Count(encoded, "-->"))
		require.NotContains(t, encoded, "\n")
		res, err := appdata.Parse(encoded)
		require.NoError(t, err)
		require.Equal(t, want, decode(t, res.Data))
	}
}
