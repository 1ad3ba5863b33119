package mcpguard_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/internal/principal"
	"github.com/appweft/appweft/internal/wire"
	"github.com/appweft/appweft/mcpapp"
	"github.com/appweft/appweft/mcpguard"
)

// whoami also shows that oauth and upstream see the same principal.
func whoami(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
	if name := mcpguard.CallerFrom(ctx).Principal; name == principal.From(ctx) {
		return "I am " + name, nil
	}
	return "the principals differ", nil
}

var rules = map[string]mcpguard.Rule{
	"public":    {Public: true},
	"signed_in": {},
	"scoped":    {Scopes: []string{"read", "write"}},
	"staff":     {Roles: []string{"owner", "admin"}},
	"anns":      {Allow: func(_ context.Context, c mcpguard.Caller) bool { return c.Principal == "ann" }},
}

func TestAccessPerTool(t *testing.T) {
	for token, c := range map[string]struct {
		local   mcpguard.Caller
		allowed []string
		refusal string
	}{
		"":                 {mcpguard.Caller{}, []string{"public"}, "not_signed_in"},
		"ann:read":         {mcpguard.Caller{Principal: "ann", Scopes: []string{"read"}}, []string{"anns", "public", "signed_in"}, "not_allowed"},
		"bob:read,write":   {mcpguard.Caller{Principal: "bob", Scopes: []string{"read", "write"}}, []string{"public", "scoped", "signed_in"}, "not_allowed"},
		"eve::guest,admin": {mcpguard.Caller{Principal: "eve", Roles: []string{"admin"}}, []string{"public", "signed_in", "staff"}, "not_allowed"},
	} {
		everywhere(t, func(r *rig) {
			var ran, refused []string
			for name := range rules {
				r.tool(name, read, func(ctx context.Context, req *mcp.CallToolRequest) (string, error) {
					ran = append(ran, name)
					return whoami(ctx, req)
				})
			}
			r.start(&mcpguard.Options{Verifier: verify, LocalCaller: c.local, Access: rules, DisableHealthTool: true})
			user := r.connect(token, nil)
			for name := range rules {
				if a := user.call(name, nil); a.failed {
					refused = append(refused, name)
					assert.Equal(r, c.refusal, a.outcome)
				} else {
					assert.Equal(r, "I am "+c.local.Principal, a.text)
				}
			}
			assert.ElementsMatch(r, c.allowed, ran)
			assert.Len(r, refused, len(rules)-len(ran))
			assert.Equal(r, c.allowed, user.toolNames())
			list, err := user.ListTools(r.Context(), nil)
			require.NoError(r, err)
			assert.Equal(r, "private", list.CacheScope)
		})
	}
}

func TestResourcesAndPromptsFollowTheDefaultRule(t *testing.T) {
	overHTTP(t, func(r *rig) {
		r.server.AddResource(&mcp.Resource{Name: "r", URI: "app://r"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "mine"}}}, nil
		})
		r.server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "t", URITemplate: "app://t/{id}"}, nil)
		r.server.AddPrompt(&mcp.Prompt{Name: "p"}, nil)
		r.start(&mcpguard.Options{Verifier: verify, Access: map[string]mcpguard.Rule{"health_check": {Public: true}}})
		ctx := r.Context()
		for token, want := range map[string]int{"": 0, "ann": 1} {
			c := r.connect(token, nil)
			resources, err := c.ListResources(ctx, nil)
			require.NoError(r, err)
			templates, err := c.ListResourceTemplates(ctx, nil)
			require.NoError(r, err)
			prompts, err := c.ListPrompts(ctx, nil)
			require.NoError(r, err)
			assert.Equal(r, []int{want, want, want}, []int{len(resources.Resources), len(templates.ResourceTemplates), len(prompts.Prompts)})
			assert.Equal(r, "privateprivateprivate", resources.CacheScope+templates.CacheScope+prompts.CacheScope)

			res, err := c.ReadResource(ctx, &mcp.ReadResourceParams{URI: "app://r"})
			if wire := new(jsonrpc.Error); token == "" {
				require.ErrorAs(r, err, &wire)
				assert.EqualValues(r, 401, wire.Code)
			} else {
				require.NoError(r, err)
				assert.Equal(r, "private", res.CacheScope)
			}
		}
	})
}

func TestAToolsViewIsAsOpenAsTheTool(t *testing.T) {
	everywhere(t, func(r *rig) {
		for _, name := range []string{"open", "closed"} {
			r.server.AddTool(&mcp.Tool{Name: name, InputSchema: args{"type": "object"}, Meta: wire.ToolUI{ResourceURI: "ui://" + name}.Meta()}, nil)
			r.server.AddResource(&mcp.Resource{Name: name, URI: "ui://" + name}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
				return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "<!doctype html>"}}}, nil
			})
		}
		r.start(&mcpguard.Options{Verifier: verify, Access: map[string]mcpguard.Rule{"open": {Public: true}}})
		c := r.connect("", nil)
		_, err := c.ReadResource(r.Context(), &mcp.ReadResourceParams{URI: "ui://open"})
		assert.NoError(r, err)
		_, err = c.ReadResource(r.Context(), &mcp.ReadResourceParams{URI: "ui://closed"})
		assert.ErrorContains(r, err, "Not signed in")
	})
}

