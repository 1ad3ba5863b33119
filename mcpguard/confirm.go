package mcpguard

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/internal/rounds"
	"github.com/appweft/appweft/mcpguard/idempotency"
	"github.com/appweft/appweft/mcpguard/internal/redact"
)

const (
	questionID     = "appweft_confirm"
	ticketPrefix   = "confirm1."
	maxShownBytes  = 8 << 10
	questionSchema = `{"type":"object","properties":{"confirm":{"type":"boolean","title":"Go ahead","default":true}}}`
)

// ConfirmOptions configures [Confirm]. Nil and zero fields mean the defaults.
type ConfirmOptions struct {
	// Key, of at least 16 bytes, signs the state that a client carries between
	// question and answer. Instances that act as one must share it, and their
	// store. The default is random.
	Key []byte
	// AnswerTimeout is how long the user has to answer. The default is 5 minutes.
	AnswerTimeout time.Duration
	// Question words what the user is asked. By default, and when it returns
	// "", the question names the tool and shows its redacted arguments. Its
	// context ends after 10 seconds.
	Question func(context.Context, *mcp.CallToolRequest) string
}

// Confirm asks the user, by elicitation, before each call of a tool whose
// DestructiveHint is explicitly true, and refuses the call if the client cannot
// ask. An answer holds for one caller, tool and set of arguments, and store
// sees to it that it is used once. A nil store is in memory.
func Confirm(store idempotency.Store, opts *ConfirmOptions) (mcp.Middleware, error) {
	cf := confirmer{*cmp.Or(opts, &ConfirmOptions{}), orMemory(store)}
	switch {
	case cf.AnswerTimeout < 0:
		return nil, errors.New("mcpguard: Confirm.AnswerTimeout is negative")
	case cf.Key == nil:
		cf.Key = []byte(rand.Text())
	case len(cf.Key) < 16:
		return nil, errors.New("mcpguard: Confirm.Key must have at least 16 bytes")
	}
	cf.Key = bytes.Clone(cf.Key)
	cf.AnswerTimeout = cmp.Or(cf.AnswerTimeout, 5*time.Minute)
	return toolStep(cf.run).middleware, nil
}

type confirmer struct {
	ConfirmOptions
	store idempotency.Store
}

// ticket is the state that a client carries from one round to the next.
type ticket struct {
	Nonce   string    `json:"nonce"`
	Expires time.Time `json:"expires"`
	// Confirmed is set when the user has agreed and the tool has since asked
	// something itself. ToolState is then the tool's own state.
	Confirmed bool   `json:"confirmed,omitempty"`
	ToolState string `json:"toolState,omitempty"`
}

func (cf confirmer) run(ctx context.Context, c *call, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	switch {
	case !c.destructive():
		return next(ctx, methodCallTool, req)
	case !canAsk(req):
		return unconfirmed("this client cannot ask the user. Tell the user to do it in a client that supports elicitation; do not retry.").answer(req)
	case !stateless(req):
		if r := cf.elicit(ctx, c, req); r != nil {
			return r.answer(req)
		}
		return next(ctx, methodCallTool, req)
	case req.Params.RequestState == "":
		return &mcp.CallToolResult{
			InputRequests: mcp.InputRequestMap{questionID: cf.question(ctx, c, req)},
			RequestState:  cf.seal(c, req, ticket{}),
		}, nil
	}
	return cf.resume(ctx, c, req, next)
}

func canAsk(req *mcp.CallToolRequest) bool {
	caps := req.ClientCapabilities()
	return caps != nil && caps.Elicitation != nil && (caps.Elicitation.Form != nil || caps.Elicitation.URL == nil)
}

// elicit asks a client that has a session.
func (cf confirmer) elicit(ctx context.Context, c *call, req *mcp.CallToolRequest) *refusal {
	ctx, cancel := context.WithTimeout(ctx, cf.AnswerTimeout)
	defer cancel()
	answer, err := req.Session.Elicit(ctx, cf.question(ctx, c, req))
	if err != nil {
		return unconfirmed("no answer came. Ask the user whether to try again.").because(err)
	}
	return judge(answer)
}

