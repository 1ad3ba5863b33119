// Package mcpguard makes a go-sdk MCP server fit for production.
//
// Use it on any server that others depend on. [NewHandler] serves one over
// HTTP, to clients of every protocol revision at one URL, and [New] guards one
// for stdio or another transport. With nil options a panic ends one call and
// not the process, calls time out, sessions are capped and expire, only
// programs on this machine are served, and a tool that is marked destructive
// runs only after the user has confirmed it.
//
// A tool's annotations decide how it is treated. One with ReadOnlyHint is a
// read, and identical concurrent reads are merged. Any other is a write, which
// is audited and may carry an idempotency key. A write whose DestructiveHint
// is explicitly true also needs confirmation.
//
// Each protection is also an ordinary [mcp.Middleware] that works alone. New
// applies them in this order, outermost first: [RateLimit], [Authorize],
// [Confirm], RateLimit for each tool, [Timeout], [Idempotent], [Audit], [Merge],
// [ExplainErrors], [Recover]. [LoopbackOnly] does the like for HTTP handlers.
package mcpguard
