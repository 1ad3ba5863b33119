package channel

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/appweft/appweft/channel/internal/source"
	"github.com/appweft/appweft/internal/finding"
)

// checkManifests reads and checks everything in fsys.
func checkManifests(fsys fs.FS, opts *Options) batch {
	d := newDirectory(fsys)
	files, err := d.tree.Walk()
	if err != nil {
		return batch{findings: Findings{{
			Severity: finding.Error, Rule: "unreadable-file", Message: "the directory cannot be read: " + err.Error(),
			Fix: "name a readable directory that holds the channels",
		}}}
	}
	var b batch
	var checkers []*checker
	var strays []string
	shared := newRun(opts)
	for _, file := range files {
		if !mayBeManifest(file) {
			continue
		}
		doc, problems := d.tree.Document(file)
		switch {
		case doc == nil:
			b.findings = append(b.findings, problems...)
			d.broken = append(d.broken, path.Dir(file))
		case isManifest(doc):
			c := &checker{run: shared, dir: d, doc: doc, channel: &Channel{Source: file}, folder: path.Dir(file)}
			c.findings = doc.Decode(c.channel)
			checkers = append(checkers, c)
		case !slices.Contains(doc.Keys(), "fixtures"):
			strays = append(strays, file)
		}
	}
	d.claim(checkers)
	byID := map[string]*Channel{}
	for _, c := range checkers {
		if first := byID[c.channel.ID]; first == nil {
			byID[c.channel.ID] = c.channel
		} else if c.channel.ID != "" {
			c.add(duplicateChannel(first))
		}
		b.entries = append(b.entries, c.check())
		b.findings = append(b.findings, c.findings...)
	}
	if len(checkers) == 0 && len(d.broken) == 0 {
		b.findings = append(b.findings, Finding{
			Severity: finding.Warning, Rule: "no-channels", Message: "the directory holds no manifest",
			Fix: "add a .json or .yaml manifest; appweft new writes one",
		})
	}
	b.findings = append(b.findings, d.leftovers(files, strays)...)
	slices.SortStableFunc(b.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return b
}

// checkValues checks copies of channels built in Go.
func checkValues(channels []Channel, opts *Options) batch {
	var b batch
	shared := newRun(opts)
	for _, value := range channels {
		value.Source = ""
		c := &checker{run: shared, channel: value.clone(), folder: "."}
		if value.FS != nil {
			c.dir = newDirectory(value.FS)
		}
		b.entries = append(b.entries, c.check())
		b.findings = append(b.findings, c.findings...)
	}
	return b
}

// mayBeManifest rules out, by name, the other JSON and YAML that sits beside
// manifests, so that a mistake in one of those does not stop a load.
func mayBeManifest(file string) bool {
	base := path.Base(file)
	return source.IsDocument(file) && !source.IsNamed(file, "fixtures") && !source.IsNamed(file, "schema") &&
		base != "package.json" && base != "package-lock.json" && !strings.HasPrefix(base, "tsconfig.")
}

var manifestKeys = source.Fields(reflect.TypeFor[Channel]())

// isManifest errs towards yes: to pass over a damaged manifest would remove its
// channel on a reload.
func isManifest(doc *source.Document) bool {
	keys := doc.Keys()
	telling := func(key string) bool {
		return slices.Contains([]string{"id", "apps", "defaultapp", "systemprompt"}, strings.ToLower(key))
	}
	foreign := func(key string) bool {
		_, known := manifestKeys[key]
		return !known && key != "$schema"
	}
	return source.IsNamed(doc.File, "channel") || slices.ContainsFunc(keys, telling) || !slices.ContainsFunc(keys, foreign)
}

// leftovers warns of the files that no channel has a use for.
func (d *directory) leftovers(files, strays []string) Findings {
	var list Findings
	warn := func(file, rule, message, fix string) {
		list = append(list, Finding{Severity: finding.Warning, Rule: rule, File: file, Message: message, Fix: fix})
	}
	for _, file := range strays {
		if !d.used[file] {
			warn(file, "not-a-manifest", "the file has no id or apps, so it is skipped", "add them, or begin the file's name with _")
		}
	}
	for _, file := range files {
		ext := strings.ToLower(path.Ext(file))
		if d.used[file] || slices.ContainsFunc(d.broken, func(folder string) bool { return source.Within(file, folder) }) {
			continue
		}
		if ext == ".html" || ext == ".htm" {
			warn(file, "orphaned-view", "no app uses this file", "name it in an app's file, or delete it")
		} else if _, _, err := d.tree.Resolve(file); ext == "" && errors.Is(err, source.ErrOutside) {
			warn(file, "unreadable-file", "the link "+err.Error()+", so it is skipped", "move what it points to into the directory")
		}
	}
	return list
}
