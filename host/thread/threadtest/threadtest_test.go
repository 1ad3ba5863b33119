package threadtest_test

import (
	"testing"

	"github.com/appweft/appweft/host/thread"
	"github.com/appweft/appweft/host/thread/threadtest"
)

func TestMemoryStore(t *testing.T) {
	threadtest.TestStore(t, func(*testing.T) thread.Store { return thread.NewMemoryStore() })
}
