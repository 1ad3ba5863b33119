package channel

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func mustResolve(t *testing.T, fsys fs.FS) *Resolved {
	t.Helper()
	r, err := Load(fsys, nil)
	require.NoError(t, err)
	app, ok := r.Resolve("crm", "")
	require.True(t, ok)
	return app
}

func TestManifestsAsPeopleSaveThem(t *testing.T) {
	want := mustResolve(t, files("crm.json", smallest, "grid.html", "")).Channel
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(smallest)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"bom.json":     "\ufeff" + smallest,
		"utf16.json":   utf16,
		"CRLF.JSON":    "\r\n" + strings.ReplaceAll(smallest, `,"`, ",\r\n\t\"") + "\r\n\r\n",
		"escaped.json": strings.Replace(smallest, "👥", `\ud83d\udc65`, 1),
		"editor.json":  `{"$schema":"x",` + smallest[1:],
		"float.json":   `{"order":0.0,` + smallest[1:],
		"flow.yml":     "---\n" + smallest + "\n---\n",
	} {
		got := *mustResolve(t, files(name, text, "grid.html", "")).Channel
		got.Source = want.Source
		assert.Equal(t, *want, got, name)
	}
}

func TestChannelMarshalsToItsManifest(t *testing.T) {
	want := mustResolve(t, files("c.json", smallest, "grid.html", "")).Channel
	text, err := json.Marshal(want)
	require.NoError(t, err)
	assert.Equal(t, want, mustResolve(t, files("c.json", string(text), "grid.html", "")).Channel)
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	manifest := strings.Replace(clean, "  - id: grid", "  - &base\n    id: grid", 1) + "  - {<<: *base, id: second, name: Second}\n"
	apps := mustResolve(t, files("c.yaml", manifest, "grid.html", "")).Channel.Apps
	assert.Equal(t, "Second", apps[1].Name)
	assert.Equal(t, apps[0].Intake, apps[1].Intake)
}

func TestArgumentsKeepTheirValues(t *testing.T) {
	manifest := clean + "    dataTool: {name: list_contacts, arguments: {id: 9007199254740993, since: 2026-01-02, on: yes, none: null, tags: [1.50, true]}}\n"
	call := mustResolve(t, files("c.yaml", manifest, "grid.html", "")).App.DataTool
	text, err := json.Marshal(call)
	require.NoError(t, err)
	assert.Equal(t, `{"name":"list_contacts","server":"crm","arguments":{"id":9007199254740993,"none":null,"on":"yes","since":"2026-01-02","tags":[1.50,true]}}`, string(text))

	findings := Lint(files("c.yaml", clean+"    dataTool: {name: list_contacts, arguments: {zip: 02134}}\n", "grid.html", ""), nil)
	require.Len(t, findings, 1)
	assert.Contains(t, findings[0].Message, "could be a number or text")
}

