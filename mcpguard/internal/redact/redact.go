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

// secretText matches a secret inside a string. What its groups capture is kept.
var secretText = regexp.MustCompile(strings.Join([]string{
	`(?i:\b(bearer\s+))[\w.~+/=-]{8,}`,
	`(?i:(authorization["']?\s*[:=]\s*["']?\w+\s+))[\w.~+/=-]+`,
	`(://[^/\s:@]*:)[^/\s]+(@)`,
	`(?i:((?:password|passwd|secret|token|api[_-]?key|signature)["']?\s*[:=]\s*))(?:"[^"]*"|'[^']*'|[^\s&"',;]+)`,
	`\beyJ[\w-]+\.[\w-]+\.[\w-]*`,
	`\b(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|xox[a-z]-|AKIA|AIza)[\w-]{16,}`,
	`-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*`,
}, "|"))

// Text masks the secrets that can be told by their shape or their label.
func Text(s string) string {
	return secretText.ReplaceAllString(s, "${1}${2}${3}${5}"+mask+"${4}")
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
