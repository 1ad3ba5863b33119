package oauth

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"
)

// Grant says whose tokens a [Source] holds and how it renews them.
type Grant int

const (
	// ClientCredentials gives every caller the application's own token.
	ClientCredentials Grant = iota
	// PerPrincipal gives each caller the token of the context's principal, and
	// renews it with that principal's refresh token. A principal signs in
	// through [Source.SetToken] or [Source.StartDevice]. A context without a
	// principal has the principal "", which shares with no other.
	PerPrincipal
	// SharedAccount gives every caller the token of one account, and renews it
	// with a refresh token: [Config.RefreshToken], or one from a sign-in.
	SharedAccount
)

// Config describes an OAuth client and the API that its tokens are for.
type Config struct {
	// Origins lists where tokens may be sent, such as "https://api.example.com".
	// Scheme, host and port must all match; a path is ignored. Required.
	Origins []string
	// TokenURL is the provider's token endpoint. Required.
	TokenURL string
	// ClientID identifies the application. Required.
	ClientID string
	// ClientSecret is required for ClientCredentials; a public client has none.
	ClientSecret string
	// Grant defaults to ClientCredentials.
	Grant Grant
	// Scopes are asked for with client credentials and in the device flow.
	Scopes []string
	// Params, such as "audience" or "resource", go with every request to the provider.
	Params url.Values
	// RefreshToken starts a SharedAccount. Once the provider has rotated it,
	// its successor in the Store is used instead.
	RefreshToken string
	// DeviceAuthURL is the provider's endpoint for [Source.StartDevice].
	DeviceAuthURL string
	// AuthStyle says how the secret is sent. By default it goes in a Basic
	// header, and in the form once the provider has refused that.
	AuthStyle oauth2.AuthStyle
}

// Options tunes a [Source]. The zero value is ready for use.
type Options struct {
	// Store keeps the tokens, and lets several processes share them. The
	// default holds those of MaxPrincipals principals in memory.
	Store Store
	// Name labels events, and keeps apart two sources that have the same client
	// and the same Store. Changing it leaves the stored tokens behind.
	Name string
	// MaxPrincipals bounds the tokens held in memory. One that is dropped is
	// read from the Store again. The default is 10,000.
	MaxPrincipals int
	// RefreshBefore is how long before its expiry a token is renewed, but never
	// more than half its lifetime. The default is 5 minutes.
	RefreshBefore time.Duration
	// RefreshTimeout bounds each exchange with the provider or the Store. The
	// default is 30 seconds.
	RefreshTimeout time.Duration
	// Transport reaches the provider. It must not repeat requests. The default
	// is http.DefaultTransport.
	Transport http.RoundTripper
	// OnRefresh is called after each try to renew a token, on the goroutine
	// that made it. Taking a token from the Store is not a renewal.
	OnRefresh func(RefreshEvent)
	// Logger records the same events. Nil is silent.
	Logger *slog.Logger
}

// RefreshEvent describes one try to renew a token.
type RefreshEvent struct {
	Name      string        // Options.Name
	Principal string        // empty unless the grant is PerPrincipal
	Duration  time.Duration // how long the try took
	Expiry    time.Time     // of the new token; zero if it has none
	Err       error         // nil, or a *TokenError
}

func (c *Config) check() (origins []*url.URL, err error) {
	switch {
	case c.Grant < ClientCredentials || c.Grant > SharedAccount:
		return nil, fmt.Errorf("oauth: Config.Grant %d is unknown", c.Grant)
	case c.ClientID == "":
		return nil, errors.New("oauth: Config.ClientID is empty")
	case c.RefreshToken != "" && c.Grant != SharedAccount:
		return nil, errors.New("oauth: Config.RefreshToken needs Grant to be SharedAccount")
	case c.ClientSecret == "" && c.Grant == ClientCredentials:
		return nil, errors.New("oauth: Config.ClientSecret is empty, and client credentials need one")
	case len(c.Origins) == 0:
		return nil, errors.New("oauth: Config.Origins is empty: name the API that the tokens are for")
	case c.Params.Has("scope"):
		return nil, errors.New("oauth: Config.Params holds scope: use Config.Scopes")
	}
	if _, err := parseURL("TokenURL", c.TokenURL); err != nil {
		return nil, err
	}
	if c.DeviceAuthURL != "" {
		if _, err := parseURL("DeviceAuthURL", c.DeviceAuthURL); err != nil {
			return nil, err
		}
	}
	for i, raw := range c.Origins {
		origin, err := parseURL(fmt.Sprintf("Origins[%d]", i), raw)
		if err != nil {
			return nil, err
		}
		origins = append(origins, origin)
	}
	return origins, nil
}

func parseURL(field, raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http") {
		return nil, fmt.Errorf("oauth: Config.%s is not an absolute http or https URL", field)
	}
	return u, nil
}

// keyPrefix names this client's records in a Store. An account's record
// outlives a change of scopes or of the client secret.
func (c *Config) keyPrefix(name string) string {
	var scopes []string
	if c.Grant == ClientCredentials {
		scopes = slices.Sorted(slices.Values(c.Scopes))
	}
	identity := append([]string{name, c.TokenURL, c.ClientID, c.Params.Encode(), c.RefreshToken}, scopes...)
	sum := sha256.Sum256(fmt.Appendf(nil, "%d%q", c.Grant, identity))
	return fmt.Sprintf("%x:", sum[:12])
}

func (o *Options) withDefaults() (Options, error) {
	opts := *cmp.Or(o, &Options{})
	switch {
	case opts.MaxPrincipals < 0:
		return opts, errors.New("oauth: Options.MaxPrincipals is negative")
	case opts.RefreshBefore < 0:
		return opts, errors.New("oauth: Options.RefreshBefore is negative")
	case opts.RefreshTimeout < 0:
		return opts, errors.New("oauth: Options.RefreshTimeout is negative")
	}
	opts.MaxPrincipals = cmp.Or(opts.MaxPrincipals, 10_000)
	opts.RefreshBefore = cmp.Or(opts.RefreshBefore, 5*time.Minute)
	opts.RefreshTimeout = cmp.Or(opts.RefreshTimeout, 30*time.Second)
	if opts.Store == nil {
		opts.Store = newMemoryStore(opts.MaxPrincipals)
	}
	if opts.Transport == nil {
		opts.Transport = http.DefaultTransport
	}
	return opts, nil
}
