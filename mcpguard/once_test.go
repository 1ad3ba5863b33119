package mcpguard_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/internal/wire"
	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/mcpguard/idempotency"
)

var keyed = args{"idempotency_key": "k"}

func TestAKeyedWriteHappensOnce(t *testing.T) {
	everywhere(t, func(r *rig) {
		r.tool("put", write, nil)
		r.tool("other", nil, nil)
		r.start(nil)
		c := r.connect("", nil)
		assert.Equal(r, ok("run 1"), c.call("put", json.RawMessage(`{"idempotency_key":"k","a":"é","n":9007199254740992}`)))
		res, err := r.connect("", nil).CallTool(r.Context(), &mcp.CallToolParams{
			Name: "put", Arguments: json.RawMessage(`{"n":9007199254740992, "a":"\u00e9", "idempotency_key":"k"}`),
		})
		assert.Equal(r, ok("run 1"), brief(res, err))
		assert.Equal(r, true, res.Meta["appweft/replayed"])

		assert.Equal(r, "key_conflict", c.call("put", json.RawMessage(`{"idempotency_key":"k","a":"é","n":9007199254740993}`)).outcome)
		assert.Equal(r, "key_conflict", c.call("other", keyed).outcome)
		assert.Equal(r, "key_conflict", c.call("put", args{"idempotencyKey": true}).outcome)
		assert.Equal(r, "key_conflict", c.call("put", args{"idempotencyKey": strings.Repeat("k", 256)}).outcome)
		for range 2 {
			assert.Equal(r, ok("run 2"), brief(c.CallTool(r.Context(), &mcp.CallToolParams{Name: "put", Meta: mcp.Meta{"idempotencyKey": "m"}})))
		}
		assert.Equal(r, []answer{ok("run 3"), ok("run 4")}, []answer{c.call("put", nil), c.call("put", nil)})
	})
}

func TestConcurrentRepeatsWaitForTheFirstEvenIfItsClientLeaves(t *testing.T) {
	everywhere(t, func(r *rig) {
		run, release := held()
		runs := r.tool("put", write, run)
		r.start(nil)
		c := r.connect("", nil)
		ctx, leave := context.WithCancel(r.Context())
		first := c.begin(ctx, "put", keyed)
		reaches(r, runs, 1)
		leave()
		<-first
		require.Eventually(r, func() bool { return r.guard.Stats().Outcomes["cancelled"] == 1 }, patience, tick)
		var repeats []<-chan answer
		for range 10 {
			repeats = append(repeats, c.begin(r.Context(), "put", keyed))
		}
		time.AfterFunc(10*tick, release)
		for _, repeat := range repeats {
			assert.Equal(r, ok("run 1"), <-repeat)
		}
	})
}

func TestKeysBelongToTheirUser(t *testing.T) {
	overHTTP(t, func(r *rig) {
		runs := r.tool("put", write, func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
			return mcpguard.IdempotencyKey(ctx), nil
		})
		r.start(&mcpguard.Options{Verifier: verify})
		ann, bob := r.connect("ann", nil).call("put", keyed), r.connect("bob", nil).call("put", keyed)
		assert.NotEqual(r, ann, bob)
		assert.Equal(r, ann, r.connect("ann:renewed", nil).call("put", keyed))
		assert.EqualValues(r, 2, runs.Load())
	})
}

func TestWhichFailuresSpendAKey(t *testing.T) {
	everywhere(t, func(r *rig) {
		r.start(nil)
		user := r.connect("", nil)
		for key, c := range map[string]struct {
			run  toolFunc
			runs int
		}{
			"error":     {failing(errors.New("half done")), 1},
			"protocol":  {failing(&jsonrpc.Error{Code: 7, Message: "half done"}), 1},
			"panic":     {func(context.Context, *mcp.CallToolRequest) (string, error) { panic("half done") }, 1},
			"safe":      {failing(mcpguard.SafeToRepeat(errors.New("nothing done"))), 2},
			"arguments": {failing(wire.ErrArguments), 2},
		} {
			runs := r.tool("put", write, c.run)
			first := user.call("put", args{"idempotency_key": key})
			assert.True(r, first.failed)
			assert.Equal(r, first, user.call("put", args{"idempotency_key": key}))
			assert.EqualValues(r, c.runs, runs.Load(), key)
		}

		type input struct {
			Key string `json:"idempotency_key"`
			N   int    `json:"n"`
		}
		mcp.AddTool(r.server, &mcp.Tool{Name: "typed"},
			func(context.Context, *mcp.CallToolRequest, input) (*mcp.CallToolResult, any, error) {
				return nil, nil, nil
			})
		assert.True(r, user.call("typed", args{"idempotency_key": "k", "n": "one"}).failed)
		assert.False(r, user.call("typed", args{"idempotency_key": "k", "n": 1}).failed, "corrected arguments may keep their key")
	})
}

func TestAReplayedErrorKeepsItsCode(t *testing.T) {
	everywhere(t, func(r *rig) {
		r.server.AddTool(&mcp.Tool{Name: "put", InputSchema: args{"type": "object"}},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return nil, errors.New("disk full")
			})
		r.start(nil)
		c := r.connect("", nil)
		for range 2 {
			_, err := c.CallTool(r.Context(), &mcp.CallToolParams{Name: "put", Arguments: keyed})
			var said *jsonrpc.Error
			require.ErrorAs(r, err, &said)
			assert.EqualValues(r, jsonrpc.CodeInternalError, said.Code)
		}
	})
}

