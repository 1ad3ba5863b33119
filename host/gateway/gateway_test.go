package gateway_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/internal/principal"
	"github.com/appweft/appweft/internal/wire"
)

const exact = `{"z":9007199254740993,"a":1.10}`

var readOnly = &mcp.ToolAnnotations{ReadOnlyHint: true}

// TestMain lets the test binary stand in for a stdio server.
func TestMain(m *testing.M) {
	if os.Getenv("GATEWAY_TEST_SERVER") != "" {
		s := newFixture()
		s.add(&mcp.Tool{Name: "die"}, func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult { os.Exit(1); return nil })
		_ = s.Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	os.Exit(m.Run())
}

type fixture struct {
	*mcp.Server
	writes atomic.Int32
}

func text(s string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s}}}
}

func (f *fixture) add(tool *mcp.Tool, handle func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult) {
	tool.InputSchema = json.RawMessage(`{"type":"object"}`)
	f.AddTool(tool, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return handle(ctx, req), nil
	})
}

func newFixture() *fixture {
	f := &fixture{Server: mcp.NewServer(&mcp.Implementation{Name: "fixture", Version: "1"}, nil)}
	echo := func(_ context.Context, req *mcp.CallToolRequest) *mcp.CallToolResult {
		return &mcp.CallToolResult{StructuredContent: req.Params.Arguments}
	}
	write := func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult {
		return text(fmt.Sprint(f.writes.Add(1)))
	}
	f.add(&mcp.Tool{Name: "echo", Annotations: readOnly}, echo)
	f.add(&mcp.Tool{Name: "typed", Annotations: readOnly, OutputSchema: json.RawMessage(`{"type":"object","properties":{"z":{"const":9007199254740993}},"required":["z"]}`)}, echo)
	f.add(&mcp.Tool{Name: "for_app", Annotations: readOnly, Meta: wire.ToolUI{Visibility: []string{"app"}}.Meta()}, echo)
	f.add(&mcp.Tool{Name: "for_model", Annotations: readOnly, Meta: wire.ToolUI{Visibility: []string{"model"}}.Meta()}, echo)
	f.add(&mcp.Tool{Name: "add", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)}}, write)
	f.add(&mcp.Tool{Name: "bare"}, write)
	f.add(&mcp.Tool{Name: "huge", Annotations: readOnly}, func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult {
		return text(strings.Repeat("x", mcp.DefaultMaxLineLength))
	})
	// ask puts the form in its arguments to the user, and returns the answer.
	f.add(&mcp.Tool{Name: "ask"}, func(_ context.Context, req *mcp.CallToolRequest) *mcp.CallToolResult {
		if answer, ok := req.Params.InputResponses["q"].(*mcp.ElicitResult); ok {
			return text(fmt.Sprint(answer.Action, answer.Content))
		}
		form := json.RawMessage(`{"type":"object","properties":` + string(req.Params.Arguments) + `}`)
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"q": &mcp.ElicitParams{Message: "Sure?", RequestedSchema: form}}}
	})
	return f
}

func (f *fixture) handler(opts *mcp.StreamableHTTPOptions) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return f.Server }, opts)
}

func serve(t *testing.T, h http.Handler) gateway.Server {
	srv := httptest.NewServer(h)
	t.Cleanup(srv.Close)
	return gateway.HTTP("s", srv.URL+"/?key=secret", nil)
}

func stdio() gateway.Server {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "GATEWAY_TEST_SERVER=1", "GORACE=atexit_sleep_ms=0")
	return gateway.Command("s", cmd)
}

func open(t *testing.T, opts *gateway.Options, servers ...gateway.Server) *gateway.Gateway {
	g, err := gateway.New(servers, opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, g.Close()) })
	return g
}

func everyTransport(t *testing.T, opts *gateway.Options, test func(*testing.T, *gateway.Gateway)) {
	t.Run("in-process", func(t *testing.T) { test(t, open(t, opts, gateway.InProcess("s", newFixture().Server))) })
	t.Run("stdio", func(t *testing.T) { test(t, open(t, opts, stdio())) })
	for name, mode := range map[string]*mcp.StreamableHTTPOptions{
		"sessions": nil, "stateless": {Stateless: true}, "json": {Stateless: true, JSONResponse: true},
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t, opts, serve(t, newFixture().handler(mode)))) })
	}
}

var model = gateway.Scope{Principal: "p", Caller: gateway.Model, Servers: []string{"s"}}

func call(tool, arguments string) gateway.Call {
	return gateway.Call{Server: "s", Tool: tool, Arguments: json.RawMessage(arguments)}
}

