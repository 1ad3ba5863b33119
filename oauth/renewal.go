package oauth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/oauth2"
)

const (
	// After a failure callers share it for a pause that doubles up to a cap.
	minPause, maxPause = 100 * time.Millisecond, 5 * time.Second
	// The provider's Retry-After may lengthen the pause this far.
	maxRetryAfter = 5 * time.Minute
	// Another process's claim is polled at intervals that double up to a cap.
	minPoll, maxPoll = 5 * time.Millisecond, 250 * time.Millisecond
)

// renewal is the work of getting one entry its next token. It outlasts its
// first flight only while it holds a write that the Store has not taken.
type renewal struct {
	*Source
	entry   *entry
	flight  *flight
	unsaved *write
	closing bool // this flight is only a last try to save
	worked  bool // this flight called the provider or saved its answer
	stands  bool // this flight found the cached token stored, and not yet due
}

func (r *renewal) run(ctx context.Context) {
	for {
		began := time.Now()
		r.worked, r.stands = false, false
		a, failure := r.try(ctx)
		if r.closing && r.unsaved != nil {
			r.abandon(failure)
		}
		r.publish(a, failure)
		r.report(ctx, a, failure, time.Since(began))
		if r.unsaved == nil {
			return
		}
		r.closing = !r.sleep(time.Until(failure.retryAt))
	}
}

// try finishes an earlier write, and then finds or fetches a token.
func (r *renewal) try(ctx context.Context) (a account, failure *TokenError) {
	defer contain(&failure)
	if r.unsaved != nil {
		r.worked = true
		if err := r.flush(ctx); err != nil && !errors.Is(err, ErrConflict) {
			return a, storeError(err)
		}
	}
	deadline := time.Now().Add(r.opts.RefreshTimeout)
	for poll := minPoll; ; poll = min(2*poll, maxPoll) {
		stored, revision, err := r.load(ctx, r.entry.key)
		if err != nil {
			return a, storeError(err)
		}
		now := time.Now()
		switch c := r.entry.current.Load(); {
		case stored.ID != r.flight.seen && stored.valid(now):
			return stored, nil
		case stored.ID != r.flight.seen && r.config.Grant != ClientCredentials:
			r.entry.current.Store(nil) // its account was signed out or replaced
		case c != nil && now.UnixNano() < c.due:
			c.confirm(now)
			r.stands = true
			return stored, nil
		}
		switch {
		case r.closing:
			return a, &TokenError{Err: ErrClosed}
		case now.After(deadline):
			return a, &TokenError{Err: errors.New("another process is still renewing the token")}
		case now.Before(stored.ClaimedUntil):
			if !r.sleep(poll) {
				return a, &TokenError{Err: ErrClosed}
			}
			continue
		}
		if err := r.spendable(stored); err != nil {
			return a, &TokenError{Err: err, reauthorize: true}
		}
		if a, failure = r.spend(ctx, stored, revision); failure == nil || !errors.Is(failure, ErrConflict) {
			return a, failure
		}
	}
}

// contain turns a panic of the Store or the Transport, which no caller could
// recover on this goroutine, into a failure.
func contain(failure **TokenError) {
	if p := recover(); p != nil {
		*failure = &TokenError{Err: fmt.Errorf("the renewal panicked: %v", p)}
	}
}

// spendable says why an account that nobody is renewing cannot be renewed.
func (r *renewal) spendable(a account) error {
	switch {
	case r.config.Grant == ClientCredentials:
		return nil
	case a.RefreshToken == "":
		return errNotSignedIn
	case !a.ClaimedUntil.IsZero() && !a.Reusable:
		// The claim has run out, but its holder may only be stalled. Spending the
		// token again would make the provider revoke what the holder will save.
		return errInterrupted
	}
	return nil
}

