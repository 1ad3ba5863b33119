package channel

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata"
	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/intake"
)

// value is a clean channel with one app, changed by change.
func value(id string, change func(*Channel)) Channel {
	c := Channel{
		ID: id, Name: id, Icon: "👥", Category: "Business", Description: "Contacts",
		Prompt:     &Prompt{Identity: "You are a specialist.", Expertise: []string{"Contacts"}},
		DefaultApp: "app", Apps: []App{{ID: "app", Name: "App", Icon: "📋", Type: "data-grid"}},
	}
	if change != nil {
		change(&c)
	}
	return c
}

func resolveValue(t *testing.T, change func(*Channel)) *Resolved {
	t.Helper()
	r, err := New([]Channel{value("c", change)}, nil)
	require.NoError(t, err)
	app, _ := r.Resolve("c", "app")
	return app
}

func ids(channels []*Channel) (list []string) {
	for _, c := range channels {
		list = append(list, c.ID)
	}
	return list
}

func TestOrderAndGroups(t *testing.T) {
	r, err := New([]Channel{
		value("z", nil),
		value("m", func(c *Channel) { c.Category = "Ops" }),
		value("a", func(c *Channel) { c.Category = "BUSINESS" }),
		value("off", func(c *Channel) { c.Category, c.Rollout = "Hidden", &Rollout{Enabled: new(false)} }),
		value("first", func(c *Channel) { c.Category, c.Order = "Ops", -1 }),
	}, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"first", "z", "m", "a", "off"}, ids(r.Channels()))
	var groups []string
	for _, g := range r.Groups("") {
		groups = append(groups, fmt.Sprint(g.Category, ids(g.Channels)))
	}
	assert.Equal(t, []string{"Ops[first m]", "Business[z a]"}, groups)
}

func TestGoValuesAreCheckedAndCopied(t *testing.T) {
	bad := value("c", func(c *Channel) {
		c.DefaultApp, c.Servers, c.Rollout = "x", []string{"s"}, &Rollout{Percent: new(math.NaN())}
		c.Apps[0].File, c.Apps[0].Schema = "grid", struct{ Name string }{}
		c.Apps[0].DataTool = &ToolCall{Name: "list", Arguments: map[string]any{"f": func() {}}}
		c.Prompt.Routing = []Route{{Tool: "list"}}
	})
	assert.Equal(t, []string{
		"error bad-value :0:0 c: rollout.percent", "error bad-value :0:0 c: apps[0].dataTool.arguments",
		"error view-not-found :0:0 c: apps[0].file", "error bad-schema :0:0 c: apps[0].schema", "error unknown-default-app :0:0 c: defaultApp",
	}, brief(bad.Lint(nil)))

	good := value("c", func(c *Channel) {
		c.Servers, c.FS, c.Apps[0].File = []string{"s"}, files("grid.html", "view"), "grid"
		c.Apps[0].DataTool = &ToolCall{Name: "list", Arguments: map[string]any{"n": "1"}}
	})
	r, err := New([]Channel{good}, nil)
	require.NoError(t, err)
	assert.Empty(t, good.Apps[0].DataTool.Server)
	good.Servers[0], good.Apps[0].DataTool.Arguments["n"] = "changed", "2"
	app, _ := r.Resolve("c", "")
	assert.Equal(t, &ToolCall{Server: "s", Name: "list", Arguments: map[string]any{"n": "1"}}, app.App.DataTool)
	assert.True(t, app.Channel.AllowsTool("s", "list"))
	assert.Equal(t, "view", app.View.HTML)
}

