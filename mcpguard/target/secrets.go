package target

import (
	"encoding/base64"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/appweft/appweft/mcpguard/internal/redact"
)

const (
	// A shorter value is no secret, and masking it would shred the text.
	minSecret = 4
	// A value shorter than this is masked only as a whole word.
	minEmbedded = 8
)

var (
	secretName = regexp.MustCompile(`(?i)key|token|secret|pass|auth|cred|cookie|webhook|dsn|_ur[il]$|_pat$`)
	plainWord  = regexp.MustCompile(`^[a-z@./_-]{1,20}$`)
	flagName   = regexp.MustCompile(`^(-[a-zA-Z]|--[a-z-]+)(=|$)`)
	// A script or package that is missing is the most common fault to name.
	codeName = regexp.MustCompile(`^([\w./-]+\.([cm]?js|ts|py|jar|sh)|@[a-z-]+/[a-z-]+(@[\d.]+|@latest)?)$`)
	colours  = regexp.MustCompile(`\x1b\[[0-9;]*[a-zA-Z]`)
)

// secrets is a set of values to be masked. Nobody can tell which configured
// values are secret, so they all are.
type secrets map[string]bool

// secrets gathers the values of s. Without all, it leaves out the plain words
// among arguments and in the path, which tend to be the server's own name.
func (s Server) secrets(all bool) secrets {
	set := secrets{}
	set.add(s.expanded...)
	for _, values := range s.Header {
		set.add(values...)
	}
	for _, value := range s.Env {
		set.add(value)
	}
	if u, err := s.endpoint(); err == nil {
		password, _ := u.User.Password()
		set.add(u.User.Username(), password, u.RawQuery, u.Fragment)
		set.add(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password)))
		for segment := range strings.SplitSeq(u.Path, "/") {
			if all || !plainWord.MatchString(segment) {
				set.add(segment)
			}
		}
		return set
	}
	afterFlag := false
	for _, arg := range s.Args {
		flag := flagName.FindString(arg)
		value := arg[len(flag):]
		isWord := !all && !afterFlag && plainWord.MatchString(arg) && flag == ""
		if !isWord && !codeName.MatchString(value) && !exists(within(s.Dir, value)) {
			set.add(value)
			if strings.HasPrefix(value, "-") && len(value) > 2 { // as in -pPASSWORD
				set.add(value[2:])
			}
		}
		afterFlag = flag == arg
	}
	for _, inherited := range new(exec.Cmd).Environ() {
		if name, value, _ := strings.Cut(inherited, "="); secretName.MatchString(name) {
			set.add(value)
		}
	}
	return set
}

// add takes values with their parts, such as the token after "Bearer" and the
// password of a connection string, as they look when quoted or escaped too.
func (set secrets) add(values ...string) {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`=:@/\&?,;"'{}[]`, r) }
	for _, value := range values {
		if filepath.IsAbs(value) && exists(value) {
			continue
		}
		if encoded, ok := strings.CutPrefix(value, "Basic "); ok {
			login, _ := base64.StdEncoding.DecodeString(encoded)
			set.add(string(login))
		}
		for _, part := range append(strings.FieldsFunc(value, isSeparator), value) {
			quoted := strconv.Quote(part)
			unescaped, _ := url.QueryUnescape(part)
			for _, form := range []string{printable(part), quoted[1 : len(quoted)-1], url.QueryEscape(part), url.PathEscape(part), unescaped} {
				if len(form) >= minSecret {
					set[form] = true
				}
			}
		}
	}
}

// mask returns text on one line without the secrets, or anything shaped like one.
func (set secrets) mask(text string) string {
	text = printable(text)
	hidden := make([]bool, len(text))
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	for secret := range set {
		for from := 0; ; from++ {
			i := strings.Index(text[from:], secret)
			if i < 0 {
				break
			}
			if from += i; len(secret) >= minEmbedded || !inWord(from-1) && !inWord(from+len(secret)) {
				for j := range len(secret) {
					hidden[from+j] = true
				}
			}
		}
	}
	var b strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			b.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			b.WriteString("[redacted]")
		}
	}
	return redact.Text(b.String())
}

// quote is mask for text of any length, of which it keeps the start.
func (set secrets) quote(text string) string {
	const shown, examined = 400, 64 << 10
	// Cut long before masking only far beyond what is shown, so that no part of
	// a secret is left.
	if text = set.mask(text[:min(len(text), examined)]); len(text) > shown {
		return strings.ToValidUTF8(text[:shown], "") + "…"
	}
	return text
}

// printable keeps a server's text from steering a terminal.
func printable(text string) string {
	return strings.Join(strings.FieldsFunc(colours.ReplaceAllString(text, ""), func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsPrint(r)
	}), " ")
}
