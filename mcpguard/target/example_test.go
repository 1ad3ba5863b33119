package target_test

import (
	"fmt"
	"log"

	"github.com/appweft/appweft/mcpguard/target"
)

func ExampleLoad() {
	servers, err := target.Load("testdata/mcp.json", nil) // pass os.LookupEnv to set variables
	if err != nil {
		log.Fatal(err)
	}
	for _, server := range servers {
		fmt.Println(server.Name, server, server.Disabled, server.Err)
	}
	// Output:
	// billing https://billing.example.com false the variable BILLING_TOKEN is not set
	// agenda serve false <nil>
	// legacy https://old.example.com true <nil>
}
