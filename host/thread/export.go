package thread

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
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
