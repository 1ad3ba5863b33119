package mcpguard

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/netip"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// peer carries word between a Handler and its middleware. In a session, the
// middleware always sees the peer of the request that opened it.
type peer struct {
	guard                 *Guard
	address, host, target string
	local                 bool

	dispatched atomic.Bool // the request reached the middleware
	full       atomic.Bool // there is no room for the session that it opens
}

type peerKey struct{}

func peerOf(ctx context.Context, req mcp.Request) *peer {
	if req.GetExtra() == nil {
		return nil // not HTTP, although a tool may have passed its context on
	}
	p, _ := ctx.Value(peerKey{}).(*peer)
	return p
}

// network is the peer's address, or for IPv6 the block that one customer holds.
func (p *peer) network() string {
	address, _ := netip.ParseAddrPort(p.address)
	if ip := address.Addr().Unmap(); !ip.Is6() {
		return ip.String()
	}
	return netip.PrefixFrom(address.Addr(), 64).Masked().String()
}

// response watches what the SDK writes. It notes the errors that no middleware
// gets to see, and turns the refusal of a session into a 503.
type response struct {
	http.ResponseWriter
	peer     *peer
	status   int
	replaced bool
	failure  []byte // the start of an error's body
}

func (r *response) WriteHeader(status int) {
	if r.status != 0 {
		return
	}
	r.status = status
	if r.replaced = r.peer.full.Load(); r.replaced {
		r.Header().Del(sessionHeader)
		unavailable(r.ResponseWriter, "mcpguard: every session is busy")
		return
	}
	if status == http.StatusUnauthorized && r.Header().Get("WWW-Authenticate") == "" {
		r.Header().Set("WWW-Authenticate", "Bearer")
	}
	r.ResponseWriter.WriteHeader(status)
}

func (r *response) Write(p []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	if r.replaced {
		return len(p), nil
	}
	if r.status >= http.StatusBadRequest && r.failure == nil {
		r.failure = bytes.Clone(p[:min(len(p), 4096)])
	}
	return r.ResponseWriter.Write(p)
}

// Unwrap lets http.ResponseController flush.
func (r *response) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// code returns the JSON-RPC code that an error response stands for, or 0.
// To clients with sessions the SDK answers in plain text.
func (r *response) code() int64 {
	var body struct{ Error jsonrpc.Error }
	switch {
	case json.Unmarshal(r.failure, &body) == nil:
		return body.Error.Code
	case r.status != http.StatusBadRequest:
		return 0
	case bytes.HasPrefix(r.failure, []byte("JSON RPC not handled")):
		return jsonrpc.CodeMethodNotFound
	case bytes.HasPrefix(r.failure, []byte("malformed payload")):
		return jsonrpc.CodeParseError
	}
	return jsonrpc.CodeInvalidRequest
}
