package oauth

import (
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
)

// lookInterval is how long an account's token is used before the Store is read
// again, for a sign-out or sign-in through another process.
const lookInterval = time.Minute

// cached is a token with its times in Unix nanoseconds.
type cached struct {
	token        oauth2.Token
	due, expires int64
	look         atomic.Int64 // when the Store is to be read again; due at the latest
}

func (s *Source) cache(a account) *cached {
	c := &cached{
		token: oauth2.Token{AccessToken: a.AccessToken, TokenType: a.TokenType, Expiry: a.Expiry},
		due:   math.MaxInt64, expires: math.MaxInt64,
	}
	if !a.Expiry.IsZero() && a.Expiry.Before(time.Unix(0, math.MaxInt64)) {
		early := min(s.opts.RefreshBefore, max(0, a.Expiry.Sub(a.Obtained)/2))
		c.due, c.expires = a.Expiry.Add(-early).UnixNano(), a.Expiry.UnixNano()
	}
	if s.config.Grant == ClientCredentials {
		c.look.Store(c.due) // nobody signs out
	} else {
		c.confirm(time.Now())
	}
	return c
}

// confirm notes that the Store held this token at now.
func (c *cached) confirm(now time.Time) { c.look.Store(min(c.due, now.Add(lookInterval).UnixNano())) }
