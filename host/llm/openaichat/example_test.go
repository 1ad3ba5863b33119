package openaichat_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/openai/openai-go/v4"
	"github.com/openai/openai-go/v4/option"

	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/internal/provider/providertest"
	"github.com/appweft/appweft/host/llm/openaichat"
)

func Example() {
	// This stands in for Ollama, whose URL is http://localhost:11434/v1.
	server := httptest.NewServer(providertest.Events(delta(`"content":"Hello."`), finish("stop"), done))

	client := openai.NewClient(option.WithBaseURL(server.URL), option.WithAPIKey(""))
	model, err := openaichat.New(client, "qwen3", nil)
	if err != nil {
		log.Fatal(err)
	}

	req := &llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: "Say hello."}}}
	reply, _, err := llm.Collect(model.Stream(context.Background(), req))
	fmt.Println(reply.Text, err)
	server.Close()
	// Output: Hello. <nil>
}
