// Package provider holds what the adapters of model providers share.
package provider

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/internal/httpx"
)

var fitID = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,40}$`)

// CallID returns an ID that every provider accepts. A thread may hold calls that
// another provider named.
func CallID(id string) string {
	if fitID.MatchString(id) {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return fmt.Sprintf("call_%x", sum[:16])
}

// Tool returns a tool as providers accept it, since one that they refuse fails
// every request. They want an object with properties and no alternatives at its
// root, so those move to the description; the tool's server still enforces them.
func Tool(tool llm.Tool) llm.Tool {
	var root map[string]json.RawMessage
	if json.Unmarshal(tool.InputSchema, &root) != nil || root == nil {
		root = map[string]json.RawMessage{}
	}
	fits := string(root["type"]) == `"object"` && root["properties"] != nil
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "not", "enum"} {
		if rule := root[keyword]; rule != nil {
			tool.Description += fmt.Sprintf("\nThe arguments must also satisfy this JSON Schema: {%q:%s}", keyword, rule)
			delete(root, keyword)
			fits = false
		}
	}
	if !fits {
		if root["type"] = json.RawMessage(`"object"`); root["properties"] == nil {
			root["properties"] = json.RawMessage("{}")
		}
		tool.InputSchema, _ = json.Marshal(root) // its values were decoded
	}
	return tool
}

// Arguments returns a call's arguments, or an empty object if it has none.
func Arguments(call llm.Call) json.RawMessage {
	if len(call.Arguments) == 0 {
		return json.RawMessage("{}")
	}
	return call.Arguments
}

// Interrupted is the error of a stream that ended early, with cause if known.
func Interrupted(ctx context.Context, cause error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case cause != nil:
		return fmt.Errorf("%w: %w", llm.ErrInterrupted, cause)
	}
	return llm.ErrInterrupted
}

// Failure words the error of a request that got no answer, without the URL,
// which may hold a key.
func Failure(adapter string, cause error) error {
	text := cause.Error()
	if request, ok := errors.AsType[*url.Error](cause); ok {
		text = strings.Replace(text, request.Error(), request.Err.Error(), 1)
	}
	return &refusal{adapter + ": " + text, cause, 0}
}

// Refusal words an SDK's error for logs and users. The provider's message is
// kept where it says what is wrong with a request, and left out where it may
// quote a key or an account.
func Refusal(adapter string, cause error, resp *http.Response, kind, message string) error {
	text := fmt.Sprintf("%s: the provider answered %d", adapter, resp.StatusCode)
	if resp.StatusCode == http.StatusOK {
		text = adapter + ": the provider failed"
	}
	if kind != "" {
		text += fmt.Sprintf(" (%.60s)", kind)
	}
	switch resp.StatusCode {
	case http.StatusUnauthorized:
		text += ": check the API key"
	case http.StatusBadRequest, http.StatusNotFound, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		if message != "" {
			text += fmt.Sprintf(": %.400s", message)
		} else if resp.StatusCode == http.StatusNotFound {
			text += ": check the base URL and the model's name"
		}
	}
	return &refusal{text, cause, httpx.RetryAfter(resp.Header)}
}

type refusal struct {
	text  string
	cause error
	wait  time.Duration
}

func (r *refusal) Error() string { return r.text }
func (r *refusal) Unwrap() error { return r.cause }

// RetryAfter is the wait that the provider asked for, or zero.
func (r *refusal) RetryAfter() time.Duration { return r.wait }
