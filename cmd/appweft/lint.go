package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			tools, err := readToolLists(toolFiles)
			if err != nil {
				return err
			}
			root, err := os.OpenRoot(args[0])
			if err != nil {
				return err
			}
			defer root.Close()
			findings := channel.Lint(root.FS(), &channel.Options{Tools: tools})
			if slices.ContainsFunc(findings, func(f channel.Finding) bool { return f.Rule == "no-channels" }) {
				printFindingsIn(cmd.ErrOrStderr(), args[0], findings)
				return fmt.Errorf("there is no channel to check in %s", args[0])
			}
			return reportLint(cmd, args[0], findings, asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings as JSON")
	cmd.Flags().StringArrayVar(&toolFiles, "tools", nil, "check tool names against `[SERVER=]FILE`, the JSON result of tools/list; may be repeated")
	return cmd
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
