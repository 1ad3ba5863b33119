package upstream_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"time"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/retry"
	"github.com/appweft/appweft/upstream"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

func startAPI() *upstreamtest.Server {
	api, err := upstreamtest.New(nil)
	if err != nil {
		log.Panic(err)
	}
	return api
}

func Example() {
	api := startAPI()
	defer api.Close()
	api.Script(upstreamtest.Fault{Status: http.StatusServiceUnavailable})
	apiURL, tokenURL := api.URL, api.URL+upstreamtest.TokenPath
	id, secret := upstreamtest.ClientID, upstreamtest.ClientSecret

	client, err := upstream.NewClient(&upstream.Options{
		OAuth: &oauth.Config{Origins: []string{apiURL}, TokenURL: tokenURL, ClientID: id, ClientSecret: secret},
	})
	if err != nil {
		log.Panic(err)
	}
	resp, err := client.Get(apiURL + "/items")
	if err != nil {
		log.Panic(err)
	}
	defer resp.Body.Close()
	fmt.Println(resp.Status, "after", api.Stats().Requests, "attempts")
	// Output: 200 OK after 2 attempts
}

func ExampleBreakers() {
	api := startAPI()
	defer api.Close()
	api.Script(upstreamtest.Fault{Status: http.StatusBadGateway, Times: upstreamtest.Forever})

	client, err := upstream.NewClient(&upstream.Options{
		Retry:   &retry.Options{MaxAttempts: 1},
		Breaker: &breaker.Options{MaxFailures: 2},
		Limit:   ratelimit.Limit{Count: 100, Per: time.Minute},
	})
	if err != nil {
		log.Panic(err)
	}
	for range 3 {
		resp, err := client.Get(api.URL + "/items")
		if errors.Is(err, breaker.ErrOpen) {
			fmt.Println("not sent: the breaker is", upstream.Breakers(client).Snapshots()[0].State)
			continue
		} else if err != nil {
			log.Panic(err)
		}
		resp.Body.Close()
		fmt.Println(resp.Status)
	}
	// Output:
	// 502 Bad Gateway
	// 502 Bad Gateway
	// not sent: the breaker is open
}

func ExampleOAuthSource() {
	api := startAPI()
	defer api.Close()
	config, store, token := api.Config(), oauth.NewMemoryStore(), api.SignIn("editor")

	config.Grant = oauth.PerPrincipal
	client, err := upstream.NewClient(&upstream.Options{OAuth: config, OAuthOptions: &oauth.Options{Store: store}})
	if err != nil {
		log.Panic(err)
	}
	ctx := oauth.WithPrincipal(context.Background(), "editor")
	if err := upstream.OAuthSource(client).SetToken(ctx, token); err != nil { // once, at sign-in
		log.Panic(err)
	}

	for _, name := range []string{"editor", "reviewer"} {
		req, _ := http.NewRequestWithContext(oauth.WithPrincipal(ctx, name), http.MethodGet, api.URL+"/me", nil)
		resp, err := client.Do(req)
		if errors.Is(err, oauth.ErrReauthorize) {
			fmt.Println(name, "must sign in")
			continue
		} else if err != nil {
			log.Panic(err)
		}
		body, _ := io.ReadAll(resp.Body)
		resp.Body.Close()
		fmt.Printf("%s\n", body)
	}
	// Output:
	// {"principal":"editor"}
	// reviewer must sign in
}

func ExampleItems() {
	api := startAPI()
	defer api.Close()
	client, err := upstream.NewClient(&upstream.Options{OAuth: api.Config()})
	if err != nil {
		log.Panic(err)
	}
	ctx := context.Background()

	type item struct{ Name string }
	paging := upstream.Cursor{Param: "cursor", NextPath: "next_cursor"}
	opts := &upstream.PageOptions{ItemsPath: "items", MaxItems: 3}
	for it, err := range upstream.Items[item](ctx, client, api.URL+"/items?limit=2", paging, opts) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(it.Name)
	}
	// Output:
	// item 1
	// item 2
	// item 3
}
