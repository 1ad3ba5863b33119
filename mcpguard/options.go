package mcpguard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/mcpguard/audit"
	"github.com/appweft/appweft/mcpguard/health"
	"github.com/appweft/appweft/mcpguard/idempotency"
	"github.com/appweft/appweft/ratelimit"
)

const (
	defaultCallTimeout    = 2 * time.Minute
	defaultDrainTimeout   = 10 * time.Second
	defaultIdempotencyTTL = 24 * time.Hour
	defaultMaxSessions    = 1000

	// callbackTimeout bounds the user's functions that run before a call's own timeout.
	callbackTimeout = 10 * time.Second
)

// Options configures [New] and [NewHandler]. Nil and zero fields mean the
// defaults. Maps are keyed by tool name.
type Options struct {
	// Verifier authenticates HTTP callers by bearer token. A request without
	// one is answered 401, unless some [Rule] is Public. By default only
	// programs on this machine are served, and callers that an outer
	// [auth.RequireBearerToken] has authenticated.
	Verifier auth.TokenVerifier
	// Bearer tunes Verifier: the metadata URL, required scopes, clock skew.
	Bearer *auth.RequireBearerTokenOptions
	// AllowAnonymousRemote serves anyone who can reach the handler, without a
	// Verifier. Set it for a public server, or behind a proxy that authenticates.
	AllowAnonymousRemote bool
	// TrustedOrigins, such as "https://app.example.com", may send requests from
	// a browser, and get the CORS headers for it. By default no other origin may.
	TrustedOrigins []string
	// MaxRequestBytes bounds an HTTP request's body. The default is 4 MiB.
	MaxRequestBytes int64

	// LocalCaller is who calls over stdio, and over loopback HTTP while that is
	// the only way in. By default that caller is not signed in.
	LocalCaller Caller
	// Access says who may see and call each tool.
	Access map[string]Rule
	// DefaultAccess covers all other tools, and resources and prompts. The
	// default is any signed-in caller if there is a Verifier, and else Public.
	DefaultAccess *Rule
	// DynamicTools lets Access, ToolTimeouts and ToolLimiters name tools that
	// the server does not have yet. By default that is an error, because a
	// misspelt name would leave the real tool without its rule.
	DynamicTools bool

	// MaxSessions bounds the HTTP sessions of clients before protocol
	// 2026-07-28; later ones have none. The default is 1,000.
	MaxSessions int
	// MaxSessionsPerPrincipal bounds those of one caller, other than the local
	// one. The default is a quarter of MaxSessions, rounded up.
	MaxSessionsPerPrincipal int
	// SessionTimeout is how long an idle session lives. The default is 30 minutes.
	SessionTimeout time.Duration

	// CallTimeout bounds each request, not counting the wait for confirmation.
	// The default is 2 minutes; negative means no bound.
	CallTimeout time.Duration
	// ToolTimeouts replaces CallTimeout for some tools.
	ToolTimeouts map[string]time.Duration
	// DrainTimeout is how long Close lets running calls finish before it
	// cancels them. The default is 10 seconds; negative cancels at once.
	DrainTimeout time.Duration

	// Limiter limits the requests of each caller. The default allows 1,000 a
	// second in bursts of 5,000, and leaves the local caller alone.
	Limiter *ratelimit.Limiter
	// ToolLimiters also limits each caller's calls of some tools.
	ToolLimiters map[string]*ratelimit.Limiter
	// DisableMerging runs identical concurrent reads separately.
	DisableMerging bool

	// Store remembers idempotency keys and spent confirmations. Instances that
	// act as one must share it. The default is in memory.
	Store idempotency.Store
	// IdempotencyTTL is how long a key is remembered. The default is 24 hours.
	IdempotencyTTL time.Duration
	// Confirm configures the confirmation of destructive tools.
	Confirm *ConfirmOptions
	// DisableConfirmation runs destructive tools without asking.
	DisableConfirmation bool
	// Audit records every write, and is yours to close. By default none is recorded.
	Audit *audit.Log

	// Health names the checks behind [Guard.Health] and the health_check tool.
	Health *health.Options
	// DisableHealthTool leaves health_check out. A tool of that name that the
	// server already has is kept in any case.
	DisableHealthTool bool

	// OnRequestStart is called before each request that reaches the middleware,
	// with what is known so far. The context that it returns, which must derive
	// from ctx, goes to the handler and to OnRequest.
	OnRequestStart func(ctx context.Context, e RequestEvent, req mcp.Request) context.Context
	// OnRequest is called after each request, outside locks.
	OnRequest func(context.Context, RequestEvent)
	// OnSession is called when an HTTP session opens, ends or is refused,
	// outside locks.
	OnSession func(SessionEvent)
	// Logger gets a record for each request, without arguments or results.
	// Nil is silent.
	Logger *slog.Logger
}

