package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

type bench struct {
	filters              []string
	budget               time.Duration
	rows, misses, broken int
}

// row is one named measurement, which prints one line or several.
type row struct {
	*bench
	name string
}

// row runs measure if the filter selects name. Set-up belongs inside measure,
// so that rows which are left out cost nothing.
func (b *bench) row(name string, measure func(*row)) {
	selected := func(filter string) bool { return strings.Contains(strings.ToLower(name), strings.ToLower(filter)) }
	if len(b.filters) > 0 && !slices.ContainsFunc(b.filters, selected) {
		return
	}
	b.rows++
	defer func() {
		switch p := recover().(type) {
		case nil:
		case failure:
			b.broken++
			printLine(name, "", "", "", "", "ERROR "+p.Error())
		default:
			panic(p)
		}
	}()
	runtime.GC()
	measure(&row{b, name})
}

type failure struct{ error }

// check abandons the current row on an error. Call it on the row's goroutine.
func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// must is check for a call that also returns a value.
func must[T any](v T, err error) T {
	check(err)
	return v
}

// peer is a contender, and how many times faster we mean to be. A target of
// zero reports the ratio without judging it.
type peer struct {
	name   string
	target float64
	op     op
}

// race times ours against the peers and prints a line for each peer. With a
// size in bytes it prints MB/s, and with zero the time of one operation.
func (r *row) race(size int, ours op, peers ...peer) {
	ns, theirs := r.timeAgainst(ours, peers)
	for i, p := range peers {
		r.printRatio(size, ns, theirs[i], p)
	}
}

// raceFastest is race with a line for the fastest peer only.
func (r *row) raceFastest(size int, ours op, peers ...peer) {
	ns, theirs := r.timeAgainst(ours, peers)
	fastest := slices.Index(theirs, slices.Min(theirs))
	r.printRatio(size, ns, theirs[fastest], peers[fastest])
}

func (r *row) timeAgainst(ours op, peers []peer) (ns float64, theirs []float64) {
	ops := []op{ours}
	for _, p := range peers {
		ops = append(ops, p.op)
	}
	all := r.time(ops...)
	return all[0], all[1:]
}

func (r *row) printRatio(size int, ours, theirs float64, p peer) {
	ratio, target := theirs/ours, "-"
	if p.target > 0 {
		target = fmt.Sprintf(">= %.3gx", p.target)
	}
	printLine(r.name, speed(ours, size), speed(theirs, size)+" "+p.name,
		fmt.Sprintf("%.2fx", ratio), target, r.verdict(ratio >= p.target))
}

// atMost prints a figure that has a ceiling and no peer.
func (r *row) atMost(got, limit float64, unit string) {
	printLine(r.name, fmt.Sprintf("%.4g %s", got, unit), "-", "-", fmt.Sprintf("<= %.4g", limit), r.verdict(got <= limit))
}

// allocs prints the allocations of one call against a ceiling.
func (r *row) allocs(limit float64, f func()) {
	r.atMost(testing.AllocsPerRun(20, f), limit, "allocs")
}

// skip says why a row cannot run on this machine.
func (r *row) skip(why string) { printLine(r.name, "", "", "", "", "SKIP "+why) }

func (r *row) verdict(met bool) string {
	if met {
		return ""
	}
	r.misses++
	return "MISS"
}

func speed(ns float64, size int) string {
	switch {
	case size > 0:
		return fmt.Sprintf("%.4g MB/s", float64(size)/ns*1e3)
	case ns >= 1e6:
		return fmt.Sprintf("%.4g ms", ns/1e6)
	case ns >= 1e3:
		return fmt.Sprintf("%.4g us", ns/1e3)
	}
	return fmt.Sprintf("%.4g ns", ns)
}

func printLine(name, ours, peer, ratio, target, verdict string) {
	fmt.Println(strings.TrimRight(fmt.Sprintf("%-44s %18s  %-38s %9s %9s %s", name, ours, peer, ratio, target, verdict), " "))
}
