package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v4"
	openaioption "github.com/openai/openai-go/v4/option"

	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/anthropicmsg"
	"github.com/appweft/appweft/host/llm/openaichat"
	"github.com/appweft/appweft/mcpguard/target"
)

// modelEndpoint is a model as flags name it. The vendors' variables fill the gaps.
type modelEndpoint struct{ api, model, url, key string }

func (e *modelEndpoint) open() (llm.Model, error) {
	if e.api = strings.ToLower(e.api); e.api == "" {
		e.api = "openai"
		if e.url == "" && strings.HasPrefix(cmp.Or(e.model, os.Getenv("OPENAI_MODEL"), os.Getenv("ANTHROPIC_MODEL")), "claude-") {
			e.api = "anthropic"
		}
	}
	prefix := strings.ToUpper(e.api)
	env := func(name string) string { return strings.TrimSpace(os.Getenv(prefix + name)) }
	e.model, e.url, e.key = cmp.Or(e.model, env("_MODEL")), cmp.Or(e.url, env("_BASE_URL")), env("_API_KEY")
	switch {
	case e.api != "openai" && e.api != "anthropic":
		return nil, errors.New("--api is openai or anthropic")
	case e.model == "":
		return nil, errors.New("name the model with --model")
	case e.url == "" && e.key == "":
		return nil, fmt.Errorf("give the model's address with --url, or set %s_API_KEY", prefix)
	case e.url != "":
		if err := (target.Server{URL: e.url}).Validate(); err != nil {
			return nil, fmt.Errorf("the model's address: %w", err)
		}
	}
	// People paste the whole endpoint, of which each SDK adds the end itself.
	base := strings.TrimRight(e.url, "/")
	if e.api == "anthropic" {
		base = strings.TrimSuffix(strings.TrimSuffix(base, "/messages"), "/v1")
		return anthropicmsg.New(anthropic.NewClient(anthropicoption.WithoutEnvironmentDefaults(),
			anthropicoption.WithBaseURL(cmp.Or(base, "https://api.anthropic.com")), anthropicoption.WithAPIKey(cmp.Or(e.key, "unused"))), e.model, nil)
	}
	base = strings.TrimSuffix(base, "/chat/completions")
	// The option lets a key go to this machine over plain HTTP, and to no other.
	return openaichat.New(openai.NewClient(openaioption.WithUnsafeAllowHTTP(),
		openaioption.WithBaseURL(cmp.Or(base, "https://api.openai.com/v1")), openaioption.WithAPIKey(e.key)), e.model, nil)
}

// withoutKey masks a key that a server has quoted. A short one is a placeholder.
func (e *modelEndpoint) withoutKey(text string) string {
	if len(e.key) < 8 {
		return text
	}
	return strings.ReplaceAll(text, e.key, "[redacted]")
}
