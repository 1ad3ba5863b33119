package agenda

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"

	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/upstream"
)

// client calls the scheduling API as the user of the current tool call. Tokens,
// retries and the breaker are all inside its http.Client.
type client struct {
	http   *http.Client
	url    string
	signIn func(principal string) *oauth2.Token
}

// refusal is the API's own reason for a 4xx answer, which is fit for the model.
type refusal struct {
	status int
	Reason string `json:"error"`
}

func (r *refusal) Error() string { return r.Reason }

// connect signs the user in to the API if they are not. With a real service,
// call SetToken once instead, where its OAuth redirect arrives.
func (c *client) connect(ctx context.Context) error {
	caller, tokens := mcpguard.CallerFrom(ctx), upstream.OAuthSource(c.http)
	if !caller.SignedIn() {
		return mcpguard.ErrNotSignedIn
	}
	_, err := tokens.Token(ctx)
	if errors.Is(err, oauth.ErrReauthorize) {
		return tokens.SetToken(ctx, c.signIn(caller.Principal))
	}
	return err
}

func (c *client) get(ctx context.Context, path string, out any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url+path, nil)
	if err != nil {
		return err
	}
	return c.do(req, out)
}

// post always sends an idempotency key, so that its retries are safe. If that
// is the caller's key, the whole tool call is safe to repeat after an outage.
func (c *client) post(ctx context.Context, path string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	key := mcpguard.IdempotencyKey(ctx)
	req.Header.Set("Idempotency-Key", cmp.Or(key, rand.Text()))
	req.Header.Set("Content-Type", "application/json")
	err = c.do(req, out)
	if key != "" && !errors.As(err, new(*refusal)) {
		return mcpguard.SafeToRepeat(err)
	}
	return err
}

func (c *client) do(req *http.Request, out any) error {
	if err := c.connect(req.Context()); err != nil {
		return err
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch status := resp.StatusCode; status {
	case http.StatusOK:
		return json.NewDecoder(resp.Body).Decode(out)
	case http.StatusForbidden, http.StatusNotFound, http.StatusConflict, http.StatusUnprocessableEntity:
		r := &refusal{status: status, Reason: "the request was refused: " + resp.Status}
		_ = json.NewDecoder(resp.Body).Decode(r) // the status will do if there is no reason
		return r
	default:
		return &upstream.StatusError{StatusCode: status}
	}
}

// posts reads every page of a workspace's posts, oldest first.
func (c *client) posts(ctx context.Context, w workspace, filter url.Values) ([]post, error) {
	var posts []post
	first := c.url + w.path("posts") + "?" + filter.Encode()
	for p, err := range upstream.Items[post](ctx, c.http, first, upstream.Offset{TotalPath: "total"}, &upstream.PageOptions{ItemsPath: "posts"}) {
		if err != nil {
			return nil, err
		}
		posts = append(posts, p)
	}
	return posts, nil
}

// The types below name only the fields that a model needs. The API sends more:
// a brand guide for each workspace, and an access token for each connection.

type workspace struct {
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Role     string   `json:"role"`
	Networks []string `json:"networks"`
}

func (w workspace) path(collection string) string {
	return "/workspaces/" + url.PathEscape(w.ID) + "/" + collection
}

type connection struct {
	Network   string    `json:"network"`
	Handle    string    `json:"handle"`
	ExpiresAt time.Time `json:"expires_at"`
}

type post struct {
	Text        string    `json:"text"`
	Status      string    `json:"status"`
	ScheduledAt time.Time `json:"scheduled_at"`
	Network     string    `json:"network"`
	ID          string    `json:"id,omitempty"`
}

// String quotes the text, so that it cannot pose as another line.
func (p post) String() string {
	return fmt.Sprintf("%q on %s, %s", p.Text, p.Network, p.ScheduledAt.UTC().Format("2006-01-02 15:04 MST"))
}
