package upstreamtest_test

import (
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/appweft/appweft/upstream"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

func Example() {
	api, err := upstreamtest.New(nil)
	if err != nil {
		log.Panic(err)
	}
	defer api.Close()
	api.HandleFunc("POST /posts", func(w http.ResponseWriter, r *http.Request) {
		upstreamtest.WriteJSON(w, http.StatusCreated, map[string]string{"by": upstreamtest.Principal(r)})
	})
	api.Script(upstreamtest.Fault{Method: "POST", Drop: true, AfterHandling: true}) // lose the first answer
	client, err := upstream.NewClient(&upstream.Options{OAuth: api.Config()})
	if err != nil {
		log.Panic(err)
	}

	req, _ := http.NewRequest(http.MethodPost, api.URL+"/posts", strings.NewReader(`{"text":"Launch day"}`))
	req.Header.Set("Idempotency-Key", "post-1")
	resp, err := client.Do(req)
	if err != nil {
		log.Panic(err)
	}
	defer resp.Body.Close()
	stats := api.Stats()
	fmt.Println(resp.Status, "after", stats.Requests, "requests and", stats.Writes, "write")
	// Output: 201 Created after 2 requests and 1 write
}
