// Package catalog reads the tool definitions of a server in this process, for
// which the SDK has no method.
package catalog

import (
	"context"
	"iter"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// MaxPages ends a listing whose cursors go round in a circle.
const MaxPages = 10_000

// sdkHandler returns the SDK's own dispatcher, which serves a request from the
// server of the request's session. Listing through it sees tools that a user's
// middleware hides, and shows that middleware no request that nobody sent.
var sdkHandler = sync.OnceValue(func() (handler mcp.MethodHandler) {
	mcp.NewServer(&mcp.Implementation{}, nil).AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		handler = next
		return next
	})
	return handler
})

// Catalog finds a tool's definition. It asks the server each time, because the
// SDK reports changes late or not at all, and a stale annotation is unsafe.
type Catalog struct {
	next    mcp.MethodHandler
	cursors sync.Map // tool name -> cursor of the page that it was last on
}

// New returns a catalog for the middleware that wraps next.
func New(next mcp.MethodHandler) *Catalog { return &Catalog{next: next} }

// Find returns the tool that req calls, or nil.
func (c *Catalog) Find(ctx context.Context, req *mcp.CallToolRequest) *mcp.Tool {
	if cursor, ok := c.cursors.Load(req.Params.Name); ok {
		if tool := c.search(ctx, sdkHandler(), req, cursor.(string)); tool != nil {
			return tool
		}
		c.cursors.Delete(req.Params.Name)
	}
	if tool := c.search(ctx, sdkHandler(), req, ""); tool != nil {
		return tool
	}
	// Inner middleware may offer tools of its own, as a gateway does.
	for _, tool := range listTools(ctx, c.next, req.Session, req.Extra, "") {
		if tool.Name == req.Params.Name {
			return tool
		}
	}
	return nil
}

// Any reports whether some tool of session's server matches.
func Any(ctx context.Context, session *mcp.ServerSession, match func(*mcp.Tool) bool) bool {
	for _, tool := range listTools(ctx, sdkHandler(), session, nil, "") {
		if match(tool) {
			return true
		}
	}
	return false
}

func (c *Catalog) search(ctx context.Context, handler mcp.MethodHandler, req *mcp.CallToolRequest, from string) *mcp.Tool {
	for cursor, tool := range listTools(ctx, handler, req.Session, req.Extra, from) {
		if tool.Name == req.Params.Name {
			if cursor != from {
				c.cursors.Store(tool.Name, cursor)
			}
			return tool
		}
	}
	return nil
}

// listTools yields each tool with the cursor of its page, up to any error.
func listTools(ctx context.Context, handler mcp.MethodHandler, session *mcp.ServerSession, extra *mcp.RequestExtra, cursor string) iter.Seq2[string, *mcp.Tool] {
	return func(yield func(string, *mcp.Tool) bool) {
		for range MaxPages {
			req := &mcp.ListToolsRequest{Session: session, Extra: extra, Params: &mcp.ListToolsParams{Cursor: cursor}}
			res, err := handler(ctx, "tools/list", req)
			page, _ := res.(*mcp.ListToolsResult)
			if err != nil || page == nil {
				return
			}
			for _, tool := range page.Tools {
				if !yield(cursor, tool) {
					return
				}
			}
			if cursor = page.NextCursor; cursor == "" {
				return
			}
		}
	}
}

// All returns every tool that server has, whoever may see it.
func All(ctx context.Context, server *mcp.Server) ([]*mcp.Tool, error) {
	transport, _ := mcp.NewInMemoryTransports()
	session, err := server.Connect(ctx, transport, nil)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	var tools []*mcp.Tool
	for _, tool := range listTools(ctx, sdkHandler(), session, nil, "") {
		tools = append(tools, tool)
	}
	return tools, nil
}
