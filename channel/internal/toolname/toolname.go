// Package toolname reads what a tool does from its name.
package toolname

import (
	"slices"
	"strings"
	"unicode"
)

// The intents of a routing rule.
const (
	List      = "list"
	Get       = "get"
	Create    = "create"
	Update    = "update"
	Delete    = "delete"
	Analytics = "analytics"
	Other     = "other"
)

// Intents lists every intent.
var Intents = []string{List, Get, Create, Update, Delete, Analytics, Other}

var verbs = map[string]string{
	"list": List, "search": List, "find": List, "query": List,
	"get": Get, "read": Get, "fetch": Get, "show": Get, "describe": Get, "lookup": Get,
	"create": Create, "add": Create, "insert": Create,
	"update": Update, "edit": Update, "set": Update, "modify": Update, "patch": Update, "rename": Update, "move": Update,
	"delete": Delete, "remove": Delete, "archive": Delete, "cancel": Delete,
	"analyze": Analytics, "analyse": Analytics, "summarize": Analytics, "count": Analytics,
}

var figures = []string{"analytics", "stats", "statistics", "metrics", "summary", "report", "dashboard"}

// Name is a tool's name, taken apart.
type Name struct {
	Intent  string
	Words   string // the whole name as lower-case words
	Subject string // what the tool acts on, as lower-case words; may be empty
	Leading bool   // the name begins with the verb of an intent
}

// Parse reads names such as list_contacts, contacts.list and crmGetDealStats.
func Parse(tool string) Name {
	words := split(tool[strings.LastIndex(tool, "/")+1:])
	name := Name{Intent: Other, Words: strings.Join(words, " ")}
	if i := slices.IndexFunc(words, func(w string) bool { return verbs[w] != "" }); i >= 0 {
		name.Intent, name.Leading = verbs[words[i]], i == 0
		if i == len(words)-1 {
			words = words[:i]
		} else {
			words = words[i+1:]
		}
	}
	isFigure := func(w string) bool { return slices.Contains(figures, w) }
	if (name.Intent == Get || name.Intent == Other) && slices.ContainsFunc(words, isFigure) {
		name.Intent, words = Analytics, slices.DeleteFunc(words, isFigure)
	}
	name.Subject = strings.Join(words, " ")
	return name
}

func split(tool string) []string {
	var b strings.Builder
	lower := false
	for _, r := range tool {
		if lower && unicode.IsUpper(r) {
			b.WriteByte(' ')
		}
		lower = unicode.IsLower(r)
		b.WriteRune(unicode.ToLower(r))
	}
	return strings.FieldsFunc(b.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
