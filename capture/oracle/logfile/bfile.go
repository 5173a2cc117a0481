package logfile

import (
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"sync"

	"redoline/capture/oracle/connect"
	"redoline/pkg/stop"
)

const (
	codeNoDirectory = 22285
	codeFileFailed  = 22288
)

// forbidden matches what an ORA-22288 says of a file that is there. The code
// is the same as for one that is not.
var forbidden = regexp.MustCompile(`(?i)permission denied|access is denied|soft link`)

// BFile reads logs in the server's file system, through directory objects.
// Each open file has a session of its own.
type BFile struct{ pool pool }

// NewBFile returns an opener that connects when it is first used.
func NewBFile(source *connect.Source) *BFile { return &BFile{pool{source: source}} }

// Close ends the idle sessions, and each other one when its file is closed.
func (b *BFile) Close() { b.pool.close() }

// Open implements [Opener].
func (b *BFile) Open(ctx context.Context, path string) (File, error) {
	s, err := b.pool.take(ctx)
	if err != nil {
		return nil, err
	}
	file, err := openBFile(ctx, s.Session, path)
	if err != nil {
		b.pool.put(s)
		return nil, err
	}
	return &bfile{ctx: ctx, path: path, pool: &b.pool, session: s, file: file}, nil
}

// openBFile lists the directory objects each time, as they come and go.
func openBFile(ctx context.Context, s *connect.Session, path string) (*connect.File, error) {
	directories, err := listDirectories(ctx, s)
	if err != nil {
		return nil, err
	}
	folder, name := SplitPath(path)
	candidates := namesFor(folder, directories)
	if len(candidates) == 0 {
		return nil, noDirectory(folder, s.Source().User())
	}
	var failure error
	for _, directory := range candidates {
		switch file, err := s.OpenFile(ctx, directory, name); connect.Code(err) {
		case codeNoDirectory:
		case codeFileFailed:
			failure = err
		default:
			return file, err
		}
	}
	if failure != nil {
		return nil, fileError(path, failure)
	}
	return nil, &stop.Error{Subject: folder, Problem: "the user may not read the directory object " + candidates[0],
		Remedy: grantRead(candidates[0], s.Source().User())}
}

func fileError(path string, err error) error {
	switch {
	case connect.Code(err) != codeFileFailed:
		return err
	case forbidden.MatchString(err.Error()):
		return &stop.Error{Subject: path, Problem: fmt.Sprintf("the server may not read the log (%v)", err),
			Remedy: "let Oracle's own account read the folder, and keep symbolic links out of its path"}
	default:
		return notExist(path, err)
	}
}

type bfile struct {
	ctx  context.Context
	path string
	pool *pool

	mu      sync.Mutex
	session session
	file    *connect.File // nil once closed
}

func (f *bfile) ReadAt(p []byte, offset int64) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return 0, fs.ErrClosed
	}
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	n, err := f.file.ReadAt(f.ctx, p, offset)
	return n, fileError(f.path, err)
}

func (f *bfile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil {
		f.pool.release(f.ctx, f.session, f.file.Close)
		f.file = nil
	}
	return nil
}
