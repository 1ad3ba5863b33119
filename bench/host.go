package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/llmtest"
	"github.com/appweft/appweft/host/thread"
)

func hostRows(b *bench) {
	for name, reply := range hostReplies {
		b.row("host/turn/"+name, func(r *row) {
			h := hostWith(hostInstant(reply), nil)
			defer h.Close()
			id := hostThread(h, "p", 100) // with a full window of history
			r.atMost(r.time(each(func() { hostTurn(h, "p", id) }))[0]/1e6, 2, "ms")
		})
	}
	b.row("host/turn-cost/10000-vs-100-turns", func(r *row) {
		store := &hostMeter{Store: thread.NewMemoryStore()}
		h := hostWith(hostInstant("Done. "+hostBlock(300)), store)
		defer h.Close()
		short, long := hostThread(h, "short", 100), hostThread(h, "long", 10_000)
		moved := func(principal, id string) float64 {
			store.bytes = 0
			hostTurn(h, principal, id)
			return float64(store.bytes)
		}
		r.atMost(moved("long", long)/moved("short", short), 1.1, "x bytes")
		ns := r.time(each(func() { hostTurn(h, "long", long) }), each(func() { hostTurn(h, "short", short) }))
		r.atMost(ns[0]/ns[1], 1.25, "x time")
	})
	b.row("host/turn-cost/500KB-vs-50KB-data", func(r *row) {
		turn := func(size int) (op, *host.Host) {
			h := hostWith(hostInstant(hostBlock(size)), nil)
			id := hostThread(h, "p", 1)
			return each(func() { hostTurn(h, "p", id) }), h
		}
		large, largeHost := turn(500_000)
		defer largeHost.Close()
		small, smallHost := turn(50_000)
		defer smallHost.Close()
		ns := r.time(large, small)
		r.atMost(ns[0]/ns[1], 12.5, "x time")
	})
	b.row("host/turn/5KB-tool-result", hostToolTurn)
	b.row("host/streams/1000", hostStreams)
}

// hostToolTurn includes the SDK's work on both sides of an in-process call.
func hostToolTurn(r *row) {
	server := mcp.NewServer(&mcp.Implementation{Name: "crm", Version: "1"}, nil)
	grid := json.RawMessage(hostGrid(5000))
	tool := &mcp.Tool{Name: "list", InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{StructuredContent: grid}, nil
	})
	h := hostWith(llmtest.Func(func(req *llm.Request) llmtest.Reply {
		if req.Messages[len(req.Messages)-1].Role == llm.RoleTool {
			return llmtest.Say("Here are the accounts.")
		}
		return llmtest.Call("list", "{}")
	}), nil, gateway.InProcess("crm", server))
	defer h.Close()
	id := hostThread(h, "p", 100)
	if data := must(h.State(context.Background(), "p", id)).Data; data == nil || data.Origin != thread.OriginTool {
		check(errors.New("the tool did not fill the app"))
	}
	r.atMost(r.time(each(func() { hostTurn(h, "p", id) }))[0]/1e6, 2, "ms")
}

func hostReplies(yield func(name, reply string) bool) {
	_ = yield("5KB-data", "Here are the accounts. "+hostBlock(5000)) &&
		yield("5KB-text", strings.Repeat("The pipeline grew, \"mostly\" in the north.\n", 120))
}

func hostBlock(size int) string { return "<!--APP_DATA:" + hostGrid(size) + ":END_APP_DATA-->" }

func hostGrid(size int) string {
	var rows []string
	for n := 0; n < size; n += len(rows[len(rows)-1]) + 1 {
		rows = append(rows, fmt.Sprintf(`{"id":%d,"name":"Company %[1]d","status":"active","value":%d}`, len(rows), n*7))
	}
	return `{"title":"Accounts","meta":{},"data":[` + strings.Join(rows, ",") + `]}`
}

func hostInstant(reply string) llm.Model {
	return llmtest.Func(func(*llm.Request) llmtest.Reply { return llmtest.Say(reply) })
}

