package target

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/jsonc"

	"github.com/appweft/appweft/internal/textfile"
)

// maxFileBytes is generous, as some clients keep their history in the same file.
const maxFileBytes = 64 << 20

// Load reads the servers of a client's JSON file, in order. They may be under
// "mcpServers", "servers", "mcp.servers" or "context_servers", and comments and
// trailing commas are allowed.
//
// References such as ${NAME} are resolved by lookup, usually [os.LookupEnv]; with
// nil, no variable is set. Relative paths start at the file's folder, or at the
// project's if the file is in a folder such as .vscode.
//
// The error is for a file that cannot be read as a whole. An entry that cannot
// be used has its Err set, and does not hide the others.
func Load(path string, lookup func(name string) (string, bool)) ([]Server, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("target: %w", err)
	}
	entries, err := readEntries(jsonc.ToJSON(text))
	if err != nil {
		return nil, fmt.Errorf("target: %s: %w", path, err)
	}
	project, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("target: %w", err)
	}
	if slices.Contains([]string{".vscode", ".cursor", ".gemini", ".roo", ".zed"}, filepath.Base(project)) {
		project = filepath.Dir(project)
	}
	if lookup == nil {
		lookup = func(string) (string, bool) { return "", false }
	}
	servers := make([]Server, len(entries))
	for i, e := range entries {
		servers[i] = readServer(e.key, e.value, &variables{lookup: lookup, project: project})
	}
	return servers, nil
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", path, maxFileBytes)
	}
	return textfile.Decode(data)
}

type member struct {
	key   string
	value json.RawMessage
}

// members splits valid JSON, keeping the order and the repeated keys that a map
// would lose. It returns nothing for a value that is not an object.
func members(object []byte) (all []member) {
	dec := json.NewDecoder(bytes.NewReader(object))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil
	}
	for dec.More() {
		key, _ := dec.Token()
		var m member
		if m.key, _ = key.(string); dec.Decode(&m.value) != nil {
			break
		}
		all = append(all, m)
	}
	return all
}

var badEscape = regexp.MustCompile(`(?s)(escape sequence|surrogate pair).*`)

func readEntries(text []byte) ([]member, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("the file is empty")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		before := text[:max(syntax.Offset-1, 0)]
		line, column := bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n')
		// Other messages quote one character; this one would quote more of a secret.
		reason := badEscape.ReplaceAllString(syntax.Error(), "$1")
		return nil, fmt.Errorf("line %d, column %d: not JSON: %s", line, column, reason)
	}
	var entries []member
	named := map[string]bool{}
	for _, list := range serverLists(text) {
		for _, e := range members(list) {
			if isComment := e.value[0] != '{' && strings.IndexAny(e.key, "/_#$") == 0; isComment {
				continue
			}
			if named[e.key] {
				return nil, fmt.Errorf("two servers are named %q", e.key)
			}
			named[e.key], entries = true, append(entries, e)
		}
	}
	if len(entries) == 0 {
		return nil, errors.New(`there are no servers: expected {"mcpServers": {"NAME": {...}}}`)
	}
	return entries, nil
}

func serverLists(object []byte) (lists []json.RawMessage) {
	for _, m := range members(object) {
		switch fold(m.key) {
		case "mcpservers", "servers", "contextservers":
			lists = append(lists, m.value)
		case "mcp":
			for _, inner := range members(m.value) {
				if fold(inner.key) == "servers" {
					lists = append(lists, inner.value)
				}
			}
		}
	}
	return lists
}

var punctuation = strings.NewReplacer("-", "", "_", "", ".", "", " ", "")

// fold drops the differences between clients' spellings of one name.
func fold(name string) string { return punctuation.Replace(strings.ToLower(name)) }

// entry has the fields of every usual client. Others are ignored.
type entry struct {
	Type          string `json:"type"`
	Transport     string `json:"transport"`
	TransportType string `json:"transportType"`

	URL       string             `json:"url"`
	ServerURL string             `json:"serverUrl"`
	HTTPURL   string             `json:"httpUrl"`
	Headers   map[string]*scalar `json:"headers"`

	Command string             `json:"command"`
	Args    []scalar           `json:"args"`
	Env     map[string]*scalar `json:"env"`
	EnvFile string             `json:"envFile"`
	Cwd     string             `json:"cwd"`

	Disabled bool  `json:"disabled"`
	Enabled  *bool `json:"enabled"`
}

// scalar is a string, or a number or boolean as it was written.
type scalar string

func (s *scalar) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if kind := dec.PeekKind(); kind == '"' || kind == '{' || kind == '[' {
		return errors.ErrUnsupported // to be read, or refused with its path, as a string is
	}
	data, err := dec.ReadValue()
	*s = scalar(data)
	return err
}

func readServer(name string, raw json.RawMessage, vars *variables) Server {
	var e entry
	err := json.Unmarshal(raw, &e)
	s := Server{Name: name, Disabled: e.Disabled || e.Enabled != nil && !*e.Enabled}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s has a value of the wrong type (%s)", cmp.Or(mismatch.Field, "the entry"), mismatch.Value)
	}
	if err == nil {
		err = e.fill(&s, vars)
	}
	s.Err, s.expanded = cmp.Or(err, vars.err, s.Validate()), vars.used
	return s
}

func (e *entry) fill(s *Server, vars *variables) error {
	address := cmp.Or(e.HTTPURL, e.URL, e.ServerURL)
	switch kind := cmp.Or(e.Type, e.Transport, e.TransportType); fold(kind) {
	case "":
	case "stdio", "local":
		address = ""
	case "http", "streamablehttp", "streamable", "remote":
		e.Command = ""
	case "sse":
		e.Command, s.SSE = "", true
	default:
		return fmt.Errorf("the type %.20q is not one of stdio, http and sse", kind)
	}
	if address != "" {
		s.URL, s.Header = strings.TrimSpace(vars.expand(address)), map[string][]string{}
		for name, value := range e.Headers {
			if value != nil {
				s.Header.Set(strings.TrimSpace(name), strings.TrimSpace(vars.expand(string(*value))))
			}
		}
	}
	if e.Command == "" {
		return nil
	}
	return e.fillCommand(s, vars)
}

func (e *entry) fillCommand(s *Server, vars *variables) error {
	s.Env = map[string]string{}
	if e.EnvFile != "" {
		var err error
		if s.Env, err = readEnvFile(vars.path(e.EnvFile)); err != nil {
			return err
		}
	}
	for name, value := range e.Env {
		if value != nil {
			s.Env[name] = vars.expand(string(*value))
		}
	}
	// Wrappers such as mcp-remote have arguments that refer to the entry's env.
	vars.own = s.Env
	s.Command, s.Dir = vars.expand(vars.home(strings.TrimSpace(e.Command))), vars.path(e.Cwd)
	for _, arg := range e.Args {
		s.Args = append(s.Args, vars.expand(string(arg)))
	}
	// Some clients take a whole command line in place of a program.
	words := strings.Fields(s.Command)
	if len(s.Args) == 0 && len(words) > 1 && !strings.ContainsAny(s.Command, `"'`) && !exists(within(s.Dir, s.Command)) {
		s.Command, s.Args = words[0], words[1:]
	}
	return nil
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
