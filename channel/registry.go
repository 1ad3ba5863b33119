package channel

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/internal/tokens"
)

// Options configures a registry or a lint. Nil means the defaults.
type Options struct {
	// Flag reports whether a rollout's feature flag is on for a principal. Nil
	// means that every flag is off.
	Flag func(name, principal string) bool
	// Tools holds the tools of each server, by its name. A channel that refers
	// to a tool which its servers lack is then an error. The key "" stands for
	// every server that has no entry. Nil skips the check.
	Tools map[string][]*mcp.Tool

	// CountTokens counts the tokens of a text. The default estimates o200k.
	CountTokens func(text string) int
	// MaxChannelTokens is the budget of a channel's prompt. The default is 500.
	// Passing a budget is a warning, and a negative budget is not checked.
	MaxChannelTokens int
	// MaxAddonTokens is the budget of an app's addon. The default is 300.
	MaxAddonTokens int
	// MaxComposedTokens is the budget of a whole prompt. The default is 1,000.
	MaxComposedTokens int
	// MaxViewBytes is the size limit of an HTML file. The default is 8 MiB.
	MaxViewBytes int
}

func (o *Options) withDefaults() (*Options, error) {
	o = copyOf(cmp.Or(o, &Options{}))
	if o.MaxViewBytes < 0 {
		return nil, errors.New("channel: Options.MaxViewBytes is negative")
	}
	if o.CountTokens == nil {
		o.CountTokens = tokens.Estimate
	}
	o.MaxChannelTokens = cmp.Or(o.MaxChannelTokens, 500)
	o.MaxAddonTokens = cmp.Or(o.MaxAddonTokens, 300)
	o.MaxComposedTokens = cmp.Or(o.MaxComposedTokens, 1000)
	o.MaxViewBytes = cmp.Or(o.MaxViewBytes, 8<<20)
	return o, nil
}

// Registry is an ordered set of channels that lint without errors. It is safe
// for concurrent use, and readers never wait. The values that it returns are
// shared and must not be changed; a reload leaves them as they were.
type Registry struct {
	fsys    fs.FS
	opts    *Options
	current atomic.Pointer[set]

	writing       sync.Mutex
	loaded, added batch
	served        []*servedPrompts
}

// entry is a checked channel.
type entry struct {
	channel *Channel
	apps    map[string]*Resolved
}

// batch is the result of checking some channels.
type batch struct {
	entries  []*entry
	findings Findings
}

// set is one immutable state of a registry.
type set struct {
	order    []*Channel
	byID     map[string]*entry
	warnings Findings
}

// Load reads every manifest in fsys, with its views and schemas. If any has a
// lint error, the error is a [*LintError].
func Load(fsys fs.FS, opts *Options) (*Registry, error) {
	if fsys == nil {
		return nil, errors.New("channel: the file system is nil")
	}
	r, err := New(nil, opts)
	if err != nil {
		return nil, err
	}
	r.fsys = fsys
	if err := r.Reload(); err != nil {
		return nil, err
	}
	return r, nil
}

// New returns a registry of channels built in Go, checked as manifests are.
func New(channels []Channel, opts *Options) (*Registry, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	r := &Registry{opts: opts}
	if err := r.Add(channels...); err != nil {
		return nil, err
	}
	return r, nil
}

// Add checks channels built in Go and adds copies of them all, or on an error
// none. They follow the manifests in order and stay through a reload.
func (r *Registry) Add(channels ...Channel) error {
	more := checkValues(channels, r.opts)
	r.writing.Lock()
	defer r.writing.Unlock()
	return r.publish(r.loaded, batch{
		entries:  slices.Concat(r.added.entries, more.entries),
		findings: slices.Concat(r.added.findings, more.findings),
	})
}

