package redact

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSecretsAreMasked(t *testing.T) {
	for _, raw := range []string{
		`{"password":"hunter2"}`,
		`{"a":[{"X-API-Key":"hunter2"}]}`,
		`{"githubToken":{"v":"hunter2"}}`,
		`{"SLACK_TOKEN":"hunter2"}`,
		`{"Date-Of-Birth":"hunter2"}`,
		`{"headers":[{"name":"Authorization","value":"hunter2"}]}`,
		`{"url":"postgres://app:p@hunter2@db.example.com/x"}`,
		`{"url":"https://example.com/?access_token=hunter2&x=1"}`,
		`{"cmd":"curl -H 'Authorization: Basic hunter2=='"}`,
		`{"note":"use Bearer hunter2hunter2"}`,
		`{"body":"{\"password\": \"two hunter2\"}"}`,
		`{"note":"X-Token: Bearer hunter2hunter2"}`,
		`{"note":"glpat-hunter2hunter2hunter2"}`,
		`{"note":"eyJhbGciOi.hunter2.sig"}`,
		`{"pem":"-----BEGIN EC PRIVATE KEY-----\nhunter2"}`,
	} {
		got := Arguments(json.RawMessage(raw), []string{"date_of_birth"}, 1000)
		assert.NotContains(t, string(got), "hunter2", raw)
		assert.Contains(t, string(got), mask, raw)
	}
	assert.JSONEq(t, `{"u":"redis://app:[redacted]@example.com?token=[redacted]&db=1"}`,
		string(Arguments(json.RawMessage(`{"u":"redis://app:pw@example.com?token=t&db=1"}`), nil, 1000)))
}

func TestTheRestIsKept(t *testing.T) {
	const raw = `{"author":"<b>","id":9007199254740993,"idempotency_key":"k","max_tokens":5,"shipping":1e400}`
	assert.Equal(t, raw, string(Arguments(json.RawMessage(raw), nil, 1000)))
	assert.Equal(t, "save [redacted]; drop table orders",
		Text("save -----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----; drop table orders"))
}

func TestPaddingGivesWayFirst(t *testing.T) {
	pad := strings.Repeat("x", 900)
	got := Arguments(json.RawMessage(`{"a":"`+pad+`","b":"`+pad+`","target":"orders"}`), nil, 1000)
	assert.JSONEq(t, `{"a":"[902 bytes omitted]","b":"[902 bytes omitted]","target":"orders"}`, string(got))
}

func FuzzArguments(f *testing.F) {
	f.Add([]byte(`{"token":[1,{"name":"pin","value":2}],"s":"a://b:c@d"}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		got := Arguments(raw, nil, 200)
		assert.True(t, json.Valid(got))
		assert.LessOrEqual(t, len(got), 200)
	})
}
