package anthropicmsg_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/anthropicmsg"
	"github.com/appweft/appweft/host/llm/internal/provider/providertest"
)

func Example() {
	// This stands in for the API. With no options, a client reads ANTHROPIC_API_KEY.
	server := httptest.NewServer(providertest.Events(begin, text(0, "Hello."), finish("end_turn"), end))
	client := anthropic.NewClient(option.WithBaseURL(server.URL), option.WithAPIKey("unused"))

	model, err := anthropicmsg.New(client, "claude-sonnet-5-5", &anthropicmsg.Options{MaxTokens: 4096})
	if err != nil {
		log.Fatal(err)
	}

	req := &llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: "Say hello."}}}
	reply, _, err := llm.Collect(model.Stream(context.Background(), req))
	fmt.Println(reply.Text, err)
	server.Close()
	// Output: Hello. <nil>
}
