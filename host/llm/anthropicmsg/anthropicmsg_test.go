package anthropicmsg_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/anthropicmsg"
	"github.com/appweft/appweft/host/llm/internal/provider/providertest"
)

var (
	begin = event("message_start", `,"message":{"id":"msg_1","type":"message","role":"assistant","model":"m","content":[],"stop_reason":null,`+
		`"usage":{"input_tokens":9,"cache_read_input_tokens":100,"cache_creation_input_tokens":20,"output_tokens":1}}`)
	end = event("message_stop", "")
)

func event(kind, fields string) string {
	return fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, fields)
}

func start(index int, block string) string {
	return event("content_block_start", fmt.Sprintf(`,"index":%d,"content_block":{%s}`, index, block))
}

func delta(index int, kind, field, value string) string {
	return event("content_block_delta", fmt.Sprintf(`,"index":%d,"delta":{"type":"%s_delta",%q:%q}`, index, kind, field, value))
}

func stop(index int) string { return event("content_block_stop", fmt.Sprintf(`,"index":%d`, index)) }

func text(index int, value string) string {
	return start(index, `"type":"text","text":""`) + delta(index, "text", "text", value) + stop(index)
}

func toolUse(index int, id string) string {
	return start(index, `"type":"tool_use","id":"`+id+`","name":"get","input":{}`)
}

func arguments(index int, value string) string {
	return delta(index, "input_json", "partial_json", value)
}

func finish(reason string) string {
	return event("message_delta", `,"delta":{"stop_reason":"`+reason+`","stop_sequence":null},"usage":{"output_tokens":4}`)
}

func newModel(t *testing.T, url string, opts *anthropicmsg.Options) llm.Model {
	model, err := anthropicmsg.New(anthropic.NewClient(option.WithBaseURL(url), option.WithAPIKey("key"), option.WithMaxRetries(1)), "m", opts)
	require.NoError(t, err)
	return model
}

func TestStreams(t *testing.T) {
	providertest.Adapter{
		New: func(t *testing.T, url string) llm.Model { return newModel(t, url, nil) },
		Reply: []string{
			begin, start(0, `"type":"text","text":""`), event("ping", ""), delta(0, "text", "text", "Looking"), delta(0, "text", "text", " up"), stop(0),
			toolUse(1, "toolu_1"), arguments(1, ""), arguments(1, `{"id"`), arguments(1, `:7}`), stop(1), finish("tool_use"), end,
		},
		Whole: 12,
	}.Test(t)
}

func TestRequest(t *testing.T) {
	server := providertest.Serve(t, providertest.Events(begin, finish("end_turn"), end))
	model := newModel(t, server.URL, &anthropicmsg.Options{OnRequest: func(_ context.Context, p *anthropic.MessageNewParams) {
		p.StopSequences = []string{"END"}
	}})
	req := providertest.Conversation()
	_, usage, err := llm.Collect(model.Stream(t.Context(), req))
	require.NoError(t, err)
	assert.Equal(t, llm.Usage{InputTokens: 129, OutputTokens: 4}, usage)
	assert.Equal(t, providertest.Conversation(), req)
	assert.Contains(t, server.Bodies()[0], `{"z":{"maximum":9007199254740993},"a":{}}`)
	assert.Contains(t, server.Bodies()[0], `{"z":9007199254740993}`)
	assert.JSONEq(t, `{"model":"m","stream":true,"max_tokens":16384,"stop_sequences":["END"],"tool_choice":{"type":"none"},
		"system":[{"type":"text","text":"Be brief."}],
		"tools":[{"name":"get","description":"Gets.","input_schema":{"type":"object","properties":{"z":{"maximum":9007199254740993},"a":{}}}}],
		"messages":[
			{"role":"user","content":[{"type":"text","text":"State"},{"type":"text","text":"Both"}]},
			{"role":"assistant","content":[
				{"type":"tool_use","id":"a","name":"get","input":{"z":9007199254740993}},
				{"type":"tool_use","id":"b","name":"get","input":{}}]},
			{"role":"user","content":[
				{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"one"}]},
				{"type":"tool_result","tool_use_id":"b","is_error":true,"content":[{"type":"text","text":"gone"}]},
				{"type":"text","text":"Well?"}]}]}`, server.Bodies()[0])
}

func TestUnfinishedReplies(t *testing.T) {
	for last, want := range map[string]error{
		finish("max_tokens"):                    llm.ErrTokenLimit,
		finish("model_context_window_exceeded"): llm.ErrTokenLimit,
		finish("refusal"):                       llm.ErrFiltered,
		finish("pause_turn"):                    llm.ErrInterrupted,
		delta(9, "text", "text", ""):            llm.ErrInterrupted,
		event("error", `,"error":{"type":"overloaded_error","message":"Overloaded"}`): llm.ErrInterrupted,
	} {
		server := providertest.Serve(t, providertest.Events(begin, text(0, "So"), toolUse(1, "a"), arguments(1, `{"n"`), stop(1), last, end))
		msg, _, err := llm.Collect(newModel(t, server.URL, nil).Stream(t.Context(), providertest.Ask()))
		require.ErrorIs(t, err, want, last)
		assert.NotContains(t, err.Error(), server.URL)
		assert.Equal(t, llm.Message{Role: llm.RoleAssistant, Text: "So"}, msg)
	}
}

func TestThinkingGoesBackUnseenAndInPlace(t *testing.T) {
	server := providertest.Serve(t, providertest.Events(begin,
		start(0, `"type":"thinking","thinking":"","signature":""`), delta(0, "thinking", "thinking", "Let me "), delta(0, "thinking", "thinking", "look."),
		delta(0, "signature", "signature", "c2ln"), stop(0), text(1, "One moment."), start(2, `"type":"redacted_thinking","data":"c2VjcmV0"`), stop(2),
		text(3, "\n"), toolUse(4, "a"), stop(4), finish("tool_use"), end))
	model, req := newModel(t, server.URL, nil), providertest.Ask()
	msg, _, err := llm.Collect(model.Stream(t.Context(), req))
	require.NoError(t, err)
	assert.Equal(t, "One moment.\n", msg.Text)
	require.Equal(t, []llm.Call{{ID: "a", Name: "get", Arguments: json.RawMessage("{}")}}, msg.Calls)

	msg.Calls[0].ID = "renamed"
	req.Messages = append(req.Messages, msg, llm.Message{Role: llm.RoleTool, CallID: "renamed", Text: "ok"})
	_, _, err = llm.Collect(model.Stream(t.Context(), req))
	require.NoError(t, err)
	var sent struct {
		Messages []struct{ Content json.RawMessage }
	}
	require.NoError(t, json.Unmarshal([]byte(server.Bodies()[1]), &sent))
	assert.JSONEq(t, `[{"type":"thinking","thinking":"Let me look.","signature":"c2ln"},{"type":"text","text":"One moment."},
		{"type":"redacted_thinking","data":"c2VjcmV0"},{"type":"tool_use","id":"renamed","name":"get","input":{}}]`, string(sent.Messages[1].Content))
}

func TestNewChecksItsArguments(t *testing.T) {
	client := anthropic.NewClient(option.WithAPIKey("key"))
	_, err := anthropicmsg.New(client, "", nil)
	require.ErrorContains(t, err, "name")
	_, err = anthropicmsg.New(client, "m", &anthropicmsg.Options{MaxTokens: -1})
	assert.ErrorContains(t, err, "MaxTokens")
}
