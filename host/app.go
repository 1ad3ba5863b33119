package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/intake"
	"github.com/appweft/appweft/internal/view"
)

// Target is an app to open.
type Target struct {
	Channel string `json:"channel"`
	// App is the channel's default app if it is empty.
	App string `json:"app,omitempty"`
	// Params is a JSON object that says what the app is to show, in place of
	// an answer to its intake.
	Params json.RawMessage `json:"params,omitempty"`
}

// Create makes a new thread for an app. Follow it with [Host.Start], or with
// [Host.Send] or [Host.Skip] to answer the app's intake.
func (h *Host) Create(ctx context.Context, principal string, target Target) (*thread.Thread, error) {
	t, err := h.resolve(principal, target)
	if err != nil {
		return nil, err
	}
	return h.threads.Create(ctx, t)
}

// Open returns the principal's latest active thread of an app with the same
// parameters, without its data, and creates one if there is none.
func (h *Host) Open(ctx context.Context, principal string, target Target) (*thread.Thread, error) {
	want, err := h.resolve(principal, target)
	if err != nil {
		return nil, err
	}
	unlock, err := h.opening.Lock(ctx, [2]string{principal, want.Channel})
	if err != nil {
		return nil, err
	}
	defer unlock()
	threads, err := h.threads.List(ctx, principal, thread.Filter{Channel: want.Channel, App: want.App})
	if err != nil {
		return nil, err
	}
	for _, t := range threads {
		if bytes.Equal(t.Params, want.Params) {
			return t, nil
		}
	}
	return h.threads.Create(ctx, want)
}

// resolve returns the thread that a target asks for. Its parameters have their
// keys in order, so that equal ones compare equal, and are nil if empty.
func (h *Host) resolve(principal string, target Target) (thread.Thread, error) {
	app, err := h.App(principal, target.Channel, target.App)
	if err != nil {
		return thread.Thread{}, err
	}
	t := thread.Thread{Principal: principal, Channel: app.Channel.ID, App: app.App.ID}
	var params map[string]json.RawMessage
	if len(target.Params) > 0 && json.Unmarshal(target.Params, &params) != nil {
		return t, fmt.Errorf("%w: the parameters are not a JSON object", ErrInvalid)
	}
	if len(params) > 0 {
		t.Params = encode(params)
	}
	return t, h.checkSize("the object of parameters", len(t.Params))
}

// State is what it takes to show a thread, besides its messages and its view.
type State struct {
	// Thread comes without its data.
	Thread *thread.Thread `json:"thread"`
	// Intake is the question that a new thread waits on, or nil. Its
	// SystemPromptAddon is left out.
	Intake *intake.Intake `json:"intake,omitempty"`
	// Data is what the app shows, or nil.
	Data *DataEvent `json:"data,omitempty"`
	// Questions are those that turns of this process wait on, oldest first.
	Questions []QuestionEvent `json:"questions,omitempty"`
}

// State returns the present state of a thread, without waiting for its turn.
func (h *Host) State(ctx context.Context, principal, id string) (*State, error) {
	t := &turn{h: h, principal: principal, id: id, ctx: ctx}
	if err := t.look(); err != nil {
		return nil, err
	}
	state := &State{Thread: t.thread}
	if awaitsIntake(t.thread, t.app) {
		state.Intake = new(*t.app.Intake)
		state.Intake.SystemPromptAddon = ""
	}
	if data := t.thread.Data; data != nil {
		state.Data, t.thread.Data = new(t.dataEvent(data, false, "")), nil
	}
	for _, q := range h.questions.find(principal, func(q *question) bool { return q.thread == id }) {
		state.Questions = append(state.Questions, q.QuestionEvent)
	}
	return state, nil
}

// View is the page that shows a thread's app. It is untrusted, and belongs in a
// sandbox on another origin.
type View struct {
	gateway.Page
	// PostMessage means that the page speaks plain postMessage and not MCP Apps.
	PostMessage bool `json:"postMessage,omitempty"`
	// Tool is the launch tool's entry in tools/list, if a server served the page.
	Tool json.RawMessage `json:"tool,omitempty"`
}

