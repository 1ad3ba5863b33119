// Package redact makes a tool call's arguments fit to be recorded or shown.
package redact

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const mask = "[redacted]"

// A name is secret if it contains one of secretParts, ignoring case and
// punctuation, or if its last word is one of secretWords. The second list
// holds what would match too much otherwise: "shipping" contains "pin".
var (
	secretParts = []string{
		"password", "passwd", "passphrase", "passcode", "secret", "credential", "authorization", "cookie",
		"apikey", "privatekey", "accesskey", "signingkey", "encryptionkey", "licensekey", "sshkey",
		"accesstoken", "refreshtoken", "authtoken", "apitoken", "idtoken", "sessiontoken",
		"cardnumber", "creditcard", "connectionstring",
	}
	secretWords = []string{"token", "auth", "pass", "pwd", "pin", "otp", "cvv", "cvc", "ssn", "jwt", "bearer", "dsn"}
)

// A shape matches a secret inside a string, and captures what is kept before
// and after it. Matching is slow, so it is tried only on text with one of its clues.
type shape struct {
	clues []string // in lower case
	*regexp.Regexp
}

func newShape(clues, pattern string) shape {
	return shape{strings.Fields(clues), regexp.MustCompile(pattern)}
}

// Labels come last: the word after one may be only the scheme of a credential.
var shapes = []shape{
	newShape("-----begin", `(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`),
	newShape("eyj", `\beyJ[\w-]+\.[\w-]+\.[\w-]*`),
	newShape("sk- k_live_ k_test_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox akia aiza",
		`\b(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza)[\w-]{16,}`),
	newShape("://", `(://[^/\s:@]*:)[^/\s]+(@)`),
	newShape("bearer", `(?i)\b(bearer\s+)[\w.~+/=-]{8,}`),
	newShape("authorization", `(?i)(authorization["']?\s*[:=]\s*["']?\w+\s+)[\w.~+/=-]+`),
	newShape("passw secret token apikey api_key api-key signature",
		`(?i)((?:password|passwd|secret|token|api[_-]?key|signature)["']?\s*[:=]\s*)(?:"[^"]*"|'[^']*'|[^\s&"',;]+)`),
}

// Text masks the secrets that can be told by their shape or their label.
func Text(s string) string {
	lower := strings.ToLower(s)
	for _, shape := range shapes {
		if slices.ContainsFunc(shape.clues, func(clue string) bool { return strings.Contains(lower, clue) }) {
			s = shape.ReplaceAllString(s, "${1}"+mask+"${2}")
		}
	}
	return s
}

// Arguments returns raw as compact JSON of at most limit bytes, with secrets
// masked and numbers exactly as written. Extra names more secret members.
// When the whole is too long the largest members give way first, so that
// padding cannot crowd out the ones that say what the call did.
func Arguments(raw json.RawMessage, extra []string, limit int) json.RawMessage {
	if len(raw) == 0 {
		return json.RawMessage("{}")
	}
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.UseNumber()
	var value any
	if dec.Decode(&value) != nil {
		return encode(omitted(len(raw)))
	}
	value = redactor{extra, limit}.walk(value)
	out := encode(value)
	members, _ := value.(map[string]any)
	for allowed := limit / 2; len(out) > limit && members != nil && allowed >= 64; allowed /= 4 {
		for name, member := range members {
			if size := len(encode(member)); size > allowed {
				members[name] = omitted(size)
			}
		}
		out = encode(members)
	}
	if len(out) > limit {
		return encode(omitted(len(raw)))
	}
	return out
}

type redactor struct {
	extra []string
	limit int
}

func (r redactor) walk(value any) any {
	switch v := value.(type) {
	case string:
		if len(v) > r.limit {
			return omitted(len(v))
		}
		return Text(v)
	case []any:
		for i := range v {
			v[i] = r.walk(v[i])
		}
	case map[string]any:
		// Headers and variables often come as {"name": ..., "value": ...}.
		name, _ := v["name"].(string)
		key, _ := v["key"].(string)
		for member := range v {
			if r.secret(member) || member == "value" && (r.secret(name) || r.secret(key)) {
				v[member] = mask
			} else {
				v[member] = r.walk(v[member])
			}
		}
	}
	return value
}

func (r redactor) secret(name string) bool {
	plain := squash(name)
	return slices.Contains(secretWords, lastWord(name)) ||
		slices.ContainsFunc(secretParts, func(part string) bool { return strings.Contains(plain, part) }) ||
		slices.ContainsFunc(r.extra, func(extra string) bool { return squash(extra) == plain })
}

// squash drops case and punctuation.
func squash(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// lastWord understands snake, kebab and camel case.
func lastWord(name string) string {
	start, previous := 0, ' '
	for i, r := range name {
		if unicode.IsLetter(r) && !unicode.IsLetter(previous) || unicode.IsUpper(r) && unicode.IsLower(previous) {
			start = i
		}
		previous = r
	}
	return squash(name[start:])
}

func omitted(size int) string { return fmt.Sprintf("[%d bytes omitted]", size) }

func encode(value any) json.RawMessage {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(value) // what was decoded from JSON always encodes
	return bytes.TrimSpace(buf.Bytes())
}
