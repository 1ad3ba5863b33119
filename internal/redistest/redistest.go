// Package redistest runs a real redis-server on loopback, for tests and
// benchmarks.
package redistest

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/appweft/appweft/internal/need"
)

// Programs are the names that a server goes by.
var Programs = []string{"redis-server", "valkey-server"}

// Server is a server with an address and a directory that outlast its process.
type Server struct {
	Addr string
	args []string
	cmd  *exec.Cmd
}

// New starts a server that ends with the test. Settings are pairs, such as
// "--appendonly", "yes"; without any, nothing is persisted.
func New(t testing.TB, settings ...string) *Server {
	t.Helper()
	s, err := Run(need.Program(t, Programs...), t.TempDir(), settings...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Kill)
	return s
}

// Run starts program with its files in dir. The caller must Kill it.
func Run(program, dir string, settings ...string) (s *Server, err error) {
	for range 3 { // another process may take the port first
		var port string
		if port, err = FreePort(); err != nil {
			break
		}
		s = &Server{Addr: "127.0.0.1:" + port}
		s.args = append([]string{program, "--bind", "127.0.0.1", "--port", port, "--dir", dir, "--save", ""}, settings...)
		if err = s.Start(); err == nil {
			break
		}
	}
	return s, err
}

// FreePort returns a loopback port that nothing listens on.
func FreePort() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer l.Close()
	_, port, err := net.SplitHostPort(l.Addr().String())
	return port, err
}

// Start starts a server that was killed, and waits until it has loaded its files.
func (s *Server) Start() error {
	s.cmd = exec.Command(s.args[0], s.args[1:]...)
	endWithParent(s.cmd)
	out, err := s.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	s.cmd.Stderr = s.cmd.Stdout
	if err := s.cmd.Start(); err != nil {
		return err
	}
	var log strings.Builder
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.Contains(lines.Text(), "Ready to accept connections") {
			go io.Copy(io.Discard, out) //nolint:errcheck // it ends with the server
			return nil
		}
		fmt.Fprintln(&log, lines.Text())
	}
	s.Kill()
	return fmt.Errorf("%s did not start:\n%s", s.args[0], &log)
}

// Signal sends a signal to the server's process.
func (s *Server) Signal(signal os.Signal) error { return s.cmd.Process.Signal(signal) }

// Kill ends the server as a crash would, and waits for it. It is idempotent.
func (s *Server) Kill() {
	if s.cmd.Process != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
	}
}
