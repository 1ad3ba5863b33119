package gallery

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/mcpapp"
)

func TestEveryAppTypeVerifies(t *testing.T) {
	server, err := NewServer(nil)
	require.NoError(t, err)
	calls := map[string]any{
		"total_accounts": selection{Rows: []account{accountNumber(0), accountNumber(2)}},
		"price_plan":     quote{Company: "Maple Robotics", Email: "billing@example.com", Plan: "Team", Seats: 25},
	}
	for _, name := range schema.Names() {
		calls["show_"+strings.ReplaceAll(name, "-", "_")] = nil
	}
	findings, err := mcpapp.VerifyServer(t.Context(), server, &mcpapp.VerifyOptions{Calls: calls, Forbidden: companies})
	require.NoError(t, err)
	assert.Empty(t, findings)
}
