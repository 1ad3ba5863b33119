package intake

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata/schema"
)

var (
	card = Intake{Category: "detail-card", Question: "Which contact? Provide a name, email, or ID."}
	grid = Intake{Category: "data-grid", Question: "Filter contacts by name, status, or tag.", SkipLabel: "All contacts"}
)

func TestAnswerAndSkip(t *testing.T) {
	message, err := card.Answer("  c-3\r\n")
	require.NoError(t, err)
	assert.Equal(t, "c-3", message)
	for text, want := range map[string]error{"\t\n": ErrNoAnswer, "\xff": ErrBadAnswer, strings.Repeat("x", MaxAnswerBytes+1): ErrBadAnswer} {
		_, err := grid.Answer(text)
		assert.ErrorIs(t, err, want)
	}
	message, err = grid.Skip()
	require.NoError(t, err)
	assert.Equal(t, "All contacts", message)
	_, err = card.Skip()
	assert.ErrorIs(t, err, ErrSkipNotAllowed)
}

func TestEveryTypeHasACleanDefault(t *testing.T) {
	for _, name := range schema.Names() {
		in, err := Default(name)
		require.NoError(t, err)
		assert.Empty(t, in.Lint(), name)
		s, err := schema.Builtin(name)
		require.NoError(t, err)
		result, err := s.Read(in.SystemPromptAddon)
		require.NoError(t, err, name)
		assert.Equal(t, "exact", result.Outcome.String())
	}
	_, err := Default("table")
	assert.ErrorIs(t, err, schema.ErrUnknownType)
}

func TestLint(t *testing.T) {
	ask := func(question string) Intake { return Intake{Category: "detail-card", Question: question} }
	for _, tt := range []struct {
		in   Intake
		want string
	}{
		{card, ""},
		{grid, ""},
		{ask("Which invoice (INV-1042)?"), ""},
		{ask("Open or closed tickets?"), ""},
		{ask("どの連絡先ですか？名前、メール、ID"), ""},
		{ask("Which name" + strings.Repeat(" now", 17)), ""},
		{ask("Which name" + strings.Repeat(" now", 18)), "error question-too-long"},
		{ask("Which contact?"), "warning no-format-hint"},
		{ask("Which contact would you like?"), "warning no-format-hint"},
		{ask("What would you like to see?"), "warning vague-question, warning no-format-hint"},
		{ask("Enter your query"), "warning vague-question, warning no-format-hint"},
		{ask("HOW CAN I HELP YOU TODAY"), "warning vague-question, warning no-format-hint"},
		{Intake{Category: "pipeline", Question: grid.Question}, "warning no-skip-label"},
		{Intake{Category: "table", Question: grid.Question}, "error unknown-type"},
		{Intake{}, "error missing-field, error missing-field"},
	} {
		var got []string
		for _, f := range tt.in.Lint() {
			got = append(got, string(f.Severity)+" "+f.Rule)
		}
		assert.Equal(t, tt.want, strings.Join(got, ", "), tt.in.Question)
	}
}

// call runs a tool that asks in, over HTTP, and returns the text of its result.
func call(t *testing.T, version string, in Intake, opts *mcp.ClientOptions, replies mcp.InputResponseMap) string {
	server := mcp.NewServer(&mcp.Implementation{Name: "s"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "open"}, func(_ context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		message, ask, err := in.Elicit(req)
		if ask != nil || err != nil {
			return ask, nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: message}}}, nil, nil
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: version == modern}))
	defer web.Close()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "c"}, opts).Connect(t.Context(),
		&mcp.StreamableClientTransport{Endpoint: web.URL}, &mcp.ClientSessionOptions{ProtocolVersion: version})
	require.NoError(t, err)
	defer session.Close()
	require.Equal(t, version, session.InitializeResult().ProtocolVersion)
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "open", InputResponses: replies})
	require.NoError(t, err)
	return result.Content[0].(*mcp.TextContent).Text
}

const modern, legacy = "2026-07-28", "2025-11-25"

func accept(content map[string]any) *mcp.ElicitResult {
	return &mcp.ElicitResult{Action: "accept", Content: content}
}

func TestElicitOnBothEras(t *testing.T) {
	for _, version := range []string{modern, legacy} {
		for _, tt := range []struct {
			in    Intake
			reply *mcp.ElicitResult
			want  string
		}{
			{card, accept(map[string]any{"answer": " c-3 "}), "c-3"},
			{card, accept(map[string]any{"answer": " "}), ErrNoAnswer.Error()},
			{grid, accept(map[string]any{}), "All contacts"},
			{grid, &mcp.ElicitResult{Action: "decline"}, ErrDeclined.Error()},
			{grid, &mcp.ElicitResult{Action: "cancel"}, ErrDeclined.Error()},
		} {
			opts := &mcp.ClientOptions{
				MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: version == legacy},
				ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					assert.Equal(t, tt.in.Question, req.Params.Message)
					return tt.reply, nil
				},
			}
			assert.Equal(t, tt.want, call(t, version, tt.in, opts, nil), version)
		}
		assert.Equal(t, ErrCannotAsk.Error(), call(t, version, grid, nil, nil), version)
	}
}

func TestElicitChecksTheReply(t *testing.T) {
	for _, reply := range []mcp.InputResponse{
		accept(map[string]any{"answer": 7}),
		accept(map[string]any{"other": "x"}),
		accept(map[string]any{"answer": strings.Repeat("x", MaxAnswerBytes+1)}),
		&mcp.ElicitResult{Action: "maybe"},
	} {
		assert.Contains(t, call(t, modern, grid, nil, mcp.InputResponseMap{requestID: reply}), ErrBadAnswer.Error())
	}
}
