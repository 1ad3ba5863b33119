package llmtest_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/llmtest"
)

func ExampleFunc() {
	echo := llmtest.Func(func(req *llm.Request) llmtest.Reply {
		return llmtest.Reply{Text: "You said " + req.Last(llm.RoleUser).Text, ChunkBytes: 5}
	})
	req := &llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: "été"}}}
	for chunk, err := range echo.Stream(context.Background(), req) {
		if err != nil {
			panic(err)
		}
		fmt.Printf("%q\n", chunk.Text)
	}
	// Output:
	// "You s"
	// "aid é"
	// "té"
}

func TestScriptRunsOut(t *testing.T) {
	first := llmtest.Call("list", `{"n":1}`)
	first.Usage = llm.Usage{InputTokens: 3, OutputTokens: 4}
	model := llmtest.Script(first)

	msg, usage, err := llm.Collect(model.Stream(t.Context(), &llm.Request{System: "one"}))
	require.NoError(t, err)
	assert.Equal(t, first.Calls, msg.Calls)
	assert.Equal(t, first.Usage, usage)

	_, _, err = llm.Collect(model.Stream(t.Context(), &llm.Request{System: "two"}))
	require.ErrorContains(t, err, "request 2")
	assert.Equal(t, "two", model.Requests()[1].System)
}

func TestDelayHonoursTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
		defer cancel()
		model := llmtest.Script(llmtest.Reply{Text: "abcdef", ChunkBytes: 1, Delay: time.Second})
		msg, _, err := llm.Collect(model.Stream(ctx, &llm.Request{}))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, "ab", msg.Text)
	})
}
