package main

import (
	"context"
	"encoding/json"
	"fmt"
	"go/build"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/channel/routing"
	"github.com/appweft/appweft/examples/channels"
	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/thread"
)

func (c client) navigate(id, app string, params any) string {
	c.t.Helper()
	action := map[string]any{"action": "navigate", "payload": map[string]any{"app": app, "params": params}}
	return must[struct{ Navigate host.NavigateEvent }](c, "POST", "threads/"+id+"/actions", action).Navigate.Thread.ID
}

func TestLifeOfAThread(t *testing.T) {
	conf := scripted(t)
	c, _, stop := serve(t, conf)
	id := c.create("crm", "")
	assert.Equal(t, "All contacts", must[view](c, "GET", "threads/"+id, nil).Intake.SkipLabel)
	assert.Len(t, c.turn(id, "skip", nil).rows(), 12)

	v := c.say(id, "Only the leads")
	assert.Len(t, v.rows(), 5)
	assert.Equal(t, thread.OriginTool, v.Data.Origin)

	var texts, partials int
	done, err := c.events(id, func(kind string, data []byte) bool {
		var e host.DataEvent
		if kind == "text" {
			texts++
		} else if kind == "data" && assert.NoError(t, json.Unmarshal(data, &e)) && e.Partial {
			partials++
		}
		return e.Revision == 0
	})
	require.NoError(t, err)
	v = c.say(id, "Top 3 by value")
	<-done
	assert.Greater(t, min(texts, partials), 1)
	assert.Equal(t, thread.OriginModel, v.Data.Origin)
	require.Len(t, v.rows(), 3)
	assert.Equal(t, "Kestrel Air", v.rows()[0]["name"])
	assert.NotContains(t, v.reply(), "APP_DATA")
	assert.Len(t, c.say(id, "Top 2").rows(), 2, "it refines its own block")

	card := c.navigate(id, "contact", map[string]any{"id": v.rows()[0]["id"]})
	assert.Contains(t, string(c.turn(card, "start", nil).Data.Value), "Crew scheduling")
	assert.Contains(t, string(c.say(card, "Mark them as a customer").Data.Value), `"status":"customer"`)
	assert.Contains(t, string(c.say(card, "Show the deals").Data.Value), `"name":"Kestrel Air"`, "the card stays")

	assert.Contains(t, c.say(id, "Delete Lumen Studios", gateway.Decline).reply(), "left it")
	before := c.say(id, "Delete Lumen Studios", gateway.Accept)
	assert.Contains(t, before.reply(), "Deleted Lumen Studios")
	assert.Len(t, before.rows(), 11)

	stop()
	c, _, _ = serve(t, conf)
	after := must[view](c, "GET", "threads/"+id, nil)
	assert.Equal(t, before.Messages, after.Messages)
	assert.Equal(t, before.Data, after.Data)
	assert.Len(t, c.turn(id, "refresh", nil).rows(), 11)

	must[any](c, "DELETE", "threads/"+id, nil)
	left := must[[]thread.Thread](c, "GET", "threads", nil)
	require.Len(t, left, 1)
	assert.Equal(t, card, left[0].ID)
}

func TestEveryAppOpens(t *testing.T) {
	c, _, _ := serve(t, scripted(t))
	page, err := c.request("GET", "", nil)
	require.NoError(t, err)
	html, _ := io.ReadAll(page)
	page.Close()
	assert.Contains(t, string(html), "scripted model")

	answers := map[string]string{"contact": "Cedar Foods", "builder": "When a lead arrives, email it", "sales": "This year", "runs": "All runs"}
	listed := must[[]channel.Channel](c, "GET", "channels", nil)
	require.Len(t, listed, 5)
	for _, ch := range listed {
		for _, app := range ch.Apps {
			id := c.create(ch.ID, app.ID)
			assert.NotEmpty(t, must[host.View](c, "GET", "threads/"+id+"/view", nil).HTML)
			v := c.turn(id, "start", nil)
			switch {
			case v.Intake == nil:
			case v.Intake.SkipLabel != "":
				v = c.turn(id, "skip", nil)
			case app.ID == "post-detail":
				v = c.say(id, c.turn(c.create("agenda", "posts"), "start", nil).rows()[0]["id"].(string))
			default:
				v = c.say(id, answers[app.ID])
			}
			require.NotNil(t, v.Data, "%s/%s", ch.ID, app.ID)
			assert.NotEmpty(t, v.Data.Value, "%s/%s", ch.ID, app.ID)
		}
	}
}

// The script and the servers must do what the channels' own fixtures expect.
func TestScriptFollowsTheFixtures(t *testing.T) {
	c, _, _ := serve(t, scripted(t))
	suites, err := routing.Load(channels.FS)
	require.NoError(t, err)
	for _, suite := range suites {
		for _, f := range suite.Fixtures {
			id := c.create(suite.Service, "")
			must[any](c, "POST", "threads/"+id+"/messages", messageBody(f.Message))
			v, _, err := c.settle(id, gateway.Decline)
			require.NoError(t, err)
			var calls []thread.Call
			for _, msg := range v.Messages {
				calls = append(calls, msg.Calls...)
				if msg.IsError {
					require.Contains(t, msg.Text, "did not confirm", f.Message)
					f.Calls = f.Calls[:len(calls)]
				}
			}
			if len(f.Calls) == 0 {
				assert.Empty(t, calls, f.Message)
			}
			require.GreaterOrEqual(t, len(calls), len(f.Calls), f.Message)
			for i, want := range f.Calls {
				var got map[string]any
				require.NoError(t, json.Unmarshal(calls[i].Arguments, &got))
				assert.Equal(t, want.Tool, calls[i].Tool.Name, f.Message)
				assert.Subset(t, got, want.Args, f.Message)
			}
		}
	}
}

