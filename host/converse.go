package host

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/appweft/appweft/appdata"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/thread"
)

// conversation is a turn in which the model answers the user.
type conversation struct {
	*turn
	tools  toolbox
	req    llm.Request
	report TurnReport

	block    block // the latest that the model wrote in this turn
	toolData bool  // a tool has filled the app, and wins over any block
	partial  bool  // the app shows data that is not stored
}

// block is what a reply held for the app.
type block struct {
	appdata.Result
	err error
}

func (b block) absent() bool { return errors.Is(b.err, appdata.ErrNoData) }

// unmarked reports a bare object that fits the app, and may be mere prose.
func (b block) unmarked() bool { return b.err == nil && b.Outcome == appdata.Unmarked }

// reply is one answer of the model.
type reply struct {
	llm.Message // as it was written, block included
	visible     string
	block       block
}

func (t *turn) converse(text string) (err error) {
	if t.h.model == nil {
		return ErrNoModel
	}
	history, err := t.history()
	if err != nil {
		return err
	}
	if err := t.begin(history, text); err != nil {
		return err
	}
	c := &conversation{turn: t, block: block{err: appdata.ErrNoData}, tools: t.modelTools()}
	c.req = llm.Request{
		System:   t.app.SystemPrompt(t.thread.Params),
		Messages: t.prompt(history, c.tools, text),
		Tools:    c.tools.offered,
		Channel:  t.thread.Channel,
		App:      t.thread.App,
	}
	if hook := t.h.opts.OnTurnStart; hook != nil {
		t.ctx = hook(t.ctx, TurnReport{Channel: c.req.Channel, App: c.req.App})
	}
	start := time.Now()
	err = t.why(c.rounds())
	if c.partial {
		t.show("")
	}
	if t.h.opts.OnTurn != nil {
		c.report.Channel, c.report.App, c.report.Duration, c.report.Err = c.req.Channel, c.req.App, time.Since(start), err
		t.h.opts.OnTurn(t.ctx, c.report)
	}
	return err
}

// begin stores the user's message, after results for any calls that a dead
// process left open.
func (t *turn) begin(history []thread.Message, text string) error {
	stored, err := t.lease.Append(nil, append(openCalls(history), thread.Message{Role: thread.RoleUser, Text: text})...)
	if err != nil {
		return err
	}
	if t.thread = t.lease.Thread(); t.thread.Title == "" {
		title, _ := clip(strings.Join(strings.Fields(text[:min(len(text), 400)]), " "), 80)
		t.updateSettings(func(s *thread.Settings) { s.Title = cmp.Or(s.Title, title) })
	}
	for _, msg := range stored {
		t.emit(MessageEvent{msg})
	}
	return nil
}

func (c *conversation) rounds() error {
	for round := 0; ; round++ {
		c.req.DisableCalls = round == c.h.opts.MaxRounds
		r, err := c.generate(false)
		if err != nil {
			return errors.Join(err, c.abandon(r))
		}
		if !r.block.absent() && (!r.block.unmarked() || c.block.absent() || c.block.unmarked()) {
			c.block = r.block
		}
		if c.req.DisableCalls && len(c.req.Tools) > 0 {
			c.emit(WarningEvent{fmt.Sprintf("The assistant reached its limit of %d rounds of tool calls.", round)})
		}
		if len(r.Calls) == 0 || c.req.DisableCalls {
			return c.finish(r)
		}
		if err := c.callTools(r); err != nil {
			return err
		}
	}
}

// abandon keeps the text of a reply that was cut off. Its calls do not run, and
// its block, which a later one might have replaced, does not count.
func (c *conversation) abandon(r reply) error {
	if c.ctx.Err() == nil && !r.block.absent() {
		c.record(r.block, false)
	}
	if r.visible == "" {
		return nil
	}
	return c.store(nil, thread.Message{Role: thread.RoleAssistant, Text: r.visible, Incomplete: true})
}

// finish stores the model's last reply together with the data of its block.
func (c *conversation) finish(r reply) error {
	msg := thread.Message{Role: thread.RoleAssistant, Text: r.visible}
	c.record(c.block, false)
	if msg.Text == "" && len(r.Calls) == 0 && c.block.absent() && !c.toolData {
		c.emit(WarningEvent{"The assistant's reply was empty."})
	}
	if !c.takesBlocks() || c.block.absent() {
		return c.store(nil, msg)
	}
	switch {
	case c.block.err != nil:
		// If no better block comes, the first fault stands.
		if better := c.askAgain(r, c.app.Schema.Correction(c.block.err)); better.err == nil {
			c.block = better
		}
	case c.block.unmarked() && c.thread.Data != nil:
		// An example in the text must not replace what the user is looking at.
		if c.block = c.askAgain(r, fmt.Sprintf(unmarkedQuestion, c.app.Markers.Open, c.app.Markers.Close)); c.block.err != nil || c.block.unmarked() {
			return cmp.Or(c.store(nil, msg), c.ctx.Err())
		}
	}
	if c.block.err != nil {
		msg.Problem, _ = clip("The reply's data could not be used: "+c.block.err.Error(), 1000)
		if err := c.store(nil, msg); err != nil {
			return err
		}
		c.partial = false
		c.show(msg.Problem)
		return c.ctx.Err()
	}
	err := c.store(&thread.Data{Value: c.block.Data, Origin: thread.OriginModel}, msg)
	c.partial = c.partial && err != nil
	return err
}

func (c *conversation) takesBlocks() bool { return c.app.Schema != nil && !c.toolData }

const unmarkedQuestion = "Your reply held JSON but no block, so the app is unchanged. If that JSON was meant to replace the app's data, " +
	"send it again between %s and %s. Otherwise answer only: no."

// askAgain makes the turn's one corrective request, unseen by the user.
func (c *conversation) askAgain(last reply, request string) block {
	if last.Text != "" {
		c.req.Messages = append(c.req.Messages, llm.Message{Role: llm.RoleAssistant, Text: last.Text})
	}
	c.req.Messages = append(c.req.Messages, llm.Message{Role: llm.RoleUser, Text: request})
	c.req.DisableCalls = true
	r, err := c.generate(true)
	if err != nil {
		c.h.opts.Logger.WarnContext(c.ctx, "asking the model for a correction", "channel", c.req.Channel, "error", err)
		return block{err: err}
	}
	c.record(r.block, true)
	return r.block
}

func (c *conversation) record(b block, correction bool) {
	if c.app.Schema == nil {
		return
	}
	c.h.tally.Record(c.req.Channel, b.Result, b.err)
	if c.h.opts.OnParse != nil {
		c.h.opts.OnParse(c.ctx, ParseReport{c.req.Channel, c.req.App, b.Outcome, b.Repairs, correction, b.err})
	}
}
