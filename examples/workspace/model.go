package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v4"
	"github.com/openai/openai-go/v4/option"

	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/anthropicmsg"
	"github.com/appweft/appweft/host/llm/openaichat"
)

// realModel returns the model that the environment names, or nil. The SDKs read
// their own keys and addresses.
func realModel(c config) (model llm.Model, name string, err error) {
	switch name = os.Getenv("OPENAI_MODEL"); {
	case c.scripted:
	case os.Getenv("ANTHROPIC_API_KEY") != "" && name == "":
		name = cmp.Or(os.Getenv("ANTHROPIC_MODEL"), anthropic.ModelClaudeSonnet5_5)
		model, err = anthropicmsg.New(anthropic.NewClient(), name, nil)
	case os.Getenv("OPENAI_BASE_URL") != "" && name == "":
		err = errors.New("OPENAI_BASE_URL is set, so set OPENAI_MODEL to one of that server's models, or pass -scripted")
	case os.Getenv("OPENAI_API_KEY") != "" || os.Getenv("OPENAI_BASE_URL") != "":
		name = cmp.Or(name, openai.ChatModelGPT5_4)
		model, err = openaichat.New(openai.NewClient(option.WithUnsafeAllowHTTP()), name, nil) // to loopback only
	case name != "":
		err = errors.New("OPENAI_MODEL is set, so set OPENAI_API_KEY or OPENAI_BASE_URL too, or pass -scripted")
	}
	return model, name, err
}
