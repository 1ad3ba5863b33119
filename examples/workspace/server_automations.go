package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/appdata/schema"
)

var states = []string{"active", "paused"}

type automations struct {
	LastID    int        `json:"lastId"`
	Workflows []workflow `json:"workflows"`
}

// workflow is a design. Nothing runs it: the counts of runs are sample data.
type workflow struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Status string `json:"status"`
	Steps  []step `json:"steps"`
	Runs   int    `json:"runs"`
	Failed int    `json:"failed"`
}

type step struct {
	Name string `json:"name"`
	Type string `json:"type" jsonschema:"trigger, condition or action"`
}

// newAutomations returns the server of the automations channel, which keeps its
// records at path.
func newAutomations(path string) *mcp.Server {
	b := newBook("automations", path, sampleAutomations)
	add(b, "list_workflows", "List workflows", "List the saved workflows.", reads, (*automations).list)
	add(b, "get_workflow", "Open a workflow", "Get the steps of one workflow by ID or name.", reads, (*automations).get)
	add(b, "create_workflow", "Save a workflow", "Save a new workflow. It starts paused.", edits, (*automations).create)
	add(b, "update_workflow", "Change a workflow", "Change the given fields of a workflow.", edits, (*automations).update)
	add(b, "delete_workflow", "Delete a workflow", "Delete a workflow, for good.", deletes, (*automations).delete)
	add(b, "get_run_stats", "Run figures", "Get the counts of runs and failures.", reads, (*automations).stats)
	return b.server
}

func (a *automations) find(query string) (int, error) {
	return find(a.Workflows, "workflow", query, func(w workflow) []string { return []string{w.ID, w.Name} })
}

func (w workflow) graph(text string) answer {
	graph := schema.Workflow{Name: w.Name, Nodes: []schema.Node{}, Extra: schema.Object{}.With("id", w.ID).With("status", w.Status)}
	links := []map[string]int{}
	for i, s := range w.Steps {
		if graph.Nodes = append(graph.Nodes, schema.Node{ID: i + 1, Name: s.Name, Type: s.Type}); i > 0 {
			links = append(links, map[string]int{"from": i, "to": i + 1})
		}
	}
	graph.Connections = links
	return answer{fmt.Sprintf("%s%s (%s) is %s and has %s.", text, w.Name, w.ID, w.Status, count(len(w.Steps), "step")), graph}
}

type workflowFilter struct {
	Query  string `json:"query,omitempty" jsonschema:"part of a name"`
	Status string `json:"status,omitempty" jsonschema:"active or paused"`
}

func (a *automations) list(f workflowFilter) (answer, error) {
	grid := schema.DataGrid{Title: "Workflows", Data: []schema.Object{}}
	var names []string
	for _, w := range a.Workflows {
		if cmp.Or(f.Status, w.Status) == w.Status && mentions(f.Query, w.Name) {
			names = append(names, w.Name)
			grid.Data = append(grid.Data, schema.Object{}.With("id", w.ID).With("name", w.Name).With("status", w.Status).
				With("steps", len(w.Steps)).With("runs", w.Runs).With("failed", w.Failed))
		}
	}
	grid.Meta.Total = new(len(names))
	text := fmt.Sprintf("%s: %s.", count(len(names), "workflow"), cmp.Or(strings.Join(names, ", "), "none matches"))
	return answer{text, grid}, oneOf(f.Status, states...)
}

func (a *automations) get(in byID) (answer, error) {
	i, err := a.find(in.ID)
	if err != nil {
		return answer{}, err
	}
	return a.Workflows[i].graph(""), nil
}

type newWorkflow struct {
	Name  string `json:"name"`
	Steps []step `json:"steps" jsonschema:"in order, the trigger first"`
}

func (a *automations) create(in newWorkflow) (answer, error) {
	if strings.TrimSpace(in.Name) == "" || len(in.Steps) == 0 {
		return answer{}, errors.New("a workflow needs a name and a step")
	}
	a.LastID++
	w := workflow{ID: fmt.Sprint("w-", a.LastID), Name: in.Name, Status: "paused", Steps: in.Steps}
	a.Workflows = append(a.Workflows, w)
	return w.graph("Saved. "), nil
}

type workflowChange struct {
	byID
	Name   string `json:"name,omitempty"`
	Status string `json:"status,omitempty" jsonschema:"active or paused"`
	Steps  []step `json:"steps,omitempty" jsonschema:"all of them, in order"`
}

func (a *automations) update(in workflowChange) (answer, error) {
	i, err := a.find(in.ID)
	if err := errors.Join(err, oneOf(in.Status, states...)); err != nil {
		return answer{}, err
	}
	w := &a.Workflows[i]
	if w.Name, w.Status = cmp.Or(in.Name, w.Name), cmp.Or(in.Status, w.Status); len(in.Steps) > 0 {
		w.Steps = in.Steps
	}
	return w.graph("Updated. "), nil
}

func (a *automations) delete(in byID) (answer, error) {
	i, err := find(a.Workflows, "workflow with the ID", in.ID, func(w workflow) []string { return []string{w.ID} })
	if err != nil {
		return answer{}, err
	}
	w := a.Workflows[i]
	a.Workflows = slices.Delete(a.Workflows, i, i+1)
	return answer{text: fmt.Sprintf("Deleted %s (%s).", w.Name, w.ID)}, nil
}

func (a *automations) stats(struct{}) (answer, error) {
	chart := schema.Analytics{Title: "Runs by workflow", TimeFrame: "Sample data", ChartData: []schema.Point{}}
	runs, failed := 0, 0
	for _, w := range a.Workflows {
		runs, failed = runs+w.Runs, failed+w.Failed
		chart.ChartData = append(chart.ChartData, schema.Point{Label: w.Name, Value: w.Runs})
	}
	rate := fmt.Sprintf("%.1f%%", 100*float64(failed)/float64(max(runs, 1)))
	chart.Metrics = schema.Object{}.With("runs", runs).With("failed", failed).With("failureRate", rate)
	return answer{fmt.Sprintf("Of %s, %d failed, which is %s.", count(runs, "run"), failed, rate), chart}, nil
}

func sampleAutomations() automations {
	return automations{5, []workflow{
		{"w-1", "Lead routing", "active", []step{{"A lead arrives", "trigger"}, {"Worth over $10,000?", "condition"}, {"Assign an owner", "action"}, {"Post to the sales chat", "action"}}, 412, 6},
		{"w-2", "Invoice chaser", "active", []step{{"Every morning", "trigger"}, {"An invoice is overdue?", "condition"}, {"Email a reminder", "action"}}, 186, 11},
		{"w-3", "Renewal notice", "active", []step{{"60 days before a renewal", "trigger"}, {"Create a task", "action"}}, 58, 0},
		{"w-4", "Survey sender", "paused", []step{{"A ticket closes", "trigger"}, {"Wait a day", "action"}, {"Email a survey", "action"}}, 240, 19},
		{"w-5", "Event follow-up", "paused", []step{{"A webinar ends", "trigger"}, {"Email the recording", "action"}}, 24, 1},
	}}
}
