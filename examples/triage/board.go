package triage

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

type feed struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Items []item `json:"items"`
}

type item struct {
	ID      string `json:"id"`
	Title   string `json:"title"`
	Summary string `json:"summary"`
	Date    string `json:"date"`
	URL     string `json:"url"`
}

func readFeeds() ([]feed, error) {
	var feeds []feed
	for _, name := range []string{"releases", "news", "community"} {
		var f feed
		data, err := samples.ReadFile("feeds/" + name + ".json")
		if err == nil {
			err = json.Unmarshal(data, &f)
		}
		if err != nil {
			return nil, err
		}
		feeds = append(feeds, f)
	}
	return feeds, nil
}

func hasSignal(feeds []feed, id string) bool {
	return slices.ContainsFunc(feeds, func(f feed) bool {
		return slices.ContainsFunc(f.Items, func(it item) bool { return it.ID == id })
	})
}

// board is everything that the view shows.
type board struct {
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Sources     []source `json:"sources"`
	Areas       []area   `json:"areas"`    // the case's focus areas, then the rest
	Signals     []signal `json:"signals"`  // newest first
	Briefing    string   `json:"briefing"` // Markdown, the same for the view and get_briefing
}

type source struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

type area struct {
	ID      string `json:"id"` // empty for the signals that match no focus area
	Title   string `json:"title"`
	Matched int    `json:"matched"`
	Kept    int    `json:"kept"`
	Gap     string `json:"gap,omitempty"` // why the briefing has nothing on this area
}

type signal struct {
	item
	Source   string   `json:"source"`
	Areas    []string `json:"areas"`
	Keywords []string `json:"keywords"`
	Decision string   `json:"decision,omitempty"` // keep or drop
}

func newBoard(c *customerCase, feeds []feed, decided map[string]string) *board {
	b := &board{Title: c.Title, Description: c.Description}
	for _, f := range feeds {
		b.Sources = append(b.Sources, source{f.ID, f.Title})
		for _, it := range f.Items {
			s := signal{item: it, Source: f.ID, Decision: decided[it.ID]}
			s.match(c.FocusAreas)
			b.Signals = append(b.Signals, s)
		}
	}
	slices.SortStableFunc(b.Signals, func(a, b signal) int { return strings.Compare(b.Date, a.Date) })
	for _, focus := range c.FocusAreas {
		b.addArea(focus.ID, focus.Title)
	}
	b.addArea("", "No direct match")
	b.Briefing = b.briefing()
	return b
}

func (s *signal) match(areas []focusArea) {
	title, summary := words(s.Title), words(s.Summary)
	for _, focus := range areas {
		if found := focus.match(title, summary); len(found) > 0 {
			s.Areas, s.Keywords = append(s.Areas, focus.ID), append(s.Keywords, found...)
		}
	}
	slices.Sort(s.Keywords)
	s.Keywords = slices.Compact(s.Keywords)
}

func (s *signal) in(areaID string) bool {
	return slices.Contains(s.Areas, areaID) || areaID == "" && len(s.Areas) == 0
}

func (b *board) addArea(id, title string) {
	a := area{ID: id, Title: title}
	for _, s := range b.Signals {
		if s.in(id) {
			a.Matched++
			if s.Decision == keep {
				a.Kept++
			}
		}
	}
	switch {
	case id == "" || a.Kept > 0:
	case a.Matched == 0:
		a.Gap = "No signal matches this area."
	default:
		a.Gap = fmt.Sprintf("Nothing kept, of %d matched.", a.Matched)
	}
	b.Areas = append(b.Areas, a)
}

func (b *board) briefing() string {
	var text strings.Builder
	fmt.Fprintf(&text, "# Briefing for %s\n", b.Title)
	for _, a := range b.Areas {
		if a.Gap != "" {
			fmt.Fprintf(&text, "\n## %s\nGap: %s\n", a.Title, a.Gap)
		} else if a.Kept > 0 {
			fmt.Fprintf(&text, "\n## %s\n", a.Title)
		}
		for _, s := range b.Signals {
			if s.Decision == keep && s.in(a.ID) {
				fmt.Fprintf(&text, "- %s (%s): %s %s\n", s.Title, s.Date, s.Summary, s.URL)
			}
		}
	}
	return text.String()
}

// overview is what the model, and a host without views, gets for the board.
func (b *board) overview() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d signals for %s.\n", len(b.Signals), b.Title)
	for _, a := range b.Areas {
		fmt.Fprintf(&text, "%s: %d matched, %d kept\n", a.Title, a.Matched, a.Kept)
		for _, s := range b.Signals {
			if s.in(a.ID) {
				fmt.Fprintf(&text, "- %s\n", s.Title)
			}
		}
	}
	return text.String()
}
