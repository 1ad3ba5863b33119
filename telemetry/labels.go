package telemetry

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"unicode/utf8"

	"go.opentelemetry.io/otel/attribute"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/ratelimit"
)

// The conventions for MCP still change, so their names are spelled out here: a
// newer OpenTelemetry must not rename a label under a user's alerts.
const (
	keyMethod     attribute.Key = "mcp.method.name"
	keyVersion    attribute.Key = "mcp.protocol.version"
	keyTool       attribute.Key = "gen_ai.tool.name"
	keyOperation  attribute.Key = "gen_ai.operation.name"
	keyTokenType  attribute.Key = "gen_ai.token.type"
	keyCode       attribute.Key = "rpc.response.status_code"
	keyError      attribute.Key = "error.type"
	keyAddress    attribute.Key = "server.address"
	keyHTTPMethod attribute.Key = "http.request.method"
	keyHTTPStatus attribute.Key = "http.response.status_code"

	keyName       attribute.Key = "appweft.name"
	keyOutcome    attribute.Key = "appweft.outcome"
	keyReason     attribute.Key = "appweft.reason"
	keyState      attribute.Key = "appweft.state"
	keyServer     attribute.Key = "appweft.server"
	keyCaller     attribute.Key = "appweft.caller"
	keyChannel    attribute.Key = "appweft.channel"
	keyApp        attribute.Key = "appweft.app"
	keyCorrection attribute.Key = "appweft.correction"
	keyRepair     attribute.Key = "appweft.repair"
	keyMerged     attribute.Key = "appweft.merged"
	keyAttempts   attribute.Key = "appweft.attempts"
	keyRequestID  attribute.Key = "appweft.request.id"
)

// other is OpenTelemetry's word for a value that is not told apart.
const other = "_OTHER"

const maxLabelBytes = 256

// labels admits the first values that each key is given, up to a limit. It
// never forgets one, so what a level adds under a label it also takes away there.
type labels struct {
	limit int
	mu    sync.RWMutex
	seen  map[attribute.Key]map[string]bool
}

// bounded returns key with value, or with "_OTHER" if there is no room for it.
func (l *labels) bounded(key attribute.Key, value string) attribute.KeyValue {
	l.mu.RLock()
	known, full := l.seen[key][value], len(l.seen[key]) >= l.limit
	l.mu.RUnlock()
	if value == "" || known || !full && l.admit(key, value) {
		return key.String(value)
	}
	return key.String(other)
}

func (l *labels) admit(key attribute.Key, value string) bool {
	// One label that is not UTF-8 would make an exporter drop the whole batch.
	if len(value) > maxLabelBytes || !utf8.ValidString(value) {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seen[key] == nil {
		l.seen[key] = map[string]bool{}
	}
	if len(l.seen[key]) < l.limit {
		l.seen[key][value] = true
	}
	return l.seen[key][value]
}

// code returns the label of a JSON-RPC error code, which is empty for none.
// JSON-RPC's own codes always have room, because alerts name them.
func (l *labels) code(code int64) attribute.KeyValue {
	switch text := strconv.FormatInt(code, 10); {
	case code == 0:
		return keyCode.String("")
	case code >= -32603 && code <= -32600, code == -32700:
		return keyCode.String(text)
	default:
		return l.bounded(keyCode, text)
	}
}

// present returns attrs without those whose text is empty.
func present(attrs []attribute.KeyValue) []attribute.KeyValue {
	if !slices.ContainsFunc(attrs, isEmpty) {
		return attrs
	}
	return slices.DeleteFunc(slices.Clone(attrs), isEmpty)
}

func isEmpty(a attribute.KeyValue) bool {
	return a.Value.Type() == attribute.STRING && a.Value.AsString() == ""
}

// kind is a sentinel error and its label.
type kind struct {
	err   error
	label string
}

var commonKinds = []kind{
	{breaker.ErrOpen, "breaker_open"},
	{ratelimit.ErrLimited, "rate_limited"},
	{oauth.ErrReauthorize, "reauthorize"},
	{context.DeadlineExceeded, "timeout"},
	{context.Canceled, "cancelled"},
	{oauth.ErrNoToken, "no_token"},
}

// kindOf labels err by the first kind that it matches, and nil by "". An
// error's text is never used: it has no bound, and may quote a secret.
func kindOf(err error, own ...kind) string {
	if err == nil {
		return ""
	}
	for _, k := range slices.Concat(own, commonKinds) {
		if errors.Is(err, k.err) {
			return k.label
		}
	}
	return other
}
