package appdata_test

import (
	"errors"
	"fmt"

	"github.com/appweft/appweft/appdata"
)

func ExampleParse() {
	res, err := appdata.Parse(`Two are open.<!--APP_DATA:{open: 2, 'late': None,}:END_APP_DATA-->`)
	fmt.Println(res.Text)
	fmt.Println(string(res.Data), res.Outcome, err)
	fmt.Println(res.Repairs)
	// Output:
	// Two are open.
	// {"open": 2, "late": null} repaired <nil>
	// [unquoted-key at 27 quote-style at 36 literal at 44 extra-comma at 48]
}

func ExampleParse_cutOff() {
	res, err := appdata.Parse(`<!--APP_DATA:{"invoice":"A-19","total":125`)
	fmt.Println(string(res.Data), errors.Is(err, appdata.ErrIncomplete))
	fmt.Println(err)
	// Output:
	// {"invoice":"A-19"} true
	// appdata: the data is incomplete: the reply ends inside a value (line 1, column 40)
}

func ExampleStream() {
	chunks := []string{"Two rows. <!--APP", `_DATA:{"rows":[7,`, "8]}:END_APP_DATA-->", "More?"}

	stream := appdata.NewStream()
	for _, chunk := range chunks {
		visible := stream.Feed(chunk)
		fmt.Printf("%q [%s]\n", visible, string(stream.Snapshot()))
	}
	visible, res, err := stream.Close()
	fmt.Printf("%q %s %v\n", visible, res.Outcome, err)
	// Output:
	// "Two rows. " []
	// "" [{"rows":[7]}]
	// "" [{"rows":[7,8]}]
	// "More?" [{"rows":[7,8]}]
	// "" exact <nil>
}

func ExampleNew() {
	parser, err := appdata.New(&appdata.Options{Markers: appdata.WorkflowMarkers(), Strict: true})
	if err != nil {
		panic(err)
	}
	fmt.Println(parser.Encode(map[string]string{"name": "a --> b"}))
	// Output: <!--WORKFLOW_JSON:{"name":"a --\u003e b"}:END_WORKFLOW--> <nil>
}

func ExampleTally() {
	tally, _ := appdata.NewTally(nil)
	res, err := appdata.Parse("Nothing new today.")
	tally.Record("crm", res, err)
	fmt.Printf("%+v\n", tally.Counts()["crm"])
	// Output: {Exact:0 Repaired:0 Unmarked:0 Failed:0 NoBlock:1 Flagged:false}
}
