package oauth_test

import (
	"context"
	"fmt"
	"log"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

func Example() {
	api, err := upstreamtest.New(nil)
	if err != nil {
		log.Panic(err)
	}
	defer api.Close()
	apiURL, tokenURL := api.URL, api.URL+upstreamtest.TokenPath
	id, secret := upstreamtest.ClientID, upstreamtest.ClientSecret

	source, err := oauth.New(oauth.Config{
		Origins: []string{apiURL}, TokenURL: tokenURL, ClientID: id, ClientSecret: secret,
	}, nil)
	if err != nil {
		log.Panic(err)
	}
	defer source.Close()
	client := &http.Client{Transport: &oauth.Transport{Tokens: source}}

	for range 2 {
		resp, err := client.Get(apiURL + "/me")
		if err != nil {
			log.Panic(err)
		}
		resp.Body.Close()
		fmt.Println(resp.Status, "with token", api.Stats().Tokens)
		api.RevokeAccessTokens()
	}
	// Output:
	// 200 OK with token 1
	// 200 OK with token 2
}

func ExampleTransport_mcpClient() {
	api, err := upstreamtest.New(nil)
	if err != nil {
		log.Panic(err)
	}
	defer api.Close()
	server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
	api.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	source, err := oauth.New(*api.Config(), nil)
	if err != nil {
		log.Panic(err)
	}
	defer source.Close()
	ctx, client := context.Background(), mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil)

	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint:   api.URL + "/mcp",
		HTTPClient: &http.Client{Transport: &oauth.Transport{Tokens: source}},
	}, nil)
	if err != nil {
		log.Panic(err)
	}
	defer session.Close()
	fmt.Println("connected to", session.InitializeResult().ServerInfo.Name)
	// Output: connected to notes
}

func ExampleSource_StartDevice() {
	api, err := upstreamtest.New(nil)
	if err != nil {
		log.Panic(err)
	}
	defer api.Close()
	config := api.Config()
	config.Grant = oauth.PerPrincipal
	source, err := oauth.New(*config, nil)
	if err != nil {
		log.Panic(err)
	}
	defer source.Close()
	show := func(_, userCode string) { api.ApproveDevice(userCode, "editor") }

	ctx := oauth.WithPrincipal(context.Background(), "editor")
	code, err := source.StartDevice(ctx)
	if err != nil {
		log.Panic(err)
	}
	show(code.VerificationURI, code.UserCode)
	if err := source.WaitDevice(ctx, code); err != nil {
		log.Panic(err)
	}

	token, err := source.Token(ctx)
	fmt.Println(token.Valid(), err)
	// Output: true <nil>
}
