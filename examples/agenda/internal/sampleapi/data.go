package sampleapi

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The states of a post.
const (
	draft     = "draft"
	scheduled = "scheduled"
	published = "published"
	cancelled = "cancelled"
)

type account struct {
	Name           string `json:"name"`
	Plan           string `json:"plan"`
	ActiveProjects int    `json:"active_projects"`
	workspaces     []*workspace
}

type workspace struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Role        string   `json:"role"`
	Networks    []string `json:"networks"`
	BrandGuide  string   `json:"brand_guide"` // large, as real APIs have them
	connections []connection
	posts       []*post
	revision    int // counts the changes to posts
}

type connection struct {
	Network     string    `json:"network"`
	Handle      string    `json:"handle"`
	ExpiresAt   time.Time `json:"expires_at"`
	AccessToken string    `json:"access_token"` // not for a model's eyes
}

type post struct {
	ID          string    `json:"id,omitempty"`
	Network     string    `json:"network"`
	Text        string    `json:"text"`
	ScheduledAt time.Time `json:"scheduled_at"`
	Status      string    `json:"status,omitempty"`
}

// newID returns the same short id for the same parts.
func newID(prefix string, parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return fmt.Sprintf("%s_%x", prefix, sum[:5])
}

// newAccount makes up a user's data around today's date.
func newAccount(name string) *account {
	if name == Guest {
		return &account{Name: name, Plan: "free", workspaces: []*workspace{}}
	}
	today := time.Now().UTC().Truncate(24 * time.Hour)
	sample := func(status string, day, hour int, network, text string) post {
		return post{Network: network, Text: text, Status: status, ScheduledAt: today.Add(time.Duration(24*day+hour) * time.Hour)}
	}

	own := newWorkspace(name, "Harbor Coffee", "owner")
	own.connect("instagram", "@harborcoffee", today.AddDate(0, 0, 58))
	own.connect("linkedin", "harbor-coffee", today.AddDate(0, 0, 5))
	own.connect("mastodon", "@harbor@social.example", today.AddDate(1, 0, 0))
	own.connect("threads", "@harborcoffee", today.AddDate(0, 0, -3))
	own.add(
		sample(published, -9, 9, "instagram", "The new roaster has arrived"),
		sample(published, -4, 14, "linkedin", "We are hiring two baristas"),
		sample(published, -1, 8, "mastodon", "Open from six on weekdays"),
		sample(scheduled, 2, 9, "instagram", "First look at the house blend"),
		sample(scheduled, 3, 13, "linkedin", "How we price a fair cup"),
		sample(draft, 5, 10, "instagram", "Latte art contest: rules to follow"),
		sample(scheduled, 7, 16, "mastodon", "Free cupping, no booking needed"),
		sample(cancelled, 9, 11, "linkedin", "Wholesale open day"),
		sample(scheduled, 12, 9, "instagram", "Meet the growers in Huila"),
		sample(scheduled, 20, 15, "mastodon", "Bring a cup, save 50 cents"),
		sample(scheduled, 45, 9, "instagram", "Our second shop opens"),
	)

	client := newWorkspace(name, "Trailhead Outfitters", "editor")
	client.connect("instagram", "@trailhead", today.AddDate(0, 0, 90))
	client.add(
		sample(published, -2, 12, "instagram", "Five hikes you can reach by train"),
		sample(scheduled, 4, 12, "instagram", "Boot fitting week begins"),
	)
	return &account{Name: name, Plan: "team", ActiveProjects: 2, workspaces: []*workspace{own, client}}
}

func newWorkspace(user, name, role string) *workspace {
	return &workspace{
		ID: newID("ws", user, name), Name: name, Role: role,
		BrandGuide: strings.Repeat("Write warmly and briefly. ", 400),
	}
}

func (w *workspace) connect(network, handle string, expiry time.Time) {
	w.Networks = append(w.Networks, network)
	w.connections = append(w.connections, connection{network, handle, expiry, newID("secret", w.ID, network)})
}

// add stores posts, and returns the last.
func (w *workspace) add(posts ...post) (last *post) {
	for _, p := range posts {
		p.ID = newID("post", w.ID, len(w.posts))
		last = &p
		w.posts = append(w.posts, last)
		w.revision++
	}
	return last
}

// between returns the posts from one time up to another, oldest first.
// A zero time is no bound.
func (w *workspace) between(from, before time.Time, status string) []*post {
	posts := slices.DeleteFunc(append([]*post{}, w.posts...), func(p *post) bool {
		return !within(p.ScheduledAt, from, before) || status != "" && p.Status != status
	})
	slices.SortStableFunc(posts, func(a, b *post) int { return a.ScheduledAt.Compare(b.ScheduledAt) })
	return posts
}

func within(t, from, before time.Time) bool {
	return !t.Before(from) && (before.IsZero() || t.Before(before))
}

// checkNetwork says why nothing can be posted to a network, if that is so.
func (w *workspace) checkNetwork(network string) error {
	i := slices.IndexFunc(w.connections, func(c connection) bool { return c.Network == network })
	if i < 0 {
		return invalid("%s has no network %q; it has %s", w.Name, network, strings.Join(w.Networks, ", "))
	}
	if w.connections[i].ExpiresAt.Before(time.Now()) {
		return conflict("the %s connection has expired; an owner must reconnect it", network)
	}
	return nil
}

// check says why a post cannot be scheduled, if that is so.
func (w *workspace) check(p post) error {
	if strings.TrimSpace(p.Text) == "" {
		return invalid("a post needs text")
	}
	if p.ScheduledAt.Before(time.Now()) {
		return invalid("scheduled_at %s is in the past", p.ScheduledAt.Format(time.RFC3339))
	}
	return w.checkNetwork(p.Network)
}
