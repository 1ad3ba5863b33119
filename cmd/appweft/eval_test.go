package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host/eval"
	"github.com/appweft/appweft/internal/faulty"
)

const modelKey = "key-open-sesame"

func evalDir(t *testing.T) string {
	t.Setenv("OPENAI_API_KEY", modelKey)
	t.Setenv("ANTHROPIC_API_KEY", modelKey)
	dir := t.TempDir()
	for name, text := range map[string]string{
		"channel.yaml": `{id: shop, name: Shop, icon: 🛒, category: Work, description: Orders, servers: [shop], defaultApp: orders,
  systemPrompt: To remove an order call delete_order., apps: [{id: orders, name: Orders, icon: 📋, type: data-grid}]}`,
		"fixtures.yaml": `{service: shop, fixtures: [
  {message: Scrap order 7, expectedTool: delete_order, expectedArgs: {id: 7}},
  {message: Scrap order 8, expectedTool: delete_order, expectedArgs: {id: 8}},
  {message: Good morning, expectedTool: null}]}`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

// modelServer speaks both wire formats. It deletes order 7 whenever asked to
// scrap one, and otherwise sends the first keep events of a greeting.
func modelServer(t *testing.T, keep int, wantInRequest string) string {
	chunk := func(delta, finish string) string {
		return `data: {"id":"c","object":"chat.completion.chunk","choices":[{"index":0,"delta":{` + delta + `},"finish_reason":` + finish + `}]}`
	}
	event := func(kind, fields string) string {
		return fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q%s}", kind, fields)
	}
	message := func(block, delta, reason string) []string {
		return []string{
			event("message_start", `,"message":{"id":"m","role":"assistant","content":[],"usage":{"input_tokens":9}}`),
			event("content_block_start", `,"index":0,"content_block":`+block), event("content_block_delta", `,"index":0,"delta":`+delta),
			event("content_block_stop", `,"index":0`), event("message_delta", `,"delta":{"stop_reason":"`+reason+`"},"usage":{"output_tokens":3}`), event("message_stop", ""),
		}
	}
	replies := map[string][2][]string{
		"/v1/chat/completions": {
			{chunk(`"tool_calls":[{"index":0,"id":"a","type":"function","function":{"name":"delete_order","arguments":"{\"id\":7}"}}]`, "null"), chunk("", `"tool_calls"`), "data: [DONE]"},
			{chunk(`"role":"assistant"`, "null"), chunk(`"content":"Hel"`, "null"), chunk(`"content":"lo."`, "null"), chunk("", `"stop"`), "data: [DONE]"},
		},
		"/v1/messages": {
			message(`{"type":"tool_use","id":"a","name":"delete_order","input":{}}`, `{"type":"input_json_delta","partial_json":"{\"id\":7}"}`, "tool_use"),
			message(`{"type":"text","text":""}`, `{"type":"text_delta","text":"Hello."}`, "end_turn"),
		},
	}
	return faulty.URL(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Contains(t, string(body), wantInRequest)
		assert.Contains(t, r.Header.Get("Authorization")+r.Header.Get("X-Api-Key"), modelKey)
		events := replies[r.URL.Path][0]
		if !strings.Contains(string(body), "Scrap order") {
			events = replies[r.URL.Path][1]
			events = events[:min(keep, len(events))]
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, strings.Join(events, "\n\n"), "\n\n")
	})) + "/v1"
}

func TestEvalOverBothWireFormats(t *testing.T) {
	for _, api := range []string{"openai", "anthropic"} {
		args := []string{"eval", evalDir(t), "--model=m", "--api=" + api, "--min-accuracy=0.3", "--url"}
		code, stdout, stderr := appweft(t, "", append(args, modelServer(t, 99, "delete_order"))...)
		assert.Equal(t, 0, code, stderr)
		assert.Regexp(t, `wrong-args .* Scrap order 8 +delete_order +delete_order: id is 7, expected 8`, stdout)
		assert.Contains(t, stdout, "shop: accuracy 66.7% (2 of 3), right tools 3, right arguments 1 of 2, errors 0")
		assert.Contains(t, stdout, "stand-in tools")

		code, _, _ = appweft(t, "", append(args, modelServer(t, 99, ""), "--min-accuracy=0.7")...)
		assert.Equal(t, 1, code)

		for _, keep := range []int{0, 3} { // the greeting is missing, or cut off
			code, stdout, _ = appweft(t, "", append(args, modelServer(t, keep, ""), "--json")...)
			assert.Equal(t, 1, code)
			var printed struct{ Channels []eval.Report }
			require.NoError(t, json.Unmarshal([]byte(stdout), &printed))
			assert.Equal(t, eval.Errored, printed.Channels[0].Results[2].Outcome)
		}
	}
}

// The server would panic if its tool ran.
func TestEvalTakesToolsFromServers(t *testing.T) {
	program, args := faulty.Command("healthy")
	for _, source := range [][]string{
		{faulty.URL(t, faulty.Handler(faulty.Server("healthy"), true))},
		append([]string{"--", program}, args...),
		{"--servers", serversFile(t, "shop", "healthy")},
	} {
		code, stdout, stderr := appweft(t, "", append([]string{"eval", "--model=m", "--url", modelServer(t, 99, "Deletes an order."), evalDir(t)}, source...)...)
		assert.Equal(t, 1, code, stderr)
		assert.Contains(t, stdout, "2 of 3")
		assert.NotContains(t, stdout, "stand-in")
	}
}

func TestEvalCannotRun(t *testing.T) {
	refusing := faulty.URL(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"error": {"type": "invalid_request_error", "message": "bad key %s"}}`, modelKey)
	}))
	for flag, want := range map[string]string{
		"--api=openai": "answered no request", "--api=anthropic": "answered no request", "--api=other": "--api",
		"--min-accuracy=95": "from 0 to 1", "--channel=other": "no fixtures for other", "--app=other": `no app "other"`,
		"--servers=" + serversFile(t, "other", "healthy"): `no enabled server named "shop"`,
	} {
		code, stdout, stderr := appweft(t, "", "eval", evalDir(t), "--model=m", "--url", refusing, flag)
		assert.Equal(t, 2, code)
		assert.Contains(t, stderr, want)
		assert.NotContains(t, stdout+stderr, "sesame")
	}
}
