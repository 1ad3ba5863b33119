package gateway

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// hiddenError keeps a transport's error, which may quote a URL with its key,
// for errors.Is and errors.As but out of what users and models read.
type hiddenError struct {
	error
	cause error
}

func (e hiddenError) Unwrap() []error { return []error{e.error, e.cause} }

func unavailable(server string, cause error) error {
	return failure(ErrUnavailable, server, cause)
}

func failure(kind error, server string, cause error) error {
	return hiddenError{fmt.Errorf("%w: %s: %s", kind, server, forUser(cause)), cause}
}

var (
	credentials = regexp.MustCompile(`\b(Get|Post|Delete|header|parse) "(\\.|[^"\\])*"|\bhttps?://[^\s"]+|\(session ID: [^)]*\)`)
	addresses   = regexp.MustCompile(`\b((?:dial|read|write) (?:tcp|udp|unix)[46]?|lookup|fork/exec) \S+( on \S+)?: `)
)

// forLog returns an error's text without URLs and session IDs, either of which
// can be a credential. net/http quotes a redirect's target, which may be relative.
func forLog(err error) string { return credentials.ReplaceAllString(err.Error(), "…") }

// forUser also leaves out where the server is.
func forUser(err error) string {
	if errors.Is(err, context.Canceled) {
		return "the request was cancelled"
	}
	return addresses.ReplaceAllString(forLog(err), "$1: ")
}

// transportCodes are the JSON-RPC errors that the SDK makes up when it cannot
// deliver a message. No server has said them.
var transportCodes = map[int64]bool{-32004: true, -32005: true}

// explain turns the SDK's error into one of ours, and decides whether the
// request may be sent again.
func (g *Gateway) explain(ctx context.Context, c *conn, x *exchange, err error, readOnly bool) error {
	if x.tooLarge() {
		return fmt.Errorf("%w: it exceeds %d bytes", ErrInvalidResult, g.opts.MaxResultBytes)
	}
	if err == nil {
		return nil
	}
	if said, ok := errors.AsType[*jsonrpc.Error](err); ok && !transportCodes[said.Code] {
		return fmt.Errorf("%w: %s: %w", ErrRejected, c.server, said)
	}
	kind, harmless := ErrOutcomeUnknown, readOnly || !x.delivered()
	if harmless {
		kind = ErrUnavailable
	}
	if ctx.Err() != nil {
		if harmless {
			return ctx.Err()
		}
		return failure(kind, c.server, ctx.Err())
	}
	lost := c.ctx.Err() != nil || x.broken() || errors.Is(err, mcp.ErrConnectionClosed) || errors.Is(err, mcp.ErrSessionMissing)
	if lost {
		c.close()
	}
	// Over HTTP a request can fail alone, as on a connection that went stale.
	if harmless && (lost || x.dropped()) {
		return hiddenError{unavailable(c.server, err), errResend}
	}
	return failure(kind, c.server, err)
}
