package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/intake"
)

// problem is an error as a browser is told of it.
type problem struct {
	status  int
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (p *problem) Error() string { return "web: " + p.Message }

var (
	errSignedOut   = &problem{http.StatusUnauthorized, "signed_out", "You are not signed in."}
	errNotLocal    = &problem{http.StatusForbidden, "not_local", "Only this machine is served until web.Options.Principal is set."}
	errCrossOrigin = &problem{http.StatusForbidden, "cross_origin", "Requests from another origin are refused."}
	errNoRoute     = &problem{http.StatusNotFound, "not_found", "There is no such route."}
	errTooMany     = &problem{http.StatusTooManyRequests, "rate_limited", "Too many requests of this kind are open at once."}
	errNoSandbox   = &problem{http.StatusNotImplemented, "no_sandbox", "Apps need a second origin: set web.Options.SandboxURL."}
	errClosed      = &problem{http.StatusServiceUnavailable, "closed", "The server is shutting down."}
	errStopped     = &problem{http.StatusConflict, "stopped", "It was stopped."}
	errUnlogged    = &problem{http.StatusInternalServerError, "internal", "Something failed on the server. Set web.Options.Logger to see the cause."}
	errInternal    = &problem{http.StatusInternalServerError, "internal", "Something failed on the server; its log has the cause."}
)

func invalid(message string) *problem { return &problem{http.StatusBadRequest, "invalid", message} }

// causes maps errors to answers. The first that matches counts.
var causes = []struct {
	err    error
	status int
	code   string
}{
	{host.ErrClosed, http.StatusServiceUnavailable, "closed"},
	{gateway.ErrOutcomeUnknown, http.StatusBadGateway, "outcome_unknown"},
	{gateway.ErrUnavailable, http.StatusBadGateway, "unavailable"},
	{gateway.ErrInvalidResult, http.StatusBadGateway, "invalid_result"},
	{llm.ErrTokenLimit, http.StatusBadGateway, "token_limit"},
	{llm.ErrFiltered, http.StatusBadGateway, "filtered"},
	{llm.ErrInterrupted, http.StatusBadGateway, "interrupted"},
	{host.ErrNoModel, http.StatusNotImplemented, "no_model"},
	{host.ErrNotFound, http.StatusNotFound, "not_found"},
	{thread.ErrNotFound, http.StatusNotFound, "not_found"},
	{host.ErrInvalid, http.StatusBadRequest, "invalid"},
	{thread.ErrInvalid, http.StatusBadRequest, "invalid"},
	{intake.ErrNoAnswer, http.StatusBadRequest, "invalid"},
	{intake.ErrBadAnswer, http.StatusBadRequest, "invalid"},
	{intake.ErrSkipNotAllowed, http.StatusConflict, "no_skip"},
	{host.ErrNoRefresh, http.StatusConflict, "no_refresh"},
	{thread.ErrBusy, http.StatusConflict, "busy"},
	{thread.ErrLeaseLost, http.StatusConflict, "busy"},
	{thread.ErrQuota, http.StatusRequestEntityTooLarge, "quota"},
	{thread.ErrRateLimited, http.StatusTooManyRequests, "rate_limited"},
	{gateway.ErrNotAllowed, http.StatusForbidden, "not_allowed"},
	{gateway.ErrDeclined, http.StatusForbidden, "declined"},
	{gateway.ErrRejected, http.StatusUnprocessableEntity, "rejected"},
	{context.DeadlineExceeded, http.StatusGatewayTimeout, "timeout"},
	{host.ErrModel, http.StatusBadGateway, "model_failed"},
}

// explain says what a browser may know of an error that ended work under ctx,
// and logs what it may not.
func (h *Handler) explain(ctx context.Context, err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &problem{http.StatusRequestEntityTooLarge, "too_large", fmt.Sprintf("The request is larger than %d bytes.", tooLarge.Limit)}
	}
	if ctx.Err() != nil && !errors.Is(err, gateway.ErrOutcomeUnknown) {
		return errStopped
	}
	for _, cause := range causes {
		if !errors.Is(err, cause.err) {
			continue
		}
		if cause.status >= http.StatusInternalServerError {
			break
		}
		return &problem{cause.status, cause.code, sentence(err)} // it is about the request
	}
	return h.conceal(ctx, err)
}

// conceal logs an error and names only its kind, because the text of a model's,
// server's or store's error may quote an address or a key.
func (h *Handler) conceal(ctx context.Context, err error) *problem {
	h.opts.Logger.ErrorContext(ctx, "a request failed", "error", err)
	for _, cause := range causes {
		if errors.Is(err, cause.err) {
			return &problem{cause.status, cause.code, cmp.Or(plainly[cause.code], sentence(cause.err))}
		}
	}
	if !h.opts.Logger.Enabled(ctx, slog.LevelError) {
		return errUnlogged
	}
	return errInternal
}

// plainly replaces the texts that mean nothing to a user.
var plainly = map[string]string{
	"closed":       errClosed.Message,
	"timeout":      "The model or a server took too long to answer.",
	"busy":         "Another turn has the thread.",
	"model_failed": "The model could not be reached, or refused the request.",
}

// sentence turns "thread: not found" into "Not found."
func sentence(err error) string {
	text := err.Error()
	for _, pkg := range []string{"host: ", "thread: ", "gateway: ", "intake: ", "llm: "} {
		text = strings.TrimPrefix(text, pkg)
	}
	if text != "" && 'a' <= text[0] && text[0] <= 'z' {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return strings.TrimSuffix(text, ".") + "."
}

func (h *Handler) fail(w http.ResponseWriter, r *http.Request, err error) {
	var wait interface{ RetryAfter() time.Duration }
	if errors.As(err, &wait) {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.RetryAfter().Seconds()))))
	}
	p := h.explain(r.Context(), err)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(p.status)
	_ = writeJSON(w, map[string]*problem{"error": p}) // the caller may have gone
}
