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
