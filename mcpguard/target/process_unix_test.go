//go:build unix

package target_test

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/appweft/appweft/mcpguard/target"
)

func TestAWrappersChildrenAreEnded(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "held"), 0o600))
	server := command("healthy")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "wrapper"), []byte("#!/bin/sh\n(command -p sleep 60; echo outlived) >held 2>&1 &\nexec \"$@\"\n"), 0o700))
	session := connect(t, target.Server{
		Command: "wrapper", Args: append([]string{server.Command}, server.Args...), Dir: dir,
		Env: map[string]string{"PATH": dir + ":" + os.Getenv("PATH")},
	}, nil)
	held, err := os.Open(filepath.Join(dir, "held"))
	require.NoError(t, err)
	defer held.Close()
	require.NoError(t, session.Close())
	said, err := io.ReadAll(held) // ends when the child does
	require.NoError(t, err)
	require.Empty(t, string(said))
}
