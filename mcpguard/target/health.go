package target

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/mcpguard/health"
)

// Health is what a server says of itself.
type Health struct {
	// Status is empty if the server could not be asked, or gave none.
	Status health.Status
	// Tool is the health tool that the server lists, if it has one.
	Tool string
	// Detail names the failing checks, or says why Tool gave no status. It is
	// fit to be shown.
	Detail string
}

// Health calls the health_check tool among tools, if it is marked read-only.
// A tool that the caller vouches for by name is preferred, and needs no such
// mark, but is not called if it is marked destructive.
func (s *Session) Health(ctx context.Context, tools []*mcp.Tool, vouched string) Health {
	i := slices.IndexFunc(tools, func(t *mcp.Tool) bool { return vouched != "" && t.Name == vouched })
	if i < 0 {
		i = slices.IndexFunc(tools, func(t *mcp.Tool) bool { return t.Name == health.ToolName })
	}
	if i < 0 {
		return Health{}
	}
	h := Health{Tool: tools[i].Name}
	hints := cmp.Or(tools[i].Annotations, &mcp.ToolAnnotations{})
	input, _ := tools[i].InputSchema.(map[string]any)
	switch required, _ := input["required"].([]any); {
	case !hints.ReadOnlyHint && (h.Tool != vouched || hints.DestructiveHint != nil && *hints.DestructiveHint):
		h.Detail = "was not called, as it is not marked read-only"
	case len(required) > 0:
		h.Detail = "was not called, as it needs arguments"
	default:
		if result, err := s.CallTool(ctx, &mcp.CallToolParams{Name: h.Tool, Arguments: struct{}{}}); err != nil {
			h.Status, h.Detail = health.Unhealthy, "failed: "+s.Explain(err).Error()
		} else {
			h.Status, h.Detail = readHealth(result, func(text string) string { return s.strict().quote(text) })
		}
	}
	if h.Detail != "" {
		h.Detail = h.Tool + " " + h.Detail
	}
	return h
}

// readHealth reads our own report, and the forms in which others write theirs.
func readHealth(result *mcp.CallToolResult, quote func(string) string) (health.Status, string) {
	var text string
	for _, content := range result.Content {
		if c, ok := content.(*mcp.TextContent); ok && text == "" {
			text = c.Text
		}
	}
	report, _ := result.StructuredContent.(map[string]any)
	word := statusWord(report)
	if word == "" && json.Unmarshal([]byte(text), &report) == nil {
		word = statusWord(report)
	}
	status := statusOf(cmp.Or(word, text))
	switch outcome := result.Meta["appweft/outcome"]; {
	case outcome == "not_signed_in" || outcome == "not_allowed" || outcome == "rate_limited":
		return health.Degraded, fmt.Sprint("was refused: ", outcome) // the fault may be ours
	case result.IsError && (status == "" || status == health.Healthy):
		return health.Unhealthy, "failed: " + quote(text)
	case status == "" && word != "":
		return health.Degraded, "gave the unknown status " + quote(word)
	case status == "":
		return "", "gave no status"
	case status == health.Healthy:
		return status, ""
	}
	var failing []string
	checks, _ := report["checks"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(checks)) {
		if s := statusOf(statusWord(checks[name])); s != "" && s != health.Healthy {
			failing = append(failing, name)
		}
	}
	if failing == nil {
		return status, "says " + string(status)
	}
	return status, fmt.Sprintf("says %s: %s", status, quote(strings.Join(failing, ", ")))
}

func statusWord(value any) string {
	switch v := value.(type) {
	case string, bool:
		return fmt.Sprint(v)
	case map[string]any:
		for _, key := range []string{"status", "Status", "health", "healthy", "ok"} {
			if word := statusWord(v[key]); word != "" {
				return word
			}
		}
	}
	return ""
}

func statusOf(word string) health.Status {
	switch strings.ToLower(strings.Trim(word, " \r\n.!\"")) {
	case "healthy", "ok", "up", "pass", "serving", "running", "ready", "true":
		return health.Healthy
	case "degraded", "warn", "warning":
		return health.Degraded
	case "unhealthy", "down", "fail", "failed", "error", "not_serving", "false":
		return health.Unhealthy
	}
	return ""
}
