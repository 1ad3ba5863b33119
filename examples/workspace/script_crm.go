package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/appweft/appweft/appdata/schema"
)

var (
	email  = regexp.MustCompile(`[\w.+-]+@[\w.-]+\w`)
	status = regexp.MustCompile(`(?i)\b(lead|customer|inactive)s?\b`)
)

func statusIn(text string) string {
	if m := status.FindStringSubmatch(text); m != nil {
		return strings.ToLower(m[1])
	}
	return ""
}

var crmScript = specialist{
	tries: []string{"Only the leads", "Top 3 by value", "Add Elm Books as a lead", "Mark Bluefin Labs as a customer", "Delete Lumen Studios", "How are sales?"},
	rules: []rule{
		on(`difference between`, say("A **lead** may buy from us, and a **customer** has.")),
		on(`^(?:please )?(?:delete|remove) (?:contact )?(.+)|(.+) get rid of`, func(t *turn, m []string) string {
			return t.changeContact("delete_contact", m[1]+m[2], args{})
		}),
		on(`^(?:add|create) (?:a contact (?:called|named) )?(.+?)(?: as an? \w+|,.*)?$|new lead: (.+)`, func(t *turn, m []string) string {
			added := t.call("create_contact", args{"name": m[1] + m[2], "email": email.FindString(m[0]), "status": statusIn(m[0])})
			return added.text + t.showContacts()
		}),
		on(`(c-\d+).* make them (.+)|^(?:mark|make) (.+?) (?:as an?|as|an?) (.+)`, func(t *turn, m []string) string {
			return t.changeContact("update_contact", m[1]+m[3], args{"status": cmp.Or(statusIn(m[2]+m[4]), m[2]+m[4])})
		}),
		on(`^change the email of (.+) to (\S+)$`, func(t *turn, m []string) string {
			return t.changeContact("update_contact", m[1], args{"email": m[2]})
		}),
		on(`^(?:update|change|edit)\b`, say("What should I change? For example: *Mark c-2 as a customer*.")),
		on(`\b(c-\d+)\b|^(?:open|pull up|tell me about) (?:contact )?(.+)`, func(t *turn, m []string) string {
			return t.call("get_contact", args{"id": m[1] + m[2]}).text
		}),
		on(`\b(?:top|largest|biggest)\b(?: (\d+))?|\b(?:sort|rank)\b`, rank),
		on(`\b(qualified|proposal|negotiation|won)\b|\b(?:deals?|pipeline)\b`, func(t *turn, m []string) string {
			return t.call("list_deals", args{"query": m[1]}).text
		}),
		on(`\b(?:sales|sell|revenue)\b`, func(t *turn, _ []string) string { return t.call("get_sales_stats", nil).text }),
		on(`\b(?:leads?|customers?|inactive|contacts|everyone)\b.*`, func(t *turn, m []string) string {
			found := t.call("list_contacts", args{"status": statusIn(m[0])}).text
			if t.req.App != "contacts" {
				return found
			}
			return found + "\n\nYou can open a row, or tell me to *rank them by value* or to *delete* one by name."
		}),
		// A few words on their own answer the app's question.
		on(`^(?:(?:only|just|find|show) )?(\S+(?: \S+)?)$`, func(t *turn, m []string) string {
			switch t.req.App {
			case "contact":
				return t.call("get_contact", args{"id": m[1]}).text
			case "contacts":
				return t.call("list_contacts", args{"query": m[1]}).text
			case "deals":
				return t.call("list_deals", args{"query": m[1]}).text
			}
			return t.call("get_sales_stats", nil).text
		}),
	},
}

func (t *turn) changeContact(tool, who string, change args) string {
	if change["id"] = t.resolve("get_contact", who); change["id"] == "" {
		return whichOne
	}
	return t.call(tool, change).text + t.showContacts()
}

// showContacts brings the list up to date after a change, if it is on show.
func (t *turn) showContacts() string {
	if t.req.App != "contacts" || clauseEnd.MatchString(t.text) {
		return ""
	}
	return "\n\nThe list now has " + t.call("list_contacts", nil).text
}

// rank rewrites the rows on show as a data block, so the app fills as it streams.
func rank(t *turn, m []string) string {
	var grid schema.DataGrid
	if t.req.App != "contacts" {
		return ""
	}
	if json.Unmarshal(t.shown, &grid) != nil || len(grid.Data) == 0 {
		return t.call("list_contacts", nil).text + " Ask again, and I will rank them."
	}
	value := func(row schema.Object) float64 {
		v, _ := row.Get("value")
		n, _ := strconv.ParseFloat(fmt.Sprint(v), 64) // a row without one ranks last
		return n
	}
	slices.SortStableFunc(grid.Data, func(a, b schema.Object) int { return cmp.Compare(value(b), value(a)) })
	if n, _ := strconv.Atoi(m[1]); n > 0 && n < len(grid.Data) {
		grid.Data = grid.Data[:n]
	}
	grid.Title, grid.Meta.Total = fmt.Sprintf("Top %d by value", len(grid.Data)), new(len(grid.Data))
	first, _ := grid.Data[0].Get("name")
	return fmt.Sprintf("Here they are by the value of their deals. **%s** comes first.", first) + block(dataParser, grid)
}
