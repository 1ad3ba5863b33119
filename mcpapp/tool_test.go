package mcpapp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/internal/wire"
	"github.com/appweft/appweft/mcpapp"
)

var ownView = &mcpapp.ToolOptions{View: mcpapp.View{HTML: page}}

func connect(t *testing.T, server *mcp.Server) *mcp.ClientSession {
	t.Helper()
	session, err := dial(server, nil)
	require.NoError(t, err)
	t.Cleanup(func() { session.Close() })
	return session
}

func call(t *testing.T, server *mcp.Server, tool string, args any) *mcp.CallToolResult {
	t.Helper()
	result, err := connect(t, server).CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	require.NoError(t, err)
	return result
}

// callRaw returns the bytes of an answer, since the SDK's client forgets the order of keys.
func callRaw(t *testing.T, server *mcp.Server, tool, args string) string {
	t.Helper()
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}))
	defer web.Close()
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, args)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, web.URL, strings.NewReader(body))
	require.NoError(t, err)
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	resp, err := web.Client().Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return string(answer)
}

func listed(t *testing.T, session *mcp.ClientSession) map[string]wire.ToolUI {
	t.Helper()
	tools := map[string]wire.ToolUI{}
	for tool, err := range session.Tools(t.Context(), nil) {
		require.NoError(t, err)
		tools[tool.Name], err = wire.ReadTool(tool.Meta)
		require.NoError(t, err)
	}
	return tools
}

func echo[T any](_ context.Context, _ *mcp.CallToolRequest, in T) (*mcp.CallToolResult, T, error) {
	return nil, in, nil
}

func returning[T any](out T) mcp.ToolHandlerFor[any, T] {
	return func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, T, error) { return nil, out, nil }
}

// serving returns a server whose tool "show" has the handler and its own view.
func serving[In, Out any](t *testing.T, handler mcp.ToolHandlerFor[In, Out]) *mcp.Server {
	t.Helper()
	server, apps := newShop()
	require.NoError(t, apps.AddTool(&mcp.Tool{Name: "show"}, handler, ownView))
	return server
}

func TestLargeIntegersSurviveBothWays(t *testing.T) {
	type numbers struct {
		Signed   int64  `json:"signed"`
		Unsigned uint64 `json:"unsigned"`
		Loose    any    `json:"loose"`
	}
	const args = `{"signed":-9007199254740993,"unsigned":18446744073709551615,"loose":[123456789012345678901234567891]}`
	answer := callRaw(t, serving(t, echo[numbers]), "show", args)
	assert.Contains(t, answer, `"structuredContent":`+args)
	assert.Contains(t, answer, "signed: -9007199254740993")
}

func TestNilSlicesAndMapsAreEmpty(t *testing.T) {
	type leaf struct {
		Tags []string `json:"tags"`
	}
	type tree struct {
		leaf
		Counts  map[string]int  `json:"counts"`
		ByName  map[string]leaf `json:"byName"`
		List    []leaf          `json:"list"`
		Pointed *leaf           `json:"pointed"`
		Absent  *leaf           `json:"absent"`
		Loose   any             `json:"loose"`
		Raw     json.RawMessage `json:"raw"`
		Omitted []int           `json:"omitted,omitzero"`
		Cycle   *tree           `json:"-"`
	}
	shared := &tree{ByName: map[string]leaf{"a": {}}, List: []leaf{{}}, Pointed: &leaf{}, Loose: []int(nil)}
	shared.Cycle = shared
	assert.Contains(t, callRaw(t, serving(t, returning(shared)), "show", "{}"),
		`{"tags":[],"counts":{},"byName":{"a":{"tags":[]}},"list":[{"tags":[]}],"pointed":{"tags":[]},"absent":null,"loose":[],"raw":null}`)
	for _, list := range [][]string{shared.Tags, shared.ByName["a"].Tags, shared.List[0].Tags, shared.Pointed.Tags} {
		assert.Nil(t, list, "the handler's value must not change")
	}

	assert.Contains(t, callRaw(t, serving(t, returning[*leaf](nil)), "show", "{}"), `"structuredContent":{"tags":[]}`)
	assert.Contains(t, callRaw(t, serving(t, returning[map[string]int](nil)), "show", "{}"), `"structuredContent":{}`)
	assert.Contains(t, callRaw(t, serving(t, returning(schema.Pipeline{})), "show", "{}"), `"structuredContent":{"stages":[]}`)
}

