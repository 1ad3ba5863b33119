package web_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host/llm/llmtest"
	"github.com/appweft/appweft/host/web"
)

func header(name, value string) func(*http.Request) {
	return func(r *http.Request) { r.Header.Set(name, value) }
}

func hostName(name string) func(*http.Request) { return func(r *http.Request) { r.Host = name } }

func TestBadOptions(t *testing.T) {
	_, err := web.New(nil, nil)
	require.Error(t, err)
	h := newSite(t, nil, nil).host
	_, err = web.New(h, &web.Options{MaxTurns: -1})
	require.ErrorContains(t, err, "MaxTurns")
	for _, bad := range []string{"views.example.net", "/sandbox", "ftp://a.example", "https://*.example.net", "https://u:p@a.example", "https://a;b"} {
		_, err = web.New(h, &web.Options{SandboxURL: bad})
		require.ErrorContains(t, err, "SandboxURL", bad)
	}
}

func TestServesOnlyThisMachineWithoutPrincipal(t *testing.T) {
	s := newSite(t, nil, nil)
	for _, route := range []string{"GET /", "GET /api/threads", "GET /assets/page.js", "GET /sandbox?page=x"} {
		s.ok(route, "")
		for name, edit := range map[string]func(*http.Request){
			"remote peer":  func(r *http.Request) { r.RemoteAddr = "192.0.2.1:50000" },
			"rebound name": hostName("rebound.example:8080"),
			"proxy":        header("X-Forwarded-For", "192.0.2.1"),
		} {
			w := s.do(route, "", edit)
			assert.Equal(t, http.StatusForbidden, w.Code, "%s: %s", route, name)
			assert.Contains(t, w.Body.String(), "Options.Principal")
		}
	}
}

func TestRefusesOtherOrigins(t *testing.T) {
	s := newSite(t, nil, nil)
	for _, route := range []string{"GET /api/threads", "POST /api/threads"} {
		for _, edit := range []func(*http.Request){
			header("Sec-Fetch-Site", "cross-site"), header("Sec-Fetch-Site", "same-site"),
			header("Origin", "null"), header("Origin", "http://localhost:8080"),
		} {
			assert.Equal(t, http.StatusForbidden, s.do(route, `{"channel":"crm"}`, edit).Code, route)
		}
	}
	assert.JSONEq(t, "[]", s.do("GET /api/threads", "", header("Sec-Fetch-Site", "same-origin")).Body.String())
}

func TestNobodyReachesAnothersThread(t *testing.T) {
	s := newSite(t, llmtest.Script(llmtest.Call("wipe", "{}"), llmtest.Say("Done.")), &web.Options{Principal: byHeader})
	thread := s.newThread()
	events := s.follow(thread)
	events.until("snapshot")
	s.ok("POST "+thread+"/messages", `{"text":"Secret"}`)
	question := "POST /api/questions/" + events.until("question").ID

	for route, body := range map[string]string{
		"GET " + thread: "", "DELETE " + thread: "", "PATCH " + thread: `{"title":"x","archived":true}`,
		"GET " + thread + "/events": "", "GET " + thread + "/messages": "", "GET " + thread + "/view": "", "GET " + thread + "/resource?uri=x": "",
		"POST " + thread + "/messages": `{"text":"x"}`, "POST " + thread + "/actions": `{"action":"tool_call","payload":{"tool":"wipe"}}`,
		"POST " + thread + "/skip": "", "POST " + thread + "/start": "", "POST " + thread + "/refresh": "", "POST " + thread + "/stop": "",
		"GET /api/export?id=" + path.Base(thread): "", question: `{"decision":"accept"}`,
	} {
		assert.Equal(t, http.StatusNotFound, s.as("second").do(route, body).Code, route)
		assert.Equal(t, http.StatusUnauthorized, s.as("").do(route, body).Code, route)
	}
	assert.JSONEq(t, "[]", s.as("second").ok("GET /api/threads", ""))
	assert.Empty(t, s.as("second").ok("GET /api/export", ""))

	s.ok(question, `{"decision":"accept"}`)
	assert.Equal(t, "answer", events.next().kind, "the stream heard nothing of the other user")
	assert.Equal(t, "wiped", events.next().Text)
}

