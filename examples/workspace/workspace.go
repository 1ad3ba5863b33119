package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/examples/agenda"
	"github.com/appweft/appweft/examples/channels"
	"github.com/appweft/appweft/examples/gallery"
	"github.com/appweft/appweft/examples/triage"
	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/web"
	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/store/sqlitestore"
)

const scriptedNotice = "Replies come from a scripted model; say “help” for its phrases. Set ANTHROPIC_API_KEY or OPENAI_API_KEY for a real one."

// workspace joins the store, the servers, the model and the page.
type workspace struct {
	handler   *web.Handler
	agenda    *agenda.Service
	modelName string
	closers   []func() error
}

func open(ctx context.Context, c config) (*workspace, error) {
	w := &workspace{}
	if err := w.start(ctx, c); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *workspace) start(ctx context.Context, c config) error {
	page := &web.Options{Title: "appweft workspace", MessageLog: true, Logger: c.logger}
	model, name, err := realModel(c)
	if err != nil {
		return err
	}
	if w.modelName = name; model == nil {
		model, w.modelName, page.Notice = scriptedModel(c.pause), "scripted", scriptedNotice
	}
	outside, err := outsideServers(c.outside)
	if err != nil {
		return err
	}
	db, err := sqlitestore.Open(ctx, filepath.Join(c.data, "threads.db"), nil)
	if err != nil {
		return err
	}
	w.closers = append(w.closers, db.Close)
	servers, err := w.ownServers(c)
	if err != nil {
		return err
	}

	// Two channels come from manifests, and the rest are written in Go.
	registry, err := channel.Load(channels.FS, nil)
	if err == nil {
		err = registry.Add(appChannels()...)
	}
	if err != nil {
		return err
	}
	h, err := host.New(registry, model, &host.Options{Servers: append(servers, outside...), Store: db.Threads(), Logger: c.logger})
	if err != nil {
		return err
	}
	w.closers = append(w.closers, h.Close)
	for _, server := range outside {
		found, err := h.Discover(ctx, web.LocalPrincipal, server.Name)
		if err == nil {
			err = registry.Add(found)
		}
		if err != nil {
			return fmt.Errorf("-mcp: %w", err)
		}
	}
	if w.handler, err = web.New(h, page); err != nil {
		return err
	}
	w.closers = append(w.closers, w.handler.Close)
	return nil
}

func (w *workspace) ownServers(c config) (_ []gateway.Server, err error) {
	if w.agenda, err = agenda.New(c.upstream); err != nil {
		return nil, err
	}
	w.closers = append(w.closers, w.agenda.Close)
	policy := w.agenda.GuardOptions()
	policy.LocalCaller.Principal = web.LocalPrincipal
	guard, err := mcpguard.New(w.agenda.Server, policy)
	if err != nil {
		return nil, err
	}
	w.closers = append(w.closers, guard.Close)
	signals, err := triage.NewServer(filepath.Join(c.data, "triage"), c.logger)
	if err != nil {
		return nil, err
	}
	views, err := gallery.NewServer(nil)
	if err != nil {
		return nil, err
	}
	return []gateway.Server{
		gateway.InProcess("crm", newCRM(filepath.Join(c.data, "crm.json"))),
		gateway.InProcess("automations", newAutomations(filepath.Join(c.data, "automations.json"))),
		gateway.InProcess("agenda", w.agenda.Server),
		gateway.InProcess("triage", signals),
		gateway.InProcess("gallery", views),
	}, nil
}

// Close closes the parts in the reverse of the order that they were opened in.
func (w *workspace) Close() (err error) {
	for _, closePart := range slices.Backward(w.closers) {
		err = errors.Join(err, closePart())
	}
	return err
}
