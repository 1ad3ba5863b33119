package gallery

import (
	"fmt"
	"strings"
	"time"

	"github.com/appweft/appweft/appdata/schema"
)

// today is the date that all of the sample data is written for.
var today = time.Date(2026, time.March, 18, 0, 0, 0, 0, time.UTC)

// day returns the date so many days after today.
func day(offset int) string { return today.AddDate(0, 0, offset).Format(time.DateOnly) }

const firstID = 1001

var (
	companies = []string{
		"Alder Freight", "Bluefin Labs", "Cobalt Dental", "Driftwood Hotels", "Ember Foods", "Fernhill Schools",
		"Granite Legal", "Harbor Optics", "Ironbark Tools", "Juniper Health", "Kestrel Air", "Lumen Studios",
		"Maple Robotics", "Nimbus Energy", "Orchard Credit", "Pinecone Press", "Quarry Works", "Redwood Cycles",
		"Saffron Travel", "Tidewater Marine", "Umber Textiles", "Vale Pharmacy", "Willow Insurance", "Yarrow Farms",
	}
	plans      = []string{"Enterprise", "Team", "Starter", "Team", "Team"}
	seatPrices = map[string]int{"Starter": 9, "Team": 19, "Enterprise": 34}
	statuses   = []string{"Active", "Active", "Trial", "Active", "At risk", "Active", "Churned"}
	regions    = []string{"Europe", "Americas", "Asia Pacific"}
)

type account struct {
	ID      int     `json:"id"`
	Name    string  `json:"name"`
	Status  string  `json:"status"`
	Plan    string  `json:"plan"`
	Seats   int     `json:"seats"`
	Value   int     `json:"value"`
	Renewal *string `json:"renewal"` // null for an account that does not pay
}

// accountNumber makes up the same account for the same number, from 0.
func accountNumber(n int) account {
	a := account{
		ID: firstID + n, Name: companies[n%len(companies)],
		Status: statuses[n%len(statuses)], Plan: plans[n%len(plans)], Seats: 8 + (n*67+132)%233,
	}
	if branch := n / len(companies); branch > 0 {
		a.Name += fmt.Sprint(" ", branch+1)
	}
	if a.Status != "Trial" && a.Status != "Churned" {
		a.Value, a.Renewal = a.Seats*seatPrices[a.Plan]*12, new(day(14+(n*41+180)%340))
	}
	return a
}

func (a account) card() schema.DetailCard {
	n := a.ID - firstID
	site := strings.ToLower(strings.ReplaceAll(a.Name, " ", "-")) + ".example.com"
	return schema.DetailCard{
		Name: a.Name, Status: a.Status, Created: day(-400 - n*13%500), LastActivity: day(-1 - n%9),
		Extra: object(
			"plan", a.Plan, "seats", a.Seats, "annualValue", a.Value, "renewal", a.Renewal,
			"region", regions[n%len(regions)], "openTickets", n%4, "singleSignOn", a.Plan == "Enterprise",
			"website", "https://"+site,
			"billing", object("contact", "Accounts payable", "email", "billing@"+site, "terms", "Net 30"),
			"notes", "Uses the reporting API daily. Asked for audit exports and a second workspace before the next review.",
		),
	}
}

// object pairs up keys and values.
func object(pairs ...any) schema.Object {
	var o schema.Object
	for i := 0; i < len(pairs); i += 2 {
		o = o.With(fmt.Sprint(pairs[i]), pairs[i+1])
	}
	return o
}
