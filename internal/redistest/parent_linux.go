package redistest

import (
	"os/exec"
	"syscall"
)

// endWithParent leaves no server behind a test that panics or times out.
func endWithParent(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
