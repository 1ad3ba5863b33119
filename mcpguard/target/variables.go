package target

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/joho/godotenv"
)

// variables resolves the references of one entry.
type variables struct {
	lookup  func(string) (string, bool)
	project string
	own     map[string]string // the entry's env, once it is known

	used []string
	err  error // the first reference that has no value
}

// reference matches ${NAME} and ${NAME:-default}, with or without a prefix such
// as "env:". A bare $NAME counts only as a value's last word, since passwords
// and scripts have dollar signs too.
var reference = regexp.MustCompile(`\$\{(?:(\w+):)?(\w[\w.-]*|/)(:-(?:[^{}]|\{[^{}]*\})*)?\}|(^|\s)\$([A-Z_][A-Z0-9_]*)$`)

func (v *variables) expand(text string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		parts := reference.FindStringSubmatch(match)
		prefix, name, fallback, space, bare := parts[1], parts[2], parts[3], parts[4], parts[5]
		switch {
		case bare != "":
			if value, ok := v.get(bare); ok {
				return space + value
			}
			return match
		case prefix == "input": // the client would ask the user
			name = strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(name))
		case prefix != "" && prefix != "env":
			v.err = cmp.Or(v.err, fmt.Errorf("only its client can resolve ${%s:%s}", prefix, name))
			return ""
		}
		value, ok := v.get(name)
		if value == "" && fallback != "" {
			return v.expand(fallback[len(":-"):])
		}
		if !ok {
			v.err = cmp.Or(v.err, fmt.Errorf("the variable %s is not set", name))
		}
		return value
	})
}

func (v *variables) get(name string) (string, bool) {
	switch name {
	case "workspaceFolder", "workspaceRoot":
		return v.project, true
	case "workspaceFolderBasename":
		return filepath.Base(v.project), true
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	case "userHome":
		if home, ok := v.lookup("HOME"); ok {
			return home, true
		}
		return v.lookup("USERPROFILE")
	}
	value, ok := v.own[name]
	if !ok {
		value, ok = v.lookup(name)
	}
	v.used = append(v.used, value)
	return value, ok
}

// home rewrites a leading tilde as a reference.
func (v *variables) home(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return "${userHome}" + path[1:]
	}
	return path
}

func (v *variables) path(path string) string { return within(v.project, v.expand(v.home(path))) }

func readEnvFile(path string) (map[string]string, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("envFile: %w", err)
	}
	env, err := godotenv.UnmarshalBytes(text)
	if err != nil { // it quotes the file
		return nil, fmt.Errorf("envFile: %s is not lines of NAME=value", path)
	}
	return env, nil
}
