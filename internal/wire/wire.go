// Package wire holds the MCP Apps names and _meta shapes that servers, hosts
// and views must agree on. Its readers take the _meta map of a tool, resource
// or result, whether it was built in this process or decoded from a peer.
package wire

import (
	"encoding/json"
	"slices"
	"strings"
)

// Names fixed by the MCP Apps specification.
const (
	ExtensionID = "io.modelcontextprotocol/ui"
	MIMEType    = "text/html;profile=mcp-app"
	Scheme      = "ui://"

	UIKey      = "ui"             // in the _meta of a tool or a resource
	FlatURIKey = "ui/resourceUri" // deprecated, but older hosts read no other

	Model = "model" // visibility: the model may call the tool
	App   = "app"   // visibility: the server's own views may call the tool
)

// ToolUI is a tool's _meta.ui.
type ToolUI struct {
	ResourceURI string   `json:"resourceUri,omitempty"`
	Visibility  []string `json:"visibility,omitzero"` // nil means both; empty, neither
}

// ReadTool reads a tool's _meta. The nested resourceUri wins over the flat
// key. A malformed _meta.ui is an error, and the tool is then visible to
// nobody, so a caller that ignores the error exposes nothing.
func ReadTool(meta map[string]any) (ToolUI, error) {
	ui, err := read[ToolUI](meta[UIKey])
	if err != nil {
		return ToolUI{Visibility: []string{}}, err
	}
	if ui.ResourceURI == "" {
		ui.ResourceURI, _ = meta[FlatURIKey].(string)
	}
	return ui, nil
}

// VisibleTo reports whether the audience, Model or App, may call the tool.
func (t ToolUI) VisibleTo(audience string) bool {
	return t.Visibility == nil || slices.Contains(t.Visibility, audience)
}

// Meta returns the entries of a tool's _meta, with the URI under both keys.
func (t ToolUI) Meta() map[string]any {
	meta := map[string]any{UIKey: t}
	if t.ResourceURI != "" {
		meta[FlatURIKey] = t.ResourceURI
	}
	return meta
}

// ViewURIs opens the URI of each view that mcpapp serves. The view's name and a
// slash follow, and then its version.
const ViewURIs = Scheme + "appweft/"

// SameView reports whether two URIs name one view, in any of its versions.
func SameView(a, b string) bool {
	return a == b || strings.HasPrefix(a, ViewURIs) && a[:strings.LastIndexByte(a, '/')] == b[:max(0, strings.LastIndexByte(b, '/'))]
}

// ResourceUI is the _meta.ui of a ui:// resource.
type ResourceUI struct {
	CSP           CSP         `json:"csp,omitzero"`
	Permissions   Permissions `json:"permissions,omitzero"`
	Domain        string      `json:"domain,omitempty"`
	PrefersBorder *bool       `json:"prefersBorder,omitempty"`
}

// CSP lists the origins that a view may reach. The zero value allows none.
type CSP struct {
	ConnectDomains  []string `json:"connectDomains,omitempty"`  // fetch and WebSocket
	ResourceDomains []string `json:"resourceDomains,omitempty"` // scripts, styles, images, fonts, media
	FrameDomains    []string `json:"frameDomains,omitempty"`    // nested frames
	BaseURIDomains  []string `json:"baseUriDomains,omitempty"`  // the base element
}

// Permissions lists the browser features that a view asks for.
type Permissions struct {
	Camera         Wanted `json:"camera,omitempty"`
	Microphone     Wanted `json:"microphone,omitempty"`
	Geolocation    Wanted `json:"geolocation,omitempty"`
	ClipboardWrite Wanted `json:"clipboardWrite,omitempty"`
}

// Wanted is a bool that travels as an empty object when true.
type Wanted bool

// MarshalJSON implements [json.Marshaler].
func (w Wanted) MarshalJSON() ([]byte, error) {
	if w {
		return []byte("{}"), nil
	}
	return []byte("null"), nil
}

// UnmarshalJSON implements [json.Unmarshaler]. Only an object means true.
func (w *Wanted) UnmarshalJSON(data []byte) error {
	*w = len(data) > 0 && data[0] == '{'
	return nil
}

// ReadResource reads the first of the _meta maps that has a "ui" entry. Pass
// the read item's and then the list entry's, which is the fallback.
func ReadResource(metas ...map[string]any) (ResourceUI, error) {
	for _, meta := range metas {
		if ui := meta[UIKey]; ui != nil {
			return read[ResourceUI](ui)
		}
	}
	return ResourceUI{}, nil
}

// ViewKey is where a launch result's _meta holds a [View].
const ViewKey = "appweft/view"

// Where a view's data came from.
const (
	OriginTool  = "tool"
	OriginModel = "model"
)

// View tells a view what it may do with a result. Every field is optional.
type View struct {
	Tools   []string `json:"tools,omitempty"`   // every tool that the view may call
	Submit  string   `json:"submit,omitempty"`  // receives a form's values
	Refresh string   `json:"refresh,omitempty"` // read-only; returns the data afresh
	Actions []Action `json:"actions,omitempty"` // offered for selected rows
	Open    string   `json:"open,omitempty"`    // id of the app that a row opens
	Origin  string   `json:"origin,omitempty"`  // OriginTool or OriginModel
	Partial bool     `json:"partial,omitempty"` // more data is on its way
	Problem string   `json:"problem,omitempty"` // diagnostic text for the user
}

// Action is a button that calls a tool with the selected rows.
type Action struct {
	Label string `json:"label"`
	Tool  string `json:"tool"`
}

// ReadView reads a result's _meta. It is the zero View when absent.
func ReadView(meta map[string]any) (View, error) { return read[View](meta[ViewKey]) }

// read converts one _meta entry. It returns the zero T on an error.
func read[T any](entry any) (T, error) {
	var zero, out T
	if typed, ok := entry.(T); ok || entry == nil {
		return typed, nil
	}
	data, err := json.Marshal(entry)
	if err == nil {
		err = json.Unmarshal(data, &out)
	}
	if err != nil {
		return zero, err
	}
	return out, nil
}
