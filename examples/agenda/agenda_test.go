package agenda

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/appdata/schema"
	"github.com/appweft/appweft/mcpapp"
	"github.com/appweft/appweft/mcpguard/toollint"
	"github.com/appweft/appweft/upstream/upstreamtest"
)

const clientWorkspace = "Trailhead Outfitters" // where users are editors

func signedIn(t *testing.T) (*site, *user) {
	s := startSite(t, time.Hour)
	return s, s.connect(t, "demo", "")
}

func eachEra(t *testing.T, test func(*testing.T, *site, *user)) {
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			s := startSite(t, time.Hour)
			test(t, s, s.connect(t, "demo", version))
		})
	}
}

func TestStatus(t *testing.T) {
	s, demo := signedIn(t)
	stranger := s.connect(t, "", "")
	assert.JSONEq(t, `{"signed_in": false}`, stranger.json("auth_get_status", nil))
	assert.Contains(t, stranger.failure("workspace_list", nil), "Not signed in")
	assert.Zero(t, s.API.Stats().Requests)

	assert.JSONEq(t, `{"signed_in": true, "name": "demo", "plan": "team", "active_projects": 2}`, demo.json("auth_get_status", nil))
	assert.JSONEq(t, `{"signed_in": true, "name": "guest", "plan": "free", "active_projects": 0}`,
		s.connect(t, "guest", "").json("auth_get_status", nil))
}

func TestWorkspacesAreLeanAndNeedMembership(t *testing.T) {
	s, demo := signedIn(t)
	list := demo.json("workspace_list", nil)
	assert.Contains(t, list, clientWorkspace)
	assert.Less(t, len(list), 400)
	assert.Contains(t, s.connect(t, "guest", "").failure("workspace_list", nil), "member of no workspace")
}

func TestConnectionsAreForOwners(t *testing.T) {
	_, demo := signedIn(t)
	list := callFor[connectionList](demo, "connection_list", nil)
	assert.True(t, list.Authorized)
	assert.Len(t, list.Connections, 4)
	assert.NotContains(t, demo.json("connection_list", nil), "secret")
	assert.JSONEq(t, `{"authorized": true, "networks": {"instagram": "ok", "linkedin": "expiring", "mastodon": "ok", "threads": "expired"}}`,
		demo.json("connection_health_check", nil))
	for _, tool := range []string{"connection_list", "connection_health_check"} {
		assert.JSONEq(t, `{"authorized": false, "reason": "only an owner or admin may see connections"}`,
			demo.json(tool, args{"workspace": clientWorkspace}))
	}
}

func TestSnapshot(t *testing.T) {
	s, demo := signedIn(t)
	titles := func(arguments args) (titles []string) {
		for _, event := range callFor[schema.Calendar](demo, "calendar_get_snapshot", arguments).Events {
			assert.Equal(t, "scheduled", event.Status)
			titles = append(titles, event.Title)
		}
		return titles
	}
	assert.Len(t, titles(nil), 5)
	assert.Len(t, titles(args{"date_from": date(-30), "date_to": date(60)}), 6)
	assert.Equal(t, []string{"Our second shop opens"}, titles(args{"date_from": date(40)}))
	assert.Equal(t, []string{"How we price a fair cup"}, titles(args{"date_from": date(3), "date_to": date(3)}))
	assert.Equal(t, []string{"Boot fitting week begins"}, titles(args{"workspace": " trailhead outfitters"}))
	assert.Empty(t, titles(args{"date_to": date(1)}))

	foreign := callFor[workspaceList](s.connect(t, "other", ""), "workspace_list", nil).Workspaces[0].ID
	for want, arguments := range map[string]args{
		`date_from "03/04/2030" is not a date`:                  {"date_from": "03/04/2030"},
		`date_to "2030-02-30" is not a date`:                    {"date_to": "2030-02-30"},
		"reversed: date_to 2030-01-01 is before date_from 2030": {"date_from": "2030-01-02", "date_to": "2030-01-01"},
		`not a member of a workspace "` + foreign:               {"workspace": foreign},
	} {
		assert.Contains(t, demo.failure("calendar_get_snapshot", arguments), want)
	}
}

