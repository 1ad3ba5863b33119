package appdata_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata"
)

// sample is a line of testdata/corpus.jsonl: a model-written, model-labelled reply.
type sample struct {
	ID, Input, Outcome string
	Want               json.RawMessage
	Text               *string
}

func corpus(t testing.TB) (samples []sample) {
	data, err := os.ReadFile("testdata/corpus.jsonl")
	require.NoError(t, err)
	for line := range bytes.Lines(data) {
		var s sample
		require.NoError(t, json.Unmarshal(line, &s))
		samples = append(samples, s)
	}
	return samples
}

// decode keeps numbers as written, so that comparing catches any rounding.
func decode(t require.TestingT, data []byte) (v any) {
	if len(data) > 0 {
		dec := json.NewDecoder(bytes.NewReader(data))
		dec.UseNumber()
		require.NoError(t, dec.Decode(&v), "%s", data)
	}
	return v
}

func fold(text string) string { return strings.Join(strings.Fields(text), " ") }

func block(body string) string { return "<!--APP_DATA:" + body + ":END_APP_DATA-->" }

func TestCorpus(t *testing.T) {
	for _, s := range corpus(t) {
		t.Run(s.ID, func(t *testing.T) {
			res, err := checkInvariants(t, s.Input)
			assert.Equal(t, s.Outcome, res.Outcome.String(), "error: %v", err)
			assert.Equal(t, decode(t, s.Want), decode(t, res.Data))
			if s.Text != nil {
				assert.Equal(t, fold(*s.Text), fold(res.Text))
			}
		})
	}
}

func TestCorpusCutAtEveryByte(t *testing.T) {
	for _, s := range corpus(t) {
		// A reply cut between two blocks or objects is simply a shorter reply.
		if strings.HasPrefix(s.ID, "multiple-") {
			continue
		}
		for n := range len(s.Input) {
			if res, err := appdata.Parse(s.Input[:n]); err == nil {
				assert.Equal(t, decode(t, s.Want), decode(t, res.Data), "%q", s.Input[:n])
			}
		}
	}
}

func TestValidJSONComesBackUnchanged(t *testing.T) {
	files, err := filepath.Glob("../../shared/suites/json-valid/*.json")
	require.NoError(t, err)
	if len(files) == 0 {
		t.Skip("JSONTestSuite is not beside the repository")
	}
	for _, file := range files {
		value, err := os.ReadFile(file)
		require.NoError(t, err)
		body := `{"v":` + string(value) + `}`
		res, err := checkInvariants(t, block(body))
		require.NoError(t, err, file)
		if strings.Contains(file, "duplicated_key") {
			assert.Equal(t, decode(t, []byte(body)), decode(t, res.Data), file)
			continue
		}
		assert.Equal(t, appdata.Exact, res.Outcome, file)
		assert.Equal(t, body, string(res.Data), file)
	}
}
