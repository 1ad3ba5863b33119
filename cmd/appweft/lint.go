package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/internal/textfile"
)

func lintCommand() *cobra.Command {
	var asJSON bool
	var toolFiles []string
	cmd := &cobra.Command{
		Use:   "lint DIR",
		Short: "Check the channel manifests in a directory",
		Long:  "Check the channel manifests in a directory.\nThe exit code is 1 if there is an error, and 0 if there are only warnings.",
		Args:  argsAsInUse(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			tools, err := readToolLists(toolFiles)
			if err != nil {
				return err
			}
			root, err := openChannelDir(args[0])
			if err != nil {
				return err
			}
			defer root.Close()
			registry, err := channel.Load(root.FS(), &channel.Options{Tools: tools})
			if err != nil {
				return refusal(cmd, args[0], err, asJSON)
			}
			if len(registry.Channels()) == 0 {
				printFindingsIn(cmd.ErrOrStderr(), args[0], registry.Warnings())
				return fmt.Errorf("there is no channel to check in %s", args[0])
			}
			if err := checkToolListsApply(cmd.ErrOrStderr(), tools, registry.Channels()); err != nil {
				return err
			}
			return reportLint(cmd, args[0], registry.Warnings(), asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings as JSON")
	cmd.Flags().StringArrayVar(&toolFiles, "tools", nil, "check tool names against `[SERVER=]FILE`, the JSON result of tools/list; may be repeated")
	return cmd
}

// argsAsInUse wants n arguments, and names them when it gets another number.
func argsAsInUse(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != n {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}

func openChannelDir(dir string) (*os.Root, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; name its directory, %s", dir, filepath.Dir(dir))
	}
	return os.OpenRoot(dir)
}

// checkToolListsApply keeps a mistyped or missing --tools from passing for a
// clean result.
func checkToolListsApply(notes io.Writer, lists map[string][]*mcp.Tool, channels []*channel.Channel) error {
	named := map[string]bool{}
	for _, c := range channels {
		for _, server := range c.Servers {
			named[server] = true
		}
	}
	for _, server := range slices.Sorted(maps.Keys(lists)) {
		if server != "" && !named[server] {
			return fmt.Errorf("--tools: no channel names the server %q", server)
		}
	}
	if _, coversAll := lists[""]; len(lists) == 0 || coversAll {
		return nil
	}
	for _, server := range slices.Sorted(maps.Keys(named)) {
		if _, ok := lists[server]; !ok {
			fmt.Fprintf(notes, "note: --tools has no list for the server %q, so its tools are not checked\n", server)
		}
	}
	return nil
}

func reportLint(cmd *cobra.Command, dir string, findings channel.Findings, asJSON bool) error {
	errs := 0
	for _, f := range findings {
		if f.IsError() {
			errs++
		}
	}
	if asJSON {
		if err := printJSON(cmd, map[string]any{"errors": errs, "warnings": len(findings) - errs, "findings": findingsIn(dir, findings)}); err != nil {
			return err
		}
	} else {
		printFindingsIn(cmd.OutOrStdout(), dir, findings)
		fmt.Fprintf(cmd.OutOrStdout(), "errors: %d, warnings: %d\n", errs, len(findings)-errs)
	}
	if errs > 0 {
		return errFound
	}
	return nil
}

// findingsIn returns findings with paths that open from the working directory.
func findingsIn(dir string, findings channel.Findings) channel.Findings {
	placed := make(channel.Findings, len(findings))
	for i, f := range findings {
		f.File = filepath.Join(dir, f.File)
		placed[i] = f
	}
	return placed
}

func printFindingsIn(w io.Writer, dir string, findings channel.Findings) {
	for _, f := range findingsIn(dir, findings) {
		fmt.Fprintln(w, f)
	}
}

// refusal reports the findings of channels or fixtures that could not be loaded.
// Any other error is returned as it is.
func refusal(cmd *cobra.Command, dir string, err error, asJSON bool) error {
	if invalid, ok := errors.AsType[*channel.LintError](err); ok {
		return reportLint(cmd, dir, invalid.Findings, asJSON)
	}
	return err
}

func readToolLists(specs []string) (map[string][]*mcp.Tool, error) {
	lists := map[string][]*mcp.Tool{}
	for _, spec := range specs {
		server, file, named := strings.Cut(spec, "=")
		if !named {
			server, file = "", spec
		}
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		var result mcp.ListToolsResult
		if data, err = textfile.Decode(data); err == nil {
			err = json.Unmarshal(data, &result)
		}
		if err == nil && result.Tools == nil {
			err = errors.New(`it has no "tools"`)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is not the result of tools/list: %w", file, err)
		}
		lists[server] = append(lists[server], result.Tools...)
	}
	return lists, nil
}
