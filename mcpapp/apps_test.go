package mcpapp_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/internal/wire"
	"github.com/appweft/appweft/mcpapp"
)

func radiusDesign(px int) []byte { return fmt.Appendf(nil, "---\nrounded: {md: %dpx}\n---\n", px) }

func radiusTheme(t *testing.T, px int) *mcpapp.Theme {
	t.Helper()
	theme, err := mcpapp.CompileTheme(radiusDesign(px))
	require.NoError(t, err)
	return theme
}

func ordersServer(t *testing.T, opts *mcpapp.Options) (*mcp.Server, *mcpapp.Apps) {
	t.Helper()
	server := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	apps, err := mcpapp.New(server, opts)
	require.NoError(t, err)
	require.NoError(t, apps.AddTool(&mcp.Tool{Name: "orders"}, listOrders, nil))
	return server, apps
}

// readView uses a new session, which has nothing cached.
func readView(t *testing.T, server *mcp.Server, uri string) string {
	t.Helper()
	read, err := connect(t, server).ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return "error: " + err.Error()
	}
	return read.Contents[0].Text
}

func TestViewIsDeclaredOnListAndRead(t *testing.T) {
	server, apps := ordersServer(t, nil)
	require.NoError(t, apps.AddTool(&mcp.Tool{Name: "map"}, listOrders, &mcpapp.ToolOptions{View: mcpapp.View{
		CSP:         mcpapp.CSP{ConnectDomains: []string{"https://*.example.com"}},
		Permissions: mcpapp.Permissions{Geolocation: true}, PrefersBorder: new(false),
	}}))
	session := connect(t, server)
	tools := listed(t, session)
	uri := tools["map"].ResourceURI
	assert.NotEqual(t, tools["orders"].ResourceURI, uri, "the same page under another policy")

	want := map[string]any{
		"csp":         map[string]any{"connectDomains": []any{"https://*.example.com"}},
		"permissions": map[string]any{"geolocation": map[string]any{}}, "prefersBorder": false,
	}
	read, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
	require.NoError(t, err)
	assert.Equal(t, wire.MIMEType, read.Contents[0].MIMEType)
	assert.Equal(t, want, read.Contents[0].Meta["ui"])
	declared := map[string]any{}
	for resource, err := range session.Resources(t.Context(), nil) {
		require.NoError(t, err)
		declared[resource.URI] = resource.Meta["ui"]
	}
	assert.Equal(t, want, declared[uri])
}

func TestOldURIsKeepTheirContentWithinABound(t *testing.T) {
	server, apps := ordersServer(t, &mcpapp.Options{MaxOldViews: 2})
	session := connect(t, server)
	var uris []string
	for _, px := range []int{101, 102, 103, 102, 104} {
		require.NoError(t, apps.SetTheme(radiusTheme(t, px)))
		uris = append(uris, listed(t, session)["orders"].ResourceURI)
	}
	assert.Equal(t, uris[1], uris[3])
	assert.Contains(t, readView(t, server, uris[0]), "not found")
	assert.Contains(t, readView(t, server, uris[1]), "--border-radius-md:102px")
	assert.Contains(t, readView(t, server, uris[2]), "--border-radius-md:103px")

	resources, err := session.ListResources(t.Context(), nil)
	require.NoError(t, err)
	require.Len(t, resources.Resources, 1)
	assert.Equal(t, uris[4], resources.Resources[0].URI)

	twin, _ := ordersServer(t, &mcpapp.Options{Theme: radiusTheme(t, 104)})
	assert.Equal(t, uris[4], listed(t, connect(t, twin))["orders"].ResourceURI, "replicas agree")
}

func TestThemeChangeNotifiesAndRevivesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, apps := ordersServer(t, nil)
		require.NoError(t, apps.AddTool(&mcp.Tool{Name: "withdrawn"}, listOrders, nil))
		server.RemoveTools("withdrawn")
		time.Sleep(time.Second)
		changes := make(chan bool, 10)
		session, err := dial(server, &mcp.ClientOptions{
			ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changes <- true },
		})
		require.NoError(t, err)
		defer session.Close()
		synctest.Wait()

		for range 2 {
			require.NoError(t, apps.SetTheme(radiusTheme(t, 1)))
			time.Sleep(time.Second)
			assert.Len(t, changes, 1)
		}
		assert.Len(t, listed(t, session), 1)
	})
}

func TestDesignFileIsFollowed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "DESIGN.md")
	_, err := mcpapp.New(mcp.NewServer(&mcp.Implementation{}, nil), &mcpapp.Options{DesignFile: path})
	require.ErrorIs(t, err, os.ErrNotExist)

	require.NoError(t, os.WriteFile(path, radiusDesign(101), 0o600))
	events := make(chan mcpapp.DesignEvent, 10)
	server, _ := ordersServer(t, &mcpapp.Options{DesignFile: path, OnDesign: func(_ context.Context, e mcpapp.DesignEvent) { events <- e }})
	session := connect(t, server)
	shows := func(want string, failed bool) {
		t.Helper()
		for range 2 {
			assert.Contains(t, readView(t, server, listed(t, session)["orders"].ResourceURI), want)
		}
		require.Len(t, events, 1)
		assert.Equal(t, failed, (<-events).Err != nil)
	}
	shows("101px", false)
	require.NoError(t, os.WriteFile(path, radiusDesign(102), 0o600))
	shows("102px", false)
	require.NoError(t, os.WriteFile(path, []byte("---\nrounded: [\n---\n"), 0o600))
	shows("102px", true)
	require.NoError(t, os.Remove(path))
	shows("102px", true)

	require.NoError(t, os.WriteFile(path, radiusDesign(103), 0o600))
	call(t, server, "orders", nil)
	assert.Len(t, events, 1, "a launch notices the change")
	shows("103px", false)
}

func TestListedURIsResolveWhileThemesChange(t *testing.T) {
	server, apps := ordersServer(t, &mcpapp.Options{MaxOldViews: 100})
	session := connect(t, server)
	var wg sync.WaitGroup
	defer wg.Wait()
	for px := range 20 {
		theme := radiusTheme(t, px)
		wg.Go(func() { assert.NoError(t, apps.SetTheme(theme)) })
		tools := listed(t, session)
		assert.Len(t, tools, 1)
		assert.Contains(t, readView(t, server, tools["orders"].ResourceURI), "<!doctype html>")
	}
}
