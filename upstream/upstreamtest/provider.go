package upstreamtest

import (
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"
)

const deviceLifetime = 10 * time.Minute

// signIn is the family of tokens that descend from one authorization.
type signIn struct {
	principal string
	revoked   bool
}

type accessToken struct {
	*signIn
	expiry time.Time
}

type refreshToken struct {
	*signIn
	spent bool
}

type device struct {
	userCode string
	expiry   time.Time
	approved *signIn
}

// SignIn returns the tokens that a principal would get by authorizing the
// client, ready for [oauth.Source.SetToken].
func (s *Server) SignIn(principal string) *oauth2.Token {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.issue(&signIn{principal: principal}, true)
}

// ApproveDevice signs a principal in on the device that shows userCode, and
// reports whether there is one.
func (s *Server) ApproveDevice(userCode, principal string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.devices {
		if d.userCode == userCode {
			d.approved = &signIn{principal: principal}
			return true
		}
	}
	return false
}

// RevokeAccessTokens makes every access token so far invalid. A renewal works.
func (s *Server) RevokeAccessTokens() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.access)
}

// Revoke ends a principal's sign-ins, so that a refresh gets invalid_grant.
func (s *Server) Revoke(principal string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.refresh {
		if t.principal == principal {
			t.revoked = true
		}
	}
}

func (s *Server) bearer(r *http.Request) (principal string, ok bool) {
	value, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	s.mu.Lock()
	defer s.mu.Unlock()
	t, ok := s.access[value]
	if !isBearer || !ok || t.revoked || !time.Now().Before(t.expiry) {
		return "", false
	}
	return t.principal, true
}

// issue makes an access token, and perhaps a refresh token. The server is locked.
func (s *Server) issue(family *signIn, refreshable bool) *oauth2.Token {
	t := &oauth2.Token{
		AccessToken: "access-" + rand.Text(), TokenType: "Bearer",
		Expiry: time.Now().Add(s.opts.TokenLifetime), ExpiresIn: int64(s.opts.TokenLifetime / time.Second),
	}
	s.access[t.AccessToken] = accessToken{family, t.Expiry}
	if refreshable {
		t.RefreshToken = "refresh-" + rand.Text()
		s.refresh[t.RefreshToken] = &refreshToken{signIn: family}
	}
	return t
}

// knownClient accepts the secret in a Basic header or in the form, and lets a
// public client omit it for every grant but client credentials.
func knownClient(w http.ResponseWriter, r *http.Request) bool {
	id, secret, ok := r.BasicAuth()
	if !ok {
		id, secret = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	}
	grant := r.PostFormValue("grant_type")
	if id == ClientID && (secret == ClientSecret || secret == "" && grant != "client_credentials") {
		return true
	}
	writeError(w, http.StatusUnauthorized, "invalid_client")
	return false
}

func (s *Server) serveToken(w http.ResponseWriter, r *http.Request) {
	if !knownClient(w, r) {
		return
	}
	token, refusal := s.grant(r)
	if token == nil {
		writeError(w, http.StatusBadRequest, refusal)
		return
	}
	answer := map[string]any{"access_token": token.AccessToken, "token_type": token.TokenType, "expires_in": token.ExpiresIn}
	if token.RefreshToken != "" {
		answer["refresh_token"] = token.RefreshToken
	}
	w.Header().Set("Cache-Control", "no-store")
	WriteJSON(w, http.StatusOK, answer)
}

// grant returns a token, or else an OAuth error code.
func (s *Server) grant(r *http.Request) (token *oauth2.Token, refusal string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch r.PostForm.Get("grant_type") {
	case "client_credentials":
		token = s.issue(&signIn{principal: ClientID}, false)
	case "refresh_token":
		token, refusal = s.grantRefresh(r.PostForm.Get("refresh_token"))
	case "urn:ietf:params:oauth:grant-type:device_code":
		token, refusal = s.grantDevice(r.PostForm.Get("device_code"))
	default:
		refusal = "unsupported_grant_type"
	}
	if token != nil {
		s.stats.Tokens++
	}
	return token, refusal
}

func (s *Server) grantRefresh(value string) (*oauth2.Token, string) {
	t := s.refresh[value]
	if t != nil && t.spent {
		s.stats.Reuses++
		t.revoked = t.revoked || s.opts.RevokeOnReuse
	}
	if t == nil || t.spent || t.revoked {
		return nil, "invalid_grant"
	}
	s.stats.Refreshes++
	t.spent = !s.opts.DisableRotation
	return s.issue(t.signIn, t.spent), ""
}

func (s *Server) grantDevice(code string) (*oauth2.Token, string) {
	switch d := s.devices[code]; {
	case d == nil:
		return nil, "invalid_grant"
	case time.Now().After(d.expiry):
		return nil, "expired_token"
	case d.approved == nil:
		return nil, "authorization_pending"
	default:
		delete(s.devices, code)
		return s.issue(d.approved, true), ""
	}
}

func (s *Server) serveDevice(w http.ResponseWriter, r *http.Request) {
	if !knownClient(w, r) {
		return
	}
	code, d := rand.Text(), &device{userCode: rand.Text()[:8], expiry: time.Now().Add(deviceLifetime)}
	s.mu.Lock()
	s.devices[code] = d
	s.mu.Unlock()
	WriteJSON(w, http.StatusOK, map[string]any{
		"device_code": code, "user_code": d.userCode, "verification_uri": s.URL + "/activate",
		"expires_in": deviceLifetime.Seconds(), "interval": 1,
	})
}
