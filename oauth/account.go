package oauth

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/oauth2"
)

const formatVersion = 1

// account is the stored form of one principal's tokens. Its times are read
// from the wall clock, which unlike the monotonic one runs during a suspend.
type account struct {
	Version int `json:"version"`
	// ID tells one answer of the provider from the next, even where both hold
	// the same access token.
	ID           string    `json:"id,omitempty"`
	AccessToken  string    `json:"access_token,omitempty"`
	TokenType    string    `json:"token_type,omitempty"`
	RefreshToken string    `json:"refresh_token,omitempty"`
	Obtained     time.Time `json:"obtained,omitzero"`
	Expiry       time.Time `json:"expiry,omitzero"`
	// Reusable records that the provider did not rotate the refresh token.
	Reusable bool `json:"reusable,omitempty"`
	// ClaimedUntil marks a refresh under way, and says how long to wait for it.
	ClaimedUntil time.Time `json:"claimed_until,omitzero"`
}

func newAccount(t *oauth2.Token) account {
	a := account{
		ID: rand.Text(), AccessToken: t.AccessToken, TokenType: t.TokenType, RefreshToken: t.RefreshToken,
		Obtained: time.Now().UTC(), Expiry: t.Expiry.UTC(),
	}
	if t.Expiry.IsZero() && t.ExpiresIn > 0 {
		a.Expiry = a.Obtained.Add(time.Duration(t.ExpiresIn) * time.Second)
	}
	return a
}

func (a account) valid(now time.Time) bool {
	return a.AccessToken != "" && (a.Expiry.IsZero() || now.Before(a.Expiry))
}

// write is a record that is to replace one of some revisions, tried in order.
type write struct {
	over []string
	next account
}

// load returns the account under key and its revision.
func (s *Source) load(ctx context.Context, key string) (account, string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.opts.RefreshTimeout)
	defer cancel()
	record, err := s.opts.Store.Load(ctx, key)
	if err != nil {
		return account{}, "", err
	}
	if record.Revision == "" {
		return account{RefreshToken: s.config.RefreshToken}, "", nil
	}
	var a account
	if json.Unmarshal(record.Data, &a) != nil {
		return account{}, "", errors.New("the record is damaged") // the decoder's error may quote it
	}
	if a.Version != formatVersion {
		return account{}, "", fmt.Errorf("the record has format %d, and this release reads %d", a.Version, formatVersion)
	}
	return a, record.Revision, nil
}

// save makes a write and returns its revision, which after an error other
// than ErrConflict may or may not be the stored one.
func (s *Source) save(ctx context.Context, key string, w write) (revision string, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.opts.RefreshTimeout)
	defer cancel()
	w.next.Version = formatVersion
	record := Record{Revision: rand.Text()}
	if record.Data, err = json.Marshal(w.next); err != nil {
		return record.Revision, err
	}
	for _, old := range w.over {
		if err = s.opts.Store.Swap(ctx, key, old, record); !errors.Is(err, ErrConflict) {
			break
		}
	}
	return record.Revision, err
}

// SetToken signs the context's principal in with a token from elsewhere,
// usually [oauth2.Config.Exchange]. A refresh token alone is enough. It
// replaces what is stored, so call it at sign-in and not at each start.
func (s *Source) SetToken(ctx context.Context, token *oauth2.Token) error {
	switch {
	case s.config.Grant == ClientCredentials:
		return errNoSignIn
	case token == nil || token.AccessToken == "" && token.RefreshToken == "":
		return errors.New("oauth: SetToken needs an access token or a refresh token")
	}
	return s.replace(ctx, newAccount(token))
}

var errNoSignIn = errors.New("oauth: a sign-in needs Config.Grant to be PerPrincipal or SharedAccount")

// Forget signs the context's principal out. It does not revoke the tokens.
// Another process finds out in the background, once it uses a token that it has
// not compared with the Store for a minute.
func (s *Source) Forget(ctx context.Context) error {
	if s.config.RefreshToken != "" {
		// Without a record the spent Config.RefreshToken would come back.
		return s.replace(ctx, account{})
	}
	e, err := s.entry(ctx)
	if err != nil {
		return err
	}
	defer e.reset()
	ctx, cancel := context.WithTimeout(ctx, s.opts.RefreshTimeout)
	defer cancel()
	if err := s.opts.Store.Delete(ctx, e.key); err != nil {
		return fmt.Errorf("oauth: deleting the token: %w", err)
	}
	return nil
}

// replace stores a over whatever is there, be it claimed or unreadable.
func (s *Source) replace(ctx context.Context, a account) error {
	e, err := s.entry(ctx)
	if err != nil {
		return err
	}
	defer e.reset()
	ctx, cancel := context.WithTimeout(ctx, s.opts.RefreshTimeout)
	defer cancel()
	for {
		old, err := s.opts.Store.Load(ctx, e.key)
		if err == nil || old.Revision != "" {
			_, err = s.save(ctx, e.key, write{[]string{old.Revision}, a})
		}
		if err == nil {
			return nil
		}
		if !errors.Is(err, ErrConflict) {
			return fmt.Errorf("oauth: saving the token: %w", err)
		}
	}
}
