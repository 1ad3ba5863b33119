package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/appweft/appweft/mcpapp"
	"github.com/appweft/appweft/mcpguard/check"
	"github.com/appweft/appweft/mcpguard/target"
)

const tokenVariable = "APPWEFT_TOKEN"

func checkCommand() *cobra.Command {
	opts := check.Options{Connect: &target.Options{}, Apps: &mcpapp.VerifyOptions{}}
	var asJSON bool
	var headers []string
	cmd := &cobra.Command{
		Use:   "check [flags] URL | -- COMMAND [ARG...]",
		Short: "Smoke-test an MCP server",
		Long: "Connect to a server, list what it offers, call its health tool, lint its tools and verify its apps.\n" +
			"No tool that writes is called. A bearer token comes from " + tokenVariable + ".\n" +
			"The exit code is 1 if a step fails, and 0 if there are only warnings.",
		RunE: func(cmd *cobra.Command, args []string) error {
			server, err := serverArgument(cmd, args, 0, headers)
			if err != nil {
				return err
			}
			var done atomic.Int32
			opts.OnStep = func(step check.Step) {
				if done.Add(1); !asJSON {
					printStep(cmd, step)
				}
			}
			stop := showProgress(cmd, func() string { return fmt.Sprintf("%d steps done, waiting for %s", done.Load(), server) })
			report, err := check.Run(cmd.Context(), server, &opts)
			stop()
			if err == nil && asJSON {
				err = printJSON(cmd, report)
			}
			if err == nil && !report.OK {
				return errFound
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&asJSON, "json", false, "print the report as JSON")
	flags.BoolVar(&opts.Strict, "strict", false, "fail on warnings too")
	flags.DurationVar(&opts.Timeout, "timeout", 30*time.Second, "limit of the whole test")
	flags.StringArrayVarP(&headers, "header", "H", nil, headerUsage)
	flags.StringVar(&opts.Connect.Protocol, "protocol", "", "require this protocol `revision`, such as 2026-07-28 or 2025-11-25")
	flags.StringVar(&opts.HealthTool, "health-tool", "", healthToolUsage)
	flags.IntVar(&opts.Apps.MaxViewBytes, "max-view-bytes", 1<<20, "size limit of a view")
	return cmd
}

func printStep(cmd *cobra.Command, step check.Step) {
	line := fmt.Sprintf("%-8s %-8s %8s  %s", step.Name, step.Outcome, milliseconds(step.LatencyMS), step.Detail)
	fmt.Fprintln(cmd.OutOrStdout(), strings.TrimSpace(line))
	for _, f := range step.Findings {
		fmt.Fprintln(cmd.OutOrStdout(), " ", f)
	}
}

const headerUsage = "send this `header` to the server's URL, as \"Name: value\"; may be repeated"

// serverArgument reads a URL or "-- command args" that follows skip other
// arguments. Its errors quote nothing, as any of it may be a secret.
func serverArgument(cmd *cobra.Command, args []string, skip int, headers []string) (target.Server, error) {
	switch dash := cmd.ArgsLenAtDash(); {
	case dash == skip && len(args) > skip && len(headers) > 0:
		return target.Server{}, errors.New("--header is for a URL, not a command")
	case dash == skip && len(args) > skip:
		return target.Server{Command: args[skip], Args: args[skip+1:]}, nil
	case dash >= 0 || len(args) != skip+1 || !strings.Contains(args[skip], "://"):
		return target.Server{}, errors.New("a server is one URL, such as http://localhost:8080/mcp, or -- followed by a command")
	}
	server := target.Server{URL: strings.TrimSpace(args[skip]), Header: http.Header{}}
	for _, header := range headers {
		name, value, ok := strings.Cut(header, ":")
		if name = strings.TrimSpace(name); !ok || name == "" || strings.Contains(name, " ") {
			return target.Server{}, errors.New(`--header must be "Name: value"`)
		}
		server.Header.Add(name, strings.TrimSpace(value))
	}
	if token := strings.TrimSpace(os.Getenv(tokenVariable)); token != "" && server.Header.Get("Authorization") == "" {
		server.Header.Set("Authorization", "Bearer "+token)
	}
	return server, nil
}
