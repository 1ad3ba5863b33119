package sqlitestore

import (
	"context"
	"database/sql"
	"errors"

	"github.com/appweft/appweft/host/thread"
)

// Threads returns the store for a host's conversations.
func (s *Store) Threads() thread.Store { return threads{s} }

type threads struct{ db *Store }

func (s threads) Load(ctx context.Context, principal, id string) (thread.Record, error) {
	fields := func(r *thread.Record) []any { return []any{&r.Revision, &r.Bytes, &r.Head, &r.Data} }
	rec, err := selectOne(ctx, s.db, fields, `
		SELECT revision, bytes, head, data FROM threads LEFT JOIN thread_data USING (thread)
		WHERE principal = ? AND id = ?`, blob(principal), blob(id))
	if err != nil {
		return thread.Record{}, err
	}
	if rec.Revision == 0 {
		return thread.Record{}, thread.ErrNotFound
	}
	rec.Principal, rec.ID = principal, id
	return rec, nil
}

func (s threads) Write(ctx context.Context, rec thread.Record, messages [][]byte) error {
	query := `
		UPDATE threads SET revision = ?3, bytes = ?4, length = length + ?5, head = ?6
		WHERE principal = ?1 AND id = ?2 AND revision = ?3 - 1 RETURNING thread, length`
	if rec.Revision == 1 {
		query = `
			INSERT INTO threads (principal, id, revision, bytes, length, head) VALUES (?, ?, ?, ?, ?, ?)
			ON CONFLICT DO NOTHING RETURNING thread, length`
	}
	return s.db.write(ctx, func(w *writer) error {
		var row, length int
		err := w.scan([]any{&row, &length}, query, blob(rec.Principal), blob(rec.ID), rec.Revision, rec.Bytes, len(messages), blob(rec.Head))
		if errors.Is(err, sql.ErrNoRows) {
			return thread.ErrConflict
		}
		if err == nil && len(rec.Data) > 0 {
			err = w.run("REPLACE INTO thread_data VALUES (?, ?)", row, rec.Data)
		}
		for i := 0; err == nil && i < len(messages); i++ {
			err = w.run("INSERT INTO thread_messages VALUES (?, ?, ?)", row, length-len(messages)+i, blob(messages[i]))
		}
		return err
	})
}

func (s threads) Messages(ctx context.Context, principal, id string, from, to int) ([][]byte, error) {
	return selectAll(ctx, s.db, column[[]byte], `
		SELECT message FROM threads JOIN thread_messages USING (thread)
		WHERE principal = ? AND id = ? AND position >= ? AND position < ? ORDER BY position`,
		blob(principal), blob(id), from, to)
}

func (s threads) Delete(ctx context.Context, principal, id string, revision int64) error {
	return s.db.change(ctx, thread.ErrConflict, "DELETE FROM threads WHERE principal = ? AND id = ? AND revision = ?",
		blob(principal), blob(id), revision)
}

func (s threads) List(ctx context.Context, principal string) ([]thread.Record, error) {
	fields := func(r *thread.Record) []any {
		r.Principal = principal
		return []any{&r.ID, &r.Revision, &r.Bytes, &r.Head}
	}
	return selectAll(ctx, s.db, fields, "SELECT id, revision, bytes, head FROM threads WHERE principal = ?", blob(principal))
}

func (s threads) Usage(ctx context.Context, principal string) (int64, error) {
	return selectOne(ctx, s.db, column[int64], "SELECT bytes FROM thread_usage WHERE principal = ?", blob(principal))
}

func (s threads) Principals(ctx context.Context) ([]string, error) {
	return selectAll(ctx, s.db, column[string], "SELECT principal FROM thread_usage")
}

// blob returns v as a value that the driver binds as a blob, and never as NULL.
func blob[T string | []byte](v T) []byte {
	if len(v) == 0 {
		return []byte{}
	}
	return []byte(v)
}
