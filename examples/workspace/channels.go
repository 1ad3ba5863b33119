package main

import (
	"github.com/appweft/appweft/channel"
	"github.com/appweft/appweft/intake"
)

// appChannels are for the servers that bring their own views. Each app names a
// launch tool, so it opens with no model.
func appChannels() []channel.Channel {
	post := launch("post-detail", "Post", "📝", "post_get")
	post.Intake = &intake.Intake{Question: "Which post? Provide its ID."}
	return []channel.Channel{{
		ID: "agenda", Name: "Agenda", Icon: "🗓️", Category: "Marketing", Description: "Schedule and publish social posts",
		SystemPrompt: "You help a team schedule its social media posts. Preview a sync before you apply it, and give each write a new idempotency key.",
		Servers:      []string{"agenda"},
		DefaultApp:   "calendar",
		Apps: []channel.App{
			launch("calendar", "Calendar", "🗓️", "calendar_get_snapshot"),
			launch("overview", "Overview", "📊", "workspace_get_overview"),
			launch("posts", "Posts", "📋", "post_list"),
			post,
			launch("compose", "Compose", "✍️", "post_compose"),
		},
	}, {
		ID: "triage", Name: "Signal triage", Icon: "📡", Category: "Marketing", Description: "Keep or drop signals, then draft a briefing",
		SystemPrompt: "You help an account team brief a customer. Write a briefing only from the signals that the user kept, and say which focus areas have none.",
		Servers:      []string{"triage"},
		DefaultApp:   "board",
		Apps:         []channel.App{launch("board", "Board", "📡", "get_signals")},
	}, {
		ID: "gallery", Name: "Gallery", Icon: "🖼️", Category: "Reference", Description: "Each built-in view, with sample data",
		SystemPrompt: "You show the user the built-in views. Their data is made up.",
		Servers:      []string{"gallery"},
		DefaultApp:   "dashboard",
		Apps: []channel.App{
			launch("dashboard", "Dashboard", "📊", "show_dashboard"),
			launch("data-grid", "Grid", "📋", "show_data_grid"),
			launch("detail-card", "Card", "👤", "show_detail_card"),
			launch("analytics", "Analytics", "📈", "show_analytics"),
			launch("calendar", "Calendar", "🗓️", "show_calendar"),
			launch("timeline", "Timeline", "🕒", "show_timeline"),
			launch("pipeline", "Pipeline", "🤝", "show_pipeline"),
			launch("workflow", "Workflow", "🧩", "show_workflow"),
			launch("form", "Form", "✍️", "show_form"),
		},
	}}
}

func launch(id, name, icon, tool string) channel.App {
	return channel.App{ID: id, Name: name, Icon: icon, Tool: &channel.ToolCall{Name: tool}}
}
