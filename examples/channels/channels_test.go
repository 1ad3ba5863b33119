package channels

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/channel/routing"
)

func TestChannelsAndFixturesAreClean(t *testing.T) {
	registry, err := channel.Load(FS, nil)
	require.NoError(t, err)
	assert.Empty(t, registry.Warnings())

	suites, err := routing.Load(FS)
	require.NoError(t, err)
	reports := routing.Check(suites, registry.Channels())
	require.Len(t, reports, 2)
	for _, report := range reports {
		assert.Empty(t, report.Findings)
		assert.NotContains(t, report.Coverage, "other")
	}
}
