// Resilience takes one upstream client through a blip, a lost answer, an outage,
// recovery and a revoked token, against an API on loopback, and prints what happens.
//
//	go run ./examples/resilience
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/retry"
	"github.com/appweft/appweft/upstream"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// newClient needs only OAuth. The rest shortens the waits and tells the story.
func newClient(config *oauth.Config, out io.Writer) (*http.Client, error) {
	return upstream.NewClient(&upstream.Options{
		OAuth: config,
		Retry: &retry.Options{BaseDelay: 10 * time.Millisecond},
		Breaker: &breaker.Options{Cooldown: 2 * time.Second, OnChange: func(c breaker.Change) {
			fmt.Fprintf(out, "    breaker: %s -> %s\n", c.From, c.To)
		}},
		OnAttempt: func(_ context.Context, e upstream.Event) {
			fmt.Fprintf(out, "    attempt %d: %d\n", e.Attempts, e.StatusCode)
		},
	})
}

func run(out io.Writer) error {
	api, err := upstreamtest.New(nil)
	if err != nil {
		return err
	}
	defer api.Close()
	api.HandleFunc("POST /orders", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusCreated) })
	client, err := newClient(api.Config(), out)
	if err != nil {
		return err
	}
	c := caller{client, api.URL, out}

	fmt.Fprintln(out, "A blip: a read is tried again.")
	api.Script(upstreamtest.Fault{Status: http.StatusServiceUnavailable, Times: 2})
	c.call(http.MethodGet, "/items", "")

	fmt.Fprintln(out, "A gateway loses the answer to a write: only one with an idempotency key is sent again.")
	api.Script(upstreamtest.Fault{Status: http.StatusBadGateway, AfterHandling: true, Times: 2})
	c.call(http.MethodPost, "/orders", "")
	c.call(http.MethodPost, "/orders", "order-2")

	fmt.Fprintln(out, "An outage: the breaker opens, and the API is left alone.")
	api.Script(upstreamtest.Fault{Status: http.StatusServiceUnavailable, Times: upstreamtest.Forever})
	c.call(http.MethodGet, "/items", "")
	c.call(http.MethodGet, "/items", "")
	cooldown := c.call(http.MethodGet, "/items", "")

	fmt.Fprintln(out, "Recovery: after the cooldown, one probe closes the breaker.")
	api.Heal()
	time.Sleep(cooldown)
	c.call(http.MethodGet, "/items", "")

	fmt.Fprintln(out, "A revoked token: it is renewed, and the request is replayed.")
	api.RevokeAccessTokens()
	c.call(http.MethodGet, "/items", "")

	stats := api.Stats()
	fmt.Fprintf(out, "The API saw %d requests, issued %d tokens and made %d orders.\n", stats.Requests, stats.Tokens, stats.Writes)
	return nil
}

type caller struct {
	client *http.Client
	api    string
	out    io.Writer
}

// call prints the outcome of a request, and returns how long an open breaker asks to wait.
func (c caller) call(method, path, idempotencyKey string) time.Duration {
	fmt.Fprintf(c.out, "  %s %s\n", method, path)
	status, err := c.send(method, path, idempotencyKey)
	if open, ok := errors.AsType[*breaker.OpenError](err); ok {
		fmt.Fprintln(c.out, "    => refused at once: the breaker is open")
		return open.RetryAfter()
	}
	if err != nil {
		status = err.Error()
	}
	fmt.Fprintln(c.out, "    =>", status)
	return 0
}

func (c caller) send(method, path, idempotencyKey string) (status string, err error) {
	req, err := http.NewRequest(method, c.api+path, nil)
	if err != nil {
		return "", err
	}
	if idempotencyKey != "" {
		req.Header.Set("Idempotency-Key", idempotencyKey)
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return "", err
	}
	return resp.Status, resp.Body.Close()
}
