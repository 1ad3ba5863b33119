//go:build unix

package store_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/redis/rueidis"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/llmtest"
	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/internal/vault/vaulttest"
	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/mcpguard/idempotency"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/store/redisstore"
	"github.com/appweft/appweft/store/sqlitestore"
	"github.com/appweft/appweft/upstream"
)

// instanceVariable makes the test binary an instance, and holds its config.
const instanceVariable = "APPWEFT_TEST_INSTANCE"

func TestMain(m *testing.M) {
	if encoded := os.Getenv(instanceVariable); encoded != "" {
		var c config
		check(json.Unmarshal([]byte(encoded), &c))
		serve(c)
		return
	}
	m.Run()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

type config struct {
	Redis, SQLite  string // an address or a path
	Ledger         string // the file that the tool "order" writes to
	OAuth          oauth.Config
	RefreshTimeout time.Duration
	LeaseTimeout   time.Duration
	Limit          ratelimit.Limit
}

// backend is what either store offers.
type backend struct {
	threads thread.Store
	tokens  oauth.Store
	claims  idempotency.Store
	limits  ratelimit.Store // nil on SQLite
	close   func()
}

func (c config) open(ctx context.Context) backend {
	if c.Redis == "" {
		db := must(sqlitestore.Open(ctx, c.SQLite, &sqlitestore.Options{BusyTimeout: patience}))
		return backend{db.Threads(), must(db.OAuth(vaulttest.Key(1))), db.Idempotency(), nil, func() { check(db.Close()) }}
	}
	client := must(rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{c.Redis}}))
	db := must(redisstore.New(ctx, client, &redisstore.Options{Instances: fleetSize, Timeout: patience}))
	return backend{db.Threads(), must(db.OAuth(vaulttest.Key(1))), db.Idempotency(), db.Limits(), client.Close}
}

const user = "sales"

// serve is a program as a user would write it: a chat host and a guarded MCP
// server on a shared store. It prints its address, and ends with its input.
func serve(c config) {
	b := c.open(context.Background())
	mux := http.NewServeMux()
	mux.Handle("/mcp", must(mcpguard.NewHandler(tools(c), &mcpguard.Options{Store: b.claims})))

	// A handler's lines reach the test as they are written, and an error is the last.
	handle := func(path string, f func(r *http.Request, say func(any)) error) {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			say := func(line any) {
				fmt.Fprintln(w, line)
				_ = http.NewResponseController(w).Flush()
			}
			if err := f(r, say); err != nil {
				say(errorLine + strings.ReplaceAll(err.Error(), "\n", " "))
			}
		})
	}

	h := chatHost(c, b)
	handle("/open", func(r *http.Request, say func(any)) error {
		t, err := h.Open(r.Context(), user, host.Target{Channel: "crm"})
		if err == nil {
			say(t.ID)
		}
		return err
	})
	handle("/send", func(r *http.Request, say func(any)) error {
		for event, err := range h.Send(r.Context(), user, r.FormValue("thread"), r.FormValue("text")) {
			if err != nil {
				return err
			}
			if stored, ok := event.(host.MessageEvent); ok {
				say(fmt.Sprint(stored.Index, " ", stored.Text))
			}
		}
		return nil
	})

	limiter := must(ratelimit.New(c.Limit, &ratelimit.Options{Store: b.limits}))
	handle("/allow", func(r *http.Request, _ func(any)) error { return limiter.Allow(r.Context(), r.FormValue("key")) })

	api := must(upstream.NewClient(&upstream.Options{
		OAuth: &c.OAuth, OAuthOptions: &oauth.Options{Store: b.tokens, RefreshTimeout: c.RefreshTimeout}, DisableMerging: true,
	}))
	handle("/fetch", func(*http.Request, func(any)) error {
		resp, err := api.Get(c.OAuth.Origins[0] + "/items")
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return errors.New(resp.Status)
		}
		return nil
	})

	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { check(http.Serve(listener, mux)) }()
	fmt.Println(listener.Addr())
	must(io.Copy(io.Discard, os.Stdin))
}

type order struct {
	Key  string `json:"idempotency_key"`
	Hang bool   `json:"hang,omitempty"`
}

// tools has one, which records each of its runs and answers with a new receipt.
func tools(c config) *mcp.Server {
	ledger := must(os.OpenFile(c.Ledger, os.O_APPEND|os.O_WRONLY, 0))
	server := mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "order"}, func(ctx context.Context, _ *mcp.CallToolRequest, o order) (*mcp.CallToolResult, any, error) {
		receipt := rand.Text()
		must(fmt.Fprintln(ledger, o.Key, receipt))
		if o.Hang {
			<-ctx.Done()
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: receipt}}}, nil, nil
	})
	return server
}

// chatHost has a model that repeats the user's last two messages.
func chatHost(c config, b backend) *host.Host {
	channels := must(channel.New([]channel.Channel{{
		ID: "crm", Name: "CRM", Icon: "👥", Category: "SALES", Description: "Contacts", SystemPrompt: "Keep the contacts.",
		DefaultApp: "contacts", Apps: []channel.App{{ID: "contacts", Name: "Contacts", Icon: "📋", Type: "data-grid"}},
	}}, nil))
	model := llmtest.Func(func(req *llm.Request) llmtest.Reply {
		before, last := "nothing", "nothing"
		for _, m := range req.Messages {
			if m.Role == llm.RoleUser {
				before, last = last, m.Text
			}
		}
		return llmtest.Reply{Text: last + " after " + before, Delay: time.Millisecond}
	})
	return must(host.New(channels, model, &host.Options{Store: b.threads, Threads: &thread.Options{LeaseTimeout: c.LeaseTimeout}}))
}
