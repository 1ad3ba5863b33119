package mcpguard_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/breaker"
	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/mcpguard/audit"
	"github.com/appweft/appweft/mcpguard/health"
)

var auditKey = []byte("a key of sufficient length")

func openAudit(t testing.TB) (*audit.Log, string) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	log, err := audit.Open(path, auditKey, nil)
	require.NoError(t, err)
	t.Cleanup(func() { log.Close() })
	return log, path
}

func TestWritesAreAudited(t *testing.T) {
	everywhere(t, func(r *rig) {
		r.tool("get", read, nil)
		r.tool("put", nil, nil)
		r.tool("wipe", destroy, func(context.Context, *mcp.CallToolRequest) (string, error) { panic("boom") })
		r.tool("staff", write, nil)
		log, path := openAudit(r)
		r.start(&mcpguard.Options{
			Audit: log, Verifier: verify, LocalCaller: mcpguard.Caller{Principal: "ann"},
			Access: map[string]mcpguard.Rule{"staff": rules["staff"]},
		})
		c := r.connect("ann", saying("accept", nil))
		c.call("get", nil)
		for range 2 {
			c.call("put", json.RawMessage(`{"idempotency_key":"k","id":9007199254740993,"api_key":"hunter2"}`))
		}
		c.call("staff", nil)
		r.connect("ann", saying("decline", nil)).call("wipe", nil)
		c.call("wipe", nil)

		data, err := os.ReadFile(path)
		require.NoError(r, err)
		var story []string
		for line := range bytes.Lines(data) {
			var record audit.Record
			require.NoError(r, json.Unmarshal(line, &record))
			story = append(story, record.Principal+" "+record.Tool+" "+record.Outcome)
		}
		assert.Equal(r, []string{
			"ann put started", "ann put ok", "ann put replayed", "ann staff not_allowed",
			"ann wipe declined", "ann wipe started", "ann wipe internal_error",
		}, story)
		assert.Contains(r, string(data), `{"api_key":"[redacted]","id":9007199254740993,`)
		report, err := audit.Verify(bytes.NewReader(data), auditKey, log.Head())
		require.NoError(r, err)
		assert.Empty(r, report.Findings)
	})
}

func TestADestructiveCallThatCannotBeRecordedDoesNotRun(t *testing.T) {
	everywhere(t, func(r *rig) {
		runs := r.tool("wipe", destroy, nil)
		r.tool("put", write, nil)
		log, path := openAudit(r)
		r.start(&mcpguard.Options{Audit: log, DisableConfirmation: true})
		c := r.connect("", nil)
		require.NoError(r, os.Rename(path, path+".away"))
		a := c.call("wipe", keyed)
		assert.Equal(r, "unavailable", a.outcome)
		assert.NotContains(r, a.text, path)
		assert.Zero(r, runs.Load())
		assert.Equal(r, ok("run 1"), c.call("put", nil))
		assert.Equal(r, health.Degraded, r.guard.Health().Report(r.Context()).Status)

		require.NoError(r, os.Rename(path+".away", path))
		assert.Equal(r, ok("run 1"), c.call("wipe", keyed), "the key was not spent")
	})
}

func TestTheHealthTool(t *testing.T) {
	everywhere(t, func(r *rig) {
		b, err := breaker.New(nil)
		require.NoError(r, err)
		r.start(&mcpguard.Options{Health: &health.Options{Checks: []health.Check{health.Breaker("api", b)}}})
		c := r.connect("", nil)
		assert.JSONEq(r, `{"status":"healthy","checks":{"accepting":"healthy","api":"healthy"}}`, c.call("health_check", nil).text)
		for b.Snapshot().State == breaker.Closed {
			_ = b.Do(r.Context(), func(context.Context) error { return errors.New("down") })
		}
		assert.JSONEq(r, `{"status":"degraded","checks":{"accepting":"healthy","api":"degraded"}}`, c.call("health_check", nil).text)
	})

	r := newRig(t, modern, false)
	r.tool("health_check", read, nil)
	r.start(nil)
	assert.Equal(t, ok("run 1"), r.connect("", nil).call("health_check", nil), "a server's own is kept")
}

func TestRequestsAreLoggedCountedAndReported(t *testing.T) {
	type span struct{}
	everywhere(t, func(r *rig) {
		r.tool("id", read, func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
			assert.Equal(r, "id", ctx.Value(span{}))
			return mcpguard.RequestID(ctx), nil
		})
		r.tool("down", read, failing(errors.Join(breaker.ErrOpen, errors.New("db.internal?token=hunter2"))))
		logs, err := os.Create(filepath.Join(r.TempDir(), "log"))
		require.NoError(r, err)
		defer logs.Close()
		var calls []string
		r.start(&mcpguard.Options{
			Logger: slog.New(slog.NewTextHandler(logs, nil)),
			OnRequestStart: func(ctx context.Context, e mcpguard.RequestEvent, _ mcp.Request) context.Context {
				return context.WithValue(ctx, span{}, e.Tool)
			},
			OnRequest: func(ctx context.Context, e mcpguard.RequestEvent) {
				if e.Method == "tools/call" {
					calls = append(calls, ctx.Value(span{}).(string)+" "+e.Outcome)
				}
			},
		})
		c := r.connect("", nil)
		id := c.call("id", args{"note": "hunter2"}).text
		c.call("down", nil)
		c.call("hunter2", nil)

		assert.Equal(r, []string{"id ok", "down unavailable", " protocol_error"}, calls)
		assert.EqualValues(r, 3, r.guard.Stats().Methods["tools/call"])
		assert.Equal(r, map[int64]int64{-32602: 1}, r.guard.Stats().Codes)
		text, _ := os.ReadFile(logs.Name())
		assert.Contains(r, string(text), "request_id="+id+" method=tools/call outcome=ok")
		assert.Contains(r, string(text), "db.internal")
		assert.NotContains(r, string(text), "hunter2")
	})
}

func TestAClientsRequestIDIsKeptIfItIsPlain(t *testing.T) {
	r := newRig(t, "", true)
	r.tool("id", read, func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) { return mcpguard.RequestID(ctx), nil })
	h := r.handler(nil)
	for id, kept := range map[string]bool{"abc-123": true, "a level=ERROR": false, strings.Repeat("a", 200): false} {
		assert.Equal(t, kept, strings.Contains(serve(h, modernCall("id", "{}", "X-Request-Id", id)).Body.String(), id))
	}
}
