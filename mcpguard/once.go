package mcpguard

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/internal/rounds"
	"github.com/appweft/appweft/internal/wire"
	"github.com/appweft/appweft/mcpguard/idempotency"
	"github.com/appweft/appweft/mcpguard/internal/redact"
)

const (
	maxKeyBytes  = 255
	storeTimeout = 5 * time.Second
	// savePatience is how long a result waits for a store that is down.
	savePatience = time.Minute
	// reportGrace is how long past its deadline a holder is given to report.
	reportGrace = time.Second
)

// Idempotent makes a write that carries an idempotency key happen once. The key
// is the argument "idempotency_key" or "idempotencyKey", the same member of
// _meta, or the Idempotency-Key header. It belongs to the caller, and store
// remembers it for ttl. A nil store is in memory, and zero means 24 hours.
//
// A repeat gets the first call's result, even if that is an error, and waits
// for it if need be. The same key with another tool or other arguments is
// refused. So is a keyed write while the store is down, or after its first
// holder vanished. A keyed write runs to its end even if its client goes away.
func Idempotent(store idempotency.Store, ttl time.Duration) mcp.Middleware {
	return toolStep(newOnce(store, ttl).run).middleware
}

type writeKey struct{}

// IdempotencyKey returns a key for the current write to pass on to an upstream
// API, or "" if the call has none. It is derived from the principal and the
// call's key, so two callers who choose the same key do not collide.
func IdempotencyKey(ctx context.Context) string {
	if key, ok := ctx.Value(writeKey{}).(idempotency.Key); ok {
		return digest(key.Principal, key.Name)
	}
	return ""
}

// SafeToRepeat marks a tool's error as one after which the call may be made
// again: nothing was changed, or the upstream API honours [IdempotencyKey].
// The key is then freed, where otherwise the error would be replayed.
// SafeToRepeat(nil) is nil.
func SafeToRepeat(err error) error {
	if err == nil {
		return nil
	}
	return repeatable{err}
}

type repeatable struct{ error }

func (r repeatable) Unwrap() error { return r.error }

func isSafeToRepeat(err error) bool { return errors.As(err, new(repeatable)) }

// leftUndone also holds for arguments that were refused before the handler ran.
// The SDK gives that error no type.
func leftUndone(err error) bool {
	return err != nil && (isSafeToRepeat(err) || errors.Is(err, wire.ErrArguments) || strings.HasPrefix(err.Error(), `validating "arguments": `))
}

type once struct {
	store idempotency.Store
	ttl   time.Duration
}

func newOnce(store idempotency.Store, ttl time.Duration) once {
	if ttl <= 0 {
		ttl = defaultIdempotencyTTL
	}
	return once{orMemory(store), ttl}
}

func orMemory(store idempotency.Store) idempotency.Store {
	if store == nil {
		store, _ = idempotency.NewMemoryStore(nil) // only options can be wrong
	}
	return store
}

// write is a call that carries an idempotency key.
type write struct {
	*call
	req         *mcp.CallToolRequest
	key         idempotency.Key
	fingerprint string
}

// keyedWrite returns nil and no refusal for a call that has no key.
func keyedWrite(c *call, req *mcp.CallToolRequest) (*write, *refusal) {
	if c.readOnly() {
		return nil, nil
	}
	name, ok := findKey(req)
	switch {
	case !ok || len(name) > maxKeyBytes:
		return nil, &refusal{outcome: outcomeKeyConflict, advice: fmt.Sprintf("Nothing was done: an idempotency key must be a string of at most %d bytes.", maxKeyBytes)}
	case name == "":
		return nil, nil
	}
	return &write{c, req, idempotency.Key{Principal: c.owner, Name: "write/" + name}, fingerprint(req)}, nil
}

// place tells apart the callers who have no name, and so share their keys. It is
// no part of the key, or a caller whose address changed would write twice.
func (w *write) place() string {
	if w.owner != "" || !w.stranger() {
		return ""
	}
	return digest(w.peer.network(), w.session.ID())
}

// findKey reports false if the key is of the wrong type.
func findKey(req *mcp.CallToolRequest) (string, bool) {
	var arguments map[string]any
	if raw := req.Params.Arguments; bytes.Contains(raw, []byte("idempotency")) || bytes.Contains(raw, []byte(`\u`)) {
		_ = decodeExactly(raw, &arguments) // what is not an object has no key
	}
	for _, members := range [...]map[string]any{arguments, req.Params.Meta} {
		for _, name := range [...]string{"idempotency_key", "idempotencyKey"} {
			switch key := members[name].(type) {
			case nil:
			case json.Number:
				return key.String(), true
			case string:
				if key != "" {
					return key, true
				}
			default:
				return "", false
			}
		}
	}
	return header(req).Get("Idempotency-Key"), true
}

