package channel

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/appweft/appweft/channel/internal/source"
	"github.com/appweft/appweft/channel/internal/toolname"
	"github.com/appweft/appweft/internal/finding"
)

// Finding is one problem: its Severity ("error" or "warning"), Rule, Subject
// (the field, such as apps[1].file), File, Line, Column, Message and Fix.
type Finding = finding.Finding

// Findings is every problem that a lint found. Its method HasErrors reports
// whether any is an error.
type Findings = finding.List

// Lint reports every problem of the manifests in fsys, by file and position.
// [Load] succeeds exactly when none is an error.
func Lint(fsys fs.FS, opts *Options) Findings {
	return findingsOf(Load(fsys, opts))
}

// Lint reports every problem of a channel built in Go. [New] accepts the channel
// exactly when none is an error.
func (c *Channel) Lint(opts *Options) Findings {
	return findingsOf(New([]Channel{*c}, opts))
}

func findingsOf(r *Registry, err error) Findings {
	if invalid, ok := errors.AsType[*LintError](err); ok {
		return invalid.Findings
	}
	if err != nil {
		return Findings{{Severity: finding.Error, Rule: "bad-options", Message: err.Error()}}
	}
	return r.Warnings()
}

// maxFindings bounds what one channel reports, and the work that it can cause.
const maxFindings = 500

// checker lints one channel and resolves its apps.
type checker struct {
	*run
	channel  *Channel
	doc      *source.Document // nil for a Go value
	dir      *directory       // nil for a Go value without files
	folder   string
	viewDirs []string
	findings Findings
}

func (c *checker) fail(rule, at, message, fix string) {
	c.add(Finding{Severity: finding.Error, Rule: rule, Subject: at, Message: message, Fix: fix})
}

func (c *checker) warn(rule, at, message, fix string) {
	c.add(Finding{Severity: finding.Warning, Rule: rule, Subject: at, Message: message, Fix: fix})
}

func (c *checker) add(f Finding) {
	if len(c.findings) >= maxFindings && (!f.IsError() || c.findings.HasErrors()) {
		return
	}
	// A value that could not be decoded is not also missing.
	if slices.ContainsFunc(c.findings, func(earlier Finding) bool {
		rest, ok := strings.CutPrefix(f.Subject, earlier.Subject)
		return ok && earlier.Rule == "wrong-type" && (rest == "" || earlier.Subject == "" || rest[0] == '.' || rest[0] == '[')
	}) {
		return
	}
	c.doc.Locate(&f)
	if c.doc == nil {
		f.Subject = cmp.Or(c.channel.ID, "channel") + ": " + f.Subject
	}
	c.findings = append(c.findings, f)
}

func index(list string, i int) string { return list + "[" + strconv.Itoa(i) + "]" }

func (c *checker) check() *entry {
	ch := c.channel
	c.checkLabels("", ch.ID, ch.Name, ch.Icon)
	c.require("category", ch.Category, "the sidebar heading")
	c.require("description", ch.Description, "a line that says what the channel is for")
	c.checkRollout()
	c.checkDirs()
	c.checkToolLists()
	prompt := c.checkPrompt()

	e := &entry{channel: ch, apps: make(map[string]*Resolved, len(ch.Apps))}
	ids := make([]string, 0, len(ch.Apps))
	for i := range ch.Apps {
		app, at := &ch.Apps[i], index("apps", i)
		if app.ID != "" && e.apps[app.ID] != nil {
			c.fail("duplicate-id", at+".id", fmt.Sprintf("an earlier app has the id %q", app.ID), "give each app its own id")
		}
		e.apps[app.ID], ids = c.resolve(at, app, prompt), append(ids, app.ID)
	}
	if len(ids) == 0 {
		c.fail("missing-field", "apps", "the channel has no apps", "list at least one")
	}
	if c.require("defaultApp", ch.DefaultApp, "the id of the app that opens first") && e.apps[ch.DefaultApp] == nil && len(ids) > 0 {
		c.fail("unknown-default-app", "defaultApp", fmt.Sprintf("no app has the id %q", ch.DefaultApp), c.suggest(ch.DefaultApp, ids))
	}
	for i, app := range ch.Apps {
		if app.Opens != "" && e.apps[app.Opens] == nil {
			c.fail("unknown-app", index("apps", i)+".opens", fmt.Sprintf("no app has the id %q", app.Opens), c.suggest(app.Opens, ids))
		}
	}
	return e
}

func (c *checker) suggest(name string, choices []string) string {
	if len(c.findings) >= maxFindings {
		return "correct the name"
	}
	return source.Suggest(name, choices)
}

func duplicateChannel(first *Channel) Finding {
	return Finding{
		Severity: finding.Error, Rule: "duplicate-id", Subject: "id",
		Message: fmt.Sprintf("%s already has the id %q", cmp.Or(first.Source, "another channel"), first.ID),
		Fix:     "give each channel its own id",
	}
}

// require reports a blank value, and returns whether there is one.
func (c *checker) require(at, value, what string) bool {
	if blank(value) {
		c.fail("missing-field", at, "the field is required", "set it to "+what)
	}
	return !blank(value)
}

