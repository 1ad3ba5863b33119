// Package target describes an MCP server to be examined, and connects to it.
//
// Use it to read the mcpServers file of a usual client, or to name one server
// for the check and monitor packages. It expects the worst of a server: nothing
// here outlasts its context, no process is left behind, and errors hold none of
// the server's configured secrets, even when the server repeats them.
package target

import (
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
)

// Server is reached at URL or started by Command. It prints and logs as its
// address alone.
type Server struct {
	// Name is the server's key in its file.
	Name string

	// URL is the MCP endpoint.
	URL string
	// Header is sent with each request, and never to another origin.
	Header http.Header
	// SSE selects the HTTP+SSE transport of 2024. Otherwise that is tried only
	// when the URL refuses streamable HTTP.
	SSE bool

	// Command is a program that speaks MCP on its standard input and output.
	// No shell reads it.
	Command string
	Args    []string
	// Env is added to this process's environment.
	Env map[string]string
	// Dir is the command's working directory. The default is this process's.
	Dir string

	// Disabled is set for an entry that its file turns off.
	Disabled bool
	// Err says why a file's entry cannot be used. [Connect] returns it.
	Err error

	expanded []string // what variable references stood for
}

// String returns an address that is safe to show: the URL's scheme and host,
// since keys are put in every other part, or the name of the program.
func (s Server) String() string {
	if s.URL != "" {
		if u, err := s.endpoint(); err == nil {
			return u.Scheme + "://" + u.Host
		}
		return ""
	}
	words := strings.Fields(s.Command)
	if exists(s.Command) {
		words = []string{s.Command}
	}
	if len(words) == 0 || strings.Contains(words[0], "=") || strings.Contains(words[0], "://") {
		return ""
	}
	return printable(filepath.Base(words[0]))
}

// GoString keeps secrets out of the %#v verb.
func (s Server) GoString() string { return "target.Server(" + strconv.Quote(s.String()) + ")" }

// LogValue implements [slog.LogValuer].
func (s Server) LogValue() slog.Value { return slog.StringValue(s.String()) }

func (s Server) endpoint() (*url.URL, error) {
	u, err := url.Parse(s.URL) // its error would quote the URL
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the URL is malformed, or does not start with http:// or https://")
	}
	return u, nil
}

// Validate reports what keeps the server from being tried at all.
func (s Server) Validate() error {
	switch {
	case s.Err != nil:
		return s.Err
	case s.URL == "" && s.Command == "":
		return errors.New("there is neither a url nor a command")
	case s.URL != "" && s.Command != "":
		return errors.New("there is both a url and a command")
	case s.URL != "":
		_, err := s.endpoint()
		return err
	}
	return nil
}