func (o once) run(ctx context.Context, c *call, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	w, r := keyedWrite(c, req)
	if r != nil {
		return r.answer(req)
	}
	if w == nil {
		return next(ctx, methodCallTool, req)
	}
	deadline, _ := ctx.Deadline()
	due := cmp.Or(deadline, time.Now().Add(defaultCallTimeout)).Add(reportGrace)
	claim := record{Call: w.fingerprint, Place: w.place(), Holder: rand.Text(), Due: due}.encode()
	res, err := w.settle(ctx, func(ctx context.Context) ([]byte, error) {
		return tryClaim(ctx, o.store, w.key, claim, max(o.ttl, time.Until(due)))
	})
	if res != nil || err != nil {
		return res, err
	}
	ctx, cancel := c.detachUntil(ctx, cmp.Or(deadline, time.Now().Add(defaultIdempotencyTTL)))
	defer cancel()
	// A panic from here on leaves the claim in place, as a crash would.
	res, err = next(context.WithValue(ctx, writeKey{}, w.key), methodCallTool, req)
	return o.finish(ctx, w, claim, res, err)
}

// replay answers the repeat of a destructive call before the user is asked
// again. It only looks; run still decides whether the tool may start.
func (o once) replay(ctx context.Context, c *call, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	if c.destructive() {
		if w, _ := keyedWrite(c, req); w != nil {
			res, err := w.settle(ctx, func(ctx context.Context) ([]byte, error) { return o.store.Get(ctx, w.key) })
			if res != nil || err != nil {
				return res, err
			}
		}
	}
	return next(ctx, methodCallTool, req)
}

// tryClaim returns nil once claim is in the store, or else the value that is.
func tryClaim(ctx context.Context, store idempotency.Store, key idempotency.Key, claim []byte, ttl time.Duration) ([]byte, error) {
	existing, err := store.Claim(ctx, key, claim, ttl)
	if err != nil {
		// The claim may have been stored and only the reply lost.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = store.Release(ctx, key, claim) // at worst the key stays blocked
		return nil, err
	}
	if bytes.Equal(existing, claim) { // the store's client sent it twice
		return nil, nil
	}
	return existing, nil
}

// settle answers w from the record that look finds, waiting while an earlier
// call is under way. It returns nil, nil when there is no record.
func (w *write) settle(ctx context.Context, look func(context.Context) ([]byte, error)) (mcp.Result, error) {
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		lookCtx, cancel := context.WithTimeout(ctx, storeTimeout)
		stored, err := look(lookCtx)
		cancel()
		if err != nil {
			return notRun(err).answer(w.req)
		}
		if stored == nil {
			return nil, nil
		}
		switch first, err := decodeRecord(stored); {
		case err != nil:
			return unreported().because(err).answer(w.req)
		case first.Call != w.fingerprint:
			r := &refusal{outcome: outcomeKeyConflict, advice: "Nothing was done: this idempotency key was already used with other arguments or another tool. Use a new key for a new action."}
			return r.answer(w.req)
		case first.Place != w.place():
			r := &refusal{outcome: outcomeUnknown, advice: "Nothing was done: this idempotency key was already used from another address or session. If that was you, check whether it took effect; if not, use a new key."}
			return r.answer(w.req)
		case first.Holder == "":
			return first.replay(w.req)
		case time.Now().After(first.Due):
			return unreported().answer(w.req)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return unreported().answer(w.req)
		}
	}
}

func unreported() *refusal {
	return &refusal{outcome: outcomeUnknown, advice: "An earlier call with this idempotency key started and has not reported its result, so it was not repeated. It may have taken effect: check, or ask again later with the same key."}
}

// finish stores the answer to w, or frees the key if the write is still to come.
func (o once) finish(ctx context.Context, w *write, claim []byte, res mcp.Result, err error) (mcp.Result, error) {
	result, _ := res.(*mcp.CallToolResult)
	save := func(ctx context.Context) error { return o.store.Release(ctx, w.key, claim) }
	if !rounds.Unfinished(result) && !leftUndone(failureOf(res, err)) {
		if result != nil && refusalOf(res, err) != nil {
			result.Content = append(result.Content, &mcp.TextContent{Text: "This idempotency key is now spent. Another attempt needs a new one."})
		}
		value := w.completed(result, err).encode()
		save = func(ctx context.Context) error { return o.store.Complete(ctx, w.key, claim, value) }
	}
	w.persist(context.WithoutCancel(ctx), save)
	return res, err
}

// persist saves at once or, so that the client is not kept waiting through a
// restart of the store, goes on trying in the background. Close waits for that.
func (c *call) persist(ctx context.Context, save func(context.Context) error) {
	try := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, storeTimeout)
		defer cancel()
		return save(ctx)
	}
	err := try(ctx)
	if err == nil {
		return
	}
	ctx, cancel := c.detachUntil(ctx, time.Now().Add(savePatience))
	c.spawn(func() {
		defer cancel()
		for pause := 50 * time.Millisecond; err != nil && !within(pause, ctx.Done()); pause = min(2*pause, time.Second) {
			err = try(ctx)
		}
		if err != nil {
			c.logger().ErrorContext(ctx, "mcpguard: a write's result was not stored; repeats of it will be refused",
				"request_id", c.id, "error", redact.Text(err.Error()))
		}
	})
}

// detachUntil returns a context that ends at deadline or when the guard is
// closed, but not when the client goes away: it will be back for the result.
func (c *call) detachUntil(ctx context.Context, deadline time.Time) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	if c.guard == nil {
		return ctx, cancel
	}
	stop := context.AfterFunc(c.guard.halted, cancel)
	return ctx, func() { stop(); cancel() }
}
