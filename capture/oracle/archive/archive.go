// Package archive finds archived redo logs in a folder.
//
// A file is judged by its content, never by its name, and may lie in any
// subfolder. Other files are passed over; but one that looks like a damaged log
// is named if the chain of logs could go on in it.
package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"redoline/capture/oracle/redo"
	"redoline/pkg/stop"
)

// Folder is a [threads.Shelf].
type Folder struct {
	// Paths are folders, or files that must be logs.
	Paths []string
	// Threads lists threads whose logs must be there.
	Threads []uint16
	// Follow says that logs are still arriving, so a fault may be a copy in progress.
	Follow bool
	// Loose lets each thread end with its last log, where the others would
	// otherwise be read only as far.
	Loose bool

	files map[string]file
	// changed is when the files last differed from the scan before.
	changed time.Time
}

// file is what was found at a path. Its header is sound if err is nil.
type file struct {
	path     string
	size     int64
	modified time.Time
	header   redo.Header
	err      error
}

// logLike matches the names that Oracle gives logs by default.
var logLike = regexp.MustCompile(`(?i)\.(arc|arch|redo)$|^(arch|log)?\d+_\d+_\d+\.(dbf|log)$|^thread_\d+_seq_\d+`)

var digits = regexp.MustCompile(`[0-9]+`)

var packed = regexp.MustCompile(`(?i)\.(gz|bz2|xz|zst|lz4|zip|z)$`)

// name returns the file's name, as it would be once unpacked.
func (f file) name() string { return packed.ReplaceAllString(filepath.Base(f.path), "") }

// shape returns the file's name without its numbers.
func (f file) shape() string { return digits.ReplaceAllString(f.name(), "#") }

// suspect reports whether f is not a usable log, and yet may have been meant as
// one. shapes are those of the sound logs.
func (f file) suspect(shapes map[string]bool) bool {
	if errors.Is(f.err, redo.ErrNotOracle) {
		return shapes[f.shape()] || logLike.MatchString(f.name())
	}
	return f.err != nil && !errors.Is(f.err, redo.ErrNotRedo)
}

var (
	errEmpty  = errors.New("it is empty")
	errPacked = errors.New("it is compressed, and must be unpacked")
	errOnline = errors.New("it is an online log that was still being written, not an archived log")
)

// Scan looks through the paths again.
func (f *Folder) Scan() error {
	found := make(map[string]file, len(f.files))
	for _, root := range f.Paths {
		if err := f.walk(root, found, 0); err != nil {
			return &stop.Error{Subject: root, Problem: fmt.Sprintf("cannot look for logs: %v", err), Remedy: "check the path, and that this user may read all under it"}
		}
		if named, ok := found[root]; ok && named.err != nil {
			return damaged(root, named.err)
		}
	}
	if len(found) != len(f.files) {
		f.changed = time.Now()
	}
	f.files = found
	return nil
}

// maxDepth ends a loop of symbolic links.
const maxDepth = 16

func (f *Folder) walk(path string, found map[string]file, depth int) error {
	info, err := os.Stat(path)
	switch {
	case depth > 0 && errors.Is(err, fs.ErrNotExist): // Removed meanwhile, or a dangling link.
		return nil
	case err != nil:
		return err
	case info.Mode().IsRegular():
		known, ok := f.files[path]
		if !ok || known.size != info.Size() || !known.modified.Equal(info.ModTime()) {
			known, f.changed = inspect(path, info), time.Now()
		}
		found[path] = known
		return nil
	case !info.IsDir() || depth == maxDepth || depth > 0 && info.Name() == "lost+found":
		return nil
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if err == nil {
			err = f.walk(filepath.Join(path, entry.Name()), found, depth+1)
		}
	}
	return err
}

func inspect(path string, info fs.FileInfo) file {
	f := file{path: path, size: info.Size(), modified: info.ModTime()}
	opened, err := os.Open(path)
	if err != nil {
		f.err = err
		return f
	}
	defer opened.Close()
	if f.header, f.err = redo.ReadHeader(opened); f.err == nil && f.header.Online() {
		f.err = errOnline
	}
	return f
}

func damaged(path string, cause error) error {
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		cause = errEmpty
	} else if packed.MatchString(path) {
		cause = errPacked
	}
	return &stop.Error{
		Subject: "log " + path, Problem: cause.Error(),
		Remedy: "replace it with a sound copy, or remove it if it is not one of the archived logs, and run the same command again",
	}
}
