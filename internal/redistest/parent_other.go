//go:build !linux

package redistest

import "os/exec"

func endWithParent(*exec.Cmd) {}
