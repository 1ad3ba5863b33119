package sqlitestore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/host/thread/threadtest"
	"github.com/appweft/appweft/internal/vault/vaulttest"
	"github.com/appweft/appweft/mcpguard/idempotency"
	"github.com/appweft/appweft/mcpguard/idempotency/idempotencytest"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/oauth/oauthtest"
)

func tempPath(t *testing.T) string { return filepath.Join(t.TempDir(), "state.db") }

func mustOpen(t *testing.T, path string, opts *Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), path, opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// outsider is a connection to the file that is not a Store's.
func outsider(t *testing.T, path, script string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	db.SetMaxOpenConns(1)
	_, err = db.Exec(script)
	require.NoError(t, err)
	return db
}

func create(ctx context.Context, s *Store, id string) error {
	return s.Threads().Write(ctx, thread.Record{Principal: "p", ID: id, Revision: 1, Bytes: 1, Head: []byte("head")}, [][]byte{[]byte(id)})
}

func count(t *testing.T, s *Store, table string) int {
	t.Helper()
	n, err := selectOne(t.Context(), s, column[int], "SELECT count(*) FROM "+table)
	require.NoError(t, err)
	return n
}

func TestThreads(t *testing.T) {
	threadtest.TestStore(t, func(t *testing.T) thread.Store { return mustOpen(t, tempPath(t), nil).Threads() })
}

func TestOpenTakesThePathLiterally(t *testing.T) {
	t.Chdir(t.TempDir())
	path := filepath.Join("new dir", "é #1 %41&mode=ro.db")
	s := mustOpen(t, path, nil)
	require.NoError(t, create(t.Context(), s, "a"))
	for _, name := range []string{path, path + "-wal"} {
		info, err := os.Stat(name)
		require.NoError(t, err)
		if runtime.GOOS != "windows" {
			assert.EqualValues(t, 0o600, info.Mode().Perm(), name)
		}
	}
	require.NoError(t, s.Close())
	assert.NoFileExists(t, path+"-wal", "the file alone is a whole copy")
	assert.Error(t, create(t.Context(), s, "b"))
	_, err := s.Threads().Load(t.Context(), "p", "a")
	assert.ErrorContains(t, err, "closed")
}

func TestOpenRefusesBadArguments(t *testing.T) {
	for _, path := range []string{"", ":memory:", "file:state.db?mode=ro"} {
		_, err := Open(t.Context(), path, nil)
		assert.ErrorContains(t, err, "needs the path of a file")
	}
	dir := t.TempDir()
	_, err := Open(t.Context(), dir, nil)
	assert.ErrorContains(t, err, dir)
	_, err = Open(t.Context(), tempPath(t), &Options{BusyTimeout: -1})
	assert.ErrorContains(t, err, "BusyTimeout")
}

func TestOpenLeavesOtherFilesAlone(t *testing.T) {
	for want, prepare := range map[string]func(path string){
		"not a database":             func(path string) { require.NoError(t, os.WriteFile(path, []byte("name,city\nAda,London\n"), 0o600)) },
		"another program's database": func(path string) { require.NoError(t, outsider(t, path, "CREATE TABLE orders (id)").Close()) },
		"schema version 99, and this release knows up to 1": func(path string) {
			require.NoError(t, mustOpen(t, path, nil).Close())
			require.NoError(t, outsider(t, path, "PRAGMA user_version = 99").Close())
		},
	} {
		path := tempPath(t)
		prepare(path)
		before, err := os.ReadFile(path)
		require.NoError(t, err)
		_, err = Open(t.Context(), path, nil)
		assert.ErrorContains(t, err, want)
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.True(t, slices.Equal(before, after), want)
	}
}

func TestMigration(t *testing.T) {
	path := tempPath(t)
	old := mustOpen(t, path, nil)
	require.NoError(t, create(t.Context(), old, "a"))

	next := append(slices.Clone(migrations), "CREATE TABLE copies AS SELECT id FROM threads")
	_, err := open(t.Context(), path, nil, append(slices.Clone(next), "DROP TABLE missing"))
	require.ErrorContains(t, err, "migrating to schema version 3")
	require.NoError(t, create(t.Context(), old, "b"), "a failed migration changes nothing")

	s, err := open(t.Context(), path, nil, next)
	require.NoError(t, err)
	defer s.Close()
	assert.Equal(t, 2, count(t, s, "copies"))
	assert.ErrorContains(t, create(t.Context(), old, "c"), "schema version 2")
	assert.NoError(t, create(t.Context(), s, "c"))
}

func TestManyOpenANewFileAtOnce(t *testing.T) {
	path := tempPath(t)
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			if s, err := Open(t.Context(), path, nil); assert.NoError(t, err) {
				assert.NoError(t, errors.Join(create(t.Context(), s, fmt.Sprint(i)), s.Close()))
			}
		})
	}
	wg.Wait()
	assert.Equal(t, 8, count(t, mustOpen(t, path, nil), "threads"))
}

