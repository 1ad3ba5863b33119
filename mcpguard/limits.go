package mcpguard

import (
	"context"
	"errors"
	"maps"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/mcpguard/internal/catalog"
	"github.com/appweft/appweft/ratelimit"
)

// RateLimit refuses a caller's requests beyond all, and its calls of a tool
// beyond that tool's limiter. Any may be nil. A caller is its principal or,
// behind a [Handler], the network address of one who is not signed in.
//
// Each round of a call that asks the user takes a permit, so put the limits of
// destructive tools inside [Confirm].
func RateLimit(all *ratelimit.Limiter, tools map[string]*ratelimit.Limiter) mcp.Middleware {
	perTool := toolStep(toolLimits(maps.Clone(tools)).take)
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return limits{all: all}.middleware(perTool.middleware(next))
	}
}

type limits struct {
	all        *ratelimit.Limiter
	spareLocal bool // all does not apply to the local caller
}

func (l limits) middleware(next mcp.MethodHandler) mcp.MethodHandler {
	known := catalog.New(next)
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if l.all == nil || isUpkeep(method) {
			return next(ctx, method, req)
		}
		ctx, c := describe(ctx, req, known)
		if !l.spareLocal || !c.local {
			if err := l.all.Allow(ctx, c.account()); err != nil {
				return noPermit(c, err).answer(req)
			}
		}
		return next(ctx, method, req)
	}
}

type toolLimits map[string]*ratelimit.Limiter

func (l toolLimits) take(ctx context.Context, c *call, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	if limiter := l[c.tool.Name]; limiter != nil {
		if err := limiter.Allow(ctx, c.toolAccount()); err != nil {
			return noPermit(c, err).answer(req)
		}
	}
	return next(ctx, methodCallTool, req)
}

// peek spares the user the confirmation of a call that take would refuse.
func (l toolLimits) peek(ctx context.Context, c *call, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	if limiter := l[c.tool.Name]; limiter != nil && c.destructive() {
		if wait, err := limiter.Next(ctx, c.toolAccount()); err == nil && wait > 0 {
			return noPermit(c, &ratelimit.LimitError{Name: c.tool.Name, Wait: wait}).answer(req)
		}
	}
	return next(ctx, methodCallTool, req)
}

// toolAccount keeps apart the keys of limiters that share a name and a store.
func (c *call) toolAccount() string { return c.tool.Name + "\x00" + c.account() }

func noPermit(c *call, err error) *refusal {
	if errors.Is(err, ratelimit.ErrLimited) {
		return explain(c, err)
	}
	return notRun(err)
}