// oneOf reports a value that is set and is not among choices.
func (c *checker) oneOf(rule, at, value, what string, choices []string) bool {
	ok := value == "" || slices.Contains(choices, value)
	if !ok {
		c.fail(rule, at, fmt.Sprintf("%q is not %s", value, what), c.suggest(value, choices))
	}
	return ok
}

var idPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// checkLabels checks the fields that channels and apps share.
func (c *checker) checkLabels(prefix, id, name, icon string) {
	if c.require(prefix+"id", id, "a short name such as \"contacts\"") && !idPattern.MatchString(id) {
		c.fail("bad-value", prefix+"id", fmt.Sprintf("%q cannot be an id", id),
			"use up to 64 ASCII letters, digits, dots, hyphens and underscores, beginning with a letter or digit")
	}
	c.require(prefix+"name", name, "the title that users see")
	if c.require(prefix+"icon", icon, "one emoji") && !isEmoji(icon) {
		c.warn("icon", prefix+"icon", fmt.Sprintf("%q is not one emoji", icon), "use a single emoji, such as 📋")
	}
}

func isEmoji(s string) bool {
	if uniseg.GraphemeClusterCount(s) != 1 {
		return false
	}
	first, size := utf8.DecodeRuneInString(s)
	if unicode.Is(unicode.Regional_Indicator, first) {
		return len(s) == 2*size // a flag
	}
	// A keycap, or a pictograph: only those join another across U+200D.
	return strings.HasSuffix(s, "\u20e3") || uniseg.GraphemeClusterCount(s[:size]+"\u200d😀") == 1
}

func (c *checker) checkRollout() {
	r := c.channel.Rollout
	if r == nil {
		return
	}
	if r.Percent != nil && !(*r.Percent >= 0 && *r.Percent <= 100) {
		c.fail("bad-value", "rollout.percent", fmt.Sprintf("%v is not a percentage", *r.Percent), "use a number from 0 to 100")
	}
	// A blank flag would admit everyone, and a blank principal whoever has not signed in.
	if c.doc != nil && c.doc.Has("rollout.flag") && blank(r.Flag) {
		c.fail("bad-value", "rollout.flag", "the flag has no name", "name it, or remove the key")
	}
	if i := slices.IndexFunc(r.Allow, blank); i >= 0 {
		c.fail("bad-value", index("rollout.allow", i), "the principal is blank", "name one, or remove the entry")
	}
}

// checkPrompt returns the channel's prompt.
func (c *checker) checkPrompt() string {
	ch, at := c.channel, "systemPrompt"
	switch {
	case ch.Prompt != nil && ch.SystemPrompt != "":
		c.fail("conflict", at, "both systemPrompt and prompt are set", "keep one of them")
	case ch.Prompt != nil:
		at = "prompt"
		c.checkSections(ch.Prompt)
	case c.require(at, ch.SystemPrompt, "the channel's prompt, or give a structured prompt"):
		c.checkPromptText(ch.SystemPrompt)
	}
	text := ch.promptText()
	c.checkBudget(at, "the channel prompt", c.count(text), c.opts.MaxChannelTokens)
	return text
}

func (c *checker) checkSections(p *Prompt) {
	for _, s := range sections {
		if blank(s.text(p)) && (s.key != "routing" || len(c.channel.Servers) > 0) {
			c.warn("missing-section", "prompt."+s.key, fmt.Sprintf("the prompt has no %s section", strings.ToLower(s.heading)), "fill it in")
		}
	}
	for i, route := range p.Routing {
		at := index("prompt.routing", i)
		c.oneOf("bad-value", at+".intent", route.Intent, "an intent", toolname.Intents)
		if c.require(at+".tool", route.Tool, "the name of a tool") {
			c.checkRoute(at+".tool", route.Tool)
		}
	}
	if len(p.Routing) > 0 && len(c.channel.Servers) == 0 {
		c.warnOfNoServers("prompt.routing")
	}
}

func (c *checker) warnOfNoServers(at string) {
	c.warn("no-servers", at, "the prompt routes to tools, but the channel names no servers and so has none", "list them in servers")
}

func (c *checker) checkPromptText(text string) {
	lower := strings.ToLower(text)
	var missing []string
	for _, s := range sections {
		if !slices.ContainsFunc(s.cues, func(cue string) bool { return strings.Contains(lower, cue) }) {
			missing = append(missing, strings.ToLower(s.heading))
		}
	}
	if missing != nil {
		c.warn("missing-section", "systemPrompt", "the prompt seems to lack these sections: "+strings.Join(missing, ", "),
			"add them under those headings, or give a structured prompt, which has defaults")
	}
	c.checkRoutedTools("systemPrompt", text)
	if len(c.channel.Servers) == 0 && len(routedTools(text)) > 0 {
		c.warnOfNoServers("systemPrompt")
	}
}

func (c *checker) checkBudget(at, what string, count, budget int) {
	if budget >= 0 && count > budget {
		c.warn("over-budget", at, fmt.Sprintf("%s has %d tokens, over the budget of %d", what, count, budget), "shorten it")
	}
}
