package audit

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/appweft/appweft/internal/textfile"
)

const (
	version           = 1
	minKeyBytes       = 16
	maxArgumentsBytes = 64 << 10
	maxLineBytes      = 1 << 20

	macPrefix    = `,"mac":"`
	macSuffixLen = len(macPrefix) + 2*sha256.Size + len(`"}`)
)

// Record says who did what, and how it ended.
type Record struct {
	// Time is when it happened. Default: when the record is appended.
	Time time.Time `json:"time"`
	// RequestID ties together the records and log lines of one call.
	RequestID string `json:"request_id,omitempty"`
	// Principal is the caller, or "" for an anonymous one.
	Principal string `json:"principal"`
	Tool      string `json:"tool"`
	// Arguments are given as received; Append redacts them.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Outcome   string          `json:"outcome"`
}

// link is a record's place in the chain.
type link struct {
	Version int    `json:"v"`
	Seq     uint64 `json:"seq"`
	Prev    string `json:"prev"`
}

// head is the last record of a chain; the zero value is the empty chain.
type head struct {
	seq uint64
	mac string
}

func (h head) String() string { return fmt.Sprintf("%d:%s", h.seq, h.mac) }

// signer holds the key.
type signer []byte

func newSigner(key []byte) (signer, error) {
	// A key read from a file is the same key however an editor saved it.
	key, err := textfile.Decode(key)
	trimmed := bytes.TrimSpace(key)
	if err != nil || len(key) < minKeyBytes || len(trimmed) == 0 {
		return nil, fmt.Errorf("audit: the key must have at least %d bytes", minKeyBytes)
	}
	return trimmed, nil
}

func (s signer) mac(body []byte) string {
	h := hmac.New(sha256.New, s)
	h.Write(body)
	return hex.EncodeToString(h.Sum(nil))
}

// seal returns the line that adds r to the chain that ends at last.
func (s signer) seal(last head, r Record) ([]byte, head, error) {
	body, err := json.Marshal(struct {
		link
		Record
	}{link{version, last.seq + 1, last.mac}, r})
	if err != nil {
		return nil, last, fmt.Errorf("audit: encoding a record: %w", err)
	}
	body = body[:len(body)-1] // the MAC becomes the last member
	if len(body)+macSuffixLen >= maxLineBytes {
		return nil, last, fmt.Errorf("audit: the record is longer than %d bytes", maxLineBytes)
	}
	mac := s.mac(body)
	return append(body, macPrefix+mac+"\"}\n"...), head{last.seq + 1, mac}, nil
}

// open returns the link and MAC of a line, if this key sealed exactly it.
func (s signer) open(line []byte) (l link, mac string, ok bool) {
	if len(line) <= macSuffixLen {
		return l, "", false
	}
	body, suffix := line[:len(line)-macSuffixLen], line[len(line)-macSuffixLen:]
	mac = s.mac(body)
	ok = hmac.Equal(suffix, []byte(macPrefix+mac+`"}`)) && json.Unmarshal(line, &l) == nil
	return l, mac, ok
}

// torn reports whether line is what a crash leaves of the record after last:
// its beginning, perhaps followed by blocks that were never written.
func torn(line []byte, last head) bool {
	line = bytes.TrimRight(line, "\x00")
	start := fmt.Appendf(nil, `{"v":%d,"seq":%d,"prev":%q`, version, last.seq+1, last.mac)
	if !bytes.HasPrefix(line, start) {
		return bytes.HasPrefix(start, line)
	}
	// Whole records that have lost their line breaks must not be taken for it.
	written, _, _ := bytes.Cut(line, []byte{0})
	return errors.Is(json.NewDecoder(bytes.NewReader(written)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}
