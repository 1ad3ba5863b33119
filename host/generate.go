package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/appweft/appweft/appdata"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/thread"
)

// generate makes one request to the model, and streams its reply unless quiet.
// With an error, the reply is what arrived before it.
func (c *conversation) generate(quiet bool) (r reply, err error) {
	if err := c.ctx.Err(); err != nil {
		return reply{block: block{err: appdata.ErrNoData}}, err
	}
	c.report.Requests++
	stream := parserOf(c.app).NewStream()
	var visible strings.Builder
	say := func(text string) {
		if text != "" && !quiet {
			visible.WriteString(text)
			c.emit(TextEvent{text})
		}
	}
	var shown snapshots
	var usage llm.Usage
	r.Message, usage, err = llm.Collect(c.watch(func(text string) {
		say(stream.Feed(text))
		if quiet || !c.takesBlocks() {
			return
		}
		if value := shown.next(stream, len(text)); value != nil {
			c.partial = true
			c.emit(c.dataEvent(&thread.Data{Value: value, Origin: thread.OriginModel}, true, ""))
		}
	}))
	c.report.Usage.Add(usage)

	var rest string
	rest, r.block.Result, r.block.err = stream.Close()
	say(rest)
	r.visible = strings.TrimSpace(visible.String())
	if c.app.Schema != nil {
		r.block.Result, r.block.err = c.app.Schema.Check(r.block.Result, r.block.err)
	}
	return r, err
}

// watch returns the model's stream with our limits on it, and hands each piece
// of text to onText.
func (c *conversation) watch(onText func(string)) func(yield func(llm.Chunk, error) bool) {
	return func(yield func(llm.Chunk, error) bool) {
		opts := &c.h.opts
		ctx, cancel := context.WithCancelCause(c.ctx)
		defer cancel(nil)
		silence := time.AfterFunc(opts.ModelTimeout, func() {
			cancel(fmt.Errorf("%w: it was silent for %v: %w", ErrModel, opts.ModelTimeout, context.DeadlineExceeded))
		})
		defer silence.Stop()

		var text, held, calls int // bytes; those of a call may be held first
		req := c.req              // a copy, which the model may keep
		req.Messages = slices.Clip(req.Messages)
		for chunk, err := range c.h.model.Stream(ctx, &req) {
			silence.Stop() // a slow reader of events is not a silent model
			if text, held = text+len(chunk.Text), held+chunk.HeldBytes; chunk.Call != nil {
				calls += len(chunk.Call.Arguments) + callOverhead
			}
			if text+max(held, calls) > opts.MaxReplyBytes {
				err = fmt.Errorf("its reply exceeds %d bytes", opts.MaxReplyBytes)
			}
			if err != nil {
				err = fmt.Errorf("%w: %w", ErrModel, err)
			}
			if err = cmp.Or(context.Cause(ctx), err); err != nil {
				yield(llm.Chunk{}, err)
				return
			}
			onText(chunk.Text)
			if !yield(chunk, nil) {
				return
			}
			silence.Reset(opts.ModelTimeout)
		}
		if err := context.Cause(ctx); err != nil {
			yield(llm.Chunk{}, err)
		}
	}
}

// snapshots spaces out partial data. Each snapshot waits for a quarter as much
// new text as the last had bytes, so that together they are a few times the
// size of the data and not its square.
type snapshots struct{ revision, wait int }

func (s *snapshots) next(stream *appdata.Stream, fed int) []byte {
	if s.wait -= fed; s.wait > 0 || stream.Revision() == s.revision {
		return nil
	}
	value := stream.Snapshot()
	s.revision, s.wait = stream.Revision(), max(len(value)/4, 128)
	return value
}
