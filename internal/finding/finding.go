// Package finding is the one shape in which every lint and verification
// reports a problem.
package finding

import (
	"fmt"
	"slices"
	"strings"
)

// Severity says whether a finding must be fixed.
type Severity string

// The severities, as they are printed.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one problem.
type Finding struct {
	Severity Severity `json:"severity"`
	Rule     string   `json:"rule"`              // stable kebab-case name
	Subject  string   `json:"subject,omitempty"` // the tool, resource or field at fault
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitempty"` // from 1; 0 when unknown
	Column   int      `json:"column,omitempty"`
	Message  string   `json:"message"`
	Fix      string   `json:"fix,omitempty"`
}

// IsError reports whether the finding is an error and not a warning.
func (f Finding) IsError() bool { return f.Severity == Error }

// String formats the finding on one line, in the manner of a compiler.
func (f Finding) String() string {
	var b strings.Builder
	switch {
	case f.File != "" && f.Line > 0:
		fmt.Fprintf(&b, "%s:%d:%d: ", f.File, f.Line, f.Column)
	case f.File != "":
		b.WriteString(f.File + ": ")
	}
	fmt.Fprintf(&b, "%s: ", f.Severity)
	if f.Subject != "" {
		b.WriteString(f.Subject + ": ")
	}
	fmt.Fprintf(&b, "%s [%s]", f.Message, f.Rule)
	if f.Fix != "" {
		b.WriteString("; fix: " + f.Fix)
	}
	return b.String()
}

// List is every problem that one check found.
type List []Finding

// HasErrors reports whether any finding is an error.
func (l List) HasErrors() bool { return slices.ContainsFunc(l, Finding.IsError) }
