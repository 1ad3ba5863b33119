package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/appweft/appweft/appdata/schema"
)

var automationsScript = specialist{
	tries: []string{"When a deal is won, if it is over $10,000, email the team and create an invoice", "Add a step to post in the chat", "Save it as Big wins", "Which workflows are paused?", "Delete Survey sender"},
	rules: []rule{
		on(`^what is an? (?:trigger|condition|action)`, say("A **trigger** starts a workflow, a **condition** decides whether it goes on, and an **action** does the work.")),
		on(`^(?:create and )?save (?:a workflow called (.+?) that|(.+?):) (.+)`, func(t *turn, m []string) string {
			return t.save(m[1]+m[2], stepsOf(m[3]))
		}),
		on(`^save(?: .*?\bas (.+)|\b.*)$`, func(t *turn, m []string) string {
			design := t.design()
			if len(design.Nodes) == 0 {
				return "There is no design to save yet. Describe one in the Builder."
			}
			return t.save(cmp.Or(m[1], design.Name), design.Nodes)
		}),
		on(`^(?:add|also|then|finally)(?: a step (?:to|that))? (.+)`, func(t *turn, m []string) string {
			design := t.design()
			if len(design.Nodes) == 0 {
				return ""
			}
			return draw(design.Name, append(design.Nodes, stepOf(m[1])))
		}),
		on(`^(?:remove|delete|drop) the last step`, func(t *turn, _ []string) string {
			design := t.design()
			if len(design.Nodes) < 2 {
				return "There is no step to remove."
			}
			return draw(design.Name, design.Nodes[:len(design.Nodes)-1])
		}),
		on(`^(?:when|whenever|every|each|after|if)\b.*|^(?:draft|design|build) .*?\bthat (.+?)(?:, but .*)?$`, func(t *turn, m []string) string {
			if t.req.App != "builder" {
				return "Open the **Builder** to design that."
			}
			return draw("New workflow", stepsOf(cmp.Or(m[1], m[0])))
		}),
		on(`(w-\d+).*delete it|^(?:delete|remove) (?:workflow )?(.+)`, func(t *turn, m []string) string {
			return t.changeWorkflow("delete_workflow", m[1]+m[2], args{})
		}),
		on(`^rename (.+?) to (.+)`, func(t *turn, m []string) string {
			return t.changeWorkflow("update_workflow", m[1], args{"name": m[2]})
		}),
		on(`^(?:switch|turn) (.+?) off\b|^pause (?:workflow )?(.+)`, func(t *turn, m []string) string {
			return t.changeWorkflow("update_workflow", m[1]+m[2], args{"status": "paused"})
		}),
		on(`^(?:switch|turn) (.+?) on\b|^(?:resume|activate) (?:workflow )?(.+)`, func(t *turn, m []string) string {
			return t.changeWorkflow("update_workflow", m[1]+m[2], args{"status": "active"})
		}),
		on(`\b(w-\d+)\b|^open (?:workflow )?(.+)`, func(t *turn, m []string) string {
			return t.call("get_workflow", args{"id": m[1] + m[2]}).text
		}),
		on(`\b(?:runs?|fail\w*)\b`, func(t *turn, _ []string) string { return t.call("get_run_stats", nil).text }),
		on(`\bpaused\b`, listWorkflows("paused")),
		on(`\b(?:active|switched on)\b`, listWorkflows("active")),
		on(`\b(?:workflows|automations)\b`, listWorkflows("")),
		on(`^\S+(?: \S+)?$`, func(t *turn, m []string) string {
			if t.req.App != "workflows" {
				return ""
			}
			return t.call("list_workflows", args{"query": m[0]}).text
		}),
	},
}

func listWorkflows(status string) func(*turn, []string) string {
	return func(t *turn, _ []string) string { return t.call("list_workflows", args{"status": status}).text }
}

func (t *turn) changeWorkflow(tool, which string, change args) string {
	if change["id"] = t.resolve("get_workflow", which); change["id"] == "" {
		return whichOne
	}
	done := t.call(tool, change).text
	if t.req.App == "workflows" && !clauseEnd.MatchString(t.text) {
		t.call("list_workflows", nil)
	}
	return done
}

// design returns the workflow on show, if there is one.
func (t *turn) design() (w schema.Workflow) {
	_ = json.Unmarshal(t.shown, &w) // anything else has no nodes
	return w
}

func (t *turn) save(name string, nodes []schema.Node) string {
	var steps []args
	for _, node := range nodes {
		steps = append(steps, args{"name": node.Name, "type": node.Type})
	}
	return t.call("create_workflow", args{"name": name, "steps": steps}).text
}

var (
	stepEnd   = regexp.MustCompile(`(?i)\s*[,;]\s+(?:and |then )*|\s+(?:and then|and|then)\s+`)
	trigger   = regexp.MustCompile(`(?i)^(?:when|whenever|every|each|after)\b`)
	condition = regexp.MustCompile(`(?i)^(?:only )?(?:if|unless)\b`)
)

func stepOf(text string) schema.Node {
	name := []rune(cmp.Or(strings.TrimSpace(text), "do nothing"))
	name[0] = unicode.ToUpper(name[0])
	if condition.MatchString(text) {
		return schema.Node{Name: string(name), Type: "condition"}
	}
	return schema.Node{Name: string(name), Type: "action"}
}

// stepsOf makes a step of each part of a description.
func stepsOf(description string) (nodes []schema.Node) {
	if !trigger.MatchString(description) {
		description = "when started by hand, " + description
	}
	for _, part := range stepEnd.Split(description, 20) {
		nodes = append(nodes, stepOf(part))
	}
	nodes[0].Type = "trigger"
	return nodes
}

// draw writes a chain of steps as a workflow block.
func draw(name string, nodes []schema.Node) string {
	links := []args{}
	for i := range nodes {
		if nodes[i].ID = i + 1; i > 0 {
			links = append(links, args{"from": i, "to": i + 1})
		}
	}
	return fmt.Sprintf("The design has %d steps, and is not saved yet. You can *add a step to* do more, *remove the last step*, or *save it as* a name.", len(nodes)) +
		block(workflowParser, schema.Workflow{Name: name, Nodes: nodes, Connections: links})
}
