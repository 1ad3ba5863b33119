// Package llmtest has scripted models: [Script] for a test that knows each
// reply in advance, and [Func] for a demo that answers by rule.
package llmtest

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/appweft/appweft/host/llm"
)

// Reply is what a scripted model streams: the text, the calls, then the error.
type Reply struct {
	Text  string
	Calls []llm.Call
	Usage llm.Usage
	// Err ends the stream, as llm.ErrTokenLimit would.
	Err error
	// ChunkBytes is the size of a piece of Text, rounded up to a whole
	// character. The default is 16.
	ChunkBytes int
	// Delay is the pause before each piece.
	Delay time.Duration
}

// Say returns a reply of text alone.
func Say(text string) Reply { return Reply{Text: text} }

// Call returns a reply that calls one tool, with arguments written as JSON.
func Call(tool, arguments string) Reply {
	return Reply{Calls: []llm.Call{{Name: tool, Arguments: json.RawMessage(arguments)}}}
}

// Func is a model that computes each reply from the request. It keeps
// nothing, so it can serve for ever.
type Func func(req *llm.Request) Reply

// Stream implements [llm.Model].
func (f Func) Stream(ctx context.Context, req *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		reply := f(req)
		for chunk := range reply.chunks {
			if err := pause(ctx, reply.Delay); err != nil {
				yield(llm.Chunk{}, err)
				return
			}
			if !yield(chunk, nil) {
				return
			}
		}
		if reply.Err != nil {
			yield(llm.Chunk{}, reply.Err)
		}
	}
}

func (r Reply) chunks(yield func(llm.Chunk) bool) {
	size := r.ChunkBytes
	if size <= 0 {
		size = 16
	}
	for text := r.Text; text != ""; {
		n := min(size, len(text))
		for n < len(text) && !utf8.RuneStart(text[n]) {
			n++
		}
		if !yield(llm.Chunk{Text: text[:n]}) {
			return
		}
		text = text[n:]
	}
	for _, call := range r.Calls {
		if !yield(llm.Chunk{Call: &call}) {
			return
		}
	}
	if r.Usage != (llm.Usage{}) {
		yield(llm.Chunk{Usage: r.Usage})
	}
}

func pause(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Scripted is a model that gives its replies in order and records what it was
// asked. It is safe for concurrent use.
type Scripted struct {
	replies []Reply

	mu       sync.Mutex
	requests []*llm.Request
}

// Script returns a model that gives these replies, and errors after them.
func Script(replies ...Reply) *Scripted { return &Scripted{replies: replies} }

// Stream implements [llm.Model].
func (s *Scripted) Stream(ctx context.Context, req *llm.Request) iter.Seq2[llm.Chunk, error] {
	return Func(s.next).Stream(ctx, req)
}

func (s *Scripted) next(req *llm.Request) Reply {
	seen := *req
	seen.Messages = slices.Clone(req.Messages)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, &seen)
	n := len(s.requests)
	if n > len(s.replies) {
		return Reply{Err: fmt.Errorf("llmtest: request %d, but the script has %d replies", n, len(s.replies))}
	}
	return s.replies[n-1]
}

// Requests returns the requests so far, oldest first.
func (s *Scripted) Requests() []*llm.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}