// resume serves a call that brings a ticket back.
func (cf confirmer) resume(ctx context.Context, c *call, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	t, r := cf.redeem(ctx, c, req)
	if r != nil {
		return r.answer(req)
	}
	params := *req.Params
	params.RequestState = t.ToolState
	if !t.Confirmed {
		answer, _ := params.InputResponses[questionID].(*mcp.ElicitResult)
		if r := judge(answer); r != nil {
			return r.answer(req)
		}
		params.InputResponses = nil
	}
	inner := *req
	inner.Params = &params
	res, err := next(ctx, methodCallTool, &inner)
	if result, _ := res.(*mcp.CallToolResult); err == nil && rounds.Unfinished(result) {
		result = cloneResult(result)
		result.RequestState = cf.seal(c, req, ticket{Confirmed: true, ToolState: result.RequestState})
		return result, nil
	}
	return res, err
}

// judge returns nil if answer is a yes.
func judge(answer *mcp.ElicitResult) *refusal {
	if answer == nil {
		return unconfirmed("the answer is missing. Call the tool afresh to ask again.")
	}
	if box, present := answer.Content["confirm"]; answer.Action == "accept" && (!present || box == true) {
		return nil
	}
	return &refusal{outcome: outcomeDeclined, advice: "The user did not confirm, so nothing was done. Do not retry unless the user asks for it."}
}

func unconfirmed(why string) *refusal {
	return &refusal{outcome: outcomeUnconfirmed, advice: "Nothing was done. This action needs the user's confirmation, and " + why}
}

func (cf confirmer) question(ctx context.Context, c *call, req *mcp.CallToolRequest) *mcp.ElicitParams {
	var message string
	if cf.Question != nil {
		ctx, cancel := context.WithTimeout(ctx, callbackTimeout)
		defer cancel()
		message = cf.Question(ctx, req)
	}
	if message == "" {
		message = fmt.Sprintf("Allow %q? It may not be possible to undo.\n\n%s",
			cmp.Or(c.tool.Title, c.tool.Annotations.Title, c.tool.Name),
			visible(string(redact.Arguments(req.Params.Arguments, nil, maxShownBytes))))
	}
	return &mcp.ElicitParams{Mode: "form", Message: message, RequestedSchema: json.RawMessage(questionSchema)}
}

// visible spells out the characters with which text could hide or reorder itself.
func visible(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, `\u%04x`, r)
		}
	}
	return b.String()
}

// seal makes t single-use and short-lived, and signs it for this call.
func (cf confirmer) seal(c *call, req *mcp.CallToolRequest, t ticket) string {
	t.Nonce, t.Expires = rand.Text(), time.Now().Add(cf.AnswerTimeout)
	body, _ := json.Marshal(t) // strings and a near time always encode
	payload := ticketPrefix + base64.RawURLEncoding.EncodeToString(body)
	return payload + "~" + cf.sign(c, req, payload)
}

func (cf confirmer) sign(c *call, req *mcp.CallToolRequest, payload string) string {
	mac := hmac.New(sha256.New, cf.Key)
	mac.Write([]byte(digest(payload, c.owner, fingerprint(req))))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// redeem checks the ticket that req brings, and spends it.
func (cf confirmer) redeem(ctx context.Context, c *call, req *mcp.CallToolRequest) (t ticket, _ *refusal) {
	payload, signature, _ := strings.Cut(req.Params.RequestState, "~")
	body, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(payload, ticketPrefix))
	if err != nil || !hmac.Equal([]byte(signature), []byte(cf.sign(c, req, payload))) || json.Unmarshal(body, &t) != nil {
		return t, unconfirmed("the one given is not for this call. Call the tool afresh to ask again.")
	}
	if time.Now().After(t.Expires) {
		return t, unconfirmed("the one given has expired. Call the tool afresh to ask again.")
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	// The mark outlives the ticket, for instances whose clocks are behind.
	key, ttl := idempotency.Key{Principal: c.owner, Name: "confirm/" + t.Nonce}, time.Until(t.Expires)+10*time.Minute
	switch spent, err := tryClaim(ctx, cf.store, key, record{Holder: rand.Text()}.encode(), ttl); {
	case err != nil:
		return t, notRun(err)
	case spent != nil:
		return t, &refusal{outcome: outcomeUnconfirmed, advice: "This confirmation was already used, so the action was not repeated. Check whether it took effect before you call the tool afresh."}
	}
	return t, nil
}
