package mcpapp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"mime"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/internal/finding"
	"github.com/appweft/appweft/internal/wire"
)

// Finding is one problem. Its fields are Severity ("error" or "warning"), Rule,
// Subject, File, Line, Column, Message and Fix.
type Finding = finding.Finding

// Findings is a list of problems. Its HasErrors method ignores warnings.
type Findings = finding.List

// maxListed stops a listing whose pages never end.
const maxListed = 100_000

// VerifyOptions configures [Verify].
type VerifyOptions struct {
	// MaxViewBytes is the largest acceptable view. The default is 1 MiB;
	// a negative value accepts any size.
	MaxViewBytes int
	// Forbidden lists values that no view may hold, such as fixture data and
	// keys. Findings name a value by its index and never repeat it.
	Forbidden []string
	// Calls maps the tools whose results should be checked to their arguments
	// (nil for none). Each is really called. By default no tool is.
	Calls map[string]any
}

// Verify checks the MCP Apps of the server behind a session, whoever built it:
// that each tool's link leads to one HTML document of the right type, which is
// small enough, reaches only the origins that it declares, and holds no
// credential or forbidden value. The error is for a check that could not run.
func Verify(ctx context.Context, session *mcp.ClientSession, opts *VerifyOptions) (Findings, error) {
	v := &verifier{session: session, tools: map[string]*mcp.Tool{}, views: map[string]*mcp.Resource{}}
	if opts != nil {
		v.VerifyOptions = *opts
	}
	v.MaxViewBytes = cmp.Or(v.MaxViewBytes, defaultMaxViewBytes)
	if i := slices.Index(v.Forbidden, ""); i >= 0 {
		return nil, fmt.Errorf("mcpapp: VerifyOptions.Forbidden[%d] is empty", i)
	}
	if err := v.run(ctx); err != nil {
		return nil, fmt.Errorf("mcpapp: verify: %w", err)
	}
	return v.findings, nil
}

// VerifyServer is [Verify] for a server in this process, as a test has one.
func VerifyServer(ctx context.Context, server *mcp.Server, opts *VerifyOptions) (Findings, error) {
	clientEnd, serverEnd := mcp.NewInMemoryTransports()
	served, err := server.Connect(ctx, serverEnd, nil)
	if err != nil {
		return nil, fmt.Errorf("mcpapp: verify: %w", err)
	}
	defer served.Close()
	client := mcp.NewClient(&mcp.Implementation{Name: "mcpapp-verify", Version: "1"},
		&mcp.ClientOptions{Capabilities: ClientCapabilities()})
	session, err := client.Connect(ctx, clientEnd, nil)
	if err != nil {
		return nil, fmt.Errorf("mcpapp: verify: %w", err)
	}
	defer session.Close()
	return Verify(ctx, session, opts)
}

// ClientCapabilities returns the capabilities of a client that shows views.
// Connect with them before [Verify]: some servers hide their apps otherwise.
func ClientCapabilities() *mcp.ClientCapabilities {
	caps := &mcp.ClientCapabilities{}
	caps.AddExtension(wire.ExtensionID, map[string]any{"mimeTypes": []string{wire.MIMEType}})
	return caps
}

// A report collects findings about one subject after another.
type report struct {
	subject  string
	findings Findings
}

func (r *report) add(severity finding.Severity, rule, message, fix string) *Finding {
	r.findings = append(r.findings, Finding{Severity: severity, Rule: rule, Subject: r.subject, Message: message, Fix: fix})
	return &r.findings[len(r.findings)-1]
}

func (r *report) fail(rule, message, fix string) { r.add(finding.Error, rule, message, fix) }
func (r *report) warn(rule, message, fix string) { r.add(finding.Warning, rule, message, fix) }

type verifier struct {
	VerifyOptions
	report
	session *mcp.ClientSession
	tools   map[string]*mcp.Tool
	views   map[string]*mcp.Resource // by URI; nil for one that is linked but not listed
}

