package wire

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func decode(t *testing.T, text string) (meta map[string]any) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &meta))
	return meta
}

func TestReadTool(t *testing.T) {
	for _, c := range []struct {
		meta, uri       string
		model, app, bad bool
	}{
		{meta: `null`, model: true, app: true},
		{meta: `{"ui/resourceUri":"ui://old"}`, uri: "ui://old", model: true, app: true},
		{meta: `{"ui/resourceUri":"ui://old","ui":{"resourceUri":"ui://new"}}`, uri: "ui://new", model: true, app: true},
		{meta: `{"ui":{"visibility":["app"]}}`, app: true},
		{meta: `{"ui":{"visibility":["model"]}}`, model: true},
		{meta: `{"ui":{"visibility":[]}}`},
		{meta: `{"ui":{"visibility":"app"}}`, bad: true},
	} {
		ui, err := ReadTool(decode(t, c.meta))
		assert.Equal(t, c.bad, err != nil, c.meta)
		assert.Equal(t, c.uri, ui.ResourceURI, c.meta)
		assert.Equal(t, c.model, ui.VisibleTo(Model), c.meta)
		assert.Equal(t, c.app, ui.VisibleTo(App), c.meta)
	}
}

func TestResourceRoundTrip(t *testing.T) {
	const text = `{"csp":{"connectDomains":["https://example.com"]},"permissions":{"camera":{}},"prefersBorder":false}`
	ui, err := ReadResource(nil, decode(t, `{"ui":`+text+`}`), decode(t, `{"ui":{"domain":"unused"}}`))
	require.NoError(t, err)
	assert.Equal(t, Permissions{Camera: true}, ui.Permissions)
	out, err := json.Marshal(ui)
	require.NoError(t, err)
	assert.JSONEq(t, text, string(out))
}

func TestReadView(t *testing.T) {
	want := View{Tools: []string{"archive"}, Actions: []Action{{"Archive", "archive"}}}
	for _, meta := range []map[string]any{
		{ViewKey: want},
		decode(t, `{"appweft/view":{"tools":["archive"],"actions":[{"label":"Archive","tool":"archive"}]}}`),
	} {
		got, err := ReadView(meta)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
