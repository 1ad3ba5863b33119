package channel

import (
	"encoding/json"

	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/internal/wire"
)

// run is what the channels of one load share, so that a text is counted and a
// schema compiled only once.
type run struct {
	opts    *Options
	types   []string
	tools   map[string]catalog
	counts  map[string]int
	schemas map[string]*schema.Schema
}

func newRun(opts *Options) *run {
	r := &run{
		opts: opts, types: schema.Names(),
		tools: map[string]catalog{}, counts: map[string]int{}, schemas: map[string]*schema.Schema{},
	}
	for server, tools := range opts.Tools {
		known := catalog{ui: map[string]wire.ToolUI{}}
		for _, tool := range tools {
			if tool != nil {
				known.ui[tool.Name], _ = wire.ReadTool(tool.Meta) // a malformed one is hidden, as in a host
				// Without its schemas, a tool is still known by name.
				schemas, _ := json.Marshal([]any{tool.InputSchema, tool.OutputSchema})
				known.names, known.schemas = append(known.names, tool.Name), append(known.schemas, schemas...)
			}
		}
		r.tools[server] = known
	}
	return r
}

func (r *run) count(text string) int {
	n, ok := r.counts[text]
	if !ok {
		n = r.opts.CountTokens(text)
		r.counts[text] = n
	}
	return n
}

func (r *run) compile(text []byte) (*schema.Schema, error) {
	if s, ok := r.schemas[string(text)]; ok {
		return s, nil
	}
	s, err := schema.Compile(text)
	if err == nil {
		r.schemas[string(text)] = s
	}
	return s, err
}
