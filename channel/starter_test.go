package channel

import (
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/invopop/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/channel/internal/source"
	"github.com/appweft/appweft/channel/internal/toolname"
	"github.com/appweft/appweft/examples/channels"
)

var update = flag.Bool("update", false, "rewrite manifest.schema.json")

// reflectManifest writes the schema from the Go types and their comments.
func reflectManifest(t *testing.T) []byte {
	t.Chdir("..")
	r := jsonschema.Reflector{ExpandedStruct: true, Anonymous: true}
	for _, dir := range []string{"channel", "intake"} {
		require.NoError(t, r.AddGoComments("github.com/appweft/appweft", dir))
	}
	for key, comment := range r.CommentMap {
		r.CommentMap[key] = strings.Join(strings.Fields(comment), " ")
	}
	root := r.Reflect(&Channel{})
	root.Title = "appweft channel manifest"
	root.Properties.Set("$schema", &jsonschema.Schema{Type: "string"})
	root.OneOf = []*jsonschema.Schema{{Required: []string{"systemPrompt"}}, {Required: []string{"prompt"}}}
	defs := root.Definitions
	root.Properties.Value("id").Pattern = idPattern.String()
	root.Properties.Value("apps").MinItems = new(uint64(1))
	defs["App"].Properties.Value("id").Pattern = idPattern.String()
	defs["App"].Properties.Value("schema").AnyOf = []*jsonschema.Schema{{Type: "string"}, {Type: "object"}, {Type: "boolean"}}
	percent := defs["Rollout"].Properties.Value("percent")
	percent.Minimum, percent.Maximum = "0", "100"
	enum := func(def, key string, values ...string) {
		for _, v := range values {
			field := defs[def].Properties.Value(key)
			field.Enum = append(field.Enum, v)
		}
	}
	enum("App", "type", schema.Names()...)
	enum("Intake", "category", schema.Names()...)
	enum("App", "markers", "app-data", "workflow")
	enum("Route", "intent", toolname.Intents...)
	for _, shorthand := range []string{"ToolCall", "Route"} {
		defs[shorthand] = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, defs[shorthand]}}
	}
	text, err := json.MarshalIndent(root, "", "  ")
	require.NoError(t, err)
	return append(text, '\n')
}

func TestManifestSchemaIsCurrent(t *testing.T) {
	want := reflectManifest(t)
	if *update {
		require.NoError(t, os.WriteFile("channel/manifest.schema.json", want, 0o644))
		return
	}
	assert.JSONEq(t, string(want), string(ManifestSchema()), "run: go test ./channel -run ManifestSchemaIsCurrent -update")
}

func TestManifestSchemaJudgesManifests(t *testing.T) {
	s, err := schema.Compile(ManifestSchema())
	require.NoError(t, err)
	starter, err := Starter("crm")
	require.NoError(t, err)
	validate := func(text string) error {
		doc, problems := source.Parse("channel.yaml", []byte(text))
		require.Empty(t, problems)
		var value any
		require.Empty(t, doc.Decode(&value))
		data, err := json.Marshal(value)
		require.NoError(t, err)
		return s.Validate(data)
	}
	assert.NoError(t, validate(string(starter)))
	assert.NoError(t, validate(smallest))
	examples, err := fs.Glob(channels.FS, "*/channel.*")
	require.NoError(t, err)
	require.NotEmpty(t, examples)
	for _, name := range examples {
		text, err := fs.ReadFile(channels.FS, name)
		require.NoError(t, err)
		assert.NoError(t, validate(string(text)), name)
	}
	assert.NoError(t, validate(strings.Replace(string(starter), "opens: item", "dataTool: list_items", 1)))
	for old, mistake := range map[string]string{"opens:": "open:", "data-grid": "table", "defaultApp: items": "", "intent: get": "intent: read"} {
		assert.Error(t, validate(strings.Replace(string(starter), old, mistake, 1)), mistake)
	}
}

func TestStarterLintsClean(t *testing.T) {
	for name, id := range map[string]string{"crm": "crm", "Support Desk": "support-desk", "2024": "2024", "null": "null", "a_b.c": "a_b.c"} {
		manifest, err := Starter(name)
		require.NoError(t, err)
		r, err := Load(fstest.MapFS{"channel.yaml": {Data: manifest}}, nil)
		require.NoError(t, err)
		assert.Empty(t, r.Warnings())
		assert.Equal(t, id, r.Channels()[0].ID)
	}
	for _, name := range []string{"", " ", "../x", "a: b", `a"`, "-x", "\u212a"} {
		_, err := Starter(name)
		assert.Error(t, err, name)
	}
}
