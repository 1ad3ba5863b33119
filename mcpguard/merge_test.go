package mcpguard_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"

	"github.com/appweft/appweft/mcpguard"
)

// A bubble tells when every call has either started its tool or joined another.
func TestMergeOverStdio(t *testing.T) {
	for _, version := range []string{modern, legacy} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, version, false)
			run, release := held()
			reads, writes := r.tool("get", read, run), r.tool("put", write, run)
			r.tool("touch", write, nil)
			r.start(nil)
			c := r.connect("", nil)
			begin := func(ctx context.Context, tool string, id int) <-chan answer {
				defer synctest.Wait()
				return c.begin(ctx, tool, args{"id": id})
			}
			ctx := t.Context()
			leaving, leave := context.WithCancel(ctx)
			begin(leaving, "get", 1)
			second, third := begin(ctx, "get", 1), begin(ctx, "get", 1)
			assert.EqualValues(t, 1, reads.Load())
			leave()
			synctest.Wait()
			assert.EqualValues(t, 2, reads.Load(), "one of those left takes over")

			other := begin(ctx, "get", 2)
			c.call("touch", nil)
			afterWrite := begin(ctx, "get", 1)
			begin(ctx, "put", 1)
			begin(ctx, "put", 1)
			release()
			synctest.Wait()
			assert.Equal(t, []answer{ok("run 2"), ok("run 2"), ok("run 3"), ok("run 4")}, []answer{<-second, <-third, <-other, <-afterWrite})
			assert.EqualValues(t, 2, writes.Load())
			assert.Equal(t, ok("run 5"), c.call("get", args{"id": 1}), "nothing is cached")
		})
	}
}

func TestMergeOverHTTPIsForOneUserAndExactArguments(t *testing.T) {
	for _, version := range []string{modern, legacy} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, "", true)
			wait, release := held()
			runs := r.tool("get", read, func(ctx context.Context, req *mcp.CallToolRequest) (string, error) {
				_, err := wait(ctx, req)
				return mcpguard.CallerFrom(ctx).Principal + " " + strings.Trim(string(req.Params.Arguments), `{"n:}`), err
			})
			h := r.handler(&mcpguard.Options{Verifier: verify})
			sessions := map[string]string{"ann": visitor{h, "ann"}.open(), "bob": visitor{h, "bob"}.open()}
			for i, want := range []string{"ann 9007199254740992", "ann 9007199254740992", "ann 9007199254740993", "bob 9007199254740992"} {
				user, n, _ := strings.Cut(want, " ")
				id := string(rune('1' + i))
				req := modernCall("get", `{"n":`+n+`}`)
				if version == legacy {
					req = request(`{"jsonrpc":"2.0","id":`+id+`,"method":"tools/call","params":{"name":"get","arguments":{"n":`+n+`}}}`, "Mcp-Session-Id", sessions[user])
				}
				req.Header.Set("Authorization", "Bearer "+user)
				req.Header.Set("X-Request-Id", id)
				go func() { assert.Contains(t, serve(h, req).Body.String(), want) }()
			}
			synctest.Wait()
			release()
			synctest.Wait()
			assert.EqualValues(t, 3, runs.Load())
		})
	}
}

func TestReadsThatAreNotMerged(t *testing.T) {
	for name, opts := range map[string]*mcpguard.Options{"strangers": {AllowAnonymousRemote: true}, "disabled": {DisableMerging: true}} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, "", true)
			run, release := held()
			defer release()
			runs, h := r.tool("get", read, run), r.handler(opts)
			go serve(h, modernCall("get", "{}"))
			go serve(h, modernCall("get", "{}"))
			synctest.Wait()
			assert.EqualValues(t, 2, runs.Load(), name)
		})
	}
}
