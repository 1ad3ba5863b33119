// Serve runs one of the example MCP servers behind mcpguard.
//
//	go run ./examples/serve agenda
//	go run ./examples/serve gallery -transport http -port 8080
//
// It stops on an interrupt or SIGTERM, once running calls have finished.
package main

import (
	"context"
	"crypto/subtle"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/examples/agenda"
	"github.com/appweft/appweft/examples/gallery"
	"github.com/appweft/appweft/examples/triage"
	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/mcpguard/audit"
	"github.com/appweft/appweft/upstream"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	c, err := readConfig(os.Args[1:], os.Getenv, os.Stdout)
	if err == nil {
		// Over stdio, standard output belongs to the protocol.
		err = run(ctx, c, slog.New(slog.NewTextHandler(os.Stderr, nil)))
	}
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "serve:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, c *config, logger *slog.Logger) (err error) {
	var server *mcp.Server
	opts := &mcpguard.Options{}
	switch c.example {
	case "agenda":
		service, err := agenda.New(&upstream.Options{Logger: logger})
		if err != nil {
			return err
		}
		defer service.Close()
		server, opts = service.Server, service.GuardOptions()
	case "gallery":
		server, err = gallery.NewServer(nil)
	case "triage":
		server, err = newTriage(c.triageDir, logger)
	default:
		err = errors.New("name an example: agenda, gallery or triage")
	}
	if err != nil {
		return err
	}

	opts.Logger, opts.LocalCaller.Principal = logger, c.user
	if c.auditFile != "" {
		if opts.Audit, err = audit.Open(c.auditFile, []byte(c.auditKey), nil); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, opts.Audit.Close()) }()
	}
	if c.transport == "http" {
		return serveHTTP(ctx, c, server, opts)
	}
	guard, err := mcpguard.New(server, opts)
	if err != nil {
		return err
	}
	logger.Info("serving on stdio", "example", c.example)
	return guard.Run(ctx, &mcp.StdioTransport{})
}

func newTriage(dir string, logger *slog.Logger) (*mcp.Server, error) {
	if dir == "" {
		home, err := os.UserConfigDir()
		if err != nil {
			return nil, fmt.Errorf("set TRIAGE_DIR: %w", err)
		}
		dir = filepath.Join(home, "appweft", "triage")
	}
	logger.Info("the case, design and decisions are in a folder", "dir", dir)
	return triage.NewServer(dir, logger)
}

func serveHTTP(ctx context.Context, c *config, server *mcp.Server, opts *mcpguard.Options) error {
	if c.token != "" {
		opts.Verifier = oneToken(c.token, c.user)
		opts.Bearer = &auth.RequireBearerTokenOptions{AllowMissingExpiration: true}
	}
	handler, err := mcpguard.NewHandler(server, opts)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(c.host, c.port))
	if err != nil {
		return errors.Join(err, handler.Close())
	}
	opts.Logger.Info("serving", "example", c.example, "url", "http://"+listener.Addr().String()+"/mcp")
	return handler.Serve(ctx, listener)
}

// oneToken signs in whoever sends the secret. For many users, verify the tokens
// of your identity provider here.
func oneToken(secret, user string) auth.TokenVerifier {
	return func(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		if subtle.ConstantTimeCompare([]byte(token), []byte(secret)) != 1 {
			return nil, auth.ErrInvalidToken
		}
		return &auth.TokenInfo{UserID: user}, nil
	}
}
