package e2e

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/internal/need"
)

// A workspace is examples/workspace, run as the README says.
type workspace struct {
	t       *testing.T
	program string
	args    []string
	addr    string
	kill    func()
}

func buildWorkspace(t *testing.T) string {
	program := filepath.Join(t.TempDir(), "workspace")
	build := exec.Command("go", "build", "-o", program, "./examples/workspace")
	build.Dir = ".."
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return program
}

func startWorkspace(t *testing.T, program string, args ...string) *workspace {
	w := &workspace{t: t, program: program, addr: "127.0.0.1:0", args: append([]string{"-scripted", "-data", t.TempDir()}, args...)}
	w.start()
	return w
}

// start runs the program, on the same address if it has run before.
func (w *workspace) start() {
	cmd := exec.Command(w.program, append([]string{"-addr", w.addr}, w.args...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	require.NoError(w.t, err)
	require.NoError(w.t, cmd.Start())
	w.kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	w.t.Cleanup(w.kill)
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(w.t, err)
	_, addr, _ := strings.Cut(line, "http://")
	w.addr = strings.TrimRight(addr, "/\n")
}

func (w *workspace) url(channel string) string { return "http://" + w.addr + "/#/" + channel }

func waitRows(view frame, rows int) {
	view.t.Helper()
	view.wait(jsf(`document.querySelector("[data-state=ready]") && document.querySelectorAll("tbody tr").length === %s`, rows))
}

func TestWorkspace(t *testing.T) {
	program, b := buildWorkspace(t), startBrowser(t)
	for name, test := range map[string]func(*testing.T, string, *browser){
		"life of a thread": testLifeOfAThread,
		"triage":           testTriageHandBack,
		"official servers": testOfficialServers,
		"looks":            testLooks,
	} {
		t.Run(name, func(t *testing.T) { test(t, program, b) })
	}
}

func testLifeOfAThread(t *testing.T, program string, b *browser) {
	w := startWorkspace(t, program)
	page := b.open(t, w.url(""), 1280, 900)
	page.waitText("Filter contacts by name, status, or tag.")
	assert.Contains(t, page.texts("#notice")[0], "cripted")
	page.clickButton("All contacts")
	view := findView(page, "Aspen Freight")
	waitRows(view, 12)

	page.run(`window.kinds = []; for (const kind of ["text", "data"]) app.thread.addEventListener(kind, (e) => kinds.push(e.detail.partial ? "partial" : kind))`)
	chatSay(page, "Top 3 by value")
	waitRows(view, 3)
	assert.Subset(t, evalIn[[]string](page.frame, "kinds"), []string{"text", "partial", "data"})
	assert.NotContains(t, page.text(), "APP_DATA")
	chatSay(page, "Only the leads")
	waitRows(view, 5)

	contacts := evalIn[string](page.frame, "location.hash")
	view.click("td.action button")
	page.wait(`document.querySelector("#apps [aria-current]").dataset.key === "contact"`)
	page.findFrame(`document.title === "Details" && document.querySelector("[data-state=ready] dl")`)
	page.click(`#apps [data-key="contacts"]`)
	page.wait(jsf("location.hash === %s", contacts))

	chatSay(page, "Delete Lumen Studios")
	page.clickButton("Decline")
	page.waitText("I left it as it is")
	chatSay(page, "Delete Lumen Studios")
	page.waitText("needs your approval")
	page.do(chromedp.Reload()) // the question outlives the page
	page.clickButton("Allow")
	page.waitText("Deleted Lumen Studios")
	waitRows(findView(page, "Aspen Freight"), 11)
	waitIdle(page)
	transcript := page.texts(".message")

	w.kill()
	page.waitText("Reconnecting")
	w.start()
	page.wait(`document.querySelector("#connection").textContent === ""`)
	page.do(chromedp.Reload())
	waitRows(findView(page, "Aspen Freight"), 11)
	page.waitText("Deleted Lumen Studios")
	assert.Equal(t, transcript, page.texts(".message"))
	chatSay(page, "Only the leads")
	waitIdle(page)

	page.click("#more")
	page.click("#delete")
	page.clickButton("Delete thread")
	page.wait(jsf(`location.hash !== %s && document.querySelectorAll("#threads a").length === 1`, contacts))
	page.run(jsf("location.hash = %s", contacts))
	page.waitText("This thread no longer exists.")
}

func testTriageHandBack(t *testing.T, program string, b *browser) {
	page := b.open(t, startWorkspace(t, program).url("triage"), 1280, 900)
	view := findView(page, "0 kept")
	view.click(`[data-id="releases-1"] button.keep`)
	view.waitText("1 kept · 0 dropped")
	view.click(`[data-id="news-2"] button.drop`)
	view.waitText("1 kept · 1 dropped")

	page.do(chromedp.Reload())
	view = findView(page, "1 kept · 1 dropped")
	waitIdle(page)
	view.click("#tab-briefing")
	view.clickButton("Draft briefing in chat")
	page.waitText("Here is a draft")
	page.waitText("Wallet payments")
	assert.Contains(t, page.texts(".user")[0], "Draft a briefing for")
}

func testOfficialServers(t *testing.T, program string, b *browser) {
	need.Program(t, "node")
	var args []string
	for _, name := range []string{"basic-vanillajs", "budget-allocator", "system-monitor", "cohort-heatmap"} {
		file := "@modelcontextprotocol/server-" + name + "/dist/index.js"
		npmFile(t, file)
		args = append(args, "-mcp", name+"=node node_modules/"+file+" --stdio")
	}
	page := b.open(t, startWorkspace(t, program, args...).url("crm"), 1280, 900)
	// Their tools have no annotations, so each counts as destructive.
	allow := func() { page.clickButton("Allow for this thread") }
	open := func(channel, ready string) frame {
		page.click(`#channels [data-key="` + channel + `"]`)
		allow()
		view := page.findFrame(ready)
		page.savePicture(channel)
		return view
	}

	view := open("basic-vanillajs", `/^\d{4}-/.test(document.querySelector("#server-time").textContent)`)
	before := view.texts("#server-time")[0]
	view.click("#get-time-btn")
	view.wait(jsf(`/^\d{4}-/.test(document.querySelector("#server-time").textContent) && document.querySelector("#server-time").textContent > %s`, before))
	view.fill("#message-text", "Hello from the view")
	view.click("#send-message-btn")
	page.wait(`document.querySelector(".user")?.textContent === "Hello from the view"`)

	view = open("budget-allocator", `document.querySelectorAll("#sliders-container input").length === 5`)
	assert.Contains(t, view.text(), "Engineering")

	view = open("system-monitor", `document.querySelector("#info-platform").textContent.length > 2`)
	allow()
	view.wait(`/\d%/.test(document.querySelector("#memory-percent").textContent)`) // from its app-only tool

	view = open("cohort-heatmap", `document.body.innerText.includes("Cohort") && document.body.innerText.includes("100")`)
	before = view.text()
	view.run(`{
		const select = document.querySelectorAll("select")[1];
		select.value = "weekly";
		select.dispatchEvent(new Event("change", {bubbles: true}));
	}`)
	view.wait(jsf(`document.body.innerText.includes("100") && document.body.innerText !== %s`, before))
	assert.Empty(t, page.texts(".appweft-notice"))
}

// savePicture writes a picture of the window if the -pictures flag asks for them.
func (tb *tab) savePicture(name string) {
	tb.t.Helper()
	if *picturesDir != "" {
		require.NoError(tb.t, os.WriteFile(filepath.Join(*picturesDir, name+".png"), tb.screenshot("body"), 0o644))
	}
}

// testLooks checks each state of the page. With -pictures, "light-1280-confirm" is the README's picture.
func testLooks(t *testing.T, program string, b *browser) {
	for _, look := range []struct {
		theme         string
		width, height int64
	}{{"light", 1280, 860}, {"dark", 1280, 860}, {"light", 375, 760}, {"dark", 375, 760}} {
		name := look.theme + jsf("-%s", look.width)
		t.Run(name, func(t *testing.T) {
			page := b.open(t, startWorkspace(t, program, "-pause", "0").url("crm"), look.width, look.height)
			_, err := chromedp.Call(page.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.theme}},
			})
			require.NoError(t, err)
			check := func(state string) {
				t.Helper()
				assert.Empty(t, page.axeViolations(), state)
				assert.True(t, page.holds(`main.scrollWidth <= main.clientWidth && main.scrollHeight <= innerHeight`), "%s fits the window", state)
				page.savePicture(name + "-" + state)
			}

			page.waitText("All contacts")
			check("intake")
			page.fill(".appweft-intake input", "Only the leads"+kb.Enter)
			view := findView(page, "lead")
			waitRows(view, 5)
			assert.Equal(t, look.theme, evalIn[string](view, "document.documentElement.dataset.theme"))
			waitIdle(page)
			check("chat")
			chatSay(page, "Delete Lumen Studios")
			page.waitText("needs your approval")
			check("confirm")
			page.clickButton("Decline")
			if look.width < 760 {
				page.click("#menu")
				assert.Equal(t, "crm", evalIn[string](page.frame, "document.activeElement.dataset.key"))
				page.savePicture(name + "-drawer")
			}
			page.click(`#channels [data-key="gallery"]`)
			page.findFrame(`document.title === "Dashboard" && document.querySelector("[data-state=ready]")`)
			check("gallery")
		})
	}
}
