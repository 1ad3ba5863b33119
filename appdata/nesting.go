package appdata

import "strings"

// level is what misnested knows of an open bracket.
type level struct {
	isArray bool
	indent  int    // of the first line that begins within it, or -1
	first   string // the shape of an array's first element
	// The indent and first of the nearest levels around it that have one.
	outerIndent int
	outerFirst  string
}

// misnested reports that valid JSON, whose last closers were supplied, shows
// signs that they belong earlier: a line that is indented like those of the
// bracket around, or an element that is shaped like those of the array around
// and unlike its own neighbours.
func misnested(data string) bool {
	stack := append(make([]level, 0, 16), level{indent: -1, outerIndent: -1})
	begins := false // the next token begins a member or an element
	for i := 0; i < len(data); i++ {
		from := i
		if i = skipSpace(data, i); i == len(data) {
			break
		}
		c, top := rune(data[i]), &stack[len(stack)-1]
		if begins && !isCloser(c) && top.strays(data[from:i], data[i:]) {
			return true
		}
		begins = c == ',' || isOpener(c)
		switch {
		case c == '"':
			i = stringEnd(data, i+1) - 1
		case isOpener(c):
			stack = append(stack, top.inner(c))
		case isCloser(c):
			stack = stack[:len(stack)-1]
		}
	}
	return false
}

func (l *level) inner(opener rune) level {
	inner := level{isArray: opener == '[', indent: -1, outerIndent: l.outerIndent, outerFirst: l.outerFirst}
	if l.indent >= 0 {
		inner.outerIndent = l.indent
	}
	if l.isArray {
		inner.outerFirst = l.first
	}
	return inner
}

// strays judges the member or element that begins rest, after some white space.
func (l *level) strays(space, rest string) bool {
	if line := strings.LastIndexByte(space, '\n'); line >= 0 {
		indent := len(space) - line - 1
		if l.indent < 0 {
			l.indent = indent
		}
		if indent < l.indent && indent <= l.outerIndent {
			return true
		}
	}
	if !l.isArray {
		return false
	}
	shape := shapeOf(rest)
	if l.first == "" {
		l.first = shape
	}
	return shape != l.first && shape == l.outerFirst && shape != scalarShape
}

const scalarShape = "0"

// shapeOf tells values apart by their kind, and objects by their first key.
func shapeOf(value string) string {
	switch value[0] {
	case '[':
		return "["
	case '{':
		key := skipSpace(value, 1)
		if value[key] == '"' {
			return value[key:plainEnd(value, key+1)]
		}
		return "{"
	}
	return scalarShape
}
