// Package threadtest is the conformance suite for a [thread.Store].
package threadtest

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host/thread"
)

// TestStore checks an implementation of [thread.Store]. Each subtest calls
// newStore for an empty store.
func TestStore(t *testing.T, newStore func(t *testing.T) thread.Store) {
	for _, c := range []struct {
		name string
		test func(*testing.T, thread.Store)
	}{
		{"Missing", testMissing},
		{"RoundTrip", testRoundTrip},
		{"Conflict", testConflict},
		{"Ranges", testRanges},
		{"Keys", testKeys},
		{"Delete", testDelete},
		{"Ownership", testOwnership},
		{"OneWinner", testOneWinner},
		{"Snapshots", testSnapshots},
		{"DeleteOrWrite", testDeleteOrWrite},
		{"Usage", testUsage},
		{"Turns", testTurns},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, newStore(t)) })
	}
}

func record(principal, id string, revision, size int64) thread.Record {
	return thread.Record{Principal: principal, ID: id, Revision: revision, Bytes: size, Head: fmt.Appendf(nil, "head %d", revision)}
}

func write(t *testing.T, s thread.Store, rec thread.Record, messages ...string) error {
	var list [][]byte
	for _, msg := range messages {
		list = append(list, []byte(msg))
	}
	return s.Write(t.Context(), rec, list)
}

func read(t *testing.T, s thread.Store, principal, id string, from, to int) (texts []string) {
	t.Helper()
	list, err := s.Messages(t.Context(), principal, id, from, to)
	require.NoError(t, err)
	for _, msg := range list {
		texts = append(texts, string(msg))
	}
	return texts
}

// holds checks that want is the principal's only record.
func holds(t *testing.T, s thread.Store, want thread.Record, messages ...string) {
	t.Helper()
	got, err := s.Load(t.Context(), want.Principal, want.ID)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(want.Data, got.Data), "Data is %.80q, want %.80q", got.Data, want.Data)
	got.Data, want.Data = nil, nil
	assert.Equal(t, want, got)
	assert.Equal(t, messages, read(t, s, want.Principal, want.ID, 0, len(messages)+5))

	list, err := s.List(t.Context(), want.Principal)
	require.NoError(t, err)
	require.Len(t, list, 1)
	assert.Empty(t, list[0].Data, "List leaves Data out")
	list[0].Data = nil
	assert.Equal(t, want, list[0])
	assert.Equal(t, want.Bytes, usage(t, s, want.Principal))
}

func usage(t *testing.T, s thread.Store, principal string) int64 {
	t.Helper()
	n, err := s.Usage(t.Context(), principal)
	require.NoError(t, err)
	return n
}

func testMissing(t *testing.T, s thread.Store) {
	_, err := s.Load(t.Context(), "p", "a")
	assert.ErrorIs(t, err, thread.ErrNotFound)
	assert.Empty(t, read(t, s, "p", "a", 0, 10))
	assert.ErrorIs(t, s.Delete(t.Context(), "p", "a", 1), thread.ErrConflict)
	assert.ErrorIs(t, s.Delete(t.Context(), "p", "a", 0), thread.ErrConflict)
	assert.ErrorIs(t, write(t, s, record("p", "a", 2, 1), "m"), thread.ErrConflict)
	list, err := s.List(t.Context(), "p")
	require.NoError(t, err)
	assert.Empty(t, list)
	assert.Zero(t, usage(t, s, "p"))
}

func testRoundTrip(t *testing.T, s thread.Store) {
	const binary = "\x00\xff\r\n'\"é"
	rec := record("p", "a", 1, 10)
	require.NoError(t, write(t, s, rec))
	holds(t, s, rec)

	rec = record("p", "a", 2, 5<<30)
	rec.Head, rec.Data = []byte(binary), bytes.Repeat([]byte(binary), 200_000)
	require.NoError(t, write(t, s, rec, binary, "same", "same"))
	holds(t, s, rec, binary, "same", "same")

	data := rec.Data
	rec = record("p", "a", 3, 7)
	require.NoError(t, write(t, s, rec, "last"))
	rec.Data = data // a write without Data keeps it
	holds(t, s, rec, binary, "same", "same", "last")

	rec.Revision, rec.Data = 4, []byte("new")
	require.NoError(t, write(t, s, rec))
	holds(t, s, rec, binary, "same", "same", "last")
}

func testConflict(t *testing.T, s thread.Store) {
	require.NoError(t, write(t, s, record("p", "a", 1, 1)))
	rec := record("p", "a", 2, 2)
	rec.Data = []byte("kept")
	require.NoError(t, write(t, s, rec, "kept"))
	for _, revision := range []int64{1, 2, 4} {
		stale := record("p", "a", revision, 99)
		stale.Data = []byte("lost")
		assert.ErrorIs(t, write(t, s, stale, "lost"), thread.ErrConflict, "revision %d", revision)
	}
	assert.ErrorIs(t, s.Delete(t.Context(), "p", "a", 1), thread.ErrConflict)
	holds(t, s, rec, "kept")
}