func TestResultsAreExactAndChecked(t *testing.T) {
	everyTransport(t, &gateway.Options{MaxResultBytes: 50_000}, func(t *testing.T, g *gateway.Gateway) {
		res, err := g.Call(t.Context(), model, call("typed", exact))
		require.NoError(t, err)
		assert.Equal(t, exact, string(res.Structured))

		_, err = g.Call(t.Context(), model, call("typed", `{"z":9007199254740992}`))
		require.ErrorIs(t, err, gateway.ErrInvalidResult)
		_, err = g.Call(t.Context(), model, call("echo", `{"a":"`+strings.Repeat("x", 60_000)+`"}`))
		require.ErrorIs(t, err, gateway.ErrInvalidResult)
		_, err = g.Call(t.Context(), model, call("echo", `[1]`))
		require.ErrorIs(t, err, gateway.ErrRejected)
		_, err = g.Call(t.Context(), model, call("add", ""))
		require.NoError(t, err)
	})
}

func TestMaxResultBytesMayExceedTheCapsOfTheSDK(t *testing.T) {
	everyTransport(t, &gateway.Options{MaxResultBytes: mcp.DefaultMaxLineLength + 1000}, func(t *testing.T, g *gateway.Gateway) {
		_, err := g.Call(t.Context(), model, call("huge", ""))
		require.NoError(t, err)
	})
}

func TestScopes(t *testing.T) {
	g := open(t, nil, gateway.InProcess("s", newFixture().Server), gateway.InProcess("other", newFixture().Server))
	both := []string{"s", "other"}
	for name, c := range map[string]struct {
		scope gateway.Scope
		want  string
	}{
		"model":          {model, "echo for_model"},
		"own view":       {gateway.Scope{Caller: gateway.View, Servers: both, ViewServer: "s"}, "echo for_app"},
		"other's view":   {gateway.Scope{Caller: gateway.View, Servers: both, ViewServer: "other"}, ""},
		"host's view":    {gateway.Scope{Caller: gateway.View, Servers: both}, "echo"},
		"unnamed server": {gateway.Scope{Caller: gateway.Host, Servers: both[1:]}, ""},
		"no caller":      {gateway.Scope{Servers: both}, ""},
		"list":           {gateway.Scope{Caller: gateway.Host, Servers: both, Allows: func(_, tool string) bool { return tool != "echo" }}, "for_app for_model"},
	} {
		tools, err := g.Tools(t.Context(), c.scope)
		require.NoError(t, err)
		listed := map[string]bool{}
		for _, tool := range tools {
			listed[tool.Server+"/"+tool.Name] = true
		}
		var ran []string
		for _, tool := range []string{"echo", "for_app", "for_model", "missing"} {
			_, err := g.Call(t.Context(), c.scope, call(tool, ""))
			if assert.Equal(t, err == nil, listed["s/"+tool], name); err == nil {
				ran = append(ran, tool)
			} else {
				assert.ErrorIs(t, err, gateway.ErrNotAllowed, name)
			}
		}
		assert.Equal(t, c.want, strings.Join(ran, " "), name)
	}
}

func TestConfirmation(t *testing.T) {
	f := newFixture()
	var events []gateway.CallEvent
	g := open(t, &gateway.Options{OnCall: func(_ context.Context, e gateway.CallEvent) { events = append(events, e) }}, gateway.InProcess("s", f.Server))
	c := call("bare", "")
	_, err := g.Call(t.Context(), model, c)
	require.ErrorIs(t, err, gateway.ErrDeclined, "a tool without annotations is destructive")
	for _, decision := range []gateway.Decision{gateway.Decline, gateway.Cancel, "", gateway.Accept} {
		assert.Zero(t, f.writes.Load())
		c.Ask = func(context.Context, gateway.Question) (gateway.Answer, error) {
			return gateway.Answer{Decision: decision}, nil
		}
		_, err = g.Call(t.Context(), model, c)
	}
	require.NoError(t, err)
	assert.Positive(t, events[4].Duration)

	c.ReadOnly = true
	_, err = g.Call(t.Context(), model, c)
	require.ErrorIs(t, err, gateway.ErrNotReadOnly)
	assert.EqualValues(t, 1, f.writes.Load())

	_, _ = g.Call(t.Context(), model, call("invented", ""))
	assert.Empty(t, events[6].Tool)
}

