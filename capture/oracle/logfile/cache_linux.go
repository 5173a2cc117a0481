package logfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// isShared reports whether f is on a network file system, or may be.
func isShared(f *os.File) bool {
	var stat unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &stat) != nil {
		return true
	}
	switch uint32(stat.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC:
		return true
	}
	return false
}

// evict drops a range from the page cache. The kernel keeps any run of pages
// that the range covers only in part, and such a run can be 2 MiB long.
func evict(f *os.File, offset int64, size int) error {
	const run = 2 << 20
	start, end := offset/run*run, (offset+int64(size))/run*run+run
	return os.NewSyscallError("fadvise", unix.Fadvise(int(f.Fd()), start, end-start, unix.FADV_DONTNEED))
}
