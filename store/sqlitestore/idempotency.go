package sqlitestore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/appweft/appweft/mcpguard/idempotency"
)

// recordOverhead is roughly what a record costs beyond its key and value.
const recordOverhead = 200

// Idempotency returns the store for mcpguard's idempotency keys and spent
// confirmations. New claims clear away the records that have expired.
func (s *Store) Idempotency() idempotency.Store { return claims{s} }

type claims struct{ db *Store }

const selectValue = "SELECT value FROM idempotency WHERE principal = ? AND name = ? AND expires > ?"

func (s claims) Claim(ctx context.Context, key idempotency.Key, claim []byte, ttl time.Duration) (existing []byte, err error) {
	principal, name := blob(key.Principal), blob(key.Name)
	size := int64(recordOverhead + len(principal) + len(name) + len(claim))
	var full bool
	err = s.db.write(ctx, func(w *writer) error {
		now := time.Now()
		err := w.scan([]any{&existing}, selectValue, principal, name, now.UnixMilli())
		if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		used, err := sweep(w, principal, name, now)
		if full = used+size > s.db.opts.MaxIdempotencyBytes; err != nil || full {
			return err // a refusal is no error here, which would undo the sweep
		}
		return w.run("INSERT INTO idempotency VALUES (?, ?, ?, ?, ?)", principal, name, now.Add(ttl).UnixMilli()+1, size, claim)
	})
	switch {
	case hasCode(err, sqlite3.SQLITE_FULL):
		return nil, fmt.Errorf("%w: %w", idempotency.ErrFull, err)
	case err != nil:
		return nil, err
	case full:
		return nil, wrap(fmt.Errorf("%w: the principal's records have reached Options.MaxIdempotencyBytes", idempotency.ErrFull))
	}
	return existing, nil
}

// sweep removes the key's expired record and a few more, of this principal and
// of any, and returns the size of the principal's others.
func sweep(w *writer, principal, name []byte, now time.Time) (used int64, err error) {
	err = w.run(`
		DELETE FROM idempotency WHERE rowid IN (
			SELECT rowid FROM idempotency WHERE principal = ?1 AND name = ?2
			UNION ALL SELECT * FROM (SELECT rowid FROM idempotency WHERE principal = ?1 AND expires <= ?3 LIMIT 64)
			UNION ALL SELECT * FROM (SELECT rowid FROM idempotency WHERE expires <= ?3 LIMIT 64))`,
		principal, name, now.UnixMilli())
	if err == nil {
		err = w.scan([]any{&used}, "SELECT coalesce(max(bytes), 0) FROM idempotency_usage WHERE principal = ?", principal)
	}
	return used, err
}

func (s claims) Get(ctx context.Context, key idempotency.Key) ([]byte, error) {
	return selectOne(ctx, s.db, column[[]byte], selectValue, blob(key.Principal), blob(key.Name), time.Now().UnixMilli())
}

func (s claims) Complete(ctx context.Context, key idempotency.Key, claim, result []byte) error {
	return s.db.change(ctx, nil, "UPDATE idempotency SET value = ?, bytes = bytes + ? WHERE principal = ? AND name = ? AND value = ?",
		result, len(result)-len(claim), blob(key.Principal), blob(key.Name), claim)
}

func (s claims) Release(ctx context.Context, key idempotency.Key, claim []byte) error {
	return s.db.change(ctx, nil, "DELETE FROM idempotency WHERE principal = ? AND name = ? AND value = ?",
		blob(key.Principal), blob(key.Name), claim)
}
