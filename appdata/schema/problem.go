package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrInvalid is matched by every [*ValidationError].
var ErrInvalid = errors.New("schema: invalid data")

// Problem is one place where data differs from what is expected.
type Problem struct {
	// Pointer is a JSON pointer to the value, or to where a missing one belongs.
	// It is "" for the whole document.
	Pointer  string `json:"pointer"`
	Expected string `json:"expected"`
	// Found is "nothing" for a missing value. Otherwise it gives the type, and
	// the start of a string or number.
	Found string `json:"found"`
	Hint  string `json:"hint,omitempty"`
	// More counts later places with the same problem that are not listed.
	More int `json:"more,omitempty"`
}

// String formats the problem on one line.
func (p Problem) String() string {
	where := p.Pointer
	if where == "" {
		where = "top level"
	} else if quoted := fmt.Sprintf("%q", where); len(quoted) != len(where)+2 {
		where = quoted // a key must not break the line
	}
	s := fmt.Sprintf("%s: expected %s, found %s", where, p.Expected, p.Found)
	if p.Hint != "" {
		s += " (" + p.Hint + ")"
	}
	if p.More > 0 {
		s += fmt.Sprintf(", and %d more like it", p.More)
	}
	return s
}

// ValidationError reports data that fails a schema.
type ValidationError struct {
	// Problems is sorted by pointer. Past the first 100, a problem is listed only
	// if it is of a new sort; the others are counted in [Problem.More].
	Problems []Problem
	// Total counts every problem, listed or not.
	Total int
	// Data is the rejected JSON when it came from a reply, for diagnosis.
	Data json.RawMessage
}

// Error names the first few problems. It leaves out the values found, so that
// it can be logged.
func (e *ValidationError) Error() string {
	var parts []string
	for _, p := range e.Problems[:min(len(e.Problems), 5)] {
		if kind, _, _ := strings.Cut(p.Found, " "); slices.Contains(kindNames[:], kind) {
			p.Found = kind
		}
		p.More = 0
		parts = append(parts, p.String())
	}
	if rest := e.Total - len(parts); rest > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", rest))
	}
	return fmt.Sprintf("%v: %s", ErrInvalid, strings.Join(parts, "; "))
}

// Is reports whether target is [ErrInvalid].
func (e *ValidationError) Is(target error) bool { return target == ErrInvalid }

const maxListed = 100

func invalid(problems ...Problem) error {
	return &ValidationError{Problems: fold(problems, maxListed), Total: len(problems)}
}

// fold lists the first keep problems and then only new sorts, so that a fault
// in every row of a long list cannot bury a different one after it. The new
// sorts are bounded too, since the data chooses its keys.
func fold(problems []Problem, keep int) []Problem {
	var listed []Problem
	last := map[string]int{}
	for _, p := range problems {
		sort := p.sort()
		i, known := last[sort]
		switch {
		case len(listed) < keep || !known && len(listed) < keep+maxListed:
			last[sort] = len(listed)
			listed = append(listed, p)
		case known:
			listed[i].More += 1 + p.More
		}
	}
	return listed
}

// sort is equal for problems that differ only in list positions and values.
func (p Problem) sort() string {
	tokens := strings.Split(p.Pointer, "/")
	return strings.Join(slices.DeleteFunc(tokens, isIndex), "/") + " " + p.Expected
}

func isIndex(token string) bool { return strings.Trim(token, "0123456789") == "" }

// describe words a decoded value for [Problem.Found].
func describe(v any) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case string:
		return "string " + quote(v)
	case json.Number:
		return "number " + clip(string(v))
	case bool:
		return fmt.Sprint("boolean ", v)
	case []any:
		return "array"
	}
	return "object"
}

const (
	nothing      = "nothing"
	noSuchMember = "no such member"
)
