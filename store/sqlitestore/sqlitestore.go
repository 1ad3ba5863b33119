// Package sqlitestore keeps threads, OAuth tokens and idempotency records in
// one SQLite file, without cgo.
//
// Use it when state must outlive a process, or be shared by several processes
// on one machine. A write is synced to the disk before it is acknowledged. The
// file must be on a local file system; for several machines, see redisstore.
package sqlitestore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// Options configure a [Store]. Nil and zero fields mean the defaults.
type Options struct {
	// BusyTimeout is how long a call waits for other writers of the file. The
	// default is 10 s.
	BusyTimeout time.Duration
	// MaxIdempotencyBytes is the size of one principal's idempotency records at
	// which its new keys are refused. The default is 256 MiB.
	MaxIdempotencyBytes int64
}

// Store is an open database. It is safe for concurrent use, and any number of
// processes may have the same file open.
type Store struct {
	opts    Options
	version int // of the schema
	readers readers
	writer  writer
	turn    chan struct{} // full while a caller runs a transaction
	joining chan *write   // callers offer their writes to that transaction
}

// Open opens the database at path and brings its schema up to date. It creates
// a missing file and its directory, for the current user alone. It refuses,
// and leaves as it is, a file of a newer release or of another program.
func Open(ctx context.Context, path string, opts *Options) (*Store, error) {
	return open(ctx, path, opts, migrations)
}

func open(ctx context.Context, path string, opts *Options, migrations []string) (*Store, error) {
	o := *cmp.Or(opts, &Options{})
	switch {
	case path == "" || path == ":memory:" || strings.HasPrefix(path, "file:"):
		return nil, fmt.Errorf("sqlitestore: Open needs the path of a file, not %q", path)
	case o.BusyTimeout < 0:
		return nil, errors.New("sqlitestore: Options.BusyTimeout is negative")
	case o.MaxIdempotencyBytes < 0:
		return nil, errors.New("sqlitestore: Options.MaxIdempotencyBytes is negative")
	}
	o.BusyTimeout = cmp.Or(o.BusyTimeout, 10*time.Second)
	o.MaxIdempotencyBytes = cmp.Or(o.MaxIdempotencyBytes, 256<<20)

	s := &Store{opts: o, version: len(migrations), turn: make(chan struct{}, 1), joining: make(chan *write)}
	err := s.connect(path)
	if err == nil {
		if err = s.setUp(ctx, path, migrations); err != nil {
			_ = s.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("sqlitestore: opening %s: %w", path, err)
	}
	return s, nil
}

func (s *Store) connect(path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "_error_rc=true"}
	// The writer has no busy timeout, because SQLite's own wait ignores contexts.
	if s.writer.db, err = sql.Open("sqlite", uri.String()); err != nil {
		return err
	}
	if s.readers.db, err = sql.Open("sqlite", fmt.Sprint(&uri, "&_query_only=on&_busy_timeout=", s.opts.BusyTimeout.Milliseconds())); err != nil {
		return errors.Join(err, s.writer.db.Close())
	}
	size := max(4, runtime.GOMAXPROCS(0))
	s.readers.db.SetMaxOpenConns(size)
	s.readers.db.SetMaxIdleConns(size)
	return nil
}

// makePrivate restricts a file that is still empty. SQLite has to be the one
// that creates it: closing a descriptor of our own would drop the locks of
// every connection in this process.
func makePrivate(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.Size() == 0 {
		err = os.Chmod(path, 0o600)
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil // its owner has chosen the mode
	}
	return err
}

// Close waits for the calls under way and closes the file. Later calls fail.
func (s *Store) Close() error {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	return wrap(errors.Join(s.readers.db.Close(), s.writer.close()))
}

func wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("sqlitestore: %w", err)
}
