package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/appweft/appweft/appdata/schema"
)

var (
	statuses = []string{"lead", "customer", "inactive"}
	stages   = []string{"Qualified", "Proposal", "Negotiation", "Won"}
)

type crm struct {
	LastID   int       `json:"lastId"`
	Contacts []contact `json:"contacts"`
	Deals    []deal    `json:"deals"`
}

type contact struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Status string `json:"status"`
	Tag    string `json:"tag"`
	Email  string `json:"email"`
}

type deal struct {
	Contact string `json:"contact"`
	Name    string `json:"name"`
	Stage   string `json:"stage"`
	Value   int    `json:"value"`
}

// newCRM returns the server of the CRM channel, which keeps its records at path.
func newCRM(path string) *mcp.Server {
	b := newBook("crm", path, sampleCRM)
	add(b, "list_contacts", "List contacts", "List the contacts, with the value of their deals in US dollars.", reads, (*crm).list)
	add(b, "get_contact", "Open a contact", "Get one contact by ID, name or email.", reads, (*crm).get)
	add(b, "create_contact", "Add a contact", "Add a contact.", edits, (*crm).create)
	add(b, "update_contact", "Change a contact", "Change the given fields of a contact.", edits, (*crm).update)
	add(b, "delete_contact", "Delete a contact", "Delete a contact and its deals, for good.", deletes, (*crm).delete)
	add(b, "list_deals", "List deals", "List the deals by stage.", reads, (*crm).pipeline)
	add(b, "get_sales_stats", "Sales figures", "Get the figures of sales so far.", reads, (*crm).stats)
	return b.server
}

func dollars(n int) string { return message.NewPrinter(language.English).Sprintf("$%d", n) }

func (c *crm) find(query string) (int, error) {
	return find(c.Contacts, "contact", query, func(x contact) []string { return []string{x.ID, x.Name, x.Email} })
}

func (c *crm) deals(match func(deal) bool) (found []deal, value int) {
	for _, d := range c.Deals {
		if match(d) {
			found, value = append(found, d), value+d.Value
		}
	}
	return found, value
}

func (c *crm) company(d deal) string {
	i, _ := c.find(d.Contact) // a deal is deleted with its contact
	return c.Contacts[i].Name
}

type contactFilter struct {
	Query  string `json:"query,omitempty" jsonschema:"part of a name, tag or email"`
	Status string `json:"status,omitempty" jsonschema:"lead, customer or inactive"`
}

func (c *crm) list(f contactFilter) (answer, error) {
	type row struct {
		contact
		Value int `json:"value"`
	}
	var rows []row
	total := 0
	for _, x := range c.Contacts {
		if cmp.Or(f.Status, x.Status) == x.Status && mentions(f.Query, x.Name, x.Tag, x.Email) {
			_, value := c.deals(func(d deal) bool { return d.Contact == x.ID })
			rows, total = append(rows, row{x, value}), total+value
		}
	}
	text := "No contact matches."
	if len(rows) > 0 {
		top := slices.MaxFunc(rows, func(a, b row) int { return a.Value - b.Value })
		text = fmt.Sprintf("%s, with deals worth %s. %s has the most, at %s.", count(len(rows), "contact"), dollars(total), top.Name, dollars(top.Value))
	}
	title := "Contacts"
	if filter := strings.TrimSpace(f.Status + " " + f.Query); filter != "" {
		title += ": " + filter
	}
	data, err := schema.Rows(rows)
	return answer{text, schema.DataGrid{Title: title, Data: data, Meta: schema.Meta{Total: new(len(rows))}}}, errors.Join(err, oneOf(f.Status, statuses...))
}

func (c *crm) card(x contact, text string) answer {
	deals, value := c.deals(func(d deal) bool { return d.Contact == x.ID })
	byName := schema.Object{}
	for _, d := range deals {
		byName = byName.With(d.Name, dollars(d.Value)+", "+d.Stage)
	}
	extra := schema.Object{}.With("id", x.ID).With("email", x.Email).With("tag", x.Tag).With("value", dollars(value)).With("deals", byName)
	text = cmp.Or(text, fmt.Sprintf("%s (%s, %s) has %s worth %s. Email: %s", x.Name, x.ID, x.Status, count(len(deals), "deal"), dollars(value), cmp.Or(x.Email, "none")))
	return answer{text, schema.DetailCard{Name: x.Name, Status: x.Status, Extra: extra}}
}

func (c *crm) get(in byID) (answer, error) {
	i, err := c.find(in.ID)
	if err != nil {
		return answer{}, err
	}
	return c.card(c.Contacts[i], ""), nil
}

type contactFields struct {
	Status string `json:"status,omitempty" jsonschema:"lead, customer or inactive"`
	Email  string `json:"email,omitempty"`
	Tag    string `json:"tag,omitempty"`
}

type newContact struct {
	Name string `json:"name"`
	contactFields
}