func TestArguments(t *testing.T) {
	type paging struct {
		Size int `json:"size,omitempty" jsonschema:"default=25,maximum=100"`
	}
	type query struct {
		Text   string     `json:"text" jsonschema:"what to look for"`
		Limit  int8       `json:"limit,omitempty" jsonschema:"default=10"`
		Paging *paging    `json:"paging,omitempty"`
		Since  *time.Time `json:"since,omitempty"`
	}
	server := serving(t, echo[query])
	for args, want := range map[string]string{
		`{"text":"a"}`:                                   `{"text":"a","limit":10}`,
		`{"text":"a","limit":null}`:                      `{"text":"a","limit":10}`,
		`{"text":"a","limit":3.0,"paging":{}}`:           `{"text":"a","limit":3,"paging":{"size":25}}`,
		`{"text":"a","paging":{"size":999},"paging":{}}`: `{"text":"a","limit":10,"paging":{"size":25}}`,
	} {
		assert.Contains(t, callRaw(t, server, "show", args), `"structuredContent":`+want, args)
	}
	assert.NotContains(t, callRaw(t, server, "show", `{"text":"a","paging":{"SIZE":999}}`), `"size":999`)
	for args, want := range map[string]string{
		`null`:                               "text",
		`[1]`:                                "JSON object",
		`{"text":1}`:                         "/text",
		`{"text":"a","limt":1}`:              "limt",
		`{"text":"a","limit":300}`:           "300",
		`{"text":"a","limit":1.5}`:           "/limit",
		`{"text":"a","limit":1e999999999}`:   "exponent",
		`{"text":"a","since":"soon"}`:        "/since",
		`{"text":"a","paging":{"size":101}}`: "/paging/size",
	} {
		answer := callRaw(t, server, "show", args)
		assert.Contains(t, answer, `"isError":true`, args)
		assert.Contains(t, answer, want, args)
	}

	tools, err := connect(t, server).ListTools(t.Context(), nil)
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(tools.Tools[0].InputSchema), "what to look for")
	assert.Contains(t, fmt.Sprint(tools.Tools[0].InputSchema), "additionalProperties:false")
}

func TestOptionalArgumentsAreListedWithOneType(t *testing.T) {
	type query struct {
		Owner  *string `json:"owner"`
		Status string  `json:"status,omitempty" jsonschema:"enum=open,enum=won"`
	}
	server := serving(t, echo[query])
	tools, err := connect(t, server).ListTools(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{
		"owner":  map[string]any{"type": []any{"string", "null"}},
		"status": map[string]any{"type": "string", "enum": []any{"open", "won"}},
	}, tools.Tools[0].InputSchema.(map[string]any)["properties"])
	assert.Contains(t, callRaw(t, server, "show", `{"owner":null,"status":null}`), `"structuredContent":{"owner":null}`)
}

func TestOutputMustFitTheView(t *testing.T) {
	server, apps := newShop()
	grid := &mcpapp.ToolOptions{View: mcpapp.View{Type: "data-grid"}}
	require.NoError(t, apps.AddTool(&mcp.Tool{Name: "good"}, returning(map[string]any{"data": []Order(nil), "meta": struct{}{}}), grid))
	require.NoError(t, apps.AddTool(&mcp.Tool{Name: "bad"}, returning(Selection{}), grid))
	require.NoError(t, apps.AddTool(&mcp.Tool{Name: "list"}, returning[any]([]int{1}), ownView))
	assert.False(t, call(t, server, "good", nil).IsError)
	assert.Contains(t, callText(server, "bad", nil), `output of tool "bad"`)
	assert.Contains(t, callText(server, "list", nil), "not a JSON object")
}

func TestHandlerOutcomes(t *testing.T) {
	answering := func(result *mcp.CallToolResult, err error) *mcp.Server {
		return serving(t, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, Order, error) {
			return result, Order{ID: 7}, err
		})
	}
	failed := call(t, answering(nil, errors.New("no stock")), "show", nil)
	assert.True(t, failed.IsError)
	assert.Nil(t, failed.StructuredContent)
	assert.Contains(t, failed.Meta, wire.ViewKey, "a view can offer to try again")

	assert.Contains(t, callRaw(t, answering(nil, &jsonrpc.Error{Code: -32001, Message: "down"}), "show", "{}"), `"code":-32001`)

	shared := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "mine"}}, Meta: mcp.Meta{"trace": "t1"}}
	own := call(t, answering(shared, nil), "show", nil)
	assert.Equal(t, shared.Content, own.Content)
	assert.Equal(t, "t1", own.Meta["trace"])
	assert.NotNil(t, own.StructuredContent)
	assert.Len(t, shared.Meta, 1, "the handler's result must not change")

	asking := call(t, serving(t, func(_ context.Context, req *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, Order, error) {
		if req.Params.RequestState == "" {
			return &mcp.CallToolResult{RequestState: "again"}, Order{}, nil
		}
		return nil, Order{ID: 8}, nil
	}), "show", nil)
	assert.Equal(t, json.Number("8"), asking.StructuredContent.(map[string]any)["id"])
}

