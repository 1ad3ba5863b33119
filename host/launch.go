package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/thread"
)

// Refresh repeats the call that returned the app's data, or else calls the
// app's own tool, with no model. It makes only a call that is marked
// read-only, and otherwise fails with [ErrNoRefresh].
func (h *Host) Refresh(ctx context.Context, principal, id string) Turn {
	return h.newTurn(ctx, principal, id, (*turn).refresh)
}

func (t *turn) refresh() error {
	if err := t.lock(); err != nil {
		return err
	}
	err := ErrNoRefresh
	if data := t.thread.Data; data != nil && data.Call != nil {
		caller := gateway.Model
		if isOwnTool(t.app, data.Call.Tool) {
			caller = gateway.Host
		}
		err = t.fill(caller, *data.Call, true)
	}
	if ownTool(t.app) != nil && (errors.Is(err, ErrNoRefresh) || errors.Is(err, gateway.ErrNotReadOnly) || errors.Is(err, gateway.ErrNotAllowed)) {
		err = t.launch(true)
	}
	if errors.Is(err, gateway.ErrNotReadOnly) {
		return fmt.Errorf("%w: %w", ErrNoRefresh, err)
	}
	return err
}

// ownTool returns the tool that fills an app with no model, or nil.
func ownTool(app *channel.Resolved) *channel.ToolCall {
	if app.View.Tool != nil {
		return app.View.Tool
	}
	return app.App.DataTool
}

func isOwnTool(app *channel.Resolved, tool thread.Tool) bool {
	own := ownTool(app)
	return own != nil && tool == thread.Tool{Server: own.Server, Name: own.Name}
}

// describeOwnTool returns the server's description of the app's own tool.
func (t *turn) describeOwnTool() (*gateway.Tool, error) {
	tools, err := t.h.gateway.Tools(t.ctx, t.scope(gateway.Host))
	if err != nil {
		return nil, err
	}
	if len(tools) == 0 {
		own := ownTool(t.app)
		return nil, fmt.Errorf("%w: app %q needs the tool %q of %s", gateway.ErrNotAllowed, t.thread.App, own.Name, own.Server)
	}
	return tools[0], nil
}

// launch calls the app's own tool with the manifest's arguments, and over them
// those of the thread's parameters that the tool declares.
func (t *turn) launch(readOnly bool) error {
	tool, err := t.describeOwnTool()
	if err != nil {
		return err
	}
	arguments := map[string]any{}
	maps.Copy(arguments, ownTool(t.app).Arguments)
	declared := members(members(tool.InputSchema)["properties"])
	for name, value := range members(t.thread.Params) {
		if declared[name] != nil {
			arguments[name] = value
		}
	}
	encoded, err := json.Marshal(arguments)
	if err != nil {
		return fmt.Errorf("host: the arguments of app %q: %w", t.thread.App, err)
	}
	call := thread.Call{Tool: idOf(tool), Arguments: encoded}
	if readOnly || tool.ReadOnly {
		return t.fill(gateway.Host, call, readOnly)
	}
	return t.launchWrite(tool, call)
}

// launchWrite opens an app with a tool that may write. A launch that stored no
// data is tried again whenever the thread is shown, so it is noted before it is
// sent, and only the user can have it repeated.
func (t *turn) launchWrite(tool *gateway.Tool, call thread.Call) error {
	// Meet the quota now, and not with the result in hand.
	if err := t.store(nil); err != nil {
		return err
	}
	if t.thread.Launched {
		answer, err := t.ask(t.ctx, gateway.Question{
			Confirm: true, Caller: gateway.Host, Server: tool.Server, Tool: tool.Name, Arguments: call.Arguments,
			Message: fmt.Sprintf("Run %q on %s again? The last attempt did not open the app, but may have changed data.", tool.Title, tool.Server),
		})
		if err != nil || answer.Decision != gateway.Accept {
			return errors.Join(gateway.ErrDeclined, err)
		}
		t.thread.Allowed = append(slices.Clip(t.thread.Allowed), call.Tool) // for this turn
		return t.fill(gateway.Host, call, false)
	}
	note := func(launched bool) error {
		return t.h.threads.Update(t.ctx, t.principal, t.id, func(s *thread.Settings) { s.Launched = launched })
	}
	if err := note(true); err != nil {
		return err
	}
	err := t.fill(gateway.Host, call, false)
	if errors.Is(err, gateway.ErrDeclined) || errors.Is(err, gateway.ErrUnavailable) {
		_ = note(false) // it was not sent; at worst the user is asked needlessly
	}
	return err
}

// fill makes a call whose only purpose is to give the app its data.
func (t *turn) fill(caller gateway.Caller, call thread.Call, readOnly bool) error {
	res, err := t.call(caller, call, readOnly)
	if err != nil {
		return err
	}
	if err = t.misfit(res); err == nil {
		return t.store(toolData(call, res))
	}
	problem, _ := clip(err.Error(), 1000)
	data := t.thread.Data
	if data == nil && res.IsError {
		data = toolData(call, res) // a view learns of a failure from isError
		data.Value = nil
	}
	t.emit(t.dataEvent(data, false, problem))
	return nil
}
