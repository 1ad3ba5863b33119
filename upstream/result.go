package upstream

import (
	"bytes"
	"io"
	"net/http"
	"time"
)

// shareWait is how long a body may take to arrive before it counts as a stream.
const shareWait = time.Second

// result is what the leader of a GET got. Followers read it once done is closed.
type result struct {
	done        chan struct{}
	resp        *http.Response // without its body
	body        []byte
	err         error
	unshareable bool      // a stream or a large body: each needs its own
	deadline    time.Time // the leader's, if it failed
}

// fill records a leader's outcome. The leader's response keeps its whole body,
// however much of that has been read here.
func (r *result) fill(resp *http.Response, err error, maxBytes int64) {
	if resp == nil {
		r.err = err
		return
	}
	r.unshareable = true
	if resp.ContentLength > maxBytes || resp.StatusCode == http.StatusSwitchingProtocols || isStream(resp) {
		return
	}
	ahead := &readAhead{ReadCloser: resp.Body}
	resp.Body = ahead
	if ahead.fill(maxBytes) {
		r.unshareable, r.body, r.resp = false, ahead.unread, cloneResponse(resp) //nolint:bodyclose // the leader closes it
	}
}

func (r *result) copy() (*http.Response, error) {
	if r.err != nil {
		return nil, r.err
	}
	resp := cloneResponse(r.resp)
	resp.Body = io.NopCloser(bytes.NewReader(r.body))
	return resp, nil
}

func cloneResponse(resp *http.Response) *http.Response {
	clone := *resp
	clone.Header, clone.Trailer = resp.Header.Clone(), resp.Trailer.Clone()
	return &clone
}

// readAhead is a body whose beginning has been read into memory.
type readAhead struct {
	io.ReadCloser
	unread  []byte
	err     error      // follows unread
	pending chan chunk // a read that has not returned yet
}

type chunk struct {
	data []byte
	err  error
}

// fill reports whether the whole body came within maxBytes and shareWait.
func (b *readAhead) fill(maxBytes int64) bool {
	buf, timeout := make([]byte, 32<<10), time.After(shareWait)
	for b.err == nil && int64(len(b.unread)) <= maxBytes {
		pending := make(chan chunk, 1)
		go func() {
			n, err := b.ReadCloser.Read(buf)
			pending <- chunk{buf[:n], err}
		}()
		select {
		case c := <-pending:
			b.unread, b.err = append(b.unread, c.data...), c.err
		case <-timeout:
			b.pending = pending
			return false
		}
	}
	return b.err == io.EOF && int64(len(b.unread)) <= maxBytes //nolint:errorlint // Read returns it bare
}

func (b *readAhead) Read(p []byte) (int, error) {
	if len(b.unread) == 0 && b.pending != nil {
		c := <-b.pending
		b.unread, b.err, b.pending = c.data, c.err, nil
	}
	switch {
	case len(b.unread) > 0:
		n := copy(p, b.unread)
		b.unread = b.unread[n:]
		return n, nil
	case b.err != nil:
		return 0, b.err
	}
	return b.ReadCloser.Read(p)
}
