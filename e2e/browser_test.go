package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/internal/need"
)

// browserPatience bounds each wait. Only a failing test uses it up.
const browserPatience = 45 * time.Second

// A browser is a headless Chromium. Subtests may share one.
type browser struct{ ctx context.Context }

func startBrowser(t testing.TB) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(need.Program(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("hide-scrollbars", true),
		// One connection reaches every frame only if they share a process.
		// Origins and sandboxes are enforced all the same.
		chromedp.Flag("disable-site-isolation-trials", true),
		chromedp.Flag("disable-features", "Translate,IsolateSandboxedIframes"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeBrowser := chromedp.NewContext(ctx)
	t.Cleanup(closeBrowser)
	require.NoError(t, chromedp.Do(ctx))
	return &browser{ctx}
}

// A frame is a document in a tab. Its methods fail the test on any error.
type frame struct {
	t   testing.TB
	ctx context.Context
	id  runtime.ExecutionContextID // zero for the top document
}

// A tab is its top document, and a way to the frames within.
type tab struct {
	frame
	mu       sync.Mutex
	contexts []runtime.ExecutionContextID
	uncaught []string
}

// open loads url in a new tab. An uncaught exception in any frame fails the test.
func (b *browser) open(t testing.TB, url string, width, height int64) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx)
	tb := &tab{t: t, ctx: ctx}
	t.Cleanup(func() {
		closeTab()
		tb.mu.Lock()
		defer tb.mu.Unlock()
		assert.Empty(t, tb.uncaught, "uncaught exceptions")
	})
	require.NoError(t, chromedp.Listen(ctx, tb.record))
	tb.do(chromedp.EmulateViewport(width, height), chromedp.Navigate(url))
	return tb
}

func (tb *tab) record(event any) {
	tb.mu.Lock()
	defer tb.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExecutionContextCreated:
		tb.contexts = append(tb.contexts, e.Context.ID)
	case *runtime.EventExceptionThrown:
		tb.uncaught = append(tb.uncaught, (&chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails}).Error())
	}
}

// findFrame waits for a frame, at any depth, in which the JavaScript condition
// holds, and returns the newest.
func (tb *tab) findFrame(condition string) frame {
	tb.t.Helper()
	for deadline := time.Now().Add(browserPatience); time.Now().Before(deadline); time.Sleep(25 * time.Millisecond) {
		tb.mu.Lock()
		ids := slices.Clone(tb.contexts)
		tb.mu.Unlock()
		for _, id := range slices.Backward(ids) {
			if f := (frame{tb.t, tb.ctx, id}); f.holds(condition) {
				return f
			}
		}
	}
	require.FailNow(tb.t, "no such frame", condition)
	return frame{}
}

func (f frame) do(steps ...chromedp.Action[chromedp.Void]) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.ctx, browserPatience)
	defer cancel()
	require.NoError(f.t, chromedp.Do(ctx, steps...))
}

func tryEval[T any](f frame, js string) (T, error) {
	ctx, cancel := context.WithTimeout(f.ctx, browserPatience)
	defer cancel()
	inFrame := func(p *runtime.EvaluateParams) { p.ContextID = f.id }
	return chromedp.Run(ctx, chromedp.Evaluate[T](js, chromedp.EvalAwaitPromise, inFrame))
}

// evalIn returns the value of a JavaScript expression, awaited if it is a promise.
func evalIn[T any](f frame, js string) T {
	f.t.Helper()
	value, err := tryEval[T](f, js)
	require.NoError(f.t, err, "%.200s", js)
	return value
}

// jsf formats JavaScript, writing each argument (%s) as JSON.
func jsf(format string, args ...any) string {
	literals := make([]any, len(args))
	for i, arg := range args {
		data, err := json.Marshal(arg)
		if err != nil {
			panic(err)
		}
		literals[i] = data
	}
	return fmt.Sprintf(format, literals...)
}

// run evaluates JavaScript for its effect.
func (f frame) run(js string) {
	f.t.Helper()
	evalIn[chromedp.Void](f, js)
}

func (f frame) holds(condition string) bool {
	ok, err := tryEval[bool](f, "Boolean("+condition+")")
	return ok && err == nil
}

