package retry_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/appweft/appweft/retry"
)

func Example() {
	ctx := context.Background()
	r, err := retry.New(&retry.Options{BaseDelay: time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	attempts := 0
	err = r.Do(ctx, func(context.Context) error {
		if attempts++; attempts < 3 {
			return errors.New("busy")
		}
		return nil
	})
	fmt.Println(attempts, err)
	// Output: 3 <nil>
}

func ExamplePermanent() {
	r, _ := retry.New(nil)
	_, err := r.Call(context.Background(), func(context.Context) (string, error) {
		fmt.Println("attempt")
		return "", retry.Permanent(errors.New("no such order"))
	})
	fmt.Println(err)
	// Output:
	// attempt
	// no such order
}

func ExampleRetrier_Stream() {
	ctx := context.Background()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "a long report")
	}))
	defer server.Close()
	req, _ := http.NewRequest(http.MethodGet, server.URL, nil)

	r, _ := retry.New(&retry.Options{AttemptTimeout: 10 * time.Second})
	resp, release, err := r.Stream(ctx, func(ctx context.Context) (*http.Response, error) {
		return http.DefaultClient.Do(req.WithContext(ctx))
	})
	defer release()
	if err != nil {
		fmt.Println(err)
		return
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body) // may take longer than AttemptTimeout

	fmt.Println(string(body), err)
	// Output: a long report <nil>
}
