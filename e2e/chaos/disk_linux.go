package main

import (
	"errors"

	"golang.org/x/sys/unix"
)

// limitFiles lets a child's files grow to a few blocks only, as on a disk that
// is all but full, or lifts that limit. Only the soft limit moves, which needs no privilege.
func limitFiles(pid int, full bool) error {
	const roomLeft = 2 << 10
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_FSIZE, &limit); err != nil {
		return err
	}
	if full {
		limit.Cur = roomLeft
	}
	if err := unix.Prlimit(pid, unix.RLIMIT_FSIZE, &limit, nil); !errors.Is(err, unix.ESRCH) {
		return err
	}
	return nil
}
