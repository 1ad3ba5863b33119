// Package llm is the small streaming interface through which a host talks to
// a language model. Use openaichat or anthropicmsg, or implement [Model] for
// another provider; llmtest has a scripted model for tests and demos.
package llm

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"
)

// A stream that does not finish its reply ends with one of these, after the
// text that did arrive.
var (
	// ErrTokenLimit means that the model stopped at its limit of tokens.
	ErrTokenLimit = errors.New("llm: the reply stopped at the token limit")
	// ErrInterrupted means that the stream closed before the model finished.
	ErrInterrupted = errors.New("llm: the stream ended before the reply did")
	// ErrFiltered means that the provider stopped the reply for its content.
	ErrFiltered = errors.New("llm: the provider stopped the reply for its content")
)

// Model writes replies. It must be safe for concurrent use.
type Model interface {
	// Stream sends one request and yields the reply as it is written. An error
	// is the last element; a stream with no error is a finished reply. Stream
	// must not modify req, and must release its connection when the caller
	// stops early.
	Stream(ctx context.Context, req *Request) iter.Seq2[Chunk, error]
}

// Request is a conversation so far.
type Request struct {
	System string `json:"system,omitempty"`
	// Messages start with a user's message. Each tool call is answered by the
	// messages that directly follow it. Messages of one role may be adjacent.
	Messages []Message `json:"messages"`
	Tools    []Tool    `json:"tools,omitempty"`
	// DisableCalls asks for a reply without tool calls. Tools stay listed,
	// because providers need them to read the calls in Messages.
	DisableCalls bool `json:"disableCalls,omitempty"`
	// Channel and App say where the conversation takes place, for a Model
	// that routes or is scripted. They are not sent to a provider.
	Channel string `json:"channel,omitempty"`
	App     string `json:"app,omitempty"`
}

// Last returns the latest message of a role, or the zero Message.
func (r *Request) Last(role Role) Message {
	for _, msg := range slices.Backward(r.Messages) {
		if msg.Role == role {
			return msg
		}
	}
	return Message{}
}

// Role says who wrote a message.
type Role string

// The roles of a conversation.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool" // the result of one call
)

// Message is one entry of a conversation.
type Message struct {
	Role Role   `json:"role"`
	Text string `json:"text,omitempty"`
	// Calls are the tools that an assistant's message asks for.
	Calls []Call `json:"calls,omitempty"`
	// CallID names the call that a tool's message answers.
	CallID string `json:"callId,omitempty"`
	// IsError marks a tool's message that reports a failure.
	IsError bool `json:"isError,omitempty"`
	// State is the [Chunk.State] of an assistant's message. A host hands it
	// back within the same turn only.
	State json.RawMessage `json:"state,omitempty"`
}

// Tool describes something that the model may call.
type Tool struct {
	// Name is at most 64 letters, digits, underscores and hyphens.
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

// Call is the model's request to run a tool.
type Call struct {
	// ID may be empty in a Chunk; a host then makes one up.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments in a Chunk are what the model wrote, which may be empty or
	// not be JSON. In a Request they are always a JSON object.
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// Chunk is a piece of a reply. Any of its fields may be set.
type Chunk struct {
	// Text continues the reply.
	Text string
	// Call is one whole tool call. A call that was cut off is never yielded.
	Call *Call
	// HeldBytes is how much more has arrived that is not yielded as text:
	// reasoning, and pieces of calls. It tells a host that the model is not
	// silent, and counts against the host's limit on a reply.
	HeldBytes int
	// Usage is added to that of the reply's other chunks.
	Usage Usage
	// State is whatever the provider needs back beside this reply's tool
	// results, such as signed reasoning. The last one counts.
	State json.RawMessage
}

// Usage counts tokens.
type Usage struct {
	InputTokens  int `json:"inputTokens"`
	OutputTokens int `json:"outputTokens"`
}

// Add adds more to u.
func (u *Usage) Add(more Usage) {
	u.InputTokens += more.InputTokens
	u.OutputTokens += more.OutputTokens
}

// Collect reads a stream to its end and returns it as the assistant's
// message. With an error, the message holds what arrived before it.
func Collect(stream iter.Seq2[Chunk, error]) (msg Message, usage Usage, err error) {
	var text strings.Builder
	for chunk, streamErr := range stream {
		if err = streamErr; err != nil {
			break
		}
		text.WriteString(chunk.Text)
		usage.Add(chunk.Usage)
		if chunk.Call != nil {
			msg.Calls = append(msg.Calls, *chunk.Call)
		}
		if chunk.State != nil {
			msg.State = chunk.State
		}
	}
	msg.Role, msg.Text = RoleAssistant, text.String()
	return msg, usage, err
}
