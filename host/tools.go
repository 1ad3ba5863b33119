package host

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/internal/naming"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/thread"
)

// maxCalls is how many of one reply's calls run.
const maxCalls = 64

// toolbox gives each tool of a scope a name of its own that providers accept.
type toolbox struct {
	offered []llm.Tool
	byName  map[string]*gateway.Tool
	names   map[thread.Tool]string
}

func newToolbox(tools []*gateway.Tool) toolbox {
	ids := make([]thread.Tool, len(tools))
	for i, tool := range tools {
		ids[i] = idOf(tool)
	}
	box := toolbox{byName: map[string]*gateway.Tool{}, names: map[thread.Tool]string{}}
	for i, name := range naming.Assign(ids) {
		tool := tools[i]
		box.byName[name], box.names[idOf(tool)] = tool, name
		box.offered = append(box.offered, llm.Tool{Name: name, Description: tool.Description, InputSchema: tool.InputSchema})
	}
	return box
}

func idOf(tool *gateway.Tool) thread.Tool { return thread.Tool{Server: tool.Server, Name: tool.Name} }

// modelCall returns a stored call under the name that its tool has now. A tool
// that is gone must not pass for another server's namesake.
func (b toolbox) modelCall(call thread.Call) llm.Call {
	name, ok := b.names[call.Tool]
	if !ok {
		if name = call.Tool.Name; !naming.Fits(name) || b.byName[name] != nil {
			name = naming.Hashed(call.Tool)
		}
	}
	return llm.Call{ID: call.ID, Name: name, Arguments: objectOrEmpty(call.Arguments)}
}

func isObject(value []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(value), []byte("{")) && json.Valid(value)
}

func objectOrEmpty(value json.RawMessage) json.RawMessage {
	if isObject(value) {
		return value
	}
	return json.RawMessage("{}")
}

func (t *turn) scope(caller gateway.Caller) gateway.Scope {
	scope := gateway.Scope{Principal: t.principal, Caller: caller, Servers: t.app.Channel.Servers, Allows: t.app.Channel.AllowsTool}
	switch caller {
	case gateway.View:
		if scope.Allows = t.app.AllowsViewTool; t.app.View.Tool != nil {
			scope.ViewServer = t.app.View.Tool.Server
		}
	case gateway.Host:
		own := ownTool(t.app)
		scope.Servers = []string{own.Server}
		scope.Allows = func(_, tool string) bool { return tool == own.Name }
	}
	return scope
}

// modelTools goes on without the servers that are down.
func (t *turn) modelTools() toolbox {
	tools, err := t.h.gateway.Tools(t.ctx, t.scope(gateway.Model))
	if err != nil && t.ctx.Err() == nil {
		t.emit(WarningEvent{"Some tools are missing: " + err.Error()})
	}
	return newToolbox(tools)
}

// call sends a call through the gateway, with this turn to ask the user.
func (t *turn) call(caller gateway.Caller, call thread.Call, readOnly bool) (*gateway.Result, error) {
	return t.h.gateway.Call(t.ctx, t.scope(caller), gateway.Call{
		Server: call.Tool.Server, Tool: call.Tool.Name, Arguments: call.Arguments,
		ReadOnly:  readOnly,
		Confirmed: slices.Contains(t.thread.Allowed, call.Tool),
		Ask:       t.ask,
	})
}

// callTools runs a reply's calls in order. They are stored before they run, so
// that a crash leaves a trace, and each gets a result even after a cancellation.
func (c *conversation) callTools(r reply) error {
	msg := thread.Message{Role: thread.RoleAssistant, Text: r.visible}
	if len(r.Calls) > maxCalls {
		c.emit(WarningEvent{fmt.Sprintf("The assistant asked for %d tool calls at once; only the first %d run.", len(r.Calls), maxCalls)})
		r.Calls = r.Calls[:maxCalls]
	}
	written := slices.Clone(r.Calls)
	for i, asked := range written {
		call := thread.Call{ID: c.callID(asked.ID, r.Calls[:i]), Tool: thread.Tool{Name: asked.Name}, Arguments: objectOrEmpty(asked.Arguments)}
		if tool := c.tools.byName[asked.Name]; tool != nil {
			call.Tool = idOf(tool)
		}
		msg.Calls, r.Calls[i] = append(msg.Calls, call), c.tools.modelCall(call)
	}
	if err := c.store(nil, msg); err != nil {
		return err
	}
	c.req.Messages = append(c.req.Messages, r.Message)
	for i, call := range msg.Calls {
		call.Arguments = written[i].Arguments // the gateway refuses what is not an object
		result, data := c.callTool(call)
		if err := c.store(data, result); err != nil {
			return err
		}
		told := modelResult(result)
		if data != nil {
			c.toolData, c.partial = true, false
			told.Text += "\nThe app already shows this result. Answer in words, with no data block."
		} else if !result.IsError && c.outdates(call) {
			told.Text += "\nThe app still shows data from before this call. If it has changed, fetch it again."
		}
		c.req.Messages = append(c.req.Messages, told)
	}
	return c.ctx.Err()
}

// outdates reports whether a call may have changed what the app shows.
func (c *conversation) outdates(call thread.Call) bool {
	tool := c.tools.byName[c.tools.names[call.Tool]]
	return tool != nil && !tool.ReadOnly && c.thread.Data != nil
}

// callID keeps the model's ID for a call unless it is missing or taken.
func (c *conversation) callID(id string, siblings []llm.Call) string {
	same := func(call llm.Call) bool { return call.ID == id }
	if id == "" || slices.ContainsFunc(siblings, same) ||
		slices.ContainsFunc(c.req.Messages, func(msg llm.Message) bool { return msg.CallID == id }) {
		return "call_" + rand.Text()
	}
	return id
}

// callTool returns a call's result and, if it is for the app, its data.
func (c *conversation) callTool(call thread.Call) (thread.Message, *thread.Data) {
	msg := thread.Message{Role: thread.RoleTool, CallID: call.ID, IsError: true}
	if c.ctx.Err() != nil {
		msg.Text = "The turn was cancelled before this call was made."
		return msg, nil
	}
	res, err := c.call(gateway.Model, call, false)
	if err != nil {
		msg.Text = c.clipForModel(err.Error())
		return msg, nil
	}
	msg.Text, msg.IsError = c.clipForModel(textForModel(res)), res.IsError
	if c.misfit(res) != nil {
		return msg, nil
	}
	return msg, toolData(call, res)
}

// textForModel adds the structured content where the text leaves it out,
// unless the tool has a view, for which alone that is meant.
func textForModel(res *gateway.Result) string {
	if res.Structured == nil || res.Text != "" && (res.Tool.ViewURI != "" || json.Valid([]byte(res.Text))) {
		return cmp.Or(res.Text, "The tool returned nothing.")
	}
	return strings.TrimSpace(res.Text + "\n" + string(res.Structured))
}
