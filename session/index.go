package session

import (
	"hash/maphash"
	"iter"
)

// index finds entries by id. It is an open-addressed table, not a map, because
// a lookup in a large store is all cache misses and this takes two where a map
// takes four. It also lets an id be hashed once, outside the lock. The store's
// mutex guards everything but key.
type index[V any] struct {
	seed  maphash.Seed
	slots []slot[V] // a power of two, at most half of them taken
	len   int
}

type slot[V any] struct {
	hash  uint64
	entry *entry[V]
}

// key is an id and its hash.
type key struct {
	id   string
	hash uint64
}

func newIndex[V any]() index[V] {
	return index[V]{seed: maphash.MakeSeed(), slots: make([]slot[V], 8)}
}

func (x *index[V]) key(id string) key { return key{id, maphash.String(x.seed, id)} }

func (x *index[V]) get(k key) *entry[V] {
	mask := uint64(len(x.slots) - 1)
	for i := k.hash & mask; ; i = (i + 1) & mask {
		if s := x.slots[i]; s.entry == nil || s.hash == k.hash && s.entry.id == k.id {
			return s.entry
		}
	}
}

// add enters e, whose id must be new.
func (x *index[V]) add(e *entry[V]) {
	if x.len++; 2*x.len > len(x.slots) {
		old := x.slots
		x.slots = make([]slot[V], 2*len(old))
		for _, s := range old {
			if s.entry != nil {
				x.place(s)
			}
		}
	}
	x.place(slot[V]{e.hash, e})
}

func (x *index[V]) place(s slot[V]) {
	mask := uint64(len(x.slots) - 1)
	i := s.hash & mask
	for x.slots[i].entry != nil {
		i = (i + 1) & mask
	}
	x.slots[i] = s
}

// remove takes out e, which must be there, and closes the gap by moving back
// each later slot that a search would otherwise no longer reach.
func (x *index[V]) remove(e *entry[V]) {
	mask := uint64(len(x.slots) - 1)
	gap := e.hash & mask
	for x.slots[gap].entry != e {
		gap = (gap + 1) & mask
	}
	for i := (gap + 1) & mask; x.slots[i].entry != nil; i = (i + 1) & mask {
		if (i-x.slots[i].hash)&mask >= (i-gap)&mask {
			x.slots[gap], gap = x.slots[i], i
		}
	}
	x.slots[gap] = slot[V]{}
	x.len--
}

// all yields the entries. The index must not change meanwhile.
func (x *index[V]) all() iter.Seq[*entry[V]] {
	return func(yield func(*entry[V]) bool) {
		for _, s := range x.slots {
			if s.entry != nil && !yield(s.entry) {
				return
			}
		}
	}
}