func TestLockedFile(t *testing.T) {
	path := tempPath(t)
	patient, hasty := mustOpen(t, path, nil), mustOpen(t, path, &Options{BusyTimeout: 20 * time.Millisecond})
	holder := outsider(t, path, "BEGIN IMMEDIATE")

	assert.ErrorContains(t, create(t.Context(), hasty, "a"), "BusyTimeout")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, create(ctx, patient, "a"), context.DeadlineExceeded)
	assert.Zero(t, count(t, hasty, "threads"), "reads go on")

	time.AfterFunc(20*time.Millisecond, func() { _ = holder.Close() })
	assert.NoError(t, create(t.Context(), patient, "a"))
}

func TestAFailedWriteSparesItsBatch(t *testing.T) {
	s := mustOpen(t, tempPath(t), nil)
	refusal := errors.New("refused")
	var wg sync.WaitGroup
	for i := range 300 {
		wg.Go(func() {
			want := []error{nil, refusal}[i%2]
			err := s.write(t.Context(), func(w *writer) error {
				return errors.Join(w.run("INSERT INTO thread_data VALUES (?, x'00')", i), want)
			})
			assert.ErrorIs(t, err, want)
		})
	}
	wg.Wait()
	assert.Equal(t, 150, count(t, s, "thread_data"))
	assert.Zero(t, count(t, s, "thread_data WHERE thread % 2"))
}

func TestDeleteLeavesNoTrace(t *testing.T) {
	path := tempPath(t)
	s := mustOpen(t, path, nil)
	secret := []byte("confidential")
	rec := thread.Record{Principal: string(secret), ID: "a", Revision: 1, Head: secret, Data: slices.Repeat(secret, 2000)}
	require.NoError(t, s.Threads().Write(t.Context(), rec, [][]byte{secret}))
	require.NoError(t, s.Threads().Delete(t.Context(), rec.Principal, "a", 1))
	require.NoError(t, s.Close())
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.NotContains(t, string(file), string(secret))
}

func TestOAuth(t *testing.T) {
	t.Parallel()
	oauthtest.TestStore(t, func(t *testing.T) oauth.Store {
		tokens, err := mustOpen(t, tempPath(t), nil).OAuth(vaulttest.Key(1))
		require.NoError(t, err)
		return tokens
	})
}

func TestRotation(t *testing.T) {
	t.Parallel()
	vaulttest.TestRotation(t, mustOpen(t, tempPath(t), nil).OAuth)
}

func TestTokensAreEncrypted(t *testing.T) {
	path := tempPath(t)
	s := mustOpen(t, path, nil)
	tokens, err := s.OAuth(vaulttest.Key(1))
	require.NoError(t, err)
	require.NoError(t, tokens.Swap(t.Context(), "account", "", oauth.Record{Revision: "r", Data: []byte("secret")}))
	require.NoError(t, s.Close())
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, string(file), "account")
	assert.NotContains(t, string(file), "secret")
}

func TestIdempotency(t *testing.T) {
	t.Parallel()
	idempotencytest.TestStore(t, func(t *testing.T) idempotency.Store { return mustOpen(t, tempPath(t), nil).Idempotency() })
	idempotencytest.TestQuota(t, func(t *testing.T, size int) idempotency.Store {
		return mustOpen(t, tempPath(t), &Options{MaxIdempotencyBytes: int64(size)}).Idempotency()
	})
}

func TestClaimsClearAwayExpiredRecords(t *testing.T) {
	s := mustOpen(t, tempPath(t), nil)
	claim := func(principal string, ttl time.Duration) {
		_, err := s.Idempotency().Claim(t.Context(), idempotency.Key{Principal: principal}, []byte("claim"), ttl)
		require.NoError(t, err)
	}
	for i := range 30 {
		claim(fmt.Sprint(i), 30*time.Millisecond)
	}
	time.Sleep(40 * time.Millisecond)
	claim("last", time.Hour)
	assert.Equal(t, 1, count(t, s, "idempotency"))
	assert.Equal(t, 1, count(t, s, "idempotency_usage"))
}

func TestAFullDiskRefusesWholeWrites(t *testing.T) {
	s := mustOpen(t, tempPath(t), nil)
	require.NoError(t, create(t.Context(), s, "a"))
	require.NoError(t, s.writer.run("PRAGMA max_page_count = 100"))
	large := make([]byte, 1<<20)

	err := s.Threads().Write(t.Context(), thread.Record{Principal: "p", ID: "a", Revision: 2}, [][]byte{[]byte("fits"), large})
	assert.ErrorContains(t, err, "disk is full")
	assert.Equal(t, 1, count(t, s, "thread_messages"))
	assert.Equal(t, 1, count(t, s, "threads WHERE revision = 1"))
	_, err = s.Idempotency().Claim(t.Context(), idempotency.Key{}, large, time.Hour)
	assert.ErrorIs(t, err, idempotency.ErrFull)
	assert.NoError(t, create(t.Context(), s, "b"))
}
