package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/channel/routing"
	"github.com/appweft/appweft/host/eval"
	"github.com/appweft/appweft/mcpguard/target"
)

type evalRun struct {
	cmd                   *cobra.Command
	opts                  eval.Options
	endpoint              modelEndpoint
	channel, app, servers string
	toolFiles, headers    []string
	minAccuracy           float64
	asJSON                bool
}

func evalCommand() *cobra.Command {
	r := &evalRun{}
	r.cmd = &cobra.Command{
		Use:   "eval [flags] DIR [URL | -- COMMAND [ARG...]]",
		Short: "Run the routing fixtures of channels against a model",
		Long: "Send each routing fixture in DIR to a model, and compare its tool calls with those expected. No tool is run.\n" +
			"The tools' definitions come from the server named after DIR, from --servers or from --tools.\n" +
			"The key comes from OPENAI_API_KEY or ANTHROPIC_API_KEY.\n" +
			"The exit code is 1 if the accuracy is too low or a request failed, and 2 if all did.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("usage: %s", cmd.UseLine())
			}
			return r.run(args)
		},
	}
	flags := r.cmd.Flags()
	flags.StringVar(&r.endpoint.model, "model", "", "the model's `name` (default $OPENAI_MODEL or $ANTHROPIC_MODEL)")
	flags.StringVar(&r.endpoint.api, "api", "", "the wire `format`, openai or anthropic (default openai, but anthropic for a model claude-* without --url)")
	flags.StringVar(&r.endpoint.url, "url", "", "the API's base `URL`, such as http://localhost:11434/v1 (default $OPENAI_BASE_URL or $ANTHROPIC_BASE_URL, then the vendor's)")
	flags.StringVar(&r.channel, "channel", "", "run only the channel with this `ID`")
	flags.StringVar(&r.app, "app", "", "use the prompt of the app with this `ID`, not the default app's")
	flags.StringVar(&r.servers, "servers", "", "list the tools of the channels' servers, found by name in this mcpServers `file`")
	flags.StringArrayVar(&r.toolFiles, "tools", nil, "take tools from `[SERVER=]FILE`, the JSON result of tools/list; may be repeated")
	flags.StringArrayVarP(&r.headers, "header", "H", nil, headerUsage)
	flags.Float64Var(&r.minAccuracy, "min-accuracy", 1, "the `share` of each channel's fixtures that must pass, from 0 to 1")
	flags.IntVar(&r.opts.MaxConcurrent, "concurrency", 4, "fixtures sent at once")
	flags.DurationVar(&r.opts.Timeout, "timeout", 2*time.Minute, "limit of one request")
	flags.BoolVar(&r.asJSON, "json", false, "print the reports as JSON")
	return r.cmd
}

func (r *evalRun) run(args []string) error {
	if inRange := r.minAccuracy >= 0 && r.minAccuracy <= 1; !inRange {
		return errors.New("--min-accuracy is a share from 0 to 1, such as 0.95")
	}
	if r.opts.MaxConcurrent < 1 || r.opts.Timeout <= 0 {
		return errors.New("--concurrency and --timeout must be above 0")
	}
	model, err := r.endpoint.open()
	if err != nil {
		return err
	}
	var done atomic.Int64
	r.opts.OnResult = func(eval.Result) { done.Add(1) }
	evals, total, err := r.prepare(args)
	if err != nil {
		return refusal(r.cmd, args[0], err, r.asJSON)
	}
	var reports []eval.Report
	var all []eval.Result
	stop := showProgress(r.cmd, func() string { return fmt.Sprintf("%d of %d fixtures", done.Load(), total) })
	for _, e := range evals {
		report, stopped := e.Run(r.cmd.Context(), model)
		for i := range report.Results {
			report.Results[i].Problem = r.endpoint.withoutKey(report.Results[i].Problem)
		}
		reports, all, err = append(reports, report), append(all, report.Results...), stopped
	}
	stop()
	return cmp.Or(err, r.finish(reports, all))
}

