package appdata_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata"
)

func TestMarkerSpellings(t *testing.T) {
	opens := []string{
		"<!--app_data:", "<!--  App_Data : ", "<!--APP-DATA:", "<!--APP DATA:", "<!--APPDATA:", "<!--APP_DATA：", "<!--APP_DATA ",
		"<!-APP_DATA:", "<!---APP_DATA:", "<!—APP_DATA:", "<--APP_DATA:", `\<!--APP\_DATA:`, "&#60;!--APP_DATA:", "<!-- APP_DATA -->\n",
	}
	ends := []string{
		":end_app_data-->", "END_APP_DATA-->", " END_APP_DATA", ":END_APP_DATA", ":END_APP_DATA>", ":END_APP_DATA--", ":END_APP_DATA—>", ":END-->",
		":END_DATA-->", ":APP_DATA_END-->", ":APP_DATA-->", "\n<!-- /APP_DATA -->", "<!--:END_APP_DATA-->", " -->", ":END_APP_DATA--!>", ":END",
	}
	var replies []string
	for _, open := range opens {
		replies = append(replies, open+`{"a":1}:END_APP_DATA-->`)
	}
	for _, end := range ends {
		replies = append(replies, `<!--APP_DATA:{"a":1}`+end)
	}
	for _, reply := range replies {
		res, err := checkInvariants(t, "A\n"+reply+"\nData follows.")
		assert.NoError(t, err, reply)
		assert.Equal(t, `{"a":1}`, string(res.Data), reply)
		assert.Equal(t, []string{"marker"}, kinds(res), reply)
		assert.Equal(t, "A\n\nData follows.", res.Text, reply)
	}
}

func TestVisibleText(t *testing.T) {
	for reply, want := range map[string]string{
		"A\n```\n§\n```\nB":                      "A\n\nB",
		"A\n~~~~html\r\n§\r\n~~~~\r\nB":          "A\n\r\nB",
		"A\n```json\n§\n§\n```\nB":               "A\n\nB",
		"A\n```json\n§":                          "A\n",
		"A `§` B":                                "A  B",
		"```go\nx := 1\n```\n§":                  "```go\nx := 1\n```\n",
		"Use `x`§":                               "Use `x`",
		"A ` tick\n`§`":                          "A ` tick\n",
		"```\n§\nnote\n```":                      "```\n\nnote\n```",
		"```\nnote\n§\n```":                      "```\nnote\n\n```",
		"§\n```go\nx\n```":                       "\n```go\nx\n```",
		"§ I wrote it after <!--APP_DATA: today": " I wrote it after <!--APP_DATA: today",
		"§ It opens with \"<!--APP_DATA:\".":     " It opens with \"<!--APP_DATA:\".",
		"§ Use <!--APP_DATA: and :END_APP_DATA--> around it.":   " Use <!--APP_DATA: and :END_APP_DATA--> around it.",
		`§ After <!--APP_DATA: put {"b":2} or so.`:              ` After <!--APP_DATA: put {"b":2} or so.`,
		"§<!-- app data goes here --> a < b & c \\ <!-":         "<!-- app data goes here --> a < b & c \\ <!-",
		"<!--APP_DATA:{\"a\":\"x\nAgain:\n§ B":                  " B",
		"<!--APP_DATA:{\"a\":1}\n\nRounded.\n:END_APP_DATA-->B": "\n\nRounded.\nB",
		"```\n<!--APP_DATA:{\"a\":1}\n```\n\nB":                 "\n\nB",
		"\ufeff <THINK>x</THINK><thinking>y</thinking>A§":       " A",
		"A <think>§</think>":                                    "A <think></think>",
	} {
		res, err := checkInvariants(t, strings.ReplaceAll(reply, "§", block(`{"a":1}`)))
		assert.NoError(t, err, reply)
		assert.Equal(t, `{"a":1}`, string(res.Data), reply)
		assert.Equal(t, want, res.Text, reply)
	}
}

func TestReasoningIsKeptApart(t *testing.T) {
	res, err := checkInvariants(t, `<think>Is 1 < 2? {"a":1}</think>Yes.`)
	require.ErrorIs(t, err, appdata.ErrNoData)
	assert.Equal(t, appdata.Result{Text: "Yes.", Reasoning: `Is 1 < 2? {"a":1}`}, res)
}

func TestUnmarked(t *testing.T) {
	for reply, want := range map[string]string{
		`Not {"a":1} but {"a":1,"b":[2]} or {"c":3}.`:         `{"a":1,"b":[2]}`,
		"```js\n{title: 'x', n: 1}\n```":                      `{"title":"x","n":1}`,
		`A { brace, then {'a': None}`:                         `{"a":null}`,
		`{"shape": <rows>, ...} so {"a":1}`:                   `{"a":1}`,
		`func() {} and [] and {}`:                             ``,
		`.a { margin: 0 } x = {a: {"b":1}}`:                   ``,
		`[{"id":1},{"id":2}]`:                                 ``,
		`{"rows":[{"id":1},...]}`:                             ``,
		`{"a" ? [{"id":1}]}`:                                  ``,
		`{"a":1},"b":{"c":2}}`:                                ``,
		`So <!--APP_DATA::END a [1,{"b":2}]}:END_APP_DATA-->`: ``,
	} {
		res, err := checkInvariants(t, reply)
		assert.Equal(t, decode(t, []byte(want)), decode(t, res.Data), reply)
		assert.Equal(t, reply, res.Text)
		if want == "" {
			assert.ErrorIs(t, err, appdata.ErrNoData, reply)
		} else {
			assert.Equal(t, appdata.Unmarked, res.Outcome, reply)
		}
	}
	clean, _ := checkInvariants(t, `It is {"a":1}.`)
	assert.Empty(t, clean.Repairs)
	res, err := checkInvariants(t, `{"data":[{"id":1},{"id":2},{"i`)
	require.ErrorIs(t, err, appdata.ErrIncomplete)
	assert.Equal(t, `{"data":[{"id":1},{"id":2}]}`, string(res.Data))
}
