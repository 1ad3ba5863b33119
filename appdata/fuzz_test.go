package appdata_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata"
)

// checkInvariants parses a reply and checks what must hold for every one.
func checkInvariants(t require.TestingT, reply string) (appdata.Result, error) {
	res, err := appdata.Parse(reply)
	require.Equal(t, res.Outcome == appdata.None || res.Outcome == appdata.Incomplete, err != nil, "%q", reply)
	require.Equal(t, res.Outcome == appdata.None, res.Data == nil, "%q", reply)
	if res.Data != nil {
		require.True(t, json.Valid(res.Data) && utf8.Valid(res.Data), "%q gave %q", reply, res.Data)
		require.False(t, repeatsKey(res.Data), "%q gave %q", reply, res.Data)
	}
	if res.Outcome == appdata.Exact {
		require.Contains(t, reply, string(res.Data))
	}
	for _, r := range res.Repairs {
		require.True(t, r.Offset >= 0 && r.Offset <= len(reply), "%q: %v", reply, r)
	}
	for _, size := range []int{1, 3, 7} {
		streamed, streamErr := stream(t, reply, size)
		require.Equal(t, res, streamed, "%q in chunks of %d", reply, size)
		require.Equal(t, err, streamErr, "%q in chunks of %d", reply, size)
	}
	return res, err
}

// stream feeds a reply in chunks. Single bytes are each followed by a snapshot.
func stream(t require.TestingT, reply string, size int) (appdata.Result, error) {
	st := appdata.NewStream()
	var shown strings.Builder
	var snapshot []byte
	revision := 0
	for rest := reply; rest != ""; rest = rest[min(size, len(rest)):] {
		visible := st.Feed(rest[:min(size, len(rest))])
		shown.WriteString(visible)
		if !utf8.ValidString(visible) {
			require.False(t, utf8.ValidString(reply), "%q: a character was split", reply)
		}
		if size == 1 && len(reply) < 1000 {
			now := st.Snapshot()
			if !bytes.Equal(now, snapshot) {
				require.Greater(t, st.Revision(), revision, "%q", reply)
				require.True(t, now == nil || json.Valid(now), "%q gave the snapshot %q", reply, now)
			}
			snapshot, revision = now, st.Revision()
		}
	}
	visible, res, err := st.Close()
	require.Equal(t, res.Text, shown.String()+visible)
	return res, err
}

func repeatsKey(data []byte) bool {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	var value func() bool
	value = func() bool {
		token, _ := dec.Token()
		open, isContainer := token.(json.Delim)
		if !isContainer {
			return false
		}
		seen := map[json.Token]bool{}
		for dec.More() {
			if open == '{' {
				key, _ := dec.Token()
				if seen[key] {
					return true
				}
				seen[key] = true
			}
			if value() {
				return true
			}
		}
		_, _ = dec.Token()
		return false
	}
	return value()
}

func FuzzReply(f *testing.F) {
	for _, s := range corpus(f) {
		f.Add(s.Input)
	}
	f.Fuzz(func(t *testing.T, reply string) { _, _ = checkInvariants(t, reply) })
}

func FuzzBody(f *testing.F) {
	for _, s := range corpus(f) {
		_, body, _ := strings.Cut(s.Input, "APP_DATA:")
		f.Add(strings.TrimSuffix(body, ":END_APP_DATA-->"))
	}
	f.Fuzz(func(t *testing.T, body string) {
		res, err := checkInvariants(t, block(body))
		body = strings.TrimSpace(body)
		if !json.Valid([]byte(body)) || !utf8.ValidString(body) || !strings.ContainsAny(body[:1], "{[") || len(body) > 500 {
			return
		}
		require.NoError(t, err)
		require.Equal(t, decode(t, []byte(body)), decode(t, res.Data))
		if !repeatsKey([]byte(body)) {
			require.Equal(t, body, string(res.Data))
		}
	})
}

// pieces are the tokens that the scanner tells apart. Splicing them into a good
// reply reaches their combinations far sooner than changing bytes does.
var pieces = []string{
	"<!--APP_DATA:", ":END_APP_DATA-->", "<!-- app_data:", "END_APP_DATA", ":END", "-->", "<!--", "&lt;", "&quot;",
	"{", "}", "[", "]", "(", ")", ",", ":", ";", "=", "，", "：", "｝", `"`, "'", "“", "”", "`", `"""`, `\`, `\"`, `\n`, `\u00`,
	" ", "\n", "\r\n", "\n\n", "\t", "\u200b", "```", "```json\n", "~~~", "//", "/*", "*/", "#", "...", "…", "<think>", "</think>",
	`"a":`, `'b':`, "c:", `"a"`, `'b'`, "word", "é", "番", "0", "12", ".5", "-", "e", "true", "None", "more rows", "",
}

const mixedBody = `{"a":[1,{"b":"x y","c":true}], 'd': 'e',f:None,"g":{"h":-2.5}}`

// spliced edits a reply. Each three bytes give a place, a piece and how much it replaces.
func spliced(body string, edits []byte) string {
	reply := "Hi." + block(body) + " Bye."
	for ; len(edits) >= 3; edits = edits[3:] {
		from := int(edits[0]) % (len(reply) + 1)
		to := min(from+[]int{0, 0, 0, 1, 1, 2, 5, 16}[edits[2]%8], len(reply))
		reply = reply[:from] + pieces[int(edits[1])%len(pieces)] + reply[to:]
	}
	return reply
}

func TestSplicedReplies(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for i := range 3000 {
		edits := make([]byte, 3*(1+i%6))
		_, _ = random.Read(edits)
		_, _ = checkInvariants(t, spliced(mixedBody, edits))
	}
}

func FuzzSpliced(f *testing.F) {
	f.Add([]byte{20, 1, 3, 40, 22, 0})
	f.Fuzz(func(t *testing.T, edits []byte) { _, _ = checkInvariants(t, spliced(mixedBody, edits)) })
}
