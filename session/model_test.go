package session_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/session"
)

// model is the documented behaviour, written with no thought for speed.
type model struct {
	options
	places []*place // least recently used first
	gone   []string
}

type place struct {
	id, principal string // no id while only reserved
	value, pins   int
	used          time.Time
}

func (m *model) expired(p *place) bool { return p.pins == 0 && time.Since(p.used) >= m.IdleTimeout }

func (m *model) first(match func(*place) bool) *place {
	if i := slices.IndexFunc(m.places, match); i >= 0 {
		return m.places[i]
	}
	return nil
}

func (m *model) held(principal string) (n int) {
	for _, p := range m.places {
		if p.principal == principal {
			n++
		}
	}
	return n
}

func (m *model) drop(p *place) {
	m.places = slices.DeleteFunc(m.places, func(q *place) bool { return q == p })
}

func (m *model) report(p *place, reason session.Reason) {
	if m.expired(p) {
		reason = session.Expired
	}
	m.gone = append(m.gone, fmt.Sprintf("%s=%d %v", p.id, p.value, reason))
}

func (m *model) evict(p *place, reason session.Reason) {
	m.report(p, reason)
	m.drop(p)
}

func (m *model) touch(p *place) {
	m.drop(p)
	p.used, m.places = time.Now(), append(m.places, p)
}

func (m *model) release(p *place) {
	if p.pins--; p.id == "" {
		m.drop(p)
	} else if slices.Contains(m.places, p) {
		m.touch(p)
	}
}

func (m *model) find(id string) *place {
	p := m.first(func(p *place) bool { return p.id == id })
	if p != nil && m.expired(p) {
		m.evict(p, session.Expired)
		return nil
	}
	return p
}

func (m *model) reserve(principal string) (*place, error) {
	own := m.first(func(p *place) bool { return p.pins == 0 && p.principal == principal })
	switch victim := m.first(func(p *place) bool { return p.pins == 0 }); {
	case principal != "" && m.MaxPerPrincipal > 0 && m.held(principal) >= m.MaxPerPrincipal:
		if own == nil {
			return nil, &session.FullError{PerPrincipal: true}
		}
		m.evict(own, session.PrincipalCap)
	case len(m.places) < m.MaxSessions:
	case victim == nil:
		return nil, &session.FullError{}
	case !m.FairShare || m.expired(victim):
		m.evict(victim, session.Capacity)
	default:
		for _, p := range m.places {
			if p.pins == 0 && m.held(p.principal) > m.held(victim.principal) {
				victim = p
			}
		}
		if m.held(principal) >= m.held(victim.principal) {
			victim = own
		}
		if victim == nil {
			return nil, &session.FullError{PerPrincipal: true}
		}
		m.evict(victim, session.Capacity)
	}
	p := &place{principal: principal, pins: 1}
	m.places = append(m.places, p)
	return p, nil
}

// put returns the place that holds the value, pinned once more.
func (m *model) put(reserved *place, principal, id string, v int) (p *place, err error) {
	switch p = m.find(id); {
	case p != nil && p.principal != principal:
		return reserved, session.ErrTaken
	case p != nil:
		m.report(p, session.Replaced)
		m.drop(reserved)
		p.pins++
	case reserved != nil:
		p = reserved
	default:
		if p, err = m.reserve(principal); err != nil {
			return nil, err
		}
	}
	p.id, p.value = id, v
	return p, nil
}

func TestAgainstModel(t *testing.T) {
	for seed := range uint64(60) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			size := 1 + random.IntN(16)
			m := &model{
				MaxSessions: size, MaxPerPrincipal: random.IntN(size + 1), FairShare: seed%2 == 0,
				IdleTimeout: time.Minute, SweepInterval: -1,
			}
			d := &driver{t: t, random: random, m: m, w: watch(t, m.options)}
			for step := range 1000 {
				d.step(step)
				require.Equal(t, m.gone, d.w.evicted(), "seed %d, step %d", seed, step)
				m.gone = nil
			}
			require.NoError(t, d.w.Close())
			for _, p := range m.places {
				if p.id != "" {
					m.report(p, session.Closed)
				}
			}
			require.ElementsMatch(t, m.gone, d.w.evicted())
		})
	}
}

// driver does the same random things to a store and its model.
type driver struct {
	t       *testing.T
	random  *rand.Rand
	m       *model
	w       *watched
	pending []func()
}

func (d *driver) step(v int) {
	t, m, w := d.t, d.m, d.w
	n := d.random.IntN(2 * m.MaxSessions)
	id, principal := strconv.Itoa(n), []string{"", "a", "b", "c"}[cmp.Or(d.random.IntN(10)/9, n%4)]
	switch op := d.random.IntN(20); {
	case op < 5:
		p, err := m.put(nil, principal, id, v)
		require.Equal(t, err, w.PutFor(principal, id, v))
		if err == nil {
			m.release(p)
		}
	case op < 8:
		for range 1 + d.random.IntN(2)*d.random.IntN(100) { // long runs of reads, too
			d.get(strconv.Itoa(d.random.IntN(2 * m.MaxSessions)))
		}
	case op < 10:
		d.pin(principal, id)
	case op < 11:
		d.reserve(principal, id, v)
	case op < 12:
		p := m.find(id)
		require.Equal(t, p != nil, w.Delete(id))
		if p != nil {
			m.evict(p, session.Deleted)
		}
	case op < 14:
		time.Sleep(time.Duration(d.random.IntN(4)) * 10 * time.Second)
	case op < 15:
		live := map[string]int{}
		for _, p := range m.places {
			if p.id != "" && !m.expired(p) {
				live[p.id] = p.value
			}
		}
		require.Equal(t, len(live), w.Len())
		require.Equal(t, live, maps.Collect(w.All()))
	case len(d.pending) > 0:
		i := d.random.IntN(len(d.pending))
		d.pending[i]()
		d.pending = slices.Delete(d.pending, i, i+1)
	}
}

func (d *driver) get(id string) {
	p := d.m.find(id)
	if v, ok := d.w.Get(id); ok != (p != nil) || ok && v != p.value {
		d.t.Fatalf("Get(%s) = %d, %t; want %+v", id, v, ok, p)
	}
	if p != nil {
		d.m.touch(p)
	}
}

func (d *driver) pin(principal, id string) {
	p := d.m.first(func(p *place) bool { return p.id == id && p.principal == principal })
	if p != nil {
		p = d.m.find(id)
	}
	v, release, ok := d.w.PinFor(principal, id)
	require.Equal(d.t, p != nil, ok)
	if ok {
		require.Equal(d.t, p.value, v)
		p.pins++
		d.pending = append(d.pending, func() { d.m.release(p); release(); release() })
	}
}

func (d *driver) reserve(principal, id string, v int) {
	p, want := d.m.reserve(principal)
	r, err := d.w.Reserve(principal)
	require.Equal(d.t, want, err)
	if errors.Is(err, session.ErrFull) {
		return
	}
	d.pending = append(d.pending, func() {
		if v%3 > 0 {
			p, want = d.m.put(p, principal, id, v)
			require.Equal(d.t, want, r.Commit(id, v))
		}
		d.pending = append(d.pending, func() { d.m.release(p); r.Release() })
	})
}