func TestReloadIsAtomic(t *testing.T) {
	fsys := files("c.yaml", clean, "grid.html", "old")
	r, err := Load(fsys, nil)
	require.NoError(t, err)
	require.NoError(t, r.Add(value("added", nil)))
	html := func() string {
		app, _ := r.Resolve("crm", "grid")
		return app.View.HTML
	}

	fsys["grid.html"].Data = []byte("new")
	fsys["d.yaml"] = files("d", "id: [")["d"]
	assert.ErrorContains(t, r.Reload(), "d.yaml:")
	assert.Equal(t, "old", html())

	fsys["d.yaml"].Data = []byte(edit(t, "id: crm", "id: added"))
	assert.ErrorContains(t, r.Reload(), "duplicate-id")
	assert.ErrorContains(t, r.Add(value("fine", nil), value("crm", nil)), "c.yaml already has")
	assert.Equal(t, []string{"crm", "added"}, ids(r.Channels()))

	delete(fsys, "d.yaml")
	require.NoError(t, r.Reload())
	assert.Equal(t, "new", html())

	delete(fsys, "c.yaml")
	require.NoError(t, r.Reload())
	assert.Equal(t, []string{"added"}, ids(r.Channels()))
}

func TestConcurrentUse(t *testing.T) {
	r, err := Load(files("c.yaml", clean, "grid.html", ""), nil)
	require.NoError(t, err)
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			assert.NoError(t, r.Reload())
			assert.NoError(t, r.Add(value(fmt.Sprint("c", i), nil)))
			_, ok := r.Resolve("crm", "grid")
			assert.True(t, ok)
		})
	}
	wg.Wait()
	assert.Len(t, r.Channels(), 9)
}

func TestLookupsDoNotAllocate(t *testing.T) {
	r, err := New([]Channel{value("c", func(c *Channel) { c.Rollout = &Rollout{Percent: new(50.0)} })}, nil)
	require.NoError(t, err)
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		r.Channel("c")
		r.Resolve("c", "app")
		r.Available("c", "p")
	}))
}

func TestRollout(t *testing.T) {
	flag := func(name, principal string) bool { return name == "on" && principal == "p" }
	for rollout, want := range map[string]bool{
		"{}": true, "{enabled: true}": true, "{enabled: false, allow: [p]}": false,
		"{flag: on}": true, "{flag: unset}": false, "{flag: unset, allow: [p]}": false,
		"{allow: [p]}": true, "{allow: [q]}": false, "{allow: []}": false, "{allow: }": false,
		"{percent: 0}": false, "{percent: 100}": true, "{percent: 0, allow: [p]}": true,
	} {
		r, err := Load(files("c.yaml", clean+"rollout: "+rollout, "grid.html", ""), &Options{Flag: flag})
		require.NoError(t, err)
		assert.Equal(t, want, r.Available("crm", "p"), rollout)
		assert.False(t, r.Available("missing", "p"))
	}
	assert.False(t, (&Rollout{Flag: "on"}).admits("crm", "p", nil))
}

func TestPercentageIsStableAndEven(t *testing.T) {
	// printf 'crm\0p' | sha256sum
	assert.InDelta(t, float64(0x9d461359)/(1<<32)*100, percentile("crm", "p"), 1e-9)
	inOne, inBoth := 0, 0
	for i := range 10000 {
		if p := fmt.Sprint("p", i); percentile("a", p) < 30 {
			inOne++
			if percentile("b", p) < 30 {
				inBoth++
			}
		}
	}
	assert.InDelta(t, 3000, inOne, 150)
	assert.InDelta(t, 900, inBoth, 100)
}

func TestToolPermissions(t *testing.T) {
	app := func(tool *ToolCall, viewTools []string) *Resolved {
		return resolveValue(t, func(c *Channel) {
			c.Servers, c.Tools = []string{"a", "b"}, []string{"list_*", "a/show"}
			c.Apps[0].Tool, c.Apps[0].ViewTools = tool, viewTools
		})
	}
	allowed := func(allows func(server, tool string) bool) (list []string) {
		for _, name := range []string{"a/list_x", "b/list_x", "c/list_x", "a/show", "b/show", "a/delete"} {
			if allows(splitTool(name)) {
				list = append(list, name)
			}
		}
		return list
	}
	assert.Equal(t, []string{"a/list_x", "b/list_x", "a/show"}, allowed(app(nil, nil).Channel.AllowsTool))
	assert.Empty(t, allowed(app(nil, nil).AllowsViewTool))
	assert.Equal(t, []string{"b/list_x"}, allowed(app(nil, []string{"b/*"}).AllowsViewTool))
	assert.Equal(t, []string{"a/list_x", "a/show"}, allowed(app(&ToolCall{Name: "a/show"}, nil).AllowsViewTool))
	assert.Equal(t, []string{"a/list_x"}, allowed(app(&ToolCall{Name: "a/show"}, []string{"list_x"}).AllowsViewTool))
	assert.Empty(t, allowed((&Channel{}).AllowsTool))
	assert.Empty(t, allowed((&Channel{Servers: []string{"a"}, Tools: []string{}}).AllowsTool))
}

