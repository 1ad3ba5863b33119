package openaichat_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/openai/openai-go/v4"
	"github.com/openai/openai-go/v4/option"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/internal/provider/providertest"
	"github.com/appweft/appweft/host/llm/openaichat"
)

const done = "data: [DONE]\n\n"

func chunk(choices, usage string) string {
	return fmt.Sprintf(`data: {"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"m","choices":[%s],"usage":%s}`+"\n\n", choices, usage)
}

func delta(fields string) string {
	return chunk(`{"index":0,"delta":{`+fields+`},"finish_reason":null}`, "null")
}

func finish(reason string) string {
	return chunk(`{"index":0,"delta":{},"finish_reason":"`+reason+`"}`, "null")
}

func opening(index int, id, arguments string) string {
	return delta(fmt.Sprintf(`"tool_calls":[{"index":%d,"id":%q,"type":"function","function":{"name":"get","arguments":%q}}]`, index, id, arguments))
}

func more(index int, arguments string) string {
	return delta(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%q}}]`, index, arguments))
}

func newModel(t *testing.T, url string, opts *openaichat.Options) llm.Model {
	model, err := openaichat.New(openai.NewClient(option.WithBaseURL(url), option.WithAPIKey("key"), option.WithUnsafeAllowHTTP(), option.WithMaxRetries(1)), "m", opts)
	require.NoError(t, err)
	return model
}

func collect(t *testing.T, events ...string) (llm.Message, llm.Usage, error) {
	server := providertest.Serve(t, providertest.Events(events...))
	return llm.Collect(newModel(t, server.URL, nil).Stream(t.Context(), providertest.Ask()))
}

func TestStreams(t *testing.T) {
	providertest.Adapter{
		New: func(t *testing.T, url string) llm.Model { return newModel(t, url, nil) },
		Reply: []string{
			delta(`"role":"assistant","content":""`), delta(`"content":"Looking"`), ": keep-alive\n\n", delta(`"content":" up"`),
			opening(0, "call_1", ""), more(0, `{"id"`), more(0, `:7}`), finish("tool_calls"),
			chunk("", `{"prompt_tokens":9,"completion_tokens":4}`), done,
		},
		Whole: 8,
	}.Test(t)
}

func TestRequest(t *testing.T) {
	server := providertest.Serve(t, providertest.Events(finish("stop"), done))
	model := newModel(t, server.URL, &openaichat.Options{OnRequest: func(_ context.Context, p *openai.ChatCompletionNewParams) {
		p.MaxCompletionTokens = openai.Int(50)
	}})
	req := providertest.Conversation()
	_, _, err := llm.Collect(model.Stream(t.Context(), req))
	require.NoError(t, err)
	assert.Equal(t, providertest.Conversation(), req)
	assert.Contains(t, server.Bodies()[0], `{"z":{"maximum":9007199254740993},"a":{}}`)
	assert.JSONEq(t, `{"model":"m","stream":true,"stream_options":{"include_usage":true},"max_completion_tokens":50,"tool_choice":"none",
		"tools":[{"type":"function","function":{"name":"get","description":"Gets.","parameters":{"type":"object","properties":{"z":{"maximum":9007199254740993},"a":{}}}}}],
		"messages":[
			{"role":"system","content":"Be brief."},
			{"role":"user","content":"State\n\nBoth"},
			{"role":"assistant","content":"","tool_calls":[
				{"id":"a","type":"function","function":{"name":"get","arguments":"{\"z\":9007199254740993}"}},
				{"id":"b","type":"function","function":{"name":"get","arguments":"{}"}}]},
			{"role":"tool","tool_call_id":"a","content":"one"},
			{"role":"tool","tool_call_id":"b","content":"The call failed.\ngone"},
			{"role":"user","content":"Well?"}]}`, server.Bodies()[0])
}

func TestCallsStayApart(t *testing.T) {
	want := []llm.Call{{ID: "a", Name: "get", Arguments: json.RawMessage(`{"n":1}`)}, {ID: "b", Name: "get", Arguments: json.RawMessage(`{"n":2}`)}}
	for name, events := range map[string][]string{
		"interleaved":   {opening(0, "a", `{"n"`), opening(1, "b", `{"n"`), more(0, ":1}"), more(1, ":2}"), finish("tool_calls")},
		"one index":     {opening(0, "a", `{"n":1}`), opening(0, "b", `{"n":2}`), finish("stop")},
		"head repeated": {opening(0, "a", `{"n"`), opening(0, "a", ":1}"), opening(1, "b", `{"n":2}`), finish("tool_calls")},
	} {
		msg, _, err := collect(t, events...)
		require.NoError(t, err, name)
		assert.Equal(t, want, msg.Calls, name)
	}
}

func TestUnfinishedReplies(t *testing.T) {
	for end, want := range map[string]error{
		finish("length"):         llm.ErrTokenLimit,
		finish("content_filter"): llm.ErrFiltered,
		finish("abort"):          llm.ErrInterrupted,
		done:                     llm.ErrInterrupted,
		"data: {\"choi\n\n":      llm.ErrInterrupted,
		"data: {\"error\":{\"message\":\"overloaded\"}}\n\n": llm.ErrInterrupted,
	} {
		msg, _, err := collect(t, delta(`"content":"So"`), opening(0, "a", `{"n"`), end, done)
		require.ErrorIs(t, err, want, end)
		assert.Equal(t, llm.Message{Role: llm.RoleAssistant, Text: "So"}, msg)
	}
}

func TestUsageIsTheLastTotal(t *testing.T) {
	_, usage, err := collect(t, chunk("", `{"prompt_tokens":9,"completion_tokens":1}`), finish("length"), chunk("", `{"prompt_tokens":9,"completion_tokens":4}`), done)
	require.ErrorIs(t, err, llm.ErrTokenLimit)
	assert.Equal(t, llm.Usage{InputTokens: 9, OutputTokens: 4}, usage)
}

func TestReasoningGoesBackUnseen(t *testing.T) {
	server := providertest.Serve(t, providertest.Events(
		delta(`"reasoning_content":"Let me "`), delta(`"reasoning_content":"look."`), delta(`"reasoning_content":null`), opening(0, "a", "{}"), finish("tool_calls")))
	model, req := newModel(t, server.URL, nil), providertest.Ask()
	msg, _, err := llm.Collect(model.Stream(t.Context(), req))
	require.NoError(t, err)
	assert.Empty(t, msg.Text)
	req.Messages = append(req.Messages, msg, llm.Message{Role: llm.RoleTool, CallID: "a", Text: "ok"})
	_, _, err = llm.Collect(model.Stream(t.Context(), req))
	require.NoError(t, err)
	assert.Contains(t, server.Bodies()[1], `"reasoning_content":"Let me look."`)
}

func TestReasoningIsASignOfLife(t *testing.T) {
	server := providertest.Serve(t, providertest.Events(delta(`"reasoning_content":"Hm."`), delta(`"reasoning":"Well."`), finish("stop")))
	var held []int
	for chunk, err := range newModel(t, server.URL, nil).Stream(t.Context(), providertest.Ask()) {
		require.NoError(t, err)
		held = append(held, chunk.HeldBytes)
	}
	assert.Equal(t, []int{3, 5, 0}, held)
}

func TestRefusalsOfOtherServers(t *testing.T) {
	for body, want := range map[string]string{
		`{"error":"no such model"}`: "404: no such model",
		`{"object":"error","message":"no such model","type":"NotFound","code":404}`: "404 (NotFound): no such model",
		`404 page not found`: "check the base URL",
	} {
		server := providertest.Serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, http.StatusNotFound) })
		_, _, err := llm.Collect(newModel(t, server.URL, nil).Stream(t.Context(), providertest.Ask()))
		assert.ErrorContains(t, err, want)
	}
}

func TestNewNeedsAName(t *testing.T) {
	_, err := openaichat.New(openai.NewClient(), "", nil)
	assert.ErrorContains(t, err, "name")
}
