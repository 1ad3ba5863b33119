package oauthtest_test

import (
	"testing"

	"github.com/appweft/appweft/oauth"
	"github.com/appweft/appweft/oauth/oauthtest"
)

func TestMemoryStore(t *testing.T) {
	oauthtest.TestStore(t, func(*testing.T) oauth.Store { return oauth.NewMemoryStore() })
}
