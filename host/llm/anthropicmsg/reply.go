package anthropicmsg

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/internal/provider"
)

// block is a content block of a reply. Those of a reply with thinking are its State.
type block struct {
	Type      string `json:"type"`
	Body      []byte `json:"body,omitempty"` // text, thinking, or a call's arguments
	Signature string `json:"signature,omitempty"`

	id, name string
	input    string // of the opening event, for a call that has no deltas
}

func (b block) call() *llm.Call {
	call := &llm.Call{ID: b.id, Name: b.name, Arguments: b.Body}
	if len(b.Body) == 0 {
		call.Arguments = json.RawMessage(b.input)
	}
	return call
}

// reply gathers a stream's events. The SDK's accumulator would copy the text so
// far at every delta.
type reply struct {
	blocks []block
	stop   anthropic.StopReason

	fresh, cacheWrite, cacheRead, output int64 // tokens, as running totals
}

// add takes in an event, and returns its visible text and the size of the rest.
func (r *reply) add(event *anthropic.MessageStreamEventUnion) (text string, held int) {
	switch event.Type {
	case "message_start":
		u := &event.Message.Usage
		r.count(u.InputTokens, u.CacheCreationInputTokens, u.CacheReadInputTokens, u.OutputTokens)
	case "message_delta":
		u := &event.Usage
		r.count(u.InputTokens, u.CacheCreationInputTokens, u.CacheReadInputTokens, u.OutputTokens)
		r.stop = cmp.Or(event.Delta.StopReason, r.stop)
	case "content_block_start":
		c := &event.ContentBlock
		r.blocks = append(r.blocks, block{c.Type, []byte(c.Text + c.Thinking + c.Data), c.Signature, c.ID, c.Name, c.JSON.Input.Raw()})
		return c.Text, 1 + len(c.Thinking) + len(c.Data) + len(c.Signature) + len(c.ID) + len(c.Name) + len(c.JSON.Input.Raw())
	case "content_block_delta":
		d := &event.Delta
		if event.Index >= 0 && event.Index < int64(len(r.blocks)) {
			b := &r.blocks[event.Index]
			b.Body = append(b.Body, d.Text+d.Thinking+d.PartialJSON...)
			b.Signature += d.Signature
		}
		return d.Text, len(d.Thinking) + len(d.PartialJSON) + len(d.Signature)
	}
	return "", 0
}

func (r *reply) count(fresh, cacheWrite, cacheRead, output int64) {
	r.fresh, r.output = cmp.Or(fresh, r.fresh), cmp.Or(output, r.output)
	r.cacheWrite, r.cacheRead = cmp.Or(cacheWrite, r.cacheWrite), cmp.Or(cacheRead, r.cacheRead)
}

func (r *reply) usage() llm.Usage {
	return llm.Usage{InputTokens: int(r.fresh + r.cacheWrite + r.cacheRead), OutputTokens: int(r.output)}
}

func (r *reply) state() json.RawMessage {
	thinks := func(b block) bool { return b.Type == "thinking" || b.Type == "redacted_thinking" }
	if r.stop != anthropic.StopReasonToolUse || !slices.ContainsFunc(r.blocks, thinks) {
		return nil
	}
	state, _ := json.Marshal(r.blocks) // strings and bytes always marshal
	return state
}

// unfinished says why the reply is not whole.
func (r *reply) unfinished(ctx context.Context, streamErr error) error {
	switch r.stop {
	case anthropic.StopReasonEndTurn, anthropic.StopReasonToolUse, anthropic.StopReasonStopSequence:
		return nil
	case anthropic.StopReasonMaxTokens, anthropic.StopReasonModelContextWindowExceeded:
		return llm.ErrTokenLimit
	case anthropic.StopReasonRefusal:
		return llm.ErrFiltered
	case "":
		return provider.Interrupted(ctx, streamErr)
	}
	return provider.Interrupted(ctx, fmt.Errorf("the provider's reason is %.40q", r.stop))
}
