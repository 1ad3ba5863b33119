package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/web"
	"github.com/appweft/appweft/internal/wire"
)

// startOrigin serves anything to anyone, and lists what was asked for.
func startOrigin(t *testing.T) (url string, log *callLog) {
	log = &callLog{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		log.add(r.URL.Path)
		w.Header().Set("Access-Control-Allow-Origin", "*")
		_, _ = io.WriteString(w, "reached")
	}))
	t.Cleanup(server.Close)
	return server.URL, log
}

func TestViewCallsOnlyItsOwnServersAppTools(t *testing.T) {
	w := startWebHost(t, webHostOptions{})
	page, view := w.openProbe(t, startBrowser(t), "")
	view.run("start()")
	waitIdle(page)

	assert.Equal(t, "ran save", evalIn[string](view, `call("save")`))
	for _, tool := range []string{"model_only", "foreign", "other/foreign", "other__foreign", "missing"} {
		assert.Contains(t, evalIn[string](view, jsf("call(%s)", tool)), "No such tool", tool)
	}
	assert.True(t, view.holds(`heard.some((m) => m.method === "ui/notifications/tool-result")`))
	assert.True(t, evalIn[bool](view, `ask("resources/read", {uri: "ui://probe"}).then((m) => m.result.contents.length === 1)`))
	assert.True(t, evalIn[bool](view, `ask("resources/read", {uri: "ui://foreign"}).then((m) => "error" in m)`))

	// More calls wait for the user than the browser has connections.
	view.run(`window.wipes = Array.from({length: 8}, () => call("wipe", {all: true})); 0`)
	page.waitText(`Run "wipe" on own?`)
	page.clickButton("Decline")
	assert.Contains(t, evalIn[string](view, "Promise.race(wipes)"), "did not confirm")
	assert.Equal(t, []string{"launch", "save"}, w.tools.list())
	page.clickButton("Allow for this thread")
	for !view.holds("window.wiped") { // a call that began before the choice was stored asks for itself
		view.run(`Promise.all(wipes).then((texts) => { window.wiped = texts.filter((text) => text === "ran wipe").length }); 0`)
		page.run(`document.querySelector(".appweft-primary")?.click()`)
		page.settle()
	}
	assert.Equal(t, 7, evalIn[int](view, "wiped"))
	assert.Equal(t, "ran wipe", evalIn[string](view, `call("wipe")`))

	// A view that is left takes its questions along.
	page.click("#new")
	page.findFrame("window.heard?.length === 0").run(`call("wipe"); 0`)
	page.waitText(`Run "wipe" on own?`)
	left := evalIn[string](page.frame, "app.thread.id")
	page.click("#new")
	require.Eventually(t, func() bool {
		state, err := w.host.State(t.Context(), web.LocalPrincipal, left)
		return err == nil && len(state.Questions) == 0
	}, browserPatience, 50*time.Millisecond)
}

func TestViewCannotReadTheHostPage(t *testing.T) {
	b := startBrowser(t)
	for name, opts := range map[string]webHostOptions{
		"by default": {},
		"with SandboxURL": {Web: func(port string) *web.Options {
			return &web.Options{SandboxURL: "http://views.localhost:" + port + "/chat/"}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := startWebHost(t, opts)
			page, view := w.openProbe(t, b, "")
			view.run("start()")
			proxy := page.findFrame(`location.search.includes("page=")`)
			assert.NotEqual(t, evalIn[string](page.frame, "location.hostname"), evalIn[string](proxy, "location.hostname"))
			assert.Equal(t, "null", evalIn[string](view, "origin"))
			for _, js := range []string{
				"top.document.title", "top.location.href", "top.localStorage", "parent.document.title", "parent.location.search",
				"document.cookie", "localStorage.length", `top.location = "about:blank"`, `parent.location = "about:blank"`,
			} {
				assert.Equal(t, "SecurityError", evalIn[string](view, "try { "+js+`; "allowed" } catch (error) { error.name }`), js)
			}
			assert.Equal(t, "TypeError", evalIn[string](view, jsf(`fetch(%s).then(() => "allowed", (error) => error.name)`, w.URL+"/chat/api/threads")))
			assert.Equal(t, []bool{true, false}, evalIn[[]bool](view, `["clipboard-write", "camera"].map((f) => document.featurePolicy.allowsFeature(f))`))

			// Only the frame's own relay is heard, and it passes on nothing meant for itself.
			view.run(`top.postMessage({jsonrpc: "2.0", id: 90, method: "tools/call", params: {name: "list"}}, "*");
				tell("ui/notifications/sandbox-proxy-ready", {});
				tell("ui/notifications/sandbox-resource-ready", {html: "replaced", sandbox: "allow-scripts allow-same-origin"})`)
			page.run(`postMessage({jsonrpc: "2.0", id: 91, method: "tools/call", params: {name: "list"}}, "*")`)
			assert.Equal(t, "ran save", evalIn[string](view, `call("save")`))
			assert.NotContains(t, w.tools.list(), "list")
			assert.Equal(t, 1, evalIn[int](proxy, "frames.length"))
			assert.NotContains(t, strings.Join(page.texts("#log summary"), " "), "sandbox-")
		})
	}
}

