package gallery

import "github.com/appweft/appweft/appdata/schema"

func dashboard() schema.Dashboard {
	return schema.Dashboard{
		Title: "Sales overview", TimeFrame: "March 2026",
		Metrics: object(
			"revenue", object("value", 284500, "unit", "$", "change", "+12.4%"),
			"openDeals", object("value", 11, "change", 3),
			"winRate", object("value", 31.5, "unit", "%", "change", "-1.8 pts"),
			"overdueInvoices", 0,
		),
		Recent: []schema.Entry{
			{Title: "Alder Freight renewed for two years", Description: "140 seats on Enterprise", Date: day(-1), Type: "Renewal"},
			{Title: "Proposal sent to Kestrel Air", Description: "Includes the audit add-on", Date: day(-2), Type: "Deal"},
			{Title: "Ember Foods flagged as at risk", Description: "Usage is down 40% since January", Date: day(-4), Type: "Alert"},
			{Title: "Cobalt Dental started a trial", Description: "Came from the partner directory", Date: day(-6), Type: "Lead"},
			{Title: "Quarterly review with Bluefin Labs", Description: "Wants a second workspace", Date: day(-8), Type: "Meeting"},
		},
	}
}

func analytics() schema.Analytics {
	a := schema.Analytics{
		Title: "Recurring revenue", TimeFrame: "April 2025 to March 2026",
		Metrics: object(
			"mrr", object("value", 284500, "unit", "$", "change", "+12.4%"),
			"customers", object("value", 1284, "change", 46),
			"netRetention", object("value", 112, "unit", "%", "change", "+2 pts"),
			"churn", object("value", 1.9, "unit", "%", "change", "-0.3 pts"),
		),
	}
	for i, revenue := range []int{142000, 151300, 163800, 159400, 171900, 188200, 204600, 219100, 211700, 236400, 253100, 284500} {
		a.ChartData = append(a.ChartData, schema.Point{Label: today.AddDate(0, i-11, 0).Format("Jan"), Value: revenue})
	}
	return a
}

func calendar() schema.Calendar {
	meeting := func(title string, offset int, from, to, status, place string) schema.Event {
		return schema.Event{
			Title: title, Start: day(offset) + "T" + from + ":00", End: day(offset) + "T" + to + ":00",
			Status: status, Extra: object("location", place),
		}
	}
	return schema.Calendar{Title: "Customer team", Events: []schema.Event{
		meeting("Pipeline review", -16, "09:30", "10:30", "confirmed", "Room 2"),
		meeting("Harbor Optics onboarding", -14, "13:00", "15:00", "confirmed", "Video call"),
		meeting("Cobalt Dental demo", -12, "11:00", "11:45", "confirmed", "Video call"),
		meeting("Bluefin Labs review", -8, "14:00", "15:30", "confirmed", "Their office"),
		meeting("Pricing workshop", -6, "10:00", "12:00", "cancelled", "Room 1"),
		meeting("Pipeline review", -2, "09:30", "10:30", "confirmed", "Room 2"),
		meeting("Alder Freight signing", -1, "15:00", "16:00", "confirmed", "Video call"),
		meeting("Kestrel Air security review", 0, "10:00", "11:30", "confirmed", "Video call"),
		meeting("Ember Foods check-in", 0, "11:00", "12:00", "tentative", "Phone"),
		meeting("Spring release webinar", 1, "16:00", "17:00", "scheduled", "Online"),
		meeting("Nimbus Energy demo", 2, "09:00", "10:00", "tentative", "Video call"),
		{Title: "Partner summit", Start: day(6), End: day(8), Status: "confirmed", Extra: object("location", "Lisbon")},
		meeting("Juniper Health renewal", 9, "13:30", "14:30", "scheduled", "Video call"),
		{Title: "Quarter closes", Start: day(13), End: day(13), Status: "scheduled"},
	}}
}

