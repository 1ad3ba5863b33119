package sqlitestore

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"time"
)

// applicationID marks a file as ours. It reads "weft" in the header.
const applicationID = 0x77656674

//go:embed schema1.sql
var schema1 string

// migrations[n] takes a file from schema version n to n+1. A released one is
// never edited.
var migrations = []string{schema1}

// setUp connects the writer and migrates the file. Several processes may do so
// at once.
func (s *Store) setUp(ctx context.Context, path string, migrations []string) (err error) {
	w := &s.writer
	w.statements = map[string]*sql.Stmt{}
	if w.conn, err = w.db.Conn(ctx); err != nil {
		return err
	}
	if err := makePrivate(path); err != nil {
		return err
	}
	return whileBusy(ctx, time.Now().Add(s.opts.BusyTimeout), func() error {
		version, err := s.identify()
		if err != nil {
			return err
		}
		const settings = `PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
			PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 67108864`
		if _, err := w.conn.ExecContext(ctx, settings); err != nil || version == s.version {
			return err
		}
		if err := s.begin(); err != nil {
			return err
		}
		return w.end(s.migrate(ctx, migrations))
	})
}

func (s *Store) migrate(ctx context.Context, migrations []string) error {
	version, err := s.identify() // again, now that nobody else can change it
	if err != nil {
		return err
	}
	for ; version < len(migrations); version++ {
		script := fmt.Sprintf("%s; PRAGMA application_id = %d; PRAGMA user_version = %d", migrations[version], applicationID, version+1)
		if _, err := s.writer.conn.ExecContext(ctx, script); err != nil {
			return fmt.Errorf("migrating to schema version %d: %w", version+1, err)
		}
	}
	return nil
}

// identify returns the schema version of a file that this release may use.
func (s *Store) identify() (version int, err error) {
	var id, objects int
	err = s.writer.scan([]any{&id, &version, &objects}, `
		SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`)
	switch {
	case err != nil:
		return 0, err
	case version < 0, id != applicationID && (id != 0 || version != 0 || objects != 0):
		return 0, errors.New("the file is another program's database")
	case version > s.version:
		return 0, s.versionError(version)
	}
	return version, nil
}

// checkVersion stops the writes of a process that is still running when a newer
// release migrates the file.
func (s *Store) checkVersion() error {
	var version int
	err := s.writer.scan([]any{&version}, "PRAGMA user_version")
	if err == nil && version != s.version {
		return s.versionError(version)
	}
	return err
}

func (s *Store) versionError(found int) error {
	return fmt.Errorf("the file has schema version %d, and this release knows up to %d: upgrade the program", found, s.version)
}
