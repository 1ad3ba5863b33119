package source

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/appweft/appweft/internal/finding"
)

const (
	// MaxDocumentBytes is the size limit of a JSON or YAML file.
	MaxDocumentBytes = 1 << 20
	// maxWeight bounds a document once its aliases are expanded: a unit for
	// each byte of text and nodeWeight for each value.
	maxWeight  = 4 * MaxDocumentBytes
	nodeWeight = 16
	maxDepth   = 64
)

// The tags of the values that JSON and YAML share, and of YAML's merge key.
const (
	tagText   = "!!str"
	tagInt    = "!!int"
	tagFloat  = "!!float"
	tagBool   = "!!bool"
	tagNull   = "!!null"
	tagMerge  = "!!merge"
	tagMoment = "!!timestamp"
)

// Document is a parsed JSON or YAML file.
type Document struct {
	File string
	root *yaml.Node
}

// IsDocument reports whether name has the extension of JSON or YAML.
func IsDocument(name string) bool {
	ext := strings.ToLower(path.Ext(name))
	return ext == ".json" || ext == ".yaml" || ext == ".yml"
}

// IsNamed reports whether the file is called role, or NAME.role, NAME-role or
// NAME_role, before its extension.
func IsNamed(name, role string) bool {
	stem := strings.ToLower(strings.TrimSuffix(path.Base(name), path.Ext(name)))
	before, ok := strings.CutSuffix(stem, role)
	return ok && (before == "" || strings.ContainsAny(before[len(before)-1:], ".-_"))
}

// Document reads and parses a file. It returns either it or one error.
func (t *Tree) Document(name string) (*Document, finding.List) {
	text, err := t.Text(name, MaxDocumentBytes)
	if err != nil {
		return nil, finding.List{{
			Severity: finding.Error, Rule: "unreadable-file", File: name, Message: "the file " + Describe(err),
			Fix: "make it a readable file within the directory, or begin its name with _ to have it skipped",
		}}
	}
	return Parse(name, text)
}

// Describe words an error from a Tree to follow the name of a file.
func Describe(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return "cannot be read: " + pathErr.Err.Error()
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "does not exist"
	}
	return err.Error()
}

// syntaxError is why text is not a document.
type syntaxError struct {
	line, column int
	message, fix string
}

// Parse reads text as JSON if name ends in .json, and otherwise as YAML. It
// returns either the document or one error.
func Parse(name string, text []byte) (*Document, finding.List) {
	root, err := parse(name, text)
	if err == nil {
		budget := maxWeight
		err = weigh(root, &budget, 0)
	}
	if err != nil {
		return nil, finding.List{{
			Severity: finding.Error, Rule: "syntax", File: name,
			Line: err.line, Column: err.column, Message: err.message, Fix: err.fix,
		}}
	}
	return &Document{File: name, root: root}, nil
}

func parse(name string, text []byte) (*yaml.Node, *syntaxError) {
	switch {
	case !utf8.Valid(text):
		at := cursor{text: text}
		at.seek(bytes.IndexRune(text, utf8.RuneError))
		return nil, at.fail("the file is not UTF-8", "save it as UTF-8")
	case len(bytes.TrimSpace(text)) == 0:
		return nil, &syntaxError{1, 1, "the file is empty", "fill it in or delete it"}
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")):
		return nil, &syntaxError{1, 1, "the file begins with a Markdown code fence", "remove the lines that begin with ```"}
	case strings.EqualFold(path.Ext(name), ".json"):
		return parseJSON(text)
	}
	return parseYAML(text)
}

func parseYAML(text []byte) (*yaml.Node, *syntaxError) {
	var documents []yaml.Node
	if err := yaml.Load(text, &documents, yaml.WithAllDocuments()); err != nil {
		const fix = "check the indentation, and quote text that holds ': ' or begins with a symbol"
		if e, ok := errors.AsType[*yaml.LoadError](err); ok {
			return nil, cmp.Or(badBlank(text, e.Mark.Line), &syntaxError{e.Mark.Line, e.Mark.Column, strings.TrimSpace(e.Message + " " + e.ContextMsg), fix})
		}
		return nil, &syntaxError{message: err.Error(), fix: fix}
	}
	var root *yaml.Node
	for _, document := range documents {
		for _, n := range document.Content {
			if n.ShortTag() == tagNull {
				continue // a stray "---"
			}
			if root != nil {
				return nil, &syntaxError{n.Line, n.Column, "a second YAML document begins here", "give it a file of its own"}
			}
			root = n
		}
	}
	if root == nil {
		return nil, &syntaxError{1, 1, "the file is empty", "fill it in or delete it"}
	}
	return root, nil
}

var misplacedBlank = regexp.MustCompile(`^ *(\t)|^[ -]*(?:\w+:)? *(\x{a0})`)

