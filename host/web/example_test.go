package web_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/llm/llmtest"
	"github.com/appweft/appweft/host/web"
)

func Example() {
	channels, err := channel.New([]channel.Channel{{
		ID: "crm", Name: "CRM", Icon: "👥", Category: "Sales", Description: "Contacts",
		SystemPrompt: "You look after the contact list.", DefaultApp: "contacts",
		Apps: []channel.App{{ID: "contacts", Name: "Contacts", Icon: "📋", Type: "data-grid"}},
	}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	h, err := host.New(channels, llmtest.Script(), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	handler, err := web.New(h, nil)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer handler.Close()

	mux := http.NewServeMux()
	mux.Handle("/chat/", handler)
	server := httptest.NewServer(mux)
	defer server.Close()

	res, err := http.Get(server.URL + "/chat/api/channels")
	if err != nil {
		fmt.Println(err)
		return
	}
	defer res.Body.Close()
	_, _ = io.Copy(os.Stdout, res.Body)
	// Output:
	// [{"id":"crm","name":"CRM","icon":"👥","description":"Contacts","category":"Sales","defaultApp":"contacts","apps":[{"id":"contacts","name":"Contacts","icon":"📋"}]}]
}