func TestUserIsAskedOnce(t *testing.T) {
	everyTransport(t, nil, func(t *testing.T, g *gateway.Gateway) {
		for form, want := range map[string]string{
			`{}`:                             "1 acceptmap[]",
			`{"confirm":{"type":"boolean"}}`: "1 acceptmap[confirm:true]",
			`{"purge":{"type":"boolean"}}`:   "2 acceptmap[n:3 purge:false]",
			`{"n":{"type":"integer"}}`:       "2 acceptmap[n:3 purge:false]",
		} {
			c, asked := call("ask", form), 0
			c.Ask = func(context.Context, gateway.Question) (gateway.Answer, error) {
				asked++
				return gateway.Answer{Decision: gateway.Accept, Content: json.RawMessage(`{"n":3,"purge":false}`)}, nil
			}
			res, err := g.Call(t.Context(), model, c)
			require.NoError(t, err)
			assert.Equal(t, want, fmt.Sprint(asked, " ", res.Text))
		}
	})
}

func TestQuestionsStayWithTheirPrincipal(t *testing.T) {
	g := open(t, nil, serve(t, newFixture().handler(nil)))
	var wg sync.WaitGroup
	for i := range 12 {
		wg.Go(func() {
			scope, field := model, fmt.Sprint("field", i)
			scope.Principal = field
			c := call("ask", `{"`+field+`":{"type":"string"}}`)
			c.Confirmed, c.Ask = true, func(_ context.Context, q gateway.Question) (gateway.Answer, error) {
				assert.Contains(t, string(q.Schema), `"`+field+`"`)
				return gateway.Answer{Decision: gateway.Accept, Content: json.RawMessage(`{"` + field + `":"mine"}`)}, nil
			}
			if res, err := g.Call(t.Context(), scope, c); assert.NoError(t, err) {
				assert.Equal(t, "acceptmap["+field+":mine]", res.Text)
			}
		})
	}
	wg.Wait()
}

func TestACommandGetsNoKeysUnlessGivenThem(t *testing.T) {
	t.Setenv("MODEL_API_KEY", "secret")
	t.Setenv("LC_ALL", "C")
	envOf := func(cmd *exec.Cmd) []string {
		transport, err := gateway.Command("s", cmd).Transport(t.Context(), "p")
		require.NoError(t, err)
		return transport.(*mcp.CommandTransport).Command.Environ()
	}
	cmd := exec.Command(os.Args[0])
	assert.Contains(t, envOf(cmd), "LC_ALL=C")
	assert.NotContains(t, envOf(cmd), "MODEL_API_KEY=secret")
	cmd.Env = cmd.Environ()
	assert.Contains(t, envOf(cmd), "MODEL_API_KEY=secret")
}

func TestAFailureNamesNoKeyAndOnlyTheLogHasTheAddress(t *testing.T) {
	gone := httptest.NewServer(http.NotFoundHandler())
	gone.Close()
	var log strings.Builder
	g := open(t, &gateway.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}, gateway.HTTP("s", gone.URL+"/?key=secret", nil))
	_, err := g.Tools(t.Context(), model)
	require.ErrorContains(t, err, "refused")
	assert.NotContains(t, err.Error()+log.String(), "secret")
	assert.NotContains(t, err.Error(), "127.0.0.1")
	assert.Contains(t, log.String(), "127.0.0.1")
}

func TestARefusedRedirectNamesNoKey(t *testing.T) {
	other := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(other.Close)
	for _, target := range []string{"/mcp/?key=secret", `?a="&key=secret`, "/%zz?key=secret", "//" + other.Listener.Addr().String() + "/?key=secret"} {
		g := open(t, nil, serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", target)
			w.WriteHeader(http.StatusMovedPermanently)
		})))
		_, err := g.Call(t.Context(), model, call("echo", ""))
		require.ErrorIs(t, err, gateway.ErrUnavailable)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestOnlyAReadIsSentAgainWhenItsAnswerIsCutOff(t *testing.T) {
	for tool, want := range map[string]error{"echo": nil, "add": gateway.ErrOutcomeUnknown} {
		var calls atomic.Int32
		h := newFixture().handler(&mcp.StreamableHTTPOptions{Stateless: true})
		g := open(t, nil, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Mcp-Method") != "tools/call" || calls.Add(1) > 1 {
				h.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "{")
		})))
		_, err := g.Call(t.Context(), model, call(tool, ""))
		assert.ErrorIs(t, err, want, tool)
	}
}

func TestCallersShareOneWaitForAServerThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hangs atomic.Bool
		hangs.Store(true)
		well := gateway.InProcess("s", newFixture().Server)
		g := open(t, nil, gateway.Server{Name: "s", Transport: func(ctx context.Context, who string) (mcp.Transport, error) {
			if hangs.Load() {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return well.Transport(ctx, who)
		}})
		start := time.Now()
		var wg sync.WaitGroup
		for range 5 {
			wg.Go(func() {
				_, err := g.Tools(t.Context(), model)
				assert.ErrorIs(t, err, gateway.ErrUnavailable)
			})
		}
		wg.Wait()
		assert.Equal(t, 30*time.Second, time.Since(start))

		hangs.Store(false)
		_, err := g.Tools(t.Context(), model)
		require.NoError(t, err)
	})
}

