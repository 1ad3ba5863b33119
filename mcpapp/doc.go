// Package mcpapp gives the tools of a go-sdk server interactive views, which
// any MCP Apps host can show. Use it when a table, a chart, a calendar or a
// form serves the user better than text. It needs no JavaScript toolchain.
//
// [New] prepares a server, and [Apps.AddTool] is [mcp.AddTool] with a view. A tool
// that returns one of the app types of [schema], such as [schema.DataGrid],
// gets the finished view of that type; any other tool brings its own HTML in a
// [View]. [Apps.AddAppOnlyTool] adds a tool for views to call.
//
// A DESIGN.md restyles every view: see [Options.DesignFile] and [CompileTheme].
// [Verify] checks the apps of any server.
package mcpapp
