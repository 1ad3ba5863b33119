package appdata

import (
	"encoding/json"
	"strings"
)

// Stream reads a reply as it arrives. However the reply is split into chunks,
// Close gives the result of Parse, and the visible pieces add up to
// Result.Text. A Stream is not safe for concurrent use.
type Stream struct {
	reply strings.Builder
	scan  *scanner // nil once closed
	// wake marks the bytes that could end a block. Within one, Feed puts off
	// scanning until it sees such a byte, since no text can appear before.
	wake     *[256]bool
	asleep   bool
	retryAt  int // the length before which scanning again would be wasted
	maxBytes int
	tooLong  bool
	sent     int // bytes of visible text returned so far

	seen     progress
	revision int

	res Result
	err error
}

// NewStream returns a stream with the default options.
func NewStream() *Stream { return standard.NewStream() }

// NewStream returns a stream that reads one reply.
func (p *Parser) NewStream() *Stream {
	return &Stream{scan: newScanner(p), wake: &p.markers.wake, maxBytes: p.maxBytes}
}

// Feed takes the next chunk and returns the text that is now known to be
// visible. It holds back only what may turn out to be part of a block, of its
// fence or of a character. After Close, or past MaxBytes, it ignores the chunk.
func (st *Stream) Feed(chunk string) (visible string) {
	if len(chunk) > min(st.reply.Cap(), st.maxBytes)-st.reply.Len() {
		if chunk = st.makeRoom(chunk); chunk == "" {
			return ""
		}
	}
	st.reply.WriteString(chunk)
	if st.asleep && !containsAny(chunk, st.wake) {
		return ""
	}
	st.catchUp()
	return st.release()
}

// makeRoom grows the buffer by doubling, and returns what fits of chunk.
func (st *Stream) makeRoom(chunk string) string {
	if room := st.maxBytes - st.reply.Len(); len(chunk) > room {
		chunk, st.tooLong = chunk[:room], true
	}
	if chunk != "" {
		st.reply.Grow(max(len(chunk), 512))
	}
	return chunk
}

// longToken is more than any lookahead of the scanner over ordinary input.
const longToken = 1024

func (st *Stream) catchUp() {
	s, n := st.scan, st.reply.Len()
	if s == nil || n == len(s.src) {
		return
	}
	if st.asleep = false; n < st.retryAt {
		return
	}
	s.src = st.reply.String()
	s.run()
	// An undecided token is read again from its start. Waiting in proportion
	// to its length keeps the total time linear.
	undecided := s.src[s.frontier():]
	if len(undecided) > longToken {
		st.retryAt = n + len(undecided)/4
	}
	st.asleep = s.phase == inBody && !containsAny(undecided, st.wake)
}

func (st *Stream) release() string {
	if st.scan == nil {
		return ""
	}
	visible := st.scan.text.since(st.scan.src, st.sent)
	st.sent += len(visible)
	return visible
}

// Close ends the reply. It returns the text that was still held back, and what
// [Parser.Parse] returns for the whole reply. Closing again repeats the result.
func (st *Stream) Close() (visible string, res Result, err error) {
	if st.scan != nil {
		st.res, st.err = st.scan.result(st.reply.String(), st.tooLong)
		st.scan.release()
		st.scan, st.maxBytes = nil, st.reply.Len()
		st.revision++
		visible = st.res.Text[st.sent:]
	}
	return visible, st.res, st.err
}

// Snapshot returns the latest block's finished values as valid JSON, or nil if
// there are none. It is a preview: later chunks may add to it, replace it or
// prove the block broken. It costs time in proportion to its size, and the
// caller owns it.
func (st *Stream) Snapshot() json.RawMessage {
	if st.scan == nil {
		return append(json.RawMessage(nil), st.res.Data...)
	}
	st.catchUp()
	return st.scan.snapshot()
}

// Revision returns a number that grows whenever Snapshot may have changed. It
// takes amortised constant time, so it can be called after every Feed.
func (st *Stream) Revision() int {
	if st.scan != nil {
		st.catchUp()
		if now := st.scan.progress(); now != st.seen {
			st.seen = now
			st.revision++
		}
	}
	return st.revision
}
