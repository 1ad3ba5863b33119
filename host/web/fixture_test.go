package web_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/web"
)

// heldModel writes what it is handed, and ends its reply at an empty string.
type heldModel chan string

func (m heldModel) Stream(ctx context.Context, _ *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		for {
			select {
			case <-ctx.Done():
				yield(llm.Chunk{}, ctx.Err())
				return
			case text := <-m:
				if text == "" || !yield(llm.Chunk{Text: text}, nil) {
					return
				}
			}
		}
	}
}

// site calls a handler without a socket, so that tests can run under synctest.
type site struct {
	t       *testing.T
	host    *host.Host
	handler *web.Handler
	user    string
}

func byHeader(r *http.Request) (string, error) { return r.Header.Get("User"), nil }

func newSite(t *testing.T, model llm.Model, opts *web.Options) site {
	server := mcp.NewServer(&mcp.Implementation{Name: "crm", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "wipe"}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "wiped"}}}, nil, nil
	})
	channels, err := channel.New([]channel.Channel{{
		ID: "crm", Name: "CRM", Icon: "👥", Category: "Sales", Description: "Contacts", SystemPrompt: "Private prompt.",
		Servers: []string{"crm"}, DefaultApp: "grid",
		Apps: []channel.App{{ID: "grid", Name: "Grid", Icon: "📋", Type: "data-grid", ViewTools: []string{"wipe"}}},
	}}, nil)
	require.NoError(t, err)
	h, err := host.New(channels, model, &host.Options{Servers: []gateway.Server{gateway.InProcess("crm", server)}})
	require.NoError(t, err)
	t.Cleanup(func() { h.Close() })
	handler, err := web.New(h, opts)
	require.NoError(t, err)
	t.Cleanup(func() { handler.Close() })
	return site{t, h, handler, "first"}
}

func (s site) as(user string) site {
	s.user = user
	return s
}

func (s site) request(ctx context.Context, method, path, body string) *http.Request {
	r := httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(body))
	r.Host, r.RemoteAddr = "127.0.0.1:8080", "127.0.0.1:50000"
	r.Header.Set("User", s.user)
	return r
}

// do takes "METHOD /path", and lets edit change the request.
func (s site) do(route, body string, edits ...func(*http.Request)) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel() // as a server does
	r, w := s.request(ctx, method, path, body), httptest.NewRecorder()
	for _, edit := range edits {
		edit(r)
	}
	s.handler.ServeHTTP(w, r)
	return w
}

// ok returns the body of a request that must succeed.
func (s site) ok(route, body string) string {
	s.t.Helper()
	w := s.do(route, body)
	require.Equal(s.t, http.StatusOK, w.Code, "%s: %s", route, w.Body)
	return w.Body.String()
}

// newThread returns the path of a new thread.
func (s site) newThread() string {
	return "/api/threads/" + decode[struct{ ID string }](s.t, s.ok("POST /api/threads", `{"channel":"crm"}`)).ID
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

// event has the fields of every kind of event that tests read.
type event struct {
	kind, raw            string
	ID, Text, HTML, Code string
	Index                int
	Busy                 bool
	Messages, Questions  []event
	Draft, Error         *event
	Partial              json.RawMessage
}

// pipeWriter is a connection with no buffer, so a reader that stops is felt at once.
type pipeWriter struct {
	http.ResponseWriter
	pipe io.Writer
}

func (w pipeWriter) Write(p []byte) (int, error) { return w.pipe.Write(p) }
func (w pipeWriter) Flush()                      {}

type stream struct {
	t     *testing.T
	lines *bufio.Reader
}

func (s site) follow(thread string) stream {
	r, w := io.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	s.t.Cleanup(func() {
		cancel()
		r.Close()
	})
	go func() {
		defer w.Close()
		s.handler.ServeHTTP(pipeWriter{httptest.NewRecorder(), w}, s.request(ctx, http.MethodGet, thread+"/events", ""))
	}()
	return stream{s.t, bufio.NewReader(r)}
}

// next returns the next event; after the last, one of kind "end".
func (s stream) next() event {
	s.t.Helper()
	var kind string
	for {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			return event{kind: "end"}
		}
		if name, ok := strings.CutPrefix(line, "event: "); ok {
			kind = strings.TrimSpace(name)
		} else if data, ok := strings.CutPrefix(line, "data: "); ok {
			e := decode[event](s.t, data)
			e.kind, e.raw = kind, data
			return e
		}
	}
}

func (s stream) until(kind string) event {
	s.t.Helper()
	for {
		e := s.next()
		if e.kind == kind {
			return e
		}
		require.NotEqual(s.t, "end", e.kind, "waiting for %s", kind)
	}
}

// untilIdle returns the status that ends the running turns.
func (s stream) untilIdle() event {
	s.t.Helper()
	for {
		if e := s.until("status"); !e.Busy {
			return e
		}
	}
}
