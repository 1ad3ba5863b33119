package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/thread"
)

// TestMain lets the test binary stand in for the programs that tests start.
func TestMain(m *testing.M) {
	switch role := append(os.Args, "")[1]; role {
	case "as-workspace":
		os.Args = os.Args[1:]
		main()
	case "as-server":
		_ = outsideServer().Run(context.Background(), &mcp.StdioTransport{}) // it ends when its client does
	default:
		m.Run()
	}
}

// outsideServer has one tool, which tells of the process that it runs in.
func outsideServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "outside", Title: "Outside server", Version: "1"}, nil)
	tool := &mcp.Tool{Name: "process", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	mcp.AddTool(server, tool, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		time.Sleep(5 * time.Millisecond) // long enough to be killed in
		text := fmt.Sprintf("pid=%d key=%s.", os.Getpid(), os.Getenv("OPENAI_API_KEY"))
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
	})
	return server
}

func outsideCommand(t *testing.T) string {
	self, err := os.Executable()
	require.NoError(t, err)
	return `"` + self + `" as-server`
}

// client uses a workspace over HTTP, as its page does.
type client struct {
	t   *testing.T
	ctx context.Context
	url string
}

func scripted(t *testing.T, outside ...string) config {
	return config{data: t.TempDir(), scripted: true, outside: outside, logger: slog.New(slog.DiscardHandler)}
}

// serve runs a workspace in this process, until stop or the end of the test.
func serve(t *testing.T, c config) (_ client, w *workspace, stop func()) {
	w, err := open(t.Context(), c)
	require.NoError(t, err)
	server := httptest.NewServer(w.handler)
	stop = func() {
		assert.NoError(t, w.Close())
		w.closers = nil
		server.Close()
	}
	t.Cleanup(stop)
	return client{t, t.Context(), server.URL + "/"}, w, stop
}

type statusError struct {
	status int
	body   string
}

func (e *statusError) Error() string { return strconv.Itoa(e.status) + " " + e.body }

func (c client) request(method, path string, body any) (io.ReadCloser, error) {
	encoded, _ := json.Marshal(body)
	if body == nil {
		encoded = nil
	}
	req, err := http.NewRequestWithContext(c.ctx, method, c.url+path, bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		text, _ := io.ReadAll(resp.Body)
		return nil, &statusError{resp.StatusCode, string(text)}
	}
	return resp.Body, nil
}

func ask[T any](c client, method, path string, body any) (answer T, err error) {
	r, err := c.request(method, "api/"+path, body)
	if err != nil {
		return answer, err
	}
	defer r.Close()
	return answer, json.NewDecoder(r).Decode(&answer)
}

func must[T any](c client, method, path string, body any) T {
	c.t.Helper()
	answer, err := ask[T](c, method, path, body)
	require.NoError(c.t, err, "%s %s", method, path)
	return answer
}

// view is a thread as the page gets it.
type view struct {
	host.State
	Messages []thread.Message
	Busy     bool
}

func (v view) reply() string { return v.Messages[len(v.Messages)-1].Text }

func (v view) rows() []map[string]any {
	var grid struct{ Data []map[string]any }
	_ = json.Unmarshal(v.Data.Value, &grid) // anything else has no rows
	return grid.Data
}

func (c client) create(channel, app string) string {
	c.t.Helper()
	return must[thread.Thread](c, "POST", "threads", host.Target{Channel: channel, App: app}).ID
}

// settle waits for a thread's turn to end, and gives each question the decision,
// unless that is empty.
func (c client) settle(id string, decision gateway.Decision) (v view, asked int, err error) {
	for {
		if v, err = ask[view](c, "GET", "threads/"+id, nil); err != nil || !v.Busy {
			return v, asked, err
		}
		for _, q := range v.Questions {
			if asked++; decision == "" {
				continue
			}
			if _, err := ask[any](c, "POST", "questions/"+q.ID, gateway.Answer{Decision: decision}); err != nil {
				return v, asked, err
			}
		}
		time.Sleep(3 * time.Millisecond)
	}
}

// turn posts to a route of a thread, and expects a question for each decision.
func (c client) turn(id, route string, body any, decision ...gateway.Decision) view {
	c.t.Helper()
	must[any](c, "POST", "threads/"+id+"/"+route, body)
	v, asked, err := c.settle(id, append(decision, gateway.Decline)[0])
	require.NoError(c.t, err)
	require.Len(c.t, decision, asked, "questions")
	return v
}

func messageBody(text string) any { return map[string]string{"text": text} }

func (c client) say(id, text string, decision ...gateway.Decision) view {
	c.t.Helper()
	return c.turn(id, "messages", messageBody(text), decision...)
}

// events reads a thread's stream until it ends or next returns false. It returns
// once the stream is open, and closes the channel at the end.
func (c client) events(id string, next func(kind string, data []byte) bool) (<-chan struct{}, error) {
	body, err := c.request("GET", "api/threads/"+id+"/events", nil)
	if err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer body.Close()
		for lines, kind := bufio.NewReader(body), ""; ; {
			line, err := lines.ReadString('\n')
			field, value, _ := strings.Cut(strings.TrimSpace(line), ":")
			if err != nil || field == "data" && !next(kind, []byte(value)) {
				return
			}
			if field == "event" {
				kind = strings.TrimSpace(value)
			}
		}
	}()
	return done, nil
}
