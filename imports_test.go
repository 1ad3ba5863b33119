package appweft

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/appweft/appweft/"

type listed struct {
	ImportPath                               string
	Imports, Deps, TestImports, XTestImports []string
}

// below names the public packages that each package may import. The longest
// matching key applies; a value stands for itself and its subpackages.
var below = map[string][]string{
	"appdata":        {},
	"appdata/schema": {"appdata"},
	"breaker":        {},
	"retry":          {},
	"session":        {},
	"ratelimit":      {"ratelimit", "session"},
	"oauth":          {"oauth", "session", "retry"},
	"upstream":       {"upstream", "breaker", "retry", "session", "oauth", "ratelimit"},
	"intake":         {"appdata"},
	"channel":        {"channel", "intake", "appdata"},
	"mcpguard":       {"mcpguard", "mcpapp", "upstream", "breaker", "retry", "session", "oauth", "ratelimit"},
	"mcpapp":         {"mcpapp", "appdata"},
	"host":           {"host", "channel", "intake", "appdata", "breaker", "retry", "session", "ratelimit"},
	"host/llm":       {"host/llm"},
	"host/thread":    {"host/thread", "session", "ratelimit"},
}

// light names the only outside modules that a package may compile.
var light = map[string][]string{
	"appdata":   {},
	"breaker":   {},
	"retry":     {},
	"session":   {},
	"oauth":     {"golang.org/x"},
	"ratelimit": {"golang.org/x"},
	"upstream":  {"golang.org/x"},
}

// heavy maps a driver or vendor SDK to the one package that may compile it.
var heavy = map[string]string{
	"modernc.org/sqlite":                     "store/sqlitestore",
	"github.com/redis/rueidis":               "store/redisstore",
	"github.com/openai/openai-go":            "host/llm/openaichat",
	"github.com/anthropics/anthropic-sdk-go": "host/llm/anthropicmsg",
	"go.opentelemetry.io":                    "telemetry",
}

func under(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		return path == root || strings.HasPrefix(path, root+"/")
	})
}

func outside(path string) bool {
	host, _, _ := strings.Cut(path, "/")
	return strings.Contains(host, ".") && !strings.HasPrefix(path, module)
}

func allowedBelow(name string) (allowed []string, ruled bool) {
	for {
		if allowed, ok := below[name]; ok {
			return allowed, true
		}
		i := strings.LastIndex(name, "/")
		if i < 0 {
			return nil, false
		}
		name = name[:i]
	}
}

func TestImportsPointDown(t *testing.T) {
	out, err := exec.Command("go", "list", "-json=ImportPath,Imports,Deps,TestImports,XTestImports", "./...").Output()
	require.NoError(t, err)
	for dec := json.NewDecoder(bytes.NewReader(out)); dec.More(); {
		var pkg listed
		require.NoError(t, dec.Decode(&pkg))
		name := strings.TrimPrefix(pkg.ImportPath, module)
		if !under(name, "cmd", "examples", "docs") {
			checkImports(t, name, pkg)
		}
		for _, path := range pkg.Imports {
			assert.False(t, under(name, "examples") && under(path, module+"internal"), "a copy of %s cannot import %s", name, path)
		}
	}
}

func checkImports(t *testing.T, name string, pkg listed) {
	if allowed, ruled := allowedBelow(name); ruled {
		for _, path := range pkg.Imports {
			if ours, ok := strings.CutPrefix(path, module); ok && !under(ours, "internal") {
				assert.True(t, under(ours, allowed...), "%s imports %s", name, ours)
			}
		}
	}
	modules, isLight := light[name]
	for _, dep := range pkg.Deps {
		if isLight && outside(dep) {
			assert.True(t, under(dep, modules...), "%s compiles %s", name, dep)
		}
		if under(name, "host") {
			assert.False(t, under(dep, module+"mcpguard", module+"mcpapp"), "%s compiles %s", name, dep)
		}
		for root, leaf := range heavy {
			if leaf == "telemetry" && name == "host/llm/anthropicmsg" {
				continue // Anthropic's SDK traces its own requests
			}
			assert.False(t, under(dep, root) && name != leaf, "%s compiles %s", name, dep)
		}
	}
	// An importer's "go mod tidy" downloads what these tests import.
	if isLight && len(modules) == 0 {
		for _, path := range slices.Concat(pkg.TestImports, pkg.XTestImports) {
			ok := !outside(path) || under(path, "github.com/stretchr/testify", "pgregory.net/rapid")
			assert.True(t, ok, "tests of %s import %s", name, path)
		}
	}
}
