// Workspace is a chat host in a browser, with five channels and their MCP
// servers, and threads in SQLite. It needs no keys and no Node.
//
//	go run ./examples/workspace
//	go run ./examples/workspace -mcp 'node server.js --stdio' -mcp http://127.0.0.1:3000/mcp
//
// A scripted model answers, unless the environment names a real one:
//
//	ANTHROPIC_API_KEY   Claude; ANTHROPIC_MODEL picks the model
//	OPENAI_API_KEY      OpenAI; OPENAI_MODEL picks the model
//	OPENAI_BASE_URL     Ollama, vLLM or llama.cpp; needs OPENAI_MODEL
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/appweft/appweft/upstream"
)

type config struct {
	addr, data string
	outside    []string
	scripted   bool
	pause      time.Duration
	logger     *slog.Logger
	upstream   *upstream.Options // of the agenda server
}

func main() {
	c := config{logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))}
	flag.StringVar(&c.addr, "addr", "127.0.0.1:8080", "the loopback `address` to serve; port 0 picks a free one")
	flag.StringVar(&c.data, "data", "workspace-data", "the `folder` for threads and sample records")
	flag.Func("mcp", "add a `server` as a channel: [name=]URL or [name=]command; may be repeated", func(spec string) error {
		c.outside = append(c.outside, spec)
		return nil
	})
	flag.BoolVar(&c.scripted, "scripted", false, "use the scripted model even if the environment names a real one")
	flag.DurationVar(&c.pause, "pause", 15*time.Millisecond, "the scripted model's pause between pieces of a reply")
	if flag.Parse(); flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "workspace: unexpected argument %q; put the command of -mcp in quotes\n", flag.Arg(0))
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := run(ctx, c, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "workspace:", err)
		os.Exit(1)
	}
}

// run serves until ctx ends.
func run(ctx context.Context, c config, out io.Writer) (err error) {
	listener, err := listen(c.addr)
	if err != nil {
		return err
	}
	defer listener.Close()
	w, err := open(ctx, c)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()

	fmt.Fprintf(out, "Serving http://%s/\nModel: %s\nData: %s\n", listener.Addr(), w.modelName, c.data)
	server := &http.Server{Handler: w.handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Close() // turns outlive their requests, and w.Close waits for them
	}
}

// listen keeps to this machine, because the workspace has no sign-in.
func listen(addr string) (net.Listener, error) {
	name, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, fmt.Errorf("-addr: %w", err)
	}
	if name == "" {
		name = "127.0.0.1"
	}
	if name != "localhost" && !net.ParseIP(name).IsLoopback() {
		return nil, fmt.Errorf("-addr: %s is not a loopback address, and the workspace has no sign-in", name)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(name, port))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with -addr", err)
	}
	return listener, nil
}
