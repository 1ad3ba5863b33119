package session_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/appweft/appweft/session"
)

func Example() {
	store, err := session.New(&session.Options[string]{
		MaxSessions: 2,
		OnEvict: func(e session.Eviction[string]) {
			fmt.Println("release", e.Value, "-", e.Reason)
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	for _, id := range []string{"a", "b", "c"} {
		if err := store.Put(id, "cart "+id); err != nil {
			fmt.Println(err)
		}
	}
	fmt.Println(store.Get("c"))
	store.Delete("b")
	// Output:
	// release cart a - capacity
	// cart c true
	// release cart b - deleted
	// release cart c - closed
}

func ExampleStore_Pin() {
	store, _ := session.New(&session.Options[string]{MaxSessions: 1})
	defer store.Close()
	_ = store.Put("a", "cart a")

	cart, release, ok := store.Pin("a")
	defer release()
	fmt.Println(cart, ok)

	err := store.Put("b", "cart b")
	fmt.Println(errors.Is(err, session.ErrFull))
	// Output:
	// cart a true
	// true
}

func ExampleStore_Reserve() {
	store, _ := session.New(&session.Options[string]{MaxPerPrincipal: 5, FairShare: true})
	defer store.Close()

	place, err := store.Reserve("acme")
	if err != nil {
		fmt.Println(err) // refuse the client before doing any work for it
		return
	}
	defer place.Release()
	if err := place.Commit("a", "cart a"); err != nil {
		fmt.Println(err)
	}

	_, mine := store.GetFor("acme", "a")
	_, theirs := store.GetFor("globex", "a")
	fmt.Println(mine, theirs)
	// Output: true false
}

func ExampleStore_GetOrCreate() {
	ctx := context.Background()
	store, _ := session.New[string](nil)
	defer store.Close()

	for range 2 {
		cart, err := store.GetOrCreate(ctx, "a", func(context.Context) (string, error) {
			fmt.Println("loading")
			return "cart a", nil
		})
		fmt.Println(cart, err)
	}
	// Output:
	// loading
	// cart a <nil>
	// cart a <nil>
}
