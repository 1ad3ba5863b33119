package web

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/appweft/appweft/host"
)

// maxBacklog is how many bytes a stream may fall behind. It then starts again
// from a snapshot, so a slow reader costs no memory and holds up no turn.
const maxBacklog = 1 << 20

// key names a thread. An ID alone would let one principal hear another's.
type key struct{ principal, thread string }

// use is something of which a principal may have only so many at once.
type use int

const (
	streams use = iota
	turns
	imports
)

type usage struct {
	principal string
	use       use
}

// hub holds a feed for each thread that has a stream or a turn, and no other.
type hub struct {
	closed context.Context
	cancel context.CancelCauseFunc
	joined sync.WaitGroup

	mu       sync.Mutex
	feeds    map[key]*feed
	open     map[usage]int
	stopping map[*http.Server]chan struct{}
}

func newHub() *hub {
	h := &hub{feeds: map[key]*feed{}, open: map[usage]int{}, stopping: map[*http.Server]chan struct{}{}}
	h.closed, h.cancel = context.WithCancelCause(context.Background())
	return h
}

func (h *hub) close() {
	h.mu.Lock()
	h.cancel(errClosed)
	h.mu.Unlock()
	h.joined.Wait()
}

// bind returns a context that ends with the hub.
func (h *hub) bind(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	unbind := context.AfterFunc(h.closed, func() { cancel(errClosed) })
	return ctx, func() {
		unbind()
		cancel(nil)
	}
}

// shutdown returns a channel that closes when the request's server shuts down,
// which would otherwise wait for streams that never end.
func (h *hub) shutdown(ctx context.Context) <-chan struct{} {
	server, ok := ctx.Value(http.ServerContextKey).(*http.Server)
	if !ok {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stopping[server] == nil {
		stopping := make(chan struct{})
		h.stopping[server] = stopping
		server.RegisterOnShutdown(sync.OnceFunc(func() { close(stopping) }))
	}
	return h.stopping[server]
}

// join returns a thread's feed, which lasts until leave is called.
func (h *hub) join(k key, u use, limit int) (f *feed, leave func(), err error) {
	counted := usage{k.principal, u}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed.Err() != nil:
		return nil, nil, errClosed
	case h.open[counted] >= limit:
		return nil, nil, errTooMany
	}
	if f = h.feeds[k]; f == nil {
		f = &feed{}
		h.feeds[k] = f
	}
	f.members++
	h.open[counted]++
	h.joined.Add(1)
	return f, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if f.members--; f.members == 0 {
			delete(h.feeds, k)
		}
		if h.open[counted]--; h.open[counted] == 0 {
			delete(h.open, counted)
		}
		h.joined.Done()
	}, nil
}

func (h *hub) find(k key) *feed {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.feeds[k]
}

func (h *hub) progress(k key) progress {
	if f := h.find(k); f != nil {
		return f.current()
	}
	return progress{}
}

// progress is what running turns have shown and not yet stored.
type progress struct {
	busy    int
	writer  *turn // whose the rest is
	next    int   // the index that the draft will have
	draft   string
	partial *host.DataEvent
}

// frame is an encoded event, which all streams share.
type frame struct {
	data []byte
	// message is the index of the message that the event is part of, or -1.
	message int
	whole   bool // it is that message, and not a piece of its text
}

func newFrame(kind string, event any) frame {
	b := bytes.NewBufferString("event: " + kind + "\ndata: ")
	if writeJSON(b, event) != nil {
		return newFrame("error", errInternal)
	}
	b.WriteByte('\n')
	return frame{data: b.Bytes(), message: -1}
}

// feed carries a thread's events from its turns to its streams.
type feed struct {
	members int // guarded by hub.mu

	mu        sync.Mutex
	progress  progress
	turns     []*turn
	listeners []*listener
}

// listener is a stream's queue. Its feed's lock guards it.
type listener struct {
	wake   chan struct{}
	frames []frame
	bytes  int
	stale  bool // it needs a snapshot
}

func (l *listener) notify() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *listener) reset() {
	l.frames, l.bytes, l.stale = nil, 0, true
	l.notify()
}

func (f *feed) listen() (l *listener, stop func()) {
	l = &listener{wake: make(chan struct{}, 1), stale: true}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.listeners = append(f.listeners, l)
	return l, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.listeners = slices.DeleteFunc(f.listeners, func(other *listener) bool { return other == l })
	}
}

// take empties a listener's queue. If it is stale, later frames follow on from p.
func (f *feed) take(l *listener) (frames []frame, stale bool, p progress) {
	f.mu.Lock()
	defer f.mu.Unlock()
	frames, stale = l.frames, l.stale
	l.frames, l.bytes, l.stale = nil, 0, false
	return frames, stale, f.progress
}

func (f *feed) current() progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.progress
}

// publish queues a frame and, unless note is nil, notes its effect in the same step.
func (f *feed) publish(fr frame, note func(*progress)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if note != nil {
		note(&f.progress)
	}
	f.queue(fr)
}

func (f *feed) queue(fr frame) {
	for _, l := range f.listeners {
		switch {
		case l.stale:
		case l.bytes > maxBacklog:
			l.reset()
		default:
			l.frames, l.bytes = append(l.frames, fr), l.bytes+len(fr.data)
			l.notify()
		}
	}
}

// resync has every stream start again from a snapshot.
func (f *feed) resync() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, l := range f.listeners {
		l.reset()
	}
}

// status is the event at the start and the end of a detached turn.
type status struct {
	Busy  bool     `json:"busy"`
	Error *problem `json:"error,omitempty"`
}

func (f *feed) begin(t *turn) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.turns = append(f.turns, t)
	f.progress.busy++
	f.queue(newFrame("status", status{Busy: true}))
}

func (f *feed) end(t *turn, failure *problem) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.turns = slices.DeleteFunc(f.turns, func(other *turn) bool { return other == t })
	if f.progress.busy--; f.progress.writer == t {
		f.progress = progress{busy: f.progress.busy}
	}
	f.queue(newFrame("status", status{f.progress.busy > 0, failure}))
}

// stop cancels the thread's detached turns.
func (f *feed) stop() {
	f.mu.Lock()
	running := slices.Clone(f.turns)
	f.mu.Unlock()
	for _, t := range running {
		t.cancel()
	}
}