func (c *crm) create(in newContact) (answer, error) {
	if strings.TrimSpace(in.Name) == "" {
		return answer{}, errors.New("a contact needs a name")
	}
	c.LastID++
	x := contact{fmt.Sprint("c-", c.LastID), in.Name, cmp.Or(in.Status, "lead"), in.Tag, in.Email}
	c.Contacts = append(c.Contacts, x)
	return c.card(x, fmt.Sprintf("Added %s as %s, with the status %s.", x.Name, x.ID, x.Status)), oneOf(in.Status, statuses...)
}

type contactChange struct {
	byID
	Name string `json:"name,omitempty"`
	contactFields
}

func (c *crm) update(in contactChange) (answer, error) {
	i, err := c.find(in.ID)
	if err := errors.Join(err, oneOf(in.Status, statuses...)); err != nil {
		return answer{}, err
	}
	x := &c.Contacts[i]
	*x = contact{x.ID, cmp.Or(in.Name, x.Name), cmp.Or(in.Status, x.Status), cmp.Or(in.Tag, x.Tag), cmp.Or(in.Email, x.Email)}
	return c.card(*x, fmt.Sprintf("Updated %s: %s, %s", x.Name, x.Status, cmp.Or(x.Email, "no email"))), nil
}

// delete takes only an ID, so that the user confirms a record and not a search.
func (c *crm) delete(in byID) (answer, error) {
	i, err := find(c.Contacts, "contact with the ID", in.ID, func(x contact) []string { return []string{x.ID} })
	if err != nil {
		return answer{}, err
	}
	x := c.Contacts[i]
	c.Contacts = slices.Delete(c.Contacts, i, i+1)
	c.Deals = slices.DeleteFunc(c.Deals, func(d deal) bool { return d.Contact == x.ID })
	x.Status = "deleted"
	return c.card(x, fmt.Sprintf("Deleted %s (%s).", x.Name, x.ID)), nil
}

type dealFilter struct {
	Query string `json:"query,omitempty" jsonschema:"a stage, or part of the name of a deal or company"`
}

func (c *crm) pipeline(f dealFilter) (answer, error) {
	deals, value := c.deals(func(d deal) bool { return mentions(f.Query, d.Stage, d.Name, c.company(d)) })
	board := schema.Pipeline{Title: "Deals"}
	for _, name := range stages {
		stage := schema.Stage{Name: name, Items: []schema.Item{}}
		for _, d := range deals {
			if d.Stage == name {
				stage.Items = append(stage.Items, schema.Item{Name: d.Name, Value: dollars(d.Value), Extra: schema.Object{}.With("company", c.company(d))})
			}
		}
		board.Stages = append(board.Stages, stage)
	}
	return answer{fmt.Sprintf("%s, worth %s in all.", count(len(deals), "deal"), dollars(value)), board}, nil
}

func (c *crm) stats(struct{}) (answer, error) {
	won, revenue := c.deals(func(d deal) bool { return d.Stage == "Won" })
	open, pipeline := c.deals(func(d deal) bool { return d.Stage != "Won" })
	board := schema.Dashboard{Title: "Sales", TimeFrame: "So far", Metrics: schema.Object{}.
		With("revenue", dollars(revenue)).With("pipeline", dollars(pipeline)).With("openDeals", len(open)).With("contacts", len(c.Contacts))}
	for _, d := range won {
		board.Recent = append(board.Recent, schema.Entry{Title: c.company(d) + " signed", Description: d.Name + ", " + dollars(d.Value), Type: "deal"})
	}
	return answer{fmt.Sprintf("We have won %s, and have %s in %s.", dollars(revenue), dollars(pipeline), count(len(open), "open deal")), board}, nil
}

func sampleCRM() (c crm) {
	for _, s := range []struct {
		name, status, tag, deal, stage string
		value                          int
	}{
		{"Aspen Freight", "customer", "logistics", "Fleet tracking", "Won", 48000},
		{"Bluefin Labs", "lead", "research", "Pilot", "Proposal", 12500},
		{"Cobalt Clinics", "customer", "health", "Second site", "Negotiation", 31000},
		{"Driftwood Hotels", "lead", "travel", "Booking portal", "Negotiation", 64000},
		{"Cedar Foods", "customer", "retail", "Renewal", "Won", 22400},
		{"Fernhill Schools", "inactive", "education", "", "", 0},
		{"Granite Legal", "lead", "services", "Document archive", "Qualified", 9800},
		{"Juniper Care", "customer", "health", "Patient reminders", "Proposal", 18600},
		{"Kestrel Air", "lead", "travel", "Crew scheduling", "Qualified", 87000},
		{"Lumen Studios", "inactive", "media", "", "", 0},
		{"Maple Robotics", "customer", "research", "Support plan", "Won", 15200},
		{"Orchard Market", "lead", "retail", "Loyalty scheme", "Proposal", 27300},
	} {
		c.LastID++
		id, site := fmt.Sprint("c-", c.LastID), strings.ToLower(strings.Fields(s.name)[0])
		c.Contacts = append(c.Contacts, contact{id, s.name, s.status, s.tag, "hello@" + site + ".example.com"})
		if s.deal != "" {
			c.Deals = append(c.Deals, deal{id, s.deal, s.stage, s.value})
		}
	}
	return c
}
