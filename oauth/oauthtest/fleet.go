package oauthtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/appweft/appweft/oauth"
)

// provider rotates "refresh-N" into "access-N+1" and "refresh-N+1", and fails
// the test when any other refresh token arrives.
type provider struct {
	t          *testing.T
	generation atomic.Int64
	stall      func() // runs once the token is spent
}

func (p *provider) RoundTrip(req *http.Request) (*http.Response, error) {
	n := p.generation.Add(1)
	if got, want := req.PostFormValue("refresh_token"), fmt.Sprint("refresh-", n-1); got != want {
		p.t.Errorf("the provider got %s, want %s: a token was spent twice", got, want)
	}
	if p.stall != nil {
		p.stall()
	}
	body := fmt.Sprintf(`{"access_token":"access-%d","refresh_token":"refresh-%[1]d","expires_in":3600}`, n)
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

// process returns a source that shares only the store and the provider.
func (p *provider) process(store oauth.Store, timeout time.Duration) *oauth.Source {
	source, err := oauth.New(oauth.Config{
		Origins: []string{"https://api.example.com"}, TokenURL: "https://auth.example.com/token",
		ClientID: "client", Grant: oauth.SharedAccount, RefreshToken: "refresh-0",
	}, &oauth.Options{Store: store, Transport: p, RefreshTimeout: timeout})
	expect(p.t, "oauth.New", err, nil)
	p.t.Cleanup(func() { _ = source.Close() })
	return source
}

// await returns the source's token, sitting out errors that are temporary.
func await(t *testing.T, source *oauth.Source) (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for {
		token, err := source.Token(ctx)
		failure, ok := errors.AsType[*oauth.TokenError](err)
		if !ok || !failure.Temporary() || ctx.Err() != nil {
			return token, err
		}
		time.Sleep(failure.RetryAfter())
	}
}

// expectToken checks the source's token, and reports it as rejected.
func expectToken(t *testing.T, source *oauth.Source, want string) {
	t.Helper()
	token, err := await(t, source)
	if err != nil || token.AccessToken != want {
		t.Errorf("Token() = %v, %v, want %s", token, err, want)
	}
	source.Invalidate(t.Context(), token)
}

func testSpentOnce(t *testing.T, store oauth.Store) {
	p := &provider{t: t}
	var fleet []*oauth.Source
	for range 6 {
		fleet = append(fleet, p.process(store, 0))
	}
	for round := 1; round <= 5; round++ {
		var wg sync.WaitGroup
		for _, source := range fleet {
			wg.Go(func() { expectToken(t, source, fmt.Sprint("access-", round)) })
		}
		wg.Wait()
	}
}

// detached hides the holder's short timeout, which is there to make its claim
// run out soon, from a backend on a slow machine.
type detached struct{ oauth.Store }

func (d detached) Load(ctx context.Context, key string) (oauth.Record, error) {
	return d.Store.Load(context.WithoutCancel(ctx), key)
}

func (d detached) Swap(ctx context.Context, key, old string, next oauth.Record) error {
	return d.Store.Swap(context.WithoutCancel(ctx), key, old, next)
}

// stallHolder has a process spend the refresh token and freeze, which to the
// others is the same as dying. It returns once the holder's claim has run out,
// with a second process and a function that wakes the holder and waits for it.
func stallHolder(t *testing.T, store oauth.Store) (other *oauth.Source, wake func()) {
	spent, woken := make(chan struct{}), make(chan struct{})
	p := &provider{t: t}
	var stalled atomic.Bool
	p.stall = func() {
		if !stalled.Swap(true) {
			close(spent)
			<-woken
		}
	}
	holder, other := p.process(detached{store}, 100*time.Millisecond), p.process(store, 0)
	var wg sync.WaitGroup
	wg.Go(func() { _, _ = await(t, holder) })
	wake = sync.OnceFunc(func() { close(woken); wg.Wait() })
	t.Cleanup(wake)
	select {
	case <-spent:
	case <-time.After(time.Minute):
		t.Fatal("the holder never reached the provider")
	}
	_, err := await(t, other)
	expect(t, "Token after the holder's claim ran out", err, oauth.ErrReauthorize)
	return other, wake
}

func testStalledHolder(t *testing.T, store oauth.Store) {
	other, wake := stallHolder(t, store)
	wake()
	expectToken(t, other, "access-1")
	expectToken(t, other, "access-2")
}

func testSignInWins(t *testing.T, store oauth.Store) {
	other, wake := stallHolder(t, store)
	expect(t, "SetToken", other.SetToken(t.Context(), &oauth2.Token{AccessToken: "signed-in"}), nil)
	wake()
	expectToken(t, other, "signed-in")
}

// lossy makes each Swap, and loses the reply to the one numbered lose.
type lossy struct {
	oauth.Store
	lose  int64
	swaps atomic.Int64
}

func (l *lossy) Swap(ctx context.Context, key, old string, next oauth.Record) error {
	err := l.Store.Swap(ctx, key, old, next)
	if l.swaps.Add(1) == l.lose {
		return io.ErrUnexpectedEOF
	}
	return err
}

func testLostReplies(t *testing.T, store oauth.Store) {
	p := &provider{t: t}
	expectToken(t, p.process(&lossy{Store: store, lose: 1}, 0), "access-1") // the claim
	second := p.process(&lossy{Store: store, lose: 2}, 0)                   // the save
	expectToken(t, second, "access-1")
	expectToken(t, second, "access-2")
	expectToken(t, second, "access-3")
}
