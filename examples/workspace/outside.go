package main

import (
	"crypto/sha256"
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/appweft/appweft/host/gateway"
)

var (
	named = regexp.MustCompile(`^([a-z][a-z0-9_-]{0,39})=(.*)$`)
	isURL = regexp.MustCompile(`(?i)^https?://`)
)

// outsideServers reads the values of -mcp.
func outsideServers(specs []string) (servers []gateway.Server, err error) {
	for i, spec := range specs {
		spec = strings.TrimSpace(spec)
		// Threads and their allowed tools are stored under the name, so it must
		// not pass to another server when the flags change.
		sum := sha256.Sum256([]byte(spec))
		name := fmt.Sprintf("mcp-%x", sum[:3])
		if m := named.FindStringSubmatch(spec); m != nil {
			name, spec = m[1], strings.TrimSpace(m[2])
		}
		if isURL.MatchString(spec) {
			servers = append(servers, gateway.HTTP(name, spec, nil))
			continue
		}
		cmd, err := command(spec)
		if err != nil {
			return nil, fmt.Errorf("-mcp number %d is neither a URL nor a command: %w", i+1, err)
		}
		servers = append(servers, gateway.Command(name, cmd))
	}
	return servers, nil
}

// command splits a line at spaces, except within double quotes. No shell runs.
func command(line string) (*exec.Cmd, error) {
	reader := csv.NewReader(strings.NewReader(line))
	reader.Comma, reader.TrimLeadingSpace = ' ', true
	words, err := reader.Read()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Stderr = os.Stderr
	// The model's keys are not the server's business.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "ANTHROPIC_") || strings.HasPrefix(entry, "OPENAI_")
	})
	return cmd, cmd.Err
}
