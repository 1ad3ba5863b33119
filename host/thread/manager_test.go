package thread_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/ratelimit"
)

const day = 24 * time.Hour

func manager(t *testing.T, s thread.Store, opts *thread.Options) *thread.Manager {
	m, err := thread.New(s, opts)
	require.NoError(t, err)
	t.Cleanup(func() { m.Close() })
	return m
}

func create(t *testing.T, m *thread.Manager, principal, channel string) string {
	th, err := m.Create(t.Context(), thread.Thread{Principal: principal, Channel: channel, App: "grid"})
	require.NoError(t, err)
	return th.ID
}

func user(text string) thread.Message { return thread.Message{Role: thread.RoleUser, Text: text} }

func say(t *testing.T, m *thread.Manager, id string, data *thread.Data, messages ...thread.Message) error {
	lease, err := m.Lock(t.Context(), "p", id)
	require.NoError(t, err)
	_, err = lease.Append(data, messages...)
	require.NoError(t, lease.Release())
	return err
}

func ids(t *testing.T, m *thread.Manager, f thread.Filter) (ids []string) {
	list, err := m.List(t.Context(), "p", f)
	require.NoError(t, err)
	for _, th := range list {
		ids = append(ids, th.ID)
	}
	return ids
}

// hooked is a Store that can fail, or let something happen, before a write.
type hooked struct {
	thread.Store
	before func() error
}

func (s hooked) Write(ctx context.Context, rec thread.Record, messages [][]byte) error {
	if err := s.before(); err != nil {
		return err
	}
	return s.Store.Write(ctx, rec, messages)
}

func TestAnotherPrincipalFindsNothing(t *testing.T) {
	m, ctx := manager(t, thread.NewMemoryStore(), nil), t.Context()
	id := create(t, m, "p", "crm")
	_, got := m.Get(ctx, "q", id)
	_, locked := m.Lock(ctx, "q", id)
	for _, err := range []error{
		got, locked, m.Delete(ctx, "q", id), m.Archive(ctx, "q", id), m.Restore(ctx, "q", id),
		m.Update(ctx, "q", id, func(*thread.Settings) {}), m.Export(ctx, &bytes.Buffer{}, "q", id),
	} {
		assert.ErrorIs(t, err, thread.ErrNotFound)
	}
}

func TestRetention(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := thread.NewMemoryStore()
		m := manager(t, store, nil)
		idle, used := create(t, m, "p", "crm"), create(t, m, "p", "crm")
		require.NoError(t, say(t, m, idle, nil, user("kept")))
		time.Sleep(29 * day)
		require.NoError(t, say(t, m, used, nil, user("again")))
		assert.Len(t, ids(t, m, thread.Filter{}), 2)
		time.Sleep(2 * day)
		assert.Equal(t, []string{used}, ids(t, m, thread.Filter{}))

		time.Sleep(100 * day)
		require.NoError(t, m.Restore(t.Context(), "p", idle), "nothing is deleted by default")
		time.Sleep(day)
		assert.Equal(t, []string{idle}, ids(t, m, thread.Filter{}))

		require.NoError(t, manager(t, store, &thread.Options{DeleteAfter: 7 * day}).Sweep(t.Context()))
		assert.Empty(t, ids(t, m, thread.Filter{Archived: true}))
		assert.Equal(t, []string{idle}, ids(t, m, thread.Filter{}))
	})
}

func TestMaxActiveIsPerChannel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := manager(t, thread.NewMemoryStore(), nil)
		other := create(t, m, "p", "agenda")
		var made []string
		for range 52 {
			time.Sleep(time.Second)
			made = append(made, create(t, m, "p", "crm"))
		}
		assert.Equal(t, []string{made[1], made[0]}, ids(t, m, thread.Filter{Archived: true}))
		assert.Equal(t, []string{other}, ids(t, m, thread.Filter{Channel: "agenda"}))

		require.NoError(t, m.Restore(t.Context(), "p", made[0]))
		assert.Equal(t, []string{made[2], made[1]}, ids(t, m, thread.Filter{Archived: true}))
	})
}

func TestSweepNeverRacesAWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := thread.NewMemoryStore()
		writer := manager(t, store, &thread.Options{SweepInterval: -1})
		held, raced := create(t, writer, "p", "crm"), create(t, writer, "p", "crm")
		time.Sleep(31 * day)
		lease, err := writer.Lock(t.Context(), "p", held)
		require.NoError(t, err)
		defer func() { _ = lease.Release() }()

		sweeper := manager(t, hooked{store, func() error { return say(t, writer, raced, nil, user("just in time")) }}, nil)
		require.NoError(t, sweeper.Sweep(t.Context()))
		assert.ElementsMatch(t, []string{held, raced}, ids(t, writer, thread.Filter{}))
	})
}

