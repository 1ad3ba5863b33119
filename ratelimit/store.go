package ratelimit

import (
	"context"
	"time"
)

// Store keeps token buckets. Implementations must be safe for concurrent use,
// fail without taking a permit when ctx has already ended, and pass
// ratelimittest.TestStore.
//
// One time per bucket is enough: the moment full at which it will have all its
// permits again, with an unknown bucket counting as full now. Then
//
//	wait = max(0, full - now - (Burst-1)*Interval)
//
// and taking a permit sets full = max(full, now) + Interval. A bucket may be
// forgotten once full has passed, and no sooner.
type Store interface {
	// Take atomically takes a permit and returns zero, or changes nothing and
	// returns the time until there is one.
	Take(ctx context.Context, b Bucket) (wait time.Duration, err error)
	// Peek returns what Take would, but takes nothing.
	Peek(ctx context.Context, b Bucket) (wait time.Duration, err error)
}

// Bucket names a token bucket and gives its size.
type Bucket struct {
	// Name and Key, which may hold any bytes, together identify the bucket.
	// Key may be a secret, so a shared store should keep only a hash of it.
	Name, Key string
	// Interval is the time in which one permit is regained. It is positive.
	Interval time.Duration
	// Burst is the most permits that the bucket holds. It is positive.
	Burst int
}
