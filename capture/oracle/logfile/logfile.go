// Package logfile reads the bytes of a redo log from wherever they are: a local
// folder, the server's file system through BFILEs, or ASM.
//
// Whichever way is used, offset 0 is block 0, as in a file on disk. Nothing is
// cached, unless [ReadAhead] is asked for: the same range of an online log can
// be read again and again while Oracle writes it.
package logfile

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// Opener opens logs by the paths that the V$ views give. It is safe for
// concurrent use.
type Opener interface {
	// Open returns a file whose reads end when ctx does. If the file is not
	// there, now or at a later read, the error is [fs.ErrNotExist]. After any
	// other error but [io.EOF] the file should be closed and opened again.
	Open(ctx context.Context, path string) (File, error)
}

// File is an open log.
type File interface {
	io.ReaderAt
	io.Closer
}

// InASM reports whether a path is that of a file in a disk group.
func InASM(path string) bool { return strings.HasPrefix(path, "+") }

// Split serves a database that has some logs in ASM and some outside it.
type Split struct{ ASM, Other Opener }

// Open implements [Opener].
func (s Split) Open(ctx context.Context, path string) (File, error) {
	if InASM(path) {
		return s.ASM.Open(ctx, path)
	}
	return s.Other.Open(ctx, path)
}

func notExist(path string, cause error) error {
	return fmt.Errorf("%s: %w (%w)", path, fs.ErrNotExist, cause)
}
