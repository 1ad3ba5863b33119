package eval_test

import (
	"context"
	"fmt"
	"log"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/channel/routing"
	"github.com/appweft/appweft/examples/channels"
	"github.com/appweft/appweft/host/eval"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/llmtest"
)

func Example() {
	registry, err := channel.Load(channels.FS, nil)
	if err != nil {
		log.Fatal(err)
	}
	fixtures := []routing.Fixture{
		{Message: "Open c-1", Calls: []routing.Call{{Tool: "get_contact", Args: map[string]any{"id": "c-1"}}}},
		{Message: "Good morning"},
	}
	// A real model comes from openaichat or anthropicmsg.
	model := llmtest.Func(func(*llm.Request) llmtest.Reply { return llmtest.Call("get_contact", `{"id": "c-1"}`) })

	app, _ := registry.Resolve("crm", "")
	e, err := eval.New(app, fixtures, nil)
	if err != nil {
		log.Fatal(err)
	}
	report, err := e.Run(context.Background(), model)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Accuracy, report.Results[1].Outcome, report.Results[1].Problem)
	// Output: 0.5 wrong-tool expected no tool
}