// Reload reads the manifests again and replaces them all at once. On an error
// the last good set stays in force. A registry from [New] has nothing to reload.
func (r *Registry) Reload() error {
	if r.fsys == nil {
		return nil
	}
	for {
		before := r.current.Load()
		loaded := checkManifests(r.fsys, r.opts)
		r.writing.Lock()
		// Read again if overtaken, lest an older reading replace a newer one.
		if r.current.Load() == before {
			defer r.writing.Unlock()
			return r.publish(loaded, r.added)
		}
		r.writing.Unlock()
	}
}

func (r *Registry) publish(loaded, added batch) error {
	entries := slices.Concat(loaded.entries, added.entries)
	next := &set{byID: make(map[string]*entry, len(entries)), warnings: slices.Concat(loaded.findings, added.findings)}
	for _, e := range entries {
		// Two manifests with one ID have been reported, with a position.
		if first := next.byID[e.channel.ID]; first != nil && e.channel.Source == "" && e.channel.ID != "" {
			f := duplicateChannel(first.channel)
			f.Subject = e.channel.ID + ": " + f.Subject
			next.warnings = append(next.warnings, f)
		}
		next.byID[e.channel.ID] = e
		next.order = append(next.order, e.channel)
	}
	if next.warnings.HasErrors() {
		return &LintError{Findings: next.warnings}
	}
	slices.SortStableFunc(next.order, func(a, b *Channel) int { return cmp.Compare(a.Order, b.Order) })
	r.loaded, r.added = loaded, added
	r.current.Store(next)
	for _, s := range r.served {
		s.update(next)
	}
	return nil
}

// Channels returns every channel in order, whatever its rollout.
func (r *Registry) Channels() []*Channel { return slices.Clone(r.current.Load().order) }

// Warnings returns what lint found in the channels that are in force.
func (r *Registry) Warnings() Findings { return slices.Clone(r.current.Load().warnings) }

// Channel finds a channel by its ID, whatever its rollout.
func (r *Registry) Channel(id string) (*Channel, bool) {
	if e := r.current.Load().byID[id]; e != nil {
		return e.channel, true
	}
	return nil, false
}

// Resolve finds an app of a channel, whatever its rollout. An empty appID means
// the default app.
func (r *Registry) Resolve(channelID, appID string) (*Resolved, bool) {
	e := r.current.Load().byID[channelID]
	if e == nil {
		return nil, false
	}
	app, ok := e.apps[cmp.Or(appID, e.channel.DefaultApp)]
	return app, ok
}

// Available reports whether the channel exists and its rollout admits principal.
func (r *Registry) Available(channelID, principal string) bool {
	c, ok := r.Channel(channelID)
	return ok && c.Rollout.admits(c.ID, principal, r.opts.Flag)
}

// Group is the channels of one category.
type Group struct {
	Category string
	Channels []*Channel
}

// Groups returns the sidebar of a principal: the channels available to them, by
// category. A category takes the place and spelling of its first channel; letter
// case does not tell categories apart.
func (r *Registry) Groups(principal string) []Group {
	var groups []Group
	index := map[string]int{}
	for _, c := range r.current.Load().order {
		if !c.Rollout.admits(c.ID, principal, r.opts.Flag) {
			continue
		}
		key := strings.ToUpper(strings.TrimSpace(c.Category))
		i, ok := index[key]
		if !ok {
			i, index[key] = len(groups), len(groups)
			groups = append(groups, Group{Category: c.Category})
		}
		groups[i].Channels = append(groups[i].Channels, c)
	}
	return groups
}

// ErrInvalid is matched by a [*LintError].
var ErrInvalid = errors.New("channel: invalid definition")

// LintError is why channels were refused.
type LintError struct {
	Findings Findings // the errors, and the warnings found with them
}

// Error lists the first errors, one to a line.
func (e *LintError) Error() string {
	const shown = 20
	lines := []string{ErrInvalid.Error() + ":"}
	for _, f := range e.Findings {
		if f.IsError() {
			lines = append(lines, f.String())
		}
	}
	if more := len(lines) - 1 - shown; more > 0 {
		lines = append(lines[:1+shown], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n\t")
}

// Unwrap returns [ErrInvalid].
func (e *LintError) Unwrap() error { return ErrInvalid }