func TestAViewStaysOpenInEveryThemeAndOpensNoOther(t *testing.T) {
	r := newRig(t, modern, true)
	apps, err := mcpapp.New(r.server, nil)
	require.NoError(t, err)
	show := func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
		return nil, nil, nil
	}
	require.NoError(t, apps.AddTool(&mcp.Tool{Name: "open"}, show, &mcpapp.ToolOptions{View: mcpapp.View{Type: "form"}}))
	require.NoError(t, apps.AddTool(&mcp.Tool{Name: "form"}, show, &mcpapp.ToolOptions{View: mcpapp.View{HTML: "<p>closed"}}))
	r.start(&mcpguard.Options{Verifier: verify, Access: map[string]mcpguard.Rule{"open": {Public: true}}})
	theme, err := mcpapp.CompileTheme([]byte("---\nrounded:\n  md: 1px\n---"))
	require.NoError(t, err)
	require.NoError(t, apps.SetTheme(theme))

	readable := map[string]bool{}
	for tool, err := range r.connect("ann", nil).Tools(t.Context(), nil) {
		require.NoError(t, err)
		if uri, ok := tool.Meta[wire.FlatURIKey].(string); ok {
			_, err = r.connect("", nil).ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
			readable[tool.Name] = err == nil
		}
	}
	assert.Equal(t, map[string]bool{"open": true, "form": false}, readable)
}

func TestAListingThatIsTheSameForAllStaysPublic(t *testing.T) {
	r := newRig(t, modern, true)
	r.start(nil)
	list, err := r.connect("", nil).ListTools(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, "public", list.CacheScope)
}

func TestEachRequestOfASessionIsJudgedByItsOwnToken(t *testing.T) {
	r := newRig(t, "", true)
	runs := r.tool("staff", write, nil)
	h := r.handler(&mcpguard.Options{Verifier: verify, Access: map[string]mcpguard.Rule{"staff": rules["staff"]}})
	admin, demoted := visitor{h, "ann::admin"}, visitor{h, "ann"}
	session := admin.open()
	admin.send(session, "tools/call", `{"name":"staff"}`)
	demoted.send(session, "tools/call", `{"name":"staff"}`)
	assert.EqualValues(t, 1, runs.Load())
}

func TestToolsThatComeOrChangeLaterAreGuarded(t *testing.T) {
	everywhere(t, func(r *rig) {
		r.server = mcp.NewServer(&mcp.Implementation{Name: "paged"}, &mcp.ServerOptions{PageSize: 1})
		r.start(&mcpguard.Options{DynamicTools: true, Access: map[string]mcpguard.Rule{"secret": {}}})
		c := r.connect("", nil)
		assert.Contains(r, c.call("wipe", nil).text, "unknown tool")
		r.tool("secret", read, nil)
		r.tool("wipe", write, nil)
		assert.Equal(r, "not_signed_in", c.call("secret", nil).outcome)
		assert.Equal(r, ok("run 1"), c.call("wipe", nil))
		r.server.RemoveTools("secret")
		r.tool("wipe", destroy, nil)
		assert.Equal(r, "unconfirmed", c.call("wipe", nil).outcome)
	})
}

func TestAPanickingPredicateAdmitsNobody(t *testing.T) {
	everywhere(t, func(r *rig) {
		runs := r.tool("get", read, nil)
		r.start(&mcpguard.Options{
			LocalCaller:   mcpguard.Caller{Principal: "me"},
			DefaultAccess: &mcpguard.Rule{Allow: func(context.Context, mcpguard.Caller) bool { panic("boom") }},
		})
		assert.Equal(r, "internal_error", r.connect("", nil).call("get", nil).outcome)
		assert.Zero(r, runs.Load())
	})
}

func TestAPredicateOrQuestionThatHangsIsCutShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, modern, false)
		r.tool("guarded", read, nil)
		r.tool("purge", destroy, nil)
		r.start(&mcpguard.Options{
			LocalCaller: mcpguard.Caller{Principal: "ann"},
			Access:      map[string]mcpguard.Rule{"guarded": {Allow: func(ctx context.Context, _ mcpguard.Caller) bool { <-ctx.Done(); return false }}},
			Confirm:     &mcpguard.ConfirmOptions{Question: func(ctx context.Context, _ *mcp.CallToolRequest) string { <-ctx.Done(); return "" }},
		})
		c := r.connect("", saying("accept", nil))
		assert.Equal(t, "unavailable", c.call("guarded", nil).outcome)
		assert.Equal(t, ok("run 1"), c.call("purge", nil))
	})
}
