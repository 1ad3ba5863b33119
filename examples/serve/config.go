package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/netip"
	"strconv"
	"strings"
)

const usage = `Usage: serve agenda|gallery|triage [flags]

Serves an example MCP server over stdio, or over HTTP at /mcp with a health
check at /healthz. A flag wins over its variable. These have no flag:

  MCP_BEARER_TOKEN   the token that HTTP callers must send, of 16 characters or
                     more; required to listen beyond this machine
  APPWEFT_AUDIT_KEY  the key of the audit log, of 16 characters or more
  TRIAGE_DIR         triage's folder; by default in your configuration folder

`

const minTokenLength = 16

type config struct {
	example, transport, host, port, user string
	auditFile, auditKey, token           string
	triageDir                            string
}

// readConfig returns [flag.ErrHelp] once it has written the usage to help.
func readConfig(args []string, getenv func(string) string, help io.Writer) (*config, error) {
	env := func(name, otherwise string) string { return cmp.Or(strings.TrimSpace(getenv(name)), otherwise) }
	c := &config{token: env("MCP_BEARER_TOKEN", ""), auditKey: getenv("APPWEFT_AUDIT_KEY"), triageDir: getenv("TRIAGE_DIR")}

	flags := flag.NewFlagSet("serve", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&c.transport, "transport", env("MCP_TRANSPORT", "stdio"), "stdio or http (MCP_TRANSPORT)")
	flags.StringVar(&c.host, "host", env("MCP_HTTP_HOST", "127.0.0.1"), "the address to listen on (MCP_HTTP_HOST)")
	flags.StringVar(&c.port, "port", env("MCP_HTTP_PORT", "8080"), "the port to listen on; 0 picks a free one (MCP_HTTP_PORT)")
	flags.StringVar(&c.user, "user", env("MCP_USER", "demo"), `who the caller is; -user="" is signed out (MCP_USER)`)
	flags.StringVar(&c.auditFile, "audit", env("MCP_AUDIT_FILE", ""), "record writes in this `file` (MCP_AUDIT_FILE)")

	// Flags may come before or after the example's name.
	err := flags.Parse(args)
	if c.example = flags.Arg(0); err == nil && c.example != "" {
		err = flags.Parse(flags.Args()[1:])
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprint(help, usage)
		flags.SetOutput(help)
		flags.PrintDefaults()
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%w; see -help", err)
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q; see -help", flags.Arg(0))
	}
	c.transport = strings.ToLower(c.transport)
	err = c.check()
	flags.Visit(func(f *flag.Flag) {
		if c.transport == "stdio" && (f.Name == "host" || f.Name == "port") {
			err = fmt.Errorf("-%s has no effect on stdio; add -transport http", f.Name)
		}
	})
	return c, err
}

func (c *config) check() error {
	if c.auditFile != "" && c.auditKey == "" {
		return errors.New("an audit log needs APPWEFT_AUDIT_KEY")
	}
	if c.transport == "stdio" {
		return nil
	}
	_, badPort := strconv.ParseUint(c.port, 10, 16)
	addr, _ := netip.ParseAddr(c.host)
	switch {
	case c.transport != "http":
		return fmt.Errorf("the transport is %q, and must be stdio or http", c.transport)
	case badPort != nil:
		return fmt.Errorf("the port is %q, and must be a number from 0 to 65535", c.port)
	case c.token == "" && !addr.IsLoopback() && c.host != "localhost":
		return fmt.Errorf("set MCP_BEARER_TOKEN to listen on %q, which other machines may reach", c.host)
	case c.token != "" && (len(c.token) < minTokenLength || len(strings.Fields(c.token)) > 1):
		return fmt.Errorf("MCP_BEARER_TOKEN needs at least %d characters, and no spaces", minTokenLength)
	case c.token != "" && c.user == "":
		return errors.New("MCP_BEARER_TOKEN needs a user to sign in as")
	}
	return nil
}
