package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/host/thread"
)

// spawn runs the workspace as a process of its own.
func spawn(t *testing.T, data string) (_ client, kill func()) {
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(self, "as-workspace", "-addr", "127.0.0.1:0", "-data", data, "-scripted", "-pause", "2ms")
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	kill = sync.OnceFunc(func() {
		assert.NoError(t, cmd.Process.Kill())
		assert.Error(t, cmd.Wait())
	})
	t.Cleanup(kill)
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	return client{t, t.Context(), strings.TrimSpace(strings.TrimPrefix(line, "Serving "))}, kill
}

// A message is acknowledged by the answer to its POST, or by an event.
func TestKillLosesNothingAcknowledged(t *testing.T) {
	const kills, threads = 3, 4
	var mu sync.Mutex
	acknowledged := map[string][]thread.Message{}
	note := func(id string, msg thread.Message) {
		mu.Lock()
		defer mu.Unlock()
		acknowledged[id] = append(acknowledged[id], msg)
	}

	data := t.TempDir()
	for round := range kills {
		c, kill := spawn(t, data)
		var wg sync.WaitGroup
		var ids []string
		for range threads {
			id, seen := c.create("crm", "contacts"), 0
			c.turn(id, "skip", nil)
			done, err := c.events(id, func(kind string, data []byte) bool {
				var msg thread.Message
				if kind == "message" && assert.NoError(t, json.Unmarshal(data, &msg)) {
					note(id, msg)
					seen++
				}
				if kind == "text" && seen > 4*(round+1) {
					kill() // with this reply half written, and the others wherever they are
				}
				return true
			})
			require.NoError(t, err)
			wg.Go(func() { <-done })
			ids = append(ids, id)
		}
		for _, id := range ids {
			wg.Go(func() {
				for n := range 50 {
					text := fmt.Sprintf([]string{"Show the leads, take %d", "Rank them, take %d"}[n%2], n)
					answer, err := ask[struct{ Message thread.Message }](c, "POST", "threads/"+id+"/messages", messageBody(text))
					if err != nil {
						return
					}
					assert.Equal(t, text, answer.Message.Text)
					note(id, answer.Message)
				}
				t.Error("the workspace was never killed")
				kill()
			})
		}
		wg.Wait()
	}

	c, _ := spawn(t, data)
	cutOff := 0
	for id, messages := range acknowledged {
		v := must[view](c, "GET", "threads/"+id, nil)
		for _, msg := range messages {
			require.Greater(t, len(v.Messages), msg.Index)
			assert.Equal(t, msg, v.Messages[msg.Index])
		}
		assert.NotEmpty(t, v.rows(), "the app's data is whole")
		if last := v.Messages[len(v.Messages)-1]; last.Role != thread.RoleAssistant || len(last.Calls) > 0 {
			cutOff++
		}
	}
	assert.Positive(t, cutOff, "some turns must have died in the middle")
}
