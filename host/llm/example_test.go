package llm_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/llmtest"
)

func ExampleCollect() {
	var model llm.Model = llmtest.Script(llmtest.Reply{Text: "Three deals are", Err: llm.ErrTokenLimit})

	req := &llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: "Which deals are open?"}}}
	reply, _, err := llm.Collect(model.Stream(context.Background(), req))
	fmt.Println(reply.Text, errors.Is(err, llm.ErrTokenLimit))
	// Output: Three deals are true
}
