package upstream_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appweft/appweft/upstream"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

func TestBurstsReuseTheirConnections(t *testing.T) {
	const callers = 20
	var (
		arrived sync.WaitGroup
		mu      sync.Mutex
		peers   = map[string]bool{}
	)
	api := newAPI(t, &upstreamtest.Options{DisableAuth: true})
	api.HandleFunc("/together", func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		peers[r.RemoteAddr] = true
		mu.Unlock()
		arrived.Done()
		arrived.Wait()
	})
	client := newClient(t, upstream.Options{})
	for range 3 {
		arrived.Add(callers)
		together(callers, func(i int) {
			assert.NoError(t, get(t.Context(), client, fmt.Sprint(api.URL, "/together?caller=", i)).err)
		})
	}
	assert.Len(t, peers, callers)
}
