package logfile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"redoline/pkg/stop"
)

// Local opens logs on this machine: it is the server, or mounts its folders.
type Local struct {
	// A path that starts with From is opened with To in its place.
	From, To string
}

// Open implements [Opener].
func (l Local) Open(ctx context.Context, path string) (File, error) {
	if InASM(path) {
		return nil, &stop.Error{Subject: path, Problem: "the log is in ASM, which is not a file system",
			Remedy: "give the ASM instance with --asm", Misconfigured: true}
	}
	if rest, ok := strings.CutPrefix(path, l.From); ok {
		path = l.To + rest
	}
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, &stop.Error{Subject: path, Problem: "this process may not read the log",
			Remedy: "run Redoline as a member of the group that owns Oracle's files"}
	}
	if err != nil {
		return nil, err
	}
	return &localFile{ctx: ctx, file: f, shared: isShared(f)}, nil
}

type localFile struct {
	ctx  context.Context
	file *os.File
	// shared marks a file that another machine writes, unseen by the page cache.
	shared bool
}

func (f *localFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	if f.shared {
		if err := evict(f.file, offset, len(p)); err != nil {
			return 0, err
		}
	}
	n, err := f.file.ReadAt(p, offset)
	if errors.Is(err, syscall.ESTALE) { // How NFS tells of a file deleted while open.
		err = notExist(f.file.Name(), err)
	}
	return n, err
}

func (f *localFile) Close() error { return f.file.Close() }
