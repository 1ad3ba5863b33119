//go:build unix && !aix && !solaris

package audit

import (
	"os"
	"syscall"
)

// lock keeps a second writer from forking the chain.
func lock(f *os.File) error { return syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