// View returns the page of a thread's app: its file, its launch tool's
// resource, or the built-in view of its type.
func (h *Host) View(ctx context.Context, principal, id string) (*View, error) {
	t := &turn{h: h, principal: principal, id: id, ctx: ctx}
	if err := t.look(); err != nil {
		return nil, err
	}
	v := &View{PostMessage: t.app.App.PostMessage}
	switch source := t.app.View; {
	case source.Tool != nil:
		tool, err := t.describeOwnTool()
		if err != nil {
			return nil, err
		}
		if tool.ViewURI == "" {
			return nil, fmt.Errorf("%w: the tool %q of %s has no view", ErrNotFound, tool.Name, tool.Server)
		}
		page, err := h.gateway.Page(ctx, principal, tool.Server, tool.ViewURI)
		if err != nil {
			return nil, err
		}
		v.Page, v.Tool = *page, tool.Definition
	case source.Builtin != "":
		var ok bool
		if v.HTML, ok = view.HTML(source.Builtin, ""); !ok {
			return nil, fmt.Errorf("%w: a built-in view of type %q", ErrNotFound, source.Builtin)
		}
	default:
		v.HTML = view.Inline(source.HTML, "")
	}
	return v, nil
}

// CallTool makes a view's tool call, and ends with a [ResultEvent]. It does not
// wait for a running turn, and the model does not learn of it. A result of the
// app's own tool also becomes the thread's data, unless a turn is running.
func (h *Host) CallTool(ctx context.Context, principal, id, name string, arguments json.RawMessage) Turn {
	return h.newTurn(ctx, principal, id, func(t *turn) error { return t.callForView(name, arguments) })
}

func (t *turn) callForView(name string, arguments json.RawMessage) error {
	if err := t.look(); err != nil {
		return err
	}
	call := thread.Call{Tool: thread.Tool{Name: name}, Arguments: arguments}
	if launch := t.app.View.Tool; launch != nil {
		call.Tool.Server = launch.Server
	} else {
		tools, err := t.h.gateway.Tools(t.ctx, t.scope(gateway.View))
		if err != nil {
			return err // the tool may be the missing server's, and not its namesake
		}
		call.Tool = findTool(tools, name)
	}
	res, err := t.call(gateway.View, call, false)
	if err != nil {
		return err
	}
	if isOwnTool(t.app, call.Tool) && t.misfit(res) == nil {
		t.keep(toolData(call, res))
	}
	t.emit(ResultEvent{res.JSON})
	return nil
}

// findTool takes a tool's name, or server/tool. A name that two servers have
// finds nothing.
func findTool(tools []*gateway.Tool, name string) thread.Tool {
	found, matches := thread.Tool{Name: name}, 0
	for _, tool := range tools {
		if name == tool.Name || name == tool.Server+"/"+tool.Name {
			found, matches = idOf(tool), matches+1
		}
	}
	if matches > 1 {
		return thread.Tool{Name: name}
	}
	return found
}

// keep stores data that the view fetched for itself, so that it is there after
// a reload. The view has its answer either way.
func (t *turn) keep(data *thread.Data) {
	lease, err := t.h.threads.TryLock(t.ctx, t.principal, t.id)
	if err == nil {
		if t.lease = lease; revisionOf(lease.Thread()) == revisionOf(t.thread) {
			_, err = lease.Append(data)
		}
		t.unlock()
	}
	if err != nil {
		t.h.opts.Logger.DebugContext(t.ctx, "not keeping a view's data", "thread", t.id, "error", err)
	}
}

func revisionOf(t *thread.Thread) int64 { return cmp.Or(t.Data, &thread.Data{}).Revision }

// ReadResource reads a resource for a view, from the server that served it.
func (h *Host) ReadResource(ctx context.Context, principal, id, uri string) (*mcp.ReadResourceResult, error) {
	_, app, err := h.open(ctx, principal, id)
	if err != nil {
		return nil, err
	}
	if app.View.Tool == nil {
		return nil, fmt.Errorf("%w: no server served this view, so it has no resources", ErrNotFound)
	}
	return h.gateway.ReadResource(ctx, principal, app.View.Tool.Server, uri)
}

// SetViewContext replaces what a view wants the model to know from the next
// turn on. The model gets it fenced, as untrusted text.
func (h *Host) SetViewContext(ctx context.Context, principal, id, text string) error {
	if err := h.checkSize("the view's context", len(text)); err != nil {
		return err
	}
	if _, _, err := h.open(ctx, principal, id); err != nil {
		return err
	}
	return h.threads.Update(ctx, principal, id, func(s *thread.Settings) { s.ViewContext = text })
}