func (v *verifier) run(ctx context.Context) error {
	if err := v.list(ctx); err != nil {
		return err
	}
	linkedBy := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(v.tools)) {
		if uri := v.checkTool(v.tools[name]); uri != "" {
			linkedBy[uri] = append(linkedBy[uri], name)
			if _, listed := v.views[uri]; !listed {
				v.views[uri] = nil
			}
		}
	}
	if len(linkedBy) == 0 {
		v.subject = ""
		v.warn("no-apps", "no tool links to a view", "")
	}
	for _, uri := range slices.Sorted(maps.Keys(v.views)) {
		if err := v.checkResource(ctx, uri, linkedBy[uri]); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.Calls)) {
		if err := v.checkCall(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (v *verifier) list(ctx context.Context) error {
	caps := cmp.Or(v.session.InitializeResult().Capabilities, &mcp.ServerCapabilities{})
	seen := 0
	check := func(err error) error {
		if seen++; err == nil && seen > maxListed {
			return fmt.Errorf("more than %d tools and resources", maxListed)
		}
		return err
	}
	if caps.Tools != nil {
		for tool, err := range v.session.Tools(ctx, nil) {
			if err := check(err); err != nil {
				return err
			}
			v.tools[tool.Name] = tool // the SDK drops a null tool, but not a null resource
		}
	}
	if caps.Resources != nil {
		for resource, err := range v.session.Resources(ctx, nil) {
			if err := check(err); err != nil {
				return err
			}
			if resource != nil && strings.HasPrefix(resource.URI, wire.Scheme) {
				v.views[resource.URI] = resource
			}
		}
	}
	return nil
}

// checkTool returns the URI of the tool's view, if it has one worth reading.
func (v *verifier) checkTool(tool *mcp.Tool) string {
	v.subject = tool.Name
	ui, err := wire.ReadTool(tool.Meta)
	if err != nil {
		v.fail("tool-meta", "_meta.ui is malformed: "+err.Error(), "")
		return ""
	}
	for _, audience := range ui.Visibility {
		if audience != wire.Model && audience != wire.App {
			v.fail("tool-meta", fmt.Sprintf("unknown visibility %q", audience), `use "model" or "app"`)
		}
	}
	fields, _ := tool.Meta[wire.UIKey].(map[string]any)
	for _, key := range []string{"csp", "permissions", "domain", "prefersBorder"} {
		if _, ok := fields[key]; ok {
			v.fail("tool-meta", "hosts ignore "+key+" on a tool", "move it to the resource's _meta.ui")
		}
	}
	if flat, ok := tool.Meta[wire.FlatURIKey]; ok && flat != any(ui.ResourceURI) {
		v.fail("view-link", "_meta.ui.resourceUri and "+wire.FlatURIKey+" differ", "")
	}
	if ui.ResourceURI != "" && !strings.HasPrefix(ui.ResourceURI, wire.Scheme) {
		v.fail("view-link", fmt.Sprintf("%q is not a %s URI", ui.ResourceURI, wire.Scheme), "")
		return ""
	}
	return ui.ResourceURI
}

func (v *verifier) checkResource(ctx context.Context, uri string, linkedBy []string) error {
	v.subject = uri
	read, err := v.session.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})
	if interrupted(ctx, err) {
		return err
	}
	if err == nil && len(read.Contents) != 1 {
		err = fmt.Errorf("it has %d items, and a view is exactly one", len(read.Contents))
	} else if err == nil && read.Contents[0] == nil {
		err = errors.New("its item is null")
	}
	if err != nil {
		message := "cannot be read: " + err.Error()
		if linkedBy != nil {
			message += " (linked by " + strings.Join(linkedBy, ", ") + ")"
		}
		v.fail("view-link", message, "")
		return nil
	}
	item, entry := read.Contents[0], v.views[uri]
	if entry == nil {
		entry = &mcp.Resource{Meta: item.Meta}
	} else if linkedBy == nil {
		v.warn("view-unused", "no tool links to this view", "")
	}
	for _, mimeType := range []string{item.MIMEType, cmp.Or(entry.MIMEType, wire.MIMEType)} {
		if media, params, _ := mime.ParseMediaType(mimeType); media != "text/html" || params["profile"] != "mcp-app" {
			v.fail("mime-type", fmt.Sprintf("the MIME type is %q", mimeType), "use "+wire.MIMEType)
			break
		}
	}
	ui := v.checkResourceMeta(item.Meta, entry.Meta)
	page := cmp.Or(item.Text, string(item.Blob))
	if v.checkSize(page, v.MaxViewBytes) {
		v.checkDocument(page, ui.CSP)
		v.checkSecrets(page, v.Forbidden)
	}
	return nil
}

