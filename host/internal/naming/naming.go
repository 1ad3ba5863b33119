// Package naming gives tools the names under which a model is offered them.
package naming

import (
	"crypto/sha256"
	"fmt"
	"regexp"

	"github.com/appweft/appweft/host/thread"
)

var unfit = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// Fits reports whether every provider accepts name.
func Fits(name string) bool {
	return name != "" && len(name) <= 64 && !unfit.MatchString(name)
}

// Hashed is for a tool whose plain names are taken or unfit.
func Hashed(tool thread.Tool) string {
	stem := unfit.ReplaceAllString(tool.Name, "_")
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%s", tool.Server, tool.Name))
	return fmt.Sprintf("%.50s_%x", stem, sum[:6])
}

// Assign returns a name for each tool: its own if no other server has it, and
// otherwise server__tool.
func Assign(tools []thread.Tool) []string {
	claims := make(map[string]int, 2*len(tools))
	for _, tool := range tools {
		claims[tool.Name]++
		claims[tool.Server+"__"+tool.Name]++
	}
	names := make([]string, len(tools))
	for i, tool := range tools {
		name := tool.Name
		if claims[name] > 1 {
			name = tool.Server + "__" + tool.Name
		}
		if claims[name] > 1 || !Fits(name) {
			name = Hashed(tool)
		}
		names[i] = name
	}
	return names
}
