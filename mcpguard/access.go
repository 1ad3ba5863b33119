package mcpguard

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/internal/principal"
	"github.com/appweft/appweft/internal/wire"
	"github.com/appweft/appweft/mcpguard/internal/catalog"
)

// A handler that decides access by itself can return these errors, wrapped or
// not. The model is then told the same as when a [Rule] refuses, and any reason
// that follows: fmt.Errorf("%w: only owners may", ErrNotAllowed).
var (
	// ErrNotSignedIn means that signing in may help.
	ErrNotSignedIn = errors.New("mcpguard: not signed in")
	// ErrNotAllowed means that the caller is known, and may not do this.
	ErrNotAllowed = errors.New("mcpguard: not allowed")
)

// Caller is who made a request. Treat its slices and token as read-only.
type Caller struct {
	// Principal is the token's UserID, or "" for a caller who is not signed in.
	// A token without a UserID is a principal of its own.
	Principal string
	// Scopes are those of the token.
	Scopes []string
	// Roles come from the token's Extra["roles"]: a list, or a string of names
	// separated by spaces or commas.
	Roles []string
	// Token is nil unless the request had a bearer token.
	Token *auth.TokenInfo
}

// SignedIn reports whether the caller has a principal.
func (c Caller) SignedIn() bool { return c.Principal != "" }

// CallerFrom returns the caller of the request that a handler is serving.
// Prefer it to [auth.TokenInfoFromContext], which in a session keeps returning
// the token that opened it.
func CallerFrom(ctx context.Context) Caller {
	if c, ok := ctx.Value(callKey{}).(*call); ok {
		return c.caller
	}
	return Caller{}
}

func (c *call) identify(ctx context.Context, req mcp.Request) {
	switch extra := req.GetExtra(); {
	case extra != nil && extra.TokenInfo != nil:
		token := extra.TokenInfo
		c.caller = Caller{Principal: token.UserID, Scopes: token.Scopes, Roles: roles(token), Token: token}
		if token.UserID == "" {
			c.caller.Principal = "token:" + digest(extra.Header.Get("Authorization"))[:32]
		}
	case extra == nil && principal.From(ctx) != "":
		c.caller.Principal = principal.From(ctx) // a host in this process acts for its user
	case extra == nil && ctx.Value(http.ServerContextKey) != nil:
		// The older SSE transport, whose callers may be anywhere.
	case extra == nil || c.peer != nil && c.peer.local:
		c.local = true
		if c.guard != nil {
			c.caller = c.guard.opts.LocalCaller
		}
	}
	c.owner = c.caller.Principal
	if h := header(req); c.caller.Token == nil && (h["Authorization"] != nil || h["X-Api-Key"] != nil) {
		// A tool may check by itself a credential that the guard does not.
		c.owner += "\x00" + digest(h.Get("Authorization"), h.Get("X-Api-Key"))
	}
}

func roles(token *auth.TokenInfo) (names []string) {
	switch claim := token.Extra["roles"].(type) {
	case []string:
		return claim
	case string:
		return strings.Fields(strings.ReplaceAll(claim, ",", " "))
	case []any:
		for _, role := range claim {
			if name, ok := role.(string); ok {
				names = append(names, name)
			}
		}
	}
	return names
}

// Rule says who may use something. The zero Rule admits any signed-in caller,
// and each condition that is set must also hold.
type Rule struct {
	// Public admits everyone. It cannot be combined with a condition.
	Public bool
	// Scopes must all be granted.
	Scopes []string
	// Roles lists alternatives, of which the caller must have one.
	Roles []string
	// Allow decides for a signed-in caller. It is also asked when tools are
	// listed. Its context ends after 10 seconds.
	Allow func(context.Context, Caller) bool
}

func (r Rule) contradictory() bool {
	return r.Public && (len(r.Scopes) > 0 || len(r.Roles) > 0 || r.Allow != nil)
}

func (r Rule) open() bool { return r.Public && !r.contradictory() }

// check returns why caller is refused, or nil.
func (r Rule) check(ctx context.Context, caller Caller) *refusal {
	if r.open() {
		return nil
	}
	if !caller.SignedIn() {
		return notSignedIn()
	}
	for _, scope := range r.Scopes {
		if !slices.Contains(caller.Scopes, scope) {
			return notAllowed("It needs the scope " + strings.Join(r.Scopes, " and ") + ". ")
		}
	}
	if len(r.Roles) > 0 && !slices.ContainsFunc(r.Roles, func(role string) bool { return slices.Contains(caller.Roles, role) }) {
		return notAllowed("It needs the role " + strings.Join(r.Roles, " or ") + ". ")
	}
	if r.Allow == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callbackTimeout)
	defer cancel()
	switch {
	case r.Allow(ctx, caller):
		return nil
	case ctx.Err() != nil: // no verdict on the caller
		return notRun(ctx.Err())
	}
	return notAllowed("")
}