// badBlank explains a YAML error at a line by a blank that looks like a space,
// there or on the line above. The parser's own words name neither.
func badBlank(text []byte, line int) *syntaxError {
	lines := bytes.Split(text, []byte("\n"))
	for n := max(1, line-1); n <= min(line, len(lines)); n++ {
		switch m := misplacedBlank.FindSubmatch(lines[n-1]); {
		case m == nil:
		case m[1] != nil:
			return &syntaxError{n, len(m[0]), "the line is indented with a tab", "indent with spaces"}
		default:
			return &syntaxError{n, utf8.RuneCount(m[0]), "the line has a no-break space (U+00A0)", "replace it with a plain space"}
		}
	}
	return nil
}

// weigh refuses a document that nests or expands without reason, so that every
// later pass may follow aliases freely.
func weigh(n *yaml.Node, budget *int, depth int) *syntaxError {
	if *budget -= nodeWeight + len(n.Value); *budget < 0 {
		return &syntaxError{n.Line, n.Column, "the document, with any aliases expanded, is too large", "split it, or use fewer aliases"}
	}
	if depth > maxDepth {
		return &syntaxError{n.Line, n.Column, fmt.Sprintf("values nest more than %d deep", maxDepth), "flatten them; an alias may not contain itself"}
	}
	if n.Alias != nil {
		return weigh(n.Alias, budget, depth+1)
	}
	for _, child := range n.Content {
		if err := weigh(child, budget, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// cursor turns increasing offsets into lines and columns, counted from zero.
type cursor struct {
	text                 []byte
	offset, line, column int
}

func (c *cursor) seek(offset int) {
	for ; c.offset < offset; c.offset++ {
		if b := c.text[c.offset]; b == '\n' {
			c.line, c.column = c.line+1, 0
		} else if utf8.RuneStart(b) {
			c.column++
		}
	}
}

func (c *cursor) fail(message, fix string) *syntaxError {
	return &syntaxError{c.line + 1, c.column + 1, message, fix}
}

// parseJSON builds the tree that the YAML parser would. That parser cannot be
// used, because it refuses the surrogate pairs in which JSON escapes an emoji.
func parseJSON(text []byte) (*yaml.Node, *syntaxError) {
	at := cursor{text: text}
	if e, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		at.seek(int(e.Offset) - 1)
		before, rest := bytes.TrimSpace(text[:at.offset]), text[at.offset:]
		if bytes.HasSuffix(before, []byte(",")) && bytes.IndexAny(rest, "]}") == 0 {
			return nil, at.fail("a comma comes before this bracket", "remove the comma")
		}
		return nil, at.fail(e.Error(), "correct the JSON; for comments and unquoted text, use a .yaml file")
	}
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	open := []*yaml.Node{{}}
	for {
		at.seek(len(text) - len(bytes.TrimLeft(text[dec.InputOffset():], " \t\r\n,:")))
		token, err := dec.Token()
		if err != nil { // the end, as the text is valid
			return open[0].Content[0], nil
		}
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		n, parent := jsonNode(token), open[len(open)-1]
		n.Line, n.Column = at.line+1, at.column+1
		parent.Content = append(parent.Content, n)
		if n.Kind != yaml.ScalarNode {
			open = append(open, n)
		}
	}
}

func jsonNode(token json.Token) *yaml.Node {
	switch v := token.(type) {
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: tagText, Value: v}
	case json.Number:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: tagFloat, Value: string(v)}
	case bool:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: tagBool, Value: strconv.FormatBool(v)}
	case json.Delim:
		if v == '{' {
			return &yaml.Node{Kind: yaml.MappingNode}
		}
		return &yaml.Node{Kind: yaml.SequenceNode}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tagNull}
}

// Keys returns the top-level keys, or nil if the document is not an object.
func (d *Document) Keys() []string {
	if d.root.Kind != yaml.MappingNode {
		return nil
	}
	keys := []string{}
	for _, m := range members(d.root) {
		keys = append(keys, m.key.Value)
	}
	return keys
}

// Locate sets the file and position of f from its Subject, which is a path such
// as apps[1].intake.question. A value that is absent is placed at its parent.
// On a nil Document it does nothing.
func (d *Document) Locate(f *finding.Finding) {
	if d == nil {
		return
	}
	mark, _ := d.find(f.Subject)
	f.File, f.Line, f.Column = d.File, mark.Line, mark.Column
}

// Has reports whether the path is written in the document, if only as null.
func (d *Document) Has(path string) bool {
	_, value := d.find(path)
	return value != nil
}

// find returns where to point for a path, and its value if it has one.
func (d *Document) find(path string) (mark, found *yaml.Node) {
	n, mark := d.root, d.root
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		key, value := child(n, step)
		if value == nil {
			return mark, nil
		}
		n, mark = follow(value), key
	}
	return mark, n
}

func child(n *yaml.Node, step string) (key, value *yaml.Node) {
	if i, err := strconv.Atoi(step); err == nil && n.Kind == yaml.SequenceNode && i < len(n.Content) {
		return n.Content[i], n.Content[i]
	}
	for _, m := range members(n) {
		if m.key.Value == step {
			return m.key, m.value
		}
	}
	return nil, nil
}
