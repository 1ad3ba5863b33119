package mcpapp

import (
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A credential is the shape of a well-known secret. Each pattern opens with a
// literal, which lets the search skip through a large bundle.
type credential struct {
	name string
	re   *regexp.Regexp
}

var credentials = []credential{
	{"a private key", regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s|\\[rn])*[A-Za-z0-9+/]{16}`)},
	{"an AWS access key", regexp.MustCompile(`AKIA[0-9A-Z]{16}\b`)},
	{"a Google API key", regexp.MustCompile(`AIza[\w-]{35}`)},
	{"a GitHub token", regexp.MustCompile(`gh[pousr]_[A-Za-z0-9]{30,}`)},
	{"a GitHub token", regexp.MustCompile(`github_pat_\w{30,}`)},
	{"a GitLab token", regexp.MustCompile(`glpat-[\w-]{20,}`)},
	{"a Slack token", regexp.MustCompile(`xox[abeprs]-\d[\w-]{10,}`)},
	{"a secret API key", regexp.MustCompile(`sk(?:-|_live_|_test_)[\w-]{20,}`)},
	{"a JSON Web Token", regexp.MustCompile(`eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}`)},
	{"a bearer token", regexp.MustCompile(`Bearer [\w.~+/-]{16,}`)},
	{"basic credentials", regexp.MustCompile(`Basic [A-Za-z0-9+/]{16,}`)},
}

var urlPassword = regexp.MustCompile(`://[\w.%+-]+:[^\s/@"'$<{]+@[\w-]`)

// assignments find a literal given to a name that means a secret, in a page
// that has been put in lower case.
var assignments = func() (patterns []*regexp.Regexp) {
	for _, name := range []string{`api[_-]?key`, `secret(?:[_-]?key)?`, `password`, `token`} {
		patterns = append(patterns, regexp.MustCompile(name+"[\"']?(?:\\s*[:=]\\s*[\"'`]|=)([\\w+/!@#%*=-]{12,})[\"'`&]"))
	}
	return patterns
}()

const secretFix = "views are cached and shared between users; keep secrets on the server"

func (r *report) checkSecrets(page string, forbidden []string) {
	var reported [][]int // one secret often fits several patterns
	found := func(name string, match []int) {
		overlaps := func(earlier []int) bool { return match[0] < earlier[1] && earlier[0] < match[1] }
		if len(reported) < maxPerRule && !slices.ContainsFunc(reported, overlaps) {
			reported = append(reported, match)
			r.failAt(page, match[0], "view-credential", "the view holds what looks like "+name, secretFix)
		}
	}
	for _, c := range credentials {
		for _, m := range c.re.FindAllStringIndex(page, -1) {
			// Inside a longer word it is chance, as in base64 or "task-list".
			if (m[0] == 0 || !isWordByte(page[m[0]-1])) && looksRandom(page[m[0]:m[1]]) {
				found(c.name, m)
			}
		}
	}
	for _, m := range urlPassword.FindAllStringIndex(page, maxPerRule) {
		found("a password in a URL", m)
	}
	lower := lowerASCII(page)
	for _, re := range assignments {
		for _, m := range re.FindAllSubmatchIndex(lower, -1) {
			if looksRandom(page[m[2]:m[3]]) {
				found("a key, token or password", m)
			}
		}
	}
	r.checkForbidden(page, forbidden)
}

func (r *report) checkForbidden(page string, forbidden []string) {
	if len(forbidden) == 0 {
		return
	}
	unescaped := html.UnescapeString(page)
	for i, value := range forbidden {
		message, fix := fmt.Sprintf("the view holds Forbidden[%d]", i), "send data in the tool's result"
		if offset := indexSpelled(page, value); offset >= 0 {
			r.failAt(page, offset, "view-forbidden", message, fix)
		} else if strings.Contains(unescaped, value) {
			r.fail("view-forbidden", message, fix)
		}
	}
}

// indexSpelled finds a value as it is, or as a script or a URL spells it.
func indexSpelled(page, value string) int {
	inJSON, _ := json.Marshal(value) // a string always encodes
	inScript := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value)
	for _, spelling := range []string{
		value, string(inJSON[1 : len(inJSON)-1]), inScript, strings.ReplaceAll(value, `'`, `\'`),
		url.QueryEscape(value), url.PathEscape(value),
	} {
		if offset := strings.Index(page, spelling); offset >= 0 {
			return offset
		}
	}
	return -1
}

// looksRandom tells a secret from a placeholder or a class name: it has a
// digit or is mostly unbroken, and it does not end in a row of x or *.
func looksRandom(s string) bool {
	return strings.Trim(s[len(s)-8:], "xX*") != "" &&
		(strings.ContainsAny(s, "0123456789") || len(s) >= 20 && !strings.ContainsAny(s[8:], "-_ "))
}

func isWordByte(b byte) bool {
	return b == '_' || b == '-' || b == '+' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

// lowerASCII keeps byte offsets, which strings.ToLower does not.
func lowerASCII(s string) []byte {
	lower := []byte(s)
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[i] = b + 'a' - 'A'
		}
	}
	return lower
}
