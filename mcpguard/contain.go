package mcpguard

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"runtime/debug"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/mcpguard/internal/catalog"
	"github.com/appweft/appweft/mcpguard/internal/redact"
)

// Recover turns a handler's panic into an error for that request alone, and
// logs it with its stack. It does the same for inner middleware that returns
// neither result nor error. A nil logger is silent.
func Recover(logger *slog.Logger) mcp.Middleware {
	logger = cmp.Or(logger, silent)
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (res mcp.Result, err error) {
			defer func() {
				if p := recover(); p != nil {
					res, err = crashed(ctx, logger, method, p).answer(req)
				}
			}()
			res, err = next(ctx, method, req)
			if err == nil && !isNotification(method) && isNil(res) {
				return crashed(ctx, logger, method, "the handler returned no result and no error").answer(req)
			}
			return res, err
		}
	}
}

func isNil(res mcp.Result) bool {
	v := reflect.ValueOf(res)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

func crashed(ctx context.Context, logger *slog.Logger, method string, cause any) *refusal {
	id := RequestID(ctx)
	logger.ErrorContext(ctx, "mcpguard: handler crashed", "request_id", id, "method", method,
		"panic", redact.Text(fmt.Sprint(cause)), "stack", string(debug.Stack()))
	advice := "The server had an internal error. Tell the user, and check whether anything changed before you try again."
	if id != "" {
		advice += " Request id: " + id
	}
	return &refusal{outcome: outcomeInternal, advice: advice}
}

// Timeout answers a request that takes longer than d, or than its tool's entry
// in tools, and cancels its context. A handler that ignores the context runs on
// unheard. Zero means 2 minutes, or for a tool d; negative means no bound.
func Timeout(d time.Duration, tools map[string]time.Duration) mcp.Middleware {
	d, tools = cmp.Or(d, defaultCallTimeout), maps.Clone(tools)
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		known := catalog.New(next)
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if isUpkeep(method) || method == methodListen {
				return next(ctx, method, req)
			}
			ctx, c := describe(ctx, req, known)
			limit := d
			if c.tool != nil {
				limit = cmp.Or(tools[c.tool.Name], d)
			}
			if limit > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, limit)
				defer cancel()
			}
			return await(ctx, c, method, req, next)
		}
	}
}

// await runs next on its own goroutine, and waits only as long as ctx allows.
func await(ctx context.Context, c *call, method string, req mcp.Request, next mcp.MethodHandler) (mcp.Result, error) {
	var (
		res  mcp.Result
		err  error
		done = make(chan struct{})
	)
	c.spawn(func() {
		returned := false
		defer func() {
			// No Recover further out can see this goroutine.
			if p := recover(); !returned {
				res, err = crashed(ctx, c.logger(), method, p).answer(req)
			}
			close(done)
		}()
		res, err = next(ctx, method, req)
		returned = true
	})
	select {
	case <-done:
		return res, err
	case <-ctx.Done():
		return explain(c, ctx.Err()).answer(req)
	}
}
