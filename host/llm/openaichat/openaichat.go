// Package openaichat is an [llm.Model] over the Chat Completions API and the
// official OpenAI SDK. Use it for OpenAI, and for servers that speak the same
// API, such as Ollama, vLLM and llama.cpp.
//
// The client that you pass decides the address, the key and the retries; this
// package adds no retry of its own.
package openaichat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"

	"github.com/openai/openai-go/v4"
	"github.com/openai/openai-go/v4/option"
	"github.com/openai/openai-go/v4/packages/param"
	"github.com/openai/openai-go/v4/shared"

	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/internal/provider"
)

// Options configure a [Model].
type Options struct {
	// OnRequest may change each request before it is sent, to set a limit of
	// tokens or the reasoning effort, say. Without it the server's defaults apply.
	OnRequest func(context.Context, *openai.ChatCompletionNewParams)
}

// Model is one model of a server. It is safe for concurrent use.
type Model struct {
	chat openai.ChatCompletionService
	name string
	opts Options
}

// New returns the model of that name, reached through client.
func New(client openai.Client, name string, opts *Options) (*Model, error) {
	if name == "" {
		return nil, errors.New("openaichat: the model's name is empty")
	}
	return &Model{client.Chat.Completions, name, *cmp.Or(opts, &Options{})}, nil
}

// Stream implements [llm.Model]. Calls come once the reply has finished. The
// error for a refused request wraps the SDK's, and has a RetryAfter method.
func (m *Model) Stream(ctx context.Context, req *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		params := m.params(req)
		if m.opts.OnRequest != nil {
			m.opts.OnRequest(ctx, &params)
		}
		var resp *http.Response
		stream := m.chat.NewStreaming(ctx, params, option.WithResponseInto(&resp))
		defer stream.Close()
		if err := stream.Err(); err != nil {
			yield(llm.Chunk{}, requestError(ctx, err, resp))
			return
		}
		var r reply
		for stream.Next() {
			if text, held := r.add(stream.Current()); len(text)+held > 0 && !yield(llm.Chunk{Text: text, HeldBytes: held}, nil) {
				return
			}
		}
		if !yield(llm.Chunk{Usage: r.usage, State: r.state()}, nil) {
			return
		}
		if err := r.unfinished(ctx, stream.Err()); err != nil {
			yield(llm.Chunk{}, err)
			return
		}
		for _, call := range r.calls {
			if !yield(llm.Chunk{Call: call}, nil) {
				return
			}
		}
	}
}

// requestError reads a refusal itself, since the SDK knows only OpenAI's form.
// Other servers give the error as a string, or its fields at the top.
func requestError(ctx context.Context, err error, resp *http.Response) error {
	if resp == nil || resp.StatusCode < http.StatusBadRequest || ctx.Err() != nil {
		return provider.Failure("openaichat", err)
	}
	if refused, ok := errors.AsType[*openai.Error](err); ok && refused.Message != "" {
		return provider.Refusal("openaichat", err, resp, cmp.Or(refused.Code, refused.Type), refused.Message)
	}
	var body struct{ Error, Message, Type string }
	_ = json.NewDecoder(resp.Body).Decode(&body) // the SDK has put it in memory; it may be anything
	return provider.Refusal("openaichat", err, resp, body.Type, cmp.Or(body.Error, body.Message))
}

func (m *Model) params(req *llm.Request) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: m.name, Messages: messages(req)}
	params.StreamOptions.IncludeUsage = openai.Bool(true)
	for _, tool := range req.Tools {
		tool = provider.Tool(tool)
		// A map of parameters would reorder the schema and round its numbers.
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(param.Override[shared.FunctionDefinitionParam](struct {
			Name        string          `json:"name"`
			Description string          `json:"description,omitempty"`
			Parameters  json.RawMessage `json:"parameters"`
		}{tool.Name, tool.Description, tool.InputSchema})))
	}
	if req.DisableCalls && len(req.Tools) > 0 {
		params.ToolChoice.OfAuto = openai.String("none")
	}
	return params
}

// messages joins neighbours of one role, because the chat templates of many
// open models insist that the user and the assistant take turns.
func messages(req *llm.Request) (out []openai.ChatCompletionMessageParamUnion) {
	if req.System != "" {
		out = append(out, openai.SystemMessage(req.System))
	}
	var held string
	for i, msg := range req.Messages {
		if msg.Role != llm.RoleTool && len(msg.Calls) == 0 && i+1 < len(req.Messages) && req.Messages[i+1].Role == msg.Role {
			held += msg.Text + "\n\n"
			continue
		}
		msg.Text, held = held+msg.Text, ""
		switch msg.Role {
		case llm.RoleAssistant:
			out = append(out, assistantMessage(msg))
		case llm.RoleTool:
			if msg.IsError { // the API has no field for it
				msg.Text = "The call failed.\n" + msg.Text
			}
			out = append(out, openai.ToolMessage(msg.Text, provider.CallID(msg.CallID)))
		default:
			out = append(out, openai.UserMessage(msg.Text))
		}
	}
	return out
}

func assistantMessage(msg llm.Message) openai.ChatCompletionMessageParamUnion {
	out := openai.AssistantMessage(msg.Text)
	for _, call := range msg.Calls {
		out.OfAssistant.ToolCalls = append(out.OfAssistant.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{
			OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{
				ID:       provider.CallID(call.ID),
				Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: string(provider.Arguments(call))},
			},
		})
	}
	var state map[string]any
	if json.Unmarshal(msg.State, &state) == nil && state[reasoningField] != nil {
		out.OfAssistant.SetExtraFields(map[string]any{reasoningField: state[reasoningField]})
	}
	return out
}
