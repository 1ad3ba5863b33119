package upstream

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// page is one response of a paged list.
type page struct {
	opts          *PageOptions
	asked, served *url.URL // before and after redirects
	header        http.Header
	empty         bool            // 204 No Content
	body          json.RawMessage // valid JSON
	root          object          // nil if the body is no object
	items         json.RawMessage // an array, or nil for none
	count         int
	led           bool // the server, not the client, works out the next position
}

type object map[string]json.RawMessage

// asObject takes valid JSON, and returns nil for anything but an object.
func asObject(value json.RawMessage) object {
	if !bytes.HasPrefix(value, []byte("{")) {
		return nil
	}
	o := object{}
	for member := range slices.Chunk(split(value), 2) {
		name, _ := scalar(member[0])
		o[name] = member[1]
	}
	return o
}

// split returns the items of a valid array, or the names and values of a valid
// object in turn. For that, encoding/json would check and copy it all again.
func split(value json.RawMessage) (parts []json.RawMessage) {
	for i, start, depth := 1, 1, 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '"':
			for i++; value[i] != '"'; i++ {
				if value[i] == '\\' {
					i++
				}
			}
		case c == '{' || c == '[':
			depth++
		case c != ',' && c != ':' && c != '}' && c != ']':
		case depth == 0:
			if part := bytes.TrimSpace(value[start:i]); len(part) > 0 {
				parts = append(parts, part)
			}
			start = i + 1
		case c == '}' || c == ']':
			depth--
		}
	}
	return parts
}

// find returns the value at a dotted path, or nil.
func (o object) find(path string) json.RawMessage {
	if value, ok := o[path]; ok {
		return value
	}
	for i := range len(path) {
		if value, ok := o[path[:i]]; ok && path[i] == '.' {
			return asObject(value).find(path[i+1:])
		}
	}
	return nil
}

func isNull(value json.RawMessage) bool { return string(value) == "null" }

func isArray(value json.RawMessage) bool { return bytes.HasPrefix(value, []byte("[")) }

// isBlank reports whether a value is absent or says nothing.
func isBlank(value json.RawMessage) bool {
	return slices.Contains([]string{"", "null", `""`, "false", "0", "[]", "{}"}, string(bytes.Join(bytes.Fields(value), nil)))
}

func (p *page) parse(body []byte) error {
	if p.body = bytes.TrimSpace(body); !json.Valid(p.body) {
		return fmt.Errorf("%w: the body is not JSON (Content-Type %q)", ErrPageShape, p.header.Get("Content-Type"))
	}
	p.root = asObject(p.body)
	return nil
}

// locate finds the array of items.
func (p *page) locate() error {
	path, items := p.opts.ItemsPath, p.body
	if path != "" {
		items = p.root.find(path)
	}
	switch {
	case isArray(items):
		p.items = items
		return nil
	case !isBlank(p.root["error"]) || !isBlank(p.root["errors"]):
		return fmt.Errorf("%w: the page holds an error in place of items", ErrPageShape)
	case isNull(items), items == nil && p.root != nil && p.opts.OmitsEmpty:
		return nil
	case path == "":
		return p.lacks("array; set PageOptions.ItemsPath")
	}
	return p.lacks(fmt.Sprintf("array at %q", path))
}

func (p *page) lacks(what string) error {
	names := slices.Sorted(maps.Keys(p.root))
	return fmt.Errorf("%w: the page, with members %.40q, has no %s", ErrPageShape, names[:min(len(names), 12)], what)
}

func (p *page) flag(path string) (bool, error) {
	value := string(p.root.find(path))
	if value != "true" && value != "false" {
		return false, p.lacks(fmt.Sprintf("boolean at %q", path))
	}
	return value == "true", nil
}

// scalar returns a string's content or a number's digits.
func scalar(value json.RawMessage) (text string, ok bool) {
	if json.Unmarshal(value, &text) == nil {
		return text, !isNull(value)
	}
	var number json.Number
	err := json.Unmarshal(value, &number)
	return number.String(), err == nil
}

// lead returns the cursor or link at path, or "" at the end of the list.
func (p *page) lead(path string) (string, error) {
	p.led = true
	value := p.root.find(path)
	if text, ok := scalar(value); ok || isNull(value) || string(value) == "false" {
		return text, nil
	}
	if value != nil || p.root == nil {
		return "", p.lacks(fmt.Sprintf("string or number at %q", path))
	}
	// Many APIs leave the member out on the last page. But if another one leads
	// on, it was renamed, and stopping here would cut the list short in silence.
	if other := p.root.otherLead(2); other != "" {
		return "", p.lacks(fmt.Sprintf("%q, although %q says that there is more", path, other))
	}
	return "", nil
}

var leadName = regexp.MustCompile(`(?i)^(@odata\.)?(has_?(more|next_?(page)?)|next_?(page)?_?(cursor|token|url|uri|link)?)$`)

func (o object) otherLead(depth int) string {
	for name, value := range o {
		if leadName.MatchString(name) && !isBlank(value) {
			return name
		}
		if depth > 1 && bytes.HasPrefix(value, []byte("{")) {
			if inner := asObject(value).otherLead(depth - 1); inner != "" {
				return name + "." + inner
			}
		}
	}
	return ""
}

// withParam returns the position of this page with one query parameter
// replaced. The others stay exactly as they were written.
func (p *page) withParam(name, value string) position {
	pairs := slices.DeleteFunc(strings.Split(p.asked.RawQuery, "&"), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		key, _ = url.QueryUnescape(key)
		return pair == "" || key == name
	})
	next := *p.asked
	next.RawQuery = strings.Join(append(pairs, url.Values{name: {value}}.Encode()), "&")
	return position{url: &next}
}

// follow returns the position of a link, which may be relative.
func (p *page) follow(link string) (position, error) {
	next, err := p.served.Parse(link)
	if err != nil {
		return position{}, fmt.Errorf("%w: the link to the next page is not a URL", ErrPageShape)
	}
	return position{url: next}, nil
}
