package main

// suites declare the rows, each in the file of its name.
var suites = []func(*bench){
	// In the order of the package map.
	schemaRows,
	appdataRows,
	breakerRows,
	retryRows,
	sessionRows,
	ratelimitRows,
	oauthRows,
	upstreamRows,
	mcpguardRows,
	mcpappRows,
	hostRows,
	webRows,
	channelRows,
	tokenRows,
	commandRows,
	sqliteRows,
	redisRows,
	telemetryRows,
}
