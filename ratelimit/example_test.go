package ratelimit_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/appweft/appweft/ratelimit"
)

func Example() {
	ctx := context.Background()
	limiter, err := ratelimit.New(ratelimit.Limit{Count: 2, Per: time.Hour}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for range 3 {
		err := limiter.Allow(ctx, "acme")
		if limited, ok := errors.AsType[*ratelimit.LimitError](err); ok {
			fmt.Println("try again in", limited.RetryAfter().Round(time.Minute))
		} else if err == nil {
			fmt.Println("allowed")
		}
	}
	// Output:
	// allowed
	// allowed
	// try again in 30m0s
}

func ExampleLimiter_Wait() {
	ctx := context.Background()
	limiter, _ := ratelimit.New(ratelimit.Limit{Count: 100, Burst: 1}, nil)
	for page := range 3 {
		if err := limiter.Wait(ctx, "crm.example.com"); err != nil {
			log.Fatal(err)
		}
		fmt.Println("fetch page", page)
	}
	// Output:
	// fetch page 0
	// fetch page 1
	// fetch page 2
}
