package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/internal/principal"
)

const (
	pageSize       = 100 // messages
	maxTitleLength = 200
)

// request is a call of the API by a known principal.
type request struct {
	*http.Request
	w       http.ResponseWriter
	ctx     context.Context
	who, id string
}

// endpoint returns what to answer as JSON, or nil if it has answered.
type endpoint func(*request) (any, error)

// done is the answer of an endpoint that has nothing to say.
type done struct{}

func (h *Handler) routes() *http.ServeMux {
	mux := http.NewServeMux()
	for pattern, serve := range map[string]endpoint{
		"/api/":                          func(*request) (any, error) { return nil, errNoRoute },
		"GET /api/channels":              h.channels,
		"GET /api/threads":               h.list,
		"POST /api/threads":              withBody(h, h.create),
		"POST /api/open":                 withBody(h, h.open),
		"GET /api/export":                h.export,
		"POST /api/import":               h.importThreads,
		"POST /api/questions/{id}":       withBody(h, h.answer),
		"GET /api/threads/{id}":          h.get,
		"PATCH /api/threads/{id}":        withBody(h, h.update),
		"DELETE /api/threads/{id}":       h.delete,
		"GET /api/threads/{id}/events":   h.stream,
		"GET /api/threads/{id}/messages": h.messages,
		"GET /api/threads/{id}/view":     h.view,
		"GET /api/threads/{id}/resource": h.resource,

		"POST /api/threads/{id}/messages": withBody(h, h.send),
		"POST /api/threads/{id}/skip":     h.turnOf(h.host.Skip),
		"POST /api/threads/{id}/start":    h.turnOf(h.host.Start),
		"POST /api/threads/{id}/refresh":  h.turnOf(h.host.Refresh),
		"POST /api/threads/{id}/actions":  withBody(h, h.act),
		"POST /api/threads/{id}/stop":     h.stop,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			answer, err := serve(&request{r, w, r.Context(), principal.From(r.Context()), r.PathValue("id")})
			if err == nil && answer != nil {
				w.Header().Set("Content-Type", "application/json")
				err = writeJSON(w, answer)
			}
			if err != nil && r.Context().Err() == nil {
				h.fail(w, r, err)
			}
		})
	}
	return mux
}

// writeJSON writes one line, or nothing if v cannot be encoded.
func writeJSON(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}

// withBody gives an endpoint the request's JSON. A field that it does not know
// is refused, because a misspelt one would otherwise do nothing.
func withBody[T any](h *Handler, serve func(*request, T) (any, error)) endpoint {
	return func(r *request) (any, error) {
		text, err := io.ReadAll(http.MaxBytesReader(r.w, r.Body, int64(h.opts.MaxBodyBytes)))
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return nil, err
		}
		var body T
		dec := json.NewDecoder(bytes.NewReader(text))
		dec.DisallowUnknownFields()
		if err = cmp.Or(err, dec.Decode(&body)); err != nil {
			return nil, invalid(fmt.Sprintf("The request is not the JSON that this route takes: %.200s.", err))
		}
		if len(bytes.TrimSpace(text[dec.InputOffset():])) > 0 {
			return nil, invalid("The request goes on after its JSON.")
		}
		return serve(r, body)
	}
}

// label is what users may know of a channel or an app: no prompts and no tools.
type label struct {
	ID          string  `json:"id"`
	Name        string  `json:"name"`
	Icon        string  `json:"icon"`
	Description string  `json:"description,omitempty"`
	Category    string  `json:"category,omitempty"`
	DefaultApp  string  `json:"defaultApp,omitempty"`
	Apps        []label `json:"apps,omitempty"`
}

func (h *Handler) channels(r *request) (any, error) {
	labels := []label{}
	for _, group := range h.host.Channels(r.who) {
		for _, c := range group.Channels {
			l := label{c.ID, c.Name, c.Icon, c.Description, group.Category, c.DefaultApp, nil}
			for _, app := range c.Apps {
				l.Apps = append(l.Apps, label{ID: app.ID, Name: app.Name, Icon: app.Icon, Description: app.Description})
			}
			labels = append(labels, l)
		}
	}
	return labels, nil
}

func (h *Handler) list(r *request) (any, error) {
	query := r.URL.Query()
	archived, err := strconv.ParseBool(cmp.Or(query.Get("archived"), "false"))
	if err != nil {
		return nil, invalid("The parameter archived must be true or false.")
	}
	threads, err := h.host.Threads().List(r.ctx, r.who, thread.Filter{Channel: query.Get("channel"), App: query.Get("app"), Archived: archived})
	return append([]*thread.Thread{}, threads...), err
}

func (h *Handler) create(r *request, target host.Target) (any, error) {
	return h.host.Create(r.ctx, r.who, target)
}

func (h *Handler) open(r *request, target host.Target) (any, error) {
	return h.host.Open(r.ctx, r.who, target)
}

func (h *Handler) answer(r *request, answer gateway.Answer) (any, error) {
	return done{}, h.host.Answer(r.who, r.id, answer)
}

