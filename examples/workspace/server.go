package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The CRM and the automation builder are plain go-sdk servers with no views.
// Their structured results have the shapes of package schema, which a host shows
// in its built-in views.

// The annotations decide what a host asks the user to confirm.
var (
	reads   = &mcp.ToolAnnotations{ReadOnlyHint: true}
	edits   = &mcp.ToolAnnotations{DestructiveHint: new(false)}
	deletes = &mcp.ToolAnnotations{DestructiveHint: new(true)}
)

// book is a server's records, which start as samples and then live in a file.
type book[T any] struct {
	server  *mcp.Server
	path    string
	samples func() T
	mu      sync.Mutex
}

const formatVersion = 1

type stored[T any] struct {
	Version int `json:"version"`
	Records T   `json:"records"`
}

func newBook[T any](name, path string, samples func() T) *book[T] {
	return &book[T]{server: mcp.NewServer(&mcp.Implementation{Name: name, Version: "1.0.0"}, nil), path: path, samples: samples}
}

func (b *book[T]) load() (T, error) {
	text, err := os.ReadFile(b.path)
	if errors.Is(err, fs.ErrNotExist) {
		return b.samples(), nil
	}
	var file stored[T]
	if err == nil {
		err = json.Unmarshal(text, &file)
	}
	if err == nil && file.Version != formatVersion {
		err = fmt.Errorf("the records are in format %d, and this program reads format %d", file.Version, formatVersion)
	}
	return file.Records, err
}

func (b *book[T]) save(records T) error {
	text, err := json.Marshal(stored[T]{formatVersion, records})
	if err != nil {
		return err
	}
	if err := os.WriteFile(b.path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(b.path+".new", b.path)
}

// answer is a sentence for the model, and data for the app.
type answer struct {
	text string
	data any
}

// add adds a tool. Unless it is read-only, what it does to the records is saved.
func add[T, In any](b *book[T], name, title, description string, hints *mcp.ToolAnnotations, handle func(*T, In) (answer, error)) {
	tool := &mcp.Tool{Name: name, Title: title, Description: description, Annotations: hints}
	mcp.AddTool(b.server, tool, func(_ context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		records, err := b.load()
		if err != nil {
			return nil, nil, err
		}
		a, err := handle(&records, in)
		if err == nil && !hints.ReadOnlyHint {
			err = b.save(records)
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: a.text}}}, a.data, err
	})
}

type byID struct {
	ID string `json:"id"`
}

// find returns the index of the one record that has query as one of its keys,
// or failing that within one.
func find[R any](records []R, kind, query string, keys func(R) []string) (int, error) {
	var partial []int
	for i, record := range records {
		if slices.ContainsFunc(keys(record), func(key string) bool { return key != "" && strings.EqualFold(key, query) }) {
			return i, nil
		}
		if query != "" && mentions(query, keys(record)[1:]...) {
			partial = append(partial, i)
		}
	}
	if len(partial) > 1 {
		return 0, fmt.Errorf("%q fits %d %ss; give an ID", query, len(partial), kind)
	}
	if len(partial) == 0 {
		return 0, fmt.Errorf("there is no %s %q", kind, query)
	}
	return partial[0], nil
}

func mentions(query string, texts ...string) bool {
	return strings.Contains(strings.ToLower(strings.Join(texts, "\n")), strings.ToLower(strings.TrimSpace(query)))
}

// oneOf checks an optional value.
func oneOf(value string, allowed ...string) error {
	if value != "" && !slices.Contains(allowed, value) {
		return fmt.Errorf("%q is not one of %s", value, strings.Join(allowed, ", "))
	}
	return nil
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
