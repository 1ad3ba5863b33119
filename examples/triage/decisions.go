package triage

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

const (
	keep = "keep"
	undo = "undo"

	decisionsVersion = 1
)

// decisionStore keeps decisions in one file, for one process at a time.
type decisionStore struct {
	path string
	mu   sync.Mutex
}

type storedDecisions struct {
	Version int           `json:"version"`
	Boards  []storedBoard `json:"boards"`
}

// storedBoard is what one user decided about one case.
type storedBoard struct {
	Principal string            `json:"principal"`
	Case      string            `json:"case"`
	Decisions map[string]string `json:"decisions"` // signal id to keep or drop
}

// load fails on a file that it does not understand, which so is never replaced.
func (s *decisionStore) load() (*storedDecisions, error) {
	var stored storedDecisions
	data, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return &storedDecisions{Version: decisionsVersion}, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	if err == nil && stored.Version != decisionsVersion {
		err = fmt.Errorf("unknown version %d", stored.Version)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", decisionsFile, err)
	}
	return &stored, nil
}

func (d *storedDecisions) of(principal, caseTitle string) map[string]string {
	i := slices.IndexFunc(d.Boards, func(b storedBoard) bool { return b.Principal == principal && b.Case == caseTitle })
	if i < 0 {
		i, d.Boards = len(d.Boards), append(d.Boards, storedBoard{Principal: principal, Case: caseTitle})
	}
	if d.Boards[i].Decisions == nil {
		d.Boards[i].Decisions = map[string]string{}
	}
	return d.Boards[i].Decisions
}

func (s *decisionStore) get(principal, caseTitle string) (map[string]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stored, err := s.load()
	if err != nil {
		return nil, err
	}
	return stored.of(principal, caseTitle), nil
}

// record saves one decision, and returns all of the user's for the case.
func (s *decisionStore) record(principal, caseTitle, signalID, decision string) (map[string]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stored, err := s.load()
	if err != nil {
		return nil, err
	}
	decided := stored.of(principal, caseTitle)
	if decided[signalID] = decision; decision == undo {
		delete(decided, signalID)
	}
	data, err := json.MarshalIndent(stored, "", "  ")
	if err != nil {
		return nil, err
	}
	return decided, writeAtomically(s.path, append(data, '\n'))
}

// writeAtomically leaves the old content or the new, whenever it is interrupted.
func writeAtomically(path string, data []byte) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".write-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
