// Command parse streams a few damaged replies, as a model would send them, and
// shows the text, the data and the repairs.
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/appweft/appweft/appdata/schema"
)

var replies = []struct{ fault, text string }{
	{"Python for JSON", `One lead is new.<!--APP_DATA:{'data': [{'name': 'Acme', 'won': False},], 'meta': {}}:END_APP_DATA-->`},
	{"a fence, a comment and a mangled marker", "Here it is.\n```html\n<!-- app_data: {data: [{zip: 02134}], meta: {} /* all */} -->\n```"},
	{"inner quotes and a Windows path", `Found it.<!--APP_DATA:{"data":[{"name":"The "Q3" plan","path":"C:\new\plan"}],"meta":{}}:END_APP_DATA-->`},
	{"cut off in a number", `Two deals.<!--APP_DATA:{"data":[{"name":"Acme","value":4200},{"name":"Birch","value":12`},
	{"the wrong shape", `Your contacts.<!--APP_DATA:{"contacts":[{"name":"Acme"}],"meta":{}}:END_APP_DATA-->`},
}

func main() {
	if err := run(os.Stdout, 10*time.Millisecond); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, pause time.Duration) error {
	grid, err := schema.Builtin("data-grid")
	if err != nil {
		return err
	}
	for _, reply := range replies {
		fmt.Fprintf(out, "# %s\nreply    %s\ntext     ", reply.fault, oneLine(reply.text))

		stream := grid.Parser().NewStream()
		for chunk := range slices.Chunk([]byte(reply.text), 4) {
			fmt.Fprint(out, oneLine(stream.Feed(string(chunk))))
			time.Sleep(pause)
		}
		rest, res, err := stream.Close()
		res, err = grid.Check(res, err)

		fmt.Fprintf(out, "%s\noutcome  %s\n", oneLine(rest), res.Outcome)
		if res.Data != nil {
			fmt.Fprintf(out, "data     %s\n", res.Data)
		}
		if res.Repairs != nil {
			fmt.Fprintf(out, "repairs  %v\n", res.Repairs)
		}
		if err != nil {
			fmt.Fprintf(out, "error    %v\n", err)
		}
		fmt.Fprintln(out)
	}
	return nil
}

func oneLine(text string) string { return strings.ReplaceAll(text, "\n", "⏎") }
