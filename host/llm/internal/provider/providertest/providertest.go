// Package providertest has a loopback server for the adapters' tests, and the
// checks that every adapter must pass.
package providertest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host/llm"
)

// Server answers with a handler, and keeps the bodies of the requests.
type Server struct {
	URL string

	mu     sync.Mutex
	bodies []string
}

// Serve starts a Server that ends with the test.
func Serve(t *testing.T, handler http.HandlerFunc) *Server {
	s := &Server{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.bodies = append(s.bodies, string(body))
		s.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Bodies returns the requests so far.
func (s *Server) Bodies() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.bodies)
}

// Events answers with server-sent events, each written in full.
func Events(events ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			_, _ = io.WriteString(w, event)
			_ = http.NewResponseController(w).Flush()
		}
	}
}

// Ask returns a request of one message.
func Ask() *llm.Request {
	return &llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: "Hello"}}}
}

// Conversation returns a request with each kind of message, in awkward order.
func Conversation() *llm.Request {
	return &llm.Request{
		System: "Be brief.", DisableCalls: true, Channel: "crm", App: "contacts",
		Tools: []llm.Tool{{Name: "get", Description: "Gets.", InputSchema: json.RawMessage(`{"type":"object","properties":{"z":{"maximum":9007199254740993},"a":{}}}`)}},
		Messages: []llm.Message{
			{Role: llm.RoleUser, Text: "State"},
			{Role: llm.RoleUser, Text: "Both"},
			{Role: llm.RoleAssistant, Calls: []llm.Call{{ID: "a", Name: "get", Arguments: json.RawMessage(`{"z":9007199254740993}`)}, {ID: "b", Name: "get"}}},
			{Role: llm.RoleTool, CallID: "a", Text: "one"},
			{Role: llm.RoleTool, CallID: "b", Text: "gone", IsError: true},
			{Role: llm.RoleUser, Text: "Well?"},
		},
	}
}

// Adapter describes an adapter and its wire format.
type Adapter struct {
	// New returns a model whose client retries once.
	New func(t *testing.T, url string) llm.Model
	// Reply says "Looking up", then calls get with {"id":7}. Its first Whole
	// events hold the reason that it stopped.
	Reply []string
	Whole int
}

// Test checks how an adapter's streams fail and end.
func (a Adapter) Test(t *testing.T) {
	t.Run("cut at each event", a.testCuts)
	t.Run("refused", a.testRefusals)
	t.Run("left early", a.testLeaving)
	t.Run("unreachable", a.testUnreachable)
	t.Run("signs of life", a.testSignsOfLife)
}

func (a Adapter) testUnreachable(t *testing.T) {
	server := Serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	_, _, err := llm.Collect(a.New(t, server.URL+"/secret/").Stream(t.Context(), Ask()))
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "secret")
}

func (a Adapter) testSignsOfLife(t *testing.T) {
	held := 0
	var last error
	for chunk, err := range a.New(t, Serve(t, Events(a.Reply[:a.Whole-1]...)).URL).Stream(t.Context(), Ask()) {
		held, last = held+chunk.HeldBytes, err
	}
	assert.ErrorIs(t, last, llm.ErrInterrupted)
	assert.GreaterOrEqual(t, held, len(`{"id":7}`), "a call counts before it is whole")
}

func (a Adapter) testCuts(t *testing.T) {
	for n := 1; n <= len(a.Reply); n++ {
		for _, broken := range []bool{false, true} {
			server := Serve(t, func(w http.ResponseWriter, r *http.Request) {
				if Events(a.Reply[:n]...)(w, r); broken {
					panic(http.ErrAbortHandler)
				}
			})
			msg, _, err := llm.Collect(a.New(t, server.URL).Stream(t.Context(), Ask()))
			assert.Len(t, server.Bodies(), 1, "a stream that began is not sent again")
			if n < a.Whole {
				require.ErrorIs(t, err, llm.ErrInterrupted, "%d events", n)
				assert.Empty(t, msg.Calls)
				assert.Equal(t, "Looking up"[:len(msg.Text)], msg.Text)
				continue
			}
			require.NoError(t, err, "%d events", n)
			assert.Equal(t, "Looking up", msg.Text)
			require.Len(t, msg.Calls, 1)
			assert.Equal(t, "get", msg.Calls[0].Name)
			assert.Equal(t, `{"id":7}`, string(msg.Calls[0].Arguments))
		}
	}
}

func (a Adapter) testRefusals(t *testing.T) {
	for _, c := range []struct {
		status, requests int
		quoted           bool
	}{{400, 1, true}, {401, 1, false}, {404, 1, true}, {429, 2, false}, {503, 2, false}} {
		server := Serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Retry-After-Ms", "1")
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, `{"type":"error","error":{"type":"some_error","message":"the details"}}`)
		})
		_, _, err := llm.Collect(a.New(t, server.URL).Stream(t.Context(), Ask()))
		require.ErrorContains(t, err, "some_error")
		assert.Len(t, server.Bodies(), c.requests, "only the SDK retries")
		assert.NotErrorIs(t, err, llm.ErrInterrupted)
		assert.NotContains(t, err.Error(), server.URL)
		if c.quoted {
			assert.Contains(t, err.Error(), "the details")
		} else {
			assert.NotContains(t, err.Error(), "the details")
		}
		var waits interface{ RetryAfter() time.Duration }
		require.True(t, errors.As(err, &waits))
		assert.Equal(t, 7*time.Second, waits.RetryAfter())
	}
}

func (a Adapter) testLeaving(t *testing.T) {
	for _, cancels := range []bool{false, true} {
		released := make(chan struct{})
		server := Serve(t, func(w http.ResponseWriter, r *http.Request) {
			Events(a.Reply[:a.Whole-1]...)(w, r)
			<-r.Context().Done()
			close(released)
		})
		ctx, cancel := context.WithCancel(t.Context())
		var last error
		for _, last = range a.New(t, server.URL).Stream(ctx, Ask()) {
			if !cancels {
				break
			}
			cancel()
		}
		<-released
		if cancel(); cancels {
			assert.ErrorIs(t, last, context.Canceled)
		}
	}
}