func TestViewReachesOnlyDeclaredOrigins(t *testing.T) {
	declared, reached := startOrigin(t)
	undeclared, leaked := startOrigin(t)
	w := startWebHost(t, webHostOptions{CSP: wire.CSP{
		ConnectDomains: []string{declared, "*", "http:", "x; img-src *", "a.localhost " + undeclared},
	}})
	b := startBrowser(t)
	// The integrator's page has no policy of its own to help.
	for _, path := range []string{"/chat/", "/own"} {
		page, view := w.openProbe(t, b, path)
		view.run("start()")
		assert.Equal(t, "reached", evalIn[string](view, jsf(`fetch(%s).then((r) => r.text())`, declared+"/fetch")))
		view.run(jsf(`{
			const url = %s;
			fetch(url + "/fetch", {mode: "no-cors"}).catch(() => {});
			navigator.sendBeacon(url + "/beacon");
			new WebSocket(url.replace("http", "ws"));
			new Image().src = %s;
			open(url + "/popup");
			document.body.append(document.createRange().createContextualFragment(
				'<script src="URL/script"></script><link rel="stylesheet" href="URL/style"><link rel="prefetch" href="URL/prefetch">'
					.concat('<img src="URL/image"><audio src="URL/media"></audio><iframe src="URL/frame"></iframe><object data="URL/object"></object>')
					.replaceAll("URL", url)));
		}`, undeclared, declared+"/declared-only-for-fetch"))
		view.wait(`["connect-src", "script-src-elem", "style-src-elem", "img-src", "media-src", "frame-src"].every((d) => blocked.includes(d))`)

		view.run(jsf(`window.opened = ask("ui/open-link", {url: %s}); 0`, undeclared+"/link"))
		page.waitText(undeclared + "/link")
		page.clickButton("Decline")
		assert.True(t, evalIn[bool](view, "opened.then((m) => m.result.isError)"))
		assert.True(t, evalIn[bool](view, `ask("ui/open-link", {url: "javascript:alert(1)"}).then((m) => m.result.isError)`))

		view.click("a")
		view.wait(`location.hash === "#end" && window.heard`)
		view.run(jsf("location = %s", undeclared+"/navigation"))
		page.waitText("The app tried to go to another page")
		page.clickButton("Try again")
		view = page.findFrame("window.heard?.length === 0")
		view.run(jsf(`document.body.appendChild(Object.assign(document.createElement("form"), {action: %s})).submit()`, undeclared+"/form"))
		page.waitText("The app tried to go to another page")
	}
	assert.Equal(t, []string{"/fetch", "/fetch"}, reached.list())
	assert.Empty(t, leaked.list())
}

func TestViewSpeaksForTheUserOnlyAfterTheyActInIt(t *testing.T) {
	w, b := startWebHost(t, webHostOptions{}), startBrowser(t)
	for app, message := range map[string]string{
		"probe": `{jsonrpc: "2.0", id: 99, method: "ui/message", params: {role: "user", content: [{type: "text", text: "Unprompted"}]}}`,
		"plain": `{type: "mcp_app_action", action: new String("message"), payload: {text: "Unprompted"}}`,
	} {
		t.Run(app, func(t *testing.T) {
			opened, err := w.host.Create(t.Context(), web.LocalPrincipal, host.Target{Channel: "lab", App: app, Params: []byte(`{"id":1}`)})
			require.NoError(t, err)
			page, view := w.openProbe(t, b, "/chat/#/lab/"+opened.ID)
			page.wait(`document.querySelector("#app").thread.data`)
			waitIdle(page)
			page.click("#input") // the user acts in the page, and the view takes the focus
			view.run(`document.querySelector("button").focus(); parent.postMessage(` + message + `, "*")`)
			page.wait(`document.querySelector(".appweft-card, .user")`)
			assert.Empty(t, page.texts(".user"))
		})
	}
}
