package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/store/sqlitestore"
)

func sqliteRows(b *bench) {
	turnCostRows(b, "sqlite", withSQLite)
	b.row("sqlite/turn/32 at once", func(r *row) {
		withSQLite(r, func(store thread.Store) {
			m := must(thread.New(store, &thread.Options{MaxBytes: -1}))
			defer m.Close()
			idle := make(chan func() error, 32)
			for range cap(idle) {
				idle <- storedTurn(m, 0)
			}
			failed := make(chan error, 1)
			turns := each(func() {
				turn := <-idle
				if err := turn(); err != nil {
					select {
					case failed <- err:
					default:
					}
				}
				idle <- turn
			})
			r.race(0, parallel(cap(idle), turns), peer{"one at a time", 0, turns})
			close(failed)
			check(<-failed)
		})
	})
}

func withSQLite(_ *row, use func(thread.Store)) {
	dir := must(os.MkdirTemp("", "bench"))
	defer os.RemoveAll(dir)
	db := must(sqlitestore.Open(context.Background(), filepath.Join(dir, "bench.db"), nil))
	defer db.Close()
	use(db.Threads())
}

// turnCostRows time a turn's storage on a long thread against a short one in a
// store of its own. Flat is 1x; the target leaves room for a noisy disk.
func turnCostRows(b *bench, backend string, withStore func(*row, func(thread.Store))) {
	for _, length := range []int{1000, 10_000, 100_000} {
		b.row(fmt.Sprintf("%s/turn/after %d messages", backend, length), func(r *row) {
			withTurn := func(length int, use func(op)) {
				withStore(r, func(store thread.Store) {
					m := must(thread.New(store, &thread.Options{MaxBytes: 1 << 40}))
					defer m.Close()
					turn := storedTurn(m, length)
					use(each(func() { check(turn()) }))
				})
			}
			withTurn(length, func(long op) {
				withTurn(historyWindow, func(short op) { r.race(0, long, peer{"a short thread", 0.8, short}) })
			})
		})
	}
}

// historyWindow is the number of messages that a turn reads for its prompt.
const historyWindow = 20

// storedTurn makes a thread of some length, and returns what a 5 KB turn on it
// asks of the store: lock, read recent history, two appends, release.
func storedTurn(m *thread.Manager, length int) func() error {
	ctx := context.Background()
	question := thread.Message{Role: thread.RoleUser, Text: strings.Repeat("question ", 20)}
	answer := thread.Message{Role: thread.RoleAssistant, Text: strings.Repeat("answer ", 150)}
	data := &thread.Data{Origin: thread.OriginModel, Value: fmt.Appendf(nil, "%q", strings.Repeat("data ", 800))}

	id := must(m.Create(ctx, thread.Thread{Channel: "bench"})).ID
	lease := must(m.Lock(ctx, "", id))
	for left := length; left > 0; left -= 1000 {
		must(lease.Append(data, slices.Repeat([]thread.Message{question, answer}, min(left, 1000)/2)...))
	}
	check(lease.Release())

	return func() error {
		lease, err := m.Lock(ctx, "", id)
		if err != nil {
			return err
		}
		t := lease.Thread()
		_, read := m.Messages(ctx, t, t.Length-historyWindow, t.Length)
		_, asked := lease.Append(nil, question)
		_, answered := lease.Append(data, answer)
		return errors.Join(read, asked, answered, lease.Release())
	}
}
