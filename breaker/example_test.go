package breaker_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"

	"github.com/appweft/appweft/breaker"
)

func Example() {
	ctx := context.Background()
	b, err := breaker.New(&breaker.Options{MaxFailures: 2})
	if err != nil {
		log.Fatal(err)
	}
	for range 3 {
		err := b.Do(ctx, func(context.Context) error {
			return errors.New("service is down")
		})
		fmt.Println("refused:", errors.Is(err, breaker.ErrOpen))
	}
	// Output:
	// refused: false
	// refused: false
	// refused: true
}

func ExampleBreaker_Call() {
	b, _ := breaker.New(nil)
	count, err := b.Call(context.Background(), func(context.Context) (int, error) {
		return 42, nil
	})
	fmt.Println(count, err)
	// Output: 42 <nil>
}

func ExampleBreaker_Allow() {
	ctx := context.Background()
	b, _ := breaker.New(&breaker.Options{MaxFailures: 1})
	send := func() (status int) { return http.StatusBadGateway }

	permit, err := b.Allow(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer permit.Done(breaker.Failure) // counts only if send panics
	switch status := send(); {
	case errors.Is(ctx.Err(), context.Canceled):
		permit.Done(breaker.Ignored)
	case status >= 500:
		permit.Done(breaker.Failure)
	default:
		permit.Done(breaker.Success)
	}

	fmt.Println(b.State())
	// Output: open
}

func ExampleSet() {
	hosts, err := breaker.NewSet(nil)
	if err != nil {
		log.Fatal(err)
	}
	hosts.Get("billing.example.com").Open()
	hosts.Get("crm.example.com")
	for _, s := range hosts.Snapshots() {
		fmt.Println(s.Name, s.State)
	}
	// Output:
	// billing.example.com open
	// crm.example.com closed
}
