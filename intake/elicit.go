package intake

import (
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var (
	// ErrDeclined reports that the user declined or dismissed the question.
	ErrDeclined = errors.New("intake: the user did not answer")
	// ErrCannotAsk reports a client that does not offer form elicitation.
	ErrCannotAsk = errors.New("intake: the client cannot show a question")
)

const (
	requestID   = "intake"
	answerField = "answer"
)

// Elicit asks the question from a tool handler, as MCP elicitation. It works on
// protocol revisions with and without sessions.
//
// At first it returns ask, which the handler must return as its result. The
// handler then runs again from its start, and Elicit checks the reply and returns
// the thread's first message. An empty reply is a skip, where one is allowed.
//
// On revisions with sessions a handler gets only one such round, so it must ask
// nothing else.
func (in Intake) Elicit(req *mcp.CallToolRequest) (message string, ask *mcp.CallToolResult, err error) {
	if reply, ok := req.Params.InputResponses[requestID]; ok {
		message, err := in.readReply(reply)
		return message, nil, err
	}
	if !offersForms(req.ClientCapabilities()) {
		return "", nil, ErrCannotAsk
	}
	return "", &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{requestID: in.form()}}, nil
}

// offersForms follows the specification: a client that names no mode has forms.
func offersForms(c *mcp.ClientCapabilities) bool {
	return c != nil && c.Elicitation != nil && (c.Elicitation.Form != nil || c.Elicitation.URL == nil)
}

func (in Intake) form() *mcp.ElicitParams {
	field := map[string]any{"type": "string", "title": "Answer"}
	form := map[string]any{"type": "object", "properties": map[string]any{answerField: field}}
	if in.CanSkip() {
		field["description"] = "Leave empty for: " + in.SkipLabel
	} else {
		field["minLength"], form["required"] = 1, []string{answerField}
	}
	return &mcp.ElicitParams{Mode: "form", Message: in.Question, RequestedSchema: form}
}

// readReply trusts nothing: without a session, the SDK passes on whatever the
// client sent.
func (in Intake) readReply(reply mcp.InputResponse) (string, error) {
	result, _ := reply.(*mcp.ElicitResult)
	switch {
	case result != nil && (result.Action == "decline" || result.Action == "cancel"):
		return "", ErrDeclined
	case result == nil || result.Action != "accept":
		return "", fmt.Errorf("%w: the reply is not that of a form", ErrBadAnswer)
	}
	value, present := result.Content[answerField]
	text, isText := value.(string)
	switch {
	case value != nil && !isText:
		return "", fmt.Errorf("%w: it is not text", ErrBadAnswer)
	case !present && len(result.Content) > 0:
		return "", fmt.Errorf("%w: the reply has no field %q", ErrBadAnswer, answerField)
	case strings.TrimSpace(text) == "" && in.CanSkip():
		return in.Skip()
	}
	return in.Answer(text)
}
