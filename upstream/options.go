package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/retry"
)

// Options configures a [Transport]. Nil and zero fields mean the defaults.
type Options struct {
	// OAuth adds tokens to the requests for its Origins. By default none are
	// added. [OAuthSource] returns the source that is made from it.
	OAuth *oauth.Config
	// OAuthOptions tunes that source, for instance with a Store.
	OAuthOptions *oauth.Options
	// Tokens takes the place of OAuth: a source that you made, or your own.
	Tokens oauth.Tokens

	// Retry tunes the retries: by default 3 attempts, with waits of up to 30
	// seconds. MaxAttempts of 1 turns them off.
	Retry *retry.Options
	// Repeatable says whether a request may be sent again after a failure. The
	// default is [Idempotent]. A body without GetBody is never sent again.
	Repeatable func(*http.Request) bool

	// Breaker tunes the breaker that each host gets: by default 5 failed
	// attempts in a row open it for 60 seconds.
	Breaker *breaker.Options
	// Breakers takes the place of Breaker: a set that several clients share.
	Breakers *breaker.Set
	// DisableBreaker sends requests however many have failed.
	DisableBreaker bool
	// Classify judges each attempt that the caller did not cut short; it gets a
	// response, whose body it must not read, or an error. The default is [Classify].
	Classify func(*http.Response, error) Verdict

	// Limit paces the attempts made with each API key. By default there is none.
	// An attempt waits for at most half of the time left until its deadline.
	Limit ratelimit.Limit
	// LimitOptions tunes the limiter, for instance with a shared Store.
	LimitOptions *ratelimit.Options
	// LimitKey names the API key of a request. By default that is the host,
	// with the request's own Authorization, X-Api-Key or Api-Key header, and
	// with the principal unless all principals share one OAuth token.
	LimitKey func(*http.Request) string

	// AttemptTimeout bounds an attempt's wait for the response headers. An upload
	// that is moving starts it afresh. The default is 30 seconds; negative is none.
	AttemptTimeout time.Duration
	// StallTimeout fails a response body that delivers nothing for this long. It
	// spares the media types of streams, such as text/event-stream and
	// application/x-ndjson. The default is 2 minutes; negative is none.
	StallTimeout time.Duration

	// DisableMerging gives each of several identical GETs its own request.
	DisableMerging bool
	// MaxMergeBytes is the largest body that they share. The default is 1 MiB.
	MaxMergeBytes int64

	// Base sends each attempt, and by default the requests for tokens too. The
	// default is a copy of http.DefaultTransport that keeps 100 idle connections
	// to a host. Merging sees the principal, the token and the headers: if Base
	// picks credentials by anything else, disable it.
	Base http.RoundTripper

	// OnAttempt is called after each attempt that was sent.
	OnAttempt func(context.Context, Event)
	// OnRequest is called once for each request, with what the caller gets.
	OnRequest func(context.Context, Event)
	// Logger records requests, and is the default Logger of every part. Nil is silent.
	Logger *slog.Logger
}

// Event describes an attempt or a whole request. It leaves out the path and
// the query, which may hold secrets.
type Event struct {
	Method     string
	Host       string
	Attempts   int           // sent so far for this request, a replay after 401 included
	Merged     bool          // answered by another caller's request
	StatusCode int           // zero if Err is set
	Err        error         // nil if there is a response, whatever its status
	Duration   time.Duration // until the response headers
}

func (o *Options) withDefaults() (Options, error) {
	opts := *cmp.Or(o, &Options{})
	switch {
	case opts.OAuth != nil && opts.Tokens != nil:
		return opts, errors.New("upstream: Options.OAuth and Options.Tokens are both set")
	case opts.OAuth == nil && opts.OAuthOptions != nil:
		return opts, errors.New("upstream: Options.OAuthOptions needs Options.OAuth")
	case opts.Breaker != nil && opts.Breakers != nil:
		return opts, errors.New("upstream: Options.Breaker and Options.Breakers are both set")
	case opts.Limit == ratelimit.Limit{} && (opts.LimitOptions != nil || opts.LimitKey != nil):
		return opts, errors.New("upstream: Options.LimitOptions and Options.LimitKey need Options.Limit")
	case opts.MaxMergeBytes < 0:
		return opts, errors.New("upstream: Options.MaxMergeBytes is negative")
	}
	opts.AttemptTimeout = cmp.Or(opts.AttemptTimeout, copyOf(opts.Retry).AttemptTimeout, 30*time.Second)
	opts.StallTimeout = cmp.Or(opts.StallTimeout, 2*time.Minute)
	opts.MaxMergeBytes = cmp.Or(opts.MaxMergeBytes, 1<<20)
	if opts.Repeatable == nil {
		opts.Repeatable = Idempotent
	}
	if opts.Classify == nil {
		opts.Classify = Classify
	}
	if opts.Base == nil {
		opts.Base = defaultBase()
	}
	return opts, nil
}

// defaultBase keeps enough idle connections for a server's concurrent calls to
// one API. With net/http's two, most of each burst would need a new handshake.
func defaultBase() http.RoundTripper {
	standard, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return http.DefaultTransport
	}
	base := standard.Clone()
	base.MaxIdleConnsPerHost = cmp.Or(base.MaxIdleConnsPerHost, 100)
	return base
}

// copyOf returns a copy of options that may be nil.
func copyOf[T any](opts *T) *T {
	if opts == nil {
		return new(T)
	}
	return new(*opts)
}

// assemble builds the parts that the options describe.
func (t *Transport) assemble() (err error) {
	o := &t.opts
	retrying := copyOf(o.Retry)
	// The retrier's own timeout would end the body along with the attempt.
	retrying.AttemptTimeout, retrying.Logger = 0, cmp.Or(retrying.Logger, o.Logger)
	if t.retrier, err = retry.New(retrying); err != nil {
		return fmt.Errorf("upstream: Options.Retry: %w", err)
	}
	if o.Breakers == nil {
		each := copyOf(o.Breaker)
		each.Logger = cmp.Or(each.Logger, o.Logger)
		if o.Breakers, err = breaker.NewSet(&breaker.SetOptions{Breaker: each}); err != nil {
			return fmt.Errorf("upstream: Options.Breaker: %w", err)
		}
	}
	if o.Limit != (ratelimit.Limit{}) {
		limiting := copyOf(o.LimitOptions)
		limiting.Logger = cmp.Or(limiting.Logger, o.Logger)
		if t.limiter, err = ratelimit.New(o.Limit, limiting); err != nil {
			return fmt.Errorf("upstream: Options.Limit: %w", err)
		}
	}
	if o.OAuth != nil {
		renewing := copyOf(o.OAuthOptions)
		renewing.Logger = cmp.Or(renewing.Logger, o.Logger)
		if renewing.Transport == nil {
			renewing.Transport = o.Base
		}
		if o.Tokens, err = oauth.New(*o.OAuth, renewing); err != nil {
			return fmt.Errorf("upstream: Options.OAuth: %w", err)
		}
	}
	t.source, _ = o.Tokens.(*oauth.Source)
	return nil
}
