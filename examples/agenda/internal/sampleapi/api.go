// Package sampleapi stands in for somebody else's scheduling service. It keeps
// everything in memory, and gives each user their own copy of the sample data.
// A server for a real service has no need of it.
package sampleapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/appweft/appweft/upstream/upstreamtest"
)

// Guest is the one user who is a member of no workspace.
const Guest = "guest"

const pageSize = 100

type api struct {
	mu       sync.Mutex
	accounts map[string]*account
	previews map[string]*preview
}

// Start runs the service on a free loopback port. Close it when done.
func Start() (*upstreamtest.Server, error) {
	server, err := upstreamtest.New(nil)
	if err != nil {
		return nil, err
	}
	a := &api{accounts: map[string]*account{}, previews: map[string]*preview{}}
	for pattern, handle := range map[string]handler{
		"GET /account":                          func(r *request) (any, error) { return r.account, nil },
		"GET /workspaces":                       func(r *request) (any, error) { return r.account.workspaces, nil },
		"GET /workspaces/{workspace}/networks":  listConnections,
		"GET /workspaces/{workspace}/posts":     listPosts,
		"POST /workspaces/{workspace}/posts":    schedulePost,
		"POST /workspaces/{workspace}/previews": a.previewSync,
		"GET /previews/{id}":                    func(r *request) (any, error) { return a.findPreview(r) },
		"POST /previews/{id}/apply":             a.applySync,
		"GET /posts/{id}":                       func(r *request) (any, error) { return findPost(r) },
		"POST /posts/{id}/publish":              publishPost,
	} {
		server.Handle(pattern, a.serve(handle))
	}
	return server, nil
}

type handler func(*request) (any, error)

type request struct {
	*http.Request
	account   *account
	workspace *workspace // if the path names one
}

func (a *api) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		status := http.StatusOK
		body, err := a.dispatch(r, handle)
		if err != nil {
			status, body = http.StatusBadRequest, map[string]string{"error": err.Error()}
		}
		if refused, ok := errors.AsType[refusal](err); ok {
			status = refused.status
		}
		upstreamtest.WriteJSON(w, status, body)
	}
}

func (a *api) dispatch(r *http.Request, handle handler) (any, error) {
	user := upstreamtest.Principal(r)
	if a.accounts[user] == nil {
		a.accounts[user] = newAccount(user)
	}
	req := &request{Request: r, account: a.accounts[user]}
	id := r.PathValue("workspace")
	for _, w := range req.account.workspaces {
		if w.ID == id {
			req.workspace = w
		}
	}
	if id != "" && req.workspace == nil {
		return nil, missing("workspace", id)
	}
	return handle(req)
}

type refusal struct {
	error
	status int
}

func invalid(format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), http.StatusUnprocessableEntity}
}

func conflict(format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), http.StatusConflict}
}

func missing(kind, id string) error {
	return refusal{fmt.Errorf("this user has no %s %q", kind, id), http.StatusNotFound}
}

func listConnections(r *request) (any, error) {
	if role := r.workspace.Role; role != "owner" && role != "admin" {
		return nil, refusal{errors.New("only an owner or admin may see connections"), http.StatusForbidden}
	}
	return r.workspace.connections, nil
}

func listPosts(r *request) (any, error) {
	// What is missing or unreadable is zero, and so no bound.
	from, _ := time.Parse(time.RFC3339, r.FormValue("from"))
	before, _ := time.Parse(time.RFC3339, r.FormValue("before"))
	offset, _ := strconv.ParseUint(r.FormValue("offset"), 10, 24)
	posts := r.workspace.between(from, before, r.FormValue("status"))
	rest := posts[min(int(offset), len(posts)):]
	return map[string]any{"posts": rest[:min(pageSize, len(rest))], "total": len(posts)}, nil
}

func schedulePost(r *request) (any, error) {
	var p post
	if err := json.NewDecoder(r.Body).Decode(&p); err != nil {
		return nil, err
	}
	if err := r.workspace.check(p); err != nil {
		return nil, err
	}
	p.Status = scheduled
	return r.workspace.add(p), nil
}

// findPost also sets the request's workspace.
func findPost(r *request) (*post, error) {
	for _, w := range r.account.workspaces {
		for _, p := range w.posts {
			if p.ID == r.PathValue("id") {
				r.workspace = w
				return p, nil
			}
		}
	}
	return nil, missing("post", r.PathValue("id"))
}

func publishPost(r *request) (any, error) {
	p, err := findPost(r)
	if err != nil {
		return nil, err
	}
	if p.Status == published || p.Status == cancelled {
		return nil, conflict("%s is already %s", p.ID, p.Status)
	}
	if err := r.workspace.checkNetwork(p.Network); err != nil {
		return nil, err
	}
	p.Status, p.ScheduledAt = published, time.Now().UTC().Truncate(time.Second)
	r.workspace.revision++
	return p, nil
}
