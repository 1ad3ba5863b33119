package channel

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/appweft/appweft/channel/internal/source"
)

// directory is the files of some channels, and which channel each belongs to.
type directory struct {
	tree *source.Tree
	// owners maps a folder, without links, to the channels that may read it.
	// A file belongs to the nearest such folder above it.
	owners map[string]*owners
	views  map[string]string // HTML by path, so that channels share one copy
	used   map[string]bool
	broken []string // the folders of files that could not be parsed
}

type owners struct {
	first *Channel
	all   map[*Channel]bool
}

func (o *owners) with(c *Channel) *owners {
	if o == nil {
		o = &owners{first: c, all: map[*Channel]bool{}}
	}
	o.all[c] = true
	return o
}

func newDirectory(fsys fs.FS) *directory {
	return &directory{tree: source.NewTree(fsys), owners: map[string]*owners{}, views: map[string]string{}, used: map[string]bool{}}
}

// claim gives each channel its manifest's folder, and then those of its Dirs
// that do not lie in another channel's folder.
func (d *directory) claim(checkers []*checker) {
	for _, c := range checkers {
		if folder, _, err := d.tree.Resolve(c.folder); err == nil {
			d.owners[folder] = d.owners[folder].with(c.channel)
		}
	}
	declared := map[string]*owners{}
	for _, c := range checkers {
		for _, dir := range c.channel.Dirs {
			target, _, err := d.tree.Resolve(path.Join(c.folder, dir))
			if err == nil && d.owners[target] == nil && d.otherOwner(target, c.channel) == nil {
				declared[target] = declared[target].with(c.channel)
			}
		}
	}
	maps.Copy(d.owners, declared)
}

// otherOwner returns a channel that name belongs to, unless c is one of them.
func (d *directory) otherOwner(name string, c *Channel) *Channel {
	for ; ; name = path.Dir(name) {
		switch o := d.owners[name]; {
		case o != nil && !o.all[c]:
			return o.first
		case o != nil || name == ".":
			return nil
		}
	}
}

// locate resolves a path and refuses one that belongs to another channel.
func (c *checker) locate(name string) (target string, kind fs.FileMode, err error) {
	if c.dir == nil {
		return "", 0, errors.New("cannot be read, because Channel.FS is nil")
	}
	if target, kind, err = c.dir.tree.Resolve(name); err != nil {
		return "", 0, err
	}
	if other := c.dir.otherOwner(target, c.channel); other != nil {
		return "", 0, fmt.Errorf("belongs to the channel in %s", other.Source)
	}
	return target, kind, nil
}

// checkDirs sets the directories in which views are looked for.
func (c *checker) checkDirs() {
	if len(c.channel.Dirs) == 0 {
		c.viewDirs = []string{c.folder}
	}
	for i, dir := range c.channel.Dirs {
		name := path.Join(c.folder, dir)
		_, kind, err := c.locate(name)
		switch {
		case path.IsAbs(dir):
			err = source.ErrOutside
		case err == nil && !kind.IsDir():
			err = errors.New("is not a directory")
		}
		if err != nil {
			c.fail("bad-directory", index("dirs", i), fmt.Sprintf("%q %s", dir, source.Describe(err)),
				"name a directory of this channel, relative to the manifest")
			continue
		}
		c.viewDirs = append(c.viewDirs, name)
	}
}

// fileView finds and reads the view called name.
func (c *checker) fileView(at, name string) View {
	name = strings.TrimSuffix(strings.TrimPrefix(name, "./"), ".html")
	if !fs.ValidPath(name) || strings.Contains(name, `\`) {
		c.fail("view-not-found", at, fmt.Sprintf("%q is not a name within the channel's directories", name),
			"give a name such as \"grid\", and list its directory in dirs")
		return View{}
	}
	var view View
	var tried []string
	for _, dir := range c.viewDirs {
		for _, file := range []string{path.Join(dir, name+".html"), path.Join(dir, name, "index.html")} {
			target, _, err := c.locate(file)
			switch {
			case errors.Is(err, fs.ErrNotExist):
				tried = append(tried, file)
			case view.File == "":
				view.File = file
				if err == nil {
					view.HTML, err = c.readView(file, target)
				}
				if err != nil {
					c.fail("view-not-found", at, file+" "+source.Describe(err), "put the view, as UTF-8 HTML, in the channel's own directories")
				}
			case err == nil && file != view.File:
				c.dir.used[file] = true
				c.warn("shadowed-view", at, fmt.Sprintf("%s is hidden by %s", file, view.File), "delete or rename one of them")
			}
		}
	}
	if view.File == "" && len(tried) > 0 {
		c.fail("view-not-found", at, "found none of "+strings.Join(tried, ", "), "create one, or remove file to use the built-in view")
	}
	return view
}

func (c *checker) readView(file, target string) (string, error) {
	c.dir.used[file], c.dir.used[target] = true, true
	if !slices.ContainsFunc(c.viewDirs, func(dir string) bool {
		dir, _, err := c.dir.tree.Resolve(dir)
		return err == nil && source.Within(target, dir)
	}) {
		return "", errors.New("is a link that leads outside the channel's directories")
	}
	if html, ok := c.dir.views[target]; ok {
		return html, nil
	}
	text, err := c.dir.tree.Text(target, c.opts.MaxViewBytes)
	if err != nil {
		return "", err
	}
	if !utf8.Valid(text) {
		return "", errors.New("is not UTF-8")
	}
	c.dir.views[target] = string(text)
	return c.dir.views[target], nil
}
