package idempotency_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/mcpguard/idempotency"
	"github.com/appweft/appweft/mcpguard/idempotency/idempotencytest"
)

func TestMemoryStore(t *testing.T) {
	idempotencytest.TestStore(t, func(t *testing.T) idempotency.Store {
		store, err := idempotency.NewMemoryStore(nil)
		require.NoError(t, err)
		return store
	})
	idempotencytest.TestQuota(t, func(t *testing.T, maxBytes int) idempotency.Store {
		store, err := idempotency.NewMemoryStore(&idempotency.MemoryOptions{MaxPrincipalBytes: maxBytes})
		require.NoError(t, err)
		return store
	})
}

func TestFullStoreRefusesAndForgetsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, err := idempotency.NewMemoryStore(&idempotency.MemoryOptions{MaxBytes: 8000})
		require.NoError(t, err)
		fill := func(principal string) int {
			for n := 0; ; n++ {
				key := idempotency.Key{Principal: principal, Name: fmt.Sprint(n)}
				if _, err := store.Claim(t.Context(), key, []byte("claim"), time.Hour); err != nil {
					require.ErrorIs(t, err, idempotency.ErrFull)
					return n
				}
			}
		}
		share := fill("a")
		assert.Equal(t, share, fill("b"), "one principal leaves room for the next")
		assert.Less(t, fill("c")+fill("d")+fill("e"), 3*share)
		first, _ := store.Get(t.Context(), idempotency.Key{Principal: "a", Name: "0"})
		assert.Equal(t, "claim", string(first))
		time.Sleep(time.Hour)
		assert.Equal(t, share, fill("f"))
	})
}

func Example() {
	store, _ := idempotency.NewMemoryStore(&idempotency.MemoryOptions{MaxBytes: 1 << 30})
	ctx, key := context.Background(), idempotency.Key{Principal: "editor", Name: "order-17"}

	for _, claim := range []string{"attempt 1", "attempt 2"} {
		if existing, _ := store.Claim(ctx, key, []byte(claim), time.Hour); existing != nil {
			fmt.Printf("%s finds %q\n", claim, existing)
			continue
		}
		fmt.Println(claim, "writes")
		_ = store.Complete(ctx, key, []byte(claim), []byte("created"))
	}
	// Output:
	// attempt 1 writes
	// attempt 2 finds "created"
}
