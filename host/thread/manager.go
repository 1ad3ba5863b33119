package thread

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/appweft/appweft/internal/keyed"
	"github.com/appweft/appweft/ratelimit"
)

// Options configure a [Manager].
type Options struct {
	// ArchiveAfter is how long a thread may be idle before it is archived.
	// The default is 30 days; negative means never.
	ArchiveAfter time.Duration
	// MaxActive is how many threads a principal keeps active in one channel;
	// the longest idle beyond it are archived. The default is 50; negative
	// means no limit.
	MaxActive int
	// DeleteAfter is how long an archived thread is kept. By default it is
	// kept for ever.
	DeleteAfter time.Duration
	// SweepInterval is the time between the sweeps that apply the above. The
	// default is an hour; negative leaves calling Sweep to you.
	SweepInterval time.Duration

	// MaxBytes is each principal's quota over all threads, archived ones
	// included. A turn that began within it may finish. The default is
	// 256 MiB; negative means no limit.
	MaxBytes int64
	// MaxCreatesPerMinute limits each principal's calls of Create and Import.
	// The default is 60; negative means no limit.
	MaxCreatesPerMinute int
	// LimitStore shares that limit among processes. By default each has its own.
	LimitStore ratelimit.Store

	// LeaseTimeout is how long a thread stays locked after its holder's
	// process has died. A living holder renews it. The default is 10 s.
	LeaseTimeout time.Duration
	// BusyTimeout is how long Lock waits for another holder. The default is 30 s.
	BusyTimeout time.Duration

	// Logger reports what sweeps did and what failed in the background.
	Logger *slog.Logger
}

func (o *Options) complete() error {
	for name, d := range map[string]time.Duration{"DeleteAfter": o.DeleteAfter, "LeaseTimeout": o.LeaseTimeout, "BusyTimeout": o.BusyTimeout} {
		if d < 0 {
			return fmt.Errorf("thread: Options.%s is negative", name)
		}
	}
	o.ArchiveAfter = cmp.Or(o.ArchiveAfter, 30*24*time.Hour)
	o.MaxActive = cmp.Or(o.MaxActive, 50)
	o.SweepInterval = cmp.Or(o.SweepInterval, time.Hour)
	o.MaxBytes = cmp.Or(o.MaxBytes, 256<<20)
	o.MaxCreatesPerMinute = cmp.Or(o.MaxCreatesPerMinute, 60)
	o.LeaseTimeout = cmp.Or(o.LeaseTimeout, 10*time.Second)
	o.BusyTimeout = cmp.Or(o.BusyTimeout, 30*time.Second)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	return nil
}

// Manager keeps threads in a [Store]. It is safe for concurrent use, and any
// number of Managers may share one Store.
type Manager struct {
	store   Store
	opts    Options
	creates *ratelimit.Limiter // nil when there is no limit
	queues  keyed.Mutex        // so that this process's turns on a thread wait without polling
	stop    context.CancelFunc
	wg      sync.WaitGroup
}

// New returns a Manager, which sweeps in the background until it is closed.
func New(store Store, opts *Options) (*Manager, error) {
	if store == nil {
		return nil, errors.New("thread: the store is nil")
	}
	m := &Manager{store: store}
	if opts != nil {
		m.opts = *opts
	}
	if err := m.opts.complete(); err != nil {
		return nil, err
	}
	if n := m.opts.MaxCreatesPerMinute; n > 0 {
		var err error
		m.creates, err = ratelimit.New(ratelimit.Limit{Count: n, Per: time.Minute}, &ratelimit.Options{Name: "threads", Store: m.opts.LimitStore})
		if err != nil {
			return nil, fmt.Errorf("thread: Options.MaxCreatesPerMinute: %w", err)
		}
	}
	ctx, stop := context.WithCancel(context.Background())
	m.stop = stop
	if m.opts.SweepInterval > 0 {
		m.wg.Go(func() { m.sweepUntil(ctx) })
	}
	return m, nil
}