func TestAnErrorFromPrincipalSignsNobodyIn(t *testing.T) {
	s := newSite(t, nil, &web.Options{Principal: func(*http.Request) (string, error) { return "first", errors.New("token abc123 expired") }})
	w := s.do("GET /api/threads", "")
	assert.Equal(t, http.StatusUnauthorized, w.Code)
	assert.NotContains(t, w.Body.String(), "abc123")
}

func TestMountsUnderAnyPrefix(t *testing.T) {
	s := newSite(t, nil, &web.Options{Title: "<b>Desk</b>", Notice: "<i>Demo</i>"})
	thread := s.newThread()
	for _, prefix := range []string{"", "/chat", "/api/v1", "/assets/api", "/a%20b/sandbox"} {
		plain, _ := url.PathUnescape(prefix)
		for _, handler := range []http.Handler{s.handler, http.StripPrefix(plain, s.handler), http.StripPrefix(plain+"/", s.handler)} {
			get := func(path string) string {
				w := httptest.NewRecorder()
				handler.ServeHTTP(w, s.request(t.Context(), http.MethodGet, path, ""))
				require.Equal(t, http.StatusOK, w.Code, path)
				return w.Body.String()
			}
			assert.Contains(t, get(prefix+"/"), "<title>&lt;b&gt;Desk")
			assert.NotContains(t, get(prefix+"/"), "<i>Demo")
			assert.Contains(t, get(prefix+"/assets/bridge.js"), "customElements.define")
			assert.Equal(t, "//localhost:8080"+prefix+"/sandbox", decode[struct{ Sandbox string }](t, get(prefix+thread+"/view")).Sandbox)
			assert.Contains(t, get(prefix+"/sandbox?page=x"), "proxy-ready")
		}
	}
	w := httptest.NewRecorder()
	http.StripPrefix("/chat", s.handler).ServeHTTP(w, s.request(t.Context(), http.MethodGet, "/chat", ""))
	assert.Equal(t, "./chat/", w.Header().Get("Location"))

	for _, route := range []string{"GET /assets/page.html", "GET /assets/../web.go", "GET /favicon.ico", "GET /api/nothing", "POST /"} {
		assert.Equal(t, http.StatusNotFound, s.do(route, "").Code, route)
	}
	etag := s.do("GET /assets/page.css", "").Header().Get("ETag")
	assert.Equal(t, http.StatusNotModified, s.do("GET /assets/page.css", "", header("If-None-Match", etag)).Code)
}

func TestSecondOrigin(t *testing.T) {
	s := newSite(t, nil, &web.Options{Principal: byHeader})
	view := "GET " + s.newThread() + "/view"
	assert.Contains(t, s.do(view, "", hostName("localhost")).Body.String(), `"sandbox":"//127.0.0.1/sandbox"`)
	assert.Contains(t, s.do("GET /", "").Header().Get("Content-Security-Policy"), "frame-src localhost:8080")
	w := s.do(view, "", hostName("chat.example.com"))
	assert.Equal(t, http.StatusNotImplemented, w.Code)
	assert.Contains(t, w.Body.String(), "SandboxURL")

	s = newSite(t, nil, &web.Options{Principal: byHeader, SandboxURL: "https://Views.example.net:443/x/"})
	assert.Contains(t, s.ok("GET "+s.newThread()+"/view", ""), `"sandbox":"https://Views.example.net/x/"`)
	for _, route := range []string{"GET /api/threads", "GET /", "GET /assets/page.js"} {
		assert.Equal(t, http.StatusNotFound, s.do(route, "", hostName("views.example.net")).Code, route)
	}
	assert.Contains(t, s.as("").do("GET /x/?page=x", "", hostName("views.example.net")).Body.String(), "proxy-ready")
}