// spend claims the account, calls the provider and saves the outcome. It fails
// with ErrConflict if somebody else changed the record.
func (r *renewal) spend(ctx context.Context, old account, revision string) (account, *TokenError) {
	claim := old
	claim.ClaimedUntil = time.Now().Add(2 * r.opts.RefreshTimeout).UTC()
	old.ClaimedUntil = time.Time{}
	claimed, err := r.save(ctx, r.entry.key, write{[]string{revision}, claim})
	if err != nil {
		if !errors.Is(err, ErrConflict) {
			// The claim may have landed, or may yet. Undo it, or fence it off.
			r.unsaved = &write{[]string{revision, claimed}, old}
		}
		return account{}, storeError(err)
	}

	// The older revision is there for a Store that lost the claim in a restart.
	r.unsaved = &write{[]string{claimed, revision}, old}
	r.worked = true
	token, failure := r.provider.renew(ctx, old.RefreshToken)
	switch {
	case failure == nil:
		r.unsaved.next = successor(old, token)
	case failure.reauthorize:
		r.unsaved.next.RefreshToken = ""
	}
	next := r.unsaved.next
	if err := r.flush(ctx); errors.Is(err, ErrConflict) || err != nil && failure == nil {
		return account{}, storeError(err)
	}
	return next, failure
}

func successor(old account, token *oauth2.Token) account {
	next := newAccount(token)
	next.Reusable = next.RefreshToken == old.RefreshToken
	return next
}

// flush keeps the unsaved write unless the Store took it or has moved on.
func (r *renewal) flush(ctx context.Context) error {
	_, err := r.save(ctx, r.entry.key, *r.unsaved)
	if err == nil || errors.Is(err, ErrConflict) {
		r.unsaved = nil
	}
	return err
}

// abandon gives up the unsaved write, and leaves the reason for Close.
func (r *renewal) abandon(failure *TokenError) {
	r.unsaved = nil
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lost = fmt.Errorf("oauth: closed with a token unsaved: %w", failure.Err)
}

// sleep reports false if the source is closed first.
func (r *renewal) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-r.closed:
		return false
	}
}

// publish ends the flight, and opens the next if a write is still unsaved.
func (r *renewal) publish(a account, failure *TokenError) {
	e, f := r.entry, r.flight
	e.mu.Lock()
	defer e.mu.Unlock()
	if failure != nil {
		failure.retryAt = r.retryAt(failure)
	}
	switch {
	case f.epoch != e.epoch:
	case failure != nil:
		e.failure, f.err = failure, failure
		e.failures++
	case r.stands: // not stored again, which would undo an Invalidate made since
		e.failure, e.failures = nil, 0
	default:
		c := r.cache(a)
		e.current.Store(c)
		e.seen, e.failure, e.failures, f.token = a.ID, nil, 0, &c.token
	}
	e.flight = nil
	if r.unsaved != nil {
		e.flight = e.newFlight()
	}
	r.flight = e.flight
	close(f.done)
}

// retryAt says until when a failure stands. The entry is locked.
func (r *renewal) retryAt(failure *TokenError) time.Time {
	now := time.Now()
	if c := r.entry.current.Load(); failure.reauthorize && !r.worked && (c == nil || c.expires <= now.UnixNano()) {
		return now // a sign-in through another process should count at once
	}
	pause := min(minPause<<min(r.entry.failures, 10), maxPause)
	if r.unsaved == nil {
		pause = max(pause, min(failure.retryAt.Sub(now), maxRetryAfter))
	}
	return now.Add(pause)
}

func (r *renewal) report(ctx context.Context, a account, failure *TokenError, took time.Duration) {
	if !r.worked && (failure == nil || errors.Is(failure, errNotSignedIn)) {
		return
	}
	event := RefreshEvent{Name: r.opts.Name, Principal: r.entry.principal, Duration: took}
	level, message, detail := slog.LevelDebug, "oauth: token renewed", slog.Time("expiry", a.Expiry)
	if failure == nil {
		event.Expiry = a.Expiry
	} else {
		event.Err = failure
		level, message, detail = slog.LevelWarn, "oauth: token not renewed", slog.Any("error", failure)
	}
	if r.opts.Logger != nil {
		r.opts.Logger.Log(ctx, level, message, "name", event.Name, "principal", event.Principal, "duration", took, detail)
	}
	if r.opts.OnRefresh != nil {
		r.opts.OnRefresh(event)
	}
}