func TestAReplayKeepsLargeIntegers(t *testing.T) {
	const large = 9007199254740993
	r := newRig(t, "", true)
	r.server.AddTool(&mcp.Tool{Name: "put", InputSchema: args{"type": "object"}}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{
			Meta: mcp.Meta{"n": large}, StructuredContent: req.Params.Arguments,
			Content: []mcp.Content{&mcp.TextContent{Text: "done", Meta: mcp.Meta{"n": large}}},
		}, nil
	})
	h := r.handler(nil)
	for i := range 2 {
		body := serve(h, modernCall("put", `{"n":9007199254740993}`, "Idempotency-Key", "k")).Body.String()
		assert.Equal(t, 3, strings.Count(body, `"n":9007199254740993`), body)
		assert.Equal(t, i, strings.Count(body, "appweft/replayed"))
		assert.Contains(t, body, `"resultType":"complete"`)
	}
}

func TestAResultTooLargeToKeepIsStillNotRepeated(t *testing.T) {
	r := newRig(t, modern, false)
	runs := r.tool("put", write, func(context.Context, *mcp.CallToolRequest) (string, error) { return strings.Repeat("x", 1<<20), nil })
	r.start(nil)
	c := r.connect("", nil)
	assert.False(t, c.call("put", keyed).failed)
	assert.Contains(t, c.call("put", keyed).text, "succeeded: true")
	assert.EqualValues(t, 1, runs.Load())
}

// faultyStore fails to claim or to complete.
type faultyStore struct {
	idempotency.Store
	claim     error
	downUntil time.Time
}

func (s *faultyStore) Claim(ctx context.Context, key idempotency.Key, claim []byte, ttl time.Duration) ([]byte, error) {
	existing, err := s.Store.Claim(ctx, key, claim, ttl) // only the reply is lost
	return existing, errors.Join(err, s.claim)
}

func (s *faultyStore) Complete(ctx context.Context, key idempotency.Key, claim, result []byte) error {
	if time.Now().Before(s.downUntil) {
		return errors.New("down")
	}
	return s.Store.Complete(ctx, key, claim, result)
}

func TestAFailingStoreNeverRepeatsAWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, modern, false)
		r.tool("put", write, nil)
		store := &faultyStore{Store: memoryStore(t), claim: errors.New("down")}
		r.start(&mcpguard.Options{Store: store})
		c := r.connect("", nil)
		assert.Equal(t, "unavailable", c.call("put", keyed).outcome)
		store.claim, store.downUntil = nil, time.Now().Add(time.Hour)
		assert.Equal(t, ok("run 1"), c.call("put", keyed))
		time.Sleep(time.Hour)
		assert.Equal(t, "outcome_unknown", c.call("put", keyed).outcome)
		time.Sleep(24 * time.Hour)
		assert.Equal(t, ok("run 2"), c.call("put", keyed), "the key has expired")
	})
}

func TestAResultOutlastsARestartOfTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		opts := &mcpguard.Options{Store: &faultyStore{Store: memoryStore(t), downUntil: start.Add(8 * time.Second)}}
		for range 2 { // the second server starts once the first has closed
			r := newRig(t, modern, false)
			r.tool("put", write, func(context.Context, *mcp.CallToolRequest) (string, error) { return time.Since(start).String(), nil })
			r.start(opts)
			asked := time.Now()
			assert.Equal(t, ok("0s"), r.connect("", nil).call("put", keyed))
			assert.Zero(t, time.Since(asked))
			require.NoError(t, r.guard.Close())
		}
	})
}

func TestStoredRecordsOfVersion1StillReplay(t *testing.T) {
	r := newRig(t, modern, false)
	r.tool("put", write, nil)
	store := memoryStore(t)
	_, err := store.Claim(t.Context(), idempotency.Key{Name: "write/k"},
		[]byte(`{"v":1,"call":"580ccba45858bace3bc8af0350560db5072a75e57bd9f670751ffd7b8d84a2a3","result":{"content":[{"type":"text","text":"long ago"}]}}`), time.Hour)
	require.NoError(t, err)
	r.start(&mcpguard.Options{Store: store})
	assert.Equal(t, ok("long ago"), r.connect("", nil).call("put", keyed))
}

func TestAStrangerGetsNoOtherStrangersResult(t *testing.T) {
	r := newRig(t, "", true)
	runs := r.tool("order", write, nil)
	h := r.handler(&mcpguard.Options{AllowAnonymousRemote: true})
	from := func(address string) string {
		req := modernCall("order", `{"idempotency_key":"1"}`)
		req.RemoteAddr = address
		return serve(h, req).Body.String()
	}
	assert.Contains(t, from("192.0.2.1:1"), "run 1")
	assert.Contains(t, from("192.0.2.1:2"), "run 1")
	other := from("192.0.2.2:1")
	assert.Contains(t, other, "outcome_unknown")
	assert.NotContains(t, other, "run 1")
	assert.EqualValues(t, 1, runs.Load())
}
