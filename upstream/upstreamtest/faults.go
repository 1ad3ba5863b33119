package upstreamtest

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"
)

// Forever is the [Fault.Times] of a fault that lasts until [Server.Heal].
const Forever = -1

// Fault is one scripted misbehaviour. With neither Status nor Drop, the request
// is only delayed.
type Fault struct {
	// Method limits the fault to one method. The default is any.
	Method string
	// Path limits the fault to paths that begin with it. The default is the
	// whole API but not the OAuth endpoints; name TokenPath to fail that.
	Path string
	// Times is how many requests it strikes, or Forever. The default is one.
	Times int
	// Delay holds the request this long, or until the client leaves.
	Delay time.Duration
	// Status answers with this code and a small JSON error.
	Status int
	// RetryAfter is sent with Status as the Retry-After header: seconds or a date.
	RetryAfter string
	// Drop closes the connection without an answer.
	Drop bool
	// AfterHandling lets the request take effect first, so that it is only the
	// answer that is late or lost.
	AfterHandling bool
}

// Script adds faults to the queue. A request meets the first one that matches it.
func (s *Server) Script(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, faults...)
}

// Heal removes the faults that are left.
func (s *Server) Heal() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = nil
}

func (s *Server) nextFault(r *http.Request, isAPI bool) (Fault, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.faults, func(f Fault) bool {
		return (f.Method == "" || strings.EqualFold(f.Method, r.Method)) &&
			strings.HasPrefix(r.URL.Path, f.Path) && (isAPI || f.Path != "")
	})
	if i < 0 {
		return Fault{}, false
	}
	s.stats.Faults++
	fault := s.faults[i]
	if fault.Times > 1 {
		s.faults[i].Times--
	} else if fault.Times >= 0 {
		s.faults = slices.Delete(s.faults, i, i+1)
	}
	return fault, true
}

func (f Fault) serve(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
	// The server notices that a client has left only once the body is read.
	if _, ok := bufferBody(w, r); !ok {
		return
	}
	if f.AfterHandling {
		answer := httptest.NewRecorder()
		next(answer, r)
		next = func(w http.ResponseWriter, _ *http.Request) { replay(w, answer) }
	}
	select {
	case <-time.After(f.Delay):
	case <-r.Context().Done():
		panic(http.ErrAbortHandler)
	}
	switch {
	case f.Drop:
		panic(http.ErrAbortHandler)
	case f.Status == 0:
		next(w, r)
	default:
		if f.RetryAfter != "" {
			w.Header().Set("Retry-After", f.RetryAfter)
		}
		writeError(w, f.Status, "scripted_fault")
	}
}
