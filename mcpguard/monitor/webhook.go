package monitor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/appweft/appweft/internal/httpx"
	"github.com/appweft/appweft/mcpguard/target"
	"github.com/appweft/appweft/retry"
)

const maxQueued = 10_000

// webhook delivers changes in order, and keeps those that its receiver is down
// for. Its URL is a secret.
type webhook struct {
	url     string
	client  *http.Client
	retrier *retry.Retrier
	wake    chan struct{}
	sending chan struct{}

	mu      sync.Mutex
	queue   []Change
	dropped int
}

func newWebhook(address string, transport http.RoundTripper) (*webhook, error) {
	if address != "" {
		if err := (target.Server{URL: address}).Validate(); err != nil {
			return nil, fmt.Errorf("monitor: Webhook: %w", err)
		}
	}
	retrier, err := retry.New(&retry.Options{DisableBudget: true})
	return &webhook{
		url: address, retrier: retrier, wake: make(chan struct{}, 1), sending: make(chan struct{}, 1),
		client: &http.Client{
			Transport: transport, Timeout: 10 * time.Second,
			// Most redirects turn a POST into a GET, which would pass for a delivery.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, err
}

func (w *webhook) add(change Change) {
	if w.url == "" {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.keep(append(w.queue, change))
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// keep queues the newest of changes. The caller holds w.mu.
func (w *webhook) keep(changes []Change) {
	excess := max(0, len(changes)-maxQueued)
	w.queue, w.dropped = changes[excess:], w.dropped+excess
}

// flush sends what is queued, until a failure that may pass.
func (w *webhook) flush(ctx context.Context) error {
	if !acquire(ctx, w.sending) {
		return ctx.Err()
	}
	defer func() { <-w.sending }()
	w.mu.Lock()
	queue, dropped := w.queue, w.dropped
	w.queue, w.dropped = nil, 0
	w.mu.Unlock()

	var failed error
	for ; len(queue) > 0; queue = queue[1:] {
		err := w.retrier.Do(ctx, func(ctx context.Context) error { return w.post(ctx, queue[0]) })
		if failed = cmp.Or(err, failed); err == nil {
			continue
		}
		if refused, ok := errors.AsType[*refusal](err); !ok || refused.mayPass() {
			break
		}
		dropped++
	}
	w.mu.Lock()
	w.keep(append(queue, w.queue...))
	w.mu.Unlock()
	if len(queue)+dropped == 0 {
		return nil
	}
	return fmt.Errorf("monitor: webhook: %d changes wait and %d were dropped: %w", len(queue), dropped, cmp.Or(failed, errors.New("the queue was full")))
}

type refusal struct {
	status int
	wait   time.Duration
}

func (r *refusal) Error() string {
	return fmt.Sprintf("HTTP %d %s", r.status, http.StatusText(r.status))
}
func (r *refusal) RetryAfter() time.Duration { return r.wait }

func (r *refusal) mayPass() bool {
	return r.status >= 500 || r.status == http.StatusTooManyRequests || r.status == http.StatusRequestTimeout
}

// inert keeps a server's words from becoming a mention or a link in a chat.
var inert = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "](", "]\u200b(")

func (w *webhook) post(ctx context.Context, change Change) error {
	text := fmt.Sprintf("%s is %s", change.Name, change.Status)
	if change.Previous != Pending {
		text += fmt.Sprintf(" (was %s)", change.Previous)
	}
	if change.Detail != "" {
		text += ": " + change.Detail
	}
	body, err := json.Marshal(struct {
		Text string `json:"text"`
		Change
	}{inert.Replace(text), change})
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := w.client.Do(req) //nolint:bodyclose // Discard closes it
	if err != nil {
		return withoutURL(err)
	}
	defer httpx.Discard(resp)
	switch refused := (&refusal{resp.StatusCode, httpx.RetryAfter(resp.Header)}); {
	case resp.StatusCode < http.StatusMultipleChoices:
		return nil
	case refused.mayPass():
		return refused
	default:
		return retry.Permanent(refused)
	}
}

func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
