//go:build !unix

package target

import (
	"os"
	"os/exec"
)

func ownGroup(*exec.Cmd) {}

func signalGroup(leader *os.Process, _ bool) {
	_ = leader.Kill() // it may be gone
}
