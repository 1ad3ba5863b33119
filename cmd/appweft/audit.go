package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/appweft/appweft/mcpguard/audit"
)

const auditKeyVariable = "APPWEFT_AUDIT_KEY"

func auditCommand() *cobra.Command {
	var keyFile, head string
	var asJSON bool
	verify := &cobra.Command{
		Use:   "verify FILE",
		Short: "Find edited, removed and reordered records in an audit log",
		Long: "Find edited, removed and reordered records in an audit log, and with --head a shortened one.\n" +
			"The key comes from --key-file or " + auditKeyVariable + ".",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// An unset shell variable must not turn the check off unnoticed.
			if cmd.Flags().Changed("head") && head == "" {
				return errors.New("--head is empty")
			}
			report, err := verifyAuditFile(args[0], keyFile, head)
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(cmd, report)
			} else {
				printAuditReport(cmd, report, head != "")
			}
			if err == nil && report.Findings.HasErrors() {
				return errFound
			}
			return err
		},
	}
	verify.Flags().StringVar(&keyFile, "key-file", "", "read the key from this `file`")
	verify.Flags().StringVar(&head, "head", "", "a head noted earlier, which the log must still reach")
	verify.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")

	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Work with mcpguard's audit logs",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return errors.New(`audit needs a subcommand: "verify"`) },
	}
	cmd.AddCommand(verify)
	return cmd
}

func verifyAuditFile(path, keyFile, head string) (audit.Report, error) {
	key, err := readAuditKey(keyFile)
	if err != nil {
		return audit.Report{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return audit.Report{}, err
	}
	defer file.Close()
	report, err := audit.Verify(file, key, head)
	for i := range report.Findings {
		report.Findings[i].File = path
	}
	return report, err
}

func readAuditKey(file string) ([]byte, error) {
	if file == "" {
		if key := os.Getenv(auditKeyVariable); key != "" {
			return []byte(key), nil
		}
		return nil, errors.New("no key: give --key-file or set " + auditKeyVariable)
	}
	return os.ReadFile(file)
}

func printAuditReport(cmd *cobra.Command, report audit.Report, hadHead bool) {
	out := cmd.OutOrStdout()
	for _, f := range report.Findings {
		fmt.Fprintln(out, f)
	}
	if report.Findings.HasErrors() {
		return
	}
	fmt.Fprintf(out, "intact: %d records\nhead: %s\n", report.Records, report.Head)
	if !hadHead {
		fmt.Fprintln(out, "Without --head, records cut from the end cannot be noticed.")
	}
}
