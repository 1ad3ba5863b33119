// Package anthropicmsg is an [llm.Model] over the Messages API and the official
// Anthropic SDK. Use it for Claude.
//
// The client that you pass decides the address, the key and the retries; this
// package adds no retry of its own.
package anthropicmsg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/internal/provider"
)

// Options configure a [Model].
type Options struct {
	// MaxTokens bounds a reply, thinking included. The default is 16,384.
	MaxTokens int
	// OnRequest may change each request before it is sent, to turn on thinking
	// or prompt caching, say.
	OnRequest func(context.Context, *anthropic.MessageNewParams)
}

// Model is one of Anthropic's models. It is safe for concurrent use.
type Model struct {
	messages anthropic.MessageService
	name     string
	opts     Options
}

// New returns the model of that name, reached through client.
func New(client anthropic.Client, name string, opts *Options) (*Model, error) {
	m := &Model{client.Messages, name, *cmp.Or(opts, &Options{})}
	if name == "" {
		return nil, errors.New("anthropicmsg: the model's name is empty")
	}
	if m.opts.MaxTokens = cmp.Or(m.opts.MaxTokens, 16384); m.opts.MaxTokens < 0 {
		return nil, errors.New("anthropicmsg: Options.MaxTokens is negative")
	}
	return m, nil
}

// Stream implements [llm.Model]. Calls come once the reply has finished. The
// error for a refused request wraps an [*anthropic.Error], and has a RetryAfter method.
func (m *Model) Stream(ctx context.Context, req *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		params := m.params(req)
		if m.opts.OnRequest != nil {
			m.opts.OnRequest(ctx, &params)
		}
		stream := m.messages.NewStreaming(ctx, params)
		defer stream.Close()
		if err := stream.Err(); err != nil {
			yield(llm.Chunk{}, reword(err))
			return
		}
		var r reply
		for event := range stream.All() {
			if text, held := r.add(&event); len(text)+held > 0 && !yield(llm.Chunk{Text: text, HeldBytes: held}, nil) {
				return
			}
		}
		if !yield(llm.Chunk{Usage: r.usage(), State: r.state()}, nil) {
			return
		}
		if err := r.unfinished(ctx, reword(stream.Err())); err != nil {
			yield(llm.Chunk{}, err)
			return
		}
		for _, b := range r.blocks {
			if b.Type == "tool_use" && !yield(llm.Chunk{Call: b.call()}, nil) {
				return
			}
		}
	}
}

// reword keeps the request's URL, which may hold a secret, out of an error's text.
func reword(err error) error {
	if err == nil {
		return nil
	}
	refused, ok := errors.AsType[*anthropic.Error](err)
	if !ok || refused.Response == nil {
		return provider.Failure("anthropicmsg", err)
	}
	var body struct {
		Error struct{ Type, Message string }
	}
	_ = json.Unmarshal([]byte(refused.RawJSON()), &body) // a proxy may answer anything
	return provider.Refusal("anthropicmsg", err, refused.Response, body.Error.Type, body.Error.Message)
}

func (m *Model) params(req *llm.Request) anthropic.MessageNewParams {
	params := anthropic.MessageNewParams{Model: m.name, MaxTokens: int64(m.opts.MaxTokens)}
	if !blank(req.System) {
		params.System = []anthropic.TextBlockParam{{Text: req.System}}
	}
	for _, tool := range req.Tools {
		tool = provider.Tool(tool)
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name:        tool.Name,
			Description: anthropic.String(tool.Description),
			InputSchema: param.Override[anthropic.ToolInputSchemaParam](tool.InputSchema),
		}})
	}
	if req.DisableCalls && len(req.Tools) > 0 {
		params.ToolChoice.OfNone = &anthropic.ToolChoiceNoneParam{}
	}
	// Neighbours of one side are joined, as the results of one reply's calls must be.
	var blocks []anthropic.ContentBlockParamUnion
	for i, msg := range req.Messages {
		blocks = append(blocks, content(msg)...)
		assistant := msg.Role == llm.RoleAssistant
		if len(blocks) == 0 || i+1 < len(req.Messages) && (req.Messages[i+1].Role == llm.RoleAssistant) == assistant {
			continue
		}
		message := anthropic.NewUserMessage
		if assistant {
			message = anthropic.NewAssistantMessage
		}
		params.Messages, blocks = append(params.Messages, message(blocks...)), nil
	}
	return params
}

// blank reports whether the API would refuse text as a block.
func blank(text string) bool { return strings.TrimSpace(text) == "" }

func content(msg llm.Message) (out []anthropic.ContentBlockParamUnion) {
	if msg.Role == llm.RoleTool {
		if blank(msg.Text) {
			msg.Text = "The tool returned nothing."
		}
		return append(out, anthropic.NewToolResultBlock(provider.CallID(msg.CallID), msg.Text, msg.IsError))
	}
	// Thinking must go back unchanged and in its place among the other blocks.
	// The calls are the message's, since a host may rename or drop them.
	var layout []block
	if json.Unmarshal(msg.State, &layout) != nil || len(layout) == 0 {
		layout = []block{{Type: "text", Body: []byte(msg.Text)}}
	}
	calls := msg.Calls
	nextCall := func() {
		out = append(out, anthropic.NewToolUseBlock(provider.CallID(calls[0].ID), provider.Arguments(calls[0]), calls[0].Name))
		calls = calls[1:]
	}
	for _, b := range layout {
		switch body := string(b.Body); {
		case b.Type == "thinking":
			out = append(out, anthropic.NewThinkingBlock(b.Signature, body))
		case b.Type == "redacted_thinking":
			out = append(out, anthropic.NewRedactedThinkingBlock(body))
		case b.Type == "text" && !blank(body):
			out = append(out, anthropic.NewTextBlock(body))
		case b.Type == "tool_use" && len(calls) > 0:
			nextCall()
		}
	}
	for len(calls) > 0 {
		nextCall()
	}
	return out
}
