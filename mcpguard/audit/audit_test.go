package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var key = []byte("0123456789abcdef0123456789abcdef")

// write appends n records to the log at path and returns its lines and head.
func write(t testing.TB, path string, n int) ([]string, string) {
	t.Helper()
	log, err := Open(path, key, nil)
	require.NoError(t, err)
	for i := range n {
		args := fmt.Appendf(nil, `{"id":%d,"password":"hunter2"}`, 9007199254740993+i)
		require.NoError(t, log.Append(Record{Principal: "editor", Tool: "delete", Arguments: args, Outcome: "ok"}))
	}
	require.NoError(t, log.Close())
	require.NoError(t, log.Close())
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return slices.Collect(strings.Lines(string(data))), log.Head()
}

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "audit.jsonl") }

func rules(t *testing.T, text, head string) []string {
	t.Helper()
	report, err := Verify(strings.NewReader(text), key, head)
	require.NoError(t, err)
	var names []string
	for _, f := range report.Findings {
		names = append(names, f.Rule)
	}
	return names
}

func TestVerify(t *testing.T) {
	l, head := write(t, tempPath(t), 4)
	other, otherHead := write(t, tempPath(t), 4)
	all := strings.Join(l, "")
	assert.Contains(t, l[0], `{"id":9007199254740993,"password":"[redacted]"}`)
	edit := func(line string) string { return strings.Replace(line, "editor", "viewer", 1) }

	for name, tt := range map[string]struct {
		text, head string
		want       []string
	}{
		"intact":              {all, head, nil},
		"empty":               {"", "0:", nil},
		"saved on Windows":    {"\ufeff" + strings.ReplaceAll(all, "\n", "\r\n\r\n"), " " + strings.ToUpper(head), nil},
		"edited":              {l[0] + edit(l[1]) + l[2] + l[3], head, []string{"edited"}},
		"last edited":         {l[0] + strings.TrimSpace(edit(l[1])), "", []string{"edited"}},
		"inserted":            {l[0] + "{}\n" + l[1], "", []string{"edited"}},
		"first removed":       {l[1] + l[2], "", []string{"removed"}},
		"removed":             {l[0] + l[2] + l[3], head, []string{"removed"}},
		"swapped":             {l[0] + l[2] + l[1] + l[3], head, []string{"removed", "reordered"}},
		"repeated":            {l[0] + l[0] + l[1], "", []string{"reordered"}},
		"spliced":             {l[0] + other[1], "", []string{"replaced"}},
		"another log":         {all, otherHead, []string{"replaced"}},
		"shortened":           {l[0] + l[1], head, []string{"shortened"}},
		"emptied":             {"", head, []string{"shortened"}},
		"torn":                {l[0] + l[1][:150], "", []string{"torn"}},
		"shortened as a tear": {l[0] + l[1] + l[2] + l[3][:150], head, []string{"shortened"}},
		"endless line":        {strings.Repeat("x", 2*maxLineBytes), "", []string{"edited"}},
	} {
		assert.Equal(t, tt.want, rules(t, tt.text, tt.head), name)
	}

	report, err := Verify(strings.NewReader(all), []byte("another key of enough bytes"), "")
	require.NoError(t, err)
	assert.Equal(t, "wrong-key", report.Findings[0].Rule)
	_, err = Verify(strings.NewReader(all), key, "4")
	assert.ErrorContains(t, err, "a head is")
}

func TestEveryChangedByteIsFound(t *testing.T) {
	lines, head := write(t, tempPath(t), 2)
	data := []byte(strings.Join(lines, ""))
	for i := range data {
		changed := bytes.Clone(data)
		changed[i] ^= 1
		report, err := Verify(bytes.NewReader(changed), key, head)
		require.NoError(t, err)
		assert.True(t, report.Findings.HasErrors(), "byte %d", i)
	}
}

func TestRestartAfterCrash(t *testing.T) {
	path := tempPath(t)
	l, _ := write(t, path, 2)
	for tail, want := range map[string]int{
		"": 2, l[1][:1]: 2, l[1][:150]: 2, l[1][:len(l[1])-2]: 2, l[1][:40] + "\x00\x00": 2,
		l[1][:len(l[1])-1]: 3, l[1]: 3,
	} {
		require.NoError(t, os.WriteFile(path, []byte(l[0]+tail), 0o600))
		lines, head := write(t, path, 1)
		assert.Len(t, lines, want)
		assert.Empty(t, rules(t, strings.Join(lines, ""), head))
	}
}

func TestOpenRefuses(t *testing.T) {
	path := tempPath(t)
	_, err := Open(path, []byte("short"), nil)
	assert.ErrorContains(t, err, "at least 16 bytes")

	require.NoError(t, os.WriteFile(path, []byte("someone's notes"), 0o600))
	_, err = Open(path, key, nil)
	assert.ErrorContains(t, err, "not an audit log")
	data, _ := os.ReadFile(path)
	assert.Equal(t, "someone's notes", string(data))

	path = tempPath(t)
	log, err := Open(path, key, nil)
	require.NoError(t, err)
	defer log.Close()
	if second, err := Open(path, key, nil); err == nil { // a system without file locks
		defer second.Close()
		require.NoError(t, log.Append(Record{}))
		assert.Error(t, second.Append(Record{}))
	}
}

func TestRemovedFileIsNoticed(t *testing.T) {
	path := tempPath(t)
	log, err := Open(path, key, nil)
	require.NoError(t, err)
	defer log.Close()
	require.NoError(t, os.Rename(path, path+".old"))
	assert.ErrorContains(t, log.Append(Record{}), "moved")
	assert.Error(t, log.Err())
	require.NoError(t, os.Rename(path+".old", path))
	assert.NoError(t, log.Append(Record{}))
	assert.NoError(t, log.Err())
}

func TestConcurrentAppends(t *testing.T) {
	path := tempPath(t)
	log, err := Open(path, key, nil)
	require.NoError(t, err)
	var wg sync.WaitGroup
	for range 100 {
		wg.Go(func() { assert.NoError(t, log.Append(Record{Tool: "a\nb", Arguments: json.RawMessage("{\n}")})) })
	}
	wg.Wait()
	require.NoError(t, log.Close())
	lines, _ := write(t, path, 1)
	assert.Len(t, lines, 101)
	assert.Empty(t, rules(t, strings.Join(lines, ""), log.Head()), "a log may grow past its head")
}

func FuzzVerify(f *testing.F) {
	lines, head := write(f, tempPath(f), 2)
	f.Add(strings.Join(lines, ""))
	f.Fuzz(func(t *testing.T, text string) {
		report, err := Verify(strings.NewReader(text), key, head)
		if err == nil && !report.Findings.HasErrors() {
			assert.Equal(t, 2, report.Records)
		}
	})
}

func TestAKeyIsTheSameHoweverItWasSaved(t *testing.T) {
	path := tempPath(t)
	write(t, path, 1)
	for _, saved := range []string{
		"\ufeff" + string(key) + "\r\n",
		"\xff\xfe" + strings.Join(strings.Split(string(key)+"\r\n", ""), "\x00") + "\x00",
	} {
		log, err := Open(path, []byte(saved), nil)
		require.NoError(t, err)
		require.NoError(t, log.Close())
	}
}
