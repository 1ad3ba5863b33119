package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/appweft/appweft/host/llm"
)

var everywhere = []rule{
	on(`^(?:thanks|thank you)\b`, say("You are welcome.")),
	on(`^(?:call|run) ([\w-]+)\s*(\{.*\})?$`, func(t *turn, m []string) string {
		arguments := json.RawMessage(cmp.Or(m[2], "{}"))
		switch {
		case !slices.ContainsFunc(t.req.Tools, func(tool llm.Tool) bool { return tool.Name == m[1] }):
			return ""
		case !json.Valid(arguments):
			return "Those arguments are not JSON."
		}
		return t.quote(m[1], arguments)
	}),
}

// quote makes a call, and shows the start of what it returned.
func (t *turn) quote(tool string, arguments any) string {
	r := t.call(tool, arguments)
	return fmt.Sprintf("`%s` returned:\n\n    %s", tool, strings.ReplaceAll(fmt.Sprintf("%.600s", strings.TrimSpace(r.text+string(r.data))), "\n", "\n    "))
}

// outsideScript is the script for a server that it knows nothing about.
func outsideScript(tools []llm.Tool) specialist {
	s := specialist{tries: []string{"`call TOOL {\"argument\": \"value\"}`"}}
	for _, tool := range tools[:min(len(tools), 8)] {
		s.tries = append(s.tries, "`call "+tool.Name+"`")
	}
	// An app is named after its tool, and asks for the tool's arguments.
	s.rules = []rule{on(`^\{.*\}$`, func(t *turn, m []string) string {
		if !json.Valid([]byte(m[0])) {
			return ""
		}
		return t.quote(t.req.App, json.RawMessage(m[0]))
	})}
	return s
}

var triageScript = specialist{
	tries: []string{"Draft a briefing", "Show the signals again"},
	rules: []rule{
		on(`brief`, func(t *turn, _ []string) string {
			return "Here is a draft, from the signals that you kept.\n\n" + strings.ReplaceAll("\n"+t.call("get_briefing", nil).text, "\n#", "\n###")[1:]
		}),
		on(`signals|board`, func(t *turn, _ []string) string {
			first, _, _ := strings.Cut(t.call("get_signals", nil).text, "\n")
			return first + " Keep or drop each, then ask me for a briefing."
		}),
	},
}

var galleryScript = specialist{
	tries: []string{"List 5000 accounts (in the data grid)", "Open account 1007 (in the detail card)"},
	rules: []rule{
		on(`(\d{1,6}) (?:accounts|rows)`, func(t *turn, m []string) string {
			rows, _ := strconv.Atoi(m[1]) // they are digits
			return t.show("data-grid", "show_data_grid", args{"rows": rows}, "The grid has "+m[1]+" accounts.")
		}),
		on(`account (\d{1,6})`, func(t *turn, m []string) string {
			id, _ := strconv.Atoi(m[1]) // they are digits
			return t.show("detail-card", "show_detail_card", args{"id": id}, "This is account "+m[1]+".")
		}),
	},
}

// show calls the tool of an app, and quotes its result if another is open.
func (t *turn) show(app, tool string, arguments args, done string) string {
	if t.req.App != app {
		return t.quote(tool, arguments)
	}
	t.call(tool, arguments)
	return done
}

var agendaScript = specialist{
	tries: []string{"What is scheduled?", "Show the drafts", "Check the connections", "Publish this post (with a post open)"},
	rules: []rule{
		on(`^publish\b.*`, func(t *turn, m []string) string {
			// A post's own app is opened with its ID as a parameter.
			id := postID.FindString(m[0] + " " + t.req.System + " " + string(t.shown))
			if id == "" || t.req.App != "post-detail" && !postID.MatchString(m[0]) {
				return "Which post? Open it from **Posts**, or give me its ID."
			}
			t.call("post_publish_now", args{"id": id})
			t.call("post_get", args{"id": id})
			return "The post is published."
		}),
		on(postID.String(), func(t *turn, m []string) string {
			return t.show("post-detail", "post_get", args{"id": m[0]}, "Here it is. Say *publish this post* to send it now.")
		}),
		on(`connection`, func(t *turn, _ []string) string { return t.quote("connection_health_check", nil) }),
		on(`\b(draft|published)s?\b|\bposts\b`, func(t *turn, m []string) string {
			return t.show("posts", "post_list", args{"status": strings.ToLower(m[1])}, "The list shows them. Open one to publish it.")
		}),
		on(`scheduled|calendar`, func(t *turn, _ []string) string {
			return t.show("calendar", "calendar_get_snapshot", nil, "The calendar shows what is scheduled for the next 30 days.")
		}),
	},
}

var postID = regexp.MustCompile(`\bpost_[0-9a-f]{10}\b`)
