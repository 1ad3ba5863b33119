package audit_test

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/appweft/appweft/mcpguard/audit"
)

func Example() {
	dir, _ := os.MkdirTemp("", "audit")
	defer os.RemoveAll(dir)
	path, key := filepath.Join(dir, "audit.jsonl"), []byte("from your secret store, 16+ bytes")

	trail, err := audit.Open(path, key, &audit.Options{Redact: []string{"date_of_birth"}})
	if err != nil {
		log.Print(err)
		return
	}
	defer trail.Close()
	for _, tool := range []string{"post_schedule", "post_delete"} {
		if err := trail.Append(audit.Record{Principal: "editor", Tool: tool, Outcome: "ok"}); err != nil {
			log.Print(err)
		}
	}

	data, _ := os.ReadFile(path)
	data = bytes.Replace(data, []byte("post_delete"), []byte("post_update"), 1)
	report, _ := audit.Verify(bytes.NewReader(data), key, trail.Head())
	for _, f := range report.Findings {
		fmt.Println(f.Line, f.Rule)
	}
	// Output: 2 edited
}
