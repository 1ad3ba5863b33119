// Package triage is an MCP server with a view of its own. It matches signals
// from three sample feeds to a customer's focus areas, lets the user keep or
// drop each, and hands the kept ones back to the chat as a briefing.
//
//	go run ./examples/serve triage
package triage

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/mcpapp"
	"github.com/appweft/appweft/mcpguard"
)

var (
	//go:embed cases designs feeds
	samples embed.FS
	//go:embed view.html
	viewHTML string
	//go:embed view.css
	viewCSS string
	//go:embed view.js
	viewJS string
)

// The files in a server's folder.
const (
	caseFile      = "CUSTOMER_CASE.md"
	designFile    = "DESIGN.md"
	decisionsFile = "decisions.json"
)

type service struct {
	dir       string
	feeds     []feed
	decisions *decisionStore
}

// NewServer returns a server that works in the folder dir. It reads
// CUSTOMER_CASE.md and DESIGN.md there on every use, after writing samples if
// they are missing, and keeps the user's choices in decisions.json, apart
// for each caller that mcpguard has signed in. The logger, which may be nil,
// hears of faults in the design.
func NewServer(dir string, logger *slog.Logger) (*mcp.Server, error) {
	feeds, err := readFeeds()
	if err := errors.Join(err, seed(dir)); err != nil {
		return nil, fmt.Errorf("triage: %w", err)
	}
	s := &service{dir: dir, feeds: feeds, decisions: &decisionStore{path: filepath.Join(dir, decisionsFile)}}

	server := mcp.NewServer(&mcp.Implementation{Name: "triage", Title: "Signal triage", Version: "1.0.0"}, nil)
	apps, err := mcpapp.New(server, &mcpapp.Options{DesignFile: filepath.Join(dir, designFile), Logger: logger})
	if err != nil {
		return nil, err
	}
	readOnly := &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	page := strings.NewReplacer("/*view.css*/", viewCSS, "/*view.js*/", viewJS).Replace(viewHTML)
	err = errors.Join(
		apps.AddTool(&mcp.Tool{
			Name:        "get_signals",
			Description: "Open the board of recent signals, matched to the customer's focus areas, for the user to keep or drop.",
			Annotations: readOnly,
		}, s.getSignals, &mcpapp.ToolOptions{
			View:  mcpapp.View{HTML: page},
			Tools: []string{"record_decision"},
		}),
		apps.AddAppOnlyTool(&mcp.Tool{
			Name:        "record_decision",
			Description: "Keep or drop a signal, or undo that.",
			Annotations: &mcp.ToolAnnotations{IdempotentHint: true, DestructiveHint: new(false), OpenWorldHint: new(false)},
		}, s.recordDecision),
	)
	if err != nil {
		return nil, err
	}
	mcp.AddTool(server, &mcp.Tool{
		Name:        "get_briefing",
		Description: "Get the signals that the user kept, by focus area, and the areas that have none.",
		Annotations: readOnly,
	}, s.getBriefing)
	return server, nil
}

// seed writes the sample case and design, unless the folder has its own.
func seed(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, sample := range map[string]string{caseFile: "cases/retailer.md", designFile: "designs/harbor.md"} {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		data, err := samples.ReadFile(sample)
		if err := errors.Join(err, writeAtomically(path, data)); err != nil {
			return err
		}
	}
	return nil
}

func (s *service) board(ctx context.Context) (*board, error) {
	c, err := readCase(filepath.Join(s.dir, caseFile))
	if err != nil {
		return nil, err
	}
	decided, err := s.decisions.get(mcpguard.CallerFrom(ctx).Principal, c.Title)
	if err != nil {
		return nil, err
	}
	return newBoard(c, s.feeds, decided), nil
}

func (s *service) getSignals(ctx context.Context, _ *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, *board, error) {
	b, err := s.board(ctx)
	if err != nil {
		return nil, nil, err
	}
	return say(b.overview()), b, nil
}

func (s *service) getBriefing(ctx context.Context, _ *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, any, error) {
	b, err := s.board(ctx)
	if err != nil {
		return nil, nil, err
	}
	return say(b.Briefing), nil, nil
}

type decisionArgs struct {
	SignalID string `json:"signal_id"`
	Decision string `json:"decision" jsonschema:"enum=keep,enum=drop,enum=undo"`
	Case     string `json:"case,omitempty" jsonschema:"description=The title of the case on show; refused if another has replaced it"`
}

func (s *service) recordDecision(ctx context.Context, _ *mcp.CallToolRequest, args decisionArgs) (*mcp.CallToolResult, *board, error) {
	c, err := readCase(filepath.Join(s.dir, caseFile))
	if err != nil {
		return nil, nil, err
	}
	if args.Case != "" && args.Case != c.Title {
		return nil, nil, fmt.Errorf("the case is now %q; refresh the board", c.Title)
	}
	if !hasSignal(s.feeds, args.SignalID) {
		return nil, nil, fmt.Errorf("there is no signal %q", args.SignalID)
	}
	decided, err := s.decisions.record(mcpguard.CallerFrom(ctx).Principal, c.Title, args.SignalID, args.Decision)
	if err != nil {
		return nil, nil, err
	}
	return say("Recorded " + args.Decision + " for " + args.SignalID + "."), newBoard(c, s.feeds, decided), nil
}

func say(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}
