package target

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// process is a server on standard input and output. The SDK's CommandTransport
// waits ten seconds for a hung one, and leaves the children of a wrapper such
// as npx running.
type process struct {
	cmd           *exec.Cmd
	stdin         io.WriteCloser
	stdout        *os.File
	stderr        tail
	exited        chan struct{}
	stop          func()
	unwatch       func() bool
	noisy, broken atomic.Bool

	lines   *bufio.Scanner
	pending []byte
}

// start runs a server's command. Its errors hold no argument.
func start(ctx context.Context, server Server) (*process, error) {
	if server.Dir != "" && !exists(server.Dir) {
		return nil, errors.New("its working directory does not exist")
	}
	cmd := exec.Command(program(server), server.Args...)
	cmd.Dir, cmd.WaitDelay = server.Dir, goodbye/4
	cmd.Env = cmd.Environ()
	for name, value := range server.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	// Unlike StdoutPipe, this stays readable after the process has exited.
	stdout, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()
	p := &process{cmd: cmd, stdout: stdout, exited: make(chan struct{}), lines: bufio.NewScanner(stdout)}
	p.lines.Buffer(nil, maxMessageBytes)
	cmd.Stdout, cmd.Stderr = childEnd, &p.stderr
	ownGroup(cmd)
	if p.stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stdout.Close()
		return nil, fmt.Errorf("%s: %w", cmp.Or(server.String(), "the command"), cmp.Or(errors.Unwrap(err), err))
	}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // ProcessState tells
	}()
	p.stop = sync.OnceFunc(func() { p.terminate(ctx) })
	p.unwatch = context.AfterFunc(ctx, p.stop)
	return p, nil
}

// program prefers a PATH that the entry sets, as clients do.
func program(server Server) string {
	if filepath.Base(server.Command) == server.Command {
		for _, dir := range filepath.SplitList(server.Env["PATH"]) {
			if path, err := exec.LookPath(filepath.Join(dir, server.Command)); err == nil && filepath.IsAbs(path) {
				return path
			}
		}
	}
	return server.Command
}

// terminate asks as the specification has it: by the end of input, then by signals.
func (p *process) terminate(ctx context.Context) {
	p.stdin.Close()
	if !p.wait(ctx) {
		signalGroup(p.cmd.Process, false)
		p.wait(context.WithoutCancel(ctx))
	}
	signalGroup(p.cmd.Process, true)
	p.stdout.Close()
	p.wait(context.WithoutCancel(ctx))
}

func (p *process) wait(ctx context.Context) (exited bool) {
	select {
	case <-p.exited:
		return true
	case <-time.After(goodbye):
	case <-ctx.Done():
	}
	return false
}

func (p *process) close() {
	p.unwatch()
	p.stop()
}

func (p *process) transport() mcp.Transport {
	return &mcp.IOTransport{Reader: io.NopCloser(p), Writer: p, MaxLineLength: maxMessageBytes}
}

func (p *process) Write(data []byte) (int, error) {
	n, err := p.stdin.Write(data)
	if err != nil {
		p.broken.Store(true)
	}
	return n, err
}

func (p *process) Close() error { return p.stdin.Close() }

// Read passes on the lines that are protocol messages.
func (p *process) Read(into []byte) (int, error) {
	for len(p.pending) == 0 {
		if !p.lines.Scan() {
			p.broken.Store(p.lines.Err() == nil)
			return 0, cmp.Or(p.lines.Err(), io.EOF)
		}
		if line := bytes.TrimSpace(p.lines.Bytes()); bytes.Contains(line, []byte(`"jsonrpc"`)) && json.Valid(line) {
			p.pending = append(slices.Clip(line), '\n')
		} else if len(line) > 0 {
			p.noisy.Store(true)
			_, _ = fmt.Fprintf(&p.stderr, "%s\n", line)
		}
	}
	n := copy(into, p.pending)
	p.pending = p.pending[n:]
	return n, nil
}

func (p *process) explain(_ error, known secrets) *failure {
	if !p.broken.Load() {
		return nil
	}
	text := "the process closed its input or output"
	if p.wait(context.Background()) {
		text = "the process ended with " + p.cmd.ProcessState.String()
	}
	return &failure{text + p.lastWords(known), ErrUnreachable}
}

var complaint = regexp.MustCompile(`(?i)^\W*(\w*error|\w*exception|panic|fatal)\b.*:`)

// lastWords picks the line of output that most likely names the cause, since a
// stack trace may follow it.
func (p *process) lastWords(known secrets) string {
	var chosen string
	for line := range strings.Lines(p.stderr.String()) {
		if line = printable(line); line != "" && (complaint.MatchString(line) || !complaint.MatchString(chosen)) {
			chosen = line
		}
	}
	if chosen == "" {
		return ""
	}
	return "; it said: " + known.quote(chosen)
}

// tail keeps the last lines of a stream.
type tail struct {
	mu       sync.Mutex
	text     []byte
	skipping bool // within a line whose start is gone, which could be half a secret
}

func (t *tail) Write(data []byte) (int, error) {
	const keep = 32 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.text = append(t.text, data...); len(t.text) > 2*keep {
		t.text, t.skipping = t.text[len(t.text)-keep:], true
	}
	if t.skipping {
		var found bool
		_, t.text, found = bytes.Cut(t.text, []byte("\n"))
		t.skipping = !found
	}
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}