func TestBuilder(t *testing.T) {
	c, _, _ := serve(t, scripted(t))
	id := c.create("automations", "builder")
	assert.Contains(t, c.say(id, "When a deal is won, if it is over $10,000, email the team and create an invoice").reply(), "4 steps")
	assert.Contains(t, string(c.say(id, "Add a step to post in the chat").Data.Value), `{"id":5,"name":"Post in the chat","type":"action"}`)
	assert.Contains(t, c.say(id, "Save it as Big wins").reply(), "Big wins (w-6) is paused and has 5 steps")
	assert.Contains(t, c.say(id, "Turn it on").reply(), "is active")
	assert.Len(t, c.turn(c.create("automations", "workflows"), "skip", nil).rows(), 6)
}

func TestPublishingAsksOnce(t *testing.T) {
	c, _, _ := serve(t, scripted(t))
	posts := c.create("agenda", "posts")
	post := c.navigate(posts, "post-detail", map[string]any{"id": c.say(posts, "Show the drafts").rows()[0]["id"]})
	c.turn(post, "start", nil)
	assert.Contains(t, string(c.say(post, "Publish this post", gateway.Accept).Data.Value), `"status":"published"`)
}

func TestTriageHandsBack(t *testing.T) {
	c, _, _ := serve(t, scripted(t))
	id := c.create("triage", "")
	var board struct{ Signals []struct{ ID, Title string } }
	require.NoError(t, json.Unmarshal(c.turn(id, "start", nil).Data.Value, &board))
	kept := board.Signals[0]
	c.turn(id, "actions", map[string]any{"action": "tool_call", "payload": map[string]any{
		"tool": "record_decision", "arguments": map[string]string{"signal_id": kept.ID, "decision": "keep"},
	}})
	reply := c.say(id, "Draft a briefing").reply()
	assert.Contains(t, reply, kept.Title)
	assert.NotContains(t, reply, board.Signals[1].Title)
}

func TestOutsideServers(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "for the model only")
	remote := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return outsideServer() }, nil))
	t.Cleanup(remote.Close)
	c, _, _ := serve(t, scripted(t, "local="+outsideCommand(t), remote.URL+"/?a=b"))
	listed := must[[]channel.Channel](c, "GET", "channels", nil)[5:]
	require.Len(t, listed, 2)
	assert.Equal(t, "Outside server", listed[0].Name)
	assert.Contains(t, c.say(c.create("local", ""), "call process").reply(), "key=.")
	assert.Contains(t, c.say(c.create(listed[1].ID, ""), "call process {}").reply(), fmt.Sprint("pid=", os.Getpid()))
}

func TestACopyCanImportEverything(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	require.NoError(t, err)
	for _, path := range slices.Concat(pkg.Imports, pkg.TestImports) {
		assert.NotContains(t, path, "/internal")
	}
}

func TestBadFlags(t *testing.T) {
	for want, edit := range map[string]func(*config){
		"not a loopback address":      func(c *config) { c.addr = "0.0.0.0:0" },
		"missing port":                func(c *config) { c.addr = "8080" },
		"neither a URL nor a command": func(c *config) { c.outside = []string{" "} },
		"executable file not found":   func(c *config) { c.outside = []string{"no-such-program --stdio"} },
		`two servers are named "crm"`: func(c *config) { c.outside = []string{"crm=" + outsideCommand(t)} },
	} {
		c := scripted(t)
		c.addr = ":0"
		edit(&c)
		ctx, cancel := context.WithCancel(t.Context())
		assert.ErrorContains(t, run(ctx, c, cancelOnWrite(cancel)), want)
		cancel()
	}
}

// cancelOnWrite stops a workspace that should not have started.
type cancelOnWrite func()

func (cancel cancelOnWrite) Write(p []byte) (int, error) { cancel(); return len(p), nil }

func TestEnvironmentPicksTheModel(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var req struct{ Model string }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&req))
		w.Header().Set("Content-Type", "text/event-stream")
		if strings.HasSuffix(r.URL.Path, "/messages") {
			fmt.Fprintf(w, "event: content_block_start\ndata: "+`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Anthropic %s"}}`+"\n\n"+
				"event: message_delta\ndata: "+`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`+"\n\n", req.Model)
			return
		}
		fmt.Fprintf(w, "data: "+`{"choices":[{"index":0,"delta":{"content":"OpenAI %s"},"finish_reason":"stop"}]}`+"\n\n", req.Model)
	}))
	t.Cleanup(provider.Close)
	for want, env := range map[string]map[string]string{
		"I am a scripted model": {},
		"Anthropic claude":      {"ANTHROPIC_API_KEY": "key"},
		"Anthropic chosen":      {"ANTHROPIC_API_KEY": "key", "ANTHROPIC_MODEL": "chosen"},
		"OpenAI keyed":          {"OPENAI_API_KEY": "key", "OPENAI_BASE_URL": provider.URL, "OPENAI_MODEL": "keyed"},
		"OpenAI local":          {"ANTHROPIC_API_KEY": "key", "OPENAI_BASE_URL": provider.URL, "OPENAI_MODEL": "local"},
	} {
		for _, name := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_MODEL", "OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL"} {
			t.Setenv(name, env[name])
		}
		t.Setenv("ANTHROPIC_BASE_URL", provider.URL)
		conf := scripted(t)
		conf.scripted = false
		c, _, stop := serve(t, conf)
		assert.Contains(t, c.say(c.create("crm", ""), "Hello").reply(), want)
		stop()
	}
}
