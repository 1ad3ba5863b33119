// Package e2e tests appweft with outside programs: Chromium, the official MCP
// conformance suite, the Inspector and the official MCP Apps packages.
//
// Run "npm ci" here first, with Node 26 or later. A test whose program is
// missing skips, unless APPWEFT_NO_SKIP is set.
package e2e
