package sqlitestore_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"golang.org/x/oauth2"

	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/store/sqlitestore"
)

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)

	for _, title := range []string{"Monday", "Tuesday"} { // two runs of a program
		db, err := sqlitestore.Open(ctx, filepath.Join(dir, "state.db"), nil)
		if err != nil {
			fmt.Println(err)
			return
		}
		threads, _ := thread.New(db.Threads(), nil) // or host.Options{Store: db.Threads()}

		_, err = threads.Create(ctx, thread.Thread{Principal: "sales", Channel: "crm", Title: title})
		all, _ := threads.List(ctx, "sales", thread.Filter{})
		fmt.Println(title, len(all), err)
		threads.Close()
		db.Close()
	}
	// Output:
	// Monday 1 <nil>
	// Tuesday 2 <nil>
}

func signIn(ctx context.Context, tokens oauth.Store) {
	source, err := oauth.New(oauth.Config{
		Origins: []string{"https://api.example.com"}, TokenURL: "https://auth.example.com/token",
		ClientID: "client", Grant: oauth.SharedAccount,
	}, &oauth.Options{Store: tokens})
	if err == nil {
		err = source.SetToken(ctx, &oauth2.Token{RefreshToken: "secret"})
		source.Close()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleTokenStore_Rotate() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	db, _ := sqlitestore.Open(ctx, filepath.Join(dir, "state.db"), nil)
	defer db.Close()

	// A real program reads its keys from where it keeps secrets.
	oldKey, newKey := make([]byte, 32), make([]byte, 32)
	rand.Read(oldKey)
	rand.Read(newKey)
	before, _ := db.OAuth(oldKey)
	signIn(ctx, before)

	tokens, err := db.OAuth(newKey, oldKey)
	if err != nil {
		fmt.Println(err)
		return
	}
	rotated, err := tokens.Rotate(ctx)
	fmt.Println(rotated, err)
	// Output: 1 <nil>
}
