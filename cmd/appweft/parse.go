package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/appweft/appweft/appdata"
	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/internal/textfile"
)

func parseCommand() *cobra.Command {
	var typeName, schemaFile, markers string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "parse [FILE]",
		Short: "Read the app data in a model's reply",
		Long: `Read the app data in a model's reply, from FILE or standard input.

The data goes to standard output; repairs, warnings and problems go to standard
error. The exit status is 1 if the reply holds no usable data.`,
		Example: "  appweft parse --type data-grid reply.txt\n  appweft parse --json < reply.txt",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := parseSchema(cmd, typeName, schemaFile)
			if err != nil {
				return err
			}
			parser, err := parserFor(s, markers)
			if err != nil {
				return err
			}
			reply, err := readReply(cmd, args)
			if err != nil {
				return err
			}
			report := newParseReport(parser, s, reply)
			if asJSON {
				err = printJSON(cmd, report)
			} else {
				err = report.print(cmd.OutOrStdout(), cmd.ErrOrStderr())
			}
			if err == nil && !report.OK {
				return errFound
			}
			return err
		},
	}
	cmd.Flags().StringVar(&typeName, "type", "", "check the data as this app `type`: "+strings.Join(schema.Names(), ", "))
	cmd.Flags().StringVar(&schemaFile, "schema", "", "check the data against the JSON Schema in this `file`")
	cmd.Flags().StringVar(&markers, "markers", "", "the `kind` of markers: app-data, or workflow, which is the default for that type")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the text, data, repairs and problems as one JSON object")
	cmd.MarkFlagsMutuallyExclusive("type", "schema")
	return cmd
}

// parseSchema returns the schema that the flags name, or nil for none.
func parseSchema(cmd *cobra.Command, typeName, file string) (*schema.Schema, error) {
	if cmd.Flags().Changed("type") {
		return schema.Builtin(typeName)
	}
	if !cmd.Flags().Changed("schema") {
		return nil, nil
	}
	doc, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	s, err := schema.Compile(doc)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return s, nil
}

// parserFor returns a parser for the named markers, or else for those of s.
func parserFor(s *schema.Schema, markers string) (*appdata.Parser, error) {
	switch {
	case markers == "workflow":
		return appdata.New(&appdata.Options{Markers: appdata.WorkflowMarkers()})
	case markers == "" && s != nil:
		return s.Parser(), nil
	case markers == "" || markers == "app-data":
		return appdata.New(nil)
	}
	return nil, fmt.Errorf("--markers is %q; use app-data or workflow", markers)
}

// maxReplyBytes stops an endless input. It is above the parser's own limit even
// for UTF-16.
const maxReplyBytes = 64 << 20

func readReply(cmd *cobra.Command, args []string) (string, error) {
	in := cmd.InOrStdin()
	if len(args) == 1 && args[0] != "-" {
		f, err := os.Open(args[0])
		if err != nil {
			return "", err
		}
		defer f.Close()
		in = f
	}
	raw, err := io.ReadAll(io.LimitReader(in, maxReplyBytes+1))
	if err != nil {
		return "", err
	}
	if len(raw) > maxReplyBytes {
		return "", fmt.Errorf("the input is larger than %d MiB", maxReplyBytes>>20)
	}
	text, err := textfile.Decode(raw)
	return string(text), err
}

type parseReport struct {
	OK         bool             `json:"ok"`
	Outcome    appdata.Outcome  `json:"outcome"`
	Text       string           `json:"text"`
	Reasoning  string           `json:"reasoning,omitempty"`
	Data       json.RawMessage  `json:"data,omitempty"`
	Partial    json.RawMessage  `json:"partial,omitempty"` // the finished values of a cut-off block
	Repairs    []appdata.Repair `json:"repairs,omitempty"`
	Warnings   []schema.Problem `json:"warnings,omitempty"`
	Error      string           `json:"error,omitempty"`
	Problems   []schema.Problem `json:"problems,omitempty"`
	Correction string           `json:"correction,omitempty"`

	total int // problems, listed or not
}

func newParseReport(parser *appdata.Parser, s *schema.Schema, reply string) parseReport {
	read := parser.Parse
	if s != nil {
		s = s.WithParser(parser)
		read = s.Read
	}
	res, err := read(reply)
	r := parseReport{OK: err == nil, Outcome: res.Outcome, Text: res.Text, Reasoning: res.Reasoning, Repairs: res.Repairs}
	if err == nil {
		r.Data = res.Data
	} else {
		r.Partial, r.Error = res.Data, err.Error()
	}
	if bad, ok := errors.AsType[*schema.ValidationError](err); ok {
		r.Problems, r.total = bad.Problems, bad.Total
	}
	if s != nil {
		r.Warnings, r.Correction = s.Warnings(r.Data), s.Correction(err)
	}
	return r
}

func (r parseReport) print(stdout, stderr io.Writer) error {
	if r.Outcome == appdata.Unmarked {
		fmt.Fprintln(stderr, "note: the reply has no block; this is the largest JSON object in its text")
	}
	for i, repair := range r.Repairs {
		if i == 100 {
			fmt.Fprintf(stderr, "repair: and %d more, which --json lists\n", len(r.Repairs)-i)
			break
		}
		fmt.Fprintf(stderr, "repair: %s at byte %d\n", repair.Kind, repair.Offset)
	}
	for _, p := range r.Warnings {
		fmt.Fprintln(stderr, "warning:", p)
	}
	for _, p := range r.Problems {
		fmt.Fprintln(stderr, "error:", p)
	}
	switch {
	case r.OK:
		_, err := fmt.Fprintf(stdout, "%s\n", r.Data)
		return err
	case r.total > len(r.Problems):
		fmt.Fprintf(stderr, "%d problems in all\n", r.total)
	case r.total == 0:
		fmt.Fprintln(stderr, "error:", r.Error)
	}
	return nil
}
