package breaker

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"
)

// phase is one stay in a state. A permit reports to the phase that gave it,
// which is how a result from before a change of state comes to nothing.
type phase struct {
	state   State
	plain   bool // closed, with no window: a success needs no record
	held    bool
	breaker *Breaker
	since   time.Time

	failures atomic.Int64 // closed: consecutive
	window   *window      // closed: nil without a FailureRate

	refusal *OpenError            // open and half-open
	probe   atomic.Pointer[probe] // half-open: nil when the place is free
}

type probe struct{ started time.Time }

func (b *Breaker) newPhase(state State, held bool) *phase {
	p := &phase{state: state, held: held, breaker: b, since: time.Now()}
	switch o := b.opts; {
	case state == Closed && o.FailureRate > 0:
		p.window = &window{step: max(o.Window/windowSteps, 1)}
	case state == Closed:
		p.plain = true
	case state == HalfOpen:
		p.refusal = &OpenError{name: b.name, wait: min(time.Second, o.Cooldown, o.ProbeTimeout)}
	case held:
		p.refusal = &OpenError{name: b.name, wait: o.Cooldown}
	default:
		p.refusal = &OpenError{name: b.name, wait: o.Cooldown, since: p.since}
	}
	return p
}

func (p *phase) cooled() bool {
	return !p.held && time.Since(p.since) >= p.breaker.opts.Cooldown
}

// awaits reports whether pr is a probe that still has time to answer.
func (p *phase) awaits(pr *probe) bool {
	return pr != nil && time.Since(pr.started) < p.breaker.opts.ProbeTimeout
}

// allowTripped is Allow for a breaker that was not closed a moment ago.
func (b *Breaker) allowTripped(ctx context.Context) (Permit, error) {
	for {
		p := b.phase.Load()
		switch p.state {
		case Closed:
			return Permit{phase: p}, nil
		case Open:
			if p.cooled() {
				b.move(p, HalfOpen)
				continue
			}
		case HalfOpen:
			if old := p.probe.Load(); !p.awaits(old) {
				if pr := (&probe{started: time.Now()}); p.probe.CompareAndSwap(old, pr) && b.phase.Load() == p {
					return Permit{phase: p, probe: pr}, nil
				}
				continue
			}
		}
		if b.opts.OnReject != nil {
			b.opts.OnReject(ctx, Rejection{Name: b.name, State: p.state, RetryAfter: p.refusal.RetryAfter()})
		}
		return Permit{}, p.refusal
	}
}

func (p *phase) record(outcome Outcome, pr *probe) {
	switch b := p.breaker; {
	case p.state == Closed:
		if p.trips(outcome) {
			b.move(p, Open)
		}
	case outcome == Success:
		// Even from an overdue probe, or a service that is slower than
		// ProbeTimeout could never close the breaker.
		b.move(p, Closed)
	case outcome != Failure:
		p.probe.CompareAndSwap(pr, nil)
	case p.probe.Load() == pr:
		b.move(p, Open)
	}
}

// trips counts an outcome while closed and reports whether that was too much.
func (p *phase) trips(outcome Outcome) bool {
	o := p.breaker.opts
	switch outcome {
	case Success:
		if p.failures.Load() != 0 {
			p.failures.Store(0)
		}
		if p.window != nil {
			p.window.succeed(time.Since(p.since))
		}
		return false
	case Failure:
		if n := p.failures.Add(1); o.MaxFailures > 0 && n >= int64(o.MaxFailures) {
			return true
		}
	default:
		return false
	}
	if p.window == nil {
		return false
	}
	calls, failures := p.window.count(time.Since(p.since), Failure)
	return calls >= o.MinCalls && float64(failures)/float64(calls) >= o.FailureRate
}

// move ends the phase from, if it is still the current one. A nil from stands
// for a manual change, which ends any phase.
func (b *Breaker) move(from *phase, to State) {
	manual := from == nil
	b.mu.Lock()
	old := b.phase.Load()
	if !manual && old != from {
		b.mu.Unlock()
		return
	}
	p := b.newPhase(to, manual && to == Open)
	if old.state != to {
		b.changes = append(b.changes, Change{Name: b.name, From: old.state, To: to, Duration: p.since.Sub(old.since), Manual: manual})
	} else {
		p.since = old.since
	}
	b.phase.Store(p)
	deliver := !b.delivering
	b.delivering = true
	b.mu.Unlock()

	if to == Open && b.set != nil {
		b.set.keep(b)
	}
	if deliver {
		b.deliver()
	}
}

// deliver reports changes until none is left. One goroutine does so at a time,
// which keeps them in order without a lock being held during the hook.
func (b *Breaker) deliver() {
	b.mu.Lock()
	defer func() {
		b.delivering = false
		b.mu.Unlock()
	}()
	for len(b.changes) > 0 {
		c := b.changes[0]
		b.changes = b.changes[1:]
		b.reportUnlocked(c)
	}
}

func (b *Breaker) reportUnlocked(c Change) {
	b.mu.Unlock()
	defer b.mu.Lock()
	if b.opts.Logger != nil {
		level := slog.LevelInfo
		if c.To == Open {
			level = slog.LevelWarn
		}
		b.opts.Logger.Log(context.Background(), level, "breaker: state changed",
			"name", c.Name, "from", c.From.String(), "to", c.To.String(), "manual", c.Manual)
	}
	if b.opts.OnChange != nil {
		b.opts.OnChange(c)
	}
}
