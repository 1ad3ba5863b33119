package start_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/upstream/upstreamtest"
)

// start builds and runs one of the programs, and returns its URL once it listens.
func start(t *testing.T, name string, env ...string) string {
	program := filepath.Join(t.TempDir(), name+".exe")
	out, err := exec.Command("go", "build", "-o", program, "./"+name).CombinedOutput()
	require.NoError(t, err, "%s", out)

	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	addr := free.Addr().String()
	require.NoError(t, free.Close())

	cmd := exec.CommandContext(t.Context(), program)
	env = append(env, "ADDR="+addr)
	cmd.Dir, cmd.Env, cmd.Stderr = filepath.Dir(program), env, os.Stderr
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	}, time.Minute, 10*time.Millisecond)
	return "http://" + addr
}

func request(t require.TestingT, method, url, body string) string {
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	require.NoError(t, err)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Less(t, resp.StatusCode, 300, "%s", text)
	return string(text)
}

func TestHostShowsWhatTheServerReadsFromAFlakyAPI(t *testing.T) {
	api, err := upstreamtest.New(nil)
	require.NoError(t, err)
	defer api.Close()
	api.Script(upstreamtest.Fault{Status: http.StatusServiceUnavailable}, upstreamtest.Fault{Drop: true})
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"There are 25."},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	defer model.Close()

	server := start(t, "server", "API_URL="+api.URL, "CLIENT_ID="+upstreamtest.ClientID, "CLIENT_SECRET="+upstreamtest.ClientSecret)
	host := start(t, "host", "MCP_URL="+server+"/mcp", "OPENAI_BASE_URL="+model.URL, "OPENAI_MODEL=any")
	assert.Contains(t, request(t, http.MethodGet, host, ""), "<script")

	var created struct{ ID string }
	require.NoError(t, json.Unmarshal([]byte(request(t, http.MethodPost, host+"/api/threads", `{"channel":"shop"}`)), &created))
	thread := host + "/api/threads/" + created.ID
	shows := func(text string) {
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			assert.Contains(t, request(t, http.MethodGet, thread, ""), text)
		}, time.Minute, 20*time.Millisecond)
	}
	request(t, http.MethodPost, thread+"/start", "{}")
	shows(`{"id":25,"name":"item 25"}`)
	assert.Contains(t, request(t, http.MethodGet, thread+"/view", ""), "ui/initialize")
	request(t, http.MethodPost, thread+"/messages", `{"text":"How many?"}`)
	shows("There are 25.")
}