// snapshot is a thread as it stands, with the latest of its messages.
type snapshot struct {
	*host.State
	Messages []message `json:"messages"`
	// Busy reports a turn that this Handler runs; Draft and Partial are its work so far.
	Busy    bool            `json:"busy"`
	Draft   *text           `json:"draft,omitempty"`
	Partial *host.DataEvent `json:"partial,omitempty"`
}

func (h *Handler) get(r *request) (any, error) {
	return h.snapshot(r, h.hub.progress(r.key()))
}

// snapshot joins what is stored to the progress that was noted just before.
func (h *Handler) snapshot(r *request, p progress) (*snapshot, error) {
	state, err := h.host.State(r.ctx, r.who, r.id)
	if err != nil {
		return nil, err
	}
	s := &snapshot{State: state, Busy: p.busy > 0, Partial: p.partial}
	if p.draft != "" && p.next >= state.Thread.Length {
		s.Draft = &text{p.draft, renderMarkdown(p.draft)}
	}
	s.Messages, err = h.messagesBefore(r.ctx, state.Thread, state.Thread.Length)
	return s, err
}

func (h *Handler) messages(r *request) (any, error) {
	before, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("before"), strconv.Itoa(math.MaxInt)))
	if err != nil || before < 0 {
		return nil, invalid("The parameter before must be the index of a message.")
	}
	t, err := h.host.Threads().Get(r.ctx, r.who, r.id)
	if err != nil {
		return nil, err
	}
	return h.messagesBefore(r.ctx, t, min(before, t.Length))
}

func (h *Handler) messagesBefore(ctx context.Context, t *thread.Thread, end int) ([]message, error) {
	stored, err := h.host.Threads().Messages(ctx, t, end-pageSize, end)
	messages := make([]message, len(stored))
	for i, msg := range stored {
		messages[i] = present(msg)
	}
	return messages, err
}

type changes struct {
	Title    *string `json:"title"`
	Archived *bool   `json:"archived"`
}

func (h *Handler) update(r *request, c changes) (any, error) {
	threads := h.host.Threads()
	var err error
	if c.Title != nil {
		title := strings.Join(strings.Fields(*c.Title), " ")
		if utf8.RuneCountInString(title) > maxTitleLength {
			return nil, invalid(fmt.Sprintf("The title is longer than %d characters.", maxTitleLength))
		}
		err = threads.Update(r.ctx, r.who, r.id, func(s *thread.Settings) { s.Title = title })
	}
	switch {
	case err != nil || c.Archived == nil:
	case *c.Archived:
		err = threads.Archive(r.ctx, r.who, r.id)
	default:
		err = threads.Restore(r.ctx, r.who, r.id)
	}
	if err != nil {
		return nil, err
	}
	t, err := threads.Get(r.ctx, r.who, r.id)
	if err == nil {
		t.Data = nil
	}
	return t, err
}

func (h *Handler) delete(r *request) (any, error) {
	if err := h.host.Threads().Delete(r.ctx, r.who, r.id); err != nil {
		return nil, err
	}
	if f := h.hub.find(r.key()); f != nil {
		f.resync() // each stream finds the thread gone, and says so
		f.stop()
	}
	return done{}, nil
}

func (h *Handler) view(r *request) (any, error) {
	view, err := h.host.View(r.ctx, r.who, r.id)
	if err != nil {
		return nil, err
	}
	view.CSP = allowedOrigins(view.CSP)
	sandbox, err := h.sandboxFor(r.sent(), view.CSP)
	return struct {
		*host.View
		Sandbox string `json:"sandbox"`
	}{view, sandbox}, err
}

func (h *Handler) resource(r *request) (any, error) {
	return h.host.ReadResource(r.ctx, r.who, r.id, r.URL.Query().Get("uri"))
}

func (h *Handler) export(r *request) (any, error) {
	file := &download{w: r.w}
	err := h.host.Threads().Export(r.ctx, file, r.who, r.URL.Query()["id"]...)
	switch {
	case err == nil:
		file.begin() // there may be no threads
	case file.begun:
		_ = h.explain(r.ctx, err)   // for the log
		panic(http.ErrAbortHandler) // half a file must not pass for a whole one
	}
	return nil, err
}

// download holds its headers back until there is something to write, so that an
// early error is not saved as a file.
type download struct {
	w     http.ResponseWriter
	begun bool
}

func (d *download) begin() {
	d.begun = true
	d.w.Header().Set("Content-Type", "application/jsonl")
	d.w.Header().Set("Content-Disposition", `attachment; filename="threads.jsonl"`)
}

func (d *download) Write(p []byte) (int, error) {
	d.begin()
	return d.w.Write(p)
}

func (h *Handler) importThreads(r *request) (any, error) {
	// An import is held in memory, so a principal makes one at a time.
	_, leave, err := h.hub.join(r.key(), imports, 1)
	if err != nil {
		return nil, err
	}
	defer leave()
	return h.host.Threads().Import(r.ctx, http.MaxBytesReader(r.w, r.Body, int64(h.opts.MaxImportBytes)), r.who)
}

func (r *request) key() key { return key{r.who, r.id} }

func (r *request) sent() *http.Request { return r.ctx.Value(sentKey{}).(*http.Request) }
