// Command parser is the smallest use of appweft: it reads one damaged reply.
package main

import (
	"fmt"

	"github.com/appweft/appweft/appdata"
)

func main() {
	res, err := appdata.Parse(`Two are open.<!--APP_DATA:{open: 2, 'late': None,}:END_APP_DATA-->`)
	fmt.Println(res.Text, string(res.Data), res.Outcome, err)
}
