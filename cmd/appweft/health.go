package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/appweft/appweft/mcpguard/monitor"
	"github.com/appweft/appweft/mcpguard/target"
)

const webhookVariable = "APPWEFT_WEBHOOK"

func healthCommand() *cobra.Command {
	var opts monitor.Options
	var asJSON, watch bool
	var listen string
	cmd := &cobra.Command{
		Use:   "health CONFIG",
		Short: "Poll the servers of an mcpServers file",
		Long: "Poll the servers of a client's mcpServers file, once or with --watch until interrupted.\n" +
			"Commands in the file are run. After one poll, the exit code is 1 unless every enabled server is healthy.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			servers, err := target.Load(args[0], os.LookupEnv)
			if err != nil {
				return err
			}
			// An unset shell variable must not turn the alerts off unnoticed.
			if cmd.Flags().Changed("webhook") && opts.Webhook == "" {
				return errors.New("--webhook is empty")
			}
			opts.Webhook = cmp.Or(opts.Webhook, os.Getenv(webhookVariable))
			if watch || listen != "" || cmd.Flags().Changed("interval") {
				return watchHealth(cmd, servers, opts, listen, asJSON)
			}
			return pollHealth(cmd, servers, opts, asJSON)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&asJSON, "json", false, "print the report as JSON; with --watch, one line for each change")
	flags.BoolVar(&watch, "watch", false, "keep polling, and print each change")
	flags.DurationVar(&opts.Interval, "interval", time.Minute, "time between polls; implies --watch")
	flags.StringVar(&listen, "listen", "", "serve the status page at this `address`, such as localhost:8090; implies --watch")
	flags.BoolVar(&opts.AllowRemote, "allow-remote", false, "show the status page to other machines, without authentication")
	flags.StringVar(&opts.Webhook, "webhook", "", "post each change to this `URL` (default $"+webhookVariable+")")
	flags.DurationVar(&opts.Timeout, "timeout", 0, "limit of one check (default 10s for a URL, 30s for a command)")
	flags.DurationVar(&opts.Slow, "slow", 2*time.Second, "latency above which a server is degraded")
	flags.IntVar(&opts.MaxConcurrent, "concurrency", 64, "servers checked at once")
	flags.StringVar(&opts.HealthTool, "health-tool", "", healthToolUsage)
	return cmd
}

const healthToolUsage = "call this `tool` in place of health_check, even if it is not marked read-only"

func pollHealth(cmd *cobra.Command, servers []target.Server, opts monitor.Options, asJSON bool) error {
	m, err := monitor.New(servers, &opts)
	if err != nil {
		return err
	}
	stop := showProgress(cmd, func() string { return m.Report().Summary() })
	report, err := m.Poll(cmd.Context())
	stop()
	if asJSON {
		err = cmp.Or(err, printJSON(cmd, report))
	} else {
		printHealth(cmd, report)
	}
	if err == nil && !report.OK {
		return errFound
	}
	return err
}

func printHealth(cmd *cobra.Command, report monitor.Report) {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SERVER\tSTATUS\tLATENCY\tLAST CHECK\tDETAIL")
	for _, r := range report.Servers {
		checked := "-"
		if !r.LastCheck.IsZero() {
			checked = r.LastCheck.Format(time.TimeOnly)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", plain(r.Name), r.Status, milliseconds(r.LatencyMS), checked, cmp.Or(r.Detail, "-"))
	}
	table.Flush()
	fmt.Fprintln(cmd.OutOrStdout(), report.Summary())
}

func watchHealth(cmd *cobra.Command, servers []target.Server, opts monitor.Options, listen string, asJSON bool) error {
	ctx, fail := context.WithCancelCause(cmd.Context())
	defer fail(nil)
	var printing sync.Mutex
	opts.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	opts.OnChange = func(c monitor.Change) {
		printing.Lock()
		defer printing.Unlock()
		if asJSON {
			_ = json.NewEncoder(cmd.OutOrStdout()).Encode(c) // the webhook and the page go on without it
			return
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s  %s  %s -> %s  %s  %s\n",
			c.LastCheck.Format(time.DateTime), plain(c.Name), c.Previous, c.Status, milliseconds(c.LatencyMS), c.Detail)
	}
	m, err := monitor.New(servers, &opts)
	if err != nil {
		return err
	}
	if listen != "" {
		listener, err := net.Listen("tcp", listen)
		if err != nil {
			return err
		}
		server := &http.Server{Handler: m, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
		defer server.Close()
		go func() { fail(server.Serve(listener)) }()
		fmt.Fprintf(cmd.ErrOrStderr(), "Status page: http://%s/\n", listener.Addr())
	}
	if m.Run(ctx); cmd.Context().Err() != nil {
		return nil // an interrupt is the way to end it
	}
	return context.Cause(ctx)
}
