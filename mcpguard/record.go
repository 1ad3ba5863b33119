package mcpguard

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	recordVersion  = 1
	maxResultBytes = 1 << 20
)

// record is what the store holds for an idempotency key: a claim while it has
// a holder, and afterwards the answer.
type record struct {
	Version int             `json:"v"`
	Call    string          `json:"call"`            // the fingerprint
	Place   string          `json:"place,omitempty"` // where a stranger called from
	Holder  string          `json:"holder,omitempty"`
	Due     time.Time       `json:"due,omitzero"` // when the holder should have reported
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *jsonrpc.Error  `json:"error,omitempty"`
}

func (r record) encode() []byte {
	r.Version = recordVersion
	data, err := json.Marshal(r)
	if err != nil { // only the data of a handler's error can be invalid
		r.Error = &jsonrpc.Error{Code: r.Error.Code, Message: r.Error.Message}
		return r.encode()
	}
	return data
}

func decodeRecord(data []byte) (r record, err error) {
	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("mcpguard: reading an idempotency record: %w", err)
	}
	if r.Version != recordVersion {
		return r, fmt.Errorf("mcpguard: an idempotency record has the unknown version %d", r.Version)
	}
	return r, nil
}

// completed returns the record of a call that has ended.
func (w *write) completed(res *mcp.CallToolResult, err error) record {
	r := record{Call: w.fingerprint, Place: w.place()}
	if err != nil {
		r.Error = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()} // as the SDK sends it
		if wire, ok := errors.AsType[*jsonrpc.Error](err); ok {
			r.Error.Code, r.Error.Data = wire.Code, wire.Data
		}
		return r
	}
	if r.Result, err = json.Marshal(res); err != nil || len(r.Result) > maxResultBytes {
		// An error, because a success would have to match the tool's output schema.
		note := &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprintf(
			"The call with this idempotency key has already run (succeeded: %t) and was not repeated. Its result could not be kept; read the current state instead.", !res.IsError,
		)}}}
		r.Result, _ = json.Marshal(note) // plain text always encodes
	}
	return r
}

// replay rebuilds the stored answer. The SDK's decoder alone would round numbers
// in _meta, and reorder keys.
func (r record) replay(req *mcp.CallToolRequest) (mcp.Result, error) {
	if r.Error != nil {
		return nil, r.Error
	}
	var (
		typed mcp.CallToolResult
		exact struct {
			Meta              mcp.Meta          `json:"_meta"`
			Content           []json.RawMessage `json:"content"`
			StructuredContent json.RawMessage   `json:"structuredContent"`
		}
	)
	err := decodeExactly(r.Result, &exact)
	if err = errors.Join(err, json.Unmarshal(r.Result, &typed)); err != nil {
		return unreported().because(err).answer(req)
	}
	res := &mcp.CallToolResult{IsError: typed.IsError, Content: typed.Content, Meta: exact.Meta}
	if exact.StructuredContent != nil {
		res.StructuredContent = exact.StructuredContent
	}
	for i, content := range res.Content {
		if again, err := content.MarshalJSON(); err != nil || string(again) != string(exact.Content[i]) {
			res.Content[i] = verbatim{content, exact.Content[i]}
		}
	}
	if res.Meta == nil {
		res.Meta = mcp.Meta{}
	}
	res.Meta[metaReplayed] = true
	return res, nil
}

// verbatim is content that did not survive decoding unchanged.
type verbatim struct {
	mcp.Content
	encoded json.RawMessage
}

func (v verbatim) MarshalJSON() ([]byte, error) { return v.encoded, nil }