func TestLostProcess(t *testing.T) {
	g := open(t, nil, stdio())
	die := call("die", "")
	die.Confirmed = true
	for range 2 {
		res, err := g.Call(t.Context(), model, call("add", ""))
		require.NoError(t, err)
		assert.Equal(t, "1", res.Text, "a new process")
		_, err = g.Call(t.Context(), model, die)
		require.ErrorIs(t, err, gateway.ErrOutcomeUnknown)
	}
}

func TestLostSessionAndLostAnswer(t *testing.T) {
	f := newFixture()
	var drop atomic.Bool
	handler := f.handler(&mcp.StreamableHTTPOptions{JSONResponse: true})
	g := open(t, nil, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodGet:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case drop.Swap(false):
			handler.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		default:
			handler.ServeHTTP(w, r)
		}
	})))
	for _, want := range []string{"1", "2"} {
		for session := range f.Sessions() {
			require.NoError(t, session.Close())
		}
		res, err := g.Call(t.Context(), model, call("add", ""))
		require.NoError(t, err, "a write that was turned away is still to be made")
		assert.Equal(t, want, res.Text)
	}

	drop.Store(true)
	_, err := g.Call(t.Context(), model, call("add", ""))
	require.ErrorIs(t, err, gateway.ErrOutcomeUnknown)
	assert.NotContains(t, err.Error(), "secret")
	assert.EqualValues(t, 3, f.writes.Load())

	drop.Store(true)
	_, err = g.Call(t.Context(), model, call("echo", ""))
	require.NoError(t, err, "a read is repeated")
}

func TestTimeoutSparesTheUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture()
		f.add(&mcp.Tool{Name: "hang"}, func(ctx context.Context, _ *mcp.CallToolRequest) *mcp.CallToolResult {
			<-ctx.Done()
			return text("")
		})
		g := open(t, nil, gateway.InProcess("s", f.Server))
		c := call("ask", `{"a":{"type":"string"}}`)
		c.Ask = func(context.Context, gateway.Question) (gateway.Answer, error) {
			time.Sleep(5 * time.Minute)
			return gateway.Answer{Decision: gateway.Accept}, nil
		}
		_, err := g.Call(t.Context(), model, c)
		require.NoError(t, err)

		c.Tool = "hang"
		_, err = g.Call(t.Context(), model, c)
		require.ErrorIs(t, err, gateway.ErrOutcomeUnknown)
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestSessionsAreBoundedAndToolsFollowChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture()
		down := gateway.Server{Name: "down", Transport: func(context.Context, string) (mcp.Transport, error) { return nil, errors.New("off") }}
		g := open(t, &gateway.Options{MaxSessions: 2}, gateway.InProcess("s", f.Server), down)
		tools, err := g.Tools(t.Context(), gateway.Scope{Principal: "a", Caller: gateway.Model, Servers: []string{"down", "s"}})
		require.ErrorIs(t, err, gateway.ErrUnavailable)
		assert.NotEmpty(t, tools)

		f.add(&mcp.Tool{Name: "who", Annotations: readOnly}, func(ctx context.Context, _ *mcp.CallToolRequest) *mcp.CallToolResult {
			return text(principal.From(ctx))
		})
		time.Sleep(time.Second)
		for _, who := range []string{"a", "b", "c", "d", "a"} {
			scope := model
			scope.Principal = who
			res, err := g.Call(t.Context(), scope, call("who", ""))
			require.NoError(t, err)
			assert.Equal(t, who, res.Text)
		}
		time.Sleep(time.Second)
		live := 0
		for range f.Sessions() {
			live++
		}
		assert.Equal(t, 2, live)
	})
}

func Example() {
	server := mcp.NewServer(&mcp.Implementation{Name: "crm", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "delete_contact"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Deleted."}}}, nil, nil
	})
	g, _ := gateway.New([]gateway.Server{gateway.InProcess("crm", server)}, nil)
	defer g.Close()

	scope := gateway.Scope{Principal: "sales", Caller: gateway.Model, Servers: []string{"crm"}}
	res, _ := g.Call(context.Background(), scope, gateway.Call{
		Server: "crm", Tool: "delete_contact",
		Ask: func(_ context.Context, q gateway.Question) (gateway.Answer, error) {
			fmt.Println(q.Message)
			return gateway.Answer{Decision: gateway.Accept}, nil
		},
	})
	fmt.Println(res.Text)
	// Output:
	// Run "delete_contact" on crm? It may change or delete data.
	// Deleted.
}
