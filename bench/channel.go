package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"

	"go.yaml.in/yaml/v4"

	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/intake"
)

func channelRows(b *bench) {
	for _, format := range []string{"json", "yaml"} {
		b.row("channel/load-"+format+"/1000x10", func(r *row) {
			dir := channelDirectory(format, 1000)
			defer os.RemoveAll(dir)
			r.atMost(r.time(channelLoad(dir, 1000))[0]/1e6, 1000, "ms")
		})
	}
	b.row("channel/load-scaling/200-to-2000", func(r *row) {
		small, large := channelDirectory("json", 200), channelDirectory("json", 2000)
		defer os.RemoveAll(small)
		defer os.RemoveAll(large)
		ns := r.time(channelLoad(small, 200), channelLoad(large, 2000))
		r.atMost(ns[1]/ns[0]/10, 1.3, "x per channel")
	})
	b.row("channel/load-scaling/one-folder", func(r *row) {
		ns := r.time(channelLoadFlat(200), channelLoadFlat(2000))
		r.atMost(ns[1]/ns[0]/10, 1.3, "x per channel")
	})
	b.row("channel/lookup/1000x10", func(r *row) {
		values := make([]channel.Channel, 1000)
		for i := range values {
			values[i] = channelSample(i, false)
		}
		registry := must(channel.New(values, nil))
		r.allocs(0, func() {
			if _, ok := registry.Resolve("channel-500", "app-5"); !ok || !registry.Available("channel-500", "principal") {
				check(fmt.Errorf("channel-500 is missing"))
			}
		})
	})
}

// channelLoad loads and lints a directory on disk.
func channelLoad(dir string, channels int) op {
	return each(func() {
		registry := must(channel.Load(os.DirFS(dir), nil))
		if n, warnings := len(registry.Channels()), registry.Warnings(); n != channels || len(warnings) > 0 {
			check(fmt.Errorf("loaded %d channels with %d warnings", n, len(warnings)))
		}
	})
}

// channelLoadFlat loads manifests that share one folder and its views.
func channelLoadFlat(channels int) op {
	fsys := fstest.MapFS{}
	for n := range channels {
		c := channelSample(n, true)
		fsys[c.ID+".json"] = &fstest.MapFile{Data: must(json.Marshal(c))}
		for _, app := range c.Apps {
			fsys[app.File+".html"] = &fstest.MapFile{Data: []byte("<!doctype html>")}
		}
	}
	return each(func() { must(channel.Load(fsys, nil)) })
}

// channelSample has ten apps. No two channels or apps share their text.
func channelSample(n int, withFiles bool) channel.Channel {
	c := channel.Channel{
		ID: fmt.Sprint("channel-", n), Name: fmt.Sprint("Channel ", n), Icon: "👥",
		Category: fmt.Sprint("Group ", n%12), Description: "Contacts and deals", Servers: []string{"crm"},
		Prompt:     &channel.Prompt{Identity: fmt.Sprintf("You are the specialist of team %d.", n), Expertise: []string{"Contacts", "Deals"}},
		DefaultApp: "app-0", Rollout: &channel.Rollout{Percent: new(100.0)},
	}
	for _, tool := range []string{"list_deals", "get_deal", "create_deal", "update_deal", "delete_deal", "get_deal_stats"} {
		c.Prompt.Routing = append(c.Prompt.Routing, channel.Route{Tool: tool, When: []string{"Please " + tool}})
	}
	types := schema.Names()
	for i := range 10 {
		app := channel.App{ID: fmt.Sprint("app-", i), Name: fmt.Sprint("App ", n, "/", i), Icon: "📋", Intake: &intake.Intake{
			Category: types[i%len(types)], Question: "Filter deals by name, status, or tag.", SkipLabel: "All deals",
			SystemPromptAddon: fmt.Sprintf("Show at most %d deals of team %d.", i+10, n),
		}}
		if withFiles {
			app.File = app.ID
		}
		c.Apps = append(c.Apps, app)
	}
	return c
}

// channelDirectory writes a folder for each channel, with a file for each view.
func channelDirectory(format string, channels int) string {
	root := must(os.MkdirTemp("", "channels"))
	view := []byte("<!doctype html>" + strings.Repeat("<p>view</p>", 200))
	for n := range channels {
		c := channelSample(n, true)
		manifest := must(json.MarshalIndent(c, "", "  "))
		if format == "yaml" {
			var value any
			check(json.Unmarshal(manifest, &value))
			manifest = must(yaml.Marshal(value))
		}
		dir := filepath.Join(root, c.ID)
		check(os.Mkdir(dir, 0o755))
		check(os.WriteFile(filepath.Join(dir, "channel."+format), manifest, 0o644))
		for _, app := range c.Apps {
			check(os.WriteFile(filepath.Join(dir, app.File+".html"), view, 0o644))
		}
	}
	return root
}
