package schema

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// kinds is a set of JSON types.
type kinds uint8

const (
	kindString kinds = 1 << iota
	kindNumber
	kindInteger // only a schema says this; a value is a kindNumber
	kindBool
	kindObject
	kindArray
	kindNull
	anyKind = kindNull<<1 - 1
)

var kindNames = [...]string{"string", "number", "integer", "boolean", "object", "array", "null"}

func kindsNamed(names []string) (k kinds) {
	for _, name := range names {
		k |= 1 << slices.Index(kindNames[:], name)
	}
	if k&kindNumber != 0 {
		k |= kindInteger
	}
	return k
}

func (k kinds) names() (names []string) {
	if k&kindNumber != 0 {
		k &^= kindInteger
	}
	for i, name := range kindNames {
		if k&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// admits reports whether some value of the given kind is in the set.
func (k kinds) admits(kind kinds) bool {
	return k&kind != 0 || kind == kindNumber && k&kindInteger != 0
}

// kindAt gives the kind of the value that starts with a byte.
var kindAt = [256]kinds{
	'"': kindString, '{': kindObject, '[': kindArray, 't': kindBool, 'f': kindBool, 'n': kindNull,
	'-': kindNumber, '0': kindNumber, '1': kindNumber, '2': kindNumber, '3': kindNumber, '4': kindNumber,
	'5': kindNumber, '6': kindNumber, '7': kindNumber, '8': kindNumber, '9': kindNumber,
}

// value is a JSON value with its children in order, as slices of the document.
type value struct {
	raw    []byte
	key    []byte // quoted; nil unless the value is a member
	offset int
	kids   []value
}

// parseTree indexes a document that has passed checkSyntax.
func parseTree(data []byte) value { return new(treeParser).tree(data) }

var treeParsers = sync.Pool{New: func() any { return new(treeParser) }}

// withTree is parseTree for a tree that is not kept, whose memory can be reused.
func withTree(data []byte, use func(root *value) error) error {
	p := treeParsers.Get().(*treeParser)
	root := p.tree(data)
	err := use(&root)
	if len(data) <= 1<<20 {
		*p = treeParser{pending: p.pending, slab: p.slab[:0]}
		treeParsers.Put(p)
	}
	return err
}

type treeParser struct {
	scanner
	pending []value // children of the containers that are still open
	slab    []value // children of closed ones, as far as it has room
}

func (p *treeParser) tree(data []byte) value {
	p.scanner = scanner{data: data, trusted: true}
	return p.parse(p.space(0), 0)
}

// keep returns a copy of kids.
func (p *treeParser) keep(kids []value) []value {
	if len(p.slab)+len(kids) > cap(p.slab) {
		p.slab = make([]value, 0, min(2*cap(p.slab), 1<<16)+len(kids))
	}
	p.slab = append(p.slab, kids...)
	return slices.Clip(p.slab[len(p.slab)-len(kids):])
}

func (p *treeParser) parse(start, depth int) value {
	opener := p.data[start]
	if opener != '{' && opener != '[' {
		return value{raw: p.data[start:p.skip(start, depth)], offset: start}
	}
	first := len(p.pending)
	i, more := p.enter(start, depth)
	for more {
		var key []byte
		if opener == '{' {
			end, next := p.key(i)
			key, i = p.data[i:end], next
		}
		kid := p.parse(i, depth+1)
		kid.key = key
		p.pending = append(p.pending, kid)
		i, more = p.next(kid.end(), closerOf(opener))
	}
	kids := p.keep(p.pending[first:])
	p.pending = p.pending[:first]
	return value{raw: p.data[start:i], offset: start, kids: kids}
}

func (v *value) end() int     { return v.offset + len(v.raw) }
func (v *value) kind() kinds  { return kindAt[v.raw[0]] }
func (v *value) name() string { return string(unquote(v.key)) }
func (v *value) text() string { return string(unquote(v.raw)) }

// is reports whether v exists and is of one of the kinds.
func (v *value) is(k kinds) bool { return v != nil && v.kind()&k != 0 }

// get returns the member named key, or nil. It may be called on nil.
func (v *value) get(key string) *value {
	if v.is(kindObject) {
		for i := range slices.Backward(v.kids) {
			if string(unquote(v.kids[i].key)) == key {
				return &v.kids[i]
			}
		}
	}
	return nil
}

// items returns the elements of an array. It may be called on nil.
func (v *value) items() []value {
	if v.is(kindArray) {
		return v.kids
	}
	return nil
}

// find follows the tokens of a JSON pointer. It returns nil if they lead nowhere.
func (v *value) find(tokens []string) *value {
	for _, token := range tokens {
		if i, err := strconv.Atoi(token); err == nil && uint(i) < uint(len(v.items())) {
			v = &v.kids[i]
		} else {
			v = v.get(token)
		}
	}
	return v
}

func (v *value) keys() (keys []string) {
	if v.is(kindObject) {
		for i := range v.kids {
			keys = append(keys, v.kids[i].name())
		}
	}
	return keys
}

// decode returns v in the form that [Object] documents.
func (v *value) decode() any {
	switch v.kind() {
	case kindString:
		return v.text()
	case kindNumber:
		return json.Number(v.raw)
	case kindBool:
		return v.raw[0] == 't'
	case kindArray:
		list := make([]any, len(v.kids))
		for i := range v.kids {
			list[i] = v.kids[i].decode()
		}
		return list
	case kindObject:
		o := make(Object, len(v.kids))
		for i := range v.kids {
			o[i] = Member{v.kids[i].name(), v.kids[i].decode()}
		}
		return o
	}
	return nil
}

func quote(s string) string { return strconv.Quote(clip(s)) }

// clip shortens text from the data that is repeated in a message.
func clip(s string) string {
	runes := 0
	for i := range s {
		if runes++; runes > 40 {
			return s[:i] + "…"
		}
	}
	return s
}

// compact removes the white space from well-formed JSON.
func compact(data []byte) []byte {
	var b bytes.Buffer
	_ = json.Compact(&b, data) // fails only on a syntax error
	return b.Bytes()
}

// path leads to a value. It becomes a JSON pointer only when one is reported.
type path []step

type step struct {
	key   string
	index int // negative for a member
}

// newPath has room to grow, so that a walk does not allocate at each step.
func newPath() path { return make(path, 0, 16) }

func member(key string) step { return step{key, -1} }

var (
	escapeToken   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeToken = strings.NewReplacer("~0", "~", "~1", "/")
)

func (p path) String() string {
	tokens := make([]string, len(p))
	for i, s := range p {
		if tokens[i] = s.key; s.index >= 0 {
			tokens[i] = strconv.Itoa(s.index)
		}
	}
	return pointer(tokens)
}

func pointer(tokens []string) string {
	var b strings.Builder
	for _, token := range tokens {
		b.WriteByte('/')
		b.WriteString(escapeToken.Replace(token))
	}
	return b.String()
}

// edit replaces data[from:to]. Edits are applied in the order of the document.
type edit struct {
	from, to int
	text     string
}

func applyEdits(data []byte, edits []edit) []byte {
	if len(edits) == 0 {
		return data
	}
	out, done := make([]byte, 0, len(data)+len(edits)), 0
	for _, e := range edits {
		out = append(append(out, data[done:e.from]...), e.text...)
		done = e.to
	}
	return append(out, data[done:]...)
}
