// Package source reads the files that channels are made of: it confines paths
// to a file system, and decodes JSON and YAML strictly and with positions.
package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/appweft/appweft/internal/textfile"
)

const (
	maxLinks   = 40      // in one path
	maxEntries = 200_000 // in one walk
)

// ErrOutside reports a path or symbolic link that leaves the file system.
var ErrOutside = errors.New("leads outside the channel directory")

// Tree is one reading of a file system. It finds files through directory
// listings, so letter case counts on every platform, and follows symbolic links
// itself, so none leads outside. It is not safe for concurrent use.
type Tree struct {
	fsys     fs.FS
	listings map[string][]fs.DirEntry
	raw      bytes.Buffer // the file being read
}

// NewTree returns a Tree over fsys.
func NewTree(fsys fs.FS) *Tree {
	return &Tree{fsys: fsys, listings: map[string][]fs.DirEntry{}}
}

func (t *Tree) list(dir string) ([]fs.DirEntry, error) {
	if entries, ok := t.listings[dir]; ok {
		return entries, nil
	}
	entries, err := fs.ReadDir(t.fsys, dir)
	if err == nil {
		t.listings[dir] = entries
	}
	return entries, err
}

func (t *Tree) entry(dir, name string) (fs.DirEntry, error) {
	entries, err := t.list(dir)
	if err != nil {
		return nil, err
	}
	i, ok := slices.BinarySearchFunc(entries, name, func(e fs.DirEntry, name string) int {
		return strings.Compare(e.Name(), name)
	})
	if !ok {
		return nil, fs.ErrNotExist
	}
	return entries[i], nil
}

// Resolve returns name without symbolic links, and the type of what is there.
func (t *Tree) Resolve(name string) (target string, kind fs.FileMode, err error) {
	target, kind = ".", fs.ModeDir
	for links := 0; name != ""; {
		var part string
		part, name, _ = strings.Cut(name, "/")
		if !kind.IsDir() {
			return "", 0, fs.ErrNotExist
		}
		if part == ".." && target == "." {
			return "", 0, ErrOutside
		}
		next := path.Join(target, part)
		if part == "" || part == "." || part == ".." {
			target = next
			continue
		}
		entry, err := t.entry(target, part)
		if err != nil {
			return "", 0, err
		}
		if entry.Type()&fs.ModeSymlink == 0 {
			target, kind = next, entry.Type()
			continue
		}
		link, err := fs.ReadLink(t.fsys, next)
		switch links++; {
		case err != nil:
			return "", 0, err
		case links > maxLinks:
			return "", 0, errors.New("is a loop of symbolic links")
		case path.IsAbs(link) || strings.ContainsAny(link, `\:`):
			return "", 0, ErrOutside
		}
		name = link + "/" + name
	}
	return target, kind, nil
}

// Text returns the contents of a regular file of at most limit bytes.
func (t *Tree) Text(name string, limit int) ([]byte, error) {
	target, kind, err := t.Resolve(name)
	if err != nil {
		return nil, err
	}
	if !kind.IsRegular() {
		return nil, errors.New("is not a regular file")
	}
	f, err := t.fsys.Open(target)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	t.raw.Reset()
	if _, err := t.raw.ReadFrom(io.LimitReader(f, min(int64(limit), math.MaxInt64-1)+1)); err != nil {
		return nil, err
	}
	if t.raw.Len() > limit {
		return nil, fmt.Errorf("is larger than the limit of %d bytes", limit)
	}
	return textfile.Decode(t.raw.Bytes())
}

// Walk returns the path of every file in order of name, and of every link that
// cannot be followed. It leaves out node_modules and names that begin with a
// dot or an underscore.
func (t *Tree) Walk() (files []string, err error) {
	seen := 0
	var walk func(dir string, targets []string) error
	walk = func(dir string, targets []string) error {
		entries, err := t.list(targets[len(targets)-1])
		if err != nil {
			return err
		}
		if seen += len(entries); seen > maxEntries {
			return fmt.Errorf("holds more than %d files", maxEntries)
		}
		for _, e := range entries {
			if n := e.Name(); strings.HasPrefix(n, ".") || strings.HasPrefix(n, "_") || n == "node_modules" {
				continue
			}
			name := path.Join(dir, e.Name())
			if e.Type().IsRegular() {
				files = append(files, name)
				continue
			}
			target, kind, err := t.Resolve(name)
			if err != nil || !kind.IsDir() {
				files = append(files, name)
			} else if !slices.Contains(targets, target) {
				if err := walk(name, append(targets, target)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err = walk(".", []string{"."})
	return files, err
}

// Within reports whether the clean path name is dir or lies below it.
func Within(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return dir == "." || ok && (rest == "" || rest[0] == '/')
}