// wait returns once a JavaScript condition holds.
func (f frame) wait(condition string) {
	f.t.Helper()
	for deadline := time.Now().Add(browserPatience); !f.holds(condition); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			require.FailNow(f.t, "timed out", "waiting for %s on a page that says:\n%.2000s", condition, f.text())
		}
	}
}

// waitText returns once the document shows text.
func (f frame) waitText(text string) {
	f.t.Helper()
	f.wait(jsf("document.body.innerText.includes(%s)", text))
}

func (f frame) text() string {
	f.t.Helper()
	return evalIn[string](f, "document.body.innerText")
}

// texts returns the text of each element that matches a CSS selector.
func (f frame) texts(selector string) []string {
	f.t.Helper()
	return evalIn[[]string](f, jsf("[...document.querySelectorAll(%s)].map((e) => e.textContent.trim())", selector))
}

// click waits for an element that matches a CSS selector and clicks it with the mouse.
func (f frame) click(selector string) {
	f.t.Helper()
	f.clickElement(jsf("document.querySelector(%s)", selector))
}

// clickButton clicks the first button with the given text or aria-label.
func (f frame) clickButton(name string) {
	f.t.Helper()
	f.clickElement(jsf(`[...document.querySelectorAll("button")].find((e) => [e.textContent.trim(), e.ariaLabel].includes(%s))`, name))
}

func (f frame) clickElement(js string) {
	f.t.Helper()
	f.wait(js)
	f.run(js + `.scrollIntoView({block: "nearest", inline: "nearest"})`)
	f.settle()
	element := evalIn[*runtime.RemoteObject](f, js)
	boxes, err := chromedp.Call(f.ctx, dom.GetContentQuads, dom.GetContentQuadsParams{ObjectID: element.ObjectID})
	require.NoError(f.t, err, js)
	require.NotEmpty(f.t, boxes.Quads, "%s is not visible", js)
	corners := boxes.Quads[0]
	f.do(chromedp.MouseClickXY((corners[0]+corners[4])/2, (corners[1]+corners[5])/2))
	f.settle()
}

// fill replaces the text of an input by typing.
func (f frame) fill(selector, text string) {
	f.t.Helper()
	f.click(selector)
	f.run("document.activeElement.select()")
	f.press(kb.Backspace + text)
}

// press types keys, such as kb.Enter, into whatever has the focus.
func (f frame) press(keys string) {
	f.t.Helper()
	f.do(chromedp.KeyEvent(keys))
}

// settle lets layout, and the scroll and resize events that follow it, finish.
// The timer is for frames out of sight, which get no animation frames.
func (f frame) settle() {
	f.t.Helper()
	f.run("new Promise((done) => { setTimeout(done, 1000); requestAnimationFrame(() => requestAnimationFrame(done)); })")
}

// axeViolations runs all of axe-core's default rules on this document alone.
func (f frame) axeViolations() []string {
	f.t.Helper()
	if !f.holds("window.axe") {
		f.run(string(npmFile(f.t, "axe-core/axe.min.js")))
	}
	return evalIn[[]string](f, `axe.run(document, {iframes: false, resultTypes: ["violations"]}).then(({violations}) =>
		violations.flatMap(({id, nodes}) => nodes.map((node) => id + ": " + node.html + " " + node.failureSummary)))`)
}

// screenshot returns a PNG of the element of the top document that matches a CSS selector.
func (tb *tab) screenshot(selector string) []byte {
	tb.t.Helper()
	tb.settle()
	clip := evalIn[page.Viewport](tb.frame, jsf(`{
		const {x, y, width, height} = document.querySelector(%s).getBoundingClientRect();
		({x: x + scrollX, y: y + scrollY, width, height, scale: 1});
	}`, selector))
	shot, err := chromedp.Call(tb.ctx, page.CaptureScreenshot, page.CaptureScreenshotParams{Clip: &clip})
	require.NoError(tb.t, err)
	return shot.Data
}

// npmFile reads a file of an installed npm package.
func npmFile(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("node_modules/" + name)
	if err != nil && os.Getenv("APPWEFT_NO_SKIP") == "" {
		t.Skipf("run npm ci first: %v", err)
	}
	require.NoError(t, err)
	return data
}
