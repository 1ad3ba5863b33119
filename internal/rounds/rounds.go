// Package rounds knows when a tool call takes more than one request.
package rounds

import "github.com/modelcontextprotocol/go-sdk/mcp"

// Unfinished reports whether a handler's result asks for another round, with
// questions or with state alone. The SDK's NeedsInput says so only at the client.
func Unfinished(res *mcp.CallToolResult) bool {
	return res != nil && (res.InputRequests != nil || res.RequestState != "")
}
