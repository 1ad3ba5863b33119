package mcpguard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// ListenAndServe is [Handler.Serve] on a TCP address, such as "localhost:8080".
func (h *Handler) ListenAndServe(ctx context.Context, address string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return errors.Join(fmt.Errorf("mcpguard: %w", err), h.Close())
	}
	return h.Serve(ctx, listener)
}

// Serve serves MCP at /mcp and the health report at /healthz until ctx ends,
// which is not an error, and then closes h and listener. For other paths, mount
// h and [Guard.Health] on a server of your own.
func (h *Handler) Serve(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	mux.Handle("/mcp", h)
	mux.Handle("GET /healthz", h.Health())
	// A WriteTimeout would cut streams short.
	server := &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(h.opts.Logger.Handler(), slog.LevelError),
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	select {
	case err := <-stopped:
		return errors.Join(fmt.Errorf("mcpguard: %w", err), h.Close(), server.Close())
	case <-ctx.Done():
	}
	err := h.Close() // first, because draining calls still need their connections
	// Only the last bytes of answers are left. Shutdown alone would also wait
	// for connections that have never sent a request.
	flush, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if server.Shutdown(flush) != nil {
		_ = server.Close() // its listener is closed already
	}
	if failed := <-stopped; !errors.Is(failed, http.ErrServerClosed) {
		return errors.Join(fmt.Errorf("mcpguard: %w", failed), err)
	}
	return err
}