// Close stops the sweeps. It does not close the Store.
func (m *Manager) Close() error {
	m.stop()
	m.wg.Wait()
	return nil
}

// Create starts a thread with the Principal, Channel, App, Params and Settings
// of t, and returns it with its ID.
func (m *Manager) Create(ctx context.Context, t Thread) (*Thread, error) {
	t.Created, t.Updated, t.Archived = now(), now(), time.Time{}
	h, err := newHead(t)
	if err != nil {
		return nil, err
	}
	if err := m.permitCreate(ctx, t.Principal); err != nil {
		return nil, err
	}
	if err := m.write(ctx, h, payload{}, true); err != nil {
		return nil, err
	}
	m.makeRoom(ctx, h)
	return h.thread(nil), nil
}

// newHead gives every thread a fresh ID, so that a writer who outlives a
// deleted thread can never meet its revision again.
func newHead(t Thread) (*head, error) {
	if t.Channel == "" {
		return nil, fmt.Errorf("%w: a thread needs a channel", ErrInvalid)
	}
	t.ID, t.Length, t.Bytes, t.Busy, t.Data = strings.ToLower(rand.Text()), 0, 0, false, nil
	h := &head{Version: formatVersion, Thread: t}
	_, err := h.chosenBytes()
	return h, err
}

func (m *Manager) permitCreate(ctx context.Context, principal string) error {
	if m.creates == nil {
		return nil
	}
	err := m.creates.Allow(ctx, principal)
	if errors.Is(err, ratelimit.ErrLimited) {
		return fmt.Errorf("%w: %w", ErrRateLimited, err)
	}
	return err
}

// Get returns a thread with its data.
func (m *Manager) Get(ctx context.Context, principal, id string) (*Thread, error) {
	h, encoded, err := m.load(ctx, principal, id)
	if err != nil {
		return nil, err
	}
	data, err := readData(encoded)
	if err != nil {
		return nil, err
	}
	return h.thread(data), nil
}

// Filter selects threads. The zero value selects all that are active.
type Filter struct {
	// Channel and App must match unless they are empty.
	Channel, App string
	// Archived selects archived threads instead of active ones.
	Archived bool
}

// List returns a principal's threads without their data, latest first.
func (m *Manager) List(ctx context.Context, principal string, f Filter) ([]*Thread, error) {
	heads, err := m.heads(ctx, principal)
	if err != nil {
		return nil, err
	}
	threads := []*Thread{}
	for _, h := range heads {
		t := &h.Thread
		if h.archived() == f.Archived && cmp.Or(f.Channel, t.Channel) == t.Channel && cmp.Or(f.App, t.App) == t.App {
			threads = append(threads, h.thread(nil))
		}
	}
	return threads, nil
}

// heads returns a principal's threads, latest first. One that cannot be read
// is logged and left alone, so that it does not take the others with it.
func (m *Manager) heads(ctx context.Context, principal string) ([]*head, error) {
	records, err := m.store.List(ctx, principal)
	if err != nil {
		return nil, err
	}
	heads := make([]*head, 0, len(records))
	for _, rec := range records {
		if h, err := readHead(rec); err != nil {
			m.opts.Logger.ErrorContext(ctx, "skipping a thread", "error", err)
		} else {
			heads = append(heads, h)
		}
	}
	slices.SortFunc(heads, func(a, b *head) int {
		return cmp.Or(b.Thread.Updated.Compare(a.Thread.Updated), cmp.Compare(a.Thread.ID, b.Thread.ID))
	})
	return heads, nil
}

// Messages returns the messages of t whose Index is at least from and less
// than to. The range is cut to what t had when it was read, so 0 and t.Length
// give the whole conversation.
func (m *Manager) Messages(ctx context.Context, t *Thread, from, to int) ([]Message, error) {
	from, to = max(from, 0), min(to, t.Length)
	if from >= to {
		return []Message{}, nil
	}
	stored, err := m.store.Messages(ctx, t.Principal, t.ID, from, to)
	if err != nil {
		return nil, err
	}
	if len(stored) != to-from {
		return nil, ErrNotFound // deleted since t was read
	}
	messages := make([]Message, len(stored))
	for i, encoded := range stored {
		if messages[i], err = readMessage(encoded); err != nil {
			return nil, fmt.Errorf("thread: message %d of %s is damaged: %w", from+i, t.ID, err)
		}
	}
	return messages, nil
}

