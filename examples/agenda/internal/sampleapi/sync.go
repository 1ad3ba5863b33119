package sampleapi

import (
	"encoding/json"
	"slices"
	"time"
)

// A preview lists the changes that would make a range of the calendar hold
// exactly the wanted posts. It is good until the workspace's posts change.
type preview struct {
	ID        string `json:"preview_id"`
	Create    []post `json:"create,omitempty"`
	Update    []post `json:"update,omitempty"`
	Cancel    []post `json:"cancel,omitempty"`
	Unchanged int    `json:"unchanged"`
	workspace *workspace
	revision  int
}

func (a *api) previewSync(r *request) (any, error) {
	var wanted struct {
		From, Before time.Time
		Posts        []post
	}
	if err := json.NewDecoder(r.Body).Decode(&wanted); err != nil {
		return nil, err
	}
	w := r.workspace
	pv := &preview{workspace: w, revision: w.revision}
	present := w.between(wanted.From, wanted.Before, scheduled)
	for n, p := range wanted.Posts {
		sameSlot := func(q post) bool { return q.Network == p.Network && q.ScheduledAt.Equal(p.ScheduledAt) }
		if slices.ContainsFunc(wanted.Posts[:n], sameSlot) {
			return nil, invalid("post %d has the network and time of an earlier one", n+1)
		}
		if !within(p.ScheduledAt, wanted.From, wanted.Before) {
			return nil, invalid("post %d is outside the range of dates", n+1)
		}
		i := slices.IndexFunc(present, func(q *post) bool { return sameSlot(*q) })
		switch err := w.check(p); {
		case i >= 0 && present[i].Text == p.Text:
			pv.Unchanged++
		case err != nil:
			return nil, invalid("post %d: %w", n+1, err)
		case i >= 0:
			p.ID, p.Status = present[i].ID, scheduled
			pv.Update = append(pv.Update, p)
		default:
			p.ID, p.Status = "", scheduled
			pv.Create = append(pv.Create, p)
		}
		if i >= 0 {
			present = slices.Delete(present, i, i+1)
		}
	}
	for _, p := range present {
		p := *p
		p.Status = cancelled
		pv.Cancel = append(pv.Cancel, p)
	}
	pv.ID = newID("preview", w.ID, w.revision, pv.Create, pv.Update, pv.Cancel)
	a.previews[pv.ID] = pv
	return pv, nil
}

func (a *api) findPreview(r *request) (*preview, error) {
	pv := a.previews[r.PathValue("id")]
	if pv == nil || !slices.Contains(r.account.workspaces, pv.workspace) {
		return nil, missing("preview", r.PathValue("id"))
	}
	return pv, nil
}

func (a *api) applySync(r *request) (any, error) {
	pv, err := a.findPreview(r)
	if err != nil {
		return nil, err
	}
	w := pv.workspace
	if pv.revision != w.revision {
		return nil, conflict("the calendar has changed since this preview; preview it again")
	}
	for _, change := range slices.Concat(pv.Update, pv.Cancel) {
		*w.posts[slices.IndexFunc(w.posts, func(p *post) bool { return p.ID == change.ID })] = change
	}
	for i, p := range pv.Create {
		pv.Create[i] = *w.add(p)
	}
	w.revision++
	return pv, nil
}
