package web_test

import (
	"log"
	"net/http"
	"os"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/gateway"
	"github.com/appweft/appweft/host/llm"
	"github.com/appweft/appweft/host/llm/llmtest"
	"github.com/appweft/appweft/host/web"
)

// A whole chat host on this machine, second origin included.
func Example_serve() {
	log.Fatal(serve(llmtest.Script()))
}

func serve(model llm.Model) error {
	channels, err := channel.Load(os.DirFS("channels"), nil)
	if err != nil {
		return err
	}
	h, err := host.New(channels, model, &host.Options{
		Servers: []gateway.Server{gateway.HTTP("crm", "http://127.0.0.1:3000/mcp", nil)},
	})
	if err != nil {
		return err
	}
	defer h.Close()
	handler, err := web.New(h, nil)
	if err != nil {
		return err
	}
	defer handler.Close()
	return http.ListenAndServe("127.0.0.1:8080", handler)
}

// Serving other people takes your own sign-in, and a second host name.
func ExampleOptions() {
	var (
		h            *host.Host
		signedInUser func(*http.Request) (string, error)
	)
	handler, err := web.New(h, &web.Options{
		Principal:  signedInUser,
		SandboxURL: "https://views.example.net/chat/",
	})
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("/chat/", handler)
}
