package main

import (
	"flag"
	"fmt"
	"net"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/mcpguard"
)

var guarded = flag.Bool("guarded", false, "serve through mcpguard")

// serve replaces the last step of the SDK's conformance server, and prints its URL.
func serve(server *mcp.Server, handler http.Handler) (err error) {
	if *guarded {
		if handler, err = mcpguard.NewHandler(server, nil); err != nil {
			return err
		}
	}
	listener, err := net.Listen("tcp", *httpAddr)
	if err != nil {
		return err
	}
	fmt.Printf("http://%s/mcp\n", listener.Addr())
	return http.Serve(listener, handler)
}