func hostWith(model llm.Model, store thread.Store, servers ...gateway.Server) *host.Host {
	var names []string
	for _, server := range servers {
		names = append(names, server.Name)
	}
	channels := must(channel.New([]channel.Channel{{
		ID: "crm", Name: "CRM", Icon: "👥", Category: "SALES", Description: "Accounts", SystemPrompt: "You keep accounts.",
		Servers: names, DefaultApp: "grid", Apps: []channel.App{{ID: "grid", Name: "Accounts", Icon: "📋", Type: "data-grid"}},
	}}, nil))
	return must(host.New(channels, model, &host.Options{Servers: servers, Store: store, Threads: &thread.Options{MaxBytes: 1 << 40}}))
}

func hostThread(h *host.Host, principal string, turns int) string {
	id := must(h.Create(context.Background(), principal, host.Target{Channel: "crm"})).ID
	for range turns {
		hostTurn(h, principal, id)
	}
	return id
}

func hostTurn(h *host.Host, principal, id string) {
	for event, err := range h.Send(context.Background(), principal, id, "Show the active accounts") {
		if check(err); event.Kind() == "data" && event.(host.DataEvent).Problem != "" {
			check(fmt.Errorf("%s", event.(host.DataEvent).Problem))
		}
	}
}

// hostMeter counts the bytes that a single caller moves in and out of a Store.
type hostMeter struct {
	thread.Store
	bytes int
}

func (s *hostMeter) count(blobs ...[]byte) {
	for _, blob := range blobs {
		s.bytes += len(blob)
	}
}

func (s *hostMeter) Load(ctx context.Context, principal, id string) (thread.Record, error) {
	rec, err := s.Store.Load(ctx, principal, id)
	s.count(rec.Head, rec.Data)
	return rec, err
}

func (s *hostMeter) Write(ctx context.Context, rec thread.Record, messages [][]byte) error {
	s.count(rec.Head, rec.Data)
	s.count(messages...)
	return s.Store.Write(ctx, rec, messages)
}

func (s *hostMeter) Messages(ctx context.Context, principal, id string, from, to int) ([][]byte, error) {
	messages, err := s.Store.Messages(ctx, principal, id, from, to)
	s.count(messages...)
	return messages, err
}

// hostPaused is a model that stops before its last chunk until it is resumed.
type hostPaused struct {
	llm.Model
	arrived sync.WaitGroup
	resume  chan struct{}
}

func (m *hostPaused) Stream(ctx context.Context, req *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		for chunk, err := range m.Model.Stream(ctx, req) {
			if !yield(chunk, err) {
				return
			}
		}
		m.arrived.Done()
		<-m.resume
	}
}

// hostStreams holds 1,000 turns open at once, in ten waves. Memory is flat if
// the last wave takes what the second did.
func hostStreams(r *row) {
	const streams = 1000
	ctx := context.Background()
	model := &hostPaused{Model: hostInstant("Here they are. " + hostBlock(5000))}
	h := hostWith(model, nil)
	defer h.Close()
	before, goroutines := hostLiveBytes(), runtime.NumGoroutine()
	var peaks []float64
	for range 10 {
		model.resume = make(chan struct{})
		model.arrived.Add(streams)
		errs := make([]error, streams)
		var done sync.WaitGroup
		for i := range streams {
			principal := fmt.Sprint("p", i)
			id := hostThread(h, principal, 0)
			done.Go(func() {
				for _, err := range h.Send(ctx, principal, id, "Show the active accounts") {
					errs[i] = err
				}
				if errs[i] == nil {
					errs[i] = h.Threads().Delete(ctx, principal, id)
				}
			})
		}
		model.arrived.Wait()
		peaks = append(peaks, hostLiveBytes()-before)
		close(model.resume)
		done.Wait()
		for _, err := range errs {
			check(err)
		}
	}
	time.Sleep(100 * time.Millisecond) // for the last goroutines to exit
	r.atMost(peaks[9]/streams/1024, 64, "KiB/stream")
	r.atMost(peaks[9]/peaks[1], 1.1, "x growth")
	r.atMost(float64(runtime.NumGoroutine()-goroutines), 0, "leaked")
}

func hostLiveBytes() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc + stats.StackInuse)
}
