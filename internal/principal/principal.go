// Package principal carries the caller's identity in a context, so that
// packages which do not import each other key their state by the same user.
package principal

import "context"

type key struct{}

// With returns a context that acts for the named principal.
func With(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, key{}, name)
}

// From returns the context's principal, or "" when it has none.
func From(ctx context.Context) string {
	name, _ := ctx.Value(key{}).(string)
	return name
}