func (v *verifier) checkResourceMeta(read, listed mcp.Meta) wire.ResourceUI {
	ui, err := wire.ReadResource(read, listed)
	if err != nil {
		v.fail("view-meta", "_meta.ui is malformed: "+err.Error(), "")
	}
	v.checkOrigins(ui.CSP)
	if !sameDeclarations(read, listed) {
		v.warn("view-meta", "resources/list and resources/read declare different csp or permissions",
			"declare the same on both, as hosts differ in which they use")
	}
	return ui
}

func sameDeclarations(a, b mcp.Meta) bool {
	declared := func(meta mcp.Meta) string {
		ui, _ := wire.ReadResource(meta)
		return fmt.Sprint(ui.CSP, ui.Permissions)
	}
	return declared(a) == declared(b)
}

func (v *verifier) checkCall(ctx context.Context, name string) error {
	v.subject = name
	tool := v.tools[name]
	if tool == nil {
		v.fail("call", "the server lists no such tool", "")
		return nil
	}
	result, err := v.session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: v.Calls[name]})
	switch {
	case interrupted(ctx, err):
		return err
	case err != nil:
		v.fail("call", "the call failed: "+err.Error(), "")
	case result.IsError:
		v.fail("call", "the tool returned an error: "+textOf(result), "")
	default:
		v.checkResult(tool, result)
	}
	return nil
}

func (v *verifier) checkResult(tool *mcp.Tool, result *mcp.CallToolResult) {
	if strings.TrimSpace(textOf(result)) == "" {
		v.fail("result-text", "the result has no text for the model and for hosts without views", "")
	}
	if tool.OutputSchema != nil {
		if err := fits(result.StructuredContent, tool.OutputSchema); err != nil {
			v.fail("result-schema", "structuredContent does not fit the output schema: "+err.Error(), "")
		}
	}
	offered, err := wire.ReadView(result.Meta)
	if err != nil {
		v.fail("view-tool", wire.ViewKey+" is malformed: "+err.Error(), "")
	}
	for _, name := range offered.Tools {
		target := v.tools[name]
		if target == nil {
			v.fail("view-tool", fmt.Sprintf("the view may call %q, which the server does not list", name), "")
		} else if ui, _ := wire.ReadTool(target.Meta); !ui.VisibleTo(wire.App) {
			v.fail("view-tool", fmt.Sprintf("the view may call %q, which is hidden from views", name), "")
		} else if name == offered.Refresh && !readOnly(target) {
			v.fail("view-tool", fmt.Sprintf("the view refreshes with %q, which is not marked read-only", name), "")
		}
	}
}

func fits(value, jsonSchema any) error {
	compiled, err := compileSchema(jsonSchema)
	if err != nil {
		return err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return compiled.Validate(data)
}

func compileSchema(jsonSchema any) (*schema.Schema, error) {
	data, err := json.Marshal(jsonSchema)
	if err != nil {
		return nil, err
	}
	return schema.Compile(data)
}

// interrupted tells a failure of the check from a fault of the server.
func interrupted(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, mcp.ErrConnectionClosed))
}

func textOf(result *mcp.CallToolResult) string {
	var texts []string
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	return strings.Join(texts, "\n")
}
