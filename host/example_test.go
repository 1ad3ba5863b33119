package host_test

import (
	"context"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/llm/llmtest"
)

func crmChannel() *channel.Registry {
	channels, err := channel.New([]channel.Channel{{
		ID: "crm", Name: "CRM", Icon: "👥", Category: "SALES", Description: "Contacts and deals",
		SystemPrompt: "You look after the contact list.", Servers: []string{"crm"}, DefaultApp: "contacts",
		Apps: []channel.App{{ID: "contacts", Name: "Contacts", Icon: "📋", Type: "data-grid"}},
	}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	return channels
}

func crmServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "crm", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "remove_duplicates"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return nil, map[string]any{"data": []any{map[string]any{"name": "Acme"}}, "meta": struct{}{}}, nil
	})
	return server
}

func Example() {
	ctx, channels, server := context.Background(), crmChannel(), crmServer()
	model := llmtest.Script(llmtest.Call("remove_duplicates", "{}"), llmtest.Say("One contact is left."))

	h, err := host.New(channels, model, &host.Options{
		Servers: []gateway.Server{gateway.InProcess("crm", server)},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()

	t, err := h.Open(ctx, "sales", host.Target{Channel: "crm"})
	if err != nil {
		fmt.Println(err)
		return
	}
	for event, err := range h.Send(ctx, "sales", t.ID, "Tidy the list") {
		switch e := event.(type) {
		case host.TextEvent:
			fmt.Print(e.Text)
		case host.DataEvent:
			fmt.Printf("From the %s: %s\n", e.Origin, e.Value)
		case host.QuestionEvent:
			fmt.Println(e.Message)
			err = h.Answer("sales", e.ID, gateway.Answer{Decision: gateway.Accept})
		}
		if err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// Run "remove_duplicates" on crm? It may change or delete data.
	// From the tool: {"data":[{"name":"Acme"}],"meta":{}}
	// One contact is left.
}
