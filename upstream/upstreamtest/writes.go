package upstreamtest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
)

const maxBodyBytes = 32 << 20

type writeKey struct{ principal, key string }

// writeRecord is the first request with an Idempotency-Key, and its answer.
type writeRecord struct {
	digest [sha256.Size]byte
	done   chan struct{}
	answer *httptest.ResponseRecorder // nil if the key is free again
}

// serveWrite runs a write once for each principal and Idempotency-Key.
func (s *Server) serveWrite(w http.ResponseWriter, r *http.Request, handler http.Handler) {
	key := writeKey{Principal(r), r.Header.Get("Idempotency-Key")}
	if key.key == "" {
		s.count(&s.stats.Writes)
		handler.ServeHTTP(w, r)
		return
	}
	body, ok := bufferBody(w, r)
	if !ok {
		return
	}
	mine := &writeRecord{
		digest: sha256.Sum256(fmt.Appendf(nil, "%s %s %s", r.Method, r.URL.RequestURI(), body)),
		done:   make(chan struct{}),
	}
	first := s.claimKey(key, mine)
	for ; first != mine; first = s.claimKey(key, mine) {
		if first.digest != mine.digest {
			writeError(w, http.StatusUnprocessableEntity, "idempotency_key_reused")
			return
		}
		if <-first.done; first.answer != nil {
			s.count(&s.stats.Replays)
			w.Header().Set("Idempotent-Replayed", "true")
			replay(w, first.answer)
			return
		}
	}
	replay(w, s.runWrite(key, mine, r, handler))
}

func (s *Server) claimKey(key writeKey, mine *writeRecord) *writeRecord {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.writes[key] == nil {
		s.writes[key] = mine
		s.stats.Writes++
	}
	return s.writes[key]
}

// runWrite records the handler's answer. A 5xx or a panic frees the key.
func (s *Server) runWrite(key writeKey, record *writeRecord, r *http.Request, handler http.Handler) *httptest.ResponseRecorder {
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if record.answer == nil {
			delete(s.writes, key)
		}
		close(record.done)
	}()
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, r)
	if answer.Code < http.StatusInternalServerError {
		record.answer = answer
	}
	return answer
}

func replay(w http.ResponseWriter, answer *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), answer.Header().Clone())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes())
}

// bufferBody reads the request's body and leaves it readable, or answers 400.
func bufferBody(w http.ResponseWriter, r *http.Request) (body []byte, ok bool) {
	if r.Body == nil {
		return nil, true
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err != nil {
		writeError(w, http.StatusBadRequest, "unreadable_body")
		return nil, false
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body, true
}