func notSignedIn() *refusal {
	return &refusal{outcome: outcomeNotSignedIn, advice: "Not signed in. Ask the user to sign in to this server, then try again."}
}

func notAllowed(why string) *refusal {
	return &refusal{outcome: outcomeNotAllowed, advice: "Not allowed for this user. " + why + "Do not retry; tell the user that they need more access."}
}

// Authorize enforces a rule for each named tool, and fallback for all other
// tools, resources, prompts and custom methods. Whoever may call a tool may also
// read its view. Listings show only what the caller may use, and results that
// may depend on the caller are marked private.
func Authorize(tools map[string]Rule, fallback Rule) mcp.Middleware {
	p := policy{tools: maps.Clone(tools), fallback: fallback, uniform: fallback.open()}
	for _, rule := range tools {
		p.uniform = p.uniform && rule.open()
	}
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		known := catalog.New(next)
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			ctx, c := describe(ctx, req, known)
			if r := p.ruleFor(method, req).check(ctx, c.caller); r != nil && !p.readsOwnView(ctx, c.caller, req) {
				return r.answer(req)
			}
			res, err := next(ctx, method, req)
			if err != nil || p.uniform && c.owner == "" {
				return res, err
			}
			return p.personalize(ctx, c.caller, res), nil
		}
	}
}

type policy struct {
	tools    map[string]Rule
	fallback Rule
	uniform  bool // everything is public
}

func (p policy) ruleFor(method string, req mcp.Request) Rule {
	switch req := req.(type) {
	case *mcp.CallToolRequest:
		return p.toolRule(req.Params.Name)
	case *mcp.SubscriptionsListenRequest:
		if wanted := req.Params.Notifications; wanted == nil || len(wanted.ResourceSubscriptions) == 0 {
			return Rule{Public: true}
		}
	}
	switch method {
	case "server/discover", "logging/setLevel", methodListTools, "prompts/list", "resources/list", "resources/templates/list":
		return Rule{Public: true}
	}
	if isUpkeep(method) {
		return Rule{Public: true}
	}
	return p.fallback
}

// readsOwnView reports whether req reads the view of a tool that caller may call.
func (p policy) readsOwnView(ctx context.Context, caller Caller, req mcp.Request) bool {
	read, ok := req.(*mcp.ReadResourceRequest)
	return ok && strings.HasPrefix(read.Params.URI, wire.Scheme) && catalog.Any(ctx, read.Session, func(tool *mcp.Tool) bool {
		ui, err := wire.ReadTool(tool.Meta)
		return err == nil && wire.SameView(ui.ResourceURI, read.Params.URI) && p.toolRule(tool.Name).check(ctx, caller) == nil
	})
}

func (p policy) toolRule(name string) Rule {
	if rule, ok := p.tools[name]; ok {
		return rule
	}
	return p.fallback
}

// personalize returns a private copy of res without what caller may not use.
func (p policy) personalize(ctx context.Context, caller Caller, res mcp.Result) mcp.Result {
	const private = "private"
	denied := func(rule Rule) bool { return rule.check(ctx, caller) != nil }
	switch res := res.(type) {
	case *mcp.ListToolsResult:
		own := *res
		own.CacheScope = private
		own.Tools = slices.DeleteFunc(slices.Clone(own.Tools), func(t *mcp.Tool) bool { return denied(p.toolRule(t.Name)) })
		return &own
	case *mcp.ListPromptsResult:
		own := *res
		if own.CacheScope = private; denied(p.fallback) {
			own.Prompts, own.NextCursor = []*mcp.Prompt{}, ""
		}
		return &own
	case *mcp.ListResourcesResult:
		own := *res
		if own.CacheScope = private; denied(p.fallback) {
			own.Resources, own.NextCursor = []*mcp.Resource{}, ""
		}
		return &own
	case *mcp.ListResourceTemplatesResult:
		own := *res
		if own.CacheScope = private; denied(p.fallback) {
			own.ResourceTemplates, own.NextCursor = []*mcp.ResourceTemplate{}, ""
		}
		return &own
	case *mcp.ReadResourceResult:
		own := *res
		own.CacheScope = private
		return &own
	}
	return res
}
