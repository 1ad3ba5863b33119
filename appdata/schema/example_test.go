package schema_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/appweft/appweft/appdata/schema"
)

func Example() {
	grid, err := schema.Builtin("data-grid")
	if err != nil {
		log.Fatal(err)
	}
	res, err := grid.Read(`One match. <!--APP_DATA:{"data":{"name":"Acme"},"meta":{"total":1}}:END_APP_DATA-->`)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.Outcome, string(res.Data))
	for _, warning := range grid.Warnings(res.Data) {
		fmt.Println(warning)
	}
	// Output:
	// repaired {"data":[{"name":"Acme"}],"meta":{"total":1}}
	// /title: expected string, found nothing
	// /meta/page: expected integer, found nothing
	// /meta/pageSize: expected integer, found nothing
}

func ExampleReadAs() {
	type Deal struct {
		ID    int64    `json:"id"`
		Stage string   `json:"stage" jsonschema:"enum=open,enum=won"`
		Tags  []string `json:"tags,omitempty"`
	}
	reply := `Closed. <!--APP_DATA:{id: 9007199254740993, stage: 'won', tags: 'renewal'}:END_APP_DATA-->`
	deal, _, err := schema.ReadAs[Deal](reply)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", deal)
	// Output: {ID:9007199254740993 Stage:won Tags:[renewal]}
}

func ExampleSchema_Prompt() {
	s, err := schema.Compile([]byte(`{
		"type": "object",
		"required": ["score"],
		"properties": {"score": {"type": "integer", "minimum": 1, "maximum": 5}, "reason": {"type": "string"}}
	}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Prompt())
	// Output:
	// End your reply with one line of JSON between `<!--APP_DATA:` and `:END_APP_DATA-->`.
	// Shape (? marks optional members): {score: integer (>= 1; <= 5), reason?: string}
	// Use real data only; never invent records.
}

func ExampleSchema_Correction() {
	grid, err := schema.Builtin("data-grid")
	if err != nil {
		log.Fatal(err)
	}
	_, err = grid.Read(`<!--APP_DATA:{"contacts":[],"meta":{"total":"0"}}:END_APP_DATA-->`)
	fmt.Println(grid.Correction(err))
	// Output:
	// The data in your last reply has these problems:
	// - /data: expected array, found nothing ("contacts" is present where "data" is expected)
	// - /meta/total: expected integer, found string "0" (write it without quotes)
	// Send the whole block again, as one line of JSON between `<!--APP_DATA:` and `:END_APP_DATA-->`.
}

func ExampleSchema_Check() {
	s, err := schema.Builtin("calendar")
	if err != nil {
		log.Fatal(err)
	}
	chunks := []string{"Nothing today.<!--APP_", `DATA:{"events":[]}`, ":END_APP_DATA-->"}

	stream := s.Parser().NewStream()
	for _, chunk := range chunks {
		fmt.Print(stream.Feed(chunk))
	}
	rest, res, err := stream.Close()
	fmt.Println(rest)
	res, err = s.Check(res, err)
	fmt.Println(string(res.Data), err)
	// Output:
	// Nothing today.
	// {"events":[]} <nil>
}

func ExampleRows() {
	type Account struct {
		Name  string `json:"name"`
		Deals int    `json:"deals"`
	}
	rows, err := schema.Rows([]Account{{"Acme", 3}})
	if err != nil {
		log.Fatal(err)
	}
	grid := schema.DataGrid{Title: "Accounts", Data: rows, Meta: schema.Meta{Total: new(len(rows))}}
	data, err := json.Marshal(grid)
	fmt.Println(string(data), err)
	// Output: {"title":"Accounts","data":[{"name":"Acme","deals":3}],"meta":{"total":1}} <nil>
}
