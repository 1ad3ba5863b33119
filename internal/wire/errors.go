package wire

import "errors"

// ErrArguments marks the refusal of a tool's arguments before its handler ran.
var ErrArguments = errors.New("invalid arguments")
