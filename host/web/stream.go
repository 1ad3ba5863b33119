package web

import (
	"context"
	"errors"
	"net/http"
	"time"
)

const (
	heartbeat    = 15 * time.Second
	writeTimeout = time.Minute
)

// stream is one reader of a thread's events. It begins with a snapshot, so a
// reader that comes back needs no cursor and the server keeps no history.
type stream struct {
	h        *Handler
	r        *request
	feed     *feed
	listener *listener
	control  *http.ResponseController
	begun    bool
	length   int // how many of the thread's messages the reader has been told of
}

func (h *Handler) stream(r *request) (any, error) {
	f, leave, err := h.hub.join(r.key(), streams, h.opts.MaxStreams)
	if err != nil {
		return nil, err
	}
	defer leave()
	l, stop := f.listen()
	defer stop()
	s := &stream{h: h, r: r, feed: f, listener: l, control: http.NewResponseController(r.w)}
	// Close must not wait for a reader that has stopped reading.
	interrupted := make(chan struct{})
	keep := context.AfterFunc(h.hub.closed, func() {
		_ = s.control.SetWriteDeadline(time.Now())
		close(interrupted)
	})
	defer func() {
		if !keep() {
			<-interrupted
		}
	}()

	err = s.run()
	if err != nil && s.begun {
		_ = s.write(newFrame("error", h.explain(r.ctx, err))) // the stream ends either way
		return nil, nil
	}
	return nil, err
}

// run returns nil if the connection or the server has gone.
func (s *stream) run() error {
	shutdown := s.h.hub.shutdown(s.r.ctx)
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		frames, err := s.pending()
		if err != nil {
			return err
		}
		if !s.write(frames...) || s.r.Method == http.MethodHead {
			return nil
		}
		select {
		case <-s.listener.wake:
		case <-ticker.C:
			if err := s.check(); err != nil || !s.write(frame{data: []byte(":\n\n")}) {
				return err
			}
		case <-s.r.ctx.Done():
			return nil
		case <-s.h.hub.closed.Done():
			return nil
		case <-shutdown:
			return nil
		}
	}
}

// pending returns what the reader has not seen.
func (s *stream) pending() ([]frame, error) {
	frames, stale, p := s.feed.take(s.listener)
	if stale {
		snap, err := s.h.snapshot(s.r, p)
		if err != nil {
			return nil, err
		}
		s.length = snap.Thread.Length
		return []frame{newFrame("snapshot", snap)}, nil
	}
	unseen := frames[:0]
	for _, fr := range frames {
		switch {
		case fr.message > s.length: // someone else wrote the messages in between
			s.feed.resync()
			return unseen, nil
		case fr.message < 0 || fr.message == s.length:
			if unseen = append(unseen, fr); fr.whole {
				s.length++
			}
		}
	}
	return unseen, nil
}

// check notices what the feed cannot: that the user signed out, or that the
// thread was changed by another process or straight through the host.
func (s *stream) check() error {
	if who, err := s.h.identify(s.r.sent()); err != nil || who != s.r.who {
		return errSignedOut
	}
	t, err := s.h.host.Threads().Get(s.r.ctx, s.r.who, s.r.id)
	if err == nil && t.Length != s.length && s.feed.current().busy == 0 {
		s.feed.resync()
	}
	return err
}

// write reports whether the stream can go on.
func (s *stream) write(frames ...frame) bool {
	if len(frames) == 0 {
		return true
	}
	if !s.begun {
		s.begun = true
		s.r.w.Header().Set("Content-Type", "text/event-stream")
		s.r.w.Header().Set("Cache-Control", "no-store, no-transform")
		s.r.w.Header().Set("X-Accel-Buffering", "no")
	}
	// This takes the place of the server's WriteTimeout, where the writer allows.
	_ = s.control.SetWriteDeadline(time.Now().Add(writeTimeout))
	if s.h.hub.closed.Err() != nil {
		return false
	}
	for _, fr := range frames {
		if _, err := s.r.w.Write(fr.data); err != nil {
			return false
		}
	}
	err := s.control.Flush()
	if errors.Is(err, http.ErrNotSupported) {
		s.h.opts.Logger.ErrorContext(s.r.ctx, "events cannot stream: give the middleware's ResponseWriter an Unwrap method")
	}
	return err == nil
}