func TestLeaseIsRenewedAndThenFenced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := thread.NewMemoryStore()
		var cutOff atomic.Bool
		first := manager(t, hooked{store, func() error {
			if cutOff.Load() {
				return errors.New("no network")
			}
			return nil
		}}, nil)
		second := manager(t, store, nil)
		id := create(t, first, "p", "crm")
		stale, err := first.Lock(t.Context(), "p", id)
		require.NoError(t, err)

		_, err = second.Lock(t.Context(), "p", id)
		require.ErrorIs(t, err, thread.ErrBusy, "the holder renews for longer than one timeout")
		_, err = first.TryLock(t.Context(), "p", id)
		require.ErrorIs(t, err, thread.ErrBusy)

		cutOff.Store(true)
		require.NoError(t, say(t, second, id, nil, user("successor")))
		cutOff.Store(false)
		_, err = stale.Append(nil, user("ghost"))
		require.ErrorIs(t, err, thread.ErrLeaseLost)
		require.ErrorIs(t, context.Cause(stale.Context()), thread.ErrLeaseLost)
		require.ErrorIs(t, stale.Release(), thread.ErrLeaseLost)

		th, err := first.Get(t.Context(), "p", id)
		require.NoError(t, err)
		assert.Equal(t, 1, th.Length)
	})
}

func TestUpdateAndDeleteDuringATurn(t *testing.T) {
	m, ctx := manager(t, thread.NewMemoryStore(), nil), t.Context()
	id := create(t, m, "p", "crm")
	lease, err := m.Lock(ctx, "p", id)
	require.NoError(t, err)
	defer func() { _ = lease.Release() }()
	require.NoError(t, m.Update(ctx, "p", id, func(s *thread.Settings) { s.Title = "Renamed" }))
	_, err = lease.Append(nil, user("one"))
	require.NoError(t, err)
	assert.Equal(t, "Renamed", lease.Thread().Title)

	require.NoError(t, m.Delete(ctx, "p", id))
	_, err = lease.Append(nil, user("two"))
	require.ErrorIs(t, err, thread.ErrLeaseLost)
	assert.Empty(t, ids(t, m, thread.Filter{}))
}

func TestQuota(t *testing.T) {
	m := manager(t, thread.NewMemoryStore(), &thread.Options{MaxBytes: 4000})
	full, other := create(t, m, "p", "crm"), create(t, m, "p", "crm")
	lease, err := m.Lock(t.Context(), "p", full)
	require.NoError(t, err)
	for _, size := range []int{100, 5000} {
		_, err = lease.Append(nil, user(strings.Repeat("x", size)))
		require.NoError(t, err, "a turn that began within the quota may finish")
	}
	require.NoError(t, lease.Release())

	require.ErrorIs(t, say(t, m, other, nil, user("more")), thread.ErrQuota)
	_, err = m.Create(t.Context(), thread.Thread{Principal: "p", Channel: "crm"})
	require.ErrorIs(t, err, thread.ErrQuota)
	create(t, m, "q", "crm")

	require.NoError(t, m.Delete(t.Context(), "p", full))
	require.NoError(t, say(t, m, other, nil, user("more")))
}

func TestCreateIsRateLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := manager(t, thread.NewMemoryStore(), &thread.Options{MaxCreatesPerMinute: 1})
		create(t, m, "p", "crm")
		_, err := m.Create(t.Context(), thread.Thread{Principal: "p", Channel: "crm"})
		require.ErrorIs(t, err, thread.ErrRateLimited)
		create(t, m, "q", "crm")

		var limit *ratelimit.LimitError
		require.ErrorAs(t, err, &limit)
		time.Sleep(limit.RetryAfter())
		create(t, m, "p", "crm")
	})
}

