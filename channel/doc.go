// Package channel defines the sidebar entries of a chat host. A channel is a
// specialist prompt, a set of apps and the MCP tools behind them, written as one
// JSON or YAML manifest or as one [Channel] value.
//
// [Load] and [New] check channels and return a [Registry], from which a host
// takes its sidebar and, for each app, the view, schema, opening question and
// system prompt. [Lint] reports every mistake at once, with its position.
//
// Package [github.com/appweft/appweft/channel/routing] holds the fixtures that
// test which tool a channel's prompt makes a model choose.
package channel
