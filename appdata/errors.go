package appdata

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

var (
	// ErrNoData means that the reply has no block and no JSON object. That is
	// an ordinary answer in prose, so it is returned bare, with no position.
	ErrNoData = errors.New("appdata: the reply holds no data")
	// ErrMalformed means that the last block cannot be read with confidence.
	ErrMalformed = errors.New("appdata: the block cannot be read")
	// ErrIncomplete means that the data was cut off or elided.
	ErrIncomplete = errors.New("appdata: the data is incomplete")
	// ErrLimit means that the reply passed Options.MaxBytes or Options.MaxDepth.
	ErrLimit = errors.New("appdata: limit exceeded")
)

// Error says where and why a reply could not be read. It never quotes the reply.
type Error struct {
	Err    error  // ErrMalformed, ErrIncomplete or ErrLimit
	Reason string // the cause, in words
	Offset int    // in bytes from the start of the reply
	Line   int    // from 1
	Column int    // from 1, in characters
}

func (e *Error) Error() string {
	return fmt.Sprintf("%v: %s (line %d, column %d)", e.Err, e.Reason, e.Line, e.Column)
}

// Unwrap returns the sentinel, for [errors.Is].
func (e *Error) Unwrap() error { return e.Err }

// problem is an Error whose line and column have not been counted yet.
type problem struct {
	err    error
	reason string
	offset int
}

func (p problem) in(reply string) error {
	if p.err == nil {
		return nil
	}
	before := reply[:p.offset]
	return &Error{
		Err:    p.err,
		Reason: p.reason,
		Offset: p.offset,
		Line:   1 + strings.Count(before, "\n"),
		Column: 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]),
	}
}
