package oauth

import (
	"context"
	"errors"
	"time"

	"golang.org/x/oauth2"
)

// deviceLifetime is assumed for a code whose provider states none.
const deviceLifetime = 30 * time.Minute

// StartDevice begins a sign-in by device code (RFC 8628). Show the user the
// result's UserCode and VerificationURI, and pass it to [Source.WaitDevice].
func (s *Source) StartDevice(ctx context.Context) (*oauth2.DeviceAuthResponse, error) {
	switch {
	case s.config.Grant == ClientCredentials:
		return nil, errNoSignIn
	case s.config.DeviceAuthURL == "":
		return nil, errors.New("oauth: Config.DeviceAuthURL is empty")
	}
	ctx, cancel := context.WithTimeout(ctx, s.opts.RefreshTimeout)
	defer cancel()
	params := s.deviceParams()
	if s.config.ClientSecret != "" {
		params = append(params, oauth2.SetAuthURLParam("client_secret", s.config.ClientSecret))
	}
	code, err := s.deviceConfig(oauth2.AuthStyleInParams).DeviceAuth(s.provider.withClient(ctx), params...)
	if err != nil {
		return nil, describe(err)
	}
	return code, nil
}

// WaitDevice polls the provider until the user has approved code, and then
// signs the context's principal in. A code that is denied or runs out gives
// [ErrReauthorize]. After a temporary error it may be called again.
func (s *Source) WaitDevice(ctx context.Context, code *oauth2.DeviceAuthResponse) error {
	if code == nil || code.DeviceCode == "" || code.Interval < 0 || code.Interval > int64(deviceLifetime.Seconds()) {
		return errors.New("oauth: WaitDevice needs a device code with a usable interval")
	}
	expiry := code.Expiry
	if expiry.IsZero() {
		expiry = time.Now().Add(deviceLifetime)
	}
	polling, cancel := context.WithDeadline(ctx, expiry)
	defer cancel()
	token, failure := s.provider.authenticate(func(style oauth2.AuthStyle) (*oauth2.Token, error) {
		return s.deviceConfig(style).DeviceAccessToken(s.provider.withClient(polling), code, s.deviceParams()...)
	})
	switch {
	case failure == nil:
		// The code is spent, so the token is saved even if the caller has left.
		return s.SetToken(context.WithoutCancel(ctx), token)
	case ctx.Err() != nil:
		return ctx.Err()
	case !time.Now().Before(expiry):
		return &TokenError{Err: errors.New("the device code expired"), reauthorize: true}
	case failure.Code == "access_denied", failure.Code == "expired_token":
		failure.reauthorize = true
	}
	return failure
}

func (s *Source) deviceConfig(style oauth2.AuthStyle) *oauth2.Config {
	return &oauth2.Config{
		ClientID: s.config.ClientID, ClientSecret: s.config.ClientSecret, Scopes: s.config.Scopes,
		Endpoint: oauth2.Endpoint{TokenURL: s.config.TokenURL, DeviceAuthURL: s.config.DeviceAuthURL, AuthStyle: style},
	}
}

func (s *Source) deviceParams() (params []oauth2.AuthCodeOption) {
	for name := range s.config.Params {
		params = append(params, oauth2.SetAuthURLParam(name, s.config.Params.Get(name)))
	}
	return params
}
