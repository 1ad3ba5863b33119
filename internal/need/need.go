// Package need lets a test depend on an outside program. The test skips where
// the program is missing, unless APPWEFT_NO_SKIP is set, as it is in CI.
package need

import (
	"os"
	"os/exec"
	"testing"
)

// Program returns the path of the first of the named programs that exists.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("APPWEFT_NO_SKIP") != "" {
		t.Fatalf("%s is not installed", names[0])
	}
	t.Skipf("%s is not installed", names[0])
	return ""
}