// prepare finds every mistake that it can before the first request is paid for.
func (r *evalRun) prepare(args []string) (evals []*eval.Eval, fixtures int, _ error) {
	root, err := openChannelDir(args[0])
	if err != nil {
		return nil, 0, err
	}
	defer root.Close()
	registry, err := channel.Load(root.FS(), nil)
	if err != nil {
		return nil, 0, err
	}
	suites, err := routing.Load(root.FS())
	if err != nil {
		return nil, 0, err
	}
	chosen := slices.DeleteFunc(routing.Check(suites, registry.Channels()), func(s routing.Report) bool { return r.channel != "" && s.Service != r.channel })
	if len(chosen) == 0 {
		return nil, 0, fmt.Errorf("there are no fixtures for %s in %s; appweft fixtures --write starts a set", cmp.Or(r.channel, "any channel"), args[0])
	}
	var servers []string
	for _, s := range chosen {
		if s.Channel == nil {
			return nil, 0, fmt.Errorf("there are fixtures for %q, but no such channel in %s", s.Service, args[0])
		}
		servers = append(servers, s.Channel.Servers...)
	}
	if r.opts.Tools, err = readToolLists(r.toolFiles); err != nil {
		return nil, 0, err
	}
	if err := cmp.Or(checkToolListsApply(io.Discard, r.opts.Tools, registry.Channels()), r.listTools(args, servers)); err != nil {
		return nil, 0, err
	}
	for _, s := range chosen {
		app, ok := registry.Resolve(s.Service, r.app)
		if !ok {
			return nil, 0, fmt.Errorf("the channel %s has no app %q", s.Service, r.app)
		}
		e, err := eval.New(app, s.Fixtures, &r.opts)
		if err != nil {
			return nil, 0, err
		}
		evals, fixtures = append(evals, e), fixtures+len(s.Fixtures)
	}
	return evals, fixtures, nil
}

// listTools asks the server on the command line, and those of --servers that are needed.
func (r *evalRun) listTools(args, needed []string) error {
	var servers []target.Server
	if len(args) > 1 {
		server, err := serverArgument(r.cmd, args, 1, r.headers)
		if err != nil {
			return err
		}
		servers = append(servers, server)
	}
	if r.servers != "" {
		all, err := target.Load(r.servers, os.LookupEnv)
		if err != nil {
			return err
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(needed))) {
			if i := slices.IndexFunc(all, func(s target.Server) bool { return s.Name == name && !s.Disabled }); i >= 0 {
				servers = append(servers, all[i])
			} else if len(args) == 1 && r.opts.Tools[name] == nil && r.opts.Tools[""] == nil {
				return fmt.Errorf("%s has no enabled server named %q", r.servers, name)
			}
		}
	}
	for _, server := range servers {
		tools, err := toolsOf(r.cmd.Context(), server)
		if err != nil {
			return fmt.Errorf("%s: %w", cmp.Or(server.Name, server.String(), "the server"), err)
		}
		r.opts.Tools[server.Name] = append(r.opts.Tools[server.Name], tools...)
	}
	return nil
}

func toolsOf(ctx context.Context, server target.Server) ([]*mcp.Tool, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 30*time.Second, errors.New("no answer within 30s"))
	defer cancel()
	session, err := target.Connect(ctx, server, nil)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return session.AllTools(ctx)
}

func (r *evalRun) finish(reports []eval.Report, all []eval.Result) error {
	total := eval.Total(all)
	ok := total.Errors == 0 && !slices.ContainsFunc(reports, func(c eval.Report) bool { return c.Accuracy < r.minAccuracy })
	if r.asJSON {
		if err := printJSON(r.cmd, map[string]any{"ok": ok, "model": r.endpoint.model, "total": total, "channels": reports}); err != nil {
			return err
		}
	} else {
		printEval(r.cmd.OutOrStdout(), reports, total)
	}
	switch {
	case total.Errors == total.Fixtures:
		return errors.New("the model answered no request: " + plain(all[0].Problem))
	case !ok:
		return errFound
	}
	return nil
}

func printEval(out io.Writer, reports []eval.Report, total eval.Score) {
	for _, report := range reports {
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "OUTCOME\tLATENCY\tMESSAGE\tCALLED\tPROBLEM")
		for _, r := range report.Results {
			called := eval.Names(r.Calls)
			if r.Outcome == eval.Errored && len(r.Calls) == 0 {
				called = "-"
			}
			fmt.Fprintf(table, "%s\t%s\t%.48s\t%s\t%s\n", r.Outcome, milliseconds(r.LatencyMS), plain(r.Message), plain(called), plain(cmp.Or(r.Problem, "-")))
		}
		table.Flush()
		printScore(out, report.Channel, report.Score)
		if report.StandInTools {
			fmt.Fprintln(out, "note: the model saw stand-in tools; name a server, --servers or --tools to show it the real ones")
		}
		if len(reports) > 1 {
			fmt.Fprintln(out)
		}
	}
	if len(reports) > 1 {
		printScore(out, "total", total)
	}
}

func printScore(out io.Writer, name string, s eval.Score) {
	fmt.Fprintf(out, "%s: accuracy %.1f%% (%d of %d), right tools %d, right arguments %d of %d, errors %d, latency median %s, p95 %s\n",
		name, 100*s.Accuracy, s.Passed, s.Fixtures, s.RightTools, s.ArgsMatched, s.ArgsChecked, s.Errors, milliseconds(s.MedianMS), milliseconds(s.P95MS))
}
