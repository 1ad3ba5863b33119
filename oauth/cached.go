package oauth

import (
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
)

const (
	// lookInterval is how long an account's token is used before the Store is
	// read again, for a sign-out or sign-in through another process.
	lookInterval = time.Minute
	// clockTrust is how long a reading of the wall clock stands. The monotonic
	// clock costs half as much, but stops during a suspend.
	clockTrust = time.Millisecond
)

// cached is a token with its times in Unix nanoseconds.
type cached struct {
	token        oauth2.Token
	due, expires int64
	look         atomic.Int64 // when the Store is to be read again; due at the latest

	made    time.Time
	trusted atomic.Int64 // the time since made until which look is known to lie ahead
}

func (s *Source) cache(a account) *cached {
	c := &cached{
		token: oauth2.Token{AccessToken: a.AccessToken, TokenType: a.TokenType, Expiry: a.Expiry},
		due:   math.MaxInt64, expires: math.MaxInt64, made: time.Now(),
	}
	if !a.Expiry.IsZero() && a.Expiry.Before(time.Unix(0, math.MaxInt64)) {
		early := min(s.opts.RefreshBefore, max(0, a.Expiry.Sub(a.Obtained)/2))
		c.due, c.expires = a.Expiry.Add(-early).UnixNano(), a.Expiry.UnixNano()
	}
	if s.config.Grant == ClientCredentials {
		c.look.Store(c.due) // nobody signs out
	} else {
		c.confirm(c.made)
	}
	return c
}

// confirm notes that the Store held this token at now.
func (c *cached) confirm(now time.Time) { c.look.Store(min(c.due, now.Add(lookInterval).UnixNano())) }

// fresh reports whether the token can be served with nothing else to do.
func (c *cached) fresh() bool {
	age := int64(time.Since(c.made))
	if age < c.trusted.Load() {
		return true
	}
	now, look := time.Now().UnixNano(), c.look.Load()
	if now >= look {
		return false
	}
	c.trusted.Store(age + min(look-now, int64(clockTrust)))
	return true
}
