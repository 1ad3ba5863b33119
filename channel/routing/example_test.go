package routing_test

import (
	"fmt"
	"log"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/channel/routing"
	"github.com/appweft/appweft/examples/channels"
)

func Example() {
	registry, err := channel.Load(channels.FS, nil)
	if err != nil {
		log.Fatal(err)
	}
	suites, err := routing.Load(channels.FS)
	if err != nil {
		log.Fatal(err)
	}
	for _, report := range routing.Check(suites, registry.Channels()) {
		fmt.Println(report.Service, len(report.Fixtures), report.Findings.HasErrors())
	}
	// Output:
	// automations 20 false
	// crm 21 false
}

func ExampleGenerate() {
	suite, err := routing.Generate(&channel.Channel{ID: "desk", Prompt: &channel.Prompt{
		Routing: []channel.Route{{Tool: "list_tickets", When: []string{"What is urgent?"}}, {Tool: "delete_ticket"}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range suite.Fixtures[:3] {
		fmt.Printf("%s -> %s\n", f.Message, f.Calls[0].Tool)
	}
	// Output:
	// What is urgent? -> list_tickets
	// Please list all tickets -> list_tickets
	// Please delete ticket 42 -> delete_ticket
}
