package thread

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// formatVersion covers a record's head, data and messages, and exports.
const formatVersion = 1

// maxHeadBytes bounds what every listing has to read for each thread.
// The parts that callers set get all of it but headRoom, so that a head which was
// accepted can always take a lease.
const (
	maxHeadBytes = 256 << 10
	headRoom     = 1 << 10
)

// head is a thread without its data and messages: the content of Record.Head.
type head struct {
	Version      int       `json:"version"`
	Thread       Thread    `json:"thread"`
	MessageBytes int64     `json:"messageBytes,omitempty"`
	DataBytes    int64     `json:"dataBytes,omitempty"`
	DataRevision int64     `json:"dataRevision,omitempty"`
	Holder       string    `json:"holder,omitempty"` // of the lease
	HeldUntil    time.Time `json:"heldUntil,omitzero"`

	revision, bytes int64 // of the record that it was read from
}

func (h *head) busy() bool     { return h.Holder != "" && time.Now().Before(h.HeldUntil) }
func (h *head) archived() bool { return !h.Thread.Archived.IsZero() }

func (h *head) thread(data *Data) *Thread {
	t := h.Thread
	t.Bytes, t.Busy, t.Data = h.bytes, h.busy(), data
	return &t
}

// chosenBytes returns the size of the parts of the head that callers set, or an
// error if they are too large.
func (h *head) chosenBytes() (int, error) {
	t := &h.Thread
	encoded, err := marshal([]any{t.Channel, t.App, t.Params, t.Settings})
	if len(encoded) > maxHeadBytes-headRoom {
		err = fmt.Errorf("%w: parameters and settings exceed %d bytes", ErrInvalid, maxHeadBytes-headRoom)
	}
	return len(encoded), err
}

// payload is what a write carries besides the head.
type payload struct {
	data     []byte
	messages [][]byte
}

// add counts new messages and data into the head and encodes them. It fills
// in the fields of both that the Manager sets.
func (h *head) add(messages []Message, data *Data) (p payload, err error) {
	h.Thread.Updated, h.Thread.Archived = now(), time.Time{}
	for i := range messages {
		msg := &messages[i]
		if msg.Role != RoleUser && msg.Role != RoleAssistant && msg.Role != RoleTool {
			return p, fmt.Errorf("%w: message %d has the unknown role %.40q", ErrInvalid, h.Thread.Length, msg.Role)
		}
		if msg.Index = h.Thread.Length; msg.Time.IsZero() {
			msg.Time = h.Thread.Updated
		}
		encoded, err := marshal(msg)
		if err != nil {
			return p, err
		}
		p.messages = append(p.messages, encoded)
		h.Thread.Length++
		h.MessageBytes += int64(len(encoded))
	}
	if data == nil {
		return p, nil
	}
	data.Revision, data.Length = h.DataRevision+1, h.Thread.Length
	p.data, err = h.setData(*data)
	return p, err
}

// setData encodes data as a line that describes it, followed by its value, so
// that reading it back neither scans nor rewrites the value.
func (h *head) setData(data Data) ([]byte, error) {
	value := data.Value
	if len(value) > 0 && !json.Valid(value) {
		return nil, fmt.Errorf("%w: the data is not JSON", ErrInvalid)
	}
	data.Value = nil
	line, err := marshal(data)
	encoded := append(append(line, '\n'), value...)
	h.DataRevision, h.DataBytes = data.Revision, int64(len(encoded))
	return encoded, err
}

// record returns the record that follows the one that h was read from.
func (h *head) record(p payload) (Record, error) {
	encoded, err := marshal(h)
	return Record{
		Principal: h.Thread.Principal,
		ID:        h.Thread.ID,
		Revision:  h.revision + 1,
		Bytes:     int64(len(encoded)) + h.MessageBytes + h.DataBytes,
		Head:      encoded,
		Data:      p.data,
	}, err
}

func readHead(rec Record) (*head, error) {
	h := &head{revision: rec.Revision, bytes: rec.Bytes}
	err := json.Unmarshal(rec.Head, h)
	if h.Version > formatVersion {
		return nil, fmt.Errorf("thread: %s is stored in format %d, and this program reads format %d", rec.ID, h.Version, formatVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("thread: %s is damaged: %w", rec.ID, err)
	}
	h.Thread.Principal, h.Thread.ID = rec.Principal, rec.ID
	return h, nil
}

func readData(encoded []byte) (*Data, error) {
	if len(encoded) == 0 {
		return nil, nil
	}
	line, value, _ := bytes.Cut(encoded, []byte("\n"))
	var data Data
	if err := json.Unmarshal(line, &data); err != nil {
		return nil, fmt.Errorf("thread: stored data is damaged: %w", err)
	}
	if len(value) > 0 {
		data.Value = value
	}
	return &data, nil
}

// readMessage decodes the text by itself, since that is most of the history
// that each turn reads, and encoding/json would pass over it three times.
func readMessage(encoded []byte) (msg Message, err error) {
	const key = `"text":"`
	before, rest, found := bytes.Cut(encoded, []byte(key))
	if !found {
		return msg, errors.New("it has no text")
	}
	text, end := plainString(rest)
	if end < 0 {
		err = json.Unmarshal(encoded, &msg)
		return msg, err
	}
	err = json.Unmarshal(slices.Concat(before, []byte(key), rest[end:]), &msg)
	msg.Text = text
	return msg, err
}

// plainString decodes a JSON string up to its closing quote, whose index it
// returns. That is -1 unless the string has only the common escapes.
func plainString(encoded []byte) (text string, end int) {
	var decoded strings.Builder
	decoded.Grow(len(encoded))
	for i := 0; i < len(encoded); i++ {
		c := encoded[i]
		if c == '"' {
			return decoded.String(), i
		}
		if c == '\\' && i+1 < len(encoded) {
			i++
			if c = unescaped[encoded[i]]; c == 0 {
				break
			}
		}
		decoded.WriteByte(c)
	}
	return "", -1
}

var unescaped = [256]byte{'"': '"', '\\': '\\', 'n': '\n', 'r': '\r', 't': '\t'}

// marshal is json.Marshal without the HTML escapes that would rewrite raw values.
func marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}

// now is a time that compares equal after a round trip through JSON.
func now() time.Time { return time.Now().UTC().Round(0) }
