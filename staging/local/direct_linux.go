package local

import (
	"os"

	"golang.org/x/sys/unix"
)

// bypassCache turns direct writing on or off. A file system that lacks it goes on through the cache.
func bypassCache(file *os.File, bypass bool) {
	flags := 0
	if bypass {
		flags = unix.O_DIRECT
	}
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETFL, flags)
}

// reserve lets direct writes overlap, which those that extend a file cannot. The writes report a full disk.
func reserve(file *os.File, size int64) { _ = unix.Fallocate(int(file.Fd()), 0, 0, size) }
