package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
)

// Action is a view's request in the form that plain postMessage gives it.
//
//	Action          Payload                  Like
//	navigate        app (or appId), params   Open, within the thread's channel
//	refresh                                  Refresh
//	tool_call       tool (or name),          CallTool
//	                arguments (or args)
//	message         text                     Send
//	model_context   text                     SetViewContext
type Action struct {
	Action  string          `json:"action"`
	Payload json.RawMessage `json:"payload,omitempty"`
}

type payload struct {
	App, AppID, Tool, Name, Text string
	Params, Arguments, Args      json.RawMessage
}

// Act carries out a view's action. An unknown one is a [WarningEvent].
func (h *Host) Act(ctx context.Context, principal, id string, action Action) Turn {
	return h.newTurn(ctx, principal, id, func(t *turn) error {
		var p payload
		var act func() error
		switch action.Action {
		case "navigate":
			act = func() error { return t.navigate(cmp.Or(p.App, p.AppID), p.Params) }
		case "refresh":
			act = t.refresh
		case "tool_call":
			act = func() error {
				if p.Arguments == nil {
					p.Arguments = p.Args
				}
				return t.callForView(cmp.Or(p.Tool, p.Name), p.Arguments)
			}
		case "message":
			act = func() error { return t.send(p.Text) }
		case "model_context":
			act = func() error { return h.SetViewContext(t.ctx, principal, id, p.Text) }
		default:
			err := t.look()
			if err == nil {
				t.emit(WarningEvent{fmt.Sprintf("The app asked for the unknown action %.60q.", action.Action)})
			}
			return err
		}
		if len(action.Payload) > 0 {
			if err := json.Unmarshal(action.Payload, &p); err != nil {
				return fmt.Errorf("%w: the payload of %s: %w", ErrInvalid, action.Action, err)
			}
		}
		return act()
	})
}

func (t *turn) navigate(app string, params json.RawMessage) error {
	if app == "" {
		return fmt.Errorf("%w: navigate needs an app", ErrInvalid)
	}
	if err := t.look(); err != nil {
		return err
	}
	next, err := t.h.Open(t.ctx, t.principal, Target{t.thread.Channel, app, params})
	if err == nil {
		t.emit(NavigateEvent{next})
	}
	return err
}
