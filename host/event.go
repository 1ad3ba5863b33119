package host

import (
	"encoding/json"
	"iter"

	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/thread"
)

// Turn is work on a thread, as a sequence of events. It runs while you range
// over it, once, on your goroutine; an error is its last element. Leaving the
// loop or cancelling the context stops it, and what was said so far is kept.
//
// To outlive a request, range over it in a goroutine, with a context from
// [context.WithoutCancel]. The body of the loop may call [Host.Answer], but must
// not wait for another turn on the same thread.
type Turn = iter.Seq2[Event, error]

// Event is one of the types of this package whose names end in Event. Each
// marshals to a JSON object, may be kept, and must not be modified.
type Event interface {
	// Kind is the type's name in lower case without "Event", such as "text".
	Kind() string
}

// MessageEvent says that a message is stored durably. An assistant's message
// replaces the text that was streamed since the previous MessageEvent, and its
// Calls start next; each is answered by a tool's message.
type MessageEvent struct {
	thread.Message
}

// TextEvent continues the assistant's visible reply.
type TextEvent struct {
	Text string `json:"text"`
}

// DataEvent replaces what the app shows. For an MCP Apps view, Input is the
// tool input, and the tool result is Result with Value as its structuredContent.
type DataEvent struct {
	// Value is empty if the app has no data.
	Value  json.RawMessage `json:"value,omitempty"`
	Origin thread.Origin   `json:"origin,omitempty"`
	// Revision is that of the stored data. Partial data has none.
	Revision int64 `json:"revision,omitempty"`
	// Partial marks data that is still being written, and is neither validated
	// nor stored. Unless the loop is left, a DataEvent without it follows.
	Partial bool `json:"partial,omitempty"`
	// Problem says why new data was not accepted. Value is then the old data.
	Problem string `json:"problem,omitempty"`
	// Input is the arguments of the call that returned the data, or else the
	// thread's parameters.
	Input json.RawMessage `json:"input"`
	// Result is an MCP tool result without structuredContent. Its _meta tells a
	// built-in view all of the above, and which tools it may call.
	Result json.RawMessage `json:"result"`
}

// QuestionEvent asks the user to confirm a call, or to answer its server. The
// turn waits for [Host.Answer].
type QuestionEvent struct {
	ID string `json:"id"`
	gateway.Question
}

// AnswerEvent says that a question is no longer open.
type AnswerEvent struct {
	ID string `json:"id"`
	// Decision is gateway.Cancel if nobody answered.
	Decision gateway.Decision `json:"decision"`
}

// ResultEvent is the answer to a view's tool call.
type ResultEvent struct {
	// Result is the whole MCP result, as the server wrote it.
	Result json.RawMessage `json:"result"`
}

// NavigateEvent asks to show another thread, and to [Host.Start] it.
type NavigateEvent struct {
	// Thread comes without its data.
	Thread *thread.Thread `json:"thread"`
}

// WarningEvent tells the user of something that did not stop the turn.
type WarningEvent struct {
	Message string `json:"message"`
}

// Kind implements [Event].
func (MessageEvent) Kind() string { return "message" }

// Kind implements [Event].
func (TextEvent) Kind() string { return "text" }

// Kind implements [Event].
func (DataEvent) Kind() string { return "data" }

// Kind implements [Event].
func (QuestionEvent) Kind() string { return "question" }

// Kind implements [Event].
func (AnswerEvent) Kind() string { return "answer" }

// Kind implements [Event].
func (ResultEvent) Kind() string { return "result" }

// Kind implements [Event].
func (NavigateEvent) Kind() string { return "navigate" }

// Kind implements [Event].
func (WarningEvent) Kind() string { return "warning" }
