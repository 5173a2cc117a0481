package connect

import (
	"cmp"
	"context"
	"errors"
	"io"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/network"
)

// maxFileRead bounds one read of a BFILE, which the driver holds three times over.
const maxFileRead = 4 << 20

// File is a file on the server, open as a BFILE. It shares its session's goroutine.
type File struct {
	session *Session
	file    *goora.BFile
}

// OpenFile opens a file of a directory object. ORA-22288 says that the server
// could not open it, and ORA-22285 that the object is unknown or not granted.
func (s *Session) OpenFile(ctx context.Context, directory, name string) (*File, error) {
	f := &File{session: s}
	err := s.call(ctx, "", func() (err error) {
		if f.file, err = goora.CreateBFile2(s.conn, directory, name); err != nil {
			return err
		}
		return f.file.Open()
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// ReadAt reads as an [io.ReaderAt] does. Any failure breaks the session.
func (f *File) ReadAt(ctx context.Context, p []byte, offset int64) (n int, err error) {
	for n < len(p) && err == nil {
		err = f.session.call(ctx, "", func() error {
			data, err := f.file.ReadBytesFromPos(offset+int64(n), int64(min(len(p)-n, maxFileRead)))
			if errors.Is(err, network.ErrConnReset) {
				// The driver has left the server's error unread. It reads it as the
				// answer to the next call, and is one answer behind from then on.
				err = cmp.Or(f.session.conn.Ping(context.Background()), err)
				f.session.broken = true
			}
			if err == nil && len(data) == 0 {
				return callerError{io.EOF}
			}
			n += copy(p[n:], data) // The next read overwrites data.
			return err
		})
	}
	if f.session.broken {
		f.session.discard()
	}
	return n, err
}

// Close closes the file, and leaves the session open.
func (f *File) Close(ctx context.Context) error { return f.session.call(ctx, "", f.file.Close) }
