// Package vault encrypts OAuth tokens at rest and rotates their key, for every
// backend that stores them.
package vault

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/appweft/appweft/oauth"
)

// Backend stores records as it is given them. Its Swap must take a record with
// the revision that it replaces.
type Backend interface {
	oauth.Store
	// Keys yields, at least once, each key that has a record all the while. It
	// ends after an error.
	Keys(ctx context.Context) iter.Seq2[string, error]
}

// Vault is an [oauth.Store] whose Backend sees only ciphertext.
type Vault struct {
	pkg     string // starts the messages of errors
	backend Backend
	ring    keyring
}

// New returns a vault that encrypts with key and decrypts with others too.
func New(pkg string, backend Backend, key []byte, others ...[]byte) (*Vault, error) {
	ring, err := newKeyring(append([][]byte{key}, others...))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pkg, err)
	}
	return &Vault{pkg, backend, ring}, nil
}

// Load implements [oauth.Store]. For a record that it cannot decrypt it returns
// the revision with the error, so that a new sign-in can replace it.
func (v *Vault) Load(ctx context.Context, key string) (oauth.Record, error) {
	rec, err := v.backend.Load(ctx, key)
	if err != nil || rec.Revision == "" {
		return oauth.Record{}, err
	}
	if rec, err = v.ring.open(key, rec); err != nil {
		return rec, fmt.Errorf("%s: %w", v.pkg, err)
	}
	return rec, nil
}

// Swap implements [oauth.Store].
func (v *Vault) Swap(ctx context.Context, key, old string, next oauth.Record) error {
	if next.Revision == "" {
		return fmt.Errorf("%s: a token record needs a revision", v.pkg)
	}
	return v.backend.Swap(ctx, key, old, v.ring.seal(key, next))
}

// Delete implements [oauth.Store].
func (v *Vault) Delete(ctx context.Context, key string) error { return v.backend.Delete(ctx, key) }

// Rotate encrypts with the current key each record that has another, and
// returns their number. It keeps revisions, so it disturbs no refresh that is
// under way. Records that it cannot decrypt are left, and reported at the end.
func (v *Vault) Rotate(ctx context.Context) (rotated int, err error) {
	var unreadable int
	var last error
	for key, err := range v.backend.Keys(ctx) {
		var changed bool
		if err == nil {
			changed, err = v.rotate(ctx, key)
		}
		switch {
		case errors.Is(err, errUnreadable):
			unreadable, last = unreadable+1, err
		case err != nil:
			return rotated, err
		case changed:
			rotated++
		}
	}
	if last != nil {
		return rotated, fmt.Errorf("%s: rotation left out %d of the records: %w", v.pkg, unreadable, last)
	}
	return rotated, nil
}

func (v *Vault) rotate(ctx context.Context, key string) (changed bool, err error) {
	for {
		rec, err := v.backend.Load(ctx, key)
		if err != nil || rec.Revision == "" || v.ring[0].sealed(rec) {
			return false, err
		}
		if rec, err = v.ring.open(key, rec); err != nil {
			return false, err
		}
		if err = v.Swap(ctx, key, rec.Revision, rec); !errors.Is(err, oauth.ErrConflict) {
			return err == nil, err
		}
	}
}
