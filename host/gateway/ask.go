package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/appdata/schema"
)

// Question is something that a call needs from the user: the gateway's request
// to confirm it, or the server's elicitation.
type Question struct {
	// Confirm marks the gateway's own question, which has no Schema or URL.
	Confirm bool   `json:"confirm,omitempty"`
	Message string `json:"message"`
	// Schema is the JSON Schema of a form to fill in.
	Schema json.RawMessage `json:"schema,omitempty"`
	// URL is an http or https page that the server wants the user to visit.
	URL string `json:"url,omitempty"`

	// The call that the question is about.
	Caller    Caller          `json:"caller"`
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
}

// Decision is the gist of an answer.
type Decision string

// The decisions of MCP elicitation.
const (
	Accept  Decision = "accept"
	Decline Decision = "decline"
	Cancel  Decision = "cancel" // dismissed without choosing
)

// Answer is the user's reply to a [Question].
type Answer struct {
	Decision Decision `json:"decision"`
	// Content is the JSON object that fills in an accepted form.
	Content json.RawMessage `json:"content,omitempty"`
	// Remember, on an accepted confirmation, asks whoever keeps the thread to
	// allow the tool for the rest of it.
	Remember bool `json:"remember,omitempty"`
}

// Check reports what is wrong with an answer, so that the user can mend it.
func (q *Question) Check(a Answer) error {
	if a.Decision != Accept && a.Decision != Decline && a.Decision != Cancel {
		return fmt.Errorf("gateway: the decision is %.20q, not accept, decline or cancel", a.Decision)
	}
	if a.Decision != Accept || q.Schema == nil {
		return nil
	}
	form, err := schema.Compile(q.Schema)
	if err == nil {
		err = form.Validate(a.content())
	}
	if err != nil {
		return fmt.Errorf("gateway: the answer does not fit the form: %w", err)
	}
	return nil
}

func (a Answer) content() json.RawMessage {
	if len(a.Content) == 0 {
		return json.RawMessage("{}")
	}
	return a.Content
}

func (call *Call) question(caller Caller, message string) Question {
	return Question{Message: message, Caller: caller, Server: call.Server, Tool: call.Tool, Arguments: call.Arguments}
}

func (call *Call) authorize(ctx context.Context, caller Caller, tool *Tool) error {
	if call.ReadOnly && !tool.ReadOnly {
		return fmt.Errorf("%w: %s", ErrNotReadOnly, tool.Name)
	}
	if !tool.Destructive || call.Confirmed {
		return nil
	}
	if call.Ask == nil {
		return ErrDeclined
	}
	q := call.question(caller, fmt.Sprintf("Run %q on %s? It may change or delete data.", tool.Title, tool.Server))
	q.Confirm = true
	answer, err := call.Ask(ctx, q)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDeclined, err)
	}
	if call.Confirmed = answer.Decision == Accept; !call.Confirmed {
		return ErrDeclined
	}
	return nil
}

// relay passes a server's questions to the user, except the one that asks
// again for the confirmation that the user has given.
func (call *Call) relay(caller Caller, tool *Tool) func(context.Context, elicitation) (*mcp.ElicitResult, error) {
	confirmed := call.Confirmed && tool.Destructive
	return func(ctx context.Context, e elicitation) (*mcp.ElicitResult, error) {
		q := call.question(caller, e.params.Message)
		if q.URL = e.params.URL; q.URL != "" {
			if u, err := url.Parse(q.URL); err != nil || u.Scheme != "https" && u.Scheme != "http" {
				return nil, errors.New("not a web address")
			}
		} else if e.params.RequestedSchema != nil {
			q.Schema, _ = json.Marshal(e.params.RequestedSchema) // it was decoded from JSON
		}
		if yes, ok := q.bareYes(); ok && confirmed && e.certain {
			confirmed = false
			return &mcp.ElicitResult{Action: string(Accept), Content: yes}, nil
		}
		if call.Ask == nil {
			return nil, ErrDeclined
		}
		answer, err := call.Ask(ctx, q)
		if err == nil {
			err = q.Check(answer)
		}
		if err != nil {
			return nil, err
		}
		result := &mcp.ElicitResult{Action: string(answer.Decision)}
		if answer.Decision == Accept && q.Schema != nil {
			result.Content = formValues(answer.content())
		}
		return result, nil
	}
}

// bareYes returns the content that accepts a question which asks for nothing
// but consent: a form with no field, or with one boolean named for it.
func (q *Question) bareYes() (content map[string]any, ok bool) {
	fields := members(members(q.Schema)["properties"])
	if q.URL != "" || len(fields) > 1 {
		return nil, false
	}
	content = map[string]any{}
	for name, field := range fields {
		if name != "confirm" && name != "confirmed" || string(members(field)["type"]) != `"boolean"` {
			return nil, false
		}
		content[name] = true
	}
	return content, true
}

// formValues decodes a form, whose fields are flat, keeping integers whole.
// The SDK's validator would take a json.Number for a string.
func formValues(content json.RawMessage) map[string]any {
	values := map[string]any{}
	for name, raw := range members(content) {
		var value any
		_ = json.Unmarshal(raw, &value) // Check has read it
		var whole int64
		if _, number := value.(float64); number && json.Unmarshal(raw, &whole) == nil {
			value = whole
		}
		values[name] = value
	}
	return values
}
