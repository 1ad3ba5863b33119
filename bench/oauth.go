package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/appweft/appweft/oauth"
)

var oauthConfig = oauth.Config{
	Origins: []string{"https://api.example.com"}, TokenURL: "https://auth.example.com/token",
	ClientID: "client", ClientSecret: "secret",
}

// oauthProvider answers every request with a token, in memory.
type oauthProvider struct{}

func (oauthProvider) RoundTrip(*http.Request) (*http.Response, error) {
	const token = `{"access_token":"0123456789abcdef0123456789abcdef","token_type":"Bearer","expires_in":3600}`
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(token))}, nil
}

func oauthPeer() oauth2.TokenSource {
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Transport: oauthProvider{}})
	config := clientcredentials.Config{ClientID: oauthConfig.ClientID, ClientSecret: oauthConfig.ClientSecret, TokenURL: oauthConfig.TokenURL}
	return config.TokenSource(ctx)
}

// oauthCached returns ours and the peer's loops over a token already fetched.
func oauthCached() (ours, theirs op) {
	ctx := context.Background()
	source, peer := must(oauth.New(oauthConfig, &oauth.Options{Transport: oauthProvider{}})), oauthPeer()
	must(source.Token(ctx))
	must(peer.Token())
	ours = func(n int) {
		for range n {
			_, _ = source.Token(ctx)
		}
	}
	return ours, func(n int) {
		for range n {
			_, _ = peer.Token()
		}
	}
}

func oauthRows(b *bench) {
	b.row("oauth/cached/serial", func(r *row) {
		ours, theirs := oauthCached()
		r.race(0, ours, peer{"x/oauth2", 1, theirs})
		r.allocs(0, func() { ours(1) })
	})
	b.row("oauth/cached/parallel", func(r *row) {
		ours, theirs := oauthCached()
		r.race(0, parallel(0, ours), peer{"x/oauth2", 2, parallel(0, theirs)})
	})
	for _, size := range []int{100, 10_000} {
		b.row(fmt.Sprint("oauth/per-principal/", size), func(r *row) { oauthPerPrincipal(r, size) })
	}
}

func oauthPerPrincipal(r *row, size int) {
	config := oauthConfig
	config.Grant = oauth.PerPrincipal
	source := must(oauth.New(config, &oauth.Options{Transport: oauthProvider{}}))
	contexts, names, peers := make([]context.Context, size), make([]string, size), map[string]oauth2.TokenSource{}
	for i := range size {
		names[i] = fmt.Sprint("principal-", i)
		contexts[i], peers[names[i]] = oauth.WithPrincipal(context.Background(), names[i]), oauthPeer()
		check(source.SetToken(contexts[i], must(peers[names[i]].Token())))
		must(source.Token(contexts[i]))
	}
	ours := func(n int) {
		for i := range n {
			_, _ = source.Token(contexts[i%size])
		}
	}
	r.race(0, ours, peer{"x/oauth2 in a read-only map", 0, func(n int) {
		for i := range n {
			_, _ = peers[names[i%size]].Token()
		}
	}})
	r.allocs(0, func() { ours(1) })
}
