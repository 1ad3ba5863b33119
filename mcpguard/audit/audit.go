// Package audit keeps a log of tool calls that cannot be changed unnoticed.
//
// Use it when you must be able to show later who changed what. The log is a
// file of JSON lines, each of which names the one before it and is sealed with
// HMAC-SHA-256. Give a [Log] to mcpguard, and check the file with [Verify] or
// "appweft audit verify".
package audit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/appweft/appweft/mcpguard/internal/redact"
)

var errClosed = errors.New("audit: the log is closed")

// Options configures a [Log].
type Options struct {
	// Redact names arguments to mask, at any depth and ignoring case and
	// punctuation. Passwords, tokens, keys and the like are always masked.
	Redact []string
}

// Log appends records to one file. It is safe for concurrent use.
type Log struct {
	path   string
	file   *os.File
	info   os.FileInfo
	signer signer
	redact []string

	syncMu sync.Mutex // taken before mu
	synced head

	mu      sync.Mutex
	written head
	size    int64
	broken  error // set once nothing more can be appended
	failed  error // of the latest append
}

// Open continues the log at path, or creates it readable by this user only.
// The key must have at least 16 bytes; a byte order mark and white space
// around it are ignored.
//
// Open verifies the whole file and refuses one that fails. It removes a last
// line that a crash cut short, for which Append never returned. On Unix it
// also refuses a file that another Log has open.
func Open(path string, key []byte, opts *Options) (*Log, error) {
	signer, err := newSigner(key)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("audit: %w", err)
	}
	l := &Log{path: path, file: file, signer: signer}
	if opts != nil {
		l.redact = slices.Clone(opts.Redact)
	}
	if err := l.resume(); err != nil {
		file.Close()
		return nil, fmt.Errorf("audit: %s: %w", path, err)
	}
	return l, nil
}

// resume finds the end of the chain and leaves the file ready for a new line.
func (l *Log) resume() (err error) {
	if l.path, err = filepath.Abs(l.path); err != nil {
		return err
	}
	if l.info, err = l.file.Stat(); err != nil {
		return err
	}
	if !l.info.Mode().IsRegular() {
		return errors.New("not a regular file")
	}
	if err := lock(l.file); err != nil {
		return fmt.Errorf("in use by another log: %w", err)
	}
	v := verifier{signer: l.signer}
	if err := v.read(l.file); err != nil {
		return err
	}
	if i := slices.IndexFunc(v.findings, Finding.IsError); i >= 0 {
		return fmt.Errorf("line %d: %s", v.findings[i].Line, v.findings[i].Message)
	}
	l.written, l.synced, l.size = v.last, v.last, v.size
	switch {
	case v.torn:
		return os.Truncate(l.path, l.size)
	case v.unended:
		return l.write([]byte("\n"))
	}
	// A new file survives a power cut only once its directory is on disk.
	return syncDir(filepath.Dir(l.path))
}

// Append redacts r's arguments and adds it to the log. It returns nil only
// when the record is on disk; concurrent calls share that wait.
func (l *Log) Append(r Record) error {
	if r.Time.IsZero() {
		r.Time = time.Now()
	}
	r.Time = r.Time.UTC()
	if r.Arguments != nil {
		r.Arguments = redact.Arguments(r.Arguments, l.redact, maxArgumentsBytes)
	}
	seq, err := l.add(r)
	if err != nil {
		return err
	}
	return l.sync(seq)
}

func (l *Log) add(r Record) (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken != nil {
		return 0, l.broken
	}
	line, next, err := l.signer.seal(l.written, r)
	if err != nil {
		return 0, err
	}
	if l.failed = l.write(line); l.failed != nil {
		return 0, l.failed
	}
	l.written = next
	return next.seq, nil
}

// write appends all of line or none of it.
func (l *Log) write(line []byte) error {
	// Writes to a deleted file succeed, and are lost.
	if now, err := os.Stat(l.path); err != nil || !os.SameFile(now, l.info) || now.Size() != l.size {
		return fmt.Errorf("audit: %s was moved, removed or changed by another program", l.path)
	}
	if _, err := l.file.Write(line); err != nil {
		err = fmt.Errorf("audit: %w", err)
		if os.Truncate(l.path, l.size) != nil {
			l.broken = err
		}
		return err
	}
	l.size += int64(len(line))
	return nil
}

// sync returns once the record numbered seq is on disk.
func (l *Log) sync(seq uint64) error {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	if l.synced.seq >= seq {
		return nil
	}
	l.mu.Lock()
	written, err := l.written, l.broken
	l.mu.Unlock()
	if err != nil {
		return err
	}
	err = l.file.Sync()
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		// A later sync could succeed although these pages were dropped.
		l.broken = fmt.Errorf("audit: %w", err)
		return l.broken
	}
	l.synced = written
	return nil
}

// Head names the last record on disk. Keep it where the log's host cannot
// change it: only with a head can [Verify] tell that a log was shortened.
func (l *Log) Head() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.synced.String()
}

// Err returns why the log cannot be written, or nil if the latest write worked.
func (l *Log) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return errors.Join(l.broken, l.failed)
}

// Close closes the file. It is idempotent.
func (l *Log) Close() error {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if errors.Is(l.broken, errClosed) {
		return nil
	}
	err := l.file.Sync()
	if err == nil && l.broken == nil {
		l.synced = l.written
	}
	l.broken = errClosed
	if err = errors.Join(err, l.file.Close()); err != nil {
		return fmt.Errorf("audit: %w", err)
	}
	return nil
}
