package agenda

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/appdata/schema"
)

const (
	day         = 24 * time.Hour
	defaultDays = 30
)

type rangeArgs struct {
	workspaceArgs
	DateFrom string `json:"date_from,omitempty" jsonschema:"YYYY-MM-DD in UTC; today by default"`
	DateTo   string `json:"date_to,omitempty" jsonschema:"The last day; 30 days on by default"`
}

// days returns the first and the last day of the range.
func (r rangeArgs) days() (first, last time.Time, err error) {
	if first, err = parseDay("date_from", r.DateFrom, time.Now().UTC().Truncate(day)); err != nil {
		return first, last, err
	}
	last, err = parseDay("date_to", r.DateTo, first.Add(defaultDays*day))
	if err == nil && last.Before(first) {
		err = fmt.Errorf("the range is reversed: date_to %s is before date_from %s", r.DateTo, first.Format(time.DateOnly))
	}
	return first, last, err
}

func parseDay(name, text string, otherwise time.Time) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
		return otherwise, nil
	}
	t, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return t, fmt.Errorf("%s %q is not a date of the form YYYY-MM-DD", name, text)
	}
	return t, nil
}

func (s *Service) getSnapshot(ctx context.Context, _ *mcp.CallToolRequest, args rangeArgs) (_ *mcp.CallToolResult, out schema.Calendar, _ error) {
	first, last, err := args.days()
	if err != nil {
		return nil, out, err
	}
	w, err := s.workspace(ctx, args.workspaceArgs)
	if err != nil {
		return nil, out, err
	}
	posts, err := s.client.posts(ctx, w, url.Values{
		"status": {"scheduled"}, "from": {first.Format(time.RFC3339)}, "before": {last.Add(day).Format(time.RFC3339)},
	})
	if err != nil {
		return nil, out, err
	}
	from, to := first.Format(time.DateOnly), last.Format(time.DateOnly)
	out = schema.Calendar{Title: w.Name, Extra: schema.Object{}.With("date_from", from).With("date_to", to)}
	// The default text shows the first few events. A sync needs them all.
	lines := []string{fmt.Sprintf("Scheduled in %s from %s to %s: %d", w.Name, from, to, len(posts))}
	for _, p := range posts {
		at := p.ScheduledAt.Format(time.RFC3339)
		out.Events = append(out.Events, schema.Event{
			Title: p.Text, Start: at, End: at, Status: p.Status,
			Extra: schema.Object{}.With("id", p.ID).With("network", p.Network),
		})
		lines = append(lines, fmt.Sprintf("- %s %s %s %q", p.ID, at, p.Network, p.Text))
	}
	return say("%s", strings.Join(lines, "\n")), out, nil
}

type previewArgs struct {
	rangeArgs
	Posts []newPost `json:"posts"`
}

// changes are what a sync would do, or has done.
type changes struct {
	PreviewID string `json:"preview_id"`
	Create    []post `json:"create,omitempty"`
	Update    []post `json:"update,omitempty"`
	Cancel    []post `json:"cancel,omitempty"`
	Unchanged int    `json:"unchanged"`
}

func (s *Service) previewSync(ctx context.Context, _ *mcp.CallToolRequest, args previewArgs) (_ *mcp.CallToolResult, out changes, _ error) {
	first, last, err := args.days()
	if err != nil {
		return nil, out, err
	}
	for i, p := range args.Posts {
		if err := p.check(); err != nil {
			return nil, out, fmt.Errorf("post %d: %w", i+1, err)
		}
	}
	w, err := s.workspace(ctx, args.workspaceArgs)
	if err != nil {
		return nil, out, err
	}
	err = s.client.post(ctx, w.path("previews"), map[string]any{"from": first, "before": last.Add(day), "posts": args.Posts}, &out)
	return nil, out, err
}

type applyArgs struct {
	PreviewID string `json:"preview_id"`
	keyArgs
}

func (a applyArgs) path() string { return "/previews/" + url.PathEscape(a.PreviewID) }

func (s *Service) applySync(ctx context.Context, _ *mcp.CallToolRequest, args applyArgs) (_ *mcp.CallToolResult, out changes, _ error) {
	err := s.client.post(ctx, args.path()+"/apply", nil, &out)
	return nil, out, err
}
