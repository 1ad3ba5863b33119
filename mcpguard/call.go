package mcpguard

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/internal/principal"
	"github.com/appweft/appweft/mcpguard/internal/catalog"
)

const (
	// statelessVersion is the first protocol revision without sessions.
	statelessVersion = "2026-07-28"

	methodCallTool   = "tools/call"
	methodListTools  = "tools/list"
	methodInitialize = "initialize"
	methodListen     = "subscriptions/listen"
)

var silent = slog.New(slog.DiscardHandler)

// call is what the middleware knows about one request. The outermost piece
// makes it and the others find it in the context.
type call struct {
	id      string
	session mcp.Session
	caller  Caller
	local   bool      // the caller owns this machine
	owner   string    // keys what is private to the caller
	peer    *peer     // nil unless the request came through a Handler
	tool    *mcp.Tool // nil unless the request calls a tool that exists
	guard   *Guard    // nil for a piece that is used alone

	audited atomic.Bool // the call reached the audit log's own middleware
}

type callKey struct{}

// describe returns the call that an outer piece made for req, or a new one.
func describe(ctx context.Context, req mcp.Request, tools *catalog.Catalog) (context.Context, *call) {
	if c, ok := ctx.Value(callKey{}).(*call); ok && c.session == req.GetSession() {
		return ctx, c
	}
	return newCall(ctx, req, tools, nil)
}

func newCall(ctx context.Context, req mcp.Request, tools *catalog.Catalog, guard *Guard) (context.Context, *call) {
	c := &call{id: requestID(header(req)), session: req.GetSession(), peer: peerOf(ctx, req), guard: guard}
	c.identify(ctx, req)
	ctx = principal.With(context.WithValue(ctx, callKey{}, c), c.caller.Principal)
	if r, ok := req.(*mcp.CallToolRequest); ok {
		c.tool = tools.Find(ctx, r)
	}
	return ctx, c
}

func (c *call) readOnly() bool {
	return c.tool.Annotations != nil && c.tool.Annotations.ReadOnlyHint && !c.destructive()
}

// destructive also holds for a tool that claims to be read-only as well.
func (c *call) destructive() bool {
	a := c.tool.Annotations
	return a != nil && a.DestructiveHint != nil && *a.DestructiveHint
}

// stranger reports whether the caller is known only by its address.
func (c *call) stranger() bool { return !c.caller.SignedIn() && !c.local && c.peer != nil }

// account is the key of the caller's limits.
func (c *call) account() string {
	if !c.stranger() {
		return c.caller.Principal
	}
	return "\x00" + c.peer.network()
}

// spawn runs f on a goroutine that Close waits for. The call must still be running.
func (c *call) spawn(f func()) {
	if c.guard == nil {
		go f()
		return
	}
	c.guard.calls.add()
	go func() {
		defer c.guard.calls.leave()
		f()
	}()
}

func (c *call) logger() *slog.Logger {
	if c.guard == nil {
		return silent
	}
	return c.guard.opts.Logger
}

// RequestID returns the id under which the current request is logged and
// audited: its X-Request-Id header, or a random one. It is "" outside a handler.
func RequestID(ctx context.Context) string {
	if c, ok := ctx.Value(callKey{}).(*call); ok {
		return c.id
	}
	return ""
}

func requestID(h http.Header) string {
	id := h.Get("X-Request-Id")
	if id == "" || len(id) > 128 || strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return strconv.FormatUint(rand.Uint64(), 36)
	}
	return id
}

// header returns the HTTP header of req, which is nil on other transports.
func header(req mcp.Request) http.Header {
	if extra := req.GetExtra(); extra != nil {
		return extra.Header
	}
	return nil
}

func isNotification(method string) bool { return strings.HasPrefix(method, "notifications/") }

// isUpkeep reports whether method only keeps a connection going.
func isUpkeep(method string) bool {
	return method == methodInitialize || method == "ping" || isNotification(method)
}

// stateless reports whether req follows the protocol in which the server asks
// the user by returning its question.
func stateless(req *mcp.CallToolRequest) bool { return req.ProtocolVersion() >= statelessVersion }

// toolStep handles the call of a tool that exists.
type toolStep func(ctx context.Context, c *call, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error)

// middleware applies s to tool calls, and lets other requests pass.
func (s toolStep) middleware(next mcp.MethodHandler) mcp.MethodHandler {
	tools := catalog.New(next)
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		r, ok := req.(*mcp.CallToolRequest)
		if !ok {
			return next(ctx, method, req)
		}
		ctx, c := describe(ctx, req, tools)
		if c.tool == nil {
			// Were it passed on, a tool added this instant would run unguarded.
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %q", r.Params.Name)}
		}
		return s(ctx, c, r, next)
	}
}

// fingerprint identifies a tool and its arguments, whatever their order,
// spacing and escapes. Numbers are compared as written.
func fingerprint(req *mcp.CallToolRequest) string {
	var value any
	canonical := req.Params.Arguments
	switch err := decodeExactly(canonical, &value); {
	case len(canonical) == 0 || err == nil && value == nil:
		canonical = []byte("{}")
	case err == nil:
		canonical, _ = json.Marshal(value) // what was decoded always encodes
	}
	return digest(req.Params.Name, string(canonical))
}

// decodeExactly is json.Unmarshal that does not round numbers.
func decodeExactly(data []byte, v any) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	return dec.Decode(v)
}

// digest hashes parts so that no two different lists give the same result.
func digest(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(h.Sum(nil))
}