func TestScheduleHappensOnce(t *testing.T) {
	eachEra(t, func(t *testing.T, s *site, demo *user) {
		keyed := func(text string) args { return with(postAt(6, text), "idempotency_key", "k1") }
		assert.Contains(t, demo.failure("post_schedule", with(keyed("Hello"), "scheduled_at", "noon")), `scheduled_at "noon"`)

		// The API takes the post, and the answers to all three attempts are lost.
		s.API.Script(upstreamtest.Fault{Method: "POST", Times: 3, Status: http.StatusBadGateway, AfterHandling: true})
		assert.Contains(t, demo.failure("post_schedule", keyed("Hello")), "safe to try again")
		first := demo.json("post_schedule", keyed("Hello"))
		assert.JSONEq(t, first, demo.json("post_schedule", keyed("Hello")))
		assert.Contains(t, demo.failure("post_schedule", keyed("Goodbye")), "already used")
		assert.Len(t, demo.posts("scheduled"), 7)

		s.API.Script(upstreamtest.Fault{Method: "POST", Drop: true, AfterHandling: true})
		demo.json("post_schedule", postAt(8, "No key"))
		assert.Len(t, demo.posts("scheduled"), 8)
	})
}

func TestScheduleNamesWhatIsWrong(t *testing.T) {
	_, demo := signedIn(t)
	for want, arguments := range map[string]args{
		"is in the past":             postAt(-1, "Late"),
		"needs text":                 postAt(1, " "),
		"connection has expired":     with(postAt(1, "Hello"), "network", "threads"),
		`has no network "mastodon"`:  with(postAt(1, "Hello"), "workspace", clientWorkspace),
		"not a time with an offset,": with(postAt(1, "Hello"), "scheduled_at", date(1)+"T09:00:00"),
	} {
		assert.Contains(t, demo.failure("post_schedule", arguments), want)
	}
	assert.Len(t, demo.posts("scheduled"), 6)
}

func TestPublishAsksFirst(t *testing.T) {
	eachEra(t, func(t *testing.T, s *site, demo *user) {
		draft := demo.posts("draft")[0]
		publish := args{"id": draft.ID, "idempotency_key": "k1"}
		demo.answers <- "decline"
		assert.Contains(t, demo.failure("post_publish_now", publish), "did not confirm")
		assert.Contains(t, <-demo.questions, draft.Text)

		other := s.connect(t, "other", "")
		other.answers <- "accept"
		assert.Contains(t, other.failure("post_publish_now", publish), "has no post")
		assert.NotContains(t, <-other.questions, draft.Text)
		assert.Len(t, demo.posts("draft"), 1)

		demo.answers <- "accept"
		first := demo.json("post_publish_now", publish)
		assert.JSONEq(t, first, demo.json("post_publish_now", publish))
		assert.Len(t, demo.questions, 1, "a replay does not ask again")
		assert.Equal(t, "published", callFor[schema.DetailCard](demo, "post_get", args{"id": draft.ID}).Status)

		demo.answers <- "accept"
		assert.Contains(t, demo.failure("post_publish_now", args{"id": draft.ID}), "already published")
	})
}

func TestSyncPreviewsAndThenApplies(t *testing.T) {
	eachEra(t, func(t *testing.T, s *site, demo *user) {
		before := demo.posts("scheduled")
		again := func(p post, text string) args {
			return args{"network": p.Network, "text": text, "scheduled_at": p.ScheduledAt.In(time.FixedZone("", 3600))}
		}
		wanted := args{"date_to": date(10), "posts": []args{again(before[0], before[0].Text), again(before[1], "Reworded"), postAt(8, "New")}}
		preview := callFor[changes](demo, "calendar_preview_sync", wanted)
		assert.Equal(t, []int{1, 1, 1, 1}, []int{len(preview.Create), len(preview.Update), len(preview.Cancel), preview.Unchanged})
		assert.Equal(t, before, demo.posts("scheduled"))

		apply := args{"preview_id": preview.PreviewID}
		other := s.connect(t, "other", "")
		other.answers <- "accept"
		assert.Contains(t, other.failure("calendar_apply_sync", apply), "has no preview")
		assert.Contains(t, demo.failure("calendar_apply_sync", apply), "did not confirm")
		assert.Contains(t, <-demo.questions, fmt.Sprintf("Cancel %q", before[2].Text))
		assert.Equal(t, before, demo.posts("scheduled"))

		demo.answers <- "accept"
		demo.json("calendar_apply_sync", apply)
		var texts []string
		for _, p := range demo.posts("scheduled") {
			texts = append(texts, p.Text)
		}
		assert.Equal(t, []string{before[0].Text, "Reworded", "New", before[3].Text, before[4].Text, before[5].Text}, texts)

		demo.answers <- "accept"
		assert.Contains(t, demo.failure("calendar_apply_sync", apply), "preview it again")
		assert.Equal(t, 3, callFor[changes](demo, "calendar_preview_sync", wanted).Unchanged)
	})
}

