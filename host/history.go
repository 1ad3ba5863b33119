package host

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/thread"
)

const (
	// historyPage is how many messages are read from the store at a time.
	historyPage = 16
	// callOverhead is what a call weighs besides its arguments.
	callOverhead = 64

	interrupted = "The host stopped before this call returned. It may or may not have taken effect; check before repeating it."
)

// history reads the thread backwards until it has what the model may be shown,
// and at least the latest calls with their results.
func (t *turn) history() ([]thread.Message, error) {
	var tail []thread.Message
	opts, size, whole := &t.h.opts, 0, false
	for end := t.thread.Length; end > 0 && (!whole || size < opts.MaxHistoryBytes && len(tail) < opts.MaxHistoryMessages); end -= historyPage {
		page, err := t.h.threads.Messages(t.ctx, t.thread, end-historyPage, end)
		if err != nil {
			return nil, err
		}
		for i := range page {
			msg := &page[i]
			if msg.Role == thread.RoleTool {
				// One long result must not push out all that the user said before it.
				msg.Text = clipWithNote(msg.Text, opts.MaxHistoryBytes/8)
			}
			size, whole = size+weight(*msg), whole || msg.Role != thread.RoleTool
		}
		tail = append(page, tail...)
	}
	return tail, nil
}

func weight(msg thread.Message) int {
	size := len(msg.Text)
	for _, call := range msg.Calls {
		size += len(call.Arguments) + callOverhead
	}
	return size
}

// trim returns the longest tail that fits the limits and does not start
// between a call and its result.
func trim(history []thread.Message, opts *Options) []thread.Message {
	start, size := len(history), 0
	for i, msg := range slices.Backward(history) {
		if size += weight(msg); size > opts.MaxHistoryBytes || len(history)-i > opts.MaxHistoryMessages {
			break
		}
		if msg.Role != thread.RoleTool {
			start = i
		}
	}
	return history[start:]
}

// resultOf returns the result of a call from the messages that follow it.
func resultOf(call thread.Call, following []thread.Message) (result thread.Message, found bool) {
	for _, msg := range following {
		if msg.Role != thread.RoleTool {
			break
		}
		if msg.CallID == call.ID {
			return msg, true
		}
	}
	return thread.Message{Role: thread.RoleTool, CallID: call.ID, Text: interrupted, IsError: true}, false
}

// openCalls returns results for the calls that the history ends without answering.
func openCalls(history []thread.Message) (results []thread.Message) {
	for i, msg := range slices.Backward(history) {
		if msg.Role == thread.RoleTool {
			continue
		}
		for _, call := range msg.Calls {
			if result, found := resultOf(call, history[i+1:]); !found {
				results = append(results, result)
			}
		}
		break
	}
	return results
}

// prompt returns the messages for the model: history, the state of the app, and
// the user's text. Every call in it has its result, whatever was stored.
func (t *turn) prompt(history []thread.Message, tools toolbox, text string) []llm.Message {
	history = trim(history, &t.h.opts)
	messages := make([]llm.Message, 0, len(history)+3)
	if len(history) > 0 && (history[0].Index > 0 || history[0].Role != thread.RoleUser) {
		messages = append(messages, llm.Message{Role: llm.RoleUser, Text: "(Earlier messages are left out.)"})
	}
	data := t.thread.Data
	for i, msg := range history {
		if msg.Role == thread.RoleTool {
			continue
		}
		next := llm.Message{Role: llm.Role(msg.Role), Text: msg.Text}
		if block := t.blockOf(msg); block != "" {
			next.Text, data = strings.TrimSpace(next.Text+"\n"+block), nil
		}
		if msg.Role == thread.RoleUser {
			msg.Calls = nil
		}
		var results []llm.Message
		for _, call := range msg.Calls {
			next.Calls = append(next.Calls, tools.modelCall(call))
			result, _ := resultOf(call, history[i+1:])
			results = append(results, modelResult(result))
		}
		if next.Text != "" || len(next.Calls) > 0 {
			messages = append(append(messages, next), results...)
		}
	}
	if state := t.appState(data); state != "" {
		messages = append(messages, llm.Message{Role: llm.RoleUser, Text: state})
	}
	return append(messages, llm.Message{Role: llm.RoleUser, Text: text})
}

// blockOf returns the block that a message came with, if the app still shows
// it. A model that saw its replies without one would learn to leave it out.
func (t *turn) blockOf(msg thread.Message) string {
	data := t.thread.Data
	if data == nil || data.Origin != thread.OriginModel || msg.Role != thread.RoleAssistant ||
		msg.Index != data.Length-1 || len(data.Value) > t.h.opts.MaxToolTextBytes {
		return ""
	}
	block, _ := parserOf(t.app).Encode(data.Value) // without it, appState shows the data
	return block
}

// appState tells the model what the user sees. A server's own view keeps its
// structured content to itself, and has text for the model.
func (t *turn) appState(data *thread.Data) string {
	var parts []string
	if data != nil {
		shown := string(data.Value)
		if t.app.View.Tool != nil && data.Origin == thread.OriginTool {
			shown = resultText(data.Result)
		}
		if shown != "" {
			parts = append(parts, "The app now shows:", channel.Fence("app", t.clipForModel(shown)))
		}
	}
	if t.thread.ViewContext != "" {
		parts = append(parts, "The app adds:", channel.Fence("view", t.thread.ViewContext))
	}
	return strings.Join(parts, "\n")
}

func resultText(result json.RawMessage) string {
	var parsed struct{ Content []struct{ Text string } }
	_ = json.Unmarshal(result, &parsed) // what cannot be read has no text
	var texts []string
	for _, content := range parsed.Content {
		texts = append(texts, content.Text)
	}
	return strings.TrimSpace(strings.Join(texts, "\n"))
}

func modelResult(msg thread.Message) llm.Message {
	return llm.Message{Role: llm.RoleTool, CallID: msg.CallID, IsError: msg.IsError, Text: channel.Fence("tool", msg.Text)}
}

func (t *turn) clipForModel(text string) string { return clipWithNote(text, t.h.opts.MaxToolTextBytes) }

func clipWithNote(text string, limit int) string {
	text, cut := clip(text, limit)
	if cut {
		text += "\n[Cut off here: the rest is too long to show, so this is not the whole.]"
	}
	return text
}

// clip shortens text to about limit bytes, between characters.
func clip(text string, limit int) (short string, cut bool) {
	if len(text) <= limit {
		return text, false
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…", true
}
