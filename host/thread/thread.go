// Package thread keeps a chat host's conversations.
//
// A [Manager] holds the rules: who may read a thread, one writer at a time,
// retention, quota, export and import. Beneath it a [Store] only keeps bytes,
// so every backend behaves alike. Package host makes its own Manager; make one
// yourself to work on stored threads without a host.
package thread

import (
	"encoding/json"
	"errors"
	"time"
)

// Errors that callers branch on.
var (
	// ErrNotFound is also the answer for another principal's thread.
	ErrNotFound = errors.New("thread: not found")
	// ErrConflict is a Store's answer to a write from an outdated revision.
	ErrConflict = errors.New("thread: changed by another writer")
	// ErrBusy means that another turn held the thread for too long.
	ErrBusy = errors.New("thread: busy with another turn")
	// ErrLeaseLost means that a Lease may write no more.
	ErrLeaseLost = errors.New("thread: the lease was lost")
	// ErrQuota means that the principal's threads fill Options.MaxBytes.
	ErrQuota = errors.New("thread: storage quota exceeded")
	// ErrRateLimited means that a principal creates threads too fast. The
	// error also holds a *ratelimit.LimitError, which says when to try again.
	ErrRateLimited = errors.New("thread: too many new threads")
	// ErrInvalid marks a message, a value or an import that is malformed.
	ErrInvalid = errors.New("thread: invalid input")
)

// Thread is one principal's conversation with one app of a channel.
type Thread struct {
	ID        string `json:"id"`
	Principal string `json:"-"`
	Channel   string `json:"channel"`
	App       string `json:"app"`
	// Params is the JSON object that the app was opened with, if any.
	Params json.RawMessage `json:"params,omitempty"`
	Settings

	Created time.Time `json:"created"`
	// Updated is when messages or data last changed, or it was restored.
	Updated time.Time `json:"updated"`
	// Archived is zero while the thread is active.
	Archived time.Time `json:"archived,omitzero"`
	// Length is the number of messages.
	Length int `json:"length"`
	// Bytes is what the thread counts against the quota.
	Bytes int64 `json:"bytes,omitempty"`
	// Busy reports that a turn held the thread when it was read.
	Busy bool `json:"busy,omitempty"`

	// Data is what the app shows, or nil. [Manager.List] leaves it out.
	Data *Data `json:"data,omitempty"`
}

// Settings are the parts of a thread that may change while a turn runs.
type Settings struct {
	Title string `json:"title,omitempty"`
	// Allowed lists the tools that need no more confirmation in this thread.
	Allowed []Tool `json:"allowed,omitempty"`
	// Launched notes that the app's own tool, which may write, was called to
	// open it. A host calls it again only if the user agrees.
	Launched bool `json:"launched,omitempty"`
	// ViewContext is what the view last asked the model to know.
	ViewContext string `json:"viewContext,omitempty"`
}

// Tool names a tool of a server.
type Tool struct {
	Server string `json:"server"`
	Name   string `json:"name"`
}

// Call is a request to run a tool.
type Call struct {
	ID string `json:"id"`
	// Tool has no Server when the model named a tool that does not exist.
	Tool Tool `json:"tool"`
	// Arguments is a JSON object.
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// Origin says where an app's data came from.
type Origin string

// The origins of data.
const (
	OriginTool  Origin = "tool"  // a tool's result
	OriginModel Origin = "model" // a block in the model's reply
)

// Data is what an app shows. New data replaces it whole.
type Data struct {
	// Value is kept byte for byte. It is empty when a launch tool's result
	// had no structured content.
	Value  json.RawMessage `json:"value,omitempty"`
	Origin Origin          `json:"origin"`
	// Revision counts the thread's data from 1. The Manager sets it.
	Revision int64 `json:"revision"`
	// Length is the thread's Length once the data and the messages that came
	// with it were written. The Manager sets it.
	Length int `json:"length"`
	// Call is the call that returned a tool's data.
	Call *Call `json:"call,omitempty"`
	// Result is that call's MCP result without its structuredContent.
	Result json.RawMessage `json:"result,omitempty"`
}

// Role says who wrote a message.
type Role string

// The roles of a thread's messages.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool" // the result of one call
)

// Message is one entry of a thread. Once written it never changes.
type Message struct {
	// Index counts the thread's messages from 0. The Manager sets it.
	Index int `json:"index"`
	// Time defaults to the time of writing.
	Time time.Time `json:"time"`
	Role Role      `json:"role"`
	// Text is what the user sees; for a tool, what the model was told.
	Text string `json:"text"`
	// Calls are the tools that an assistant's message asks for.
	Calls []Call `json:"calls,omitempty"`
	// CallID names the call that a tool's message answers.
	CallID string `json:"callId,omitempty"`
	// IsError marks a tool's message that reports a failure or a refusal.
	IsError bool `json:"isError,omitempty"`
	// Incomplete marks an assistant's message that was cut off or cancelled.
	Incomplete bool `json:"incomplete,omitempty"`
	// Problem says why an assistant's message did not update the app.
	Problem string `json:"problem,omitempty"`
}
