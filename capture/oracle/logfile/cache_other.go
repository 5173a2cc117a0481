//go:build !linux

package logfile

import "os"

// Only on Linux is a network file system kept from serving cached pages.

func isShared(*os.File) bool { return false }

func evict(*os.File, int64, int) error { return nil }
