package sqlitestore

import (
	"context"
	"database/sql"
	"sync"
)

// readers are connections that never wait for a writer, and that prepare each
// query once.
type readers struct {
	db         *sql.DB
	statements sync.Map // query to *sql.Stmt
}

func (r *readers) prepared(ctx context.Context, query string) (*sql.Stmt, error) {
	if stmt, ok := r.statements.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := r.db.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	first, raced := r.statements.LoadOrStore(query, stmt)
	if raced {
		err = stmt.Close()
	}
	return first.(*sql.Stmt), err
}

// selectAll runs a query and scans each row into the fields of a T.
func selectAll[T any](ctx context.Context, s *Store, fields func(*T) []any, query string, args ...any) ([]T, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	stmt, err := s.readers.prepared(ctx, query)
	if err != nil {
		return nil, wrap(err)
	}
	// Watching ctx would cost two goroutines, which is more than most queries do.
	rows, err := stmt.Query(args...)
	if err != nil {
		return nil, wrap(err)
	}
	defer rows.Close()
	var all []T
	var row T
	into := fields(&row)
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return nil, wrap(err)
		}
		all = append(all, row)
	}
	return all, wrap(rows.Err())
}

// selectOne is selectAll for at most one row. Without one it returns zero.
func selectOne[T any](ctx context.Context, s *Store, fields func(*T) []any, query string, args ...any) (row T, err error) {
	all, err := selectAll(ctx, s, fields, query, args...)
	if err == nil && len(all) > 0 {
		row = all[0]
	}
	return row, err
}

// column is the fields of a row that has one.
func column[T any](v *T) []any { return []any{v} }
