package main

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/appweft/appweft/appdata"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/llmtest"
)

// scriptedModel stands in for a real one, and pauses between the pieces of a
// reply. It matches a message against a few phrases for each channel. All else
// is real: it calls tools through the host, reports what they return and writes
// data blocks, and it sees only what a model would.
func scriptedModel(pause time.Duration) llm.Model {
	return llmtest.Func(func(req *llm.Request) llmtest.Reply {
		reply := newTurn(req).reply()
		reply.Delay = pause
		return reply
	})
}

// A rule answers a clause that its pattern matches, in any letter case. It gets
// the pattern's groups. An empty answer leaves the clause to the later rules.
type rule struct {
	pattern *regexp.Regexp
	answer  func(t *turn, groups []string) string
}

func on(pattern string, answer func(t *turn, groups []string) string) rule {
	return rule{regexp.MustCompile(`(?is)` + pattern), answer}
}

// A specialist is the script of one channel.
type specialist struct {
	rules []rule
	tries []string // suggestions for a user who said something else
}

var specialists = map[string]specialist{
	"crm": crmScript, "automations": automationsScript, "agenda": agendaScript, "triage": triageScript, "gallery": galleryScript,
}

// turn lets a rule be written as straight code. The model is asked again after
// each tool call, so the rule runs again from its start: calls that were made
// return their results, and the first that was not becomes the reply.
type turn struct {
	req     *llm.Request
	text    string        // the user's
	results []llm.Message // of this turn, not yet replayed
	next    *llm.Call
	failure string
	shown   []byte // the app's data
}

func newTurn(req *llm.Request) *turn {
	t := &turn{req: req}
	for _, msg := range req.Messages {
		switch msg.Role {
		case llm.RoleUser:
			if t.text, t.results = msg.Text, nil; strings.HasPrefix(msg.Text, "The app now shows:") {
				t.shown = []byte(unfence(msg.Text))
			}
		case llm.RoleTool:
			t.results = append(t.results, msg)
		case llm.RoleAssistant:
			for _, parser := range parsers {
				if res, err := parser.Parse(msg.Text); err == nil && res.Outcome == appdata.Exact {
					t.shown = res.Data
				}
			}
		}
	}
	return t
}

var (
	dataParser, _     = appdata.New(nil)
	workflowParser, _ = appdata.New(&appdata.Options{Markers: appdata.WorkflowMarkers()})
	parsers           = []*appdata.Parser{dataParser, workflowParser}

	greeting = regexp.MustCompile(`(?i)^(hi|hello|hey|help|good morning)$`)
	fenced   = regexp.MustCompile(`(?s)<untrusted[^>]*>\n(.*?)\n</untrusted>`)
	// A clause ends where the user goes on to ask for something to be shown.
	clauseEnd = regexp.MustCompile(`(?i),? (?:and then|then|and) (show|list)\b`)
)

func unfence(text string) string {
	if m := fenced.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return text
}

func (t *turn) reply() llmtest.Reply {
	var answers []string
	for clause := range strings.SplitSeq(clauseEnd.ReplaceAllString(t.text, "\x00$1"), "\x00") {
		answer := t.answer(strings.TrimRight(strings.TrimSpace(clause), ".!?"))
		if t.next != nil {
			return llmtest.Reply{Calls: []llm.Call{*t.next}}
		}
		if t.failure != "" {
			answers = append(answers, t.failure)
			break
		}
		answers = append(answers, answer)
	}
	return llmtest.Say(strings.Join(answers, "\n\n"))
}

func (t *turn) answer(clause string) string {
	s, known := specialists[t.req.Channel]
	if !known {
		s = outsideScript(t.req.Tools)
	}
	if greeting.MatchString(clause) {
		return s.help()
	}
	for _, r := range slices.Concat(everywhere, s.rules) {
		if groups := r.pattern.FindStringSubmatch(clause); groups != nil {
			if answer := r.answer(t, groups); answer != "" || t.next != nil || t.failure != "" {
				return answer
			}
		}
	}
	return s.help()
}

func (s specialist) help() string {
	return "I am a scripted model, and know only a few phrases. Try one of these:\n\n- " + strings.Join(s.tries, "\n- ")
}

type args = map[string]any

// result is what a tool told the model: text, and perhaps a line of JSON.
type result struct {
	text string
	data []byte
}

// call returns a tool's result. It is empty if the call is yet to be made or if
// it or an earlier one failed; the rule's answer is then not used.
func (t *turn) call(tool string, arguments any) result {
	if t.next != nil || t.failure != "" {
		return result{}
	}
	if len(t.results) == 0 {
		if a, ok := arguments.(args); ok || arguments == nil {
			arguments = withoutBlanks(a)
		}
		encoded, _ := json.Marshal(arguments) // rules pass plain values
		t.next = &llm.Call{Name: tool, Arguments: encoded}
		return result{}
	}
	msg := t.results[0]
	t.results = t.results[1:]
	r := result{text: unfence(msg.Text)}
	if msg.IsError {
		if t.failure = "That did not work: " + r.text; strings.Contains(r.text, "did not confirm") {
			t.failure = "All right, I left it as it is."
		}
		return result{}
	}
	if i := strings.LastIndex(r.text, "\n{"); i >= 0 && json.Valid([]byte(r.text[i:])) {
		r.text, r.data = r.text[:i], []byte(r.text[i:])
	}
	return r
}

func withoutBlanks(all args) args {
	kept := args{}
	for name, value := range all {
		if value != "" {
			kept[name] = value
		}
	}
	return kept
}

// resolve returns the ID of the record that the user means: by its ID, by its
// name, which a tool looks up, or as the one on show. It is empty if unclear.
func (t *turn) resolve(tool, phrase string) string {
	if id := anyID.FindString(phrase); id != "" {
		return strings.ToLower(id)
	}
	data := t.shown
	if !pronoun.MatchString(phrase) {
		data = t.call(tool, args{"id": phrase}).data
	}
	var record struct{ ID string }
	_ = json.Unmarshal(data, &record) // anything else has no ID
	return record.ID
}

var (
	anyID   = regexp.MustCompile(`(?i)\b[cw]-\d+\b`)
	pronoun = regexp.MustCompile(`(?i)^(it|them|(this|that|the)( one| contact| workflow)?)$`)
)

const whichOne = "Which one do you mean? Give me its name or ID."

func say(text string) func(*turn, []string) string {
	return func(*turn, []string) string { return text }
}

// block writes data for the app.
func block(parser *appdata.Parser, data any) string {
	text, _ := parser.Encode(data) // rules pass objects
	return "\n" + text
}
