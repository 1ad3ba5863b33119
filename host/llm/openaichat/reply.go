package openaichat

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/openai/openai-go/v4"

	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/internal/provider"
)

// reasoningField is where servers of open reasoning models stream the
// reasoning, which they expect back beside the results of the reply's calls.
const reasoningField = "reasoning_content"

// reply gathers what a stream holds besides its text.
type reply struct {
	calls     []*llm.Call
	byIndex   map[int64]*llm.Call
	reasoning strings.Builder
	usage     llm.Usage
	finish    string
}

// add takes in a chunk, and returns its text and the size of the rest.
func (r *reply) add(chunk openai.ChatCompletionChunk) (text string, held int) {
	if chunk.JSON.Usage.Valid() { // a running total, where it comes more than once
		r.usage = llm.Usage{InputTokens: int(chunk.Usage.PromptTokens), OutputTokens: int(chunk.Usage.CompletionTokens)}
	}
	for _, choice := range chunk.Choices {
		if choice.Index != 0 {
			continue
		}
		r.finish = cmp.Or(choice.FinishReason, r.finish)
		text += choice.Delta.Content + choice.Delta.Refusal
		for _, piece := range choice.Delta.ToolCalls {
			r.addCall(piece)
			held += 1 + len(piece.ID) + len(piece.Function.Name) + len(piece.Function.Arguments)
		}
		// Servers differ in what they call reasoning; Ollama's is "reasoning".
		for _, name := range []string{reasoningField, "reasoning"} {
			var thought string
			if field, ok := choice.Delta.JSON.ExtraFields[name]; ok && json.Unmarshal([]byte(field.Raw()), &thought) == nil {
				if held += len(thought); name == reasoningField {
					r.reasoning.WriteString(thought)
				}
			}
		}
	}
	return text, held
}

func (r *reply) addCall(piece openai.ChatCompletionChunkChoiceDeltaToolCall) {
	call := r.byIndex[piece.Index]
	// Some servers give every call the index 0, and tell them apart by ID.
	if call == nil || piece.Function.Name != "" && piece.ID != "" && call.ID != "" && piece.ID != call.ID {
		if call = new(llm.Call); r.byIndex == nil {
			r.byIndex = map[int64]*llm.Call{}
		}
		r.calls, r.byIndex[piece.Index] = append(r.calls, call), call
	}
	call.ID, call.Name = cmp.Or(call.ID, piece.ID), cmp.Or(call.Name, piece.Function.Name)
	call.Arguments = append(call.Arguments, piece.Function.Arguments...)
}

func (r *reply) state() json.RawMessage {
	if r.reasoning.Len() == 0 || len(r.calls) == 0 {
		return nil
	}
	state, _ := json.Marshal(map[string]string{reasoningField: r.reasoning.String()}) // strings always marshal
	return state
}

// unfinished says why the reply is not whole. A stream that breaks after the
// model has finished loses only the count of tokens.
func (r *reply) unfinished(ctx context.Context, streamErr error) error {
	switch r.finish {
	case "stop", "tool_calls", "eos", "eos_token", "stop_sequence":
		return nil
	case "length", "model_length":
		return llm.ErrTokenLimit
	case "content_filter":
		return llm.ErrFiltered
	case "":
		return provider.Interrupted(ctx, streamErr)
	}
	return provider.Interrupted(ctx, fmt.Errorf("the server's reason is %.40q", r.finish))
}
