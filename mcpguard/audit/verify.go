package audit

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/appweft/appweft/internal/finding"
)

const maxFindings = 100

// Finding is one problem, with the fields Severity, Rule, Line and Message.
// The rules are edited, removed, reordered, replaced, shortened and wrong-key,
// which are errors, and torn, which is a warning.
type Finding = finding.Finding

// Findings is a list of [Finding] with the method HasErrors.
type Findings = finding.List

// Report is what [Verify] found.
type Report struct {
	// Records counts the lines that carry a valid seal.
	Records int `json:"records"`
	// Head names the last record, as [Log.Head] does.
	Head string `json:"head"`
	// Findings holds the first 100 problems. The log is intact if none is an error.
	Findings Findings `json:"findings"`
}

// Verify reads a log and finds edited, removed and reordered records. Given a
// head that was noted earlier, it also finds that the log no longer reaches
// that record; with "" a log cut after any whole line looks intact.
//
// The error is for a bad key or head, or a failure to read; damage is in the
// report. CRLF, blank lines and a byte order mark do not matter.
func Verify(r io.Reader, key []byte, head string) (Report, error) {
	signer, err := newSigner(key)
	if err != nil {
		return Report{}, err
	}
	v := verifier{signer: signer, findings: Findings{}}
	if v.want, err = parseHead(head); err != nil {
		return Report{}, err
	}
	if err := v.read(transform.NewReader(r, unicode.BOMOverride(transform.Nop))); err != nil {
		return Report{}, fmt.Errorf("audit: %w", err)
	}
	return Report{Records: v.records, Head: v.last.String(), Findings: v.findings}, nil
}

var headPattern = regexp.MustCompile(`^([1-9]\d{0,17}):([0-9a-f]{64})$`)

func parseHead(s string) (head, error) {
	s = strings.ToLower(strings.TrimSpace(s))
	if s == "" || s == (head{}).String() {
		return head{}, nil
	}
	m := headPattern.FindStringSubmatch(s)
	if m == nil {
		return head{}, errors.New("audit: a head is a record number, a colon and 64 hexadecimal digits")
	}
	seq, err := strconv.ParseUint(m[1], 10, 64)
	return head{seq, m[2]}, err
}

// verifier follows a chain line by line.
type verifier struct {
	signer signer
	want   head

	line     int
	records  int
	last     head   // the highest record so far
	unsealed uint64 // bad lines since last, each of which may have been a record
	findings Findings

	size    int64 // bytes before a torn line
	torn    bool
	unended bool // the last line is whole but has no line break
}

func (v *verifier) read(r io.Reader) error {
	lines := bufio.NewReaderSize(r, maxLineBytes+len("\r\n"))
	for {
		raw, err := lines.ReadSlice('\n')
		v.line++
		if errors.Is(err, bufio.ErrBufferFull) {
			v.report("edited", "the line is longer than any record; the rest was not read")
			return nil
		}
		atEnd := errors.Is(err, io.EOF)
		if err != nil && !atEnd {
			return err
		}
		line := bytes.Trim(raw, " \t\r\n")
		if v.torn = atEnd && len(line) > 0 && torn(line, v.last); !v.torn {
			v.size += int64(len(raw))
			v.unended = atEnd && len(raw) > 0
			v.check(line)
		}
		if atEnd {
			v.finish()
			return nil
		}
	}
}

func (v *verifier) check(line []byte) {
	if len(line) == 0 {
		return
	}
	link, mac, ok := v.signer.open(line)
	if !ok {
		v.unsealed++
		v.report("edited", "the line does not match its seal: it was edited or inserted")
		return
	}
	v.records++
	switch next := v.last.seq + 1; {
	case link.Version != version:
		v.report("edited", "the record has format version %d, and this program reads version %d", link.Version, version)
	case link.Seq < next:
		v.report("reordered", "record %d comes after record %d", link.Seq, v.last.seq)
		return
	case link.Seq > next+v.unsealed:
		v.report("removed", "record %d is where record %d belongs: records were removed or moved", link.Seq, next+v.unsealed)
	case link.Seq == next && link.Prev != v.last.mac:
		v.report("replaced", "record %d does not continue the record before it: they are from different logs", link.Seq)
	case link.Seq == v.want.seq && mac != v.want.mac:
		v.report("replaced", "record %d is not the one that the head names", link.Seq)
	}
	v.last, v.unsealed = head{link.Seq, mac}, 0
}

func (v *verifier) finish() {
	switch {
	case v.records == 0 && v.unsealed > 0:
		v.findings, v.line = v.findings[:0], 1
		v.report("wrong-key", "no line matches its seal: the key is wrong, this is not an audit log, or the file was edited or reformatted, if only in its line breaks")
	case v.last.seq+v.unsealed < v.want.seq:
		v.report("shortened", "the log ends at record %d, but the head names record %d", v.last.seq, v.want.seq)
	case v.torn:
		v.findings = append(v.findings, Finding{
			Severity: finding.Warning, Rule: "torn", Line: v.line, Column: 1,
			Message: "the last line is unfinished, as after a crash; opening the log removes it",
		})
	}
}

func (v *verifier) report(rule, format string, args ...any) {
	if len(v.findings) < maxFindings {
		v.findings = append(v.findings, Finding{
			Severity: finding.Error, Rule: rule, Line: v.line, Column: 1, Message: fmt.Sprintf(format, args...),
		})
	}
}