func TestSyncRefusesBadAndStalePreviews(t *testing.T) {
	_, demo := signedIn(t)
	for want, posts := range map[string][]args{
		"post 2 has the network and time": {postAt(1, "One"), postAt(1, "Two")},
		"post 1 is outside the range":     {postAt(31, "Late")},
		"post 1: a post needs text":       {postAt(1, "")},
		`post 1: scheduled_at "soon"`:     {with(postAt(1, "One"), "scheduled_at", "soon")},
	} {
		assert.Contains(t, demo.failure("calendar_preview_sync", args{"posts": posts}), want)
	}
	preview := callFor[changes](demo, "calendar_preview_sync", args{"posts": []args{}})
	demo.json("post_schedule", postAt(1, "Meanwhile"))
	demo.answers <- "accept"
	assert.Contains(t, demo.failure("calendar_apply_sync", args{"preview_id": preview.PreviewID}), "preview it again")
	assert.Len(t, demo.posts("scheduled"), 7)
}

func TestListsReadEveryPage(t *testing.T) {
	_, demo := signedIn(t)
	var posts []args
	for i := range 250 {
		posts = append(posts, postAt(100+i, fmt.Sprint("Post ", i)))
	}
	preview := callFor[changes](demo, "calendar_preview_sync", args{"date_from": date(100), "date_to": date(400), "posts": posts})
	demo.answers <- "accept"
	demo.json("calendar_apply_sync", args{"preview_id": preview.PreviewID})
	assert.Len(t, demo.posts("scheduled"), 256)
	assert.Contains(t, textOf(demo.call("calendar_get_snapshot", args{"date_to": date(400)})), `"Post 249"`)
	assert.Contains(t, demo.json("workspace_get_overview", nil), `{"drafts":1,"networks":4,"published":3,"scheduled":256}`)
}

func TestOutageIsExplainedAndReported(t *testing.T) {
	s, demo := signedIn(t)
	demo.json("workspace_list", nil)
	s.API.RevokeAccessTokens()
	demo.json("workspace_list", nil)
	assert.Contains(t, demo.json("health_check", nil), `"status":"healthy"`)

	s.API.Script(upstreamtest.Fault{Status: http.StatusServiceUnavailable, Times: upstreamtest.Forever})
	for range 3 {
		text := demo.failure("workspace_list", nil)
		assert.Contains(t, text, "do not make up its data")
		assert.NotContains(t, text, "127.0.0.1")
	}
	assert.Equal(t, 5, s.API.Stats().Faults, "the breaker has opened")
	assert.Contains(t, demo.json("health_check", nil), `"scheduling_api":"degraded"`)
}

func TestRulesAndPrompt(t *testing.T) {
	_, demo := signedIn(t)
	read, err := demo.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: rulesURI})
	require.NoError(t, err)
	assert.Equal(t, &mcp.ResourceContents{URI: rulesURI, MIMEType: "text/markdown", Text: rules}, read.Contents[0])
	prompt, err := demo.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "setup"})
	require.NoError(t, err)
	assert.Contains(t, prompt.Messages[0].Content.(*mcp.TextContent).Text, rulesURI)
}

func TestToolsAndViewsPassTheirChecks(t *testing.T) {
	_, demo := signedIn(t)
	listed, err := demo.ListTools(t.Context(), nil)
	require.NoError(t, err)
	assert.Len(t, listed.Tools, 14)
	lint, err := toollint.Check(listed.Tools, nil)
	require.NoError(t, err)
	assert.Empty(t, lint)

	findings, err := mcpapp.Verify(t.Context(), demo.ClientSession, &mcpapp.VerifyOptions{
		Forbidden: []string{"Harbor Coffee"},
		Calls: args{
			"calendar_get_snapshot": nil, "workspace_get_overview": nil, "post_list": nil, "post_compose": nil,
			"post_get": args{"id": demo.posts("draft")[0].ID},
		},
	})
	require.NoError(t, err)
	assert.Empty(t, findings)
}