// testRanges writes as many messages at once as the import of a long thread does.
func testRanges(t *testing.T, s thread.Store) {
	all := make([]string, 10_000)
	for i := range all {
		all[i] = strconv.Itoa(i)
	}
	require.NoError(t, write(t, s, record("p", "a", 1, 1), all[:9998]...))
	require.NoError(t, write(t, s, record("p", "a", 2, 1), all[9998:]...))
	for _, r := range [][2]int{{0, 1}, {8, 12}, {9997, 10_000}, {0, 10_000}} {
		assert.Equal(t, all[r[0]:r[1]], read(t, s, "p", "a", r[0], r[1]))
	}
	assert.Equal(t, all[9999:], read(t, s, "p", "a", 9999, math.MaxInt))
	assert.Empty(t, read(t, s, "p", "a", 10_000, 10_001))
}

// testKeys uses keys that collide when joined, folded or read as patterns.
func testKeys(t *testing.T, s thread.Store) {
	keys := [][2]string{
		{"", "a"}, {"a", "b:c"}, {"a:b", "c"}, {"A", "b:c"}, {"a ", "b:c"}, {"*", "*"}, {"%", "_"},
		{"{a}", "x"}, {"}", "{"}, {"a\x00b", "c"}, {"é'\"\n", "é'\"\n"}, {"1", "1"}, {"01", "1"},
		{"\xff", "\xfe"}, {"\xfe", "\xfe"}, {"empty ID", ""},
	}
	for i, k := range keys {
		require.NoError(t, write(t, s, record(k[0], k[1], 1, int64(i+1)), strconv.Itoa(i)), "%q", k)
	}
	var want []string
	for i, k := range keys {
		holds(t, s, record(k[0], k[1], 1, int64(i+1)), strconv.Itoa(i))
		want = append(want, k[0])
	}
	principals, err := s.Principals(t.Context())
	require.NoError(t, err)
	assert.ElementsMatch(t, want, principals)
}

func testDelete(t *testing.T, s thread.Store) {
	doomed := record("p", "a", 1, 100)
	doomed.Data = []byte("gone")
	require.NoError(t, write(t, s, doomed, "gone"))
	require.NoError(t, write(t, s, record("p", "ab", 1, 20), "sibling"))
	require.NoError(t, write(t, s, record("q", "a", 1, 3), "namesake"))
	assert.EqualValues(t, 120, usage(t, s, "p"))
	principals, err := s.Principals(t.Context())
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"p", "q"}, principals)

	require.NoError(t, s.Delete(t.Context(), "p", "a", 1))
	_, err = s.Load(t.Context(), "p", "a")
	assert.ErrorIs(t, err, thread.ErrNotFound)
	assert.Empty(t, read(t, s, "p", "a", 0, 5))
	assert.ErrorIs(t, write(t, s, record("p", "a", 2, 1), "late"), thread.ErrConflict)
	holds(t, s, record("p", "ab", 1, 20), "sibling")
	holds(t, s, record("q", "a", 1, 3), "namesake")

	// Nothing of a deleted record shows through a new one under its key.
	require.NoError(t, s.Delete(t.Context(), "p", "ab", 1))
	require.NoError(t, write(t, s, record("p", "a", 1, 4), "new"))
	holds(t, s, record("p", "a", 1, 4), "new")
}

func testOwnership(t *testing.T, s thread.Store) {
	fresh := func() thread.Record {
		rec := record("p", "a", 1, 1)
		rec.Data = []byte("data")
		return rec
	}
	rec, msg := fresh(), []byte("message")
	require.NoError(t, s.Write(t.Context(), rec, [][]byte{msg}))
	loaded, err := s.Load(t.Context(), "p", "a")
	require.NoError(t, err)
	messages, err := s.Messages(t.Context(), "p", "a", 0, 1)
	require.NoError(t, err)
	for _, b := range append(messages, rec.Head, rec.Data, msg, loaded.Head, loaded.Data) {
		clear(b)
	}
	holds(t, s, fresh(), "message")
}

func testOneWinner(t *testing.T, s thread.Store) {
	var winners []string
	for revision := int64(1); revision <= 10; revision++ {
		errs := make([]error, 8)
		var wg sync.WaitGroup
		for i := range errs {
			wg.Go(func() { errs[i] = write(t, s, record("p", "a", revision, revision), strconv.Itoa(i)) })
		}
		wg.Wait()
		winners = append(winners, strconv.Itoa(slices.Index(errs, nil)))
		others := slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, thread.ErrConflict) })
		require.Equal(t, []error{nil}, others)
	}
	holds(t, s, record("p", "a", 10, 10), winners...)
}

