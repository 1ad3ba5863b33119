package thread

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/appweft/appweft/internal/textfile"
)

// maxImportedCalls bounds the calls of one message, far above what a host stores.
const maxImportedCalls = 1024

var errImportTooLarge = fmt.Errorf("%w: the import is larger than the whole quota", ErrQuota)

// Import adds the threads of an export to a principal's, under new IDs. Tools
// that were allowed need confirming again: a file grants no permission.
//
// A file that is malformed or does not fit the quota adds nothing. If the
// Store fails part of the way, Import returns the threads that it did add.
func (m *Manager) Import(ctx context.Context, r io.Reader, principal string) ([]*Thread, error) {
	if err := m.permitCreate(ctx, principal); err != nil {
		return nil, err
	}
	text, err := m.readExport(r)
	if err != nil {
		return nil, err
	}
	var imports []imported
	var size int64
	room := m.opts.MaxBytes
	if room < 0 {
		room = math.MaxInt64
	}
	for dec := json.NewDecoder(bytes.NewReader(text)); ; {
		next, err := readImport(dec, principal, room-size)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("%w (thread %d of the import)", err, len(imports)+1)
		}
		imports, size = append(imports, next), size+next.size
	}
	if err := m.checkQuota(ctx, principal, size); err != nil {
		return nil, err
	}
	threads := make([]*Thread, 0, len(imports))
	for _, next := range imports {
		if err := m.write(ctx, next.head, next.payload, false); err != nil {
			return threads, err
		}
		threads = append(threads, next.head.thread(nil))
	}
	return threads, nil
}

// readExport reads no more than could fit, with room for other formatting.
func (m *Manager) readExport(r io.Reader) ([]byte, error) {
	limit := min(m.opts.MaxBytes, 1<<61) * 2
	if limit > 0 {
		r = io.LimitReader(r, limit+1)
	}
	raw, err := io.ReadAll(r)
	if err != nil {
		return nil, fmt.Errorf("thread: reading the import: %w", err)
	}
	if limit > 0 && int64(len(raw)) > limit {
		return nil, errImportTooLarge
	}
	text, err := textfile.Decode(raw)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return text, nil
}

type imported struct {
	head    *head
	payload payload
	size    int64
}

// readImport reads one thread, and gives up once it takes more than room bytes.
// Its lists are decoded an element at a time: "{}," takes fifty times its size
// in memory.
func readImport(dec *json.Decoder, principal string, room int64) (next imported, err error) {
	var line struct {
		Version int
		Thread  *struct {
			Thread
			Allowed json.RawMessage `json:"allowed"` // dropped
		}
		Messages json.RawMessage
	}
	switch err := dec.Decode(&line); {
	case errors.Is(err, io.EOF):
		return next, err
	case err != nil:
		return next, fmt.Errorf("%w: %w", ErrInvalid, err)
	case line.Version != formatVersion || line.Thread == nil:
		return next, fmt.Errorf("%w: not a thread in export format %d (its version is %d)", ErrInvalid, formatVersion, line.Version)
	}
	t := line.Thread.Thread
	t.Principal = principal
	if next.head, err = newHead(t); err != nil {
		return next, err
	}
	err = eachElement(line.Messages, func(msg importedMessage) error {
		if err := next.add(msg); err != nil || next.head.MessageBytes <= room {
			return err
		}
		return errImportTooLarge
	})
	if err != nil {
		return next, err
	}
	kept := &next.head.Thread
	if kept.Length != t.Length {
		return next, fmt.Errorf("%w: %d messages, but the thread's length is %d", ErrInvalid, kept.Length, t.Length)
	}
	kept.Updated, kept.Archived = cmp.Or(t.Updated, now()), t.Archived
	if t.Data != nil {
		if next.payload.data, err = next.head.setData(*t.Data); err != nil {
			return next, err
		}
	}
	rec, err := next.head.record(next.payload)
	if next.size = rec.Bytes; next.size > room {
		return next, errImportTooLarge
	}
	return next, err
}

type importedMessage struct {
	Message
	Calls json.RawMessage `json:"calls"`
}

func (t *imported) add(in importedMessage) error {
	msg := in.Message
	err := eachElement(in.Calls, func(call Call) error {
		if msg.Calls = append(msg.Calls, call); len(msg.Calls) > maxImportedCalls {
			return fmt.Errorf("%w: a message has more than %d calls", ErrInvalid, maxImportedCalls)
		}
		return nil
	})
	if err != nil {
		return err
	}
	p, err := t.head.add([]Message{msg}, nil)
	t.payload.messages = append(t.payload.messages, p.messages...)
	return err
}

// eachElement decodes a JSON array, which may be null or missing.
func eachElement[T any](array json.RawMessage, use func(T) error) error {
	if len(array) == 0 {
		return nil
	}
	dec := json.NewDecoder(bytes.NewReader(array))
	if first, _ := dec.Token(); first != nil && first != json.Delim('[') {
		return fmt.Errorf("%w: messages and calls must be lists", ErrInvalid)
	}
	for dec.More() {
		var element T
		if err := dec.Decode(&element); err != nil {
			return fmt.Errorf("%w: %w", ErrInvalid, err)
		}
		if err := use(element); err != nil {
			return err
		}
	}
	return nil
}
