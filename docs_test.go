package appweft

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// files returns the text of each file whose name matches one of the patterns.
func files(t *testing.T, patterns ...string) map[string]string {
	found := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && (d.Name() == "node_modules" || d.Name() == "testdata" || d.Name() == ".git") {
			return fs.SkipDir
		}
		for _, pattern := range patterns {
			if ok, _ := path.Match(pattern, path.Base(name)); ok && err == nil {
				var text []byte
				text, err = os.ReadFile(name)
				found[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
			}
		}
		return err
	}))
	require.NotEmpty(t, found)
	return found
}

var (
	indentation = regexp.MustCompile(`(?m)^[ \t]+`)
	goBlock     = regexp.MustCompile("(?ms)^[ \t]*```go\n(.*?)^[ \t]*```")
	code        = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// A block that is part of a Go file is compiled along with that file.
func TestCodeInDocsIsCompiled(t *testing.T) {
	var sources strings.Builder
	for _, text := range files(t, "*.go") {
		sources.WriteString("\n" + indentation.ReplaceAllString(text, ""))
	}
	for name, text := range files(t, "*.md") {
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			found := strings.Contains(sources.String(), "\n"+indentation.ReplaceAllString(block[1], ""))
			assert.True(t, found, "%s has code that is in no Go file:\n%s", name, block[1])
		}
	}
}

func TestLinksInDocsResolve(t *testing.T) {
	pages := files(t, "*.md")
	for name, text := range pages {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target := name
			if match[1] != "" {
				target = path.Join(path.Dir(name), match[1])
			}
			_, err := os.Stat(target)
			if assert.NoError(t, err, name) && match[2] != "" {
				assert.Contains(t, anchors(pages[target]), match[2], "%s links to %s", name, target)
			}
		}
	}
}

func anchors(page string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}