func TestExportRoundTrip(t *testing.T) {
	m, ctx := manager(t, thread.NewMemoryStore(), nil), t.Context()
	id := create(t, m, "p", "crm")
	big := json.RawMessage(`{"z":9007199254740993,"a":"<b>"}`)
	call := thread.Call{ID: "1", Tool: thread.Tool{Server: "s", Name: "get"}, Arguments: big}
	require.NoError(t, say(t, m, id, &thread.Data{Value: big, Origin: thread.OriginTool, Call: &call},
		user("é\n\x00"), thread.Message{Role: thread.RoleAssistant, Calls: []thread.Call{call}}, thread.Message{Role: thread.RoleTool, CallID: "1"}))
	require.NoError(t, m.Archive(ctx, "p", id))
	var plain, granted, again bytes.Buffer
	require.NoError(t, m.Export(ctx, &plain, "p"))
	require.NoError(t, m.Update(ctx, "p", id, func(s *thread.Settings) { s.Allowed = []thread.Tool{call.Tool} }))
	require.NoError(t, m.Export(ctx, &granted, "p"))

	imported, err := m.Import(ctx, strings.NewReader("\ufeff\r\n"+granted.String()+"\r\n"), "q")
	require.NoError(t, err)
	require.Len(t, imported, 1)
	require.NoError(t, m.Export(ctx, &again, "q"))
	assert.Equal(t, plain.String(), strings.ReplaceAll(again.String(), imported[0].ID, id))
	assert.Contains(t, again.String(), string(big))

	for _, bad := range []string{`{"version":2}`, `[]`, `{"version":1,"thread":{"channel":"c","length":1}}`, plain.String()[:50],
		`{"version":1,"thread":{"channel":"c","length":1},"messages":[{"role":"system"}]}`} {
		_, err := m.Import(ctx, strings.NewReader(plain.String()+bad), "r")
		require.ErrorIs(t, err, thread.ErrInvalid, bad)
		require.ErrorContains(t, err, "thread 2")
	}
	none, err := m.List(ctx, "r", thread.Filter{Archived: true})
	require.NoError(t, err)
	assert.Empty(t, none)
}

func TestAnImportOfTinyElementsTakesLittleMemory(t *testing.T) {
	m := manager(t, thread.NewMemoryStore(), &thread.Options{MaxBytes: 1 << 20})
	many := func(element string) string { return strings.Repeat(element+",", 1<<20/len(element)) + element }
	for file, want := range map[string]error{
		`{"version":1,"thread":{"channel":"c"},"messages":[` + many(`{}`) + `]}`:                           thread.ErrInvalid,
		`{"version":1,"thread":{"channel":"c"},"messages":[` + many(`{"role":"user"}`) + `]}`:              thread.ErrQuota,
		`{"version":1,"thread":{"channel":"c"},"messages":[{"role":"user","calls":[` + many(`{}`) + `]}]}`: thread.ErrInvalid,
		`{"version":1,"thread":{"channel":"c","allowed":[` + many(`{}`) + `]},"messages":null}`:            nil,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := m.Import(t.Context(), strings.NewReader(file), "p")
		runtime.ReadMemStats(&after)
		require.ErrorIs(t, err, want)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(50<<20), "%.80s", file)
	}
}

func TestSettingsNeitherJamAThreadNorPassTheQuota(t *testing.T) {
	m := manager(t, thread.NewMemoryStore(), &thread.Options{MaxBytes: 300 << 10})
	id, other := create(t, m, "p", "crm"), create(t, m, "p", "crm")
	set := func(id string, size int) error {
		return m.Update(t.Context(), "p", id, func(s *thread.Settings) { s.ViewContext = strings.Repeat("x", size) })
	}
	size := 256 << 10
	for errors.Is(set(id, size), thread.ErrInvalid) {
		size -= 20
	}
	require.NoError(t, say(t, m, id, nil, user("The largest settings leave room for a lease.")))

	require.ErrorIs(t, set(other, 100<<10), thread.ErrQuota)
	require.NoError(t, set(id, 0))
	require.NoError(t, set(other, 100<<10))
}

func TestNewerFormatIsLeftAlone(t *testing.T) {
	store := thread.NewMemoryStore()
	m := manager(t, store, nil)
	require.NoError(t, store.Write(t.Context(), thread.Record{Principal: "p", ID: "new", Revision: 1, Head: []byte(`{"version":2}`)}, nil))
	id := create(t, m, "p", "crm")
	assert.Equal(t, []string{id}, ids(t, m, thread.Filter{}))
	_, err := m.Lock(t.Context(), "p", "new")
	require.ErrorContains(t, err, "format 2")
}

func Example() {
	ctx := context.Background()
	threads, _ := thread.New(thread.NewMemoryStore(), &thread.Options{DeleteAfter: 90 * 24 * time.Hour})
	defer threads.Close()
	t, _ := threads.Create(ctx, thread.Thread{Principal: "sales", Channel: "crm", App: "contacts"})

	lease, _ := threads.Lock(ctx, "sales", t.ID)
	defer func() { _ = lease.Release() }()
	stored, err := lease.Append(nil, thread.Message{Role: thread.RoleUser, Text: "All contacts"})
	fmt.Println(stored[0].Index, stored[0].Text, err)
	// Output: 0 All contacts <nil>
}
