package main

import "github.com/spf13/cobra"

func commands() []*cobra.Command {
	return []*cobra.Command{
		// Each command lives in the file of its name.
		auditCommand(),
		parseCommand(),
		lintCommand(),
		newCommand(),
		promptCommand(),
		fixturesCommand(),
		checkCommand(),
		healthCommand(),
		evalCommand(),
	}
}
