package oauth

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"

	"golang.org/x/oauth2"

	"github.com/appweft/appweft/internal/httpx"
)

// Tokens is what a [Transport] needs of a [Source]. Implement it to send tokens
// that come from elsewhere, such as a vault or a token exchange.
type Tokens interface {
	// Covers reports whether tokens may be sent to u.
	Covers(u *url.URL) bool
	// Token returns the token for a request with this context.
	Token(ctx context.Context) (*oauth2.Token, error)
	// Invalidate reports that the API rejected token.
	Invalidate(ctx context.Context, token *oauth2.Token)
}

// Transport is an [http.RoundTripper] that adds a token to each request, within
// the request's own deadline. A 401 gets one renewal and, if the body can be
// sent again, one replay.
//
// A request is passed on untouched if it has an Authorization header already,
// is for an origin that the tokens do not cover, or was redirected through one.
type Transport struct {
	// Tokens is usually a *Source. Required.
	Tokens Tokens
	// Base sends the requests. The default is http.DefaultTransport.
	Base http.RoundTripper
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if t.Tokens == nil {
		httpx.CloseBody(req)
		return nil, errors.New("oauth: Transport.Tokens is nil")
	}
	if !httpx.NeedsToken(req, t.Tokens.Covers) {
		return t.base().RoundTrip(req)
	}
	resp, token, err := t.send(req)
	if err != nil || resp.StatusCode != http.StatusUnauthorized {
		return resp, err
	}
	t.Tokens.Invalidate(req.Context(), token)
	if !httpx.Replayable(req) {
		return resp, nil
	}
	again, err := httpx.Rewind(req)
	if err != nil {
		return resp, nil //nolint:nilerr // the 401 is the answer to a request that cannot be replayed
	}
	httpx.Discard(resp)
	resp, _, err = t.send(again)
	return resp, err
}

func (t *Transport) send(req *http.Request) (*http.Response, *oauth2.Token, error) {
	token, err := t.Tokens.Token(req.Context())
	if err != nil {
		httpx.CloseBody(req)
		return nil, nil, err
	}
	signed := *req
	signed.Header = make(http.Header, len(req.Header)+1)
	maps.Copy(signed.Header, req.Header)
	signed.Header["Authorization"] = []string{token.Type() + " " + token.AccessToken}
	resp, err := t.base().RoundTrip(&signed)
	if resp != nil {
		resp.Request = req // whoever logs the response does not log the token
	}
	return resp, token, err
}

func (t *Transport) base() http.RoundTripper {
	if t.Base == nil {
		return http.DefaultTransport
	}
	return t.Base
}