func TestSandboxPolicy(t *testing.T) {
	policy := func(query url.Values) string {
		query.Set("page", "https://chat.example.com")
		w := httptest.NewRecorder()
		web.Sandbox().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/?"+query.Encode(), nil))
		return w.Header().Get("Content-Security-Policy")
	}
	closed := policy(url.Values{})
	assert.Equal(t, "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; media-src data:; "+
		"font-src 'none'; connect-src 'none'; frame-src 'none'; base-uri about:; object-src 'none'; form-action 'none'", closed)
	for _, bad := range []string{"*", "https:", "https://*", "https://*.com", "'unsafe-eval'", "data:", "a.example; script-src *", "a.example b.example", "a.example,x", "a.example\n", ""} {
		assert.Equal(t, closed, policy(url.Values{"connect": {bad}, "resource": {bad}, "frame": {bad}, "base": {bad}}), bad)
	}
	open := policy(url.Values{"connect": {"wss://a.example:8443", "https://b.example/"}, "resource": {"https://*.cdn.example"}})
	assert.Contains(t, open, "connect-src wss://a.example:8443 https://b.example/;")
	assert.Equal(t, 5, strings.Count(open, "https://*.cdn.example"))
}

func TestBadRequests(t *testing.T) {
	s := newSite(t, nil, &web.Options{MaxBodyBytes: 1000})
	thread := s.newThread()
	for _, c := range []struct{ route, body, code, cause string }{
		{"POST /api/threads", "", "invalid", "not the JSON"},
		{"POST /api/threads", `{"chanel":"crm"}`, "invalid", "chanel"},
		{"POST /api/threads", `{"channel":"crm"}}`, "invalid", "goes on"},
		{"POST /api/threads", `{"channel":"crm","params":[]}`, "invalid", "not a JSON object"},
		{"POST /api/open", `{"channel":"missing"}`, "not_found", "missing"},
		{"GET /api/threads?archived=maybe", "", "invalid", "archived"},
		{"POST /api/import", "{", "invalid", "thread 1 of the import"},
		{"GET " + thread + "/messages?before=-1", "", "invalid", "before"},
		{"PATCH " + thread, `{"title":"` + strings.Repeat("é", 201) + `"}`, "invalid", "200 characters"},
		{"POST " + thread + "/messages", `{"text":" "}`, "invalid", "empty"},
		{"POST " + thread + "/messages", strings.Repeat(" ", 1001), "too_large", "1000 bytes"},
		{"POST " + thread + "/messages", `{"text":"Hello"}`, "no_model", "No model"},
		{"POST " + thread + "/refresh", "", "no_refresh", "read-only"},
		{"POST " + thread + "/actions", `{"action":"tool_call","payload":{"tool":"other"}}`, "not_allowed", "No such tool"},
	} {
		w := s.do(c.route, c.body)
		got := decode[struct {
			Error struct{ Code, Message string }
		}](t, w.Body.String()).Error
		assert.GreaterOrEqual(t, w.Code, http.StatusBadRequest, c.route)
		assert.Equal(t, c.code, got.Code, "%s %.40s", c.route, c.body)
		assert.Contains(t, got.Message, c.cause)
	}
	assert.NotContains(t, s.ok("GET /api/channels", "")+s.ok("GET "+thread, ""), "Private prompt")

	w := s.do("POST /api/threads", `{"channel":"crm"}`)
	for w.Code == http.StatusOK {
		w = s.do("POST /api/threads", `{"channel":"crm"}`)
	}
	assert.Equal(t, http.StatusTooManyRequests, w.Code)
	assert.NotEmpty(t, w.Header().Get("Retry-After"))
}

func TestImportHasItsOwnLimit(t *testing.T) {
	const file = `{"version":1,"thread":{"channel":"crm"}}`
	s := newSite(t, nil, &web.Options{MaxBodyBytes: 1, MaxImportBytes: len(file)})
	s.ok("POST /api/import", file)
	assert.Equal(t, http.StatusRequestEntityTooLarge, s.do("POST /api/import", file+"\n").Code)
}

func TestRenameArchiveExportImport(t *testing.T) {
	s := newSite(t, nil, &web.Options{Principal: byHeader})
	thread := s.newThread()
	s.ok("PATCH "+thread, `{"title":" Big\ndeals ","archived":true}`)
	assert.JSONEq(t, "[]", s.ok("GET /api/threads", ""))
	s.as("second").ok("POST /api/import", s.ok("GET /api/export", ""))
	assert.Contains(t, s.as("second").ok("GET /api/threads?archived=true&channel=crm", ""), `"title":"Big deals"`)
	s.ok("PATCH "+thread, `{"archived":false}`)
	assert.Contains(t, s.ok("POST /api/open", `{"channel":"crm"}`), path.Base(thread))
}
