package thread

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/appweft/appweft/internal/textfile"
)

// exported is one line of an export.
type exported struct {
	Version  int       `json:"version"`
	Thread   *Thread   `json:"thread"`
	Messages []Message `json:"messages"`
}

// Export writes the named threads of a principal, or with no ids all of them,
// archived ones included. Each is one line of JSON.
func (m *Manager) Export(ctx context.Context, w io.Writer, principal string, ids ...string) error {
	all := len(ids) == 0
	if all {
		records, err := m.store.List(ctx, principal)
		if err != nil {
			return err
		}
		for _, rec := range records {
			ids = append(ids, rec.ID)
		}
		slices.Sort(ids) // so that two exports of the same threads are equal
	}
	for _, id := range ids {
		line, err := m.export(ctx, principal, id)
		if all && errors.Is(err, ErrNotFound) {
			continue // deleted since it was listed
		}
		if err != nil {
			return err
		}
		if _, err := w.Write(append(line, '\n')); err != nil {
			return fmt.Errorf("thread: writing the export: %w", err)
		}
	}
	return nil
}

func (m *Manager) export(ctx context.Context, principal, id string) ([]byte, error) {
	t, err := m.Get(ctx, principal, id)
	if err != nil {
		return nil, err
	}
	messages, err := m.Messages(ctx, t, 0, t.Length)
	if err != nil {
		return nil, err
	}
	t.Bytes, t.Busy = 0, false
	return marshal(exported{formatVersion, t, messages})
}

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
	for dec := json.NewDecoder(bytes.NewReader(text)); ; {
		next, err := readImport(dec, principal)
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
		return nil, fmt.Errorf("%w: the import is larger than the quota of %d bytes", ErrQuota, m.opts.MaxBytes)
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

func readImport(dec *json.Decoder, principal string) (next imported, err error) {
	var e exported
	switch err := dec.Decode(&e); {
	case errors.Is(err, io.EOF):
		return next, err
	case err != nil:
		return next, fmt.Errorf("%w: %w", ErrInvalid, err)
	case e.Version != formatVersion || e.Thread == nil:
		return next, fmt.Errorf("%w: not a thread in export format %d (its version is %d)", ErrInvalid, formatVersion, e.Version)
	case e.Thread.Length != len(e.Messages):
		return next, fmt.Errorf("%w: %d messages, but the thread's length is %d", ErrInvalid, len(e.Messages), e.Thread.Length)
	}
	t := *e.Thread
	t.Principal, t.Allowed = principal, nil
	if next.head, err = newHead(t); err != nil {
		return next, err
	}
	if next.payload, err = next.head.add(e.Messages, nil); err != nil {
		return next, err
	}
	kept := &next.head.Thread
	kept.Updated, kept.Archived = cmp.Or(t.Updated, kept.Updated), t.Archived
	if t.Data != nil {
		if next.payload.data, err = next.head.setData(*t.Data); err != nil {
			return next, err
		}
	}
	rec, err := next.head.record(next.payload)
	next.size = rec.Bytes
	return next, err
}
