package sqlitestore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// maxBatch bounds how long one process keeps the file's write lock.
const maxBatch = 128

// writer is the one connection that writes. It belongs to whoever has the turn.
type writer struct {
	db         *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func (w *writer) prepared(query string) (stmt *sql.Stmt, err error) {
	if stmt = w.statements[query]; stmt == nil {
		if stmt, err = w.conn.PrepareContext(context.Background(), query); err == nil {
			w.statements[query] = stmt
		}
	}
	return stmt, err
}

// exec runs a statement and reports whether it changed a row.
func (w *writer) exec(query string, args ...any) (changed bool, err error) {
	stmt, err := w.prepared(query)
	if err != nil {
		return false, err
	}
	result, err := stmt.Exec(args...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

func (w *writer) run(query string, args ...any) error {
	_, err := w.exec(query, args...)
	return err
}

// scan runs a query for one row, or returns sql.ErrNoRows.
func (w *writer) scan(into []any, query string, args ...any) error {
	stmt, err := w.prepared(query)
	if err != nil {
		return err
	}
	return stmt.QueryRow(args...).Scan(into...)
}

func (w *writer) close() error {
	// SQLite keeps a connection open for as long as it has a statement.
	for query, stmt := range w.statements {
		_ = stmt.Close()
		delete(w.statements, query)
	}
	if w.conn != nil {
		_ = w.conn.Close() // fails only if it is closed already
	}
	return w.db.Close()
}

// write is one caller's share of a transaction.
type write struct {
	apply func(*writer) error
	err   error
	done  chan struct{}
}

// write runs apply atomically and durably, or not at all if it fails.
//
// Callers that arrive during a commit share the next one, and so its sync: one
// of them gets the turn, and applies the writes of the others. Once a write
// has been taken up, ctx no longer counts, so its outcome is always known.
func (s *Store) write(ctx context.Context, apply func(*writer) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	deadline := time.Now().Add(s.opts.BusyTimeout)
	w := &write{apply: apply, done: make(chan struct{})}
	select {
	case s.joining <- w:
		<-w.done
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		if w.err = whileBusy(ctx, deadline, s.begin); w.err == nil {
			s.commit(w)
		}
	case <-ctx.Done():
		return ctx.Err()
	}
	return wrap(w.err)
}

// change is a write of one statement. It fails with unmatched, which may be
// nil, if that changes no row.
func (s *Store) change(ctx context.Context, unmatched error, query string, args ...any) error {
	return s.write(ctx, func(w *writer) error {
		changed, err := w.exec(query, args...)
		if err == nil && !changed {
			return unmatched
		}
		return err
	})
}

func (s *Store) begin() error { return s.writer.run("BEGIN IMMEDIATE") }

// commit applies first and the writes that are waiting, and ends the transaction.
func (s *Store) commit(first *write) {
	batch := []*write{first}
	err := s.checkVersion()
	for i := 0; err == nil && i < len(batch); i++ {
		if err = s.writer.apply(batch[i]); len(batch) < maxBatch {
			select {
			case w := <-s.joining:
				batch = append(batch, w)
			default:
			}
		}
	}
	err = s.writer.end(err)
	for _, w := range batch {
		if err != nil {
			w.err = err // even a refusal, which may rest on a write that is now undone
		}
		close(w.done)
	}
}

// apply keeps one write's failure from the others. It returns an error only if
// the transaction is lost.
func (w *writer) apply(one *write) error {
	if err := w.run("SAVEPOINT one"); err != nil {
		return err
	}
	if one.err = one.apply(w); one.err != nil && w.run("ROLLBACK TO one") != nil {
		return fmt.Errorf("the transaction was undone: %w", one.err)
	}
	return w.run("RELEASE one")
}

// end commits, or rolls back if there is an error.
func (w *writer) end(err error) error {
	if err == nil {
		err = w.run("COMMIT")
	}
	if err != nil {
		_ = w.run("ROLLBACK") // after some errors SQLite has done so already
	}
	return err
}

// whileBusy repeats try while another connection holds the lock that it needs.
// The pauses stay short, or a process that writes all the time would starve it.
func whileBusy(ctx context.Context, deadline time.Time, try func() error) error {
	for {
		err := try()
		if !hasCode(err, sqlite3.SQLITE_BUSY) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("another writer held the file for longer than Options.BusyTimeout: %w", err)
		}
		select {
		case <-time.After(rand.N(2 * time.Millisecond)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func hasCode(err error, primary int) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && failure.Code()&0xff == primary
}
