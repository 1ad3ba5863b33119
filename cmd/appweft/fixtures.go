package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/channel/routing"
	"github.com/appweft/appweft/internal/finding"
)

func fixturesCommand() *cobra.Command {
	var asJSON, write bool
	cmd := &cobra.Command{
		Use:   "fixtures DIR",
		Short: "Check the routing fixtures of channels, or generate them",
		Long: "Check that each channel's routing fixtures cover every kind of request.\n" +
			"For a channel that has none, print a starting set, or save it with --write.\n" +
			"Generated sets go to standard output, and the report to standard error when there are any.",
		Args: argsAsInUse(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run := fixturesRun{cmd: cmd, dir: args[0], asJSON: asJSON, write: write, Generated: []*routing.Suite{}}
			if err := run.check(); err != nil {
				return refusal(cmd, args[0], err, asJSON)
			}
			return run.print()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the reports and the generated sets as JSON")
	cmd.Flags().BoolVar(&write, "write", false, "save generated sets as ID.fixtures.json beside their manifests")
	return cmd
}

type fixturesRun struct {
	cmd           *cobra.Command
	dir           string
	asJSON, write bool

	Reports   []routing.Report `json:"reports"`
	Generated []*routing.Suite `json:"generated"`
}

func (r *fixturesRun) check() error {
	root, err := openChannelDir(r.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	registry, err := channel.Load(root.FS(), nil)
	if err != nil {
		return err
	}
	suites, err := routing.Load(root.FS())
	if err != nil {
		return err
	}
	var bare []routing.Report
	for _, c := range registry.Channels() {
		if slices.ContainsFunc(suites, func(s *routing.Suite) bool { return s.Service == c.ID }) {
			continue
		}
		suite, err := routing.Generate(c)
		if err != nil {
			bare = append(bare, routing.Report{Service: c.ID, Findings: channel.Findings{{
				Severity: finding.Warning, Rule: "no-routes", File: c.Source,
				Message: "the channel has no fixtures, and no routing rules to generate them from", Fix: "add prompt.routing or tools",
			}}})
			continue
		}
		if err := r.save(c, suite); err != nil {
			return err
		}
		r.Generated = append(r.Generated, suite)
	}
	r.Reports = append(routing.Check(append(suites, r.Generated...), registry.Channels()), bare...)
	if len(r.Reports) == 0 {
		return fmt.Errorf("there are no channels or fixtures in %s", r.dir)
	}
	return nil
}

func (r *fixturesRun) save(c *channel.Channel, suite *routing.Suite) error {
	if !r.write {
		return nil
	}
	data, err := json.MarshalIndent(suite, "", "  ")
	if err != nil {
		return err
	}
	file := filepath.Join(r.dir, path.Dir(c.Source), c.ID+".fixtures.json")
	if err := createFile(file, append(data, '\n')); err != nil {
		return err
	}
	fmt.Fprintln(r.cmd.ErrOrStderr(), "Created", file)
	return nil
}

func (r *fixturesRun) print() error {
	var outcome error
	for i, report := range r.Reports {
		if report.Findings.HasErrors() {
			outcome = errFound
		}
		r.Reports[i].Findings = findingsIn(r.dir, report.Findings)
	}
	if r.asJSON {
		return cmp.Or(printJSON(r.cmd, r), outcome)
	}
	out := r.cmd.OutOrStdout()
	if !r.write {
		for _, suite := range r.Generated {
			out = r.cmd.ErrOrStderr()
			fmt.Fprintf(out, "%s has no fixtures. This starting set is saved by --write.\n", suite.Service)
			if err := printJSON(r.cmd, suite); err != nil {
				return err
			}
		}
	}
	for _, report := range r.Reports {
		printFindingsIn(out, "", report.Findings)
		fmt.Fprintf(out, "%s: %d fixtures", report.Service, len(report.Fixtures))
		for _, kind := range slices.Sorted(maps.Keys(report.Coverage)) {
			fmt.Fprintf(out, ", %s %d", kind, report.Coverage[kind])
		}
		fmt.Fprintln(out)
	}
	return outcome
}
