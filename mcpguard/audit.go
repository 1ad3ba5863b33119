package mcpguard

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/mcpguard/audit"
)

// Audit records each write twice: as "started" before the tool runs, so that a
// crash leaves a trace, and with its outcome afterwards. A destructive call
// that cannot be recorded does not run; other writes do.
func Audit(log *audit.Log) mcp.Middleware {
	return toolStep(auditor{log}.run).middleware
}

type auditor struct{ log *audit.Log }

func (a auditor) run(ctx context.Context, c *call, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	if c.readOnly() {
		return next(ctx, methodCallTool, req)
	}
	c.audited.Store(true)
	if err := a.record(ctx, c, req, "started"); err != nil && c.destructive() {
		return notRun(err).answer(req)
	}
	outcome := outcomeInternal // stands if next panics
	defer func() { _ = a.record(ctx, c, req, outcome) }()
	res, err := next(ctx, methodCallTool, req)
	outcome = outcomeOf(res, err)
	return res, err
}

// turnedAway records the writes that were answered before they reached run.
func (a auditor) turnedAway(ctx context.Context, c *call, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	res, err := next(ctx, methodCallTool, req)
	if outcome := outcomeOf(res, err); !c.readOnly() && !c.audited.Load() && outcome != outcomeInputRequired {
		_ = a.record(ctx, c, req, outcome) // logged, and nothing was done
	}
	return res, err
}

func (a auditor) record(ctx context.Context, c *call, req *mcp.CallToolRequest, outcome string) error {
	r := audit.Record{RequestID: c.id, Principal: c.caller.Principal, Tool: c.tool.Name, Outcome: outcome}
	// Anyone can be refused for not signing in, and must not fill the disk that way.
	if outcome != outcomeNotSignedIn {
		r.Arguments = req.Params.Arguments
	}
	err := a.log.Append(r)
	if err != nil {
		c.logger().ErrorContext(ctx, "mcpguard: a write was not audited", "request_id", c.id, "tool", r.Tool, "outcome", outcome, "error", err)
	}
	return err
}
