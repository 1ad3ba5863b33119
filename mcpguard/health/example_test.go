package health_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/appweft/appweft/mcpguard/health"
)

func Example() {
	checker, err := health.New(&health.Options{Checks: []health.Check{
		{Name: "database", Critical: true, Run: func(context.Context) error { return nil }},
		{Name: "mail", Run: func(context.Context) error { return errors.New("connection refused") }},
	}})
	if err != nil {
		log.Fatal(err)
	}
	report := checker.Report(context.Background())
	fmt.Println(report.Status, report.Checks)
	// Output: degraded map[database:healthy mail:degraded]
}
