package host

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/appweft/appweft/appdata"
	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/internal/wire"
)

// misfit says why a result is not data for the app. A server's view takes the
// results of the tools that name it; any other takes what passes its schema.
func (t *turn) misfit(res *gateway.Result) error {
	switch launch := t.app.View.Tool; {
	case res.IsError:
		return fmt.Errorf("%s failed: %s", res.Tool.Title, res.Text)
	case launch != nil && isOwnTool(t.app, idOf(res.Tool)):
		return nil
	case launch != nil:
		if res.Tool.Server == launch.Server && res.Tool.ViewURI != "" {
			if own, err := t.describeOwnTool(); err == nil && own.ViewURI == res.Tool.ViewURI {
				return nil
			}
		}
	case res.Structured == nil, !isOwnTool(t.app, idOf(res.Tool)) && t.meantForAnother(res):
	case t.app.Schema != nil:
		if err := t.app.Schema.Validate(res.Structured); err != nil {
			return fmt.Errorf("the result of %s does not fit the app: %w", res.Tool.Title, err)
		}
		return nil
	case isOwnTool(t.app, idOf(res.Tool)):
		return nil
	}
	return fmt.Errorf("%s returned no data for this app", res.Tool.Title)
}

// meantForAnother catches data that passes the app's schema by accident. A
// calendar passes for a timeline, and anything with a title for a detail card.
func (t *turn) meantForAnother(res *gateway.Result) bool {
	if t.app.App.Schema != nil {
		return false // the integrator's own schema decides
	}
	for _, other := range t.app.Channel.Apps {
		if feed := other.DataTool; feed != nil && other.Type != t.app.App.Type && idOf(res.Tool) == (thread.Tool{Server: feed.Server, Name: feed.Name}) {
			return true
		}
	}
	return t.app.App.Type == "detail-card" && slices.ContainsFunc(schema.Names(), func(name string) bool {
		s, _ := schema.Builtin(name) // the name is known
		return name != "detail-card" && s.Validate(res.Structured) == nil
	})
}

func toolData(call thread.Call, res *gateway.Result) *thread.Data {
	rest := members(res.JSON)
	delete(rest, "structuredContent")
	call.Arguments = objectOrEmpty(call.Arguments)
	return &thread.Data{Value: res.Structured, Origin: thread.OriginTool, Call: &call, Result: encode(rest)}
}

// dataEvent presents data, which may be nil, to the app's view.
func (t *turn) dataEvent(data *thread.Data, partial bool, problem string) DataEvent {
	data = cmp.Or(data, &thread.Data{})
	e := DataEvent{Value: data.Value, Origin: data.Origin, Revision: data.Revision, Partial: partial, Problem: problem}
	if e.Input = objectOrEmpty(t.thread.Params); data.Call != nil {
		e.Input = objectOrEmpty(data.Call.Arguments)
	}
	result := members(data.Result)
	meta := members(result["_meta"])
	var hints wire.View
	_ = json.Unmarshal(meta[wire.ViewKey], &hints) // a server need not give any
	if t.app.View.Tool == nil {
		t.narrow(&hints)
	}
	hints.Open = cmp.Or(t.app.App.Opens, hints.Open)
	hints.Origin, hints.Partial, hints.Problem = string(data.Origin), partial, problem
	meta[wire.ViewKey] = encode(hints)
	if result["_meta"] = encode(meta); result["content"] == nil {
		result["content"] = json.RawMessage("[]")
	}
	e.Result = encode(result)
	return e
}

// narrow offers a view that no server served just the tools that it may call.
func (t *turn) narrow(hints *wire.View) {
	if t.viewTools == nil && len(t.app.App.ViewTools) > 0 {
		tools, _ := t.h.gateway.Tools(t.ctx, t.scope(gateway.View)) // one that is down offers none
		t.viewTools = []string{}
		for _, tool := range tools {
			if findTool(tools, tool.Name).Server != "" {
				t.viewTools = append(t.viewTools, tool.Name)
			} else {
				t.viewTools = append(t.viewTools, tool.Server+"/"+tool.Name)
			}
		}
	}
	hints.Tools = t.viewTools
	for _, name := range []*string{&hints.Submit, &hints.Refresh} {
		if !slices.Contains(hints.Tools, *name) {
			*name = ""
		}
	}
	hints.Actions = slices.DeleteFunc(hints.Actions, func(a wire.Action) bool { return !slices.Contains(hints.Tools, a.Tool) })
}

// parserOf returns the parser for the markers that the app's prompt teaches.
func parserOf(app *channel.Resolved) *appdata.Parser {
	if app.Schema != nil {
		return app.Schema.Parser()
	}
	parser, _ := appdata.New(nil) // the defaults are valid
	return parser
}

// members splits a JSON object without decoding its values. Anything else has
// no members. The map is never nil.
func members(object json.RawMessage) map[string]json.RawMessage {
	var byKey map[string]json.RawMessage
	if len(object) == 0 || json.Unmarshal(object, &byKey) != nil || byKey == nil {
		return map[string]json.RawMessage{}
	}
	return byKey
}

// encode marshals what cannot fail: plain structs, and values that were decoded.
func encode(v any) json.RawMessage {
	encoded, _ := json.Marshal(v)
	return encoded
}
