package host

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/thread"
)

// maxQuestions bounds a principal's open questions, so that a view which polls
// a destructive tool cannot bury its user.
const maxQuestions = 32

// questions are those that turns of this process are waiting on.
type questions struct {
	mu          sync.Mutex
	byPrincipal map[string][]*question // oldest first
}

type question struct {
	QuestionEvent
	thread string
	answer chan gateway.Answer // has room for the one answer
}

// Answer replies to a [QuestionEvent], from any goroutine of the process whose
// turn asked. It does not wait. After [ErrInvalid] the question is still open.
func (h *Host) Answer(principal, questionID string, answer gateway.Answer) error {
	found := h.questions.find(principal, func(q *question) bool { return q.ID == questionID })
	if len(found) == 1 {
		if err := errors.Join(h.checkSize("the answer", len(answer.Content)), found[0].Check(answer)); err != nil {
			return fmt.Errorf("%w: %w", ErrInvalid, err)
		}
		if h.questions.settle(principal, found[0], answer) {
			return nil
		}
	}
	return fmt.Errorf("%w: the question is not open", ErrNotFound)
}

func (qs *questions) find(principal string, match func(*question) bool) (found []*question) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	for _, q := range qs.byPrincipal[principal] {
		if match(q) {
			found = append(found, q)
		}
	}
	return found
}

func (qs *questions) add(principal string, q *question) bool {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if len(qs.byPrincipal[principal]) >= maxQuestions {
		return false
	}
	if qs.byPrincipal == nil {
		qs.byPrincipal = map[string][]*question{}
	}
	qs.byPrincipal[principal] = append(qs.byPrincipal[principal], q)
	return true
}

// settle closes a question, and reports whether this answer was its first.
func (qs *questions) settle(principal string, q *question, answer gateway.Answer) bool {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	open := qs.byPrincipal[principal]
	i := slices.Index(open, q)
	if i < 0 {
		return false
	}
	if qs.byPrincipal[principal] = slices.Delete(open, i, i+1); len(open) == 1 {
		delete(qs.byPrincipal, principal)
	}
	q.answer <- answer
	return true
}

func (t *turn) ask(ctx context.Context, asked gateway.Question) (gateway.Answer, error) {
	dismissed := gateway.Answer{Decision: gateway.Cancel}
	q := &question{QuestionEvent{rand.Text(), asked}, t.id, make(chan gateway.Answer, 1)}
	if !t.h.questions.add(t.principal, q) {
		return dismissed, fmt.Errorf("host: %d questions are open already", maxQuestions)
	}
	dismiss := func() { t.h.questions.settle(t.principal, q, dismissed) }
	defer dismiss()
	ctx, cancel := context.WithTimeout(ctx, t.h.opts.AnswerTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, dismiss)()

	t.emit(q.QuestionEvent)
	answer := <-q.answer
	if asked.Confirm && answer.Decision == gateway.Accept && answer.Remember {
		t.allow(thread.Tool{Server: asked.Server, Name: asked.Tool})
	}
	t.emit(AnswerEvent{q.ID, answer.Decision})
	return answer, t.ctx.Err()
}

// allow lets a tool run unconfirmed in this thread, calls that wait included.
func (t *turn) allow(tool thread.Tool) {
	t.updateSettings(func(s *thread.Settings) {
		if !slices.Contains(s.Allowed, tool) {
			s.Allowed = append(s.Allowed, tool)
		}
	})
	for _, q := range t.h.questions.find(t.principal, func(q *question) bool {
		return q.thread == t.id && q.Confirm && q.Server == tool.Server && q.Tool == tool.Name
	}) {
		t.h.questions.settle(t.principal, q, gateway.Answer{Decision: gateway.Accept})
	}
}
