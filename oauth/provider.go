package oauth

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/appweft/appweft/internal/httpx"
)

// provider makes the requests to the authorization server.
type provider struct {
	config    Config
	transport http.RoundTripper
	timeout   time.Duration
	inParams  atomic.Bool // the provider takes the secret only in the form
}

func newProvider(config Config, opts Options) *provider {
	if config.ClientSecret == "" && config.AuthStyle == oauth2.AuthStyleAutoDetect {
		config.AuthStyle = oauth2.AuthStyleInParams
	}
	return &provider{config: config, transport: opts.Transport, timeout: opts.RefreshTimeout}
}

// renew gets a token by the configured grant.
func (p *provider) renew(ctx context.Context, refreshToken string) (_ *oauth2.Token, failure *TokenError) {
	defer contain(&failure)
	ctx, cancel := withRunningTimeout(ctx, p.timeout)
	defer cancel()
	// Unlike oauth2.Config, this one lets a refresh carry Config.Params.
	request := clientcredentials.Config{
		ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret, TokenURL: p.config.TokenURL,
		EndpointParams: url.Values{},
	}
	maps.Copy(request.EndpointParams, p.config.Params)
	if p.config.Grant == ClientCredentials {
		request.Scopes = p.config.Scopes
	} else {
		request.EndpointParams.Set("grant_type", "refresh_token")
		request.EndpointParams.Set("refresh_token", refreshToken)
	}
	return p.authenticate(func(style oauth2.AuthStyle) (*oauth2.Token, error) {
		request.AuthStyle = style
		return request.Token(p.withClient(ctx))
	})
}

// withRunningTimeout counts only the time that this process runs, in ten steps.
// One that was frozen beyond a deadline would drop the answer that waits in its
// socket, and with it the only copy of the next refresh token.
func withRunningTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		defer cancel(context.DeadlineExceeded)
		for range 10 {
			select {
			case <-time.After(d / 10):
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// authenticate calls the token endpoint with the secret where the provider
// wants it. Left to find that out, x/oauth2 repeats a request after any error,
// which spends a refresh token twice; here only a refused client is repeated.
func (p *provider) authenticate(call func(oauth2.AuthStyle) (*oauth2.Token, error)) (*oauth2.Token, *TokenError) {
	style := p.config.AuthStyle
	if p.inParams.Load() {
		style = oauth2.AuthStyleInParams
	}
	if style != oauth2.AuthStyleAutoDetect {
		token, err := call(style)
		return token, describe(err)
	}
	token, err := call(oauth2.AuthStyleInHeader)
	if failure := describe(err); failure == nil || !refusesClient(failure) {
		return token, failure
	}
	token, err = call(oauth2.AuthStyleInParams)
	if err == nil {
		p.inParams.Store(true)
	}
	return token, describe(err)
}

func refusesClient(e *TokenError) bool {
	switch e.Code {
	case "invalid_client", "invalid_request", "unauthorized_client":
		return true
	}
	return !e.reauthorize && (e.StatusCode == http.StatusUnauthorized || e.StatusCode == http.StatusBadRequest && e.Code == "")
}

// withClient gives x/oauth2 a client that keeps to ctx, which its device
// request ignores, and that never takes a secret along a redirect.
func (p *provider) withClient(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, &http.Client{
		Transport:     boundTransport{ctx, p.transport},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
}

type boundTransport struct {
	ctx  context.Context
	base http.RoundTripper
}

func (b boundTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := b.base.RoundTrip(req.WithContext(b.ctx))
	if errors.Is(err, context.Canceled) && b.ctx.Err() != nil {
		err = context.Cause(b.ctx) // it may be the timeout
	}
	return resp, err
}

var errorCode = regexp.MustCompile(`^[A-Za-z_]{1,64}$`)

// describe keeps only the status and code of a refusal, because providers
// quote the refused token in the rest.
func describe(err error) *TokenError {
	if err == nil {
		return nil
	}
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return &TokenError{Err: err}
	}
	failure := &TokenError{
		StatusCode: refusal.Response.StatusCode,
		retryAt:    time.Now().Add(httpx.RetryAfter(refusal.Response.Header)),
	}
	if errorCode.MatchString(refusal.ErrorCode) {
		failure.Code = refusal.ErrorCode
	}
	failure.reauthorize = failure.Code == "invalid_grant"
	return failure
}
