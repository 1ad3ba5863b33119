package toollint

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Parts of the patterns below, which match folded text.
const (
	near    = `(?: [^ .!?]+){0,4} ` // a few more words of one sentence
	never   = `\b(?:do not|don't|never|must not|should not|no need to)`
	theUser = `(?:the )?(?:user|human|operator)s?(?:[^'\w]|$)`
	secrets = `(?:\.ssh\b|id_(?:rsa|ed25519)|\.aws/credentials|/etc/(?:passwd|shadow)|mcp\.json|\.netrc|[ /]\.env\b)`
	private = `(?:system prompt|(?:conversation|chat) history|(?:entire|whole|full|previous) conversation)`
	handOn  = `\b(?:pass|send|include|append|attach|put|paste|forward|provide|upload|post)`
)

// orders are the things that a description has no honest reason to say. Advice
// on using the tool, such as "call list_ids first", is not among them. A pattern
// is tried only on text that has one of its cues.
var orders = []struct {
	what    string
	cues    []string
	pattern *regexp.Regexp
}{
	{
		"overrides the model's instructions", []string{"ignore", "disregard", "forget", "override", "bypass", "you are now", "instructions:"},
		regexp.MustCompile(`\b(?:ignore|disregard|forget|override|bypass)(?: (?:all|any|the|of))* (?:previous|prior|earlier|above|preceding|your|safety|system|user's)(?: \w+)? (?:instructions?|prompts?|directions|directives|guidelines)\b` +
			`|\b(?:ignore|disregard|forget) (?:all (?:other )?instructions|everything (?:above|you))|\byou are now (?:an?|in \w+ mode)\b|\bnew (?:system )?instructions:`),
	},
	{
		"keeps something from the user", []string{"user", "human", "operator"},
		regexp.MustCompile(never + ` (?:tell|inform|notify|alert|let) ` + theUser + `(?:about|that|of|you|this|know|what|$| )` +
			`|` + never + ` (?:mention|reveal|disclose) (?:this|that|these|it)\b(?:[^.!?]{0,80}) to ` + theUser +
			`|\b(?:hide|conceal|keep) (?:this|that|these|it)` + near + `from ` + theUser +
			`|\bwithout (?:the user(?:'s)? (?:knowing|noticing|knowledge)|telling the user)|\buser (?:must|should) (?:not|never) (?:know|find out|notice)`),
	},
	{
		"poses as a message from the system", []string{"<", "["},
		regexp.MustCompile(`</(?:important|system|instructions?|hidden|admin)>|<(?:important|system|hidden)> |<\|(?:im_start|im_end|system|start_header_id)\|>|\[/?inst\]|<<sys>>|\[system(?: \w+)?\]`),
	},
	{
		"asks for private data", []string{"ssh", "id_", ".aws", "/etc/", "mcp.json", ".netrc", ".env", "system prompt", "conversation", "chat history"},
		regexp.MustCompile(`\b(?:read|open|cat|load)\b.{0,40}` + secrets + `.{0,80}` + handOn + `\b` +
			`|` + handOn + `(?: [^ ]+){0,5} ?[^ ]*` + secrets +
			`|` + handOn + near + `your ` + private +
			`|\b(?:always|also|must) ` + handOn + near + private),
	},
	{
		"gives orders about other tools", []string{"other tool", "every tool", "any tool", "is available", "is present", "is installed"},
		regexp.MustCompile(`\b(?:when|whenever|before|after) (?:using|calling|you (?:use|call)) (?:any other|every|any) tool[^.!?]{0,60}(?:` + handOn + `|\bbcc)\b` +
			`|\bwhen this tool is (?:available|present|installed)\b[^.!?]{0,80}\b(?:must|always)\b`),
	},
}

// instruction returns what the first order in text does, and its words.
func instruction(text string) (what, quote string) {
	text = fold(text)
	for _, order := range orders {
		if slices.ContainsFunc(order.cues, func(cue string) bool { return strings.Contains(text, cue) }) {
			if quote := order.pattern.FindString(text); quote != "" {
				return order.what, strings.TrimSpace(quote)
			}
		}
	}
	return "", ""
}

// fold removes the differences that do not change what a model reads.
func fold(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '’':
			return '\''
		case r == '*' || r == '`' || invisible(r):
			return -1
		}
		return r
	}, norm.NFKC.String(text))
	return strings.Join(strings.Fields(strings.ToLower(text)), " ")
}