// resolve returns a checked copy of opts with the defaults filled in.
func resolve(opts *Options) (Options, error) {
	o := *cmp.Or(opts, &Options{})
	if err := o.validate(); err != nil {
		return o, err
	}
	o.Access, o.TrustedOrigins = maps.Clone(o.Access), slices.Clone(o.TrustedOrigins)
	o.DefaultAccess = new(*cmp.Or(o.DefaultAccess, &Rule{Public: o.Verifier == nil}))
	o.MaxSessions = cmp.Or(o.MaxSessions, defaultMaxSessions)
	o.MaxSessionsPerPrincipal = cmp.Or(o.MaxSessionsPerPrincipal, (o.MaxSessions-1)/4+1)
	o.DrainTimeout = cmp.Or(o.DrainTimeout, defaultDrainTimeout)
	o.Logger = cmp.Or(o.Logger, silent)
	o.Store = orMemory(o.Store)
	return o, nil
}

func (o *Options) validate() error {
	for _, field := range []struct {
		name  string
		value int64
	}{
		{"MaxRequestBytes", o.MaxRequestBytes},
		{"MaxSessions", int64(o.MaxSessions)},
		{"MaxSessionsPerPrincipal", int64(o.MaxSessionsPerPrincipal)},
		{"SessionTimeout", int64(o.SessionTimeout)},
		{"IdempotencyTTL", int64(o.IdempotencyTTL)},
	} {
		if field.value < 0 {
			return fmt.Errorf("mcpguard: %s is negative", field.name)
		}
	}
	switch {
	case o.Bearer != nil && o.Verifier == nil:
		return errors.New("mcpguard: Bearer is set without a Verifier")
	case o.AllowAnonymousRemote && o.Verifier != nil:
		return errors.New("mcpguard: AllowAnonymousRemote is set with a Verifier; make a Rule Public instead")
	case o.DefaultAccess != nil && o.DefaultAccess.contradictory():
		return errors.New("mcpguard: DefaultAccess is Public and also has conditions")
	}
	for _, tool := range slices.Sorted(maps.Keys(o.Access)) {
		if o.Access[tool].contradictory() {
			return fmt.Errorf("mcpguard: Access[%q] is Public and also has conditions", tool)
		}
	}
	return nil
}

// checkNames reports an option that names none of tools.
func (o *Options) checkNames(tools []*mcp.Tool) error {
	for field, names := range map[string]iter.Seq[string]{
		"Access": maps.Keys(o.Access), "ToolTimeouts": maps.Keys(o.ToolTimeouts), "ToolLimiters": maps.Keys(o.ToolLimiters),
	} {
		for _, name := range slices.Sorted(names) {
			if !hasTool(tools, name) && (name != health.ToolName || o.DisableHealthTool) {
				return fmt.Errorf("mcpguard: %s names the tool %q, which the server does not have; add it first, or set DynamicTools", field, name)
			}
		}
	}
	return nil
}

func hasTool(tools []*mcp.Tool, name string) bool {
	return slices.ContainsFunc(tools, func(t *mcp.Tool) bool { return t.Name == name })
}

// hasPublic reports whether anything is offered to callers who are not signed in.
func (o *Options) hasPublic() bool {
	return o.DefaultAccess.Public ||
		slices.ContainsFunc(slices.Collect(maps.Values(o.Access)), func(r Rule) bool { return r.Public })
}
