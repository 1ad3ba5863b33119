package gateway

import (
	"cmp"
	"context"
	"fmt"
	"mime"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/internal/wire"
)

// Page is a view's document, and what it asks of the frame around it.
type Page struct {
	HTML string `json:"html"`
	// CSP is as the server wrote it: check each origin before it goes into a header.
	CSP           CSP         `json:"csp"`
	Permissions   Permissions `json:"permissions"`
	PrefersBorder *bool       `json:"prefersBorder,omitempty"`
}

// CSP lists the origins that a view may reach, in ConnectDomains,
// ResourceDomains, FrameDomains and BaseURIDomains.
type CSP = wire.CSP

// Permissions has the booleans Camera, Microphone, Geolocation and ClipboardWrite.
type Permissions = wire.Permissions

// Describe returns what a server says of itself. It is as untrusted as the server.
func (g *Gateway) Describe(ctx context.Context, principal, server string) (info mcp.Implementation, err error) {
	err = g.with(ctx, principal, server, func(c *conn) error {
		info = *cmp.Or(c.session.InitializeResult().ServerInfo, &info)
		return nil
	})
	return info, err
}

// ReadResource reads a resource of a server.
func (g *Gateway) ReadResource(ctx context.Context, principal, server, uri string) (res *mcp.ReadResourceResult, err error) {
	err = g.with(ctx, principal, server, func(c *conn) error {
		_, err := g.read(ctx, c, func(ctx context.Context) (err error) {
			res, err = c.session.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})
			return err
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return res, nil
}

// Page reads the view that a tool's ViewURI names.
func (g *Gateway) Page(ctx context.Context, principal, server, uri string) (*Page, error) {
	res, err := g.ReadResource(ctx, principal, server, uri)
	if err != nil {
		return nil, err
	}
	for _, item := range res.Contents {
		if item == nil || !isView(item.MIMEType) {
			continue
		}
		meta := item.Meta
		if meta[wire.UIKey] == nil {
			meta = g.listedMeta(ctx, principal, server, uri)
		}
		ui, err := wire.ReadResource(meta)
		if err != nil {
			return nil, fmt.Errorf("gateway: %s of %s has a malformed _meta.ui: %w", uri, server, err)
		}
		return &Page{cmp.Or(item.Text, string(item.Blob)), ui.CSP, ui.Permissions, ui.PrefersBorder}, nil
	}
	return nil, fmt.Errorf("gateway: %s of %s is not of type %s", uri, server, wire.MIMEType)
}

func isView(mimeType string) bool {
	base, params, err := mime.ParseMediaType(mimeType)
	return err == nil && base+";profile="+params["profile"] == wire.MIMEType
}

// listedMeta returns the _meta of a resource's list entry. Listing a view is
// optional, and without an entry the strictest policy applies.
func (g *Gateway) listedMeta(ctx context.Context, principal, server, uri string) (meta mcp.Meta) {
	_ = g.with(ctx, principal, server, func(c *conn) error {
		_, err := g.read(ctx, c, func(ctx context.Context) error {
			for resource, err := range c.session.Resources(ctx, nil) {
				if err != nil {
					return err
				}
				if resource != nil && resource.URI == uri {
					meta = resource.Meta
					break
				}
			}
			return nil
		})
		return err
	})
	return meta
}
