package oauth_test

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

func newClient(t *testing.T, api *upstreamtest.Server) *http.Client {
	source, err := oauth.New(*api.Config(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { source.Close() })
	return &http.Client{Transport: &oauth.Transport{Tokens: source}}
}

func status(t *testing.T, client *http.Client, method, url string, body io.Reader) int {
	req, err := http.NewRequestWithContext(t.Context(), method, url, body)
	require.NoError(t, err)
	resp, err := client.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	assert.Empty(t, resp.Request.Header.Get("Authorization"))
	return resp.StatusCode
}

func TestOneReplayAfter401(t *testing.T) {
	api := newAPI(t, nil)
	api.HandleFunc("POST /notes", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, "note", string(body))
	})
	client := newClient(t, api)
	post := func(body io.Reader) int { return status(t, client, http.MethodPost, api.URL+"/notes", body) }

	api.Script(upstreamtest.Fault{Status: 401})
	assert.Equal(t, 200, post(strings.NewReader("note")))
	api.Script(upstreamtest.Fault{Status: 401, Times: 2})
	assert.Equal(t, 401, post(strings.NewReader("note")))
	assert.Equal(t, 4, api.Stats().Requests)

	api.RevokeAccessTokens()
	assert.Equal(t, 401, post(io.MultiReader(strings.NewReader("note"))), "this body cannot be sent again")
	assert.Equal(t, 200, post(io.MultiReader(strings.NewReader("note"))))
}

func TestTokenStaysOnItsOrigin(t *testing.T) {
	api, other := newAPI(t, nil), newAPI(t, &upstreamtest.Options{DisableAuth: true})
	api.Handle("/here", http.RedirectHandler("/me", http.StatusFound))
	api.Handle("/away", http.RedirectHandler(other.URL+"/back", http.StatusFound))
	other.HandleFunc("/back", func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"))
		http.Redirect(w, r, api.URL+"/me", http.StatusFound)
	})
	client := newClient(t, api)
	assert.Equal(t, 200, status(t, client, http.MethodGet, api.URL+"/here", nil))
	assert.Equal(t, 401, status(t, client, http.MethodGet, api.URL+"/away", nil), "another origin steered a signed request")
	assert.Equal(t, 1, api.Stats().Tokens)
}

func TestCovers(t *testing.T) {
	source, err := oauth.New(oauth.Config{
		Origins: []string{"https://apis.example.com/v1"}, TokenURL: "https://auth.example.com", ClientID: "i", ClientSecret: "s",
	}, nil)
	require.NoError(t, err)
	for raw, want := range map[string]bool{
		"https://apis.example.com/other": true, "HTTPS://APIS.example.com:443": true,
		"http://apis.example.com": false, "http://apis.example.com:443": false, "https://apis.example.com:8443": false,
		"https://eu.apis.example.com": false, "https://apis.example.com.example.net": false,
		"https://apis.example.com@example.net": false, "https://apiſ.example.com": false, "https://apİs.example.com": false,
	} {
		u, err := url.Parse(raw)
		require.NoError(t, err)
		assert.Equal(t, want, source.Covers(u), raw)
	}
}

func TestMCPClientSurvivesRevocation(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "server"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "noop"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{}, nil, nil
	})
	api := newAPI(t, nil)
	api.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	client := newClient(t, api)

	ctx, cancel := context.WithCancel(t.Context())
	transport := &mcp.StreamableClientTransport{Endpoint: api.URL + "/mcp", HTTPClient: client}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "client"}, nil).Connect(ctx, transport, nil)
	cancel()
	require.NoError(t, err)
	defer session.Close()
	for range 2 {
		api.RevokeAccessTokens()
		together(20, func() {
			_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "noop"})
			assert.NoError(t, err)
		})
	}
	assert.Equal(t, 3, api.Stats().Tokens)
}
