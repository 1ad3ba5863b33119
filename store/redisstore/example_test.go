package redisstore_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"time"

	"github.com/redis/rueidis"

	"github.com/appweft/appweft/host"
	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/mcpguard"
	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/ratelimit"
	"github.com/appweft/appweft/store/redisstore"
	"github.com/appweft/appweft/upstream"
)

// Every instance of a fleet gives its packages the same stores.
func Example() {
	ctx := context.Background()
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{os.Getenv("REDIS_ADDR")}})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer client.Close()
	store, err := redisstore.New(ctx, client, &redisstore.Options{Instances: 4})
	if err != nil {
		fmt.Println(err)
		return
	}
	key, _ := base64.StdEncoding.DecodeString(os.Getenv("TOKEN_KEY")) // openssl rand -base64 32
	tokens, err := store.OAuth(key)
	if err != nil {
		fmt.Println(err)
		return
	}

	callers, _ := ratelimit.New(ratelimit.Limit{Count: 2, Per: time.Hour}, &ratelimit.Options{Name: "callers", Store: store.Limits()})
	forServer := &mcpguard.Options{Store: store.Idempotency(), Limiter: callers}
	forHost := &host.Options{Store: store.Threads(), Threads: &thread.Options{LimitStore: store.Limits()}}
	forAPI := &upstream.Options{
		OAuthOptions: &oauth.Options{Store: tokens},
		Limit:        ratelimit.Limit{Count: 100},
		LimitOptions: &ratelimit.Options{Name: "crm", Store: store.Limits()},
	}
	_, _, _ = forServer, forHost, forAPI

	fmt.Println(callers.Allow(ctx, "sales") == nil)
}
