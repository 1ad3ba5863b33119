//go:build !unix || aix || solaris

package audit

import "os"

// Without flock, a second writer is noticed by the size check before each write.
func lock(*os.File) error { return nil }

func syncDir(string) error { return nil }
