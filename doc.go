// Package appweft is a set of small packages for MCP servers and chat hosts
// with visual apps. It has no API of its own: import the packages you need.
//
//   - appdata and appdata/schema turn a model's reply into validated data.
//   - breaker, retry, session, oauth and ratelimit keep a server alive over a
//     flaky API, and upstream composes them as one HTTP client.
//   - intake and channel describe what a host offers.
//   - mcpguard and mcpapp add production guards and views to a go-sdk server.
//   - host and host/web run conversations that drive those views.
//   - store and telemetry connect all of these to SQLite, Redis and
//     OpenTelemetry.
package appweft
