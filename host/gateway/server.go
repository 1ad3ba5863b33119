package gateway

import (
	"context"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Server is an MCP server under the name that channels know it by.
type Server struct {
	Name string
	// Transport returns a new transport for one session of a principal. The
	// context lasts as long as that session.
	Transport func(ctx context.Context, principal string) (mcp.Transport, error)
}

// HTTP names a server that speaks Streamable HTTP. The client may be nil. One
// from package upstream learns each request's principal from its context.
func HTTP(name, url string, client *http.Client) Server {
	return Server{name, func(context.Context, string) (mcp.Transport, error) {
		return &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: client}, nil
	}}
}

// Command names a server that speaks over stdio. cmd is never started: each
// session runs a copy with its Path, Args, Env, Dir, Stderr and SysProcAttr.
//
// With a nil Env the server gets only what a program needs to run, such as PATH,
// HOME and the locale, because the rest may hold your keys. To pass everything
// on, set Env to cmd.Environ().
func Command(name string, cmd *exec.Cmd) Server {
	env := cmd.Env
	if env == nil {
		env = slices.DeleteFunc(append([]string{}, cmd.Environ()...), func(entry string) bool { return !inherited.MatchString(entry) })
	}
	return Server{name, func(context.Context, string) (mcp.Transport, error) {
		return &mcp.CommandTransport{Command: &exec.Cmd{
			Path: cmd.Path, Args: cmd.Args, Env: env, Dir: cmd.Dir,
			Stderr: cmd.Stderr, SysProcAttr: cmd.SysProcAttr, Err: cmd.Err,
		}}, nil
	}}
}

var inherited = regexp.MustCompile(`(?i)^(PATH|PWD|HOME|USER|LOGNAME|SHELL|TERM|TZ|LANG|LC_\w+|TMPDIR|SSL_CERT_(FILE|DIR)|` +
	`TEMP|TMP|PATHEXT|COMSPEC|(LOCAL)?APPDATA|HOME(DRIVE|PATH)|SYSTEM(DRIVE|ROOT)|USER(NAME|PROFILE)|PROGRAMFILES)=`)

// InProcess names a server of this program.
func InProcess(name string, server *mcp.Server) Server {
	return Server{name, func(ctx context.Context, _ string) (mcp.Transport, error) {
		ours, theirs := net.Pipe() // the SDK's in-memory transport has a fixed cap on messages
		_, err := server.Connect(ctx, &mcp.IOTransport{Reader: theirs, Writer: theirs}, nil)
		return &mcp.IOTransport{Reader: ours, Writer: ours}, err
	}}
}
