package session

import (
	"container/heap"
	"time"
)

// entry is one place in the store. It is idle when it has no pins.
type entry[V any] struct {
	key
	used   time.Duration
	pins   int
	share  *share[V] // nil once the entry has been removed
	value  V
	turn   uint64 // orders entries that were used at the same instant
	links  [2]link[V]
	stored time.Duration
}

// An idle entry is in two lists at once.
const (
	inStore = iota
	inShare
)

type link[V any] struct{ older, newer *entry[V] }

// list holds idle entries in order of use.
type list[V any] struct{ oldest, newest *entry[V] }

func (l *list[V]) push(e *entry[V], in int) {
	e.links[in] = link[V]{older: l.newest}
	if l.newest == nil {
		l.oldest = e
	} else {
		l.newest.links[in].newer = e
	}
	l.newest = e
}

func (l *list[V]) remove(e *entry[V], in int) {
	older, newer := e.links[in].older, e.links[in].newer
	if older == nil {
		l.oldest = newer
	} else {
		older.links[in].newer = newer
	}
	if newer == nil {
		l.newest = older
	} else {
		newer.links[in].older = older
	}
}

// share is what one principal holds.
type share[V any] struct {
	principal string
	held      int // idle, pinned and reserved
	idle      list[V]
	rank      int // 1 + its index in order.ranking, or 0
}

// order knows who holds what and which entries were used least recently. The
// store's mutex guards it. Every method but touch needs it to be settled.
type order[V any] struct {
	fair    bool
	held    int
	turns   uint64
	idle    list[V]
	nobody  share[V] // the empty principal's, which spares most stores a map lookup
	shares  map[string]*share[V]
	ranking ranking[V] // kept only when fair

	// Entries that were used but have yet to be moved in the lists. In a large
	// store each move misses the CPU's cache, and a batch of misses overlap.
	touched  [32]*entry[V]
	nTouched int
}

// shareOf returns nil for a named principal that holds nothing.
func (o *order[V]) shareOf(principal string) *share[V] {
	if principal == "" {
		return &o.nobody
	}
	return o.shares[principal]
}

// add counts e as principal's, pinned once.
func (o *order[V]) add(e *entry[V], principal string) {
	sh := o.shareOf(principal)
	if sh == nil {
		sh = &share[V]{principal: principal}
		o.shares[principal] = sh
	}
	e.share, e.pins = sh, 1
	sh.held++
	o.held++
	o.rerank(sh)
}

// drop undoes add.
func (o *order[V]) drop(e *entry[V]) {
	if e.pins == 0 {
		o.unlink(e)
	}
	sh := e.share
	sh.held--
	o.held--
	o.rerank(sh)
	if sh.held == 0 {
		delete(o.shares, sh.principal)
	}
}

func (o *order[V]) pin(e *entry[V]) {
	if e.pins++; e.pins == 1 {
		o.unlink(e)
		o.rerank(e.share)
	}
}

func (o *order[V]) unpin(e *entry[V], now time.Duration) {
	if e.pins--; e.pins == 0 {
		e.used = now
		o.link(e)
	}
}

func (o *order[V]) touch(e *entry[V], now time.Duration) {
	if e.pins > 0 {
		return
	}
	e.used = now
	o.touched[o.nTouched] = e
	if o.nTouched++; o.nTouched == len(o.touched) {
		o.settle()
	}
}

func (o *order[V]) settle() {
	for i, e := range o.touched[:o.nTouched] {
		o.unlink(e)
		o.link(e)
		o.touched[i] = nil
	}
	o.nTouched = 0
}

func (o *order[V]) link(e *entry[V]) {
	o.turns++
	e.turn = o.turns
	o.idle.push(e, inStore)
	e.share.idle.push(e, inShare)
	o.rerank(e.share)
}

func (o *order[V]) unlink(e *entry[V]) {
	o.idle.remove(e, inStore)
	e.share.idle.remove(e, inShare)
}

// oldest returns the least recently used idle entry, or nil.
func (o *order[V]) oldest() *entry[V] { return o.idle.oldest }

// oldestOf is oldest within one share.
func (o *order[V]) oldestOf(sh *share[V]) *entry[V] { return sh.idle.oldest }

// largest returns the largest share with an idle entry. There must be one.
func (o *order[V]) largest() *share[V] { return o.ranking[0] }

func (o *order[V]) rerank(sh *share[V]) {
	if o.fair {
		o.ranking.update(sh)
	}
}

// ranking is a heap of the shares that have an idle entry: the largest first,
// and among equals the one whose entry has been idle longest.
type ranking[V any] []*share[V]

func (r *ranking[V]) update(sh *share[V]) {
	switch idle := sh.idle.oldest != nil; {
	case idle && sh.rank == 0:
		heap.Push(r, sh)
	case idle:
		heap.Fix(r, sh.rank-1)
	case sh.rank != 0:
		heap.Remove(r, sh.rank-1)
	}
}

func (r ranking[V]) Len() int { return len(r) }

func (r ranking[V]) Less(i, j int) bool {
	if r[i].held != r[j].held {
		return r[i].held > r[j].held
	}
	return r[i].idle.oldest.turn < r[j].idle.oldest.turn
}

func (r ranking[V]) Swap(i, j int) {
	r[i], r[j] = r[j], r[i]
	r[i].rank, r[j].rank = i+1, j+1
}

func (r *ranking[V]) Push(x any) {
	sh := x.(*share[V])
	*r = append(*r, sh)
	sh.rank = len(*r)
}

func (r *ranking[V]) Pop() any {
	last := len(*r) - 1
	sh := (*r)[last]
	(*r)[last], *r, sh.rank = nil, (*r)[:last], 0
	return sh
}