// testSnapshots reads during writes, and must never see a part of one.
func testSnapshots(t *testing.T, s thread.Store) {
	const revisions = 50
	next := func(revision int64) error {
		rec := record("p", "a", revision, revision)
		rec.Data = rec.Head
		return write(t, s, rec, "question", "answer")
	}
	require.NoError(t, next(1))
	done := make(chan struct{})
	defer func() { <-done }()
	go func() {
		defer close(done)
		for revision := int64(2); revision <= revisions; revision++ {
			assert.NoError(t, next(revision))
		}
	}()
	for rec := (thread.Record{}); rec.Revision < revisions && !t.Failed(); {
		var err error
		rec, err = s.Load(t.Context(), "p", "a")
		require.NoError(t, err)
		require.Equal(t, record("p", "a", rec.Revision, 0).Head, rec.Data)
		n := len(read(t, s, "p", "a", 0, 2*revisions))
		require.True(t, n%2 == 0 && n >= 2*int(rec.Revision), "%d messages after revision %d", n, rec.Revision)
	}
}

// testDeleteOrWrite is the race between cleanup and a new message.
func testDeleteOrWrite(t *testing.T, s thread.Store) {
	for i := range 20 {
		principal := strconv.Itoa(i)
		require.NoError(t, write(t, s, record(principal, "a", 1, 1), "old"))
		deleted := make(chan error)
		go func() { deleted <- s.Delete(t.Context(), principal, "a", 1) }()
		written := write(t, s, record(principal, "a", 2, 2), "new")
		if err := <-deleted; written == nil {
			assert.ErrorIs(t, err, thread.ErrConflict)
			holds(t, s, record(principal, "a", 2, 2), "old", "new")
		} else {
			assert.NoError(t, err)
			assert.ErrorIs(t, written, thread.ErrConflict)
			assert.Empty(t, read(t, s, principal, "a", 0, 5))
			assert.Zero(t, usage(t, s, principal))
		}
	}
}

// testUsage changes many records of one principal at once.
func testUsage(t *testing.T, s thread.Store) {
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() {
			id := strconv.Itoa(i)
			for revision, size := range []int64{0, 1000, 0, 7} {
				assert.NoError(t, write(t, s, record("p", id, int64(revision+1), size)))
			}
			if i%2 == 0 {
				assert.NoError(t, s.Delete(t.Context(), "p", id, 4))
			}
		})
	}
	wg.Wait()
	assert.EqualValues(t, 70, usage(t, s, "p"))

	// A principal whose records add up to nothing still has them.
	require.NoError(t, write(t, s, record("q", "free", 1, 0)))
	require.NoError(t, write(t, s, record("q", "gone", 1, 5)))
	require.NoError(t, s.Delete(t.Context(), "q", "gone", 1))
	principals, err := s.Principals(t.Context())
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"p", "q"}, principals)
}

// testTurns has several Managers, as several processes would, share a thread.
func testTurns(t *testing.T, s thread.Store) {
	const writers, turns = 4, 5
	managers := make([]*thread.Manager, writers)
	for i := range managers {
		m, err := thread.New(s, nil)
		require.NoError(t, err)
		defer m.Close()
		managers[i] = m
	}
	th, err := managers[0].Create(t.Context(), thread.Thread{Principal: "p", Channel: "c"})
	require.NoError(t, err)

	var wg sync.WaitGroup
	for i, m := range managers {
		wg.Go(func() {
			for turn := range turns {
				assert.NoError(t, takeTurn(t, m, th.ID, fmt.Sprint(i, "/", turn)))
			}
		})
	}
	wg.Wait()

	th, err = managers[1].Get(t.Context(), "p", th.ID)
	require.NoError(t, err)
	messages, err := managers[1].Messages(t.Context(), th, 0, th.Length)
	require.NoError(t, err)
	require.Len(t, messages, 2*writers*turns)
	for pair := range slices.Chunk(messages, 2) {
		assert.Equal(t, pair[0].Text, pair[1].Text, "turns interleaved")
	}
	assert.EqualValues(t, writers*turns, th.Data.Revision)
}

func takeTurn(t *testing.T, m *thread.Manager, id, text string) error {
	lease, err := m.Lock(t.Context(), "p", id)
	if err != nil {
		return err
	}
	_, asked := lease.Append(nil, thread.Message{Role: thread.RoleUser, Text: text})
	_, answered := lease.Append(&thread.Data{Value: []byte("{}")}, thread.Message{Role: thread.RoleAssistant, Text: text})
	return errors.Join(asked, answered, lease.Release())
}
