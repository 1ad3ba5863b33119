package host_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/internal/wire"
)

const (
	toolGrid  = `{"data":[{"z":9007199254740993,"a":"tool"}],"meta":{}}`
	modelGrid = `{"data":[{"a":"model"}],"meta":{}}`
)

func block(data string) string { return "<!--APP_DATA:" + data + ":END_APP_DATA-->" }

// server is an MCP server that logs the calls it gets.
type server struct {
	*mcp.Server
	mu    sync.Mutex
	calls []string
}

func (s *server) log() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls
}

func (s *server) add(name string, readOnly bool, ui wire.ToolUI, structured string) {
	tool := &mcp.Tool{Name: name, Meta: ui.Meta(), InputSchema: json.RawMessage(`{"type":"object","properties":{"id":{}}}`)}
	if readOnly {
		tool.Annotations = &mcp.ToolAnnotations{ReadOnlyHint: true}
	}
	s.AddTool(tool, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.calls = append(s.calls, name+string(req.Params.Arguments))
		res := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "ran " + name}}}
		if res.IsError = strings.Contains(string(req.Params.Arguments), "fail"); structured != "" && !res.IsError {
			res.StructuredContent = json.RawMessage(structured)
		}
		return res, nil
	})
}

func newServer() *server {
	return &server{Server: mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, nil)}
}

// world is a host with one channel over two servers.
type world struct {
	*host.Host
	t          *testing.T
	ctx        context.Context
	registry   *channel.Registry
	crm, other *server
}

func newWorld(t *testing.T, model llm.Model, opts host.Options) *world {
	w := &world{t: t, ctx: t.Context(), crm: newServer(), other: newServer()}
	w.crm.add("list", true, wire.ToolUI{}, toolGrid)
	w.crm.add("search", true, wire.ToolUI{}, `{"hits":2}`)
	w.crm.add("delete", false, wire.ToolUI{}, "")
	w.crm.add("import", false, wire.ToolUI{}, toolGrid)
	w.crm.add("board", true, wire.ToolUI{ResourceURI: "ui://board"}, `{"private":1}`)
	w.crm.add("poll", true, wire.ToolUI{Visibility: []string{"app"}}, "")
	w.crm.add("model.only", true, wire.ToolUI{Visibility: []string{"model"}}, "")
	w.other.add("search", true, wire.ToolUI{}, "")
	w.other.add("theirs", true, wire.ToolUI{}, "")
	w.other.add("unlisted", true, wire.ToolUI{}, "")
	listed := mcp.Meta{"ui": wire.ResourceUI{CSP: wire.CSP{ConnectDomains: []string{"https://example.com"}}}}
	w.crm.AddResource(&mcp.Resource{URI: "ui://board", Name: "board", Meta: listed}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: "ui://board", MIMEType: wire.MIMEType, Blob: []byte("<p>board")}}}, nil
	})

	var err error
	w.registry, err = channel.Load(fstest.MapFS{
		"plain.html": {Data: []byte("<!doctype html><p>plain")},
		"crm.json": {Data: []byte(`{"id":"crm","name":"CRM","icon":"👥","category":"SALES","description":"Contacts",
			"systemPrompt":"You keep contacts.","servers":["crm","other"],"tools":["crm/*","other/search","other/theirs"],"defaultApp":"grid","apps":[
			{"id":"grid","name":"Grid","icon":"📋","opens":"card","intake":{"category":"data-grid","question":"Filter by name or tag.","skipLabel":"All"}},
			{"id":"card","name":"Card","icon":"📋","type":"detail-card"},
			{"id":"fed","name":"Fed","icon":"📋","type":"data-grid","dataTool":"crm/list"},
			{"id":"imported","name":"Imported","icon":"📋","tool":"crm/import"},
			{"id":"board","name":"Board","icon":"📋","tool":"crm/board"},
			{"id":"plain","name":"Plain","icon":"📋","type":"data-grid","file":"plain","postMessage":true,"viewTools":["search","delete","poll"]}]}`)},
	}, nil)
	require.NoError(t, err)
	opts.Servers = []gateway.Server{gateway.InProcess("crm", w.crm.Server), gateway.InProcess("other", w.other.Server)}
	w.Host, err = host.New(w.registry, model, &opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	return w
}

func (w *world) create(app string) string {
	t, err := w.Create(w.ctx, "p", host.Target{Channel: "crm", App: app})
	require.NoError(w.t, err)
	return t.ID
}

// drain runs a turn, giving the answers in order to its questions.
func (w *world) drain(turn host.Turn, answers ...gateway.Answer) (events []host.Event, err error) {
	for e, err := range turn {
		if err != nil {
			return events, err
		}
		events = append(events, e)
		if q, ok := e.(host.QuestionEvent); ok {
			require.NotEmpty(w.t, answers, "asked: %s", q.Message)
			require.NoError(w.t, w.Answer("p", q.ID, answers[0]))
			answers = answers[1:]
		}
	}
	require.Empty(w.t, answers, "answers that nobody asked for")
	return events, nil
}

func (w *world) run(turn host.Turn, answers ...gateway.Answer) []host.Event {
	w.t.Helper()
	events, err := w.drain(turn, answers...)
	require.NoError(w.t, err)
	return events
}

func (w *world) fail(turn host.Turn, want error) {
	w.t.Helper()
	_, err := w.drain(turn)
	require.ErrorIs(w.t, err, want)
}

func (w *world) send(id, text string, answers ...gateway.Answer) []host.Event {
	w.t.Helper()
	return w.run(w.Send(w.ctx, "p", id, text), answers...)
}

func (w *world) stored(id string) (*thread.Thread, []thread.Message) {
	t, err := w.Threads().Get(w.ctx, "p", id)
	require.NoError(w.t, err)
	messages, err := w.Threads().Messages(w.ctx, t, 0, t.Length)
	require.NoError(w.t, err)
	return t, messages
}

func only[E host.Event](events []host.Event) (found []E) {
	for _, e := range events {
		if e, ok := e.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

func last[E host.Event](t *testing.T, events []host.Event) E {
	t.Helper()
	found := only[E](events)
	require.NotEmpty(t, found)
	return found[len(found)-1]
}

func streamed(events []host.Event) string {
	var text strings.Builder
	for _, e := range only[host.TextEvent](events) {
		text.WriteString(e.Text)
	}
	return strings.TrimSpace(text.String())
}

// requireWellFormed checks what providers demand of a conversation.
func requireWellFormed(t *testing.T, req *llm.Request) {
	t.Helper()
	require.Equal(t, llm.RoleUser, req.Messages[0].Role)
	var open []llm.Call
	for _, msg := range req.Messages {
		if msg.Role == llm.RoleTool {
			require.NotEmpty(t, open, "a result without its call")
			require.Equal(t, open[0].ID, msg.CallID)
			open = open[1:]
			continue
		}
		require.Empty(t, open, "a call without its result")
		open = msg.Calls
		for _, call := range open {
			require.Regexp(t, `^[\w-]{1,64}$`, call.Name)
			require.True(t, call.ID != "" && json.Valid(call.Arguments))
		}
	}
	require.Empty(t, open, "a call without its result")
}