func TestToolsAndWhatTheirViewsMayCall(t *testing.T) {
	server, apps := newShop()
	readOnly := &mcp.ToolAnnotations{ReadOnlyHint: true}
	given := &mcp.Tool{Name: "orders", Annotations: readOnly, Meta: mcp.Meta{"team": "shop"}}
	require.NoError(t, errors.Join(
		apps.AddTool(given, listOrders, &mcpapp.ToolOptions{
			Open: "order", Submit: "save", Tools: []string{"remind"}, Actions: []mcpapp.Action{{Label: "Remind", Tool: "remind"}},
		}),
		apps.AddTool(&mcp.Tool{Name: "import"}, listOrders, nil),
		apps.AddTool(&mcp.Tool{Name: "private", Annotations: readOnly}, listOrders, &mcpapp.ToolOptions{ModelOnly: true}),
		apps.AddAppOnlyTool(&mcp.Tool{Name: "remind"}, remind),
	))
	assert.Equal(t, mcp.Meta{"team": "shop"}, given.Meta)

	tools := listed(t, connect(t, server))
	uri := tools["orders"].ResourceURI
	assert.Regexp(t, `^ui://appweft/data-grid/[0-9a-f]{16}\.html$`, uri)
	assert.Equal(t, map[string]wire.ToolUI{
		"orders":  {ResourceURI: uri},
		"import":  {ResourceURI: uri},
		"private": {ResourceURI: uri, Visibility: []string{"model"}},
		"remind":  {Visibility: []string{"app"}},
	}, tools)

	for name, want := range map[string]wire.View{
		"orders": {
			Tools: []string{"orders", "remind", "save"}, Submit: "save", Refresh: "orders", Open: "order",
			Actions: []wire.Action{{Label: "Remind", Tool: "remind"}}, Origin: "tool",
		},
		"import":  {Origin: "tool"},
		"private": {Origin: "tool"},
	} {
		got, err := wire.ReadView(call(t, server, name, nil).Meta)
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}
}

func TestBadToolsAreErrors(t *testing.T) {
	server, apps := newShop()
	tool := &mcp.Tool{Name: "show"}
	viewing := func(v mcpapp.View) error {
		return apps.AddTool(tool, listOrders, &mcpapp.ToolOptions{View: v})
	}
	for want, err := range map[string]error{
		"needs a name":     apps.AddTool(nil, listOrders, nil),
		"no view":          apps.AddTool(tool, returning(Order{}), nil),
		"wrap a list":      apps.AddTool(tool, returning([]Order{}), ownView),
		"input":            apps.AddTool(tool, echo[struct{ C chan int }], ownView),
		"Actions[0]":       apps.AddTool(tool, listOrders, &mcpapp.ToolOptions{Actions: []mcpapp.Action{{Label: "Go"}}}),
		"unknown app type": viewing(mcpapp.View{Type: "grid"}),
		"not a path":       viewing(mcpapp.View{HTML: "dist/index.html"}),
		"not UTF-8":        viewing(mcpapp.View{HTML: "<p>\xe9"}),
		"over the limit":   viewing(mcpapp.View{HTML: strings.Repeat("<p>", 1<<19)}),
		"not an origin":    viewing(mcpapp.View{CSP: mcpapp.CSP{ConnectDomains: []string{"https://a.example.com; script-src *"}}}),
	} {
		assert.ErrorContains(t, err, want)
	}
	assert.Nil(t, connect(t, server).InitializeResult().Capabilities.Resources, "nothing is left behind")
}

func TestTextIsShortAndMarksWhatItCuts(t *testing.T) {
	orders := make([]Order, 5000)
	for i := range orders {
		orders[i] = Order{ID: int64(i), Customer: "two\nlines", Status: strings.Repeat("é", 500)}
	}
	text := callText(serving(t, returning(Selection{orders})), "show", nil)
	assert.Less(t, len(text), 2000)
	assert.Contains(t, text, "rows (5000)\n- id: 0, customer: two lines, status: éé")
	assert.Contains(t, text, "é…\n")
	assert.Regexp(t, `… and 499\d more$`, text)

	wide := map[string][]Order{}
	for i := range 1000 {
		wide[fmt.Sprint("list", i)] = orders[:3]
	}
	text = callText(serving(t, returning(wide)), "show", nil)
	assert.Less(t, len(text), 4000)
	assert.Contains(t, text, "more fields")

	assert.Equal(t, "count: 0\nopen: false", callText(serving(t, returning(map[string]any{"count": 0, "open": false})), "show", nil))
	assert.Equal(t, "No data.", callText(serving(t, returning(struct{}{})), "show", nil))
}