func timeline() schema.Timeline {
	return schema.Timeline{Title: "Alder Freight", Events: []schema.Entry{
		{Title: "Renewed for two years", Description: "140 seats on Enterprise, with the audit add-on.", Date: day(-1), Type: "Contract"},
		{Title: "Security review passed", Description: "No findings. The report went to their procurement team.", Date: day(-9), Type: "Review"},
		{Title: "Export timeout resolved", Description: "Large exports now run in the background.", Date: day(-22), Type: "Support"},
		{Title: "Quarterly review", Description: "Dispatch time is down 18% since the rollout.", Date: day(-55), Type: "Meeting"},
		{Title: "Added 60 seats", Description: "The northern depots joined.", Date: day(-131), Type: "Contract"},
		{Title: "Single sign-on enabled", Description: "All users moved over in one afternoon.", Date: day(-290), Type: "Setup"},
		{Title: "Became a customer", Description: "80 seats, after a six-week trial.", Date: day(-400), Type: "Contract"},
	}}
}

func pipeline() schema.Pipeline {
	deal := func(name string, value, closesIn int) schema.Item {
		return schema.Item{Name: name, Value: value, Extra: object("closes", day(closesIn))}
	}
	return schema.Pipeline{Title: "Open deals", Stages: []schema.Stage{
		{Name: "Qualified", Items: []schema.Item{
			deal("Maple Robotics", 18000, 70), deal("Saffron Travel", 9600, 63), deal("Yarrow Farms", 5400, 84), deal("Vale Pharmacy", 22800, 77),
		}},
		{Name: "Demo", Items: []schema.Item{deal("Nimbus Energy", 64000, 49), deal("Cobalt Dental", 11400, 35), deal("Lumen Studios", 15200, 42)}},
		{Name: "Proposal", Items: []schema.Item{deal("Kestrel Air", 96000, 21), deal("Orchard Credit", 41500, 28)}},
		{Name: "Contract", Items: []schema.Item{deal("Juniper Health", 78000, 9), deal("Pinecone Press", 12900, 6)}},
	}}
}

func workflow() schema.Workflow {
	step := func(from, to string) schema.Object { return object("from", from, "to", to) }
	return schema.Workflow{
		Name: "Route a new lead",
		Nodes: []schema.Node{
			{ID: "form", Name: "Form submitted", Type: "trigger"},
			{ID: "enrich", Name: "Look up company", Type: "request", Extra: object("url", "https://api.example.com/companies")},
			{ID: "size", Name: "Over 100 staff?", Type: "condition", Extra: object("test", "staff > 100")},
			{ID: "assign", Name: "Assign to sales", Type: "action"},
			{ID: "trial", Name: "Start a trial", Type: "action"},
			{ID: "notify", Name: "Notify the team", Type: "message", Extra: object("channel", "new-leads")},
		},
		Connections: []schema.Object{
			step("form", "enrich"), step("enrich", "size"),
			step("size", "assign").With("label", "yes"), step("size", "trial").With("label", "no"),
			step("assign", "notify"), step("trial", "notify"),
		},
	}
}

func form() schema.Form {
	return schema.Form{
		Title: "Price a plan", Description: "Get a yearly price for a new customer.",
		Fields: []schema.Field{
			{Name: "company", Label: "Company", Type: "text", Required: true, Placeholder: "Maple Robotics"},
			{Name: "email", Label: "Billing email", Type: "email", Required: true, Placeholder: "billing@example.com"},
			{Name: "plan", Label: "Plan", Type: "select", Required: true, Options: []any{"Starter", "Team", "Enterprise"}, Value: "Team"},
			{Name: "seats", Label: "Seats", Type: "number", Required: true, Value: 25, Extra: object("min", 1, "step", 1)},
			{Name: "start", Label: "Start date", Type: "date", Value: day(14)},
			{Name: "notes", Label: "Notes", Type: "textarea", Placeholder: "Anything that the quote should mention"},
			{Name: "annual", Label: "Pay yearly, and get two months free", Type: "checkbox", Value: true},
		},
	}
}