// Update changes a thread's settings without waiting for a running turn. When
// another writer gets in first, edit is called again on the newer settings.
func (m *Manager) Update(ctx context.Context, principal, id string, edit func(*Settings)) error {
	return m.update(ctx, principal, id, func(h *head) error {
		before, _ := h.chosenBytes()
		edit(&h.Thread.Settings)
		after, err := h.chosenBytes()
		if err != nil {
			return err
		}
		return m.write(ctx, h, payload{}, after > max(before, freeSettingsBytes))
	})
}

// freeSettingsBytes is how far settings may grow when the quota is used up, so
// that a running turn can still note a title or an allowed tool.
const freeSettingsBytes = 4 << 10

// Archive takes a thread out of the active list. It loses nothing, and the
// next write to it restores it.
func (m *Manager) Archive(ctx context.Context, principal, id string) error {
	return m.update(ctx, principal, id, func(h *head) error { return m.archive(ctx, h) })
}

func (m *Manager) archive(ctx context.Context, h *head) error {
	if h.archived() {
		return nil
	}
	h.Thread.Archived = now()
	return m.write(ctx, h, payload{}, false)
}

// Restore makes an archived thread active again, as if it had just been used.
func (m *Manager) Restore(ctx context.Context, principal, id string) error {
	return m.update(ctx, principal, id, func(h *head) error {
		h.Thread.Updated, h.Thread.Archived = now(), time.Time{}
		err := m.write(ctx, h, payload{}, false)
		if err == nil {
			m.makeRoom(ctx, h)
		}
		return err
	})
}

// Delete destroys a thread. A turn that is running on it loses its lease.
func (m *Manager) Delete(ctx context.Context, principal, id string) error {
	return m.update(ctx, principal, id, func(h *head) error {
		return m.store.Delete(ctx, principal, id, h.revision)
	})
}

func (m *Manager) load(ctx context.Context, principal, id string) (h *head, data []byte, err error) {
	rec, err := m.store.Load(ctx, principal, id)
	if err != nil {
		return nil, nil, err
	}
	h, err = readHead(rec)
	return h, rec.Data, err
}

// maxConflicts ends a retry loop on a Store that refuses every write.
const maxConflicts = 1000

// update runs apply on the latest head until it meets no conflict.
func (m *Manager) update(ctx context.Context, principal, id string, apply func(*head) error) error {
	for range maxConflicts {
		h, _, err := m.load(ctx, principal, id)
		if err == nil {
			err = apply(h)
		}
		if !errors.Is(err, ErrConflict) {
			return err
		}
	}
	return ErrConflict
}

// write stores h as the next revision, and moves h on to it.
func (m *Manager) write(ctx context.Context, h *head, p payload, withinQuota bool) error {
	rec, err := h.record(p)
	if err == nil && withinQuota {
		err = m.checkQuota(ctx, rec.Principal, rec.Bytes-h.bytes)
	}
	if err == nil {
		err = m.store.Write(ctx, rec, p.messages)
	}
	if err == nil {
		h.revision, h.bytes = rec.Revision, rec.Bytes
	}
	return err
}

func (m *Manager) checkQuota(ctx context.Context, principal string, more int64) error {
	if m.opts.MaxBytes < 0 {
		return nil
	}
	used, err := m.store.Usage(ctx, principal)
	if err == nil && used+more > m.opts.MaxBytes {
		return fmt.Errorf("%w: %d of %d bytes are in use and %d more do not fit; delete a thread to make room",
			ErrQuota, used, m.opts.MaxBytes, more)
	}
	return err
}
