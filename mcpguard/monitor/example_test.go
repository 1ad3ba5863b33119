package monitor_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/appweft/appweft/mcpguard/monitor"
	"github.com/appweft/appweft/mcpguard/target"
)

func Example() {
	server := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	shop := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	blog := httptest.NewServer(http.NotFoundHandler())
	servers := []target.Server{{Name: "shop", URL: shop.URL}, {Name: "blog", URL: blog.URL}}

	m, err := monitor.New(servers, &monitor.Options{Slow: 10 * time.Second})
	if err != nil {
		log.Fatal(err)
	}
	report, err := m.Poll(context.Background()) // or go m.Run(ctx), and serve m as the status page
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range report.Servers {
		fmt.Printf("%s %s %q\n", result.Name, result.Status, result.Detail)
	}
	shop.Close()
	blog.Close()
	// Output:
	// shop healthy ""
	// blog unhealthy "HTTP 404 Not Found"
}