func TestDamagedManifestsAreRefused(t *testing.T) {
	bomb := []byte("id: x\na0: &a0 [x, x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 15; i++ {
		bomb = fmt.Appendf(bomb, "a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, tt := range []struct{ name, text, says string }{
		{"c.yaml", string(bomb), "too large"},
		{"c.yaml", "id: &s " + strings.Repeat("x", 1<<16) + "\napps: [" + strings.Repeat("*s,", 1000) + "]", "too large"},
		{"c.yaml", "id: x\napps: &a [*a]", "nest"},
		{"c.json", strings.Repeat("[", 100) + strings.Repeat("]", 100), "nest"},
		{"c.json", "", "empty"},
		{"c.yaml", "# nothing\n", "empty"},
		{"c.json", smallest[:100], "unexpected end"},
		{"c.yaml", "id: caf\xe9", "c.yaml:1:8: error: the file is not UTF-8"},
		{"c.yaml", clean + "---\n" + clean, "second YAML document"},
		{"c.yaml", "id: x\napps:\n\t- id: y", "c.yaml:3:1: error: the line is indented with a tab"},
		{"c.yaml", "id:\u00a0x\nname: y", "c.yaml:1:4: error: the line has a no-break space"},
		{"c.yaml", "```yaml\n" + clean + "```", "code fence"},
		{"c.json", "{\"id\": \"x\",\n}", "c.json:2:1: error: a comma"},
		{"c.json", "{}", "required"},
		{"c.json", "[" + smallest + "]", "expected an object, found a list"},
		{"c.json", `{"ID":"crm"}`, `did you mean "id"?`},
		{"channel.json", `{"title":"CRM"}`, "unknown key"},
	} {
		_, err := Load(files(tt.name, tt.text, "grid.html", ""), nil)
		assert.ErrorIs(t, err, ErrInvalid, tt.says)
		assert.ErrorContains(t, err, tt.says)
	}
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	assert.Empty(t, Lint(files(
		"c.yaml", clean+"    schema: rows.yaml\n", "grid.html", "", "rows.yaml", "type: object",
		"fixtures.json", "{", "tests/routing.json", `{"service":"crm","fixtures":[]}`, "x.schema.json", "{",
		"package.json", "{}", "_draft.yaml", "id: [", ".git/x.json", "{", "node_modules/a/index.html", "",
	), nil))
}

func TestViewSearchOrder(t *testing.T) {
	fsys := files("crm/c.yaml", clean+"dirs: [views, ../shared]\n")
	for _, file := range []string{"shared/grid/index.html", "shared/grid.html", "crm/views/grid/index.html", "crm/views/grid.html"} {
		fsys["crm/views/.keep"] = &fstest.MapFile{}
		fsys[file] = &fstest.MapFile{Data: []byte(file)}
		assert.Equal(t, View{File: file, HTML: file}, mustResolve(t, fsys).View)
	}
	assert.Len(t, Lint(fsys, nil), 3)
}

func TestViewsStayInTheirChannel(t *testing.T) {
	other := strings.Replace(clean, "id: crm", "id: other", 1)
	for _, tt := range []struct{ at, manifest, says string }{
		{"crm/c.yaml", clean, "found none of crm/grid.html"},
		{"crm/c.yaml", edit(t, "file: grid", "file: ../other/grid"), "not a name"},
		{"crm/c.yaml", edit(t, "file: grid", "file: /other/grid"), "not a name"},
		{"crm/c.yaml", clean + "dirs: [../other]", "belongs to the channel in other/c.yaml"},
		{"crm/c.yaml", clean + "dirs: [../..]", "outside"},
		{"crm/c.yaml", clean + "dirs: [/]", "outside"},
		{"crm/c.yaml", edit(t, "file: grid", "file: other/grid") + "dirs: [..]", "belongs to"},
		{"c.yaml", edit(t, "file: grid", "file: other/grid"), "belongs to"},
		{"c.yaml", edit(t, "file: grid", "schema: other/x.schema.json"), "belongs to"},
	} {
		_, err := Load(files(tt.at, tt.manifest, "other/c.yaml", other, "other/grid.html", "", "other/x.schema.json", "{}"), nil)
		assert.ErrorContains(t, err, tt.says)
	}
	_, err := Load(files("a.yaml", edit(t, "file: grid", "file: b/grid"), "b.yaml", other+"dirs: [b]", "b/grid.html", ""), nil)
	assert.ErrorContains(t, err, "belongs to the channel in b.yaml")
}

func TestViewLimits(t *testing.T) {
	_, err := Load(files("c.yaml", clean, "grid.html", "12345"), &Options{MaxViewBytes: 4})
	assert.ErrorContains(t, err, "limit of 4 bytes")
	_, err = Load(files("c.yaml", clean, "grid.html", "caf\xe9"), nil)
	assert.ErrorContains(t, err, "not UTF-8")
}

// onDisk writes files, where a content of "-> TARGET" makes a symbolic link.
func onDisk(t *testing.T, pairs ...string) string {
	root := t.TempDir()
	for i := 0; i < len(pairs); i += 2 {
		name := filepath.Join(root, pairs[i])
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if target, ok := strings.CutPrefix(pairs[i+1], "-> "); !ok {
			require.NoError(t, os.WriteFile(name, []byte(pairs[i+1]), 0o644))
		} else if err := os.Symlink(strings.ReplaceAll(target, "$ROOT", root), name); err != nil {
			t.Skip("cannot make symbolic links:", err)
		}
	}
	return root
}

func TestSymbolicLinksCannotLeave(t *testing.T) {
	for _, tt := range []struct{ link, target, says string }{
		{"crm/grid.html", "../../private/index.html", "outside"},
		{"crm/grid.html", "$ROOT/private/index.html", "outside"},
		{"crm/grid", "../../private", "outside"},
		{"crm/grid.html", "../loose.html", "outside the channel's directories"},
		{"crm/grid.html", "grid.html", "loop"},
		{"more.yaml", "../private/index.html", "outside"},
	} {
		root := onDisk(t, "private/index.html", "private", "in/crm/c.yaml", clean, "in/loose.html", "", "in/"+tt.link, "-> "+tt.target)
		_, err := Load(os.DirFS(filepath.Join(root, "in")), nil)
		assert.ErrorContains(t, err, tt.says, tt.target)
	}
}

// Kubernetes mounts a ConfigMap as links into a hidden directory.
func TestSymbolicLinksWithinAreFollowed(t *testing.T) {
	root := onDisk(t, "..v1/crm/c.yaml", clean, "..v1/crm/grid.html", "view", "..v1/crm/self", "-> .", "..data", "-> ..v1", "crm", "-> ..data/crm")
	assert.Equal(t, "view", mustResolve(t, os.DirFS(root)).View.HTML)
	assert.Empty(t, Lint(os.DirFS(root), nil))
}

func FuzzLint(f *testing.F) {
	f.Add(smallest)
	f.Add(clean + "  - {<<: &a {id: b, tool: a/b, schema: {type: object}}, intake: *a}\nrollout: {allow: , percent: 1}")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"channel.json", "channel.yaml"} {
			r, err := Load(files(name, text, "grid.html", ""), &Options{Tools: crmTools})
			if err != nil {
				require.ErrorIs(t, err, ErrInvalid)
				continue
			}
			app, ok := r.Resolve(r.Channels()[0].ID, "")
			require.True(t, ok)
			require.NotEmpty(t, app.SystemPrompt(nil))
		}
	})
}

func TestRealCommentsAreNoErrors(t *testing.T) {
	for _, line := range []string{`name: "CRM" #1`, "name: CRM # 1", "name: CRM #ours", "name: CRM\n#1"} {
		assert.Empty(t, Lint(files("c.yaml", edit(t, "name: CRM", line), "grid.html", "<p>"), nil), line)
	}
}

func TestOwnSchemaKeepsItsOrder(t *testing.T) {
	const own = "{type: object, required: [z, a], properties: {z: &text {type: string, maxLength: 9}, a: {<<: *text, default: null}}}"
	for _, value := range []string{own, "own.schema.yaml"} {
		r, err := Load(files("c.yaml", clean+"    schema: "+value, "grid.html", "<p>", "own.schema.yaml", own), nil)
		require.NoError(t, err)
		app, _ := r.Resolve("crm", "")
		assert.Regexp(t, `\{z: string.*, a: string`, app.Addon)
		assert.Error(t, app.Schema.Validate([]byte(`{"z":"","a":"0123456789"}`)))
	}
}