func TestLaunchAppNeedsNoTypeOrIntake(t *testing.T) {
	app := resolveValue(t, func(c *Channel) {
		c.Servers, c.Apps[0].Type, c.Apps[0].Tool = []string{"s"}, "", &ToolCall{Name: "show"}
	})
	assert.Equal(t, View{Tool: &ToolCall{Server: "s", Name: "show"}}, app.View)
	assert.Nil(t, app.Schema)
	assert.Nil(t, app.Intake)
	assert.NotContains(t, app.SystemPrompt(nil), "APP_DATA")
}

func TestOwnSchemaAndMarkersReachThePrompt(t *testing.T) {
	const doc = `{"type":"object","required":["score"],"properties":{"score":{"type":"number"}}}`
	compiled, err := schema.Compile([]byte(doc))
	require.NoError(t, err)
	for _, given := range []any{compiled, json.RawMessage(doc), []byte(doc), "score.json"} {
		app := resolveValue(t, func(c *Channel) {
			in, err := intake.Default("data-grid")
			require.NoError(t, err)
			c.FS, c.Apps[0].Schema, c.Apps[0].Markers, c.Apps[0].Intake = files("score.json", doc), given, "workflow", &in
		})
		assert.Equal(t, appdata.WorkflowMarkers(), app.Markers)
		assert.Contains(t, app.Addon, "score")
		assert.NotContains(t, app.SystemPrompt(nil), "APP_DATA")
		_, err = app.Schema.Read(`<!--WORKFLOW_JSON:{"score":1}:END_WORKFLOW-->`)
		assert.NoError(t, err)
	}
}

func TestServePrompts(t *testing.T) {
	fsys := files("c.yaml", clean, "grid.html", "")
	r, err := Load(fsys, nil)
	require.NoError(t, err)
	server := mcp.NewServer(&mcp.Implementation{Name: "s"}, nil)
	r.ServePrompts(server)
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	_, err = server.Connect(t.Context(), serverEnd, nil)
	require.NoError(t, err)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "c"}, nil).Connect(t.Context(), clientEnd, nil)
	require.NoError(t, err)
	defer session.Close()
	names := func() (list []string) {
		for p, err := range session.Prompts(t.Context(), nil) {
			require.NoError(t, err)
			list = append(list, p.Name)
		}
		return list
	}
	get := func(answer string) (*mcp.GetPromptResult, error) {
		return session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "crm/grid", Arguments: map[string]string{"answer": answer}})
	}

	require.NoError(t, r.Add(value("open", nil), value("beta", func(c *Channel) { c.Rollout = &Rollout{Percent: new(99.9)} })))
	assert.Equal(t, []string{"crm/grid", "open/app"}, names())
	got, err := get(" leads ")
	require.NoError(t, err)
	app, _ := r.Resolve("crm", "grid")
	require.Len(t, got.Messages, 2)
	assert.Equal(t, app.SystemPrompt(nil), got.Messages[0].Content.(*mcp.TextContent).Text)
	assert.Equal(t, "leads", got.Messages[1].Content.(*mcp.TextContent).Text)
	_, err = get(strings.Repeat("x", intake.MaxAnswerBytes+1))
	assert.ErrorContains(t, err, "longer")

	delete(fsys, "c.yaml")
	require.NoError(t, r.Reload())
	assert.Equal(t, []string{"open/app"}, names())
}
